"""The whole pipeline on real faces that no model here was trained on."""

import math
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
import skimage.data

from mien import FaceSettings, MienError, Sensor, SwitchSettings, Tuning, assets
from mien.face.track import Track
from mien.source.frame import Frame
from tests.support.stage import performance, staged, swaying
from tools.render import moves
from tools.replays import events_of, read

ANY_FACE = Tuning(FaceSettings(live_only=False))  # for frozen pictures
SMILE = ["happiness begin", "happiness apex", "happiness end"]


@cache
def sample(name="single_face.mp4"):
    return list(read(assets.fetch(name)))


def timed(images, fps=30):
    return [Frame(image, index / fps) for index, image in enumerate(images)]


def named(events, kind="expression"):
    return [f"{e.event_type} {e.phase or ''}".strip() for e in events if e.kind == kind]


def test_the_smile_is_one_episode_within_one_visit():
    events = events_of(Sensor(), sample())
    assert named(events) == SMILE
    assert "mouth_open" not in named(events, "action")
    assert (events[0].event_type, events[-1].event_type) == ("face_found", "face_lost")
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert len({event.episode for event in events if event.phase}) == 1


def test_a_replay_repeats_with_and_without_simd():
    def steady(sensor):
        events = events_of(sensor, sample())
        return [replace(event, id="", episode="", time="") for event in events]

    assert steady(Sensor()) == steady(Sensor()) == steady(Sensor(Tuning(FaceSettings(simd=False))))


def test_a_smile_held_for_20_seconds_is_one_episode():
    images = [frame.image for frame in sample()]
    held = (images[-10:] + images[:-11:-1]) * 15
    assert named(events_of(Sensor(), timed(images[::2] + held, 15))) == SMILE


def test_someone_who_arrives_smiling_gets_a_smile_and_nothing_on_relaxing():
    images = [frame.image for frame in sample()]
    events = events_of(Sensor(), timed(images[::-1] + images[:1] * 120))
    assert named(events) == SMILE
    begin, _, end = (event.t for event in events if event.phase)
    assert begin < 0.5 and end < 3.2


