import numpy as np
import pytest

from mien.face.geometry import REGIONS
from mien.face.observation import Pose
from mien.recognise.switches.controls import Controls
from mien.tuning import GestureSettings, Tuning
from tests.support.timelines import AT_REST, JUDGE, Credulous, moving_head, timed_findings
from tools.render import moves
from tools.render.moves import along, glide

both_rates = pytest.mark.parametrize("fps", [15, 30])
VIEWS = [Pose(0, 0, 0), Pose(35, 0, 0), Pose(0, -30, 0), Pose(-25, 25, 15)]


def gestures(path, fps=30, hold=GestureSettings.hold, settings=(), judge=JUDGE, **head):
    found = timed_findings(
        moving_head(path, fps, **head), judge, gestures=GestureSettings(hold, **dict(settings))
    )
    assert all(0 < finding.confidence <= 1 for _, finding in found)
    return [(t - 1, finding.event_type) for t, finding in found]


def chewing(t):
    return AT_REST._replace(mouth_gap=0.04 + 0.04 * np.sin(25 * t))


def talking(t):
    """Uneven syllables, with the brows and the corners of the mouth going along."""
    gap = 0.04 + 0.02 * np.sin([23 * t, 14 * t + 1, 5 * t]).sum()
    brow, smile = 0.16 + 0.006 * np.sin(4 * t), 0.15 + 0.1 * np.sin(7 * t)
    return AT_REST._make((0.15, 0.15, brow, brow, max(gap, 0), smile, smile, *AT_REST[7:]))


def bobbing(path):
    """With the small beats that a talker's head keeps."""
    t = np.arange(len(path)) / moves.RATE
    beats = (np.sin([a * t, b * t + 2]).sum(axis=0) for a, b in ((5, 9), (7, 12), (3, 8)))
    return path + 1.2 * along(**dict(zip(("yaw", "pitch", "roll"), beats, strict=True)))


def names(*args, **kwargs):
    return [name for _, name in gestures(*args, **kwargs)]


@both_rates
@pytest.mark.parametrize("gesture", ["nod", "shake"])
@pytest.mark.parametrize(("hertz", "degrees"), [(0.5, 30), (1, 15), (2, 8), (4, 4)])
def test_a_bout_is_one_prompt_event_from_any_view(gesture, hertz, degrees, fps):
    rng = np.random.default_rng(0)
    for view in VIEWS:
        move = moves.swinging(gesture, hertz, degrees, rng)
        [(t, name)] = gestures(move.path, fps, view=view)
        assert name == gesture
        assert t <= move.first_cycle + 0.5


@both_rates
def test_one_deliberate_nod_counts(fps):
    rng = np.random.default_rng(1)
    for _ in range(10):
        assert names(moves.single_nod(rng).path, fps) == ["nod"]


def test_a_long_slow_bout_is_neither_two_events_nor_a_look():
    assert names(along(pitch=glide([0, *[-25, 25] * 6, 0], [0.7, *[1] * 11, 0.7]))) == ["nod"]


def test_a_pause_starts_a_new_bout():
    assert (
        names(along(pitch=glide([0, -12, 0, 0, -12, 0], [0.3, 0.3, 1.2, 0.3, 0.3]))) == ["nod"] * 2
    )


@both_rates
@pytest.mark.parametrize("gesture", moves.HELD)
def test_a_held_posture_fires_once_from_any_view_and_the_return_is_silent(gesture, fps):
    rng = np.random.default_rng(2)
    for view in VIEWS:
        assert names(moves.held(gesture, rng).path, fps, view=view) == [gesture]


def test_the_hold_time_is_a_setting():
    path = along(roll=glide([0, 20, 20, 0], [0.4, 1.5, 0.4]))
    assert names(path, hold=1) == ["tilt_left"]
    assert names(path, hold=2) == []


def test_a_posture_can_be_repeated_but_wavering_does_not_repeat_it():
    assert names(along(yaw=glide([0, 30, 30, 0, 0, 30, 30], [0.5, 1.2] * 3))) == ["turn_left"] * 2
    assert names(along(yaw=glide([0, 22, 22, 15, 15, 22, 22], [1.2] * 6))) == ["turn_left"]


def test_a_new_way_of_sitting_becomes_the_rest():
    sit = glide([0, 30, 30, 55, 55, 30, 30], [0.5, 20, 0.5, 1.5, 0.5, 2])
    assert names(along(yaw=np.concatenate([sit, glide([30, 0], [0.5])]))) == ["turn_left"] * 2


def test_coming_back_from_a_very_long_hold_is_no_gesture():
    assert names(along(pitch=glide([0, -25, -25, 0, 0], [0.5, 60, 0.5, 5]))) == ["look_down"]


