"""The page's side of the frame loop: pictures on request, the feed of events, and the lesson.

The page asks for one view at a time, and each request is answered with the next frame. So no
picture is ever kept, a slow phone gets fewer frames, and with no request there is no work.
"""

from __future__ import annotations

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from mien.events import Event, Miss
from mien.preview import view
from mien.preview.teacher import Teacher
from mien.preview.upside_down import UpsideDown
from mien.publish.outbox import Letter
from mien.sensor import Sensor
from mien.service.loop import NO_FRAMES, SWITCHED_OFF, Service
from mien.source.frame import Frame

FEED_LENGTH, MISSES_LENGTH = 30, 5
FRAME_WAIT = 2.0  # seconds before a request is told that no frame came
VIEW_INTERVAL = 0.06  # seconds between pictures at least, however many people watch
ECONOMY_INTERVAL = 0.25  # the same on a board that is hot or cannot keep up
RATE_FRAMES = 16  # that the frame rate is taken over


class Watch:
    """`show`, `hear` and `blank` are for the frame loop, and never wait. `next` runs on `loop`."""

    def __init__(self, service: Service, loop: asyncio.AbstractEventLoop) -> None:
        self.teacher = Teacher(service)
        self._service, self._loop = service, loop
        self._feed: deque[tuple[Event, Letter]] = deque(maxlen=FEED_LENGTH)
        self._misses: deque[dict[str, Any]] = deque(maxlen=MISSES_LENGTH)
        self._is_upside_down = UpsideDown(service.settings.base.face.asset_folder)
        self._times: deque[float] = deque(maxlen=RATE_FRAMES)
        self._blank: str | None = None
        self._wanted = False  # a request is waiting for the next frame
        self._next: asyncio.Future[dict[str, Any] | None] | None = None
        self._last_view, self._economy = 0.0, False

    @property
    def why_blank(self) -> str | None:
        """The switch counts from the moment that it is thrown, before the loop has followed it."""
        return self._blank if self._service.privacy.enabled else SWITCHED_OFF

    def show(self, frame: Frame, sensor: Sensor, misses: list[Miss]) -> None:
        """The image and the sensor are read only when somebody is watching."""
        self._blank = None
        self._times.append(frame.t)
        self._misses.extend(map(view.describe_miss, misses))
        self.teacher.update(sensor)
        if self._wanted:
            self._wanted, self._economy = False, sensor.economy
            self._hand_over(view.snapshot(frame.image, sensor, self._frame_rate()))

    def hear(self, event: Event, letter: Letter) -> None:
        self._feed.append((event, letter))

    def blank(self, reason: str) -> None:
        """Show `reason` and nothing else, until the next frame."""
        self._blank = reason
        self._feed.clear()
        self._misses.clear()
        self._times.clear()
        self.teacher.stop(reason)
        self._hand_over(None)

    async def next(self) -> dict[str, Any]:
        """The next frame or why there is none, with the events and the lesson."""
        interval = ECONOMY_INTERVAL if self._economy else VIEW_INTERVAL
        await asyncio.sleep(self._last_view + interval - self._loop.time())
        seen = None if self.why_blank else await self._next_picture()
        reason = self.why_blank  # read again, since the switch may have gone off in the meantime
        feed = () if reason else self._feed.copy()
        return {
            **({"blank": reason or NO_FRAMES} if reason or not seen else seen),
            "events": [view.describe_event(*each) for each in feed],
            "misses": [] if reason else list(self._misses.copy()),
            "lesson": self.teacher.describe(),
        }

    def _frame_rate(self) -> float | None:
        times = self._times.copy()
        span = times[-1] - times[0] if len(times) == RATE_FRAMES else 0
        return (RATE_FRAMES - 1) / span if span > 0 else None

    def _hand_over(self, moment: view.Snapshot | None) -> None:
        with suppress(RuntimeError):  # the page has just closed
            self._loop.call_soon_threadsafe(self._answer, moment)

    async def _next_picture(self) -> dict[str, Any] | None:
        """Everyone who is waiting shares one picture."""
        if self._next is None:
            self._next, self._wanted = self._loop.create_future(), True
        with suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.shield(self._next), FRAME_WAIT)
        return None

    def _answer(self, moment: view.Snapshot | None) -> None:
        waiting, self._next = self._next, None
        if waiting:
            self._last_view = self._loop.time()
            settings = self._service.settings.current
            waiting.set_result(moment and view.describe(moment, settings, self._is_upside_down))
