from types import SimpleNamespace

import numpy as np
import pytest

from mien.face import geometry
from mien.face._step import PoseFilter, Step, relative
from mien.face.observation import Pose
from mien.face.rotation import to_pose, to_rotation
from mien.face.tracker import Tracker
from tests.support.stage import networks, performance
from tools.render.moves import along, glide
from tools.render.puppet import find_mesh

CLEAR, MASKED, EVERYTHING = 0, 0b111110000, 0b111111111


def test_rotations_and_poses_agree():
    for angles in np.random.default_rng(0).uniform(-80, 80, (50, 3)):
        pose = Pose(*angles)
        assert to_pose(to_rotation(pose)) == pytest.approx(pose)
        assert relative(pose, pose) == pytest.approx((0, 0, 0), abs=1e-9)
        rest = Pose(20, -15, 5)
        assert relative(to_pose(to_rotation(rest) @ to_rotation(pose)), rest) == pytest.approx(pose)


def test_the_signs_are_the_persons_own():
    nose, crown = np.array([0, 0, -1]), np.array([0, -1, 0])
    assert (to_rotation(Pose(20, 0, 0)) @ nose)[0] > 0  # their left is the picture's right
    assert (to_rotation(Pose(0, 20, 0)) @ nose)[1] < 0
    assert (to_rotation(Pose(0, 0, 20)) @ crown)[0] > 0


def turned_without_anchors(hidden=CLEAR, **ends):
    path = along(**{axis: glide([0, end], [0.6]) for axis, end in ends.items()})
    first, *rest = [frame for frame, _ in performance(path)[28:46]]
    head = geometry.fit_head(find_mesh(first, *networks()))
    tracker = Tracker()
    pose = PoseFilter(tracker, head.rotation)
    start = pose.angles
    tracker.place(first, head.placement(), restart=True)
    for frame in rest:
        tracker.track(frame, 1 / 30, hidden)
        pose.advance(hidden, 1 / 30)
    return np.subtract(pose.angles, start)


@pytest.mark.parametrize("hidden", [CLEAR, MASKED], ids=["clear", "masked"])
@pytest.mark.parametrize("axis", range(3))
def test_the_tracker_alone_follows_a_turn(axis, hidden):
    turned = turned_without_anchors(hidden, **{Pose._fields[axis]: -15})
    assert turned == pytest.approx(-14 * np.eye(3)[axis], abs=4.5)


def test_moving_without_turning_turns_nothing():
    assert abs(turned_without_anchors(x=0.4, y=-0.2, zoom=0.2)).max() < 2


def turned_by(step, hidden=CLEAR):
    pose = PoseFilter(SimpleNamespace(step=step), np.eye(3))
    pose.advance(hidden, 1 / 30)
    return pose.angles


def test_a_region_that_moves_alone_has_little_say_and_a_hidden_one_none():
    step, mouth = np.zeros((10, 9)), geometry.REGIONS.index("mouth")
    step[1 + mouth, 0] = 3
    assert 0 < np.abs(turned_by(step)).max() < 0.5
    assert turned_by(step, 1 << mouth) == turned_by(step, EVERYTHING) == (0, 0, 0)


@pytest.mark.parametrize("step", [np.zeros((9, 9)), np.zeros((10, 9), "i8"), np.zeros((9, 10)).T])
def test_a_step_of_another_shape_is_refused(step):
    with pytest.raises(ValueError, match=r"90 doubles|contiguous"):
        turned_by(step)


def eased(start, anchor):
    pose = PoseFilter(Tracker(), to_rotation(start))
    pose.anchor(to_rotation(anchor))
    angles = [pose.angles]
    for _ in range(90):
        pose.advance(CLEAR, 1 / 30)
        angles.append(pose.angles)
    return np.array(angles)


def test_an_anchor_is_eased_in_without_a_jump():
    yaws = eased(Pose(0, 0, 0), Pose(6, 0, 0))[:, 0]
    assert yaws[0] == 0 and abs(np.diff(yaws)).max() < 1
    assert yaws[-1] == pytest.approx(6, abs=0.2)


def test_a_head_upside_down_is_eased_the_short_way_round():
    assert abs(eased(Pose(0, 0, 178), Pose(0, 0, -178))[:, 2]).min() > 177


def test_a_wide_turn_is_stretched_and_a_narrow_one_is_not():
    assert eased(Pose(0, 0, 0), Pose(-52, 0, 0))[-1, 0] == pytest.approx(-57, abs=0.5)
    assert eased(Pose(0, 0, 0), Pose(30, 0, 0))[-1, 0] == pytest.approx(30, abs=0.5)


@pytest.mark.parametrize(
    ("yaw", "covered", "known"),
    [(45, None, True), (60, None, False), (0, "left_eye", True), (30, "left_eye", False)],
)
def test_the_pose_is_unknown_in_profile_and_when_turned_with_the_far_eye_gone(yaw, covered, known):
    tracker, coverage = Tracker(), [float(name == covered) for name in geometry.REGIONS]
    tracker.inside[:] = 1
    assert Step(tracker, 0, to_rotation(Pose(yaw, 0, 0)), coverage).knows_pose == known
