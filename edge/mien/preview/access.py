"""Who may see the live page."""

from __future__ import annotations

import hmac
import ipaddress
import re
import socket

from mien.settings import PreviewSettings, is_loopback

HOME_DOMAINS = ("local", "lan", "home", "home.arpa")  # which no stranger can register names in


class Access:
    def __init__(self, settings: PreviewSettings) -> None:
        self._token = settings.token or ""
        self._local = is_loopback(settings.host)
        machine = socket.gethostname().lower()
        short = machine.partition(".")[0]
        self._names = {"localhost", settings.host.lower(), machine, short}
        self._names |= {f"{short}.{domain}" for domain in HOME_DOMAINS}

    def allows_host(self, header: str) -> bool:
        """A foreign name is a web site that has pointed its DNS at this address.

        Any port will do, since a tunnel may have its own.
        """
        match = re.fullmatch(r"(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?", header.lower())
        name = (match[1] or match[2]) if match else ""
        if self._local:
            return is_loopback(name)
        return bool(name) and (name in self._names or _address(name) is not None)

    def allows_token(self, given: str) -> bool:
        expected = self._token.encode()
        return not expected or hmac.compare_digest(given.encode(errors="replace"), expected)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
