"""Posters against live faces, on real pictures."""

import itertools
import math

import cv2
import numpy as np
import pytest

from mien import assets
from mien.face.encoder import Encoder
from mien.face.levels import Levels
from mien.face.reading import Reading
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.face.shape_change import ShapeChange
from mien.source.frame import Frame
from tests.support.stage import performance, staged, wall
from tools.evaluation import liveness
from tools.render import moves
from tools.replays import read

ROOM = cv2.resize(wall(2), (320, 240), interpolation=cv2.INTER_AREA)
CENTRE = np.array([160.0, 130.0])


def time_to_live(picture_at, seconds, seed=0):
    frames = liveness.filmed(picture_at, seconds, np.random.default_rng(seed))
    return liveness.time_to_live(Scene(FaceSettings()), frames)


def poster(room=ROOM, shift=0.0):
    return staged(("astronaut", CENTRE[0] + shift, CENTRE[1], 70), room=room)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("disturbance", liveness.DISTURBANCES)
def test_a_poster_is_never_live(disturbance, seed):
    picture_at = disturbance(poster(), CENTRE, np.random.default_rng(seed))
    assert time_to_live(picture_at, liveness.SECONDS, seed) == math.inf


@pytest.mark.parametrize("start", [2.0, 2.4, 2.8, 3.2])
def test_a_glaring_poster_is_not_live_while_the_exposure_settles(start):
    picture = poster().astype(np.float32)
    assert time_to_live(lambda t: picture * (1 + (start - 1) * math.exp(-t)), 2) == math.inf


def test_a_minute_of_noise_does_not_add_up_to_life():
    picture = poster()
    assert time_to_live(lambda t: picture, 60) == math.inf


@pytest.mark.parametrize("room", [ROOM, ROOM * 0 + 120, ROOM * 0], ids=["room", "bare", "black"])
def test_a_photograph_that_drifts_a_pixel_a_second_is_live_within_half_a_second(room):
    assert time_to_live(lambda t: poster(room, t), 1) <= 0.5


def test_a_face_that_was_taken_for_a_picture_is_live_soon_after_it_moves():
    still = poster()
    assert 4 < time_to_live(lambda t: still if t < 4 else poster(shift=4 * (t - 4)), 5) <= 4.5


def raising_a_brow(t):
    picture = poster()
    y, x = np.indices(picture.shape, np.float32)
    lift = np.float32(4 * t) * np.exp(-((x - 176) ** 2 + (y - 102) ** 2) / 150)
    return cv2.remap(picture, x, y + lift, cv2.INTER_LINEAR)


def test_a_fixed_head_that_moves_one_brow_is_live():
    assert time_to_live(raising_a_brow, 1) <= 0.5


def test_a_face_is_live_before_a_camera_that_sways():
    def swayed(t):
        return cv2.warpAffine(
            raising_a_brow(t), np.array([[1.0, 0, 20 * t], [0, 1, 0]]), (320, 240)
        )

    assert time_to_live(swayed, 1) <= 0.5


@pytest.mark.parametrize(("grey", "noise"), [(None, 2), (29, 3), (17, 3)])
def test_a_fixed_head_that_only_shuts_its_eyes_is_live_even_at_night(grey, noise):
    picture = poster()
    y, x = np.indices(picture.shape, np.float32)
    eyes = np.clip(2 - abs(abs(x - 161) - 16) / 5, 0, 1)
    lids = np.interp(y - (x - 161) / 16, [106, 112, 115], [0, 5.5, 0])  # drawn down over the eyes
    shut = cv2.remap(picture, x, np.float32(y - eyes * lids), cv2.INTER_LINEAR)
    gain, rng = grey / picture.mean() if grey else 1, np.random.default_rng(0)
    start, extra = 0.8 if grey else 0.3, math.sqrt(noise**2 - 2**2)

    def picture_at(t):
        return np.float32(
            gain * (shut if t > start else picture) + rng.normal(0, extra, shut.shape)
        )

    assert start < time_to_live(picture_at, 2) <= (1.5 if grey else 0.5)


@pytest.mark.parametrize("backwards", [False, True], ids=["from rest", "from a smile"])
def test_a_real_face_is_live_at_once_and_hands_on_its_first_frame(backwards):
    images = [frame.image for frame in read(assets.fetch("single_face.mp4"))]
    scene, images = Scene(FaceSettings()), images[:: -1 if backwards else 1]
    updates = (scene.update(image, k / 30) for k, image in enumerate(images))
    (first,) = next(itertools.dropwhile(lambda seen: not seen, updates))
    assert first.t <= 0.5 and first.earlier[0].t == 0