@both_rates
@pytest.mark.parametrize("decoy", [moves.sway, moves.walk, moves.bump, moves.glance])
def test_look_alikes_are_neither_nods_nor_shakes(decoy, fps):
    rng = np.random.default_rng(3)
    for _ in range(10):
        assert not {"nod", "shake"} & set(names(decoy(rng).path, fps))


def test_looking_aside_and_back_or_both_ways_is_no_shake():
    assert names(along(yaw=glide([0, 25, 0], [0.3, 0.3]))) == []
    assert names(along(yaw=glide([0, 30, 30, -30, -30, 0], [0.3, 0.4, 0.4, 0.4, 0.3]))) == []


def test_rolling_the_head_in_a_circle_is_neither():
    angle = np.linspace(0, 6 * np.pi, 3 * moves.RATE)
    swell = abs(np.sin(angle / 6)) ** 0.5
    assert names(along(yaw=10 * swell * np.cos(angle), pitch=10 * swell * np.sin(angle))) == []


def test_a_turn_that_moves_nothing_is_the_face_deforming():
    path = along(pitch=glide([0, -12, 0], [0.3, 0.3]))
    assert names(path, neck=np.zeros(3)) == []


def test_a_dip_is_a_nod_alone_or_with_a_jaw_that_never_rests_but_not_in_talk():
    dip = along(pitch=glide([0, 0, -11, 0], [2, 0.25, 0.25]))
    fidget = along(yaw=glide([0, 12, 0, 0], [1, 1, 0.5]))
    assert names(dip, levels=chewing) == ["nod"]
    assert "nod" in names(dip + fidget)
    assert "nod" not in names(bobbing(dip + fidget), levels=talking)
    assert "nod" in names(bobbing(dip + fidget), levels=talking, settings={"nod_sensitivity": 1})


def test_a_mask_hides_no_gesture_but_nothing_is_joined_across_a_lost_face():
    path = along(pitch=glide([0, -15, 0], [0.4, 0.4]))
    assert names(path, hidden=lambda t: REGIONS[4:]) == ["nod"]
    assert names(path, hidden=lambda t: REGIONS if 1.3 < t < 1.5 else ()) == []


@both_rates
@pytest.mark.parametrize("side", [1, -1])
def test_a_nod_seen_from_the_side_counts_though_the_pose_reads_much_of_it_as_roll(side, fps):
    dip = glide([0, -15, 0], [0.3, 0.35])
    as_read = along(pitch=dip * 0.3, roll=-side * dip * 0.5, y=-np.radians(dip) * 0.55)
    assert names(as_read, fps, view=Pose(side * 38, 0, 0)) == ["nod"]


def test_a_face_that_narrows_as_it_nears_profile_has_not_leant_out():
    reach = glide([0, 1, 1, 0], [0.6, 1.5, 0.6])
    assert names(along(yaw=reach * 14, zoom=reach * -0.18), view=Pose(32, 0, 0)) == []


@both_rates
@pytest.mark.parametrize("seconds", [0.15, 0.3, 0.6])
def test_a_wobble_from_shoulder_to_shoulder_is_no_nod_from_any_view(seconds, fps):
    wobble = along(roll=glide([0, 9, -9, 9, -9, 0], [seconds] * 5))
    for view in (*VIEWS, Pose(-45, 0, 0), Pose(40, -20, 0), Pose(40, 20, 0)):
        assert "nod" not in names(wobble, fps, view=view), view


@both_rates
def test_a_talkers_bobbing_is_no_nod_but_a_restless_face_and_a_spoken_yes_can_nod(fps):
    def yes(t):
        return AT_REST._replace(mouth_gap=0.06 * (4.0 < t < 4.3))

    def nod(seconds, fidget):
        before = along(yaw=glide([0, 8, -3, 6, 0], [0.75] * 4) * fidget)
        return np.vstack([before, along(pitch=glide([0, -14, 0, -10, 0], [seconds] * 4))])

    assert names(bobbing(nod(0.45, fidget=3) / 2), fps, levels=talking) == []
    assert names(nod(0.17, fidget=1.5), fps, levels=chewing) == ["nod"]
    assert names(nod(0.45, fidget=0), fps, levels=yes) == ["nod"]


def test_sensitivity_and_repeats_can_be_set():
    once, twice = (along(pitch=glide([0, *[-10, 0] * n], [0.25] * 2 * n)) for n in (1, 2))
    assert names(once, settings={"nod_sensitivity": 0}) == names(once / 2) == []
    assert names(once / 2, settings={"nod_sensitivity": 1}) == ["nod"]
    assert names(once, settings={"nod_repeats": 2}) == []
    assert names(twice, settings={"nod_repeats": 2, "shake_repeats": 5}) == ["nod"]


def from_first_frame(path, fps):
    return [found.event_type for _, found in timed_findings(list(moving_head(path, fps))[fps:])]


