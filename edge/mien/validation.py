"""What values a setting accepts: one check for the file, the Python API and live changes.

A section is a frozen dataclass. Its types say what shape a value has, and its fields' metadata,
joined with `|`, say the rest. A field with `repr=False` is a secret, which no message quotes.
"""

from __future__ import annotations

import dataclasses
import difflib
import json
import numbers
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from mien.errors import MienError

Section = TypeVar("Section")
Metadata = dict[str, Any]


class SettingError(MienError):
    """A bad setting. The message goes on from the key: "must be ..."."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key} {problem}")
        self.key = key


class UnknownSettingError(SettingError):
    def __init__(self, key: str, value: Any, siblings: Iterable[str]) -> None:
        super().__init__(key, "is not a setting")
        self.value, self.siblings = value, list(siblings)


def limits(low: float, high: float) -> Metadata:
    """The range, ends included, of a number or of each number in a list or table."""
    return {"limits": (low, high)}


def choices(names: Iterable[str]) -> Metadata:
    """What a text, each text in a list, or each name in a table may be."""
    return {"choices": tuple(names)}


def checked_by(check: Callable[[Any], object]) -> Metadata:
    """A function of the whole value, unless that is None, which raises ValueError("must ...")."""
    return {"check": check}


def build(kind: type[Section], table: Mapping[str, Any], folder: Path | None = None) -> Section:
    """A section from nested tables. `folder` is that of the file which they came from."""
    return kind(**_Converter(folder).values(kind, table, ""))


def normalise(root: Any) -> None:
    """Check a new section and all below it, and give each value its declared type."""
    for name, value in _Converter(None).values(type(root), vars(root), "").items():
        object.__setattr__(root, name, value)


@cache
def fields(section: type) -> dict[str, tuple[Any, dataclasses.Field[Any]]]:
    """The type and the field for each name."""
    types = get_type_hints(section)
    return {field.name: (types[field.name], field) for field in dataclasses.fields(section)}


def keys(section: type, prefix: str = "") -> Iterator[str]:
    """Every setting's dotted key."""
    for name, (kind, _) in fields(section).items():
        if dataclasses.is_dataclass(kind):
            yield from keys(kind, f"{prefix}{name}.")  # type: ignore[arg-type]
        else:
            yield prefix + name


def show(value: Any) -> str:
    """A value as it is written in TOML."""
    return json.dumps(value, ensure_ascii=False, default=str)


@dataclasses.dataclass
class _Converter:
    folder: Path | None

    def values(self, section: type, table: Mapping[str, Any], prefix: str) -> dict[str, Any]:
        known = fields(section)
        for name in table:
            if name not in known:
                raise UnknownSettingError(prefix + name, table[name], known)
        return {name: self._setting(prefix + name, table[name], *known[name]) for name in table}

    def _setting(self, key: str, value: Any, kind: Any, field: dataclasses.Field[Any]) -> Any:
        try:
            result = self._convert(key, value, kind, field.metadata)
            if "check" in field.metadata and result is not None:
                field.metadata["check"](result)
        except TypeError as wanted:
            found = f", not {show(value)}" if field.repr and not isinstance(value, dict) else ""
            raise SettingError(key, f"must be {wanted}{found}") from None
        except ValueError as error:
            raise SettingError(key, str(error)) from None
        return result

    def _convert(self, key: str, value: Any, kind: Any, rules: Mapping[str, Any]) -> Any:
        """Raises TypeError with a description of what was wanted."""
        origin, arguments = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType):
            (kind,) = set(arguments) - {NoneType}
            unset = value is None or (isinstance(value, str) and not value)
            return None if unset else self._convert(key, value, kind, rules)
        if dataclasses.is_dataclass(kind):
            return self._section(key, value, kind)
        if origin is Literal:
            return _choice(value, arguments)
        if origin is tuple:
            return self._list(key, value, arguments, rules)
        if origin in (dict, Mapping):
            return self._table(key, value, arguments[1], rules)
        if kind is Path:
            text = self._text(os.fspath(value) if isinstance(value, os.PathLike) else value)
            return (self.folder or Path()) / os.path.expanduser(text)
        if kind is str:
            text = self._text(value)
            return _choice(text, rules["choices"]) if "choices" in rules else text
        return _number(value, kind, rules.get("limits"))

    def _section(self, key: str, value: Any, kind: Any) -> Any:
        table = vars(value) if isinstance(value, kind) else value
        if not isinstance(table, Mapping):
            known = ", ".join(fields(kind))
            raise SettingError(key, f"is a section; write [{key}], and under it any of {known}")
        values = self.values(kind, table, key + ".")
        for name, (_, field) in fields(kind).items():
            if name not in values and field.default is field.default_factory:  # both are MISSING
                raise SettingError(key, f"needs {name}")
        return kind(**values)

    def _list(self, key: str, value: Any, kinds: tuple[Any, ...], rules: Mapping[str, Any]) -> Any:
        if not isinstance(value, list | tuple | set | frozenset):
            raise TypeError("a list in [square brackets]")
        if kinds[-1] is not Ellipsis and len(value) != len(kinds):
            raise TypeError(f"a list of {len(kinds)}")
        return tuple(self._convert(key, item, kinds[0], rules) for item in value)

    def _table(self, key: str, value: Any, kind: Any, rules: Mapping[str, Any]) -> Any:
        if not isinstance(value, Mapping):
            raise TypeError(f"a table, as under [{key}]")
        table = {}
        for name, item in value.items():
            self._convert(key, name, str, rules)
            try:
                table[name] = self._convert(f"{key}.{name}", item, kind, rules)
            except ValueError as error:
                raise SettingError(f"{key}.{name}", str(error)) from None
        return table

    def _text(self, value: Any) -> str:
        if not isinstance(value, str):
            raise TypeError('text in "quotes"')
        if self.folder and re.search(r"[\x00-\x1f]", value):
            raise ValueError(
                "holds a control character; put text with backslashes in 'single quotes'"
            )
        return value


def _number(value: Any, kind: type, span: tuple[float, float] | None) -> Any:
    if kind is bool:
        fits = isinstance(value, bool)
    else:
        fits = isinstance(value, numbers.Real) and not isinstance(value, bool)
        fits = fits and not abs(value) > 2**53 and (kind is float or value % 1 == 0)
    if not fits:
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}
        raise TypeError(wanted[kind] + " without quotes" * isinstance(value, str))
    if span and not span[0] <= value <= span[1]:
        raise ValueError(f"must be from {span[0]} to {span[1]}, not {show(value)}")
    return kind(value)


def _choice(value: Any, options: tuple[Any, ...]) -> Any:
    if any(type(value) is type(option) and value == option for option in options):
        return value
    shown = {str(option): show(option) for option in options}
    if type(value) is int:  # digits that look alike mean nothing, but angles wrap round
        close = [text for text in shown if text == str(value % 360)]
    else:
        typed = str(value).strip().lower()
        close = [text for text in shown if typed and text.startswith(typed)]
        close = close or difflib.get_close_matches(typed, shown, n=1, cutoff=0.5)
    guess = f"; did you mean {shown[close[0]]}?" if close else ""
    raise ValueError(f"must be one of {', '.join(shown.values())}, not {show(value)}{guess}")
