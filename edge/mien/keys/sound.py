"""Short tones, so that the user knows what happened without looking."""

from __future__ import annotations

import logging
import math
from array import array
from collections import deque
from collections.abc import Generator

from mien.package.extras import needing_extra

log = logging.getLogger(__name__)

RATE = 22_050  # samples a second
LOUDNESS = 10_000  # of 32,767
NOTE_TIME = 0.07  # seconds
BUFFER_MS = 30
TUNES = {"press": (880,), "pause": (660, 440), "resume": (440, 660)}  # in hertz


class Sound:
    """It plays silence between the tones, since a speaker that has to wake swallows a short one."""

    def __init__(self) -> None:
        with needing_extra("keys", "mien keys"):
            import miniaudio

        self._tunes = {name: b"".join(map(_note, notes)) for name, notes in TUNES.items()}
        self._wanted: deque[bytes] = deque(maxlen=1)
        real = [backend for backend in miniaudio.Backend if backend.name not in ("NULL", "CUSTOM")]
        try:
            self._device = miniaudio.PlaybackDevice(
                nchannels=1,
                sample_rate=RATE,
                buffersize_msec=BUFFER_MS,
                backends=real,
                app_name="mien",
            )
            next(samples := self._samples())
            self._device.start(samples)
        except miniaudio.MiniaudioError:
            self._device = None
            log.warning("no speaker was found, so presses make no sound; --quiet asks for none")

    def play(self, tune: str) -> None:
        self._wanted.append(self._tunes[tune])

    def close(self) -> None:
        if self._device:
            self._device.close()

    def _samples(self) -> Generator[bytes, int, None]:
        left, size = b"", 0
        while True:
            part, left = left[:size], left[size:]
            size = 2 * (yield part.ljust(size, b"\0"))
            if self._wanted:
                left = self._wanted.pop()


def _note(hertz: float) -> bytes:
    count = round(NOTE_TIME * RATE)
    swell = (math.sin(math.pi * k / count) for k in range(count))  # without which it would click
    wave = (share * math.sin(math.tau * hertz * k / RATE) for k, share in enumerate(swell))
    return array("h", (round(LOUDNESS * sample) for sample in wave)).tobytes()
