"""Cameras that refuse the login, freeze, crawl or lag."""

import itertools
import time
from datetime import datetime

import cv2
import numpy as np
import pytest

from mien import Clip, FaceSettings, Sensor, Tuning, assets
from mien.face.encoder import Encoder
from mien.service import feed, freeze, monitor
from mien.service.feed import Feed
from mien.service.freeze import FROZEN_AFTER, STARE, FreezeWatch
from mien.source.live import CameraLoginError
from tests.support.brokers import eventually
from tests.support.service import VISIT, health_with, names, running
from tests.support.stage import staged, wall
from tests.support.stand_ins import Socket, make_event
from tools.evaluation import liveness


@pytest.fixture(scope="module")
def face():
    with Clip(assets.fetch("single_face.mp4")) as clip:
        return cv2.resize(next(iter(clip)).image, (320, 180), interpolation=cv2.INTER_AREA)


def frozen_at(pictures, stare, fps=10):
    watch = FreezeWatch()
    verdicts = [watch.is_frozen(image, n / fps, stare) for n, image in enumerate(pictures)]
    assert verdicts == sorted(verdicts)
    return verdicts.index(True) / fps if any(verdicts) else None


def test_a_refused_login_is_tried_three_times_and_then_seldom():
    camera, waits = Socket(), []
    camera.fault = CameraLoginError("the login was refused; check the password")
    source = Feed(camera.open)
    for _ in range(6):
        assert source.read() is None
        waits.append(source.rest)
    assert max(waits[:2]) < 15 and min(waits[2:]) > 300
    assert (np.cumsum(waits) < 1800).sum() + 1 < 5  # tries in half an hour
    assert "waits 30 min" in source.problem
    camera.fault = None
    assert source.read()
    camera.fault = CameraLoginError("again")
    assert source.read() is None and source.rest < 15


@pytest.mark.parametrize("stare", [0, STARE])
def test_a_repeated_picture_is_frozen_but_not_noise_or_darkness(face, stare):
    assert frozen_at([face] * 200, stare) == pytest.approx(FROZEN_AFTER, abs=1)
    noise = np.random.default_rng(0).normal(0, 0.7, (7, *face.shape))
    noisy = [np.clip(face + each, 0, 255).round().astype(np.uint8) for each in noise]
    assert frozen_at((noisy[n % 7] for n in range(300)), stare) is None
    assert frozen_at([face // 64] * 300, stare) is None


def test_an_empty_room_that_seemed_frozen_thaws_at_the_least_change(face):
    watch = FreezeWatch()
    assert [watch.is_frozen(face, t, 0) for t in range(20)][-1]
    assert not watch.is_frozen(face | 1, 20, 0)


@pytest.mark.parametrize("eyes", ["stare", "blink", "sleep", "nobody"])
def test_a_picture_that_is_encoded_anew_is_frozen_only_if_open_eyes_in_it_never_blink(
    eyes, monkeypatch
):
    """At 96 kbit/s, where each key frame redraws the face."""
    picture = staged(("man", 320, 180, 120), room=wall()[:360]) if eyes != "nobody" else wall()
    watch, sensor = FreezeWatch(), Sensor(Tuning(face=FaceSettings(live_only=False)))
    is_shut = {"sleep": lambda: True, "blink": lambda: t % 8 > 7.7}.get(eyes, lambda: False)
    read = Encoder.read

    def read_with_lids(encoder, patch):
        seen = read(encoder, patch)
        lids = {"left_eye_closure": 0.95, "right_eye_closure": 0.95} if is_shut() else {}
        return seen._replace(levels=seen.levels._replace(**lids))

    monkeypatch.setattr(Encoder, "read", read_with_lids)
    for image, t in liveness.streamed(picture, 96, seconds=STARE + 4):
        if is_frozen := watch.is_frozen(image, t, sensor.stare):
            break
        sensor.update(image, t)
    assert is_frozen == (eyes == "stare") and t > STARE


def test_a_frozen_picture_is_named_ends_the_smile_and_is_opened_anew(listener, face, monkeypatch):
    monkeypatch.setattr(freeze, "FROZEN_AFTER", 0.3)
    monkeypatch.setattr(feed, "REOPEN_FROZEN", 0.2)
    camera = Socket()
    camera.picture = lambda: face
    with running(listener.url, camera):
        assert "frozen" in health_with(listener, camera="frozen")["camera_problem"]
        eventually(lambda: camera.opened > 2)
        assert names(listener) == VISIT
        camera.picture = (np.roll(face, 9 * n) for n in itertools.count()).__next__
        health_with(listener, camera="streaming", camera_problem=None)
        eventually(lambda: names(listener)[:6] == VISIT + VISIT[:2])


def test_too_few_frames_are_a_problem_until_they_are_enough(listener, monkeypatch):
    monkeypatch.setattr(monitor, "PATIENCE", 0.3)
    with running(listener.url) as device:
        device.sensor.before_update = lambda: time.sleep(0.2)
        (problem,) = eventually(lambda: listener.last("mien/desk/health").get("problems"))
        assert "most nods" in problem and "15 fps" in problem
        device.sensor.before_update = lambda: None
        health_with(listener, problems=[])


def test_an_event_is_as_old_as_its_frame(listener):
    with running(listener.url, max_event_age=30) as device:
        eventually(lambda: len(listener.events()) == 2)
        camera = device.service._feed._camera
        camera.age, device.sensor.nodding = 2.5, True
        nod = eventually(lambda: listener.events()[2:])[0]
        earlier = datetime.fromisoformat(make_event().time) - datetime.fromisoformat(nod["time"])
        assert earlier.total_seconds() == 2.5
        camera.age = 31
        report = eventually(lambda: (h := listener.last("mien/desk/health"))["problems"] and h)
        assert "late" in report["problems"][0]
        eventually(lambda: listener.last("mien/desk/health")["dropped_events"])
