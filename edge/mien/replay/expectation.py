"""`--expect`: a run's events against a table's."""

from __future__ import annotations

import difflib
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mien.errors import MienError
from mien.events import EVENT_TYPES, EXPRESSIONS, PRESENCE, Event
from mien.replay.expected import Expected, read_expected
from mien.replay.progress import Tally, plural

DEFAULT_TOLERANCE = 0.5  # seconds
NEAR = 2.0  # seconds past the tolerance within which an event is late or early, and not another
MAX_LISTED = 50
UNMARKED = (*PRESENCE, "blink")  # nobody types these, unless they are what is being tested


class Score(NamedTuple):
    expected: Counter[str]
    found: Counter[str]
    matched: Counter[str]


class Expectation:
    """Compares each clip as it ends."""

    def __init__(
        self, path: Path, sources: Sequence[str], tolerance: float, moves: Collection[str] = ()
    ) -> None:
        self.differences = 0
        self._path, self._tolerance = path, tolerance
        self._listed: list[str] = []
        self._score = Score(Counter(), Counter(), Counter())
        table = read_expected(path)
        self._scope = table.scope
        self._types = {row.event_type for row in table.rows}
        self._phases = {"begin", *(row.phase for row in table.rows)}
        self._rows: dict[str, list[Expected]] = defaultdict(list)  # by clip
        self._played: set[str] = set()
        clips = _assign({row.source for row in table.rows}, sources, path)
        known = [*(name for names in EVENT_TYPES.values() for name in names), *moves]
        for row in table.rows:
            if row.event_type not in known and table.scope == "typed":
                raise _unknown_type(path, row, known)
            if row.event_type in (*EXPRESSIONS, *moves):
                row = row._replace(phase=row.phase or "begin")
            elif row.event_type in known:
                row = row._replace(phase=None)
            self._rows[clips[row.source]].append(row)

    def add_clip(self, source: str, tally: Tally) -> None:
        self._played.add(source)
        rows, found = self._rows.get(source, []), list(filter(self._is_compared, tally.events))
        self._score.expected.update(row.event_type for row in rows)
        self._score.found.update(event.event_type for event in found)
        matched, rows, found = _pair(rows, found, self._tolerance)
        self._score.matched.update(row.event_type for row, _ in matched)
        near, rows, found = _pair(rows, found, self._tolerance + NEAR)
        differences = [(row.t, _untimely(row, event)) for row, event in near]
        differences += [(row.t, f"missing: {_title(row)} (line {row.line})") for row in rows]
        differences += [(event.t, f"extra: {_title(event)}") for event in found]
        for _, words in sorted(differences):
            self._differ(f"{source}: {words}")

    def close(self) -> None:
        """It writes no file."""

    def conclude(self) -> list[str]:
        """The lines of the report. Call it once, after the last clip."""
        for source in sorted(self._rows.keys() - self._played):
            rows = self._rows[source]
            self._score.expected.update(row.event_type for row in rows)
            self._differ(f"{source}: missing: {plural(len(rows), 'event')}, as it was not played")
        unlisted = self.differences - len(self._listed)
        verdict = plural(self.differences, "difference") if self.differences else "no difference"
        return [
            *self._listed,
            *([f"and {unlisted} more"] if unlisted else []),
            *self._scores(),
            f"{verdict} from {self._path}, within {self._tolerance:g} s",
        ]

    def _is_compared(self, event: Event) -> bool:
        if self._scope == "events":
            return True
        if event.phase:
            return event.phase in self._phases
        if event.event_type in self._types:
            return True
        return self._scope == "typed" and event.event_type not in UNMARKED

    def _differ(self, words: str) -> None:
        self.differences += 1
        if len(self._listed) < MAX_LISTED:
            self._listed.append(words)

    def _scores(self) -> Iterator[str]:
        def share(part: int, whole: int) -> str:
            return f"{part / whole:.3f}" if whole else "-"

        def line(name: str, *cells: object) -> str:
            return f"{name:<{width}}" + "".join(f"{cell:>11}" for cell in cells)

        def scored(name: str, expected: int, found: int, matched: int) -> str:
            shares = share(matched, found), share(matched, expected)
            return line(name, expected, found, matched, *shares)

        names = sorted(self._score.expected + self._score.found)
        width = max(map(len, ["event_type", *names]))
        yield line("event_type", *Score._fields, "precision", "recall")
        for name in names:
            yield scored(name, *(counts[name] for counts in self._score))
        yield scored("all", *(counts.total() for counts in self._score))


