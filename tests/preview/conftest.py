import queue
import re
from contextlib import closing

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from mien import Sensor, assets
from mien.cli import main
from mien.cli.timed_page import TimedPage
from mien.preview import watch
from mien.preview.server import Preview
from mien.publish.mqtt import NOBODY
from mien.service.control import ControlSocket
from mien.settings import PreviewSettings
from mien.source.clip import Clip
from mien.teaching import Lesson
from mien.tuning import TaughtSettings
from tests.support.brokers import Subscriber, eventually, mosquitto  # noqa: F401
from tests.support.browser import chromium
from tests.support.page import TOKEN, phone, visit
from tests.support.scripted import make_face
from tests.support.service import running
from tests.support.stand_ins import Socket

expect.set_options(timeout=30_000)


class Scene:
    """Stands in for the sensor, and sees what the test puts in it."""

    def __init__(self):
        self.image = np.full((480, 640), 120, np.uint8)
        self.people, self.levels, self.moves = [make_face()], {}, ()
        self.looks, self.economy, self.stare, self.pause = 0, False, 0.0, 0.0
        self.fixed_rest, self.rests_set, self.missed = None, 0, []
        self._events = queue.SimpleQueue()

    def happen(self, *events):
        self._events.put(list(events))

    def update(self, image, t):
        return [] if self._events.empty() else self._events.get()

    def faces(self):
        self.looks += 1
        return self.people

    def meters(self):
        return self.levels

    def misses(self):
        return [self.missed.pop(0) for _ in range(len(self.missed))]

    def set_rest(self):
        self.rests_set += 1

    def observation(self):
        return None

    def state(self):
        return NOBODY

    def finish(self):
        return []

    def retune(self, tuning):
        pass


class Sitter(Socket):
    """The sample clip's man before a camera on its side. He smiles when he is asked to."""

    def __init__(self):
        super().__init__()
        with Clip(assets.fetch("single_face.mp4")) as clip:
            self._frames = [cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE) for image, _ in clip]
        self.smiles, self.attends, self._place, self._t = False, True, 0, 0.0
        self.picture, self.clock = self._next, lambda: self._t

    def _next(self):
        goal = len(self._frames) - 1 if self.smiles else 0
        step = max(-3, min(goal - self._place, 3))
        self._place += step or (-3 if self.smiles else 3)  # a live head never keeps still
        self._t += 0.1
        return self._frames[self._place]


@pytest.fixture(autouse=True)
def own_state(monkeypatch, tmp_path):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))
    monkeypatch.delenv("RUNTIME_DIRECTORY", raising=False)


@pytest.fixture
def scene(mosquitto):  # noqa: F811
    """With the real service around it, connected to a broker."""
    scene, camera = Scene(), Socket()
    camera.picture = lambda: scene.image
    sections = {"preview": PreviewSettings(port=0)}
    with running(
        mosquitto.start().url, camera, None, None, sections, scene, max_event_age=2
    ) as run:
        scene.service, scene.camera = run.service, camera
        eventually(lambda: run.service.publisher.connected and camera.opened)
        yield scene


@pytest.fixture
def preview(scene):
    """The set-up page."""
    with Preview(scene.service, PreviewSettings(port=0, token=TOKEN), seconds=900) as preview:
        yield preview


@pytest.fixture(scope="module")
def chrome():
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(chrome, monkeypatch):
    """With no graphics card it spends most of a core on drawing pictures, so it gets few."""
    monkeypatch.setattr(watch, "VIEW_INTERVAL", 0.25)
    return chrome


@pytest.fixture
def page(browser, preview):
    with phone(browser, preview.url) as page:
        visit(page, f"{preview.url}?token={TOKEN}")
        yield page


@pytest.fixture
def desk(mosquitto, tmp_path, monkeypatch, capsys):  # noqa: F811
    """The real sensor on the sitter, with the `link` that `mien preview` printed."""
    sitter, update = Sitter(), Lesson.update

    def follow_the_prompt(lesson, seen):  # in step with the frames, however slow the browser is
        update(lesson, seen if sitter.attends else None)
        sitter.smiles = lesson.prompt.startswith("Make the move")

    monkeypatch.setattr(Lesson, "update", follow_the_prompt)
    sections = {"preview": PreviewSettings(port=0), "taught": TaughtSettings(tmp_path / "taught")}
    with (
        Subscriber(mosquitto.start()) as subscriber,
        running(mosquitto.url, sitter, sections=sections, sensor=Sensor(device="desk")) as desk,
        closing(TimedPage(desk.service)) as timed,
        ControlSocket(desk.service.state.control, timed.obey),
    ):
        assert main(["preview", "--host", "127.0.0.1"]) == 0
        desk.link = re.search(r"http://\S+", capsys.readouterr().out)[0]
        desk.sitter, desk.subscriber = sitter, subscriber
        yield desk
