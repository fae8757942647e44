"""The recordings that training and evaluation read, and the fold that each person falls in."""

from __future__ import annotations

import csv
import zlib
from dataclasses import dataclass
from pathlib import Path

FOLDS = 5
CLEAR_HIT_RATE = 0.7


@dataclass(frozen=True)
class Recording:
    """One clip or portrait."""

    path: Path
    collection: str  # pedfe, speech, portraits or own
    person: str
    label: str  # an expression, or neutral
    posed: bool = True
    hit_rate: float = 1.0  # share of the makers' raters who named the label

    @property
    def fold(self) -> int:
        digits = self.person.lstrip("s")
        return (int(digits) if digits.isdigit() else zlib.crc32(self.person.encode())) % FOLDS

    @property
    def clear(self) -> bool:
        return self.posed and self.hit_rate >= CLEAR_HIT_RATE

    @property
    def key(self) -> str:
        """Names this recording's files in a cache."""
        return f"{self.collection}-{self.path.stem}"


def pedfe(data: Path) -> list[Recording]:
    with (data / "pedfe/index.csv").open(newline="") as index:
        return [
            Recording(
                data / "pedfe" / row["file"],
                "pedfe",
                row["subject"],
                row["label"],
                row["type"] == "posed",
                float(row["hit_rate"]) / 100,
            )
            for row in csv.DictReader(index)
        ]


def speech(data: Path) -> list[Recording]:
    return [
        Recording(path, "speech", path.name.split("_")[0], "neutral")
        for path in sorted((data / "speech").glob("*.mp4"))
    ]


def portraits(data: Path) -> list[Recording]:
    labels = {"neutral": "neutral", "smile": "happiness"}
    return [
        Recording(path, "portraits", path.stem.split("_")[0], labels[path.stem.split("_")[1]])
        for path in sorted((data / "portraits").glob("*.jpg"))
    ]


def everything(data: Path) -> list[Recording]:
    return portraits(data) + speech(data) + pedfe(data)
