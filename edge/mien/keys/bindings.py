"""What each move does, as it is typed on the command line: `nod=space`, `tilt_left=hold:left`."""

from __future__ import annotations

import difflib
import re
import string
from typing import NamedTuple

from mien.events import PRESENCE, SWINGS

HOLD = "hold:"
# pynput's names, and only those that X11, Windows and macOS all have.
NAMED_KEYS = (
    *("space", "enter", "tab", "esc", "backspace", "delete"),
    *("left", "right", "up", "down", "home", "end", "page_up", "page_down"),
    *("shift", "ctrl", "alt", "cmd"),
    *(f"f{number}" for number in range(1, 13)),
    *(f"media_{name}" for name in ("play_pause", "next", "previous")),
    *(f"media_volume_{name}" for name in ("up", "down", "mute")),
)
CHARACTERS = tuple(string.ascii_lowercase + string.digits + ",./;'[]-=\\`")
BUTTONS = {"click": "left", "right_click": "right", "middle_click": "middle"}
DOUBLE_CLICK, PAUSE, RECENTRE = ALONE = "double_click", "pause_pointer", "recentre"
NAMES = (*NAMED_KEYS, *BUTTONS, *ALONE)
_SPELLINGS = {"return": "enter", "escape": "esc", "control": "ctrl", "recenter": RECENTRE}


class Binding(NamedTuple):
    move: str
    keys: tuple[str, ...]  # pressed in this order
    is_held: bool = False

    @property
    def is_for_pointer(self) -> bool:
        return self.keys[0] in (PAUSE, RECENTRE)


def parse(text: str) -> Binding:
    """Raises ValueError with the cure."""
    move, _, target = (part.strip() for part in text.lower().partition("="))
    if not (re.fullmatch(r"[a-z][a-z0-9_]{0,31}", move) and target):
        raise ValueError(f"{text!r} is no MOVE=KEY; write it like nod=space or tilt_left=hold:left")
    if move in (*PRESENCE, "neutral"):
        raise ValueError(f"{move} is no move; name a gesture, action, expression or taught move")
    keys = tuple(_key(name.strip()) for name in target.removeprefix(HOLD).split("+"))
    is_held = target.startswith(HOLD)
    if is_held and move in (*SWINGS, "blink"):
        raise ValueError(f"a {move} is over at once, so it cannot hold a key; leave out {HOLD}")
    if (is_held or len(keys) > 1) and (alone := set(keys) & set(ALONE)):
        raise ValueError(f"{min(alone)} cannot be held or go with a key")
    return Binding(move, keys, is_held)


def _key(typed: str) -> str:
    name = _SPELLINGS.get(typed, typed)
    if name in NAMES or name in CHARACTERS:
        return name
    close = difflib.get_close_matches(name, NAMES, n=1)
    cure = (
        f"did you mean {close[0]}?" if close else "give a letter, a digit or a name such as enter"
    )
    raise ValueError(f"{typed!r} is no key; {cure}")
