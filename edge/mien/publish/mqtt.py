"""A device's topics, kept right on the broker by a thread of their own."""

from __future__ import annotations

import json
import logging
import math
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

from mien.errors import MienError
from mien.events import SCHEMA, Event
from mien.publish import home_assistant
from mien.publish.connection import (
    BrokerError,
    Connection,
    LoginError,
    Message,
    new_client_id,
    retry_delays,
)
from mien.publish.outbox import Outbox
from mien.settings.mqtt import MqttSettings

log = logging.getLogger(__name__)

PATIENCE = 8.0  # seconds that a lossless publisher waits without any acknowledgement
CLOSE_TIMEOUT = 2.0  # seconds for what is waiting, and again for the goodbye
ECHO_TIMEOUT = 1.0  # seconds for the goodbye to come back
LOGIN_RETRY = 10.0  # seconds; a refusal fills the broker's log and seldom mends itself

# Whether a face is present, its expression and its covered regions, as Sensor.state gives them.
State = tuple[bool, str | None, tuple[str, ...]]
NOBODY: State = (False, None, ())


class Publisher:
    """Connects in the background and keeps trying until closed.

    By default no call waits for the network, and events that grow old are dropped and counted.
    A `lossless` publisher drops none: `send` waits for room instead, and `flush` for the broker.
    `on_switch` gets each request on `enabled/set`, on the publisher's thread.
    """

    def __init__(
        self,
        settings: MqttSettings,
        device: str,
        *,
        lossless: bool = False,
        on_switch: Callable[[bool], None] | None = None,
    ) -> None:
        self.connected = False
        self.problem: BrokerError | None = None  # why not, once an attempt has failed
        self._settings, self._lossless, self._on_switch = settings, lossless, on_switch
        self.root = f"{settings.prefix}/{device}"
        self._status = f"{self.root}/status"
        self._client_id = new_client_id(device)
        self._state: State | None = None
        # Live events go one at a time, so that a broker that freezes holds one at most.
        max_age, window = (math.inf, 20) if lossless else (settings.max_event_age, 1)
        self._outbox = Outbox(settings.max_queued_events, max_age, window)
        self._progress = threading.Condition()  # guards the outbox
        self._stopping = threading.Event()
        self._bell, self._bell_push = socket.socketpair()
        self._bell.setblocking(False)
        self._bell_push.setblocking(False)
        if settings.discovery:
            topic, description = home_assistant.discovery(settings, device)
            self._retain(topic, json.dumps(description))
        self._retain(self._status, "online")
        self.set_state(NOBODY)
        self._thread = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, event: Event) -> None:
        payload = json.dumps(event.payload())
        with self._progress:
            if self._lossless:
                self._wait(lambda: not self._outbox.full)
            self._outbox.add(f"{self.root}/{event.kind}", payload, time.monotonic())
        self._ring()

    def set_state(self, state: State) -> None:
        """Cheap enough for every frame: only a change is published."""
        if state != self._state:
            self._state = state
            fields = dict(zip(("present", "expression", "occluded"), state, strict=False))
            self._retain_json("state", fields)

    def set_health(self, health: Mapping[str, Any]) -> None:
        self._retain_json("health", health)

    def set_enabled(self, enabled: bool) -> None:
        self._retain(f"{self.root}/enabled", "ON" if enabled else "OFF")

    @property
    def dropped(self) -> int:
        """Events given up on so far."""
        with self._progress:
            self._outbox.prune(time.monotonic())
            return self._outbox.dropped

    @property
    def pending(self) -> int:
        """Events that still wait for the broker."""
        with self._progress:
            return self._outbox.pending

    def flush(self) -> None:
        """Wait until the broker has acknowledged everything; MienError says if it has not."""
        with self._progress:
            self._wait(lambda: self._outbox.empty)

    def close(self) -> None:
        """Send what is waiting if the broker is there, then `offline`. Takes seconds at most."""
        with self._progress:
            self._progress.wait_for(lambda: self._outbox.empty or self.problem, CLOSE_TIMEOUT)
        self._stopping.set()
        self._ring()
        self._thread.join(CLOSE_TIMEOUT + ECHO_TIMEOUT)  # it may be stuck in a name look-up
        self._bell_push.close()

    def _retain_json(self, name: str, fields: Mapping[str, Any]) -> None:
        self._retain(f"{self.root}/{name}", json.dumps({"schema": SCHEMA, **fields}))

    def _retain(self, topic: str, payload: str) -> None:
        with self._progress:
            self._outbox.retain(topic, payload)
        self._ring()

    def _ring(self) -> None:
        with suppress(OSError):  # already ringing, or closed
            self._bell_push.send(b"!")

    def _wait(self, done: Callable[[], bool]) -> None:
        """For as long as events keep getting through. The caller holds the lock."""
        while not done():
            before = self._outbox.delivered
            self._progress.wait_for(
                lambda: done() or isinstance(self.problem, LoginError), PATIENCE
            )
            if not done() and self._outbox.delivered == before:
                count = self._outbox.pending
                cause = self.problem or f"{self._settings.broker} does not answer; check the broker"
                lost = f"{count} event{' was' if count == 1 else 's were'} not acknowledged: "
                raise MienError(f"{lost if count else ''}{cause}")

    # The rest runs on the publisher's thread.

    def _keep_connected(self) -> None:
        delays = retry_delays()
        while not self._stopping.is_set():
            started = time.monotonic()
            problem = self._hold_one_connection()
            if self.connected and time.monotonic() - started > 0.5:
                delays = retry_delays()
            with self._progress:
                self.connected, self.problem = False, problem
                self._outbox.take_back()
                self._progress.notify_all()
            self._stopping.wait(LOGIN_RETRY if isinstance(problem, LoginError) else next(delays))
        self._bell.close()

    def _hold_one_connection(self) -> BrokerError | None:
        try:
            with Connection(self._settings, self._client_id, (self._status, "offline")) as link:
                link.subscribe(*self._subscriptions())
                self.connected, self.problem = True, None
                while not self._stopping.is_set():
                    self._exchange(link)
                self._say_goodbye(link)
        except BrokerError as error:
            return error.with_traceback(None)
        except Exception as error:  # whatever it was, this thread must outlive it
            log.exception("unexpected failure on the connection to the broker")
            return BrokerError(f"{self._settings.broker}: {error!r}; check that it speaks MQTT")
        return None

    def _say_goodbye(self, link: Connection) -> None:
        link.received.clear()
        goodbye = link.publish(self._status, "offline", retain=True)
        link.wait_until(lambda: goodbye in link.acknowledged, CLOSE_TIMEOUT)
        # amqtt drops what it has acknowledged but not yet passed on when the sender leaves.
        # Once our last message has come back to us, it has passed on the others too.
        echo = Message(self._status, b"offline", retained=False)
        with suppress(BrokerError):  # an ACL may keep us from reading our own topics
            link.wait_until(lambda: echo in link.received, ECHO_TIMEOUT)

    def _subscriptions(self) -> list[str]:
        topics = [self._status]
        if self._settings.discovery:
            topics.append(home_assistant.birth_topic(self._settings))
        if self._on_switch:
            topics.append(f"{self.root}/enabled/set")
        return topics

    def _exchange(self, link: Connection) -> None:
        with suppress(BlockingIOError):
            self._bell.recv(4096)
        while link.received:
            self._obey(link.received.pop(0))
        with self._progress:
            while link.acknowledged:
                self._outbox.acknowledge(link.acknowledged.pop(0))
            self._progress.notify_all()
            if self._outbox.overdue(time.monotonic()):
                raise link.silent()
            self._outbox.send(link.publish, time.monotonic())  # the socket never blocks
            idle = self._outbox.empty
        if not self._stopping.is_set():
            link.poll(1.0 if idle else 0.1, self._bell)

    def _obey(self, message: Message) -> None:
        text = message.payload[:20].decode(errors="replace").strip().upper()
        alarm = "OFFLINE" if message.topic == self._status else "ONLINE"
        if message.topic == f"{self.root}/enabled/set":
            self._switch(text, message.retained)
        # Either Home Assistant has started, or something has told the broker that we are gone:
        # a replay under our name, or the will of an earlier run.
        elif text == alarm and not message.retained:
            with self._progress:
                self._outbox.repeat_retained()

    def _switch(self, text: str, retained: bool) -> None:
        if text not in ("ON", "OFF"):
            if text:  # an empty message only clears a retained one
                log.warning("%s/enabled/set takes ON or OFF, not %r", self.root, text)
        # A retained ON would turn the camera back on at every reconnection.
        elif self._on_switch and not (retained and text == "ON"):
            self._on_switch(text == "ON")
