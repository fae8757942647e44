"""What values a setting accepts."""

from __future__ import annotations


def limits(low: float, high: float) -> dict[str, tuple[float, float]]:
    """Field metadata: the values that a setting accepts, ends included."""
    return {"limits": (low, high)}