@pytest.mark.parametrize("smile", [0.0, 0.5])
def test_a_smile_that_only_the_encoder_can_see_is_a_sign_of_life(smile, monkeypatch):
    picture, read_patch, clock = poster(), Encoder.read, [0.0]

    def picture_at(t):
        clock[0] = t
        return picture

    def read_with_smile(encoder, patch):
        level = smile * (clock[0] > 0.5)
        return read_patch(encoder, patch)._replace(levels=Levels(0, 0, 0, 0, 0, level, level))

    monkeypatch.setattr(Encoder, "read", read_with_smile)
    assert (time_to_live(picture_at, 2) < 1.3) == bool(smile)


@pytest.mark.parametrize(
    "other", [{"gain": 1.25}, {"contrast": 0.75}, {"grain": 4}, {"cover": 0.5}]
)
def test_a_smile_that_comes_with_new_light_focus_detail_or_cover_is_none(other):
    def reading(smile, gain=1, contrast=1, grain=2, cover=0):
        stripes = np.resize(np.repeat([-20, 20], grain), (96, 96))
        patch = np.uint8(gain * (100 + contrast * stripes)).tobytes()
        return Reading(Levels(0, 0, 0, 0, 0, smile, smile), None, [cover] * 9, patch=patch)

    def is_shown(smiling):
        return any(map(ShapeChange().is_shown, [reading(0)] * 5 + [smiling] * 5))

    assert is_shown(reading(1)) and not is_shown(reading(1, **other))


@pytest.mark.parametrize(
    ("pixels", "noise", "is_live"), [(0.5, 0, False), (0.5, 1, True), (2, 0, True)]
)
def test_a_block_that_is_redrawn_amid_untouched_ones_must_move_further(pixels, noise, is_live):
    picture, rng = poster(), np.random.default_rng(0)
    block = np.s_[140:160, 145:175]  # the mouth

    def frame(t):
        shown, move = picture.astype(float), np.array([[1, 0, 0], [0, 1, pixels * min(4 * t, 1)]])
        shown[block] = cv2.warpAffine(picture, move, (320, 240))[block]
        shown += rng.normal(0, noise, picture.shape)
        return Frame(cv2.convertScaleAbs(shown), t)

    frames = map(frame, np.arange(0, 1, 1 / 15).tolist())
    assert (liveness.time_to_live(Scene(FaceSettings()), frames) < 1) == is_live


@pytest.mark.parametrize(("who", "width"), [("man", 120), ("astronaut", 120), ("astronaut", 90)])
@pytest.mark.parametrize("kilobits", [96, 256])
def test_a_portrait_in_a_starved_stream_is_never_live(who, width, kilobits):
    picture = staged((who, 320, 180, width), room=wall()[:360] * 0 + 128)
    frames = liveness.streamed(picture, kilobits)
    assert liveness.time_to_live(Scene(FaceSettings()), frames) == math.inf


def test_a_masked_face_that_turns_a_little_is_live_within_half_a_second():
    path = moves.along(yaw=moves.glide([0, 4], [1]))
    images = [image for image, _ in performance(path, mask=True)[33:]]
    frames = (Frame(image, index / 30) for index, image in enumerate(images))
    assert liveness.time_to_live(Scene(FaceSettings()), frames) <= 0.5


def test_a_masked_face_that_moves_too_fast_to_compare_on_most_frames_is_live():
    path = moves.swinging("shake", 2, 10, np.random.default_rng(0)).path
    images = [image for image, _ in performance(path, mask=True)[30::2]]
    frames = (Frame(image, index / 15) for index, image in enumerate(images))
    assert liveness.time_to_live(Scene(FaceSettings()), frames) < 1


@pytest.mark.parametrize("seed", range(2, 8))
def test_a_coat_that_drags_the_tracker_along_does_not_bring_a_poster_to_life(seed):
    faint = (poster() // 2 + 60).astype(np.uint8)
    picture_at = liveness.passer_by(faint, CENTRE, np.random.default_rng(seed))
    assert time_to_live(lambda t: picture_at(t + 1), 2, seed) == math.inf
