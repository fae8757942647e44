import numpy as np
import pytest

from mien.face.geometry import REGIONS
from mien.recognise.settings import ActionSettings
from tests.support.timelines import AT_REST, observe, timed_findings

EYES = ("left_eye", "right_eye")
SHUT = {"left_eye_closure": 0.9, "right_eye_closure": 0.9}
RAISED = {"left_brow_height": 0.2, "right_brow_height": 0.2}
pytestmark = pytest.mark.parametrize("fps", [15, 30])


def made(levels, seconds, fps, rest=AT_REST, hidden=(), lids_move=True, times=1, **settings):
    """The events of going to `levels` for `seconds`, between rests."""
    knots = np.cumsum([3, *[0.07, seconds, 0.1, 2] * times])
    t = np.arange(0, knots[-1], 1 / fps)
    shares = np.interp(t, knots, [0, *[1, 1, 0, 0] * times])
    change, frames = np.subtract(rest._replace(**levels), rest), []
    for now, share, speed in zip(t, shares, np.diff(shares, prepend=0) * fps, strict=True):
        motion = np.zeros((10, 9))
        motion[[1 + REGIONS.index(eye) for eye in EYES], 3] = 0.02 * speed * change[:2] * lids_move
        shown = type(rest)(*(rest + share * change))
        frames.append(observe(now, levels=shown, hidden=hidden * int(share > 0), motion=motion))
    found = timed_findings(frames, actions=ActionSettings(**settings))
    return [finding.event_type for _, finding in found]


@pytest.mark.parametrize(
    ("levels", "seconds", "name"),
    [
        (SHUT, 0.07, "blink"),
        (SHUT, 1.5, "long_blink"),
        ({"left_eye_closure": 0.9, "right_eye_closure": 0.3}, 0.5, "wink_left"),
        ({"right_eye_closure": 0.9}, 0.5, "wink_right"),
        (RAISED, 1.0, "brow_raise"),
        ({"mouth_gap": 0.2}, 1.0, "mouth_open"),
    ],
)
def test_each_action_fires_once_each_time(levels, seconds, name, fps):
    assert made(levels, seconds, fps, times=2) == [name] * 2


def test_narrow_eyes_blink_too(fps):
    narrow = AT_REST._replace(left_eye_closure=0.5, right_eye_closure=0.5)
    assert made(SHUT, 0.07, fps, rest=narrow) == ["blink"]


def test_a_change_of_look_without_motion_is_no_blink(fps):
    assert made(SHUT, 0.07, fps, lids_move=False) == []


def test_a_covered_eye_is_never_a_blink_or_a_wink(fps):
    assert made({"left_eye_closure": 1.0}, 1.0, fps, hidden=("left_eye",)) == []
    assert made(SHUT, 0.07, fps, hidden=EYES) == made(SHUT, 1.5, fps, hidden=EYES) == []


def test_a_loud_syllable_is_no_open_mouth(fps):
    assert made({"mouth_gap": 0.2}, 0.2, fps, times=3) == []


def test_holds_can_be_set(fps):
    assert made(RAISED, 1.0, fps, brow_raise_hold=1.5) == []
    assert made({"mouth_gap": 0.2}, 0.2, fps, mouth_open_hold=0.1) == ["mouth_open"]
