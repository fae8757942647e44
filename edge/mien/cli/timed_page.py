"""The set-up page that `mien preview` opens on the running service, until its time is up."""

from __future__ import annotations

import logging
import secrets
import threading
from typing import TYPE_CHECKING

from mien.service.control import Message
from mien.service.loop import Service
from mien.settings import PreviewSettings

if TYPE_CHECKING:
    from mien.preview.server import Preview

log = logging.getLogger(__name__)

TOKEN_BYTES = 16
EVERY_ADDRESS = "0.0.0.0"


class TimedPage:
    """Any thread may use it. Until it is opened, none of the page's libraries is loaded."""

    def __init__(self, service: Service) -> None:
        self._service, self._turn = service, threading.RLock()
        self._open: tuple[Preview, threading.Timer] | None = None

    def obey(self, request: Message) -> Message:
        """What `mien preview` sends on the control socket."""
        if request["command"] == "close":
            return {"was_open": self.close()}
        return self.open(request["seconds"], request["host"])

    def open(self, seconds: float, host: str | None = None) -> Message:
        """With a fresh token. A page that was open is closed, so its token is void."""
        from mien.preview.server import Preview

        usual = self._service.settings.base.preview
        host = host or usual.chosen_host or EVERY_ADDRESS
        settings = PreviewSettings(host, usual.port, secrets.token_urlsafe(TOKEN_BYTES))
        with self._turn:
            self.close()
            page = Preview(self._service, settings, seconds)
            timer = threading.Timer(seconds, self._expire, [page])
            self._open, timer.daemon = (page, timer), True
            timer.start()
        log.info("the set-up page is open on port %d for %.0f min", page.port, seconds / 60)
        enabled = self._service.privacy.enabled
        return {"host": page.host, "port": page.port, "token": settings.token, "enabled": enabled}

    def close(self) -> bool:
        """Gives whether it was open."""
        with self._turn:
            if not self._open:
                return False
            (page, timer), self._open = self._open, None
            timer.cancel()
            page.close()
        log.info("the set-up page is closed")
        return True

    def _expire(self, page: Preview) -> None:
        with self._turn:
            if self._open and self._open[0] is page:
                self.close()
