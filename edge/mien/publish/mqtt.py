"""A device's topics, kept right on the broker by a thread of their own."""

from __future__ import annotations

import json
import logging
import math
import random
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

from mien.errors import MienError
from mien.events import SCHEMA, Event
from mien.publish import home_assistant
from mien.publish.commands import Commands, Listener
from mien.publish.connection import (
    ECHO_TIMEOUT,
    WITHOUT_QOS_2,
    BrokerError,
    Connection,
    LoginError,
    Message,
    access_denied,
    new_client_id,
    retry_delays,
    wait,
)
from mien.publish.outbox import Letter, Outbox
from mien.publish.roll_call import RollCall
from mien.settings.mqtt import MqttSettings

log = logging.getLogger(__name__)

PATIENCE = 8.0  # seconds that a lossless publisher waits without any acknowledgement
CLOSE_TIMEOUT = 2.0  # seconds for what is waiting, and again for the goodbye
LOGIN_RETRY = 10.0  # seconds; a refusal fills the broker's log and seldom mends itself
IDLE_WAKE = 3.0  # seconds; often enough for the keep-alive
LOSSLESS_WINDOW = 10  # events on their way at once; Mosquitto takes 20 messages
# The kernel takes signals for a frozen broker without complaint, so the broker is asked how it is.
PING_INTERVAL, MAX_LAG = 0.5, 0.25  # seconds
# Seconds after Home Assistant's start within which a device answers, so that a fleet does not at
# once. The broker's retained copies serve meanwhile.
BIRTH_DELAY = (0.5, 5.0)

# The main face and the count of faces, as Sensor.state gives them.
State = tuple[bool, str | None, tuple[str, ...], tuple[str, ...], int, bool, bool, int | None]
STATE_FIELDS = (
    *("present", "expression", "occluded", "held", "faces"),
    *("asleep", "facing", "blink_rate"),
)
NOBODY: State = (False, None, (), (), 0, False, False, None)

_compact_json = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


