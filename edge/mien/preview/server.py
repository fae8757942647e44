"""Serves the live page from a thread of its own."""

from __future__ import annotations

import asyncio
import logging
import math
import socket
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self

from mien.errors import MienError
from mien.package.extras import needing_extra
from mien.preview import edits, page, view
from mien.preview.access import CLOSED, Access
from mien.preview.address import listen, page_url
from mien.preview.watch import Watch
from mien.publish import controls
from mien.service.loop import Service
from mien.settings import PreviewSettings, Settings

with needing_extra("preview", "the live page"):
    from aiohttp import web

# A browser's broken request would reach the journal, token and all.
http_log = logging.getLogger(f"{__name__}.http")
http_log.disabled = True

MAX_REQUEST = 16 * 1024  # bytes
LONGEST_WAIT = 30.0  # seconds for which a request is held, since its sender may have gone
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Preview:
    """A context manager.

    With `seconds` it is the set-up page: it can make changes, takes another port if its own is
    taken, and refuses everything once that time is up. Without, it only shows.
    """

    def __init__(
        self, service: Service, settings: PreviewSettings, seconds: float | None = None
    ) -> None:
        self._service, self._page = service, page.build()
        self._access = Access(settings, is_timed=seconds is not None)
        self._ends = math.inf if seconds is None else time.monotonic() + seconds
        self._described: tuple[Settings | None, dict[str, object]] = (None, {})
        listener = listen(settings.host, settings.port, or_any_port=self._access.is_timed)
        self.host, self.port = listener.getsockname()[:2]
        self.url = page_url(self.host, self.port)
        self._loop, self._closed = asyncio.new_event_loop(), asyncio.Event()
        self.watch = Watch(service, self._loop)
        self._thread = threading.Thread(target=self._loop.run_forever, name="preview", daemon=True)
        self._thread.start()
        self._runner = asyncio.run_coroutine_threadsafe(self._start(listener), self._loop).result()
        service.attach(self.watch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._ends = -math.inf
        self._service.detach(self.watch)
        self.watch.blank(CLOSED)
        self._loop.call_soon_threadsafe(self._closed.set)
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    # The rest runs on the server's thread.

    async def _start(self, listener: socket.socket) -> web.AppRunner:
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_REQUEST)
        app.add_routes(
            [
                web.get("/", self._serve_page),
                web.get("/view", self._serve_view),
                web.get("/closing", self._await_closing),
                web.post("/change", self._change),
            ]
        )
        runner = web.AppRunner(app, access_log=None, logger=http_log, shutdown_timeout=0.5)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        return runner

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        if request.method == "POST":
            refusal = self._access.refuse_change(request.headers)
        else:
            refusal = self._access.refuse_look(request.headers, request.query.get("token", ""))
        response: web.StreamResponse
        if refusal:
            response = self._refuse(request, 403, refusal)
        else:
            try:
                response = await handler(request)
                self._check_time()  # last, since a view waits for its frame
            except TimeoutError:
                response = self._refuse(request, 410, CLOSED)
        response.headers.update({**HEADERS, "Content-Security-Policy": self._page.policy})
        return response

    def _check_time(self) -> None:
        if time.monotonic() >= self._ends:
            raise TimeoutError

    def _refuse(self, request: web.Request, status: int, words: str) -> web.Response:
        if request.path == "/":
            return web.Response(status=status, text=page.notice(words), content_type="text/html")
        return web.Response(status=status, text=words)

    async def _serve_page(self, _: web.Request) -> web.Response:
        return web.Response(text=self._page.html, content_type="text/html")

    async def _serve_view(self, _: web.Request) -> web.Response:
        service, seen = self._service, await self.watch.next()
        left = self._ends - time.monotonic()
        return web.json_response(
            {
                **seen,
                **view.describe_link(service),
                **self._settings(),
                "seconds_left": left if math.isfinite(left) else None,
            }
        )

    async def _await_closing(self, _: web.Request) -> web.Response:
        """Once the port is shut, a browser could not tell that from a broken link."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closed.wait(), LONGEST_WAIT)
        return web.Response(status=204)

    async def _change(self, request: web.Request) -> web.Response:
        try:
            edit = await request.json()
        except (ValueError, LookupError, RecursionError):
            edit = None
        self._check_time()
        try:
            edits.apply(self._service, self.watch, edit)
        except (MienError, OSError) as error:
            return web.Response(status=400, text=str(error))
        return web.json_response(self._settings())

    def _settings(self) -> dict[str, object]:
        """Worked out again only when they have changed."""
        settings, moves = self._service.settings.current, self._service.moves
        if self._described[0] is not settings or self._described[1]["moves"] != moves:
            values = controls.every_value(settings, moves)
            self._described = (
                settings,
                {"device": settings.device, "moves": moves, "settings": values},
            )
        return self._described[1]
