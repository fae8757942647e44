import numpy as np
import pytest

from mien.face.observation import Pose
from mien.preview.advice import advise
from tests.support.scripted import make_face


def advice(face, room=120, skin=120, fps=30):
    picture = np.full((240, 320), room, np.uint8)  # half the frame's size
    picture[40:136, 100:196] = skin
    return advise(picture, (640, 480), [face] if face else [], fps)


def test_a_good_set_up_needs_none():
    assert advice(make_face()) == []


def test_dark_skin_in_a_lit_room_is_not_called_bad_light():
    assert advice(make_face(), room=110, skin=45) == []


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
        (None, {}, "No face"),
    ],
)
def test_each_fault_gets_its_own_advice(face, scene, words):
    (line,) = advice(face, **scene)
    assert words in line


def test_darkness_comes_before_the_missing_face():
    assert [line[:7] for line in advice(None, room=10, skin=10)] == ["Too dar", "No face"]
