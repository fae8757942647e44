"""Turns one device's messages into presses and pointing, over one connection after another."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from mien.events import EXPRESSIONS, KINDS
from mien.keys.bindings import DOUBLE_CLICK, PAUSE, RECENTRE, Binding
from mien.keys.device import Device
from mien.keys.keyboard import Keyboard
from mien.keys.pointer import Pointer
from mien.keys.steering import Steering
from mien.publish.connection import BrokerError, Connection, Message
from mien.publish.subscriber import parse, subscribed
from mien.settings.mqtt import MqttSettings
from mien.tuning import switch_key

if TYPE_CHECKING:
    from mien.keys.desktop import Desktop

log = logging.getLogger(__name__)

# Seconds.
PING_INTERVAL = 0.4
MAX_LAG = 1.5  # of the broker's answer, beyond which the link counts as broken
GREETING_TIME = 2.0  # for the device's retained status

ON_REOPENING = "actions.long_blink_on_reopening"


class Bridge:
    """`root` is the device's topic. An event older than `max_age` seconds presses nothing."""

    def __init__(
        self,
        root: str,
        bindings: Iterable[Binding],
        max_age: float,
        desktop: Desktop,
        keyboard: Keyboard,
        play: Callable[[str], None],
        pointer: Pointer | None = None,
    ) -> None:
        self._root, self._max_age = root, max_age
        self._bindings = {binding.move: binding for binding in bindings}
        self._desktop, self._keyboard, self._play = desktop, keyboard, play
        self._link: Connection | None = None
        self._device = Device(self._send)
        self._steering = pointer and Steering(pointer, desktop, self._device, play)
        self._greet_by = math.inf
        self._unusable: list[str] = []

    def connect(self, settings: MqttSettings) -> Connection:
        """At QoS 0, at which the broker neither repeats a message nor holds one back."""
        names = (*KINDS, "status", "state", "settings", "pong", *["signals"] * bool(self._steering))
        return subscribed(settings, "keys", self._root, names, qos=0)

    def serve(self, link: Connection, is_stopped: Callable[[], bool]) -> None:
        """Until stopped, or BrokerError. However it ends, every key is released."""
        log.info("listening to %s on %s", self._root, link.broker)
        self._link, self._greet_by, next_ping = link, time.monotonic() + GREETING_TIME, 0.0
        try:
            while not is_stopped():
                if (now := time.monotonic()) >= next_ping:
                    next_ping = now + PING_INTERVAL
                    link.ping()
                    self._send("ping", "")
                wall = time.time()
                if not link.received:
                    link.poll(max(min(next_ping, self._deadline(now)) - now, 0))
                if link.lag() > MAX_LAG:
                    raise link.silent()
                if time.time() - wall > PING_INTERVAL + MAX_LAG:
                    raise BrokerError("this machine has slept, so what came meanwhile is left out")
                while link.received:
                    self.hear(link.received.pop(0), time.monotonic(), time.time())
                link.acknowledged.clear()
                self.tick(time.monotonic())
        finally:
            self._keyboard.release_all()
        if self._steering:
            self._steering.leave()
            link.catch_up()

    def hear(self, message: Message, now: float, wall: float) -> None:
        name = message.topic.removeprefix(f"{self._root}/")
        if name == "status":
            self._hear_status(message.payload)
        elif (payload := parse(message.payload)) is not None:
            try:
                self._hear(name, payload, message.retained, now, wall)
            except (LookupError, TypeError, ValueError, ArithmeticError):
                log.warning("skipped a message on %r that mien did not send", message.topic)

    def tick(self, now: float) -> None:
        self._keyboard.expire(now)
        if self._device.falls_silent(now):
            self._keyboard.release_all()
            log.warning("%s does not answer", self._root)
        if now >= self._greet_by:
            self._greet_by = math.inf
            log.warning("the broker knows no device at %s; check --device", self._root)
        if self._steering:
            self._steering.tick(now)

    def _deadline(self, now: float) -> float:
        return min(
            self._keyboard.deadline, self._steering.deadline(now) if self._steering else math.inf
        )

    def _send(self, name: str, payload: str) -> None:
        if self._link:
            self._link.offer(f"{self._root}/{name}", payload)

    def _hear_status(self, status: bytes) -> None:
        if status != b"online":
            self._keyboard.release_all()
        if status in (b"online", b"offline"):
            self._greet_by = math.inf
            log.info("%s is %s", self._root, status.decode())

    def _hear(
        self, name: str, payload: dict[str, Any], is_old: bool, now: float, wall: float
    ) -> None:
        steering = self._steering
        if name == "state":
            self._keyboard.follow_state([*payload["held"], payload["expression"]])
            if not payload["present"]:
                self._keyboard.release_all()
            self._device.hear_state(payload)
            if steering:
                steering.hear_state(payload, now)
        elif name == "settings":
            self._check_moves(payload)
            if steering:
                steering.hear_settings(payload)
        elif is_old:
            return
        elif name == "pong":
            self._device.hear_pong(payload, now, wall)
        elif name == "signals" and steering:
            steering.hear_signals(payload, now)
        elif name in KINDS:
            self._hear_event(payload, now, wall)

    def _hear_event(self, event: dict[str, Any], now: float, wall: float) -> None:
        move, face, phase = event["event_type"], event["face"], event.get("phase")
        if move == "face_lost":
            self._keyboard.end(face)
        if not (binding := self._bindings.get(move)) or self._device.is_bystander(face):
            return
        if phase == "end" and binding.is_held:
            self._keyboard.end(face, move)
        elif phase not in (None, "begin"):
            return
        elif (age := self._device.age(event, wall)) > self._max_age:
            log.warning(
                "%s came %.1f s late, or a clock is wrong, so it pressed nothing", move, age
            )
        else:
            self._act(binding, face, now, has_end=phase is not None)

    def _act(self, binding: Binding, face: object, now: float, has_end: bool) -> None:
        steering = self._steering
        if steering and binding.keys == (PAUSE,):
            steering.pause()
        elif steering and binding.keys == (RECENTRE,):
            steering.recentre(now)
        else:
            if binding.keys == (DOUBLE_CLICK,):
                self._desktop.click(2)
            else:
                self._keyboard.press(binding, face, now, has_end)
            self._play("press")
            if steering:
                steering.forgo_click()

    def _check_moves(self, settings: dict[str, Any]) -> None:
        before, self._unusable = self._unusable, []
        for move, binding in self._bindings.items():
            key = f"expressions.{move}" if move in EXPRESSIONS else switch_key(move)
            if (is_on := settings.get(f"{key}.enabled")) is None:
                self._unusable.append(f"the device has no move {move}; correct it, or teach it")
            elif not is_on:
                self._unusable.append(f"{move} is turned off on the device; turn it on under Tune")
            elif move == "long_blink" and binding.is_held and settings.get(ON_REOPENING):
                self._unusable.append(f"long_blink can hold a key only with {ON_REOPENING} = false")
        for problem in self._unusable:
            if problem not in before:
                log.warning("%s", problem)
