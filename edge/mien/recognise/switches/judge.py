"""Whether a move was meant. A command is crisp, complete and stands alone, and the same shape in
talk or in a downward look does not. A small network tells them apart from the last two seconds."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.package import runtime
from mien.recognise.rest.baseline import PATIENCE

JUDGED = ("long_blink", "wink_left", "wink_right", "brow_raise", "mouth_open", "nod", "shake")
AGES = np.arange(31, -1, -1) / 15  # seconds before now of the samples that the network reads
RELAXATION = 2.5  # log odds that are let off when a threshold is halved


class Face(NamedTuple):
    """At one reading: 1 is the usual threshold of an action, and 0 is rest or hidden."""

    left_lid: float
    right_lid: float
    left_brow: float
    right_brow: float
    gap: float
    smile: float
    closure: float  # of the lids as they were read, with no rest taken off
    cover: float  # the most of a brow, an eye or the mouth


class Head(NamedTuple):
    """Degrees. Only their changes count, apart from `bowed` and `aside`."""

    yaw: float  # about the head's own axes
    pitch: float
    roll: float
    leftward: float  # the turns that would have moved the face as far as it went
    upward: float
    bowed: float  # from rest
    aside: float  # from the camera


CHANNELS = (*Face._fields, *Head._fields, "usual_lips", "usual_head", "usual_lead")
OWN = {  # the channels in which each move is made
    "long_blink": ("left_lid", "right_lid"),
    "wink_left": ("left_lid", "right_lid"),
    "wink_right": ("left_lid", "right_lid"),
    "brow_raise": ("left_brow", "right_brow"),
    "mouth_open": ("gap",),
    "nod": ("pitch", "upward"),
    "shake": ("yaw", "leftward"),
}


class Trace:
    """The last seconds of some numbers, and the usual speed of those at `watched`."""

    def __init__(self, width: int, watched: slice) -> None:
        self._samples: deque[tuple[float, ...]] = deque(maxlen=150)  # enough at 60 fps
        self._width, self._watched = width, watched
        self._way = self._seconds = 0.0

    def add(self, t: float, values: Sequence[float]) -> None:
        if self._samples:
            then, *last = self._samples[-1]
            kept = math.exp((then - t) / PATIENCE)
            self._way = kept * self._way + math.dist(values[self._watched], last[self._watched])
            self._seconds = kept * self._seconds + t - then
            # A change brings a sample on at once, so it has only just begun.
            if t - then > 1.6 * AGES[-2]:
                self._samples.append((t - AGES.item(-2), *last))
        self._samples.append((t, *values, self._way / (self._seconds + 1)))

    def sampled(self, t: float) -> tuple[np.ndarray, float]:
        """At AGES; and the usual speed before those, or a move would be held against itself."""
        times, *columns = np.array(self._samples or [(t, *[0.0] * self._width, 0.0)]).T
        rows = np.array([np.interp(t - AGES, times, column) for column in columns])
        return rows[:-1], rows[-1, 0]


class History:
    def __init__(self) -> None:
        self.face = Trace(len(Face._fields), slice(4, 5))
        self.head = Trace(len(Head._fields), slice(0, 3))
        self._lead = Trace(1, slice(0, 1))  # of one lid over the other, which glare makes restless

    def add_face(self, t: float, face: Face) -> None:
        self.face.add(t, face)
        self._lead.add(t, (face.left_lid - face.right_lid,))

    def window(self, t: float) -> np.ndarray:
        """(CHANNELS, AGES)."""
        traces = self.face, self.head, self._lead
        (face, head, _), unrest = zip(*(own.sampled(t) for own in traces), strict=True)
        head[:-2] -= head[:-2].mean(axis=1, keepdims=True)
        return np.vstack([face, head, np.outer(unrest, np.ones(len(AGES)))], dtype=np.float32)


class Judge:
    """Without a file, the shipped one."""

    def __init__(self, file: Path | None = None) -> None:
        self._graph = runtime.open_graph(file or runtime.model_file(None, runtime.JUDGE))
        self._channels = self._graph.get_inputs()[0].shape[0]  # format 3 lacks the last

    def is_meant(self, name: str, history: History, t: float, ease: float) -> bool:
        """`ease` is the usual threshold over the switch's own. Above 1, the move is taken to be
        that many times as large as it was, and less is asked of what surrounds it."""
        window, ease = history.window(t), max(ease, 1.0)
        window[[CHANNELS.index(channel) for channel in OWN[name]]] *= ease
        (log_odds,) = self._graph.run(["log_odds"], {"window": window[: self._channels]})
        return bool(log_odds[JUDGED.index(name)] > -RELAXATION * math.log2(ease))
