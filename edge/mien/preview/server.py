"""Serves the live page from a thread of its own.

The page asks for one view at a time, and each request is answered with the next frame. So no
picture is ever kept, a slow phone gets fewer frames, and with no request there is no work.
"""

from __future__ import annotations

import asyncio
import logging
import socket
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, Self

from mien.errors import MienError
from mien.events import Event
from mien.extras import needing_extra
from mien.preview import page, view
from mien.preview.access import Access
from mien.sensor import Sensor
from mien.settings import PreviewSettings
from mien.source.frame import Frame

with needing_extra("preview", "the live page"):
    from aiohttp import web

log = logging.getLogger(__name__)
# A browser's broken request would reach the journal, token and all.
http_log = logging.getLogger(f"{__name__}.http")
http_log.disabled = True

FEED_LENGTH = 30  # events
FRAME_WAIT = 2.0  # seconds before a request is told that no frame came
VIEW_INTERVAL = 0.06  # seconds between pictures at least, however many people watch
RATE_FRAMES = 16  # that the frame rate is taken over
NO_FRAMES = "Waiting for the camera."
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Preview:
    """A context manager. Its other methods are for the frame loop, and never wait."""

    def __init__(self, settings: PreviewSettings) -> None:
        self._access, self._page = Access(settings), page.build()
        self._feed: deque[Event] = deque(maxlen=FEED_LENGTH)
        self._times: deque[float] = deque(maxlen=RATE_FRAMES)
        self._blank: str | None = None
        self._wanted = False  # a request is waiting for the next frame
        self._next: asyncio.Future[dict[str, Any] | None] | None = None
        self._last_view = 0.0
        listener = _listen(settings)
        self.url = _url(listener)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="preview", daemon=True)
        self._thread.start()
        self._runner = asyncio.run_coroutine_threadsafe(self._start(listener), self._loop).result()
        log.info("live page at %s%s", self.url, "?token=YOUR_TOKEN" if settings.token else "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def show(self, frame: Frame, sensor: Sensor, events: Sequence[Event]) -> None:
        """The image and the sensor are read only when somebody is watching."""
        self._blank = None
        self.add_events(events)
        self._times.append(frame.t)
        if self._wanted:
            self._wanted = False
            moment = view.snapshot(frame.image, sensor.faces(), self._frame_rate())
            self._loop.call_soon_threadsafe(self._answer, moment)

    def add_events(self, events: Sequence[Event]) -> None:
        """For those that come with no frame, as when a looping clip ends."""
        self._feed.extend(events)

    def blank(self, reason: str) -> None:
        """Show `reason` and nothing else, until the next frame."""
        self._blank = reason
        self._feed.clear()
        self._times.clear()
        self._loop.call_soon_threadsafe(self._answer, None)

    def close(self) -> None:
        self.blank("mien has stopped.")
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _frame_rate(self) -> float | None:
        span = self._times[-1] - self._times[0]
        return (RATE_FRAMES - 1) / span if len(self._times) == RATE_FRAMES and span > 0 else None

    # The rest runs on the server's thread.

    async def _start(self, listener: socket.socket) -> web.AppRunner:
        app = web.Application(middlewares=[self._guard])
        app.add_routes([web.get("/", self._serve_page), web.get("/view", self._serve_view)])
        runner = web.AppRunner(app, access_log=None, logger=http_log, shutdown_timeout=0.5)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        return runner

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        if not self._access.allows_host(request.headers.get("Host", "")):
            raise web.HTTPForbidden(text="mien is not served under this name; use its IP address.")
        if not self._access.allows_token(request.query.get("token", "")):
            raise web.HTTPForbidden(
                text="Add ?token= and the settings' preview.token to the address."
            )
        response = await handler(request)
        response.headers.update({**HEADERS, "Content-Security-Policy": self._page.policy})
        return response

    async def _serve_page(self, _: web.Request) -> web.Response:
        return web.Response(text=self._page.html, content_type="text/html")

    async def _serve_view(self, _: web.Request) -> web.Response:
        await asyncio.sleep(self._last_view + VIEW_INTERVAL - self._loop.time())
        seen = None if self._blank else await self._next_view()
        reason = self._blank  # read again, since the switch may have gone off in the meantime
        if reason or not seen:
            seen = {"blank": reason or NO_FRAMES}
        events = [event.payload() for event in self._feed.copy()]
        return web.json_response({"events": events, **seen})

    async def _next_view(self) -> dict[str, Any] | None:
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
            waiting.set_result(moment and view.describe(moment))


def _listen(settings: PreviewSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except (OSError, TypeError) as error:  # TypeError is a name that cannot be encoded
        cause = str(getattr(error, "strerror", error)).partition(" (")[0].lower()
        raise MienError(
            f"the live page cannot listen on {settings.host} port {settings.port} ({cause}); "
            "change preview.host or preview.port"
        ) from error


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = f"{socket.gethostname().partition('.')[0]}.local"
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"
