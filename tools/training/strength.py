"""Model labels in time. A clip has one label, yet it starts at rest and only reaches an apex."""

from __future__ import annotations

import numpy as np

RESTING_STRENGTH = 0.25
MID_EXPRESSION = 0.65  # a first frame this far from rest, against the apex, is not at rest


def strengths(clips: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each frame's strength, 0 to 1, and whether it is at rest.

    `clips` are one person's, each as (frames, numbers that describe the face).
    """
    usual_start = np.median([clip[0] for clip in clips], axis=0)
    result = []
    for clip in clips:
        distance = np.linalg.norm(clip - usual_start, axis=1)
        starts_at_rest = distance[0] <= MID_EXPRESSION * distance.max()
        if starts_at_rest:
            distance = np.minimum(distance, np.linalg.norm(clip - clip[0], axis=1))
        strength = distance / max(float(np.quantile(distance, 0.9)), 1e-6)
        result.append((np.minimum(strength, 1), (strength < RESTING_STRENGTH) & starts_at_rest))
    return result
