"""How a person sits, and the postures that are measured from it."""

import numpy as np
import pytest

from mien.face.geometry import FACE_WIDTH
from mien.face.observation import Pose
from mien.recognise.rest.sitting import REACHES
from mien.recognise.switches.postures import NAMES
from mien.tuning import GestureSettings, SwitchSettings
from tests.support.timelines import moving_head, observe, timed_findings
from tools.render.moves import along, glide

AXES = "yaw", "pitch", "roll", "zoom"
POSTURES = [(axis, side) for axis in range(4) for side in (0, 1)]


def fired(path, view=(0, 0, 0), switches=(), **settings):
    frames = list(moving_head(path, 15, Pose(*view)))[15:-15]
    found = timed_findings(frames, gestures=GestureSettings(**settings), switches=dict(switches))
    return [(t - 1, finding.event_type) for t, finding in found]


def names(*args, **kwargs):
    return [name for _, name in fired(*args, **kwargs)]


def reaching(axis, side, reaches, seconds):
    """Along one axis, with distances as multiples of its threshold."""
    return along(**{AXES[axis]: glide(reaches, seconds) * REACHES[axis] * (1 - 2 * side)})


@pytest.mark.parametrize("seed", range(25))
def test_in_any_sitting_each_held_posture_fires_once_and_nothing_else_does(seed):
    rng = np.random.default_rng(seed)
    threshold = float(rng.choice([0.15, 0.3, 0.5]))
    switches = {name: SwitchSettings(threshold=threshold) for pair in NAMES for name in pair}
    parts, wanted = [], []
    for _ in range(5):
        axis, side = POSTURES[rng.integers(8)]
        size = 2 * threshold * rng.uniform(1.45, 2)
        seconds = rng.uniform([1.5, 0.5, 1.2, 0.5], [20, 3, 8, 3])
        parts.append(reaching(axis, side, [0, 0, size, size, 0], seconds))
        wanted.append(NAMES[axis][side])
    path = np.vstack([*parts, along(yaw=glide([0, 0], [5]))])
    assert names(path, rng.uniform(-8, 8, 3), switches) == wanted


@pytest.mark.parametrize(("axis", "side"), POSTURES)
@pytest.mark.parametrize("seconds", [13, 40, 80])
def test_the_way_back_from_a_long_hold_never_sends_the_opposite(axis, side, seconds):
    path = reaching(axis, side, [0, 0, 1.6, 1.6, 0, 0], [3, 0.6, seconds, 0.6, 5])
    assert names(path) == [NAMES[axis][side]]


@pytest.mark.parametrize(("axis", "side"), POSTURES)
def test_the_way_that_someone_first_sat_is_forgotten(axis, side):
    first = reaching(axis, side, [1.6, 1.6, 0, 0], [8, 0.6, 120])
    again = reaching(axis, side, [0, 1.6, 1.6, 0, 0], [0.6, 2, 0.6, 27])
    later = [name for t, name in fired(np.vstack([first, again, again, again])) if t > 120]
    assert later == [NAMES[axis][side]] * 3


@pytest.mark.parametrize(("degrees", "seconds", "threshold"), [(15, 3, 0.5), (6, 2, 0.15)])
def test_a_slow_tilt_after_long_stillness_is_a_tilt(degrees, seconds, threshold):
    switches = dict.fromkeys(NAMES[2], SwitchSettings(threshold=threshold))
    path = along(roll=glide([0, 0, degrees, degrees, 0, 0], [20, seconds, 2, seconds, 3]))
    assert names(path, switches=switches) == ["tilt_left"]


def test_a_look_down_straight_after_turning_both_ways_fires():
    turns = along(yaw=glide([0, 0, 30, -30, 30, 0], [2, 0.5, 0.8, 0.8, 0.5]))
    down = along(pitch=glide([0, -22, -22, 0], [0.4, 2, 0.4]))
    assert names(np.vstack([turns, down]))[-1] == "look_down"


def test_a_fixed_rest_never_follows():
    slouch = along(pitch=glide([0, 0, -20, -20, 0, 0, -20, -20], [2, 200, 60, 1, 2, 1, 2]))
    assert names(slouch, rest="fixed") == ["look_down"] * 2
    assert "look_down" not in names(slouch)


def test_a_pause_on_the_way_in_is_no_rest():
    assert names(along(yaw=glide([30, 30, 0, 0], [0.4, 0.5, 4]))) == []


def test_someone_who_crosses_the_picture_to_sit_turned_aside_has_not_turned():
    def found(widths):
        walk = np.interp(t := np.arange(90) / 15, [0, 0.6], [0, 1])
        frames = [observe(own, Pose(30 * gone**3, 0, 0)) for own, gone in zip(t, walk, strict=True)]
        for seen, gone in zip(frames, walk, strict=True):
            seen.placement[0, 2] = widths * gone * FACE_WIDTH
        return [finding.event_type for _, finding in timed_findings(frames)]

    assert (found(4), found(0)) == ([], ["turn_left"])
