"""`--events`, `--episodes` and `--misses`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from mien.events import Event, Miss
from mien.replay.progress import Tally
from mien.replay.table_file import TableFile, as_text, csv_line


@dataclass
class Episode:
    """An expression or a taught move, from its `begin` to its `end`. Times are seconds."""

    source: str
    face: int
    kind: str
    event_type: str
    start: float
    apex: float | None
    end: float
    duration: float
    confidence: float  # the highest of its events
    episode: str


def episodes_of(events: Iterable[Event]) -> list[Episode]:
    """In the order of their starts."""
    found: dict[str, Episode] = {}
    for e in events:
        if e.episode is None:
            continue
        first = Episode(e.source, e.face, e.kind, e.event_type, e.t, None, e.t, 0, 0, e.episode)
        episode = found.setdefault(e.episode, first)
        episode.end, episode.duration = e.t, round(e.t - episode.start, 3)
        episode.confidence = max(episode.confidence, e.confidence)
        if e.phase == "apex":
            episode.apex = e.t
    return list(found.values())


class EventsTable:
    COLUMNS: tuple[str, ...] = ("schema", *(field.name for field in fields(Event)))

    def __init__(self, path: Path, sources: Sequence[str] = ()) -> None:
        self._file = TableFile(path, self.COLUMNS, sources)

    def add_clip(self, source: str, tally: Tally) -> None:
        self._file.write("".join(map(self._line, self._records(source, tally))))

    def close(self) -> None:
        self._file.close()

    def _records(self, source: str, tally: Tally) -> Iterator[Mapping[str, Any]]:
        return (event.payload() for event in tally.events)

    def _line(self, record: Mapping[str, Any]) -> str:
        if not self._file.is_csv:
            return json.dumps(record) + "\n"
        cells = {**record, "source": as_text(record["source"])}
        values = map(cells.get, self.COLUMNS)
        return csv_line(" ".join(value) if isinstance(value, list) else value for value in values)


class EpisodesTable(EventsTable):
    COLUMNS = tuple(field.name for field in fields(Episode))

    def _records(self, source: str, tally: Tally) -> Iterator[Mapping[str, Any]]:
        return map(vars, episodes_of(tally.events))


class MissesTable(EventsTable):
    COLUMNS = ("source", *Miss._fields)

    def _records(self, source: str, tally: Tally) -> Iterator[Mapping[str, Any]]:
        return ({"source": source, **miss._asdict()} for miss in tally.misses)
