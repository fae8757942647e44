"""The recordings that training and evaluation read, and the fold that each person falls in."""

from __future__ import annotations

import csv
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

FOLDS = 5
CLEAR_HIT_RATE = 0.7
WITHOUT_MESSAGES = "without-messages"  # the folder of the control models
PAD = 48  # pixels round a photograph, which is cropped too tightly for a detector

ELSEWHERE = "testimony", "vlogs", "commands"
COMMANDS = {  # model-labelled
    "moves/long_blink.mp4": "long_blink@0.5-2.5",
    "moves/brow_raise.mp4": "brow_raise@1.2-3",
    "everyday/webcam_long.mp4": "brow_raise@2.5-3;brow_raise@4.5-6.5;mouth_open@4.5-6.5;"
    "mouth_open@11.5-12;mouth_open@13.5-14.5",
    "everyday/webcam_short.mp4": "brow_raise@1.6-1.6;brow_raise@3.1-3.1;mouth_open@15.5-16.6;"
    "mouth_open@18-18.6",
}


@dataclass(frozen=True)
class Recording:
    """One clip or portrait."""

    path: Path
    collection: str  # its folder
    person: str
    label: str  # an expression, or neutral
    posed: bool = True
    hit_rate: float = 1.0  # share of the makers' raters who named the label
    smiles: tuple[tuple[float, float], ...] = ()  # model-labelled spans in talk, in seconds
    truth: str = ""  # model-labelled moves, as NAME@START-END;...

    @property
    def fold(self) -> int:
        digits = self.person.lstrip("sptv")
        return (int(digits) if digits.isdigit() else zlib.crc32(self.person.encode())) % FOLDS

    @property
    def moves(self) -> list[tuple[str, float, float]]:
        spans = (part.partition("@") for part in self.truth.split(";") if "@" in part)
        return [(name, *_span(times)) for name, _, times in spans]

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


def talk(data: Path) -> list[Recording]:
    with (data / "talk/index.csv").open(newline="") as index:
        return [
            Recording(
                data / "talk" / row["file"],
                "talk",
                row["person"],
                "neutral",
                smiles=tuple(_span(span) for span in row["smiles"].split(";") if span),
            )
            for row in csv.DictReader(index)
        ]


def _listed(data: Path, table: Path, collection: str) -> list[Recording]:
    with table.open(newline="") as index:
        return [
            Recording(
                data / row["file"], collection, row["person"], "neutral", truth=row.get("truth", "")
            )
            for row in csv.DictReader(index)
            if row["file"].startswith(f"{collection}/")
        ]


def elsewhere(data: Path, collection: str) -> list[Recording]:
    """A set without an open licence. No network may learn from its pictures."""
    return _listed(data, data / "elsewhere.csv", collection)


def talkers(data: Path) -> list[Recording]:
    """More of that kind, which the judge of commands learns from."""
    return _listed(data, Path(__file__).parent / "training/talkers.csv", "talkers")


def gestures(data: Path) -> list[Recording]:
    """Real commands, mostly nods and shakes, for scoring only."""
    return _listed(data, Path(__file__).parent / "evaluation/gestures.csv", "gestures")


def landmarker(data: Path) -> Path:
    """Where the teacher's model is, unless the user names another place."""
    return data / "../peers/face_landmarker.task"


def ordinary(data: Path) -> list[Recording]:
    """People who give no command."""
    return talk(data) + elsewhere(data, "testimony") + elsewhere(data, "vlogs")


def commands(data: Path) -> list[Recording]:
    """Real commands, by people who are in no training set."""
    own = [Recording(data / file, "own", "p0", "neutral", truth=t) for file, t in COMMANDS.items()]
    return elsewhere(data, "commands") + own


def _span(text: str) -> tuple[float, float]:
    start, end = map(float, text.split("-"))
    return start, end


def portraits(data: Path) -> list[Recording]:
    labels = {"neutral": "neutral", "smile": "happiness"}
    return [
        Recording(path, "portraits", path.stem.split("_")[0], labels[path.stem.split("_")[1]])
        for path in sorted((data / "portraits").glob("*.jpg"))
    ]


def films(data: Path) -> list[Recording]:
    return speech(data) + talk(data) + pedfe(data)


def everything(data: Path) -> list[Recording]:
    return portraits(data) + films(data)


class Photograph(NamedTuple):
    """One of `faces/`. The makers' age and race labels serve only to compare groups."""

    number: int
    archive: str
    age: str
    race: str

    @property
    def held_out(self) -> bool:
        """No model is trained on these, the shipped one included."""
        return self.number % FOLDS == 0


def photographs(data: Path) -> Iterator[tuple[Photograph, np.ndarray]]:
    """Each with its grey picture, padded."""
    archives = {file.name: zipfile.ZipFile(file) for file in (data / "faces").glob("*.zip")}
    with (data / "faces/index.csv").open(newline="") as index:
        for row in csv.DictReader(index):
            number = int(Path(row["file"]).stem)
            picture = _decode(archives[row["archive"]].read(row["file"]), cv2.IMREAD_GRAYSCALE)
            padded = cv2.copyMakeBorder(picture, PAD, PAD, PAD, PAD, cv2.BORDER_REPLICATE)
            yield Photograph(number, row["archive"], row["age"], row["race"]), padded


def hands(data: Path, held_out: bool) -> list[np.ndarray]:
    """Real hands in colour. The last fifth is kept for scoring."""
    with zipfile.ZipFile(data / "occluders/hands.zip") as archive:
        names = sorted(archive.namelist())
        split = len(names) - len(names) // FOLDS
        chosen = names[split:] if held_out else names[:split]
        return [_decode(archive.read(name), cv2.IMREAD_COLOR) for name in chosen]


def _decode(content: bytes, flags: int) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), flags))
