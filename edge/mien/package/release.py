"""Which release of mien this is."""

from functools import cache
from importlib.metadata import version


@cache
def release() -> str:
    return version("mien")
