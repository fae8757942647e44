"""The levels of taught moves: how far the face has changed in each move's own direction."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from mien.face.observation import Observation
from mien.face.reading import Reading
from mien.recognise.rest.baseline import PATIENCE, PERIOD, Baseline
from mien.recognise.switches.board import Switchboard
from mien.recognise.switches.changes import NAMED, Move, Yardstick
from mien.recognise.switches.switch import USUAL

EFFORT = 0.25  # the share of the examples' size at which a move has its usual threshold
# Shares of the examples' own likeness between which a change comes to count as the move.
UNLIKE, ALIKE = 0.42, 0.8
# Examples made in one sitting are more alike than later showings will be, and unlike ones must
# not open a move to anything.
LEAST_LIKENESS, MOST_LIKENESS = 0.5, 0.65
STRAY_SMILE = 0.25  # a smile this much broader than the move's own makes it another thing
SMILE_GROWTH = 1.7  # other light and pose can make its own read so many times as broad
LEAST_IN_SIGHT = 0.5  # share of a move's size that must be left when regions are hidden
AVOIDANCE = 0.5  # how ordinary the changes in a user's own footage are taken to be
REST_MEMORY = 4.0  # seconds; short, since light and pose move the features too
CALM = 0.4  # of the threshold; nearer to a move than this, a face is not trusted to be at rest


class Detector:
    """One move, with one set of regions hidden."""

    def __init__(self, move: Move, yardstick: Yardstick, hidden: tuple[bool, ...]) -> None:
        known, change = ~np.isnan(move.change), np.nan_to_num(move.change)
        avoid = AVOIDANCE * np.nan_to_num(move.avoid)
        self._whitener = _shrunk(yardstick.whitener(known & yardstick.visible(hidden)), avoid)
        target = self._whitener @ change
        self.size = float(np.linalg.norm(target))
        whole = np.linalg.norm(_shrunk(yardstick.whitener(known), avoid) @ change)
        self.is_blind = not self.size > LEAST_IN_SIGHT * whole
        self._direction = target / (self.size or 1)
        self._likeness = min(max(move.likeness, LEAST_LIKENESS), MOST_LIKENESS)
        usable = known & yardstick.visible(hidden)
        smiles = map(NAMED.index, ("left_smile", "right_smile"))
        self._smiles = {side: max(float(change[side]), 0.0) for side in smiles if usable[side]}

    def match(self, change: np.ndarray) -> tuple[float, float]:
        """The level, which is negative for the move's opposite, and the cosine with the move."""
        white = self._whitener.dot(change)
        along = float(white.dot(self._direction))
        cosine = along / (math.sqrt(white.dot(white)) + 1e-9)
        belief = (abs(cosine) / self._likeness - UNLIKE) / (ALIKE - UNLIKE)
        effort = along / self.size
        for side, own in self._smiles.items():
            if (
                effort > 0
                and change.item(side) > SMILE_GROWTH * own * max(effort, 1.0) + STRAY_SMILE
            ):
                belief = 0.0
        return USUAL / EFFORT * effort * min(max(belief, 0.0), 1.0), cosine


class MoveRecogniser:
    def __init__(self, switches: Switchboard, moves: Sequence[Move], yardstick: Yardstick) -> None:
        self._switches, self._yardstick = switches, yardstick
        self.restart()
        self.retune(moves)

    def retune(self, moves: Sequence[Move]) -> None:
        self._moves = moves
        self._hidden: tuple[bool, ...] | None = None

    def restart(self) -> None:
        self._baseline: Baseline | None = None
        self._learned_at, self._credit = -math.inf, REST_MEMORY

    def update(self, observation: Observation, reading: Reading, pace: float) -> None:
        yardstick, switches = self._yardstick, self._switches
        sample = yardstick.measure(observation.pose, reading)
        if observation.hidden != self._hidden:
            self._hidden, self._visible = observation.hidden, yardstick.visible(observation.hidden)
            self._detectors = [Detector(move, yardstick, self._hidden) for move in self._moves]
        if self._baseline is None:
            self._baseline = Baseline(sample, REST_MEMORY / 2, REST_MEMORY)
        change = self._baseline.change(sample, self._visible)
        matches = {}
        for move, detector in zip(self._moves, self._detectors, strict=True):
            if detector.is_blind:
                switches.set(move.name, observation.t, None)
            else:
                matches[move.name] = detector.match(change)
        # Of moves that resemble each other, only the likeliest may begin.
        likeliest = max(matches, key=lambda name: matches[name][1], default=None)
        for name, (level, _) in matches.items():
            switches.set(name, observation.t, level, pace if name == likeliest else 0.0)
        dt = observation.t - self._learned_at
        if dt >= PERIOD:
            self._learned_at = observation.t
            reaches = [level / switches[name].threshold for name, (level, _) in matches.items()]
            self._learn(sample, reaches or [0.0], min(dt, 2 * PERIOD))

    def _learn(self, sample: np.ndarray, reaches: list[float], dt: float) -> None:
        """A move's opposite is not learned, or coming back from it would be the move.

        But if the face spends more time there than at its rest, it arrived making the move.
        """
        is_opposite = min(reaches) < -CALM and max(reaches) < CALM
        self._credit = min(self._credit + (-dt if is_opposite else dt), 2 * PATIENCE)
        if self._credit < 0:
            self.restart()
        elif self._baseline and not is_opposite:
            self._baseline.learn(sample, float(max(reaches) < CALM), dt, self._visible)


def _shrunk(whitener: np.ndarray, avoid: np.ndarray) -> np.ndarray:
    """The whitener that results when the rows of `avoid` count as ordinary changes too."""
    if not len(avoid):
        return whitener
    _, sizes, axes = np.linalg.svd(avoid @ whitener.T, full_matrices=False)
    return np.asarray(whitener - axes.T * (1 - (1 + sizes**2) ** -0.5) @ (axes @ whitener))
