"""Where the live page is served, and to whom."""

from __future__ import annotations

from dataclasses import dataclass, field

from mien.tuning import limits


@dataclass(frozen=True)
class PreviewSettings:
    enabled: bool = False  # `mien run --preview` sets it for one run
    host: str = "127.0.0.1"
    port: int = field(default=8390, metadata=limits(0, 65535))  # 0 takes any free port
    # Needed on any address but loopback; 16 characters or more.
    token: str | None = field(default=None, repr=False)
