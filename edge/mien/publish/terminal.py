"""Events on standard output: readable lines on a terminal, JSON Lines otherwise."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from datetime import datetime
from typing import Any


def print_event(payload: Mapping[str, Any]) -> None:
    # In one piece, so that Ctrl-C never leaves half a line.
    sys.stdout.write(event_line(payload, sys.stdout.isatty()))
    sys.stdout.flush()


def event_line(payload: Mapping[str, Any], for_people: bool) -> str:
    return (describe(payload) if for_people else json.dumps(payload)) + "\n"


def describe(payload: Mapping[str, Any]) -> str:
    """An event for people, with its time in the local zone."""
    clock = datetime.fromisoformat(payload["time"]).astimezone()
    name = f"{payload['event_type']} {payload.get('phase') or ''}"
    covered = f"  covered: {', '.join(payload['occluded'])}" if payload["occluded"] else ""
    line = (
        f"{clock:%H:%M:%S}  {payload['device']}  {payload['t']:7.2f} s  face {payload['face']}  "
        f"{payload['kind']:<10}  {name:<15}  {payload['confidence']:4.0%}{covered}"
    )
    # Anyone on the broker can write a payload, and must not get to steer the terminal.
    return "".join(character if character.isprintable() else "?" for character in line)
