"""Makes a move from its examples, tries it, and keeps it only if it stands apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mien import moves
from mien.errors import MienError
from mien.face.geometry import REGIONS
from mien.face.observation import Observation
from mien.recognise.switches.changes import NAMED, Move, Yardstick
from mien.recognise.switches.controls import Controls
from mien.recognise.switches.judge import Judge
from mien.recognise.switches.taught import Detector
from mien.recognise.talking import Talking
from mien.teaching.examples import average, changes_in, find_examples
from mien.tuning import Tuning

Footage = Sequence[Observation]

CLEAR = (False,) * len(REGIONS)
ENOUGH_EXAMPLES = 3
LEAST_READINGS = 2
MOST_TALK = 0.35  # the mean level of talking in the takes
LEAST_SIZE = 2.5  # in ordinary changes
LEAST_NAMED_SIZE = 3.0  # the same by the named measures alone, to do without the features
LEAST_LIKENESS = 0.3
LONE_LIKENESS = 0.8  # taken for a move that was shown once
MOST_OVERLAP = 0.85  # cosine with another move
MOST_AVOIDED = 4  # changes from the footage without the move
NEAR = 0.3  # the level that such a change must reach to need avoiding


@dataclass(frozen=True)
class Verdict:
    """How well a move stands apart."""

    move: Move
    examples: int
    size: float  # in ordinary changes
    nearest: str | None  # of the other moves
    overlap: float  # the cosine with that one
    rest_seconds: float

    def __str__(self) -> str:
        count = f"{self.examples} example{'s' * (self.examples != 1)}"
        lines = [
            f"Learned {self.move.name} from {count}.",
            f"Apart from rest: {self.size:.1f} times an ordinary change (it needs {LEAST_SIZE:g}).",
        ]
        if self.examples > 1:
            likeness = self.move.likeness
            lines += [f"The examples are {likeness:.0%} alike (they need {LEAST_LIKENESS:.0%})."]
        if self.nearest:
            overlap = f"{max(self.overlap, 0):.0%} alike (the limit is {MOST_OVERLAP:.0%})"
            lines += [f"Apart from the other moves: the nearest is {self.nearest}, {overlap}."]
        if self.rest_seconds:
            lines += [f"It never fired in {self.rest_seconds:.0f} s without the move."]
        if self.examples < ENOUGH_EXAMPLES:
            lines += [f"It will be found more surely if you show it {ENOUGH_EXAMPLES} times."]
        return "\n".join(lines)


def teach(
    name: str, takes: Sequence[Footage], rests: Sequence[Footage], tuning: Tuning, folder: Path
) -> Verdict:
    """Learn a move and store it, in place of any of that name. Raises MienError if it is refused.

    Each of `takes` starts at rest and shows the move once or more. `rests` do not show it.
    """
    check_room(name, folder)
    yardstick = Yardstick.of(tuning.expressions.model)
    others, _ = moves.read_folder(replace(tuning, taught=replace(tuning.taught, folder=folder)))
    verdict = learn(name, takes, rests, [move for move in others if move.name != name], yardstick)
    moves.save(folder, verdict.move, yardstick)
    return verdict


def check_room(name: str, folder: Path) -> None:
    """Raises MienError if no move of this name can be kept in the folder."""
    try:
        moves.check_name(name)
    except ValueError as error:
        raise MienError(f"the move's name {name!r} {error}") from None
    if len({name, *moves.names_in(folder)}) > moves.MAX_MOVES:
        raise MienError(f"{folder}: holds {moves.MAX_MOVES} moves, which is the most; remove one")


def learn(
    name: str,
    takes: Sequence[Footage],
    rests: Sequence[Footage],
    others: Sequence[Move],
    yardstick: Yardstick,
) -> Verdict:
    rests = [rest for rest in rests if _readings(rest)]
    if not takes or min(map(_readings, takes)) < LEAST_READINGS:
        raise _refusal(name, "a take shows no face", "face the camera in good light")
    if np.mean([_talk(take) for take in takes]) > MOST_TALK:
        raise _refusal(name, "the lips move as in talk", "hold it for a second, and do not speak")
    found = find_examples([changes_in(take, yardstick) for take in takes], yardstick)
    if not all(found):
        raise _refusal(name, "a take shows no move", "start each at rest, then hold the move")
    examples = np.array([example for take in found for example in take])
    change = average(examples)
    move = _make(name, change, examples, yardstick)
    size = Detector(move, yardstick, CLEAR).size
    if size < LEAST_SIZE:
        how = f"it is {size:.1f} times an ordinary change, and needs {LEAST_SIZE:g}"
        raise _refusal(name, f"it is too like rest ({how})", "start at rest, and make it larger")
    if move.likeness < LEAST_LIKENESS:
        how = f"they are {max(move.likeness, 0):.0%} alike, and need {LEAST_LIKENESS:.0%}"
        raise _refusal(name, f"its examples differ ({how})", "make it the same way each time")
    overlap, nearest = max(
        [(_overlap(move, other, yardstick), other.name) for other in others], default=(0.0, None)
    )
    if overlap > MOST_OVERLAP:
        cure = f"choose another move, or remove {nearest}"
        raise _refusal(name, f"it is too like {nearest} ({overlap:.0%} alike)", cure)
    move = _avoiding(move, rests, yardstick)
    is_lost = Detector(move, yardstick, CLEAR).size < LEAST_SIZE
    if is_lost or any(count_showings(move, rest, yardstick) for rest in rests):
        raise _refusal(name, "it also shows in the footage without it", "choose a rarer move")
    if 2 * sum(count_showings(move, take, yardstick) > 0 for take in takes) < len(takes):
        raise _refusal(name, "it does not fire in its own takes", "hold it for a second")
    move = replace(move, is_portable=_is_portable(move, rests, yardstick))
    seconds = sum(rest[-1].t - rest[0].t for rest in rests)
    return Verdict(move, len(examples), size, nearest, overlap, seconds)


def count_showings(move: Move, footage: Footage, yardstick: Yardstick) -> int:
    """How often the move begins, with default settings."""
    count, controls, face, judge = 0, None, None, Judge()
    for seen in footage:
        if controls is None or seen.face != face:
            controls, face = Controls(Tuning(), judge, seen), seen.face
            controls.retune(Tuning(), [move], yardstick)
        count += sum(finding.phase == "begin" for finding in controls.update(seen))
    return count


def _readings(footage: Footage) -> int:
    return sum(seen.reading is not None for seen in footage)


def _talk(footage: Footage) -> float:
    talking, total = Talking(), 0.0
    for seen in footage:
        if seen.reading:
            talking.update(seen, seen.reading)
        total += talking.level
    return total / len(footage)


def _make(name: str, change: np.ndarray, examples: np.ndarray, yardstick: Yardstick) -> Move:
    likeness = LONE_LIKENESS
    if len(examples) > 1:
        whites = np.nan_to_num(examples) @ yardstick.whitener(~np.isnan(change)).T
        likeness = float(np.mean([_cosine(white, whites.sum(axis=0) - white) for white in whites]))
    return Move(name, change, likeness, np.empty((0, len(change)), np.float32))


def _avoiding(move: Move, rests: Sequence[Footage], yardstick: Yardstick) -> Move:
    """Learn to tell the move from the changes in `rests` that come near it."""
    if not rests:
        return move
    changes = np.nan_to_num(np.vstack([changes_in(rest, yardstick) for rest in rests]))
    for _ in range(MOST_AVOIDED):
        detector = Detector(move, yardstick, CLEAR)
        levels = [0.0 if detector.is_blind else detector.match(change)[0] for change in changes]
        if max(levels) < NEAR:
            break
        move = replace(move, avoid=np.vstack([move.avoid, changes[np.argmax(levels)]]))
    return move


def _is_portable(move: Move, rests: Sequence[Footage], yardstick: Yardstick) -> bool:
    named = replace(
        move, change=np.where(np.arange(yardstick.size) < len(NAMED), move.change, np.nan)
    )
    if Detector(named, yardstick, CLEAR).size < LEAST_NAMED_SIZE:
        return False
    return not any(count_showings(named, rest, yardstick) for rest in rests)


def _overlap(one: Move, other: Move, yardstick: Yardstick) -> float:
    whitener = yardstick.whitener(~np.isnan(one.change + other.change))
    return _cosine(whitener @ np.nan_to_num(one.change), whitener @ np.nan_to_num(other.change))


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))


def _refusal(name: str, cause: str, cure: str) -> MienError:
    return MienError(f"{name} was not learned: {cause}; {cure}")
