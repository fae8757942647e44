"""The service's loop: read a frame, update the sensor, send what it found."""

from __future__ import annotations

import logging
import queue
import time
from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING

from mien.events import Event
from mien.publish.mqtt import Publisher
from mien.service import systemd
from mien.service.feed import Feed
from mien.service.monitor import TICK, Monitor
from mien.service.privacy import PrivacySwitch, state_folder
from mien.settings import Settings

if TYPE_CHECKING:
    from mien.preview import Preview
    from mien.sensor import Sensor

log = logging.getLogger(__name__)


class _Request(Enum):
    ON = auto()
    OFF = auto()
    STOP = auto()


class Service:
    """Starts connecting when built; `run` it once. `on_event` sees what is published."""

    def __init__(
        self,
        settings: Settings,
        feed: Feed,
        sensor: Sensor,
        on_event: Callable[[Event], None],
        preview: Preview | None = None,
    ) -> None:
        self._feed, self._sensor, self._on_event, self._preview = feed, sensor, on_event, preview
        self._switch = PrivacySwitch(state_folder(settings.device))
        # Unlike an Event or a Queue, a SimpleQueue is safe to use from a signal handler.
        self._requests: queue.SimpleQueue[_Request] = queue.SimpleQueue()
        self._publisher = Publisher(
            settings.mqtt,
            settings.device,
            on_switch=lambda on: self._requests.put(_Request.ON if on else _Request.OFF),
        )
        self._monitor = Monitor(settings, feed, self._publisher)

    def stop(self) -> None:
        """From any thread, or a signal handler."""
        self._requests.put(_Request.STOP)

    def run(self) -> None:
        """Until stopped, or the end of a clip. However it ends, open episodes end first."""
        try:
            with self._publisher:
                try:
                    self._loop()
                finally:
                    self._wind_down()
        finally:
            if lost := self._publisher.dropped + self._publisher.pending:
                log.warning("events of this run that did not reach the broker: %d", lost)

    def _loop(self) -> None:
        self._follow_switch()
        systemd.notify("READY=1")
        while not self._feed.ended:
            request = self._next_request()
            if request is _Request.STOP:
                return
            if request is None:
                if self._switch.enabled and not self._feed.rest:
                    self._step()
            elif (request is _Request.ON) != self._switch.enabled:
                self._switch.set(request is _Request.ON)
                self._follow_switch()
            self._monitor.poll()

    def _next_request(self) -> _Request | None:
        wait = min(self._feed.rest, TICK) if self._switch.enabled else TICK
        try:
            return self._requests.get(timeout=wait)
        except queue.Empty:
            return None

    def _step(self) -> None:
        frame = self._feed.read()
        if frame is None:
            self._lose_sight(self._feed.problem)
            return
        started = time.monotonic()
        self._sensor.economy = self._monitor.economy != "off"
        events = self._sensor.update(frame.image, frame.t)
        self._emit(events)
        if self._preview:
            self._preview.show(frame, self._sensor, events)
        self._monitor.meter.count_frame(time.monotonic() - started)

    def _follow_switch(self) -> None:
        if not self._switch.enabled:
            log.info("the privacy switch is off; send ON to the enabled/set topic to resume")
            self._lose_sight("The privacy switch is off.")
        self._feed.switch(self._switch.enabled)
        self._publisher.set_enabled(self._switch.enabled)  # OFF only once the camera is free

    def _wind_down(self) -> None:
        systemd.notify("STOPPING=1")
        try:
            self._lose_sight("mien has stopped.")
        finally:
            self._feed.switch(on=False)
            self._monitor.poll()
            self._monitor.report()

    def _lose_sight(self, reason: str | None) -> None:
        """With no reason, the stream goes on at once, as when a clip repeats."""
        events = self._sensor.finish()
        if self._preview and reason:
            self._preview.blank(reason)
        elif self._preview:
            self._preview.add_events(events)
        self._emit(events)

    def _emit(self, events: list[Event]) -> None:
        self._publisher.set_state(self._sensor.state())
        for event in events:
            self._publisher.send(event)
        for event in events:  # last, since printing to a closed pipe raises
            self._on_event(event)