class Publisher:
    """Connects in the background and keeps trying until closed.

    By default no call waits for the network, and events that grow old are dropped and counted.
    A `lossless` publisher drops none: `send` waits for room instead, and `flush` for the broker.
    With a `listener` it is the device itself, which takes commands and must be alone in its name.
    """

    def __init__(
        self,
        settings: MqttSettings,
        device: str,
        *,
        lossless: bool = False,
        listener: Listener | None = None,
    ) -> None:
        self.problem: BrokerError | None = None  # why it is not connected, once an attempt fails
        self.tried = threading.Event()  # set once waiting commands are obeyed, or out of reach
        self.root = f"{settings.prefix}/{device}"
        self._settings, self._lossless = settings, lossless
        self._status, self._enabled = f"{self.root}/status", f"{self.root}/enabled"
        self._roll, self._signals = f"{self.root}/roll_call", f"{self.root}/signals"
        # These are for now or never, so they come over this connection, which has no session.
        self._rest, self._ping = f"{self.root}/rest/set", f"{self.root}/ping"
        self._listener = listener
        self._client_id = new_client_id(device)
        self._link: Connection | None = None
        self._commands = Commands(settings, self.root, listener) if listener else None
        self._roll_call = RollCall()
        self._refused: list[str] = []
        self._echoed = False  # the access list has let a message of ours through
        self._next_ping, self._repeat_at = 0.0, math.inf
        self._state: State | None = None
        self._discovery = home_assistant.Discovery(settings, device)
        # Live events go one at a time, so that few are in doubt when a connection breaks.
        max_age, window = (math.inf, LOSSLESS_WINDOW) if lossless else (settings.max_event_age, 1)
        self._outbox = Outbox(settings.max_queued_events, max_age, window, settings.qos)
        self._progress = threading.Condition()  # guards the outbox
        self._stopping = threading.Event()
        self._bell, self._bell_push = socket.socketpair()
        self._bell.setblocking(False)
        self._bell_push.setblocking(False)
        self._thread = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)
        self.announce()
        self._retain(self._status, "online")
        self.set_state(NOBODY)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, event: Event, age: float = 0.0, wait: float = 0.0) -> Letter:
        """`age` is how many seconds ago its frame was taken. A call for help has a `wait`."""
        topic, payload = f"{self.root}/{event.kind}", json.dumps(event.payload())
        letter = Letter(topic, payload, event.episode, event.phase, wait)
        with self._progress:
            if self._lossless:
                self._wait(lambda: not self._outbox.full)
            self._outbox.add(letter, time.monotonic(), age)
        self._ring()
        return letter

    def send_signals(self, signals: Mapping[str, Any]) -> None:
        """At once and on the caller's thread, or never."""
        link = self._link
        if link is None or link.lag() > MAX_LAG:
            return
        link.offer(self._signals, _compact_json(signals))
        if (now := time.monotonic()) >= self._next_ping:
            self._next_ping = now + PING_INTERVAL
            link.ping()

    def send_pong(self, view: Mapping[str, Any]) -> None:
        """At once or never, so that its time is the device's clock."""
        if link := self._link:
            now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            link.offer(f"{self.root}/pong", json.dumps({"schema": SCHEMA, "time": now, **view}))

    def set_call(self, event: Event | None) -> None:
        """Retained, since a subscriber may come back from an outage later than we do."""
        names = ("id", "time", "event_type")
        self._retain_json("call", {name: event and getattr(event, name) for name in names})

    def set_state(self, state: State) -> None:
        """Cheap enough for every frame: only a change is published."""
        if state != self._state:
            self._state = state
            self._retain_json("state", dict(zip(STATE_FIELDS, state, strict=True)))

    def set_health(self, health: Mapping[str, Any]) -> None:
        self._retain_json("health", health)

    def set_enabled(self, enabled: bool) -> None:
        self._retain(self._enabled, "ON" if enabled else "OFF")

    def set_controls(self, values: Mapping[str, Any]) -> None:
        """The settings that can be changed over MQTT, by dotted key."""
        self._retain_json("settings", values)

    def announce(self, moves: tuple[str, ...] = ()) -> None:
        """Tell Home Assistant of the device, with these taught moves."""
        if self._settings.discovery:
            description = _compact_json(self._discovery.describe(moves, bool(self._commands)))
            if description != self._outbox.retained(self._discovery.topic):
                self._retain(self._discovery.topic, description)

    @property
    def connected(self) -> bool:
        return self._link is not None

    @property
    def warnings(self) -> list[str]:
        """What is wrong although the broker answers, each with its cure."""
        found = [self._commands and self._commands.problem]
        if self._refused and not any(found):
            broker, topic = self._settings.broker, self._refused[0]
            found.append(f"{broker} refused the subscription to {topic}; allow it in its ACL")
        if self._roll_call.clash(time.monotonic()):
            found.append(
                f"another running mien also publishes under {self.root}/, so their states are"
                " mixed up; give each device its own name"
            )
        return [warning for warning in found if warning]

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
        """Wait until the broker has taken everything; MienError says if it has not."""
        broker = self._settings.broker
        with self._progress:
            self._wait(lambda: self._outbox.empty)
            if not self._progress.wait_for(lambda: self._echoed, CLOSE_TIMEOUT):
                effect = "nothing that was published came back, so the events may not have arrived"
                raise MienError(access_denied(broker, self.root, effect))
            if self._lossless and self._outbox.dropped:
                lost = _unacknowledged(self._outbox.dropped)
                raise MienError(f"{lost}: the connection to {broker} broke; check the network")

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
                count = self._outbox.pending + self._outbox.dropped
                cause = self.problem or f"{self._settings.broker} does not answer; check the broker"
                raise MienError(f"{_unacknowledged(count)}: {cause}" if count else str(cause))

    # The rest runs on the publisher's thread.

    def _keep_connected(self) -> None:
        delays = retry_delays()
        while not self._stopping.is_set():
            started = time.monotonic()
            problem = self._hold_one_connection()
            if self.connected and time.monotonic() - started > 0.5:
                delays = retry_delays()
            with self._progress:
                self._link, self.problem = None, problem
                self._outbox.take_back()
                self._progress.notify_all()
            self.tried.set()
            self._stopping.wait(LOGIN_RETRY if isinstance(problem, LoginError) else next(delays))
        self._bell.close()

    def _hold_one_connection(self) -> BrokerError | None:
        try:
            with Connection(self._settings, self._client_id, (self._status, "offline")) as link:
                try:
                    self._serve(link)
                finally:
                    self._take_in(link)
                    if self._commands:
                        self._commands.close(in_order=self._stopping.is_set())
        except BrokerError as error:
            return error.with_traceback(None)
        except Exception as error:  # whatever it was, this thread must outlive it
            log.exception("unexpected failure on the connection to the broker")
            return BrokerError(f"{self._settings.broker}: {error!r}; check that it speaks MQTT")
        return None

    def _serve(self, link: Connection) -> None:
        self._choose_qos(link)
        self._refused = link.subscribe(*self._subscriptions(), qos=0)
        if self._commands:
            link.publish(self._roll, self._roll_call.call)
            self._listen(link, self._commands)
        self._link, self.problem = link, None
        self.tried.set()
        while not self._stopping.is_set():
            self._exchange(link)
        self._say_goodbye(link)

    def _choose_qos(self, link: Connection) -> None:
        qos = link.highest_qos(self._roll, self._settings.qos)
        if qos < self._outbox.qos:
            log.warning("%s: %s", link.broker, WITHOUT_QOS_2)
        self._outbox.qos = qos

    def _say_goodbye(self, link: Connection) -> None:
        link.received.clear()
        goodbye = link.publish(self._status, "offline", retain=True)
        link.wait_until(lambda: goodbye in link.acknowledged, CLOSE_TIMEOUT)
        # amqtt drops what it has acknowledged but not yet passed on when the sender leaves.
        # Once our last message has come back to us, it has passed on the others too.
        echo = Message(self._status, b"offline", retained=False)
        with suppress(BrokerError):
            link.wait_for(lambda: echo in link.received, ECHO_TIMEOUT)

    def _subscriptions(self) -> list[str]:
        topics = [self._status]
        if self._settings.discovery:
            topics.append(self._discovery.birth_topic)
        if self._commands:
            topics += [self._roll, self._enabled, self._rest, self._ping]
        return topics

    def _exchange(self, link: Connection) -> None:
        with self._progress:
            if time.monotonic() >= self._repeat_at:
                self._repeat_at = math.inf
                self._outbox.repeat_retained()
            self._outbox.send(link.publish, time.monotonic())  # the socket never blocks
            deadline = self._outbox.deadline
        commands = self._commands
        links = [link, *(commands.links if commands else ())]
        if not any(each.received for each in links):
            patience = min(deadline, self._repeat_at) - time.monotonic()
            wait(links, min(max(patience, 0), IDLE_WAKE), self._bell)
        if time.monotonic() >= deadline:  # before reading, which would release a late event
            raise link.silent()
        link.work()
        self._take_in(link)
        if commands:
            self._listen(link, commands)

    def _listen(self, link: Connection, commands: Commands) -> None:
        now = time.monotonic()
        if self._roll_call.due(now):
            link.publish(self._roll, self._roll_call.call)
        alone = not self._roll_call.clash(now)  # two would evict each other from one session
        if not commands.links or commands.links[0].persistent != alone:
            commands.open(alone, link.login_time or 0.0)
        commands.work()

    def _take_in(self, link: Connection) -> None:
        with self._progress:
            while link.released:
                self._outbox.release(link.released.pop(0))
            while link.acknowledged:
                self._outbox.acknowledge(link.acknowledged.pop(0))
            while link.received:
                message = link.received.pop(0)
                if not message.retained:
                    self._hear(message.topic, message.payload)
            self._progress.notify_all()

    def _hear(self, topic: str, payload: bytes) -> None:
        if topic == self._roll:
            self._roll_call.hear(payload, time.monotonic())
        elif topic == self._rest and self._listener:
            self._listener.set_rest()
        elif topic == self._ping and self._listener:
            self._listener.ping()
        elif (topic, payload) == (self._status, b"online"):
            self._echoed = True
        # A namesake's OFF must not stand while this camera is on.
        elif (topic, payload) == (self._enabled, b"OFF") and self._outbox.retained(topic) == "ON":
            self._outbox.retain(topic, "ON")
        elif (topic, payload) == (self._discovery.birth_topic, b"online"):
            self._repeat_at = min(self._repeat_at, time.monotonic() + random.uniform(*BIRTH_DELAY))
        # A replay under our name, or the will of an earlier run, says that we are gone.
        elif (topic, payload) == (self._status, b"offline"):
            self._outbox.repeat_retained()


def _unacknowledged(count: int) -> str:
    return f"{count} event{' was' if count == 1 else 's were'} not acknowledged"
