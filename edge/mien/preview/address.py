"""Where the page listens, and its address."""

from __future__ import annotations

import errno
import socket

from mien.errors import MienError

WILDCARDS = ("0.0.0.0", "::")


def listen(host: str, port: int, or_any_port: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError is a name that cannot be encoded
        if or_any_port and getattr(error, "errno", None) == errno.EADDRINUSE:
            return listen(host, 0)
        cause = str(getattr(error, "strerror", error)).partition(" (")[0].lower()
        host_setting = "--host, preview.host" if or_any_port else "preview.host"
        raise MienError(
            f"the live page cannot listen on {host} port {port} ({cause}); "
            f"change {host_setting} or preview.port"
        ) from error


def local_name() -> str:
    return f"{socket.gethostname().partition('.')[0]}.local"


def page_url(host: str, port: int) -> str:
    host = local_name() if host in WILDCARDS else host
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"