def test_flicker_and_jumps_in_exposure_are_neutral():
    rest = sample()[0].image
    gains = [(1 + 0.08 * math.sin(k * 2.1)) * (1, 0.4, 1.3)[k // 30] for k in range(90)]
    events = events_of(
        Sensor(ANY_FACE), timed(cv2.convertScaleAbs(rest, alpha=gain) for gain in gains)
    )
    assert [event.event_type for event in events] == ["face_found", "face_lost"]


def test_another_person_in_the_same_place_is_not_an_action_or_a_gesture():
    images = [staged((who, 320, 240, width)) for who, width in (("astronaut", 130), ("man", 150))]
    events = events_of(
        Sensor(ANY_FACE), timed([image for image in images * 2 for _ in range(30)], 15)
    )
    assert named(events, "action") == named(events, "gesture") == []
    assert {event.event_type for event in events if event.phase} <= {"happiness"}


def test_a_real_hand_is_flagged_while_the_face_stays_tracked():
    sensor, covered = Sensor(ANY_FACE), {}
    for image, t in sample("WolfgangLanger_Pexels.mp4"):
        sensor.update(image, t)
        (face,) = sensor.faces()
        assert face.face == 1
        covered[t] = face.occluded
    assert np.mean(["mouth" in regions for t, regions in covered.items() if 3 < t < 9]) > 0.9
    assert all(regions for t, regions in covered.items() if 3 < t < 9)
    assert not any(regions for t, regions in covered.items() if t < 1 or 11 < t < 18)


@pytest.mark.parametrize("fps", [15, 30])
@pytest.mark.parametrize("mask", [False, True])
@pytest.mark.parametrize("gesture", ["nod", "shake"])
def test_a_rendered_bout_is_one_event(gesture, mask, fps):
    path = moves.swinging(gesture, 2, 10, np.random.default_rng(0)).path
    images = [image for image, _ in performance(path, mask)][:: 30 // fps]
    events = events_of(Sensor(), timed(images, fps))
    assert [event.event_type for event in events[1:-1]] == [gesture]
    assert ("mouth" in events[1].occluded) == mask


@pytest.mark.parametrize("gesture", ["turn_left", "tilt_left"])
def test_left_is_the_persons_own_in_a_mirror_too(gesture):
    images = [image for image, _ in performance(moves.held(gesture, np.random.default_rng(0)).path)]
    flipped = timed(cv2.flip(image, 1) for image in images)
    assert named(events_of(Sensor(), timed(images)), "gesture") == [gesture]
    assert named(events_of(Sensor(), flipped), "gesture") == [gesture.replace("left", "right")]
    mirror = Sensor(Tuning(FaceSettings(mirrored=True)))
    assert named(events_of(mirror, flipped), "gesture") == [gesture]


@pytest.mark.parametrize(
    "image",
    [None, *(np.zeros(s, np.uint8) for s in (9, (0, 9), (9, 9, 4), (1, 8193))), np.zeros((9, 9))],
)
def test_what_is_no_picture_is_refused(image):
    with pytest.raises(MienError, match="frame"):
        Sensor().update(image, 0)


@pytest.mark.parametrize("t", [0.5, math.nan, math.inf])
def test_a_time_that_does_not_rise_is_refused(t):
    sensor = Sensor()
    sensor.update(sample()[0].image, 1)
    with pytest.raises(MienError, match="times must rise"):
        sensor.update(sample()[0].image, t)


def test_frames_of_any_size_and_stride_are_taken():
    rng, sensor, face = np.random.default_rng(0), Sensor(ANY_FACE), sample()[0].image
    views = [face, face[::-1], face[:, ::2], face.T, face[:1, :1], face[:3], face[:, :2], face]
    noise = [rng.integers(256, size=rng.integers(1, 300, 2), dtype=np.uint8) for _ in range(10)]
    presence = named(events_of(sensor, timed(views + noise, 1)), "presence")
    assert presence.count("face_found") == presence.count("face_lost") >= 2


def nodding(gesture="nod", hertz=2, degrees=10):
    path = moves.swinging(gesture, hertz, degrees, np.random.default_rng(0)).path
    return [image for image, _ in performance(path)]


def test_a_cooldown_outlasts_a_visit():
    images = nodding() + [np.full_like(nodding()[0], 90)] * 120 + nodding()
    cool = Tuning(switches={"nod": SwitchSettings(cooldown=600)})
    sensor = Sensor(cool)
    events = events_of(sensor, timed(images))
    assert named(events, "presence").count("face_found") == 2
    assert named(events, "gesture") == ["nod"]
    assert [(miss.switch, miss.reason) for miss in sensor.misses()] == [("nod", "cooling down")]


@pytest.mark.parametrize("gesture", ["nod", "shake"])
@pytest.mark.parametrize("hertz", [1.5, 2.5])
def test_padded_frames_and_a_shaking_camera_hide_no_swing(gesture, hertz):
    images = nodding(gesture, hertz, 8)
    padded = [image for image in images[::2] for _ in range(2)]
    shaken = [np.roll(i, round(6 * math.sin(k / 30 * 19)), 0) for k, i in enumerate(images)]
    for copy in (padded, shaken):
        assert named(events_of(Sensor(), timed(copy)), "gesture") == [gesture]


def test_a_wide_nod_raises_no_brow():
    events = events_of(Sensor(), timed(nodding("nod", 1, 28)))
    assert [event.event_type for event in events[1:-1]] == ["nod"]


@pytest.mark.parametrize("pair", [("man", "astronaut"), ("astronaut", "man")])
def test_one_face_that_slides_out_as_another_slides_in_gives_no_command(pair):
    (first, second), offsets = pair, [0] * 45 + list(range(0, 460, 40))
    images = [staged((first, 320 + x + k % 2, 240, 130)) for k, x in enumerate(offsets)]
    images += [staged((second, 320 - x + k % 2, 260, 160)) for k, x in enumerate(offsets[::-1])]
    events = events_of(Sensor(), timed(images, 15))
    assert named(events, "action") == named(events, "gesture") == []


@pytest.mark.parametrize("turn", [cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180])
def test_a_face_on_its_side_or_upside_down_is_read_rightly_or_not_at_all(turn):
    sensor = Sensor()
    images = [cv2.rotate(frame.image, turn) for frame in sample()]
    for image, t in timed(images + images[::-1]):
        events = sensor.update(image, t)
        assert named(events, "gesture") == []
        assert sensor.state().occluded == ()
        assert sensor.state().expression in (None, "happiness")


@pytest.mark.parametrize("scale", [0.3, 0.4, 0.5, 0.7])
def test_a_cat_is_no_face(scale):
    cat, sensor = cv2.cvtColor(skimage.data.chelsea(), cv2.COLOR_RGB2GRAY), Sensor(ANY_FACE)
    for roll in (-30, -15, 0, 15):
        turn = cv2.getRotationMatrix2D((225, 150), roll, scale)
        picture = cv2.warpAffine(cat, turn, (450, 300), borderValue=100)
        assert events_of(sensor, timed([picture])) == []


def test_a_glance_that_spares_the_fit_changes_no_event(monkeypatch):
    rest = [frame.image for frame in sample()[:4]]
    frames = timed((rest + rest[::-1]) * 8 + [frame.image for frame in sample()])
    spared, is_unchanged = [], Track.is_unchanged
    monkeypatch.setattr(
        Track, "is_unchanged", lambda *args: spared.append(is_unchanged(*args)) or spared[-1]
    )
    glanced = events_of(Sensor(), frames)
    monkeypatch.setattr(Track, "is_unchanged", lambda *args: False)
    fitted = events_of(Sensor(), frames)
    assert np.mean(spared) > 0.3
    assert named(glanced) == named(fitted) == SMILE
    assert glanced[1].t == pytest.approx(fitted[1].t, abs=0.11)


def test_frames_within_a_pause_can_be_left_out_and_a_shake_allows_none():
    rest, shake = moves.still(1).path, moves.swinging("shake", 2, 10, np.random.default_rng(0)).path
    frames = timed([image for image, _ in performance(np.vstack([rest, shake]))])
    sensor, events, given, needed_from = Sensor(ANY_FACE), [], [], 0.0
    for image, t in frames:
        if t >= needed_from:
            events += sensor.update(image, t)
            given.append(t)
            needed_from = t + sensor.pause
    whole = [(event.event_type, event.t) for event in events_of(Sensor(ANY_FACE), frames)[:-1]]
    assert [(event.event_type, event.t) for event in events] == whole and whole[-1][0] == "shake"
    at_rest, shaking = np.histogram(given, [1, 1.99, 2.19, 2.69])[0][::2]
    assert at_rest <= 18 and shaking == 15


def test_a_portrait_does_not_inherit_the_visit_of_someone_who_left_in_the_dark():
    portrait = ("astronaut", 340, 220, 110)
    sitting, empty = swaying(("man", 320, 240, 150), posters=[portrait]), staged(portrait)
    images = [*map(sitting, range(45)), *[empty // 60] * 15, *[empty] * 75]
    sensor = Sensor()
    events = [event for frame in timed(images, 15) for event in sensor.update(*frame)]
    assert [event.event_type for event in events] == ["face_found", "face_lost"]