@both_rates
def test_a_turn_made_at_once_is_a_turn_and_one_towards_the_camera_is_settling(fps):
    away = along(yaw=glide([0, -40, -40, 0, 0], [0.7, 3, 0.5, 2]))
    assert from_first_frame(away, fps) == ["turn_right"]
    assert from_first_frame(along(yaw=glide([40, 0, 0], [0.7, 3])), fps) == []


@both_rates
def test_poses_held_one_after_another_are_no_nod_or_shake(fps):
    seconds = [0.5, 0.8, 0.7, 0.8, 0.7, 0.8, 0.5]
    assert names(along(pitch=glide([0, -35, -35, 35, 35, -35, -35, 0], seconds)), fps) == [
        "look_down",
        "look_up",
        "look_down",
    ]


@both_rates
@pytest.mark.parametrize("seconds", [0.02, 0.15])
def test_a_knocked_camera_is_no_tilt_and_tilts_count_from_its_new_angle(seconds, fps):
    knock = glide([0, 15, 15, -12, -12, 15, 15], [seconds, 3, 0.4, 1.5, 0.4, 1])
    assert names(along(roll=knock), fps) == ["tilt_right"]


@both_rates
def test_a_pose_that_jumps_in_profile_is_no_knock_and_the_way_back_is_no_turn(fps):
    turn = along(yaw=glide([0, 45, 45, 0, 0], [0.5, 2, 0.5, 2]))
    frames = list(moving_head(turn, fps))
    for seen in frames:
        seen.knows_pose = seen.pose.yaw < 40
        seen.pose = seen.pose._replace(roll=40 * (1.7 < seen.t < 1.9))
    assert [finding.event_type for _, finding in timed_findings(frames)] == ["turn_left"]


@pytest.mark.parametrize(
    ("name", "axis", "size"), [("lean_in", "zoom", 0.2), ("tilt_left", "roll", 16)]
)
def test_a_posture_that_is_held_through_a_glance_aside_fires_once(name, axis, size):
    held = glide([0, size, size, 0], [0.6, 4.4, 0.6])
    glance = glide([0, 0, 38, 38, 0, 0], [2, 0.3, 0.2, 0.3, 2.8])
    assert names(along(**{axis: held}, yaw=glance)) == [name]


@both_rates
def test_a_brisk_tilt_that_starts_on_the_other_side_is_no_knock(fps):
    tilt = glide([0, 9, 9, -15, -15], [0.6, 1, 0.45, 1.5])
    assert names(np.vstack([along(roll=tilt), along(roll=glide([-15, 0], [1]))]), fps) == [
        "tilt_right"
    ]


def test_a_steered_angle_does_not_drift_back_to_rest():
    frames = list(moving_head(along(yaw=glide([0, 10, 10], [0.4, 8])), 30))[:-30]
    controls = Controls(Tuning(), JUDGE, frames[0])
    for seen in frames:
        controls.update(seen)
    assert controls.signals(frames[-1])["yaw"] == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("degrees", [2, 4, 6])
def test_a_tremor_is_no_shake_once_it_has_come_back(degrees):
    def bursts(count):
        t = np.arange(0, 5 * count, 1 / moves.RATE)
        return along(yaw=degrees * np.sin(9 * np.pi * t) * (t % 5 < 2))

    shake = along(yaw=glide([0, 12, -12, 12, -12, 0], [0.25] * 5))
    found = gestures(np.vstack([bursts(6), shake]))
    assert [name for t, name in found if t > 10] == ["shake"]
    assert names(bursts(2), settings={"least_swing": 15}) == []


@pytest.mark.parametrize(
    ("stops", "seconds"),
    [
        ([0, 4, -4, 4, 0], [0.5, 0.9, 0.9, 0.5]),  # too small for its pace
        ([0, 30, 0, 6, 6, 0], [0.3, 0.3, 0.2, 2, 4]),  # a glance that overshoots
    ],
)
def test_looking_about_is_no_shake_whatever_the_judge_says(stops, seconds):
    assert "shake" not in names(along(yaw=glide(stops, seconds)), judge=Credulous())


def test_looking_slowly_up_and_down_is_no_nod_however_far():
    assert "nod" not in names(
        along(pitch=glide([0, 40, -40, 40, 0], [1, 2, 2, 1])), judge=Credulous()
    )


def test_a_nod_counts_from_where_the_head_had_come_to_rest():
    bowed = glide([0, -6, -6, -18, -6, -6], [0.4, 3, 0.25, 0.25, 0.3])
    assert names(np.vstack([along(pitch=bowed), along(pitch=glide([-6, 0], [4]))])) == ["nod"]


def test_a_tremor_that_has_been_gone_for_ten_minutes_is_forgotten():
    t = np.arange(0, 5, 1 / moves.RATE)
    burst = along(yaw=5 * np.sin(9 * np.pi * t) * (t < 2))
    path = np.vstack([burst] * 3 + [moves.still(610).path, burst])
    assert [name for t, name in gestures(path, judge=Credulous()) if t > 10] == ["shake"]
