import math

import cv2
import numpy as np
import pytest

from mien import Sensor, assets
from mien.events import REASONS
from mien.face.observation import Pose
from mien.face.settings import FaceSettings
from mien.preview import advice as module
from mien.preview.upside_down import UpsideDown
from mien.source.clip import Clip
from mien.tuning import Tuning
from tests.support.scripted import make_face
from tests.support.stage import staged


def advise(*arguments):
    return module.advise(*arguments, UpsideDown(None))


def advice(face, room=120, skin=120, fps=30, window=0, **settings):
    picture = np.full((240, 320), room, np.uint8)  # half the frame's size
    picture[:, 320 - round(320 * window) :] = 255
    picture[40:136, 100:196] = skin
    return advise(picture, (640, 480), [face] if face else [], fps, FaceSettings(**settings))


def test_a_good_set_up_needs_none():
    assert advice(make_face(), fps=9.9) == []


@pytest.mark.parametrize("window", [0, 0.25])
def test_dark_skin_in_a_lit_room_is_not_called_bad_light(window):
    assert advice(make_face(), room=110, skin=45, window=window) == []


@pytest.mark.parametrize("window", [0, 0.03, 0.1, 0.25, 0.5, 0.9])
@pytest.mark.parametrize("room", [20, 80, 150])
def test_a_face_at_grey_24_is_never_in_good_light(room, window):
    (line,) = advice(make_face(), room=room, skin=24, window=window)
    assert ("behind you" if window >= 0.1 else "Too dark") in line


def test_the_sample_smile_is_well_lit_until_it_is_dimmed_beside_a_window():
    sensor = Sensor()
    with Clip(assets.fetch("single_face.mp4")) as clip:
        picture = next(image for image, t in clip if sensor.update(image, t))
    size, dim = picture.shape[::-1], cv2.convertScaleAbs(picture, alpha=0.18)
    dim[:300, :190] = 255
    assert "light" not in str(advise(picture, size, sensor.faces(), 30, FaceSettings()))
    for faces in (sensor.faces(), []):
        assert "behind you" in advise(dim, size, faces, 30, FaceSettings())[0]


@pytest.mark.parametrize("white", [235, 255])
@pytest.mark.parametrize("skin", [40, 54, 75])
def test_a_shaded_face_on_white_is_lit_from_behind(skin, white):
    (line,) = advice(make_face(), room=white, skin=skin)
    assert "behind you" in line


@pytest.mark.parametrize(("skin", "wall"), [(61, 222), (110, 255)])
def test_a_lit_face_before_a_pale_wall_is_not(skin, wall):
    assert advice(make_face(), room=wall, skin=skin) == []


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("quarters", "cure"), [(1, "Rotate right"), (-1, "Rotate left")])
def test_a_sideways_camera_is_told_which_way_to_rotate(quarters, cure, mirrored):
    settings = FaceSettings(mirrored=mirrored)
    sensor = Sensor(Tuning(settings))
    with Clip(assets.fetch("single_face.mp4")) as clip:
        turned = ((np.rot90(image, quarters).copy(), t) for image, t in clip)
        picture = next(image for image, t in turned if sensor.update(image, t))
    assert cure in advise(picture, picture.shape[1::-1], sensor.faces(), 30, settings)[0]


@pytest.mark.parametrize("face", [("man", 320, 240, 200), ("astronaut", 120, 330, 80)])
def test_an_upside_down_picture_is_told_and_an_upright_poster_is_not(face):
    upright = staged(face)
    for picture, words in ((upright, "No face"), (upright[::-1, ::-1].copy(), "The picture is up")):
        assert advise(picture, (640, 480), [], 30, FaceSettings())[0].startswith(words)


def test_every_reason_for_a_miss_has_a_cure():
    assert tuple(module.CURES) == REASONS


def test_a_tilted_head_is_no_sideways_camera():
    assert advice(make_face(pose=Pose(0, 0, 45))) == []


@pytest.mark.parametrize(
    ("face", "scene", "words"),
    [
        (make_face(), {"room": 25, "skin": 25}, "Too dark"),
        (make_face(), {"room": 220, "skin": 35}, "behind you"),
        (make_face(), {"skin": 240}, "Too bright"),
        (make_face(width=62), {}, "Too far"),
        (make_face(y=10, width=440), {}, "Too close"),
        (make_face(x=-60), {}, "edge"),
        (make_face(x=900), {}, "edge"),
        (make_face(pose=Pose(-45, 0, 0)), {}, "from the side"),
        (make_face(pose=Pose(0, 40, 0)), {}, "raise the camera"),
        (make_face(pose=Pose(0, -40, 0)), {}, "lower the camera"),
        (make_face(occluded=("left_eye", "nose")), {}, "Covered: left eye, nose"),
        (make_face(), {"fps": 6}, "Only 6 frames"),
        (make_face(pose=Pose(math.nan, math.nan, math.nan)), {}, "Turned away"),
        (None, {}, "No face in view. Come closer"),
        (None, {"window": 0.6}, "If the picture is upside down, rotate it."),
        (None, {"only_zones": ((0, 0, 1, 1),)}, "check the zones. If the picture is upside down"),
    ],
)
def test_each_fault_gets_its_own_advice(face, scene, words):
    (line,) = advice(face, **scene)
    assert words in line


def test_darkness_comes_before_the_missing_face():
    assert [line[:7] for line in advice(None, room=10, skin=10)] == ["Too dar", "No face"]
