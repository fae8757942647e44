"""Reads a TOML file into nested dataclasses, by their types and `limits` metadata."""

from __future__ import annotations

import dataclasses
import difflib
import io
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from mien.errors import MienError

MAX_BYTES = 256 * 1024

Section = TypeVar("Section")
Checks = Mapping[str, Callable[[Any], object]]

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


class SettingError(MienError):
    """A bad setting. The message goes on from the key: "must be ..."."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key} {problem}")
        self.key = key


def read(path: Path, root: type[Section], checks: Checks, hints: Mapping[str, str]) -> Section:
    """By dotted key, `checks` holds functions that raise ValueError("must ..."), and `hints` the
    cure for a key that people try and that does not exist.
    """
    text = read_text(path)
    try:
        reader = _Reader(root, checks, hints, path.absolute().parent)
        return reader.section(root, tomllib.loads(text), "")
    except tomllib.TOMLDecodeError as error:
        raise MienError(f"{path}: {_explain_syntax(error, text)}") from None
    except RecursionError:
        raise MienError(f"{path}: brackets are nested too deeply for a settings file") from None
    except SettingError as error:
        raise MienError(f"{path}{_line_of(error.key, text)}: {error}") from None
    except (MienError, ValueError) as error:
        raise MienError(f"{path}: {error}") from None


def keys(section: type, prefix: str = "") -> Iterator[str]:
    """Every setting's dotted key."""
    for name, kind in get_type_hints(section).items():
        if dataclasses.is_dataclass(kind):
            yield from keys(kind, f"{prefix}{name}.")  # type: ignore[arg-type]
        else:
            yield prefix + name


def check_choice(value: Any, choices: Iterable[Any]) -> None:
    choices = list(choices)
    if any(type(value) is type(choice) and value == choice for choice in choices):
        return
    shown = {str(choice): show(choice) for choice in choices}
    close = difflib.get_close_matches(str(value).strip().lower(), shown, n=1, cutoff=0.5)
    guess = f"; did you mean {shown[close[0]]}?" if close else ""
    raise ValueError(f"must be one of {', '.join(shown.values())}, not {show(value)}{guess}")


def show(value: Any) -> str:
    """A value as it is written in TOML."""
    return json.dumps(value, ensure_ascii=False, default=str)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise MienError(f"{path}: over {MAX_BYTES // 1024} KB; is this the settings file?")
        # Notepad's UTF-8 and UTF-16 alike, with any line ends.
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except OSError as error:
        raise MienError(f"{path}: cannot be read: {error.strerror}; check the path") from None
    except UnicodeDecodeError:
        raise MienError(f"{path}: not UTF-8 text; save it again with the UTF-8 encoding") from None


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


@dataclasses.dataclass
class _Reader:
    root: type
    checks: Checks
    hints: Mapping[str, str]
    folder: Path  # relative paths start here

    def section(self, kind: type[Section], table: dict[str, Any], prefix: str) -> Section:
        types = get_type_hints(kind)
        fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
        values = {}
        for name, value in table.items():
            key = prefix + name
            if name not in fields:
                raise SettingError(key, self._unknown(key, value))
            if not dataclasses.is_dataclass(types[name]):
                values[name] = self._setting(key, value, types[name], fields[name])
            elif isinstance(value, dict):
                values[name] = self.section(types[name], value, key + ".")
            else:
                known = ", ".join(keys(types[name]))
                raise SettingError(key, f"is a section; write [{key}], and under it any of {known}")
        return kind(**values)

    def _setting(self, key: str, value: Any, kind: Any, field: dataclasses.Field[Any]) -> Any:
        try:
            result = self._convert(value, kind)
            low, high = field.metadata.get("limits", (None, None))
            if low is not None and result is not None and not low <= result <= high:
                raise ValueError(f"must be from {low} to {high}, not {show(value)}")
            if key in self.checks:
                self.checks[key](result)
        except TypeError as wanted:
            found = f", not {show(value)}" if field.repr and not isinstance(value, dict) else ""
            raise SettingError(key, f"must be {wanted}{found}") from None
        except ValueError as error:
            raise SettingError(key, str(error)) from None
        return result

    def _convert(self, value: Any, kind: Any) -> Any:
        """Raises TypeError with a description of what was wanted."""
        origin, arguments = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType):
            (kind,) = set(arguments) - {NoneType}
            return None if value == "" else self._convert(value, kind)
        if origin is Literal:
            check_choice(value, arguments)
            return value
        if origin is tuple:
            if not isinstance(value, list):
                raise TypeError("a list in [square brackets]")
            return tuple(self._convert(item, arguments[0]) for item in value)
        if kind is Path:
            return self.folder / os.path.expanduser(_scalar(value, str))
        return _scalar(value, kind)

    def _unknown(self, key: str, value: Any) -> str:
        if key in self.hints:
            return f"is not a setting; {self.hints[key]}"
        known = list(keys(self.root))
        sections = sorted({name.partition(".")[0] for name in known if "." in name})
        section, _, name = key.rpartition(".")
        if isinstance(value, dict):
            close = difflib.get_close_matches(name.lower(), sections, n=1)
            cure = f"did you mean [{close[0]}]?" if close else f"there are {', '.join(sections)}"
            return f"is not a section; {cure}"
        likeliest = max(known, key=lambda candidate: _likeness(key, candidate))
        if _likeness(key, likeliest) < 0.7:
            siblings = [k.rpartition(".")[2] for k in known if k.rpartition(".")[0] == section]
            known_here = siblings if section else siblings + [f"[{each}]" for each in sections]
            return f"is not a setting; the ones there are {', '.join(known_here)}"
        home, _, meant = likeliest.rpartition(".")
        place = f" under [{home}]" if home else " above the first [section]"
        return f"is not a setting; did you mean {meant}{'' if home == section else place}?"


def _likeness(key: str, candidate: str) -> float:
    """How alike two keys' last names are, from 0 to 1, and a little more within one section."""
    section, _, name = key.lower().replace("-", "_").rpartition(".")
    home, _, known = candidate.rpartition(".")
    ratio = difflib.SequenceMatcher(None, name[:100], known).ratio()
    if home != section:
        return ratio
    return 0.1 + max(ratio, 0.7 if name in known or known in name else 0)


def _scalar(value: Any, kind: type) -> Any:
    if kind is float and type(value) is int and abs(value) < 2**53:
        return float(value)
    if kind is int and type(value) is float and value.is_integer():
        return int(value)
    if type(value) is not kind:
        wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        quotes = ' in "quotes"' if kind is str else " without quotes" * isinstance(value, str)
        raise TypeError(wanted[kind] + quotes)
    if isinstance(value, str) and re.search(r"[\x00-\x1f]", value):
        raise ValueError("holds a control character; put text with backslashes in 'single quotes'")
    return value
