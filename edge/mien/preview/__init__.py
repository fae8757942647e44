"""The live page of `mien run --preview`."""

from mien.preview.server import Preview

__all__ = ["Preview"]
