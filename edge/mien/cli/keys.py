"""`mien keys`: press this machine's keys, and steer its pointer, for one device's events."""

from __future__ import annotations

import argparse
import signal
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing

from mien.errors import MienError
from mien.keys import bindings
from mien.keys.bridge import Bridge
from mien.keys.desktop import Desktop, main_screen
from mien.keys.guard import Guard
from mien.keys.keyboard import Keyboard
from mien.keys.pointer import SPAN, Pointer
from mien.keys.sound import Sound
from mien.publish.subscriber import keep_trying

MAX_AGE = 1.0  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "bindings",
        nargs="*",
        type=_binding,
        metavar="MOVE=KEY",
        help="such as nod=space, wink_left=ctrl+tab, brow_raise=click or tilt_left=hold:left",
    )
    add("--quiet", action="store_true", help="make no sound")
    add(
        "--max-age",
        type=_between(0.1, 60),
        default=MAX_AGE,
        metavar="SECONDS",
        help="an event that comes later presses nothing (default: %(default)g)",
    )
    add = parser.add_argument_group("pointer").add_argument
    add(
        "--pointer",
        action="store_true",
        help="move it with the head; MOVE=pause_pointer and MOVE=recentre control it",
    )
    add(
        "--span",
        type=_between(5, 90),
        metavar="DEGREES",
        help=f"the turn that crosses the screen (default: {SPAN:g})",
    )
    add("--dwell", type=_between(0.3, 10), metavar="SECONDS", help="click where it stays so long")
    parser.epilog = f"Keys: a letter, a digit, or {', '.join(bindings.NAMES)}. Ctrl-C ends it."


def run(args: argparse.Namespace) -> int:
    _check(args)
    desktop = Desktop(name for binding in args.bindings for name in binding.keys)
    pointer = Pointer(main_screen(), args.span or SPAN, args.dwell) if args.pointer else None
    mqtt, signals = args.settings.mqtt, _stop_on_signals()
    with ExitStack() as stack:
        keyboard = Keyboard(desktop, stack.enter_context(closing(Guard())).note)
        play = (lambda _: None) if args.quiet else stack.enter_context(closing(Sound())).play
        root = f"{mqtt.prefix}/{args.settings.device}"
        bridge = Bridge(root, args.bindings, args.max_age, desktop, keyboard, play, pointer)
        keep_trying(
            lambda: bridge.connect(mqtt),
            lambda link: bridge.serve(link, lambda: bool(signals)),
            lambda: bool(signals),
        )
    return 0


def _check(args: argparse.Namespace) -> None:
    if not (args.bindings or args.pointer):
        raise MienError("give a MOVE=KEY such as nod=space, or --pointer")
    if not (args.device or args.config):
        raise MienError("name the device to listen to with --device NAME; `mien watch` shows it")
    for move, count in Counter(binding.move for binding in args.bindings).items():
        if count > 1:
            raise MienError(f"{move} is given twice; to press keys together, write {move}=ctrl+a")
    is_for_pointer = any(binding.is_for_pointer for binding in args.bindings)
    if (is_for_pointer or args.span or args.dwell) and not args.pointer:
        raise MienError("--span, --dwell, pause_pointer and recentre need --pointer; add it")


def _stop_on_signals() -> list[int]:
    """Gives a list that fills with those received."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: received.append(number))
    if sys.platform != "win32":
        signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # Ctrl-Z would freeze a key that is down
    return received


def _binding(text: str) -> bindings.Binding:
    try:
        return bindings.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _between(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := float(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low:g} to {high:g}")
        return value

    return number