def _pair(
    rows: list[Expected], events: list[Event], tolerance: float
) -> tuple[list[tuple[Expected, Event]], list[Expected], list[Event]]:
    """As many pairs as there can be, then the rows and the events that are left over."""
    waiting: dict[tuple[str, str | None], list[Event]] = defaultdict(list)
    for event in events:
        waiting[event.event_type, event.phase].append(event)
    pairs, unpaired = [], []
    reach = tolerance + 1e-6  # so that rounding decides nothing
    # In the order of time, each row takes the earliest event that it can. Named faces go first.
    for row in sorted(rows, key=lambda row: (row.face is None, row.t)):
        same = waiting[row.event_type, row.phase]
        first = bisect_left(same, row.t - reach, key=_time)
        last = bisect_right(same, row.t + reach, key=_time)
        place = next((k for k in range(first, last) if row.face in (None, same[k].face)), None)
        if place is None:
            unpaired.append(row)
        else:
            pairs.append((row, same.pop(place)))
    return pairs, unpaired, sorted(chain.from_iterable(waiting.values()), key=_time)


def _time(event: Event) -> float:
    return event.t


def _title(event: Event | Expected) -> str:
    phase = f" {event.phase}" if event.phase else ""
    face = f" of face {event.face}" if event.face else ""
    return f"{event.event_type}{phase}{face} at {event.t:.2f} s"


def _untimely(row: Expected, event: Event) -> str:
    word = "late" if event.t > row.t else "early"
    return (
        f"{word} by {abs(event.t - row.t):.2f} s: {_title(event)}, "
        f"expected at {row.t:.2f} s (line {row.line})"
    )


def _unknown_type(path: Path, row: Expected, known: list[str]) -> MienError:
    close = difflib.get_close_matches(row.event_type, known, 1)
    cure = f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"
    return MienError(f"{path}: line {row.line}: {row.event_type!r} is no event type; {cure}")


def _assign(names: set[str | None], sources: Sequence[str], path: Path) -> dict[str | None, str]:
    """The clip for each name in the table: the one whose path ends most like it."""
    clips = set(sources)
    if len(clips) == 1 and len(names - {None}) <= 1:  # it may have been renamed or converted
        return dict.fromkeys(names, sources[0])
    if None in names:
        raise MienError(f"{path}: with several clips, every row needs a source; add that column")
    endings: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for clip in clips:
        *folders, file = _parts(clip)
        for parts in ((*folders, file), (*folders, PurePosixPath(file).stem)):
            for start in range(len(parts)):
                endings[parts[start:]].add(clip)
    assigned: dict[str | None, str] = {}
    likeness: dict[str, int] = defaultdict(int)  # of each clip to its best name, in parts
    fits = {name: _best_fit(name, endings) for name in filter(None, names)}
    for length, found in fits.values():
        for clip in found:
            likeness[clip] = max(likeness[clip], length)
    for name, (length, found) in fits.items():
        # a/1.mp4 is not b/1.mp4, if the table knows that one too.
        found = [name] if name in clips else [clip for clip in found if likeness[clip] == length]
        if len(found) > 1:
            raise MienError(f"{path}: {name} could be {found[0]} or {found[1]}; add its folder")
        assigned[name] = found[0] if found else name
    return assigned


def _best_fit(name: str, endings: dict[tuple[str, ...], set[str]]) -> tuple[int, list[str]]:
    parts = _parts(name)
    ending = next((parts[k:] for k in range(len(parts)) if parts[k:] in endings), ())
    return len(ending), sorted(endings.get(ending, ()))


def _parts(name: str) -> tuple[str, ...]:
    """Alike on every system."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return tuple(part for part in re.split(r"[/\\]+", plain) if part not in ("", ".")) or (".",)
