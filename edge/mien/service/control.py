"""A Unix socket on which the running service takes commands from its own user and from root.

A connection carries one line of JSON each way. An answer with the key `error` is a refusal.
"""

from __future__ import annotations

import json
import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from mien.errors import MienError

log = logging.getLogger(__name__)

Message = dict[str, Any]

MAX_LINE = 4096  # bytes
REQUEST_TIME = 2.0  # seconds
ANSWER_TIME = 60.0  # a small board is slow to load the page's libraries


class ControlSocket:
    """A context manager. `obey` runs on its thread, and may raise MienError."""

    def __init__(self, path: Path, obey: Callable[[Message], Message]) -> None:
        self._path, self._obey = path, obey
        self._thread: threading.Thread | None = None
        self._closing = False

    def __enter__(self) -> Self:
        """The service is worth more than its socket, so it goes on without one."""
        if os.name != "posix":
            return self
        try:
            listener = self._listen()
        except OSError as error:
            cause = error.strerror or error
            log.warning("%s: %s, so `mien preview` cannot reach this run", self._path, cause)
        else:
            self._thread = threading.Thread(target=self._serve, args=[listener], name="control")
            self._thread.daemon = True
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._thread:
            self._closing = True
            if is_answered(self._path):  # which wakes the thread
                self._thread.join(REQUEST_TIME)
            with suppress(OSError):
                self._path.unlink()

    def _listen(self) -> socket.socket:
        if is_answered(self._path):
            raise OSError("another running mien has it")
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.unlink(missing_ok=True)  # left by a crash
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self._path))
            self._path.chmod(0o600)  # nobody can connect before it listens
            listener.listen()
            return listener.dup()

    def _serve(self, listener: socket.socket) -> None:
        with listener:
            while not self._closing:
                with listener.accept()[0] as caller, suppress(OSError, ValueError):
                    caller.settimeout(REQUEST_TIME)
                    _send(caller, self._answer(_receive(caller)))

    def _answer(self, request: Message) -> Message:
        try:
            return self._obey(request)
        except MienError as error:
            return {"error": str(error)}
        except Exception:  # whatever it was, this thread must outlive it
            log.exception("unexpected failure in a command")
            return {"error": "the running mien could not do that; see its log, and restart it"}


def ask(path: Path, request: Message) -> Message:
    """The running service's answer. Raises MienError if it refuses or cannot be reached."""
    if os.name != "posix":
        raise MienError("this system has no control socket; use `mien run --preview`")
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(ANSWER_TIME)
        try:
            link.connect(str(path))
            _send(link, request)
            answer = _receive(link)
        except PermissionError:
            raise MienError(f"{path}: only the service and root may use it; add sudo") from None
        except (FileNotFoundError, ConnectionRefusedError):
            raise MienError(
                f"no mien is running at {path}; start it with `sudo systemctl start mien` or"
                " `mien run`, and give this command the same --config or --device"
            ) from None
        except (OSError, ValueError) as error:
            raise MienError(f"{path}: mien does not answer ({error}); see its log") from None
    if "error" in answer:
        raise MienError(answer["error"])
    return answer


def is_answered(path: Path) -> bool:
    if os.name != "posix" or not os.path.exists(path):
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(REQUEST_TIME)
        return probe.connect_ex(str(path)) == 0


def _send(link: socket.socket, message: Message) -> None:
    link.sendall(json.dumps(message).encode() + b"\n")


def _receive(link: socket.socket) -> Message:
    with link.makefile("rb") as stream:
        return json.loads(stream.readline(MAX_LINE))
