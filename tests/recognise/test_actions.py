from unittest.mock import Mock

import numpy as np
import pytest

from mien.events import ACTIONS
from mien.face.observation import Pose
from mien.recognise.switches.controls import Controls
from mien.recognise.switches.judge import JUDGED, Judge
from mien.tuning import ActionSettings, SwitchSettings, Tuning
from tests.support.timelines import AT_REST, FACING, JUDGE, Credulous, observe, timed_findings

EYES = ("left_eye", "right_eye")
SHUT = {"left_eye_closure": 0.9, "right_eye_closure": 0.9}
RAISED = {"left_brow_height": 0.2, "right_brow_height": 0.2}
pytestmark = pytest.mark.parametrize("fps", [15, 30])


def made(
    levels,
    seconds,
    fps,
    rest=AT_REST,
    hidden=(),
    times=1,
    *,
    pose=FACING,
    patch=(),
    talk=0.0,
    switches=(),
    judge=JUDGE,
    **settings,
):
    """The actions of going to `levels` and `pose` for `seconds`, between rests."""
    knots = np.cumsum([3, *[0.07, seconds, 0.1, 2] * times])
    t = np.arange(0, knots[-1], 1 / fps)
    shares = np.interp(t, knots, [0, *[1, 1, 0, 0] * times])
    change, frames = np.subtract(rest._replace(**levels), rest), []
    for now, share in zip(t, shares, strict=True):
        shown = type(rest)(*(rest + share * change))
        shown = shown._replace(mouth_gap=shown.mouth_gap + talk * (1 + np.sin(19 * now)))
        turned = Pose(*(share * np.array(pose)).tolist())
        frames.append(observe(now, turned, shown, patch + hidden * int(share > 0)))
    found = timed_findings(
        frames, judge, actions=ActionSettings(**settings), switches=dict(switches)
    )
    return [finding.event_type for _, finding in found if finding.event_type in ACTIONS]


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


def test_a_covered_eye_is_never_a_blink_or_a_wink(fps):
    assert made({"left_eye_closure": 1.0}, 1.0, fps, hidden=("left_eye",)) == []
    assert made(SHUT, 0.07, fps, hidden=EYES) == made(SHUT, 1.5, fps, hidden=EYES) == []


def test_a_loud_syllable_is_no_open_mouth(fps):
    assert made({"mouth_gap": 0.2}, 0.2, fps, times=3) == []


def test_holds_can_be_set(fps):
    assert made(RAISED, 1.0, fps, brow_raise_hold=1.5) == []
    assert made({"mouth_gap": 0.2}, 0.2, fps, mouth_open_hold=0.1) == ["mouth_open"]


def test_lids_lowered_with_the_head_are_no_long_blink_and_a_turned_head_does_not_wink(fps):
    assert made(SHUT, 2, fps, pose=Pose(0, -25, 0)) == []
    assert made({"left_eye_closure": 0.9}, 2, fps, pose=Pose(35, 0, 0)) == []


def test_a_lid_that_is_always_shut_never_winks_and_leaves_blinks_to_the_other(fps):
    drooping = AT_REST._replace(left_eye_closure=0.9)
    assert made({}, 5, fps, rest=drooping) == []
    assert made(SHUT, 1.5, fps, rest=drooping) == ["long_blink"]
    assert made(SHUT, 0.07, fps, rest=drooping) == ["blink"]


def test_with_a_patch_on_one_eye_the_other_makes_a_long_blink(fps):
    assert made({"right_eye_closure": 0.9}, 1.5, fps, patch=("left_eye",)) == ["long_blink"]


def test_a_mouth_that_rests_open_must_open_further(fps):
    ajar = AT_REST._replace(mouth_gap=0.16)
    assert made({}, 5, fps, rest=ajar) == []
    assert made({"mouth_gap": 0.3}, 1, fps, rest=ajar) == ["mouth_open"]


def test_a_mouth_that_closes_for_a_moment_has_not_opened_when_it_drops_again(fps):
    assert made({"mouth_gap": 0.0}, 2, fps, rest=AT_REST._replace(mouth_gap=0.16)) == []


def test_someone_found_in_a_blink_soon_has_eyes_to_signal_with(fps):
    def levels(t):
        return AT_REST._replace(**SHUT) if t < 0.15 or 2 < t < 3 else AT_REST

    frames = [observe(t, levels=levels(t)) for t in np.arange(0, 4, 1 / fps)]
    assert [finding.event_type for _, finding in timed_findings(frames)] == ["long_blink"]


def test_one_brow_is_enough(fps):
    assert made({"right_brow_height": 0.2}, 1, fps) == ["brow_raise"]


def test_the_end_of_a_frown_is_no_raised_brow(fps):
    assert made({"left_brow_height": 0.12, "right_brow_height": 0.12}, 45, fps) == []


