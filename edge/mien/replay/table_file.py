"""The text file behind `--events`, `--episodes` and `--frames`."""

from __future__ import annotations

import csv
import io
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from mien.replay.paths import is_standard_output, writing

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# What a spreadsheet would take for a formula, a number, a date or a truth value.
NOT_TEXT = re.compile(
    rf"(?is)[=+\-@\s'#].*|\d[\d\s.,:/%e+-]*|true|false|[\d\s-]*({MONTHS})[a-z]*[\d\s,-]*"
)


class TableFile:
    """CSV if the name ends in .csv, else JSON Lines. It is opened by the first write."""

    def __init__(self, path: Path, columns: Sequence[str], sources: Iterable[str] = ()) -> None:
        self.path, self.suffix = path, path.suffix.lower()
        self.is_csv = self.suffix == ".csv"
        # Excel takes a file for UTF-8 only with a byte-order mark, which trips some programs.
        mark = "" if all(map(str.isascii, sources)) else "\ufeff"
        self._heading = mark + csv_line(columns) if self.is_csv and columns else ""
        self._file: TextIO | None = None

    def write(self, text: str) -> None:
        with writing(self.path):
            if self._file is None:
                self._file = self._open()
                self._file.write(self._heading)
            self._file.write(text)

    def append(self, rows: Path) -> None:
        """Copy in a file of the same format, with no heading."""
        with rows.open(encoding="utf-8", newline="") as file:
            shutil.copyfileobj(file, self)

    def close(self) -> None:
        if self._file and self._file is not sys.stdout:
            with writing(self.path):
                self._file.close()

    def _open(self) -> TextIO:
        if is_standard_output(self.path):
            return sys.stdout
        return self.path.open("w", 1, "utf-8", "backslashreplace", newline="")  # line by line


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)  # its own line end makes it quote both kinds
    return line.getvalue().removesuffix("\r\n") + "\n"


def as_text(source: str) -> str:
    """A clip's name that a spreadsheet leaves alone, and that still leads to the clip."""
    return f"./{source}" if NOT_TEXT.fullmatch(source) else source
