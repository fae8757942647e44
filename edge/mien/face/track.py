"""One face, from its detection to the end of its visit. mien.face.states has the transitions."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mien.face import change
from mien.face.box import Box
from mien.face.follower import Follower
from mien.face.life import LifeWatch
from mien.face.observation import Observation
from mien.face.states import TRANSITIONS, Signal, State

# Seconds in a state before it times out.
TIMEOUTS = {State.CANDIDATE: 3.0, State.WAITING: 3.0, State.LOST: 2.0}
TURNED_AWAY = 35.0  # degrees of yaw or pitch; whoever is lost like that is still there
TURNED_TIMEOUT = 6.0
GLANCE = 0.25  # seconds between checks on a still face, and half those between snapshots
# Nearly every live face shows it within so many seconds. After that, a face is checked less often
# and must move so many times as far, since a picture has hours in which to seem to.
FIRST_CHANCE, CAUTION = 1.5, 2.0
# A live face that for so many seconds neither shifts nor blinks may be a picture that was put down.
DORMANT_AFTER = 20.0
STIR, BLINK = 0.05, 0.2  # face widths, and eye closure from one reading to the next


class Snapshot(NamedTuple):
    t: float
    box: Box
    thumbnail: np.ndarray


class Track:
    """`watch` is None if every face counts as live."""

    def __init__(self, follower: Follower, watch: LifeWatch | None, t: float) -> None:
        self.state = State.CANDIDATE if watch else State.WAITING
        self.follower = follower
        self.observation = follower.observe(0, 0)
        self.born = self.since = self._t = self._checked_at = self._stirred_at = t
        self.origin = self._stirred_box = self.box
        self._watch = watch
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
    def is_dormant(self) -> bool:
        return self._t - self._stirred_at > DORMANT_AFTER

    @property
    def was_passing(self) -> bool:
        return not self._snapshots[0].box.resembles(self.box)

    def update(self, grey: np.ndarray, t: float, economy: bool) -> None:
        if self.state is State.STILL:
            if t - self._t < GLANCE:
                return
            self._t = t
            self._look_for_life(grey)
            if self.state is State.STILL:
                self._keep(replace(self.observation, t=t, shift=(0.0, 0.0)))
                return
        self._t = t
        if self.state is not State.LOST:
            self._follow(grey, economy)
        if self.state is State.LOST:
            self.observation = _out_of_sight(self.observation, t)
        if self.state in TIMEOUTS and t - self.since > self._timeout():
            self.transition(Signal.TIMEOUT)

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
        self._take_snapshot(grey)

    def resume(self, found: Track) -> None:
        """Go on as the face that another track has found."""
        last, is_cut = self.observation, self.follower.has_jumped
        self.follower = found.follower
        self.observation = self.follower.observe(last.face, last.cuts + is_cut)
        self.transition(Signal.FOUND)
        found.transition(Signal.DROP)

    def saw_arrive(self, grey: np.ndarray, box: Box) -> bool:
        """Whether the face at `box` is new there since this one was last seen: no bystander."""
        return change.is_new_at(self._snapshots[0].thumbnail, grey, box)

    def _follow(self, grey: np.ndarray, economy: bool) -> None:
        last, signal = self.observation, self.follower.update(grey, self._t, economy)
        self.transition(signal)
        if signal is Signal.NO_FACE:
            return
        now = self.observation = self.follower.observe(
            last.face, last.cuts + (signal is Signal.CUT)
        )
        if not last.face:
            self._keep(now)
            if self.state is State.CANDIDATE:
                self._look_for_life(grey)
            return
        if self._t - self._snapshots[-1].t >= 2 * GLANCE:
            self._take_snapshot(grey)

    def _look_for_life(self, grey: np.ndarray) -> None:
        is_new = self._t - self.born < FIRST_CHANCE
        if not self._watch or not (is_new or self._t - self._checked_at > GLANCE / 3):
            return
        self._checked_at = self._t
        signal = self._watch.check(grey, self._t, 1 if is_new else CAUTION, self.follower.reading)
        if signal:
            self.transition(signal)

    def _keep(self, observation: Observation) -> None:
        self._earlier.append(observation)
        while observation.t - self._earlier[0].t > TIMEOUTS[State.CANDIDATE]:
            self._earlier.popleft()

    def _timeout(self) -> float:
        if self.state is State.LOST and max(map(abs, self.observation.pose[:2])) > TURNED_AWAY:
            return TURNED_TIMEOUT
        return TIMEOUTS[self.state]

    def _take_snapshot(self, grey: np.ndarray) -> None:
        box = self.box
        self._snapshots.append(Snapshot(self._t, box, change.thumbnail(grey)))
        if box.distance(self._stirred_box) > STIR:
            self._stirred_at, self._stirred_box = self._t, box


def _out_of_sight(last: Observation, t: float) -> Observation:
    hidden, motion = (True,) * len(last.hidden), np.zeros_like(last.motion)
    return Observation(t, last.face, last.placement, last.pose, hidden, motion, cuts=last.cuts)
