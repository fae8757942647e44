import numpy as np
import pytest

from mien.face import geometry
from mien.face.observation import Pose
from mien.face.pose import PoseEstimator
from mien.face.rotation import relative, to_pose, to_rotation
from mien.face.tracker import Tracker
from tests.support.stage import networks, performance, portrait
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
    points = find_mesh(first, *networks())
    tracker, estimator = Tracker(), PoseEstimator(points)
    start = estimator.pose
    tracker.place(first, geometry.fit_head(points).placement(), restart=True)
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


def test_an_anchor_is_eased_in_without_a_jump():
    points = portrait("man")[1]
    estimator = PoseEstimator(points)
    yaws = [estimator.pose.yaw]
    estimator.anchor(points @ to_rotation(Pose(6, 0, 0)).T)
    assert estimator.pose.yaw == yaws[0]
    for _ in range(45):
        estimator.advance(np.zeros((10, 9)), CLEAR, 1 / 30)
        yaws.append(estimator.pose.yaw)
    assert abs(np.diff(yaws)).max() < 1.5
    assert yaws[-1] - yaws[0] == pytest.approx(6, abs=0.2)
