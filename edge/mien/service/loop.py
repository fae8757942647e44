"""The service's loop: read a frame, update the sensor, send what it found."""

from __future__ import annotations

import logging
import math
import os
import queue
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Protocol

from mien import moves
from mien.errors import MienError
from mien.events import Event, Miss
from mien.publish import controls
from mien.publish.mqtt import Publisher
from mien.service import systemd
from mien.service.feed import Feed
from mien.service.live_settings import LiveSettings
from mien.service.monitor import TICK, Monitor
from mien.service.privacy import PrivacySwitch
from mien.service.rest import RestKeeper
from mien.service.state import StateFolder, find_state
from mien.settings import Settings

if TYPE_CHECKING:
    from mien.publish.outbox import Letter
    from mien.sensor import Sensor
    from mien.source.frame import Frame

log = logging.getLogger(__name__)

COMMANDS_WAIT = 3.0  # seconds that the camera waits at the start for an OFF that the broker kept
REFUSAL_SHOWN = 60.0  # seconds for which a refused change is among the problems
PONG_INTERVAL = 0.1  # seconds at least, however many ask
SWITCHED_OFF, NO_FRAMES = "The camera is switched off, for privacy.", "Waiting for the camera."


class Page(Protocol):
    """A live page. These are called on the frame loop, and must not wait."""

    def show(self, frame: Frame, sensor: Sensor, misses: list[Miss]) -> None: ...

    def hear(self, event: Event, letter: Letter) -> None: ...

    def blank(self, reason: str) -> None: ...


