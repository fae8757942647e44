"""The one list of what may change while mien runs. It has no source, path or secret."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from mien.errors import MienError
from mien.events import ACTIONS, EXPRESSIONS, GESTURES, SWINGS
from mien.settings import Settings
from mien.tuning import SwitchSettings, Tuning, switch_key
from mien.validation import SettingError, fields

RESET = "RESET"
MAX_PAYLOAD = 16 * 1024  # bytes; every control at once takes 3000
ARMING, CALL, REST = "arming.gesture", "call.gesture", "gestures.rest"
_DISABLED = "expressions.disabled"
# One control each, though the file has one list.
_EXPRESSIONS = {f"expressions.{name}.enabled": name for name in EXPRESSIONS}
_GENERAL = {
    "expressions.sensitivity": "Expression sensitivity",
    "gestures.nod_sensitivity": "Nod sensitivity",
    "gestures.nod_repeats": "Nod repeats",
    "gestures.shake_sensitivity": "Shake sensitivity",
    "gestures.shake_repeats": "Shake repeats",
    "gestures.least_swing": "Least swing",
    REST: "Rest",
    "gestures.only_facing": "Only when facing",
    "actions.long_blink_on_reopening": "Long blink on reopening",
    "actions.long_blink_limit": "Long blink limit",
    "sleep.after": "Asleep after",
    ARMING: "Arming gesture",
    "arming.seconds": "Arming time",
    CALL: "Call gesture",
    "call.wait": "Call wait",
}
ZONES = ("face.ignore_zones", "face.only_zones")
# MQTT cannot change these, which decide what is seen and what leaves the device.
NOT_OVER_MQTT = (*ZONES, "camera.rotation", "camera.crop", "signals.rate")


class Control(NamedTuple):
    key: str
    label: str
    kind: Any  # the setting's type
    limits: tuple[float, float] | None


def controls(moves: tuple[str, ...]) -> Iterator[Control]:
    """`moves` are the names of the taught ones."""
    for key, label in _GENERAL.items():
        section, name = key.split(".")
        yield _control(key, label, fields(Tuning)[section][0], name)
    for key, name in _EXPRESSIONS.items():
        yield Control(key, name.capitalize(), bool, None)
    for switch in (*GESTURES, *ACTIONS, *moves):
        title = f"{'move ' * (switch in moves)}{switch.replace('_', ' ')}".capitalize()
        for name in ("enabled", "cooldown") if switch in SWINGS else fields(SwitchSettings):
            label = title if name == "enabled" else f"{title} {name}"
            yield _control(f"{switch_key(switch)}.{name}", label, SwitchSettings, name)


@lru_cache(maxsize=256)
def is_changeable(key: str) -> bool:
    """A taught move's settings may outlast the move, so any name will do for one."""
    move = key.removeprefix("taught.moves.").rpartition(".")[0]
    known = (control.key for control in controls((move,)))
    return key == _DISABLED or key in NOT_OVER_MQTT or (key in known and key not in _EXPRESSIONS)


def values(tuning: Tuning, moves: tuple[str, ...]) -> dict[str, Any]:
    return {control.key: _value(tuning, control.key) for control in controls(moves)}


def every_value(settings: Settings, moves: tuple[str, ...]) -> dict[str, Any]:
    """With those that only the page may change."""
    return values(settings, moves) | {key: attrgetter(key)(settings) for key in NOT_OVER_MQTT}


def to_changes(
    payload: bytes, current: Tuning, base: Tuning, moves: tuple[str, ...]
) -> dict[str, Any]:
    """What a message on `settings/set` asks for, as LiveSettings takes it. Raises MienError."""
    known = [control.key for control in controls(moves)]
    if payload.strip().upper() == RESET.encode():
        return dict.fromkeys([*known, _DISABLED])
    changes, disabled = {}, set(current.expressions.disabled)
    for key, value in _parse(payload).items():
        if key not in known:
            raise SettingError(repr(key[:60]), "cannot be changed over MQTT")
        if key in (ARMING, CALL) and value not in (None, "", *GESTURES, *ACTIONS, *moves):
            raise SettingError(key, "must name a gesture, an action or a taught move")
        if key not in _EXPRESSIONS:
            changes[key] = value
            continue
        if not isinstance(value, bool | None):
            raise SettingError(key, "must be true or false")
        enabled = _value(base, key) if value is None else value
        (disabled.discard if enabled else disabled.add)(_EXPRESSIONS[key])
        changes[_DISABLED] = sorted(disabled)
    return changes


def _parse(payload: bytes) -> Mapping[str, Any]:
    try:
        parsed = json.loads(payload) if len(payload) <= MAX_PAYLOAD else None
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict) or any(isinstance(v, list | dict) for v in parsed.values()):
        raise MienError(f'settings/set takes {RESET}, or JSON like {{"switches.nod.cooldown": 2}}')
    return parsed


def _control(key: str, label: str, section: type, name: str) -> Control:
    kind, field = fields(section)[name]
    return Control(key, label, kind, field.metadata.get("limits"))


def _value(tuning: Tuning, key: str) -> Any:
    if key in _EXPRESSIONS:
        return _EXPRESSIONS[key] not in tuning.expressions.disabled
    if key in _GENERAL:
        return attrgetter(key)(tuning)
    *_, switch, name = key.split(".")
    return getattr(tuning.switch(switch), name)
