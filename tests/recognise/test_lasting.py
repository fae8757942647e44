"""Asleep, facing and the rate of blinks."""

from dataclasses import replace

import pytest

from mien.events import ACTIONS
from mien.face.observation import Pose
from mien.recognise.interpreter import Interpreter
from mien.recognise.lasting import Eyes, Facing
from mien.recognise.model import Model
from mien.tuning import Tuning
from tests.support.timelines import AT_REST, Credulous, observe, timed_findings

EYES = "left_eye", "right_eye"


def lids(*script, hidden=lambda t: ()):
    """Ten frames a second of each (seconds, closure) in turn."""
    closures = [closure for seconds, closure in script for _ in range(round(10 * seconds))]
    return [
        observe(k / 10, levels=AT_REST._replace(left_eye_closure=c, right_eye_closure=c), hidden=h)
        for k, c in enumerate(closures)
        for h in [hidden(k / 10)]
    ]


def sleeps(frames, blinks=()):
    """The times at which `asleep` changed."""
    eyes, changes = Eyes(30), []
    for seen in frames:
        was_asleep = eyes.is_asleep
        eyes.update(seen, seen.reading, seen.t in blinks)
        changes += [seen.t] * (eyes.is_asleep != was_asleep)
    return changes


def test_a_sleep_lasts_until_the_eyes_have_been_open_for_some_seconds():
    night = lids((10, 0.2), (300, 0.9), (1, 0.2), (300, 0.9), (10, 0.2))
    assert sleeps(night) == pytest.approx([40, 613.5], abs=0.3)


def test_someone_who_is_first_seen_asleep_is_asleep():
    assert sleeps(lids((120, 0.9))) == pytest.approx([30], abs=0.3)


def test_shut_eyes_that_are_hard_to_read_stay_shut():
    assert len(sleeps(lids((5, 0.25), (1, 0.8), *[(2, 0.6), (1, 0.7)] * 20))) == 1


def test_a_blanket_over_the_eyes_neither_wakes_nor_puts_to_sleep():
    def hidden(t):
        return EYES * (t > 40)

    assert len(sleeps(lids((40, 0.9), (60, 0.1), hidden=hidden))) == 1
    assert sleeps(lids((40, 0.1), (60, 0.9), hidden=hidden)) == []


def test_a_reader_has_lowered_lids_but_blinks_or_looks_up():
    assert sleeps(lids((5, 0.2), (120, 0.6))) == []
    assert sleeps(lids((5, 0.2), (120, 0.9)), blinks=range(0, 130, 12)) == []
    assert sleeps(lids(*[(1, 0.2), (20, 0.9)] * 6)) == []


def test_falling_asleep_and_waking_are_no_command():
    for night in (lids((10, 0.15), (120, 0.9), (10, 0.15)), lids((120, 0.9), (10, 0.15))):
        assert [found for _, found in timed_findings(night) if found.event_type in ACTIONS] == []


@pytest.mark.parametrize(("seconds_open", "wanted"), [(0.2, []), (1, ["long_blink", "tilt_left"])])
def test_a_sleeper_gives_no_command_until_the_eyes_have_opened(seconds_open, wanted):
    frames = lids((5, 0.15), (60, 0.9), (seconds_open, 0.15), (1.5, 0.9), (0.2, 0.15), (3, 0.9))
    frames = [replace(s, pose=Pose(0, 0, min(max(s.t - 68, 0) * 40, 20))) for s in frames]
    face = Interpreter(Tuning(), Model(), frames[0], (), {})
    face.controls._judge, face.expressions.update = Credulous(), lambda *_: []
    assert [found.event_type for seen in frames for found in face.update(seen)] == wanted


def test_blinks_are_counted_once_a_minute_of_seen_eyes():
    eyes, rates = Eyes(30), {}
    for seen in lids((170, 0.2), hidden=lambda t: EYES * (20 < t < 50)):
        eyes.update(seen, seen.reading, seen.t % (4 if seen.t < 90 else 10) == 1)
        rates.setdefault(eyes.blink_rate, seen.t)
    assert rates == pytest.approx({None: 0, 15: 90, 6: 150}, abs=0.5)


def turns(angles):
    frames = [observe(k / 10, Pose(0.8 * a, 0.6 * a, 40)) for k, a in enumerate(angles)]
    facing, changes = Facing(frames[0]), []
    for seen in frames:
        was_facing = facing.is_facing
        facing.update(seen)
        changes += [seen.t] * (facing.is_facing != was_facing)
    return changes


def test_a_look_away_lasts_as_long_as_it_is_true():
    assert turns([0] * 10 + [40] * 3000 + [0] * 10) == pytest.approx([1.3, 301.3], abs=0.15)


def test_a_head_at_the_edge_or_in_a_shake_does_not_flicker():
    assert turns([20] + ([27] * 10 + [23] * 10) * 5) == []
    assert turns([0, 20, 35, 35, 20, 0, -20, -35, -35, -20] * 3) == []