def test_while_the_lips_keep_moving_the_brows_must_go_higher_or_have_a_lower_threshold(fps):
    assert made({"left_brow_height": 0.19, "right_brow_height": 0.19}, 2, fps, talk=0.03) == []
    assert made(RAISED, 0.6, fps, talk=0.03) == []
    high, gentle = dict.fromkeys(RAISED, 0.21), {"brow_raise": SwitchSettings(threshold=0.35)}
    assert made(high, 2, fps, talk=0.03) == ["brow_raise"]
    assert made(RAISED, 2, fps, talk=0.03, switches=gentle) == ["brow_raise"]


def test_a_low_threshold_takes_a_small_move_made_slowly_or_often(fps):
    gentle = {"brow_raise": SwitchSettings(threshold=0.15)}
    small = {"left_brow_height": 0.17, "right_brow_height": 0.17}
    assert made(small, 3, fps, times=6, switches=gentle) == ["brow_raise"] * 6


def test_blinks_take_the_same_settings(fps):
    assert made(SHUT, 0.07, fps, switches={"blink": SwitchSettings(enabled=False)}) == []
    assert made(SHUT, 0.07, fps, times=2, switches={"blink": SwitchSettings(cooldown=5)}) == [
        "blink"
    ]
    slow = {"blink": SwitchSettings(hold=0.45)}
    assert [made(SHUT, seconds, fps, switches=slow) for seconds in (0.07, 0.4)] == [[], ["blink"]]


def test_a_squeezed_eye_is_a_wink_and_two_uneven_lids_are_none(fps):
    assert made({"left_eye_closure": 0.62}, 0.5, fps, judge=Credulous()) == ["wink_left"]
    uneven = {"left_eye_closure": 0.9, "right_eye_closure": 0.7}
    assert made(uneven, 0.3, fps, judge=Credulous()) == ["blink"]


def test_one_lid_that_falls_alone_is_no_blink(fps):
    assert made({"left_eye_closure": 0.9}, 0.07, fps, wink_hold=1) == []


def test_lids_that_fall_only_a_little_blink_at_a_lower_threshold(fps):
    slight, gentle = dict.fromkeys(SHUT, 0.28), {"blink": SwitchSettings(threshold=0.3)}
    assert [made(slight, 0.07, fps, switches=own) for own in ({}, gentle)] == [[], ["blink"]]


def test_a_blink_counts_though_one_lid_stays_half_down(fps):
    def levels(t):
        left, right = np.interp(t, [2, 2.07, 2.14, 2.2], [0.15, 0.7, 0.7, 0.15]), 0.15
        right = max(left, 0.5 if t > 2.07 else right)
        return AT_REST._replace(left_eye_closure=left, right_eye_closure=right)

    moving = np.full((10, 9), 0.1)
    frames = [observe(t, levels=levels(t), motion=moving) for t in np.arange(0, 4, 1 / fps)]
    assert [finding.event_type for _, finding in timed_findings(frames)] == ["blink"]


def test_brows_that_stay_up_for_a_minute_are_at_rest(fps):
    frames = [observe(n / fps, levels=AT_REST._replace(**RAISED)) for n in range(60 * fps)]
    controls = Controls(Tuning(), Credulous(), observe(-3))
    for seen in [observe(n / fps - 3) for n in range(3 * fps)] + frames:
        controls.update(seen)
        assert controls.switches.held == ("brow_raise",) or not 1 < seen.t < 25
    assert controls.switches.held == ()


def test_someone_who_arrives_in_a_yawn_can_open_their_mouth_soon_after(fps):
    gaps = np.interp(np.arange(5 * fps) / fps, [0.3, 0.5, 3, 3.2], [0.2, 0, 0, 0.2])
    frames = [observe(n / fps, levels=AT_REST._replace(mouth_gap=g)) for n, g in enumerate(gaps)]
    assert [found.event_type for _, found in timed_findings(frames)] == ["mouth_open"]


def test_a_lower_threshold_asks_less_of_the_judge(fps):
    judge = Judge()
    judge._graph = Mock(**{"run.return_value": [np.full(len(JUDGED), -1.0)]})
    assert made(RAISED, 1, fps, judge=judge) == []
    gentle = {"brow_raise": SwitchSettings(threshold=0.3)}
    assert made(RAISED, 1, fps, judge=judge, switches=gentle) == ["brow_raise"]


def test_a_wink_that_begins_with_both_lids_down_is_no_blink_however_long_its_hold(fps):
    def levels(t):
        left, right = (np.interp(t, [2, 2.07, up, up + 0.07], [0, 1, 1, 0]) for up in (2.8, 2.14))
        return AT_REST._replace(
            left_eye_closure=0.15 + 0.8 * left, right_eye_closure=0.15 + 0.8 * right
        )

    moving = np.full((10, 9), 0.1)
    frames = [observe(t, levels=levels(t), motion=moving) for t in np.arange(0, 4, 1 / fps)]
    found = timed_findings(frames, Credulous(), actions=ActionSettings(wink_hold=0.4))
    assert [finding.event_type for _, finding in found] == ["wink_left"]
