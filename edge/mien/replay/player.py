"""The replay loop: each clip through a fresh sensor, to the terminal, the broker and the files."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mien.errors import MienError
from mien.events import Event
from mien.face.geometry import REGIONS
from mien.publish.terminal import print_event
from mien.replay.progress import Progress, Tally
from mien.replay.step import EventOutput, Output, Step
from mien.sensor import Sensor
from mien.settings import Settings
from mien.source.clip import Clip
from mien.source.clip_readers import ClipError
from mien.source.frame import SLOWEST_FPS

if TYPE_CHECKING:
    from mien.publish.mqtt import Publisher

NAP = 0.1  # seconds; the longest that a stop waits for a sleeping loop


class Player:
    """Plays the clips of one run, which share a `seq` counter, a broker and the outputs."""

    def __init__(
        self,
        settings: Settings,
        outputs: Sequence[Output] = (),
        event_outputs: Sequence[EventOutput] = (),
        publisher: Publisher | None = None,
        realtime: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self.stopping = False  # set it to end the clip after the frame in hand
        self.events = 0
        self.settings, self.progress = settings, progress or Progress()
        self._outputs, self._event_outputs = outputs, event_outputs
        self._publisher, self._realtime = publisher, realtime
        self._sequence = itertools.count(1)

    def play_file(self, source: str, fps: float | None = None) -> Tally:
        try:
            clip = Clip(source, fps)
        except ClipError as error:
            return Tally(error=str(error))
        with clip:
            return self.play(source, clip)

    def play(self, source: str, clip: Clip) -> Tally:
        """However the clip ends, every `begin` gets its `end`."""
        device = self.settings.device
        sensor = Sensor(self.settings, device=device, source=source, sequence=self._sequence)
        if self._publisher:
            self._publisher.announce(sensor.moves)
        tally = Tally(notes=clip.notes, live_only=self.settings.face.live_only)
        try:
            self._play_frames(source, clip, sensor, tally)
        except ClipError as error:
            tally.error = str(error)
        else:
            tally.notes += _warnings(tally)
        finally:
            events = sensor.finish()
            try:
                self._announce(events, tally, sensor)
            finally:
                for output in self._outputs:
                    output.end_clip(events)
                self._end_clip(source, tally)
        return tally

    def take_over(self, source: str, tally: Tally) -> None:
        """Announce a clip that another process played, as if it had been played here."""
        events = [replace(event, seq=next(self._sequence)) for event in tally.events]
        tally.events = []
        try:
            self._announce(events, tally, None)
        finally:
            self._end_clip(source, tally)

    def show(self, events: list[Event]) -> None:
        self.progress.clear()
        for event in events:
            print_event(event.payload())

    def _play_frames(self, source: str, clip: Clip, sensor: Sensor, tally: Tally) -> None:
        start, outlines = 0.0, any(output.needs_outlines for output in self._outputs)
        for number, (picture, t) in enumerate(clip.pictures()):
            if self._realtime and number:
                self._sleep_until(start + t)
            if self.stopping:
                tally.stopped = True
                return
            grey = picture.grey()
            events = sensor.update(grey, t)
            if number == 0:  # not earlier, since the first frame is slow
                start = time.monotonic()
            tally.frames, tally.seconds = number + 1, t + 1 / clip.fps
            tally.misses += sensor.misses()
            tally.frames_with_face += _sees_face(sensor)
            self._announce(events, tally, sensor)
            if self._outputs:
                size, faces = (grey.shape[1], grey.shape[0]), sensor.faces(outlines)
                for output in self._outputs:
                    output.add(Step(source, number, t, picture, size, faces, events))
            self.progress.update(source, tally.frames, t, clip.frame_count)

    def _announce(self, events: list[Event], tally: Tally, sensor: Sensor | None) -> None:
        self.events += len(events)
        tally.events += events
        try:  # the broker comes first, so that it misses nothing when the pipe closes
            if self._publisher and sensor:
                self._publish(self._publisher, events, sensor)
        finally:
            if events:
                self.show(events)

    def _end_clip(self, source: str, tally: Tally) -> None:
        for output in self._event_outputs if tally.frames else ():
            output.add_clip(source, tally)

    def _publish(self, publisher: Publisher, events: list[Event], sensor: Sensor) -> None:
        try:
            for event in events:
                publisher.send(event)
        except MienError:
            self._publisher = None  # the closing events need not wait for it all over again
            raise
        publisher.set_state(sensor.state())

    def _sleep_until(self, moment: float) -> None:
        while not self.stopping and (left := moment - time.monotonic()) > 0:
            time.sleep(min(left, NAP))


def _sees_face(sensor: Sensor) -> bool:
    """A face that is lost stays present for a while, with every region hidden."""
    state = sensor.state()
    return state.present and (len(state.occluded) < len(REGIONS) or bool(sensor.faces(False)))


def _warnings(tally: Tally) -> Iterator[str]:
    if tally.frames > 1 and (fps := tally.frames / tally.seconds) < SLOWEST_FPS:
        yield (
            f"at {fps:.2g} fps most nods, shakes and blinks are missed, and so may faces be; "
            "record at 15 fps or more"
        )
