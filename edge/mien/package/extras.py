"""Features whose libraries stay out of the Pi's install."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from mien.errors import MienError


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """Around the import of an optional library: tell how to install it."""
    try:
        yield
    except ImportError as error:
        raise MienError(
            f"{feature} needs the {extra} extra ({error}); "
            f"run `pip install '.[{extra}]'` in mien's source folder"
        ) from error
