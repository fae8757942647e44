"""This machine's keyboard, mouse and screen."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from typing import Any

from mien.errors import MienError
from mien.keys.bindings import BUTTONS, CHARACTERS, NAMED_KEYS
from mien.package.extras import needing_extra

USES_X11 = sys.platform not in ("win32", "darwin")
X11_SHIFTED = 1  # in pynput's map of the keyboard; higher states need AltGr


class Desktop:
    """It can press the keys and buttons that are named here, and no others."""

    def __init__(self, names: Iterable[str]) -> None:
        if USES_X11:
            _check_session()
        with needing_extra("keys", "mien keys"):
            from pynput import keyboard, mouse

        self._keyboard, self._mouse = keyboard.Controller(), mouse.Controller()
        self._button = mouse.Button.left
        self._parts: dict[str, list[tuple[Any, Any]]] = {}  # each with its controller
        for name in names:
            if name in BUTTONS:
                self._parts[name] = [(self._mouse, mouse.Button[BUTTONS[name]])]
            elif name in NAMED_KEYS or name in CHARACTERS:
                self._parts[name] = [(self._keyboard, key) for key in self._keys(name, keyboard)]

    def press(self, name: str) -> None:
        for controller, part in self._parts[name]:
            controller.press(part)

    def release(self, name: str) -> None:
        for controller, part in reversed(self._parts[name]):
            controller.release(part)

    def click(self, count: int) -> None:
        self._mouse.click(self._button, count)

    def move(self, x: int, y: int) -> None:
        self._mouse.position = x, y

    def _keys(self, name: str, keyboard: Any) -> list[Any]:
        named = keyboard.Key[name].value if name in NAMED_KEYS else None
        if not USES_X11:
            return [named or name]
        # Given a character, pynput sends an event that many programs ignore, and holds nothing.
        key = named or keyboard.KeyCode.from_vk(ord(name))
        _, state = self._keyboard.keyboard_mapping.get(key.vk, (0, None))
        if state not in (0, X11_SHIFTED):
            raise MienError(f"this keyboard's layout has no plain key for {name}; choose another")
        return [keyboard.Key.shift] * (state and not named) + [key]


def main_screen() -> tuple[int, int, int, int]:
    """Its left, top, width and height, in the pointer's units."""
    with needing_extra("keys", "mien keys"):
        import mss

    with mss.MSS() as screens:  # which is asked for sizes, and never for a picture
        screen = screens.primary_monitor
    return screen["left"], screen["top"], screen["width"], screen["height"]


def _check_session() -> None:
    if os.environ.get("WAYLAND_DISPLAY"):
        raise MienError(
            "this is a Wayland session, in which most programs would get no keys; log out, and"
            " choose an X11 session (often called Xorg) on the login screen"
        )
    with needing_extra("keys", "mien keys"):
        from Xlib import display, error

    try:
        display.Display().close()
    except error.DisplayError as problem:
        raise MienError(
            f"no X11 display can be used ({problem}); run this in a terminal on the desktop"
            " that is to be operated, without sudo or SSH"
        ) from None
