"""One face, from its detection to the end of its visit. mien.face.states has the transitions."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from mien.face import change, geometry
from mien.face.box import Box
from mien.face.follower import Follower
from mien.face.levels import SHUT
from mien.face.life import LifeWatch
from mien.face.observation import Observation
from mien.face.reading import Reading
from mien.face.shape_change import ShapeChange
from mien.face.states import TRANSITIONS, Signal, State

# Seconds in a state before it times out.
TIMEOUTS = {State.CANDIDATE: 3.0, State.WAITING: 3.0, State.LOST: 2.0}
TURNED_AWAY = 35.0  # degrees of yaw or pitch; whoever is lost like that, or asleep, is still there
TURNED_TIMEOUT = 6.0
PEEK = 0.25  # seconds between checks on a still face, and half those between snapshots
# Nearly every live face shows it within so many seconds. After that, a face is checked less often
# and must move so many times as far, since a picture has hours in which to seem to.
FIRST_CHANCE, CAUTION = 1.5, 2.0
# Seconds for which a face keeps its place against any other: after it has shifted, as a picture
# does that is then put down, and after it has changed shape or had its eyes shut, as none does.
SHIFT_CLAIM, SHAPE_CLAIM = 20.0, 3600.0
STIR = 0.05  # face widths
ALIKE = 0.65  # correlation of two patches of one face that has hardly moved


class Snapshot(NamedTuple):
    t: float
    box: Box
    thumbnail: np.ndarray
    reading: Reading


class Track:
    """`watch` is None if every face counts as live. Whoever knows sets `is_asleep`."""

    def __init__(self, follower: Follower, watch: LifeWatch | None, t: float) -> None:
        self.state = State.CANDIDATE if watch else State.WAITING
        self.follower, self.is_asleep = follower, False
        self._was_cut = False  # and so lost, since another face is in its place
        self.observation = replace(follower.observe(0, 0), reading=follower.reading)
        self.born = self.since = self._t = self._checked_at = t
        self.origin = self._stirred_box = self.box
        self._watch, self._needs_life = watch, watch is not None
        self._shape_change, self._claim_until = ShapeChange(), t + SHIFT_CLAIM
        self._earlier = deque([self.observation])
        # The older of the two is from before any cut that the follower was slow to notice.
        self._snapshots: deque[Snapshot] = deque(maxlen=2)

    @property
    def has_place(self) -> bool:
        return self.observation.face > 0

    @property
    def box(self) -> Box:
        """Where the face is, or was last seen."""
        return Box.of(self.observation.placement)

    @property
    def roll(self) -> float:
        return geometry.roll(self.observation.placement)

    @property
    def is_dormant(self) -> bool:
        return self._t > self._claim_until

    @property
    def paused_until(self) -> float:
        return self.follower.step.glance.paused_until if self.state is State.TRACKING else -math.inf

    def is_unchanged(self, grey: np.ndarray, t: float) -> bool:
        """Then this frame can be left out."""
        return self.state is State.TRACKING and self.follower.step.glance.is_same(grey, t)

    def update(
        self, grey: np.ndarray, t: float, economy: bool, must_read: bool = False
    ) -> Follower | None:
        """Gives up its follower if that has come to hold another face, which must prove life."""
        if self.state is State.STILL:
            if t - self._t < PEEK:
                return None
            self._t = t
            self._look_for_life(grey, reading := self.follower.peek(grey))
            if self.state is State.STILL:
                self._keep(replace(self.observation, t=t, shift=(0.0, 0.0), reading=reading))
                return None
        self._t = t
        stranger = None if self.state is State.LOST else self._follow(grey, economy, must_read)
        if self.state is State.LOST:
            self.observation = _out_of_sight(self.observation, t)
        if self.state in TIMEOUTS and t - self.since > self._timeout():
            self.transition(Signal.TIMEOUT)
        return stranger

    def transition(self, signal: Signal) -> None:
        state = TRANSITIONS[self.state].get(signal)
        if state is not None:
            self.state, self.since = state, self._t

    def lose_sight(self) -> None:
        self.transition(Signal.NO_FACE if self.has_place else Signal.DROP)
        self.observation = _out_of_sight(self.observation, self._t)

    def place(self, face: int, grey: np.ndarray) -> None:
        """Begin a visit, which is handed all that was seen while the face waited."""
        self.transition(Signal.PLACE)
        *earlier, now = (replace(seen, face=face) for seen in self._earlier)
        self.observation, self._watch = replace(now, earlier=earlier), None
        self._earlier.clear()
        for seen in earlier:
            self._renew_claim(seen.reading)
        self._take_snapshot(grey)

    def is_continued_by(self, found: Track) -> bool:
        """Whether a face that has shown no life is this lost one: it looks as this did before it
        went out of sight, or it is this sleeper. A portrait that was behind it is neither."""
        reading = found.follower.reading
        return self._looks_like(reading) or (self.is_asleep and _has_shut_eyes(reading))

    def resume(self, found: Track) -> None:
        """Go on as the face that another track has found. If it looks different, after a cut."""
        last, was_here = self.observation, self._snapshots[0].box.resembles(self.box)
        is_same = self._looks_like(found.follower.reading)
        is_cut = not is_same and (self._was_cut or self.follower.has_jumped or not was_here)
        follower = self.follower = found.follower
        self._was_cut = False
        seen = follower.observe(last.face, last.cuts + is_cut)
        self.observation = replace(seen, shift=(0.0, 0.0), reading=follower.reading)
        self.transition(Signal.FOUND)
        found.transition(Signal.DROP)

    def saw_arrive(self, grey: np.ndarray, box: Box) -> bool:
        """Whether the face at `box` is new there since this one was last seen: no bystander."""
        return change.is_new_at(self._snapshots[0].thumbnail, grey, box)

    def _looks_like(self, reading: Reading) -> bool:
        return any(_likeness(reading, own.reading) > ALIKE for own in self._snapshots)

    def _follow(self, grey: np.ndarray, economy: bool, must_read: bool) -> Follower | None:
        last, follower = self.observation, self.follower
        signal = follower.update(grey, self._t, economy, must_read)
        is_cut = signal is Signal.CUT
        if is_cut and last.face and self._needs_life and not self._looks_like(follower.reading):
            self.transition(Signal.NO_FACE)
            self._was_cut = True
            return follower
        self.transition(signal)
        if signal is Signal.NO_FACE:
            return None
        now = self.observation = follower.observe(last.face, last.cuts + is_cut)
        if not last.face:
            self._keep(now)
            if self.state is State.CANDIDATE:
                self._look_for_life(grey, now.reading)
            return None
        if self._claim_until < self._t + SHAPE_CLAIM / 2:
            self._renew_claim(now.reading)
        if self._t - self._snapshots[-1].t >= 2 * PEEK:
            self._take_snapshot(grey)
        return None

    def _renew_claim(self, reading: Reading | None) -> None:
        if reading and (_has_shut_eyes(reading) or self._shape_change.is_shown(reading)):
            self._claim_until = self._t + SHAPE_CLAIM

    def _look_for_life(self, grey: np.ndarray, reading: Reading | None) -> None:
        is_new = self._t - self.born < FIRST_CHANCE
        if not self._watch or not (is_new or reading or self._t - self._checked_at > PEEK / 3):
            return
        self._checked_at = self._t
        if signal := self._watch.check(grey, self._t, 1 if is_new else CAUTION, reading):
            self.transition(signal)

    def _keep(self, observation: Observation) -> None:
        earlier = self._earlier
        earlier.append(observation)
        while observation.t - earlier[0].t > TIMEOUTS[State.CANDIDATE] or not earlier[0].reading:
            earlier.popleft()

    def _timeout(self) -> float:
        is_turned = max(map(abs, self.observation.pose[:2])) > TURNED_AWAY
        if self.state is State.LOST and (is_turned or self.is_asleep):
            return TURNED_TIMEOUT
        return TIMEOUTS[self.state]

    def _take_snapshot(self, grey: np.ndarray) -> None:
        box, reading = self.box, self.follower.reading
        if self._snapshots and not self.follower.looks_clear:  # a cover is not what it looks like
            reading = self._snapshots[-1].reading
        self._snapshots.append(Snapshot(self._t, box, change.thumbnail(grey), reading))
        if box.distance(self._stirred_box) > STIR:
            self._stirred_box = box
            self._claim_until = max(self._claim_until, self._t + SHIFT_CLAIM)


def _has_shut_eyes(reading: Reading) -> bool:
    lids = zip(reading.levels[:2], reading.coverage[geometry.LEFT_EYE :], strict=False)
    return any(closure > SHUT and cover < 0.5 for closure, cover in lids)


def _likeness(one: Reading, other: Reading) -> float:
    """Of the two patches' detail, with the light taken out."""
    views: list[np.ndarray] = []
    for reading in (one, other):
        patch = reading.image + np.float32(4)
        views.append(cv2.GaussianBlur(patch, (0, 0), 1.2) / cv2.GaussianBlur(patch, (0, 0), 5))
    return float(
        cv2.matchTemplate(views[0][8:88, 12:84], views[1][10:86, 14:82], cv2.TM_CCOEFF_NORMED).max()
    )


def _out_of_sight(last: Observation, t: float) -> Observation:
    hidden, motion = (True,) * len(last.hidden), np.zeros_like(last.motion)
    return Observation(t, last.face, last.placement, last.pose, hidden, motion, cuts=last.cuts)
