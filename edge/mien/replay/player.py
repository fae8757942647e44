"""The replay loop: each clip through a fresh sensor, to the terminal, the broker and the files."""

from __future__ import annotations

import itertools
import logging
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mien.errors import MienError
from mien.events import Event
from mien.publish.terminal import print_event
from mien.replay.progress import Progress, Tally
from mien.replay.step import Output, Step
from mien.sensor import Sensor
from mien.settings import Settings
from mien.source.clip import Clip
from mien.source.frame import Frame

if TYPE_CHECKING:
    from mien.publish.mqtt import Publisher

log = logging.getLogger(__name__)

NAP = 0.1  # seconds; the longest that a stop waits for a sleeping loop


class Player:
    """Plays the clips of one run, which share a `seq` counter, a broker and the outputs."""

    def __init__(
        self,
        settings: Settings,
        outputs: Sequence[Output] = (),
        publisher: Publisher | None = None,
        realtime: bool = False,
    ) -> None:
        self.stopping = False  # set it to end the clip after the frame in hand
        self.events = 0
        self._settings, self._outputs, self._realtime = settings, outputs, realtime
        self._publisher = publisher
        self._sequence = itertools.count(1)

    def play(self, source: str, clip: Clip) -> None:
        """However the clip ends, every `begin` gets its `end`."""
        device = self._settings.device
        sensor = Sensor(self._settings, device=device, source=source, sequence=self._sequence)
        progress, tally = Progress(source, clip.frame_count), Tally()
        try:
            self._play_frames(source, clip, sensor, progress, tally)
        finally:
            progress.clear()
            events = sensor.finish()
            for output in self._outputs:
                output.end_clip(events)
            self._announce(events, sensor, tally)
        for note in clip.notes:
            log.warning("%s: %s", source, note)
        log.info("%s: %s%s", source, "stopped; " if self.stopping else "", tally)

    def _play_frames(
        self, source: str, clip: Clip, sensor: Sensor, progress: Progress, tally: Tally
    ) -> None:
        start = 0.0
        for number, (picture, t) in enumerate(clip.pictures()):
            frame = Frame(picture.grey(), t)
            if self._realtime and number:
                self._sleep_until(start + frame.t)
            if self.stopping:
                return
            events = sensor.update(frame.image, frame.t)
            if number == 0:  # not earlier, since the first frame is slow
                start = time.monotonic()
            tally.frames, tally.seconds = number + 1, frame.t + 1 / clip.fps
            tally.frames_with_face += sensor.state().present
            if events:
                progress.clear()
            self._announce(events, sensor, tally)
            if self._outputs:
                step = Step(source, number, Frame(picture.colour(), t), sensor.faces(), events)
                for output in self._outputs:
                    output.add(step)
            progress.update(tally.frames, frame.t)

    def _announce(self, events: list[Event], sensor: Sensor, tally: Tally) -> None:
        self.events += len(events)
        tally.count(events)
        try:  # the broker comes first, so that it misses nothing when the pipe closes
            self._publish(events, sensor)
        finally:
            for event in events:
                print_event(event.payload())

    def _publish(self, events: list[Event], sensor: Sensor) -> None:
        if self._publisher is None:
            return
        try:
            for event in events:
                self._publisher.send(event)
        except MienError:
            self._publisher = None  # the closing events need not wait for it all over again
            raise
        self._publisher.set_state(sensor.state())

    def _sleep_until(self, moment: float) -> None:
        while not self.stopping and (left := moment - time.monotonic()) > 0:
            time.sleep(min(left, NAP))
