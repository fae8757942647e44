"""When the head steers the pointer: pausing, recentring, and keeping the device's rest fixed."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mien.keys.device import Device
from mien.keys.pointer import Head, Pointer
from mien.publish.controls import REST

if TYPE_CHECKING:
    from mien.keys.desktop import Desktop

log = logging.getLogger(__name__)

# Seconds.
FRAME_TIME = 1 / 60
GAP = 0.5  # between signals, beyond which the head may have done anything
AIM_TIME = 1.5  # to point the head at the middle, after the move that recentres
REST_TIME = 0.3  # for the device to take that as its rest
PATIENCE = 3.0  # with a face and no signals, before that is told
SHUT = 0.6  # an eye's level


class Steering:
    def __init__(
        self, pointer: Pointer, desktop: Desktop, device: Device, play: Callable[[str], None]
    ) -> None:
        self._pointer, self._desktop, self._device, self._play = pointer, desktop, device, play
        self._is_paused = False
        self._place, self._heard_at = pointer.place, -math.inf
        self._set_rest_at = self._centre_at = self._complain_at = math.inf
        self._was_following: bool | None = None  # the device's rest, when we first saw it

    def deadline(self, now: float) -> float:
        return now + FRAME_TIME if self._pointer.is_gliding else self._set_rest_at

    def pause(self) -> None:
        """Or go on."""
        self._is_paused = not self._is_paused
        self._pointer.lose()
        self._play("pause" if self._is_paused else "resume")

    def recentre(self, now: float) -> None:
        self._is_paused = False
        self._set_rest_at, self._centre_at = now + AIM_TIME, now + AIM_TIME + REST_TIME
        self._pointer.centre()
        self._place = -1, -1  # a mouse may have taken it elsewhere
        self._play("pause")

    def forgo_click(self) -> None:
        self._pointer.forgo_click()

    def hear_settings(self, settings: dict[str, Any]) -> None:
        """A rest that followed the head would draw the pointer back to the middle."""
        if self._was_following is None:
            self._was_following = settings.get(REST) == "follow"
            if self._was_following:
                log.info("asking the device to keep its rest fixed until this command ends")
                self._device.send("settings/set", json.dumps({REST: "fixed"}))

    def hear_state(self, state: dict[str, Any], now: float) -> None:
        if self._heard_at < 0:
            self._complain_at = (
                min(self._complain_at, now + PATIENCE) if state["present"] else math.inf
            )

    def hear_signals(self, signals: dict[str, Any], now: float) -> None:
        pointer, device = self._pointer, self._device
        is_broken_off, self._heard_at, self._complain_at = now - self._heard_at > GAP, now, math.inf
        face = next(iter(signals["faces"]), None)
        is_seen = face and face["yaw"] is not None and not device.is_bystander(face["face"])
        if self._centre_at < math.inf:
            if face and is_seen and now >= self._centre_at:
                pointer.centre(Head.of(face, device.aspect, device.is_mirrored).angles)
                self._centre_at = math.inf
                self._play("resume")
        elif is_broken_off or self._is_paused or device.is_asleep or not (face and is_seen):
            pointer.lose()
        else:
            if min(face["left_eye"] or 0, face["right_eye"] or 0) > SHUT:
                pointer.delay_click(signals["t"])
            if pointer.follow(signals["t"], Head.of(face, device.aspect, device.is_mirrored)):
                self._desktop.click(1)
                self._play("press")

    def tick(self, now: float) -> None:
        self._pointer.glide(now)
        if self._pointer.place != self._place:  # so that a mouse works while the head is still
            self._place = self._pointer.place
            self._desktop.move(*self._place)
        if now >= self._set_rest_at:
            self._set_rest_at = math.inf
            self._device.send("rest/set", "")
        if now >= self._complain_at:
            self._complain_at, self._heard_at = math.inf, 0.0
            log.warning(
                'the device sends no head movement, so the pointer stays still; tick "Send head'
                ' movement" on its page, or set signals.rate = 30 there'
            )

    def leave(self) -> None:
        if self._was_following:
            self._device.send("settings/set", json.dumps({REST: "follow"}))
