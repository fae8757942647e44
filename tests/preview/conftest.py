import queue

import numpy as np
import pytest

from mien.preview.server import Preview
from mien.publish.mqtt import NOBODY
from mien.settings import PreviewSettings
from tests.support.brokers import eventually, mosquitto  # noqa: F401
from tests.support.page import TOKEN
from tests.support.scripted import make_face
from tests.support.service import running
from tests.support.stand_ins import Socket


class Scene:
    """Stands in for the sensor, and sees what the test puts in it."""

    def __init__(self):
        self.image = np.full((480, 640), 120, np.uint8)
        self.people, self.levels, self.moves = [make_face()], {}, ()
        self.looks, self.economy = 0, False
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

    def observation(self):
        return None

    def state(self):
        return NOBODY

    def finish(self):
        return []

    def retune(self, tuning):
        pass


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
