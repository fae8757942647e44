"""Which face gets a place: a lost one's, a free one, or that of a face with less claim to it.

A place's number names a visit and not a person. A face that comes back into sight is matched to
its visit by where it is and how large, and nothing of it is kept once the visit has ended.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from mien.face.box import SAME_FACE, Box, counts_at
from mien.face.settings import FaceSettings
from mien.face.states import Signal, State
from mien.face.track import Track

WITHIN_REACH = 3.0  # face widths that a face may get during a blurred frame or a jolt of the camera
PASSING = 1.0  # face widths a second; nobody takes over a place at more than this
NEARER = 1.25  # one face's width over another's
# Seconds from a face's detection.
PROOF_TIME = 0.3  # in which most live faces have shown it, and whether they are passing
RIVAL_TIME = 1.5  # before it takes the place of a face that is in sight


class Places:
    def __init__(self, settings: FaceSettings) -> None:
        self.settings = settings
        self.held: list[Track] = []  # the main face first
        self.others: list[Track] = []  # without a place
        self._numbers = itertools.count(1)

    @property
    def free(self) -> int:
        return self.settings.max_faces - len(self.held)

    def lost(self) -> list[Track]:
        return [track for track in self.held if track.state is State.LOST]

    def wanted_width(self) -> float:
        """How wide a new face must be to stand a chance of a place. Infinite if none does."""
        if self.free > 0:
            return 0.0
        return min(map(self._width_to_displace, self.held))

    def are_spoken_for(self, t: float) -> bool:
        """Whether new faces that are about to prove live will fill every place."""
        fresh = [t - track.born < PROOF_TIME for track in self.others]
        return bool(fresh) and all(fresh) and len(fresh) >= self.free + len(self.lost()) > 0

    def assign(self, grey: np.ndarray, t: float) -> None:
        if self._is_settled():
            return
        self._drop_misfits(grey.shape)
        for track in sorted(self.others, key=lambda track: -track.box.width):
            self._seat(track, grey, t)
            self.held = [own for own in self.held if own.state is not State.ENDED]
        if self.settings.prefer == "nearest" and self.held:
            nearest = max(self.held, key=lambda track: track.box.width)
            if nearest.box.width > NEARER * self.held[0].box.width:
                self.held.sort(key=lambda track: track is not nearest)
        self.others = [track for track in self.others if not track.has_place]
        if self.wanted_width() == math.inf:
            for track in self.others:
                track.transition(Signal.DROP)
        self.others = [track for track in self.others if track.state is not State.ENDED]

    def _is_settled(self) -> bool:
        """As on nearly every frame: there is at most one face, and nothing to hold against it."""
        if self.others or len(self.held) > 1:
            return False
        if self.settings.ignore_zones or self.settings.only_zones:
            return not self.held
        return not self.held or self.held[0].state is not State.ENDED

    def _drop_misfits(self, shape: tuple[int, ...]) -> None:
        """Faces outside the zones, and the later of two tracks that have ended up on one face."""
        for track in self.held[self.settings.max_faces :]:
            track.transition(Signal.DROP)
        boxes: list[Box] = []
        for track in self.held + self.others:
            if track.state in (State.LOST, State.ENDED):
                continue
            box = track.box
            is_double = any(box.distance(other) < SAME_FACE for other in boxes)
            if is_double or not counts_at(box.centre, shape, self.settings):
                track.lose_sight()
            else:
                boxes.append(box)
        self.held = [track for track in self.held if track.state is not State.ENDED]

    def _seat(self, track: Track, grey: np.ndarray, t: float) -> None:
        box, age, is_live = track.box, t - track.born, track.state is State.WAITING
        lost = min(self.lost(), key=lambda own: own.box.distance(box), default=None)
        reach = WITHIN_REACH if lost and lost.is_asleep else SAME_FACE  # a sleeper turns over
        is_back = lost and track.born >= lost.since and lost.box.resembles(box, reach)
        is_there = lost and lost.box.resembles(box)
        if lost and ((is_there and is_live) or (is_back and lost.is_continued_by(track))):
            lost.resume(track)
            return
        if not is_live or self._yields_to_larger(track, t):
            return
        has_stopped = box.distance(track.origin) < PASSING * age
        if lost and lost.saw_arrive(grey, box):
            # One face vanished as another appeared: it moved abruptly, or the picture was cut.
            if not has_stopped:
                return
            if lost.box.resembles(box, WITHIN_REACH):
                lost.resume(track)
                return
            weakest = lost
        else:
            weakest = min(self.held, key=self._width_to_displace, default=track)
            is_rival = age > RIVAL_TIME and has_stopped and weakest.state is not State.LOST
            if self.free <= 0 and not (is_rival and box.width > self._width_to_displace(weakest)):
                return
        if self.free <= 0:
            weakest.transition(Signal.DROP)
        track.place(next(self._numbers), grey)
        self.held.append(track)

    def _yields_to_larger(self, track: Track, t: float) -> bool:
        """Of faces that were found together, the largest should be the main one."""
        return any(
            other.state is State.CANDIDATE
            and t - other.born < PROOF_TIME
            and other.box.width > track.box.width
            for other in self.others
        )

    def _width_to_displace(self, track: Track) -> float:
        if track.state is State.LOST or track.is_dormant:
            return 0.0
        return NEARER * track.box.width if self.settings.prefer == "nearest" else math.inf