class Service:
    """`run` it once. `on_event` sees what is published, and must not wait.

    `source` names the feed, without its login.
    """

    def __init__(
        self,
        settings: Settings,
        feed: Feed,
        sensor: Sensor,
        on_event: Callable[[Event], None],
        state: StateFolder | None = None,
        source: str = "",
    ) -> None:
        self._feed, self._sensor, self._on_event = feed, sensor, on_event
        self.state = state = state or find_state(settings.device)
        self.privacy = PrivacySwitch(state)
        self.settings = LiveSettings(settings, state.path, self._wake)
        self._rest = RestKeeper(state.path, source, sensor)
        self._wants_rest = False
        self._shape: tuple[int, ...] = ()  # of the frames, to which the rest has been fitted
        self.publisher = Publisher(settings.mqtt, settings.device, listener=self)
        # Unlike an Event or a Queue, a SimpleQueue is safe to use from a signal handler.
        self._tasks: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._move_problems: list[str] = []
        self._refusal: tuple[str, float] | None = None  # the last change's, and until when to tell
        self._monitor = Monitor(settings, feed, self.publisher, self.problems)
        self._applied, self._taught_stamp = settings, self._stamp_of_taught()
        self._next_signals = self._next_pong = -math.inf
        self._call_ends = math.inf
        self._watching = self._stopped = False
        self._pages: list[Page] = []
        self._blank: str | None = None  # why there are no frames

    @property
    def moves(self) -> tuple[str, ...]:
        """The names of the taught moves."""
        return self._sensor.moves

    def call(self, task: Callable[[], object]) -> None:
        """Run a task between two frames. From any thread, or a signal handler."""
        self._tasks.put(task)

    def stop(self) -> None:
        """From any thread, or a signal handler."""
        self._stopped = True
        self._wake()

    def switch(self, on: bool) -> bool:
        """The privacy switch, from any thread. Gives whether the position is stored."""
        stored = self.privacy.set(on)
        self._wake()
        return stored

    def configure(self, payload: bytes) -> str | None:
        """A message on `settings/set`. Gives the reason if it is refused."""
        live = self.settings
        try:
            live.change(controls.to_changes(payload, live.current, live.base, self._sensor.moves))
        except MienError as error:
            self._refusal = f"settings/set was refused: {error}", time.monotonic() + REFUSAL_SHOWN
            log.warning("refused a change of settings: %s", error)
            self._publish_controls(live.current)  # so that a slider springs back
            return str(error)
        self._refusal = None
        return None

    def set_rest(self) -> None:
        """Make the present posture the rest. From any thread."""
        self._wants_rest = True
        self._wake()

    def ping(self) -> None:
        """Answered between two frames, so that an answer shows the loop to be alive."""
        if (now := time.monotonic()) >= self._next_pong:
            self._next_pong = now + PONG_INTERVAL
            self.call(self._pong)

    def attach(self, page: Page) -> None:
        """Show frames and events to a live page. From any thread, as is `detach`."""

        def add() -> None:
            self._sensor.misses()  # those from before are no news
            self._pages.append(page)
            if self._blank:
                page.blank(self._blank)

        self.call(add)

    def detach(self, page: Page) -> None:
        self.call(lambda: self._pages.remove(page))

    def problems(self) -> list[str]:
        """What is wrong besides the camera and the connection, each with its cure."""
        refusal, until = self._refusal or (None, 0.0)
        found = (
            self.privacy.problem,
            *self._move_problems,
            *self.settings.problems,
            self._rest.problem,
            *self.publisher.warnings,
            refusal if time.monotonic() < until else None,
        )
        return [problem for problem in found if problem]

    def run(self) -> None:
        """Until stopped, or the end of a clip. However it ends, open episodes end first."""
        self._apply(relearn=False)
        self.publisher.set_call(None)
        try:
            with self.publisher:
                try:
                    self._loop()
                finally:
                    self._wind_down()
        finally:
            if lost := self.publisher.dropped + self.publisher.pending:
                log.warning("events of this run that did not reach the broker: %d", lost)

    def _loop(self) -> None:
        self.publisher.tried.wait(COMMANDS_WAIT)
        self._watching = not self.privacy.enabled
        self._follow_switch()
        systemd.notify("READY=1")
        feed, tasks = self._feed, self._tasks
        while not (feed.ended or self._stopped):
            rest = feed.rest if self._watching else TICK
            if rest or not tasks.empty():
                self._run_tasks(min(rest, TICK))
            if self._watching and not (feed.rest or self._stopped):
                self._step()
            if self._monitor.poll():
                self._tick()

    def _wake(self) -> None:
        self.call(lambda: None)

    def _run_tasks(self, patience: float) -> None:
        """Those that wait now. Any number of changes is one, and the switch goes before them."""
        with suppress(queue.Empty):
            for _ in range(max(self._tasks.qsize(), 1)):
                self._tasks.get(timeout=patience)()
        self._follow_switch()
        if self.settings.current is not self._applied:
            self._apply(relearn=False)
        if self._wants_rest:
            self._wants_rest = False
            self._rest.set()

    def _step(self) -> None:
        needs_all = self._pages or self._applied.signals.rate
        frame = self._feed.read(0.0 if needs_all else self._sensor.pause)
        if frame is None:
            self._lose_sight(self._feed.problem)
            return
        started = time.monotonic()
        if frame.image.shape != self._shape:
            self._shape = frame.image.shape
            self._rest.restore(self._applied, self._shape[1])
        events = self._sensor.update(frame.image, frame.t)
        self._emit(events, self._feed.age)
        if rate := self._applied.signals.rate:
            self._send_signals(frame.t, 1 / rate)
        self._blank = None
        if self._pages:
            misses = self._sensor.misses()
            for page in self._pages:
                page.show(frame, self._sensor, misses)
        self._monitor.meter.count_frame(time.monotonic() - started, self._feed.spared)

    def _send_signals(self, t: float, period: float) -> None:
        # The slack keeps a camera's jitter from halving a rate that equals its own.
        if t >= self._next_signals - period / 4:
            self._next_signals = max(self._next_signals, t - period / 2) + period
            self.publisher.send_signals(self._sensor.signals())

    def _pong(self) -> None:
        main, shape = self._sensor.observation(), self._shape
        self.publisher.send_pong(
            {
                "face": main.face if main else None,
                "aspect": round(shape[1] / shape[0], 3) if shape else None,
                "mirrored": self._applied.face.mirrored,
            }
        )

    def _tick(self) -> None:
        if time.monotonic() > self._call_ends:
            self._call_ends = math.inf
            self.publisher.set_call(None)
        self._sensor.economy = self._monitor.economy != "off"
        self._feed.stare = self._sensor.stare
        self._rest.keep()
        if (stamp := self._stamp_of_taught()) != self._taught_stamp:  # `mien teach` has been run
            self._taught_stamp = stamp
            self._apply(relearn=True)

    def _stamp_of_taught(self) -> int | None:
        with suppress(OSError):
            if folder := self.settings.base.taught.folder:
                return os.stat(folder).st_mtime_ns
        return None

    def _apply(self, relearn: bool) -> None:
        before, settings = self._applied, self.settings.current
        self._applied = settings
        if settings.camera != before.camera:
            self._feed.adjust(settings.camera)
            self._lose_sight(None)
            self._shape = ()
        if relearn or settings is not before:
            self._sensor.retune(settings)
        self._move_problems = moves.read_folder(settings)[1]
        self.publisher.announce(self._sensor.moves)
        self._publish_controls(settings)

    def _publish_controls(self, settings: Settings) -> None:
        self.publisher.set_controls(controls.values(settings, self._sensor.moves))

    def _follow_switch(self) -> None:
        if self._watching == (on := self.privacy.enabled):
            return
        self._watching = on
        if not on:
            log.info("the camera is switched off, for privacy; send ON to enabled/set to resume")
            self._lose_sight(SWITCHED_OFF)
        else:
            self._lose_sight(NO_FRAMES)
        self._feed.switch(on)
        self.publisher.set_enabled(on)  # OFF only once the camera is free

    def _wind_down(self) -> None:
        systemd.notify("STOPPING=1")
        try:
            self._lose_sight("mien has stopped.")
            self._rest.keep()
        finally:
            self._feed.switch(on=False)
            self._monitor.poll()
            self._monitor.report()

    def _lose_sight(self, reason: str | None) -> None:
        """With no reason, the stream goes on at once, as when a clip repeats."""
        events = self._sensor.finish()
        self._emit(events)
        if reason:
            self._blank = reason
            for page in self._pages:
                page.blank(reason)
        if events and self._applied.signals.rate:
            self.publisher.send_signals(self._sensor.signals())

    def _emit(self, events: list[Event], age: float = 0.0) -> None:
        """`age` is how many seconds ago their frame was taken."""
        self.publisher.set_state(self._sensor.state())
        for event in events:
            if age:
                event = _dated_back(event, age)
            call = self._applied.call
            is_call = event.event_type == call.gesture and event.phase != "end"
            letter = self.publisher.send(event, age, call.wait * is_call)
            if is_call:
                self._call_ends = time.monotonic() - age + call.wait
                self.publisher.set_call(event)
            for page in self._pages:
                page.hear(event, letter)
            self._on_event(event)


def _dated_back(event: Event, seconds: float) -> Event:
    taken = datetime.fromisoformat(event.time) - timedelta(seconds=seconds)
    return replace(event, time=taken.isoformat(timespec="milliseconds").replace("+00:00", "Z"))
