"""Who may see the live page, and who may change something through it."""

from __future__ import annotations

import hmac
import ipaddress
import re
import socket
from collections.abc import Mapping

from mien.settings import PreviewSettings, is_loopback

HOME_DOMAINS = ("local", "lan", "home", "home.arpa")  # which no stranger can register names in
CLOSED = "This page has closed. Run “mien preview” for a new link."
LOOKING_ONLY = "This page only shows. To change things, run “mien preview” and open its link."


class Access:
    """A page that `is_timed` has a fresh token, and is the only kind that takes changes."""

    def __init__(self, settings: PreviewSettings, is_timed: bool = False) -> None:
        self.is_timed = is_timed
        self._token = settings.token or ""
        self._local = is_loopback(settings.host)
        machine = socket.gethostname().lower()
        short = machine.partition(".")[0]
        self._names = {"localhost", settings.host.lower(), machine, short}
        self._names |= {f"{short}.{domain}" for domain in HOME_DOMAINS}

    def refuse_look(self, headers: Mapping[str, str], token: str) -> str | None:
        """Why not, for people; None lets it through."""
        if not self.allows_host(headers.get("Host", "")):
            return "mien is not served under this name. Use its IP address."
        if self.allows_token(token):
            return None
        if self.is_timed:
            cure = "Open the whole of the last link that “mien preview” printed, or run it again."
        else:
            cure = "The address must end in ?token= and preview.token from the settings."
        return f"{'This token is wrong or old' if token else 'This address has no token'}. {cure}"

    def refuse_change(self, headers: Mapping[str, str]) -> str | None:
        """The token comes in a header, which no browser lets another site send here."""
        if not (self.is_timed and self._token):
            return LOOKING_ONLY
        own = f"http://{headers.get('Host')}"
        if headers.get("Origin", own) != own:
            return "Changes are taken only from mien's own page."
        return self.refuse_look(headers, headers.get("Authorization", "").removeprefix("Bearer "))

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
