"""Reads a TOML file into settings, and explains the mistakes that people make in one."""

from __future__ import annotations

import difflib
import io
import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from mien.errors import MienError
from mien.validation import Section, SettingError, UnknownSettingError, build, keys

MAX_BYTES = 256 * 1024

# Mistakes that people make on a line, and the cure for each. The first that fits is told.
_SYNTAX_CURES = (
    (r"^\s*```", "remove the ``` lines that came with the pasted text"),
    (r"^\s*(;|//)", "start a comment with #"),
    (r"[\u2018\u2019\u201c\u201d]", 'use straight quotes (") instead of curly ones'),
    (r"[\u00a0\u200b\ufeff]", "retype the line, which holds an invisible character"),
    (r"^\s*[\w.-]+\s*:", "write = instead of :"),
    (r'=\s*"[^"]*\\', "put text with backslashes in 'single quotes'"),
    (r"(?i)=\s*(true|false|yes|no|on|off)\s*(#|$)", "write true or false, in lower case"),
    (r"=\s*(\d+,|\.)\d+\s*(#|$)", "write a number like 0.5"),
    (r"=\s*[\d.]+\s*[a-z%]+\s*(#|$)", "write the number without its unit"),
    (r"=\s*(#|$)", "give it a value, or remove the line"),
    (r"""=\s*\[?\s*[^\s"'\[]""", 'put text in "quotes"'),
)


def read(path: Path, root: type[Section], hints: Mapping[str, str]) -> Section:
    """By dotted key, `hints` holds the cure for a key that people try and that does not exist."""
    text = read_text(path)
    try:
        return build(root, tomllib.loads(text), path.absolute().parent)
    except tomllib.TOMLDecodeError as error:
        raise MienError(f"{path}: {_explain_syntax(error, text)}") from None
    except RecursionError:
        raise MienError(f"{path}: brackets are nested too deeply for a settings file") from None
    except SettingError as error:
        told = f"{path}{_line_of(error.key, text)}: {error}"
        if isinstance(error, UnknownSettingError):
            told += f"; {hints.get(error.key) or _suggest(error, root)}"
        raise MienError(told) from None
    except (MienError, ValueError) as error:
        raise MienError(f"{path}: {error}") from None


def read_text(
    path: Path,
    most: int = MAX_BYTES,
    what: str = "the settings file",
    how: str = "with the UTF-8 encoding",
) -> str:
    """A file that someone typed or saved, of at `most` so many bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
        if len(data) > most:
            size = f"{most >> 20} MB" if most >> 20 else f"{most >> 10} KB"
            raise MienError(f"{path}: over {size}; is this {what}?")
        # Notepad's UTF-8 and UTF-16 alike, with any line ends.
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except OSError as error:
        raise MienError(f"{path}: cannot be read: {error.strerror}; check the path") from None
    except UnicodeDecodeError:
        raise MienError(f"{path}: not UTF-8 text; save it again {how}") from None


def _explain_syntax(error: tomllib.TOMLDecodeError, text: str) -> str:
    """Never quotes the line, which may hold a password."""
    lines = text.split("\n")
    number = re.search(r"line (\d+)", str(error))
    line = lines[int(number[1]) - 1 if number else -1]
    if re.match("Cannot (overwrite|declare)", str(error)):
        cure = "it appears twice, so remove one"
    else:
        cures = (cure for pattern, cure in _SYNTAX_CURES if re.search(pattern, line))
        cure = next(cures, 'write each setting as key = "value" under its [section]')
    key = re.match(r"\s*([\w.-]+)\s*[=:]", line)
    return f"{f'{key[1]} is ' if key else ''}not valid TOML: {error}; {cure}"


def _line_of(key: str, text: str) -> str:
    section = ""
    for number, line in enumerate(text.split("\n"), 1):
        if header := re.match(r"\s*\[+\s*([\w.-]+)", line):
            section = header[1] + "."
        name = re.match(r"\s*([\w.-]+)\s*=", line)
        if section == key + "." or (name and section + name[1] == key):
            return f", line {number}"
    return ""


def _suggest(error: UnknownSettingError, root: type) -> str:
    known = list(keys(root))
    sections = sorted({name.partition(".")[0] for name in known if "." in name})
    section, _, name = error.key.rpartition(".")
    if isinstance(error.value, dict):
        there = error.siblings if section else sections
        close = difflib.get_close_matches(name.lower(), there, n=1)
        if not close:
            return f"there are {', '.join(there)}"
        return f"did you mean [{error.key.removesuffix(name)}{close[0]}]?"
    known += [f"{section}.{sibling}" for sibling in error.siblings if section]
    likeliest = max(known, key=lambda candidate: _likeness(error.key, candidate))
    if _likeness(error.key, likeliest) < 0.7:
        there = [
            f"[{each}]" if not section and each in sections else each for each in error.siblings
        ]
        return f"the ones there are {', '.join(there)}"
    home, _, meant = likeliest.rpartition(".")
    place = f" under [{home}]" if home else " above the first [section]"
    return f"did you mean {meant}{'' if home == section else place}?"


def _likeness(key: str, candidate: str) -> float:
    """How alike two keys' last names are, from 0 to 1, and a little more within one section."""
    section, _, name = key.lower().replace("-", "_").rpartition(".")
    home, _, known = candidate.rpartition(".")
    ratio = difflib.SequenceMatcher(None, name[:100], known).ratio()
    if home != section:
        return ratio
    return 0.1 + max(ratio, 0.7 if name in known or known in name else 0)
