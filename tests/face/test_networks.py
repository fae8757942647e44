import cv2
import numpy as np
import pytest

from mien.face import geometry
from mien.face.box import Box
from mien.face.detector import Window
from mien.face.network import cut, similarity
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from tests.support.stage import networks, staged, wall

WHOLE = Window(320, 240, 640)


def measured(frame, window=WHOLE):
    detector, mesh = networks()
    fits = [mesh.measure(frame, found.placement) for found in detector.detect(frame, window)]
    assert all(fit.score > 0.9 for fit in fits)
    return [fit.placement for fit in fits]


def test_each_face_is_found_once_where_it_is():
    frame = staged(("man", 170, 200, 130), ("astronaut", 470, 280, 110))
    left, right = sorted(map(Box.of, measured(frame)), key=lambda box: box.centre.real)
    assert abs(left.centre - (170 + 200j)) < 4 and left.width == pytest.approx(130, rel=0.07)
    assert abs(right.centre - (470 + 280j)) < 4 and right.width == pytest.approx(110, rel=0.07)


def test_a_dim_tilted_face_is_measured_like_a_bright_upright_one():
    frame = staged(("man", 320, 240, 150))
    tilt = cv2.getRotationMatrix2D((320, 240), 25, 1)
    [upright], [tilted] = measured(frame), measured(cv2.warpAffine(frame // 6, tilt, (640, 480)))
    corners = np.array([[20, 20], [76, 20], [48, 80]])
    expected = geometry.transform(geometry.compose(tilt, upright), corners)
    assert abs(geometry.transform(tilted, corners) - expected).max() < 5


def test_a_wall_holds_no_face():
    detector, mesh = networks()
    assert detector.detect(wall(), WHOLE) == []
    assert mesh.measure(wall(), np.array([[2.0, 0, 200], [0, 2, 150]])).score < 0.5


@pytest.mark.parametrize("step", [1, 3, 8])
def test_a_cut_keeps_its_place_at_any_step(step):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    square = cut(ramp, similarity(step, 0, 20 + 20j), 24)
    assert abs(square - (20.0 + step * np.arange(24))).max() <= 1


@pytest.mark.parametrize("step", [2, 4, 8])
def test_shrinking_averages_fine_detail_instead_of_aliasing_it(step):
    stripes = np.tile(np.array([0, 200], np.uint8), (256, 128))
    assert abs(cut(stripes, similarity(step, 0, 20.5 + 20j), 24) - 100.0).max() <= 1


@pytest.mark.parametrize("who", ["man", "astronaut"])
@pytest.mark.parametrize("squeeze", [1.0, 0.75])
def test_a_face_in_a_squeezed_picture_is_placed_as_narrow_as_it_is(who, squeeze):
    """The man's face is narrow by itself."""
    picture = cv2.resize(staged((who, 320, 240, 140)), None, None, squeeze, 1, cv2.INTER_AREA)
    (seen,) = Scene(FaceSettings(live_only=False)).update(picture, 0)
    across, down = np.linalg.norm(seen.placement[:, :2], axis=0)
    assert across / down == pytest.approx(squeeze, abs=0.1)
