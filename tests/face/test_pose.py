import numpy as np
import pytest

from mien.face import geometry
from mien.face.observation import Pose
from mien.face.pose import PoseEstimator
from mien.face.rotation import relative, to_pose, to_rotation
from mien.face.tracker import Tracker
from tests.support.stage import networks, performance
from tools.evaluation.moves import along, glide
from tools.evaluation.puppet import find_mesh

CLEAR = (False,) * 9


def test_rotations_and_poses_agree():
    for angles in np.random.default_rng(0).uniform(-80, 80, (50, 3)):
        pose = Pose(*angles)
        assert to_pose(to_rotation(pose)) == pytest.approx(pose)
        assert relative(pose, pose) == pytest.approx((0, 0, 0), abs=1e-9)


def test_the_signs_are_the_persons_own():
    nose, crown = np.array([0, 0, -1]), np.array([0, -1, 0])
    assert (to_rotation(Pose(20, 0, 0)) @ nose)[0] > 0  # their left is the picture's right
    assert (to_rotation(Pose(0, 20, 0)) @ nose)[1] < 0
    assert (to_rotation(Pose(0, 0, 20)) @ crown)[0] > 0


def turned_without_anchors(hidden=CLEAR, **ends):
    path = along(**{axis: glide([0, end], [0.6]) for axis, end in ends.items()})
    first, *rest = [frame for frame, _ in performance(path)[28:46]]
    head = geometry.fit_head(find_mesh(first, *networks()))
    tracker, estimator = Tracker(), PoseEstimator(to_pose(head.rotation))
    start = estimator.pose
    tracker.place(first, head.placement(), restart=True)
    for frame in rest:
        tracker.track(frame, 1 / 30, sum(flag << k for k, flag in enumerate(hidden)))
        estimator.advance(tracker.step, hidden, 1 / 30)
    return np.subtract(estimator.pose, start)


@pytest.mark.parametrize("hidden", [CLEAR, (False,) * 4 + (True,) * 5], ids=["clear", "masked"])
@pytest.mark.parametrize("axis", range(3))
def test_the_tracker_alone_follows_a_turn(axis, hidden):
    turned = turned_without_anchors(hidden, **{Pose._fields[axis]: -15})
    assert turned == pytest.approx(-14 * np.eye(3)[axis], abs=4.5)


def test_moving_without_turning_turns_nothing():
    assert abs(turned_without_anchors(x=0.4, y=-0.2, zoom=0.2)).max() < 2


def turned_by(step, hidden=CLEAR):
    estimator = PoseEstimator(Pose(0, 0, 0))
    estimator.advance(step, hidden, 1 / 30)
    return estimator.pose


def test_a_region_that_moves_alone_has_little_say_and_a_hidden_one_none():
    step, mouth = np.zeros((10, 9)), geometry.REGIONS.index("mouth")
    step[1 + mouth, 0] = 3
    assert 0 < np.abs(turned_by(step)).max() < 0.5
    assert turned_by(step, tuple(region == mouth for region in range(9))) == (0, 0, 0)
    assert turned_by(step, (True,) * 9) == (0, 0, 0)


@pytest.mark.parametrize(("shape", "regions"), [((9, 9), 9), ((10, 7), 9), ((10, 9), 8)])
def test_a_step_of_another_shape_is_refused(shape, regions):
    with pytest.raises(ValueError, match="each region"):
        turned_by(np.zeros(shape), (False,) * regions)


def test_an_anchor_is_eased_in_without_a_jump():
    estimator = PoseEstimator(Pose(0, 0, 0))
    yaws = [estimator.pose.yaw]
    estimator.anchor(Pose(6, 0, 0))
    assert estimator.pose.yaw == yaws[0]
    for _ in range(45):
        estimator.advance(np.zeros((10, 9)), CLEAR, 1 / 30)
        yaws.append(estimator.pose.yaw)
    assert abs(np.diff(yaws)).max() < 1.5
    assert yaws[-1] - yaws[0] == pytest.approx(6, abs=0.2)
