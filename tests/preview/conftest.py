import itertools
import threading

import numpy as np
import pytest

from mien.preview import Preview
from mien.settings import PreviewSettings
from mien.source.frame import Frame
from tests.support.scripted import make_face


class Scene:
    """A frame loop that shows what the test puts in it, and stands in for its sensor."""

    def __init__(self, preview):
        self.preview = preview
        self.image = np.full((480, 640), 120, np.uint8)
        self.people = [make_face()]
        self.looks = 0
        self._events, self._on = [], True
        self._turn, self._done = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def faces(self):
        self.looks += 1
        return self.people

    def happen(self, *events):
        with self._turn:
            self._events += events

    def switch(self, on):
        with self._turn:
            self._on = on
            if not on:
                self.preview.blank("The privacy switch is off.")

    def _run(self):
        for number in itertools.takewhile(lambda _: not self._done.wait(0.01), itertools.count()):
            with self._turn:
                if self._on:
                    events, self._events = self._events, []
                    self.preview.show(Frame(self.image, number / 30), self, events)


@pytest.fixture
def settings():
    return PreviewSettings(port=0)


@pytest.fixture
def scene(settings):
    with Preview(settings) as preview, Scene(preview) as scene:
        yield scene
