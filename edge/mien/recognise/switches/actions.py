"""The levels of long blinks, winks, raised brows and an open mouth, against the person's rest."""

from __future__ import annotations

import math

from mien.face.geometry import LEFT_BROW, LEFT_EYE, MOUTH, RIGHT_BROW, RIGHT_EYE
from mien.face.levels import SHUT
from mien.face.observation import SETTLING, Observation
from mien.face.reading import Reading
from mien.recognise.rest.levels import RestingLevels
from mien.recognise.switches.blinks import Blinks
from mien.recognise.switches.board import Switchboard
from mien.recognise.switches.judge import Face, History
from mien.recognise.switches.switch import USUAL, to_share

# The changes from rest at which each action has its usual threshold.
BROW_RAISE = 0.025  # face widths
ONE_BROW = 0.8  # how much a brow counts that rises alone
MOUTH_GAP = 0.1  # face widths
LID_FALL = 0.62  # share of the way from this person's open eye to a shut one
WINK_FALL = 0.5  # the same of a winking eye, which is squeezed more than it is shut
WINK_LEAD = 0.35  # the same, of the winking eye over the other, which most people narrow too


class ActionRecogniser:
    def __init__(self, switches: Switchboard, t: float, first: Reading) -> None:
        self.blinks = Blinks(switches)
        self._switches, self._rest = switches, RestingLevels(t, first.levels)
        self._uncovered_at, self._were_open = -math.inf, False
        self._eyes_hidden: tuple[bool, ...] | None = None
        self._signals: tuple[float | None, ...] = (None,) * 6
        self.retune()

    def retune(self) -> None:
        names = "long_blink", "long_blink", "brow_raise", "brow_raise", "mouth_open"
        self._rest.fineness[:5] = [min(self._switches[n].threshold / USUAL, 1) for n in names]

    def update(self, observation: Observation, reading: Reading, history: History) -> None:
        t, hidden, now, switches = observation.t, observation.hidden, reading.levels, self._switches
        self._rest.update(t, now, hidden)
        rest = self._rest.levels
        left_lid = None if hidden[LEFT_EYE] else _share(now[0], rest[0])
        right_lid = None if hidden[RIGHT_EYE] else _share(now[1], rest[1])
        left_brow = None if hidden[LEFT_BROW] else (now[2] - rest[2]) * USUAL / BROW_RAISE
        right_brow = None if hidden[RIGHT_BROW] else (now[3] - rest[3]) * USUAL / BROW_RAISE
        gap = smile = None
        if not hidden[MOUTH]:
            gap = (now.mouth_gap - rest.mouth_gap) * USUAL / MOUTH_GAP
            smile = _share(
                (now.left_smile + now.right_smile) / 2, (rest.left_smile + rest.right_smile) / 2
            )
        self._signals = smile, gap, left_brow, right_brow, left_lid, right_lid
        lids, brows = (
            self._usable(t, hidden, left_lid, right_lid),
            _brow_level(left_brow, right_brow),
        )
        # An eye or a brow that cannot be seen is taken to do as the other does.
        left, right, left_brow, right_brow = *_both(*lids), *_both(left_brow, right_brow)
        cover = reading.coverage
        face = Face(
            left / LID_FALL,
            right / LID_FALL,
            left_brow / USUAL,
            right_brow / USUAL,
            (gap or 0.0) / USUAL,
            0.0 if smile is None else (now[5] + now[6] - rest[5] - rest[6]) / 2,
            max(now[0] * (lids[0] is not None), now[1] * (lids[1] is not None)),
            max(cover[k] * (not hidden[k]) for k in (*range(4), MOUTH)),
        )
        history.add_face(t, face)
        switches.set("brow_raise", t, brows)
        switches.set("mouth_open", t, gap)
        self._set_eyes(t, *lids)
        self.blinks.update(t, now, lids[0] is not None, lids[1] is not None)

    def signals(self) -> dict[str, float | None]:
        """From 0 at rest to 1, or None where the region is hidden."""
        names = "smile", "mouth_open", "left_brow", "right_brow", "left_eye", "right_eye"
        return dict(zip(names, map(to_share, self._signals), strict=True))

    def _usable(
        self, t: float, hidden: tuple[bool, ...], left: float | None, right: float | None
    ) -> tuple[float | None, float | None]:
        eyes, rest = hidden[LEFT_EYE : RIGHT_EYE + 1], self._rest.levels
        if eyes != (self._eyes_hidden or eyes):
            self._uncovered_at = t
        self._eyes_hidden = eyes
        if t - self._uncovered_at < SETTLING:
            return None, None
        # A lid that rests shut has nothing to signal with.
        return (
            None if rest.left_eye_closure > SHUT else left,
            None if rest.right_eye_closure > SHUT else right,
        )

    def _set_eyes(self, t: float, left: float | None, right: float | None) -> None:
        switches, level = self._switches, USUAL * min(_both(left, right)) / LID_FALL
        # Eyes that come into sight shut have given no command when they open.
        is_seen = left is not None or right is not None
        self._were_open = is_seen and (self._were_open or level < switches["long_blink"].threshold)
        switches.set("long_blink", t, level if self._were_open else None)
        switches.set("wink_left", t, _wink_level(left, right))
        switches.set("wink_right", t, _wink_level(right, left))


def _share(level: float, rest: float) -> float:
    """Of the way from rest to 1."""
    return (level - rest) / (1 - rest if rest < 0.8 else 0.2)


def _both(left: float | None, right: float | None) -> tuple[float, float]:
    return (right or 0.0) if left is None else left, (left or 0.0) if right is None else right


def _brow_level(left: float | None, right: float | None) -> float | None:
    if left is None or right is None:
        return right if left is None else left
    return max((left + right) / 2, ONE_BROW * max(left, right))


def _wink_level(own: float | None, other: float | None) -> float | None:
    if own is None or other is None:
        return None
    return USUAL * min(own / WINK_FALL, (own - other) / WINK_LEAD)
