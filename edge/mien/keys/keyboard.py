"""Which keys are down, and until when. No network and no clock of its own."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Protocol

from mien.keys.bindings import Binding

TAP_TIME = 0.05  # seconds; programs that poll the keyboard miss a shorter press
STATE_WAIT = 0.3  # seconds by which `state` may come after the event that it bears out


class Keys(Protocol):
    def press(self, name: str) -> None: ...

    def release(self, name: str) -> None: ...


@dataclass
class Press:
    binding: Binding
    face: object
    until: float
    is_in_state: bool = False


class Keyboard:
    """`note` is told of the keys that may be down, so that another process can release them."""

    def __init__(self, keys: Keys, note: Callable[[Iterable[str]], None]) -> None:
        self._keys, self._note = keys, note
        self._presses: dict[str, Press] = {}  # by move
        self._held: Collection[object] = ()

    @property
    def deadline(self) -> float:
        return min((press.until for press in self._presses.values()), default=math.inf)

    def press(self, binding: Binding, face: object, now: float, has_end: bool) -> None:
        """With `has_end`, an event will say when the move is over. Otherwise only `state` does."""
        self._release(lambda press: press.binding == binding)
        time = TAP_TIME if not binding.is_held else math.inf if has_end else STATE_WAIT
        self._presses[binding.move] = Press(binding, face, now + time)
        self._note(self._down())
        for name in binding.keys:
            self._keys.press(name)
        self.follow_state(self._held)

    def follow_state(self, held: Collection[object]) -> None:
        """The moves and the expression that the device says are held now."""
        self._held = held
        self._release(lambda press: press.is_in_state and press.binding.move not in held)
        for move, press in self._presses.items():
            if press.binding.is_held and move in held:
                press.until, press.is_in_state = math.inf, True

    def end(self, face: object, move: str | None = None) -> None:
        """That move of the face is over, or all of them."""
        self._release(lambda press: press.face == face and move in (None, press.binding.move))

    def expire(self, now: float) -> None:
        self._release(lambda press: press.until <= now)

    def release_all(self) -> None:
        self._release(lambda _: True)

    def _down(self) -> list[str]:
        return list(dict.fromkeys(n for each in self._presses.values() for n in each.binding.keys))

    def _release(self, is_over: Callable[[Press], bool]) -> None:
        """A key that two moves share stays down until both are over."""
        if not any(map(is_over, self._presses.values())):
            return
        before = self._down()
        self._presses = {move: each for move, each in self._presses.items() if not is_over(each)}
        for name in reversed(before):
            if name not in self._down():
                self._keys.release(name)
        self._note(self._down())
