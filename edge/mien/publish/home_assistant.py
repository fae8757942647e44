"""The message that makes a device appear in Home Assistant."""

from __future__ import annotations

from typing import Any, get_args

from mien.events import ACTIONS, CLASSES, EVENT_TYPES, GESTURES
from mien.package.release import release
from mien.publish.controls import ARMING, CALL, RESET, REST, Control, controls
from mien.settings.mqtt import MqttSettings

Components = dict[str, dict[str, Any]]

# Home Assistant ignores a message whose template gives nothing, so an episode fires once.
_ONLY_BEGIN = "{{ value if value_json.phase == 'begin' else '' }}"
_ONLY_BLINK = "{{ value if value_json.event_type == 'blink' else '' }}"
_NO_BLINK = "{{ value if value_json.event_type != 'blink' else '' }}"
_NO_GESTURE = "no gesture"  # no move's name has a space
# "None" is Home Assistant's word for unknown.
_CURRENT_EXPRESSION = "{{ (value_json.expression or 'neutral') if value_json.present else None }}"
_ICONS = {
    "expression": "mdi:emoticon-outline",
    "gesture": "mdi:head-sync-outline",
    "action": "mdi:eye-outline",
    "presence": "mdi:account-arrow-right-outline",
    "blink": "mdi:eye-closed",
    "taught": "mdi:school-outline",
}


class Discovery:
    def __init__(self, settings: MqttSettings, device: str) -> None:
        self._root, self._device = f"{settings.prefix}/{device}", device
        self._id = self._root.replace("/", "_")
        self._platforms: dict[str, str] = {}  # of every component announced so far
        self.topic = f"{settings.discovery_prefix}/device/{self._id}/config"
        self.birth_topic = f"{settings.discovery_prefix}/status"  # `online` when it starts

    def describe(self, moves: tuple[str, ...] = (), tunable: bool = True) -> dict[str, Any]:
        """The payload, for a device with these taught moves."""
        root = self._root
        components = _events(root, moves) | _states(root) | _diagnostics(root)
        if tunable:
            components |= _configuration(root, moves)
        self._platforms |= {name: c.get("platform") or c["p"] for name, c in components.items()}
        for name, component in components.items():
            component["uniq_id" if "p" in component else "unique_id"] = f"{self._id}_{name}"
        # A component that is nothing but its platform is removed.
        removed = {name: {"platform": platform} for name, platform in self._platforms.items()}
        return {
            "device": {
                "identifiers": [self._id],
                "name": f"mien {self._device}",
                "manufacturer": "mien",
                "model": "Face sensor",
                "sw_version": release(),
            },
            "origin": {"name": "mien", "sw_version": release()},
            # For the components that name no other.
            "availability": [{"topic": f"{root}/status"}],
            "state_topic": f"{root}/settings",
            "command_topic": f"{root}/settings/set",
            "qos": 1,
            "components": removed | components,
        }


def _events(root: str, moves: tuple[str, ...]) -> Components:
    types = {**EVENT_TYPES, "blink": ("blink",), "taught": moves}
    types["action"] = tuple(name for name in ACTIONS if name != "blink")
    extras: Components = {
        "expression": {"value_template": _ONLY_BEGIN},
        "taught": {"value_template": _ONLY_BEGIN},
        "action": {"value_template": _NO_BLINK},
        # A blink every few seconds would fill the recorder.
        "blink": {
            "value_template": _ONLY_BLINK,
            "state_topic": f"{root}/action",
            "enabled_by_default": False,
        },
    }
    return {
        f"{kind}_event": {
            "platform": "event",
            "name": kind.capitalize(),
            "icon": _ICONS[kind],
            "state_topic": f"{root}/{kind}",
            "event_types": list(event_types),
            **extras.get(kind, {}),
        }
        for kind, event_types in types.items()
        if event_types
    }


def _states(root: str) -> Components:
    return {
        "current_expression": {
            "platform": "sensor",
            "name": "Current expression",
            "icon": _ICONS["expression"],
            "device_class": "enum",
            "options": list(CLASSES),
            "state_topic": f"{root}/state",
            "value_template": _CURRENT_EXPRESSION,
        },
        "face": {
            "platform": "binary_sensor",
            "name": "Face",
            "device_class": "occupancy",
            "state_topic": f"{root}/state",
            "value_template": "{{ 'ON' if value_json.present else 'OFF' }}",
        },
        "faces": {
            "platform": "sensor",
            "name": "Faces",
            "icon": "mdi:account-multiple-outline",
            "state_class": "measurement",
            "state_topic": f"{root}/state",
            "value_template": "{{ value_json.faces }}",
        },
        "asleep": {
            "platform": "binary_sensor",
            "name": "Asleep",
            "icon": "mdi:sleep",
            "state_topic": f"{root}/state",
            "value_template": "{{ 'ON' if value_json.get('asleep') else 'OFF' }}",
        },
        "facing": {
            "platform": "binary_sensor",
            "name": "Facing",
            "icon": "mdi:face-recognition",
            "state_topic": f"{root}/state",
            "value_template": "{{ 'ON' if value_json.get('facing') else 'OFF' }}",
        },
        "blink_rate": {
            "platform": "sensor",
            "name": "Blink rate",
            "icon": _ICONS["blink"],
            "state_class": "measurement",
            "unit_of_measurement": "blinks/min",
            "state_topic": f"{root}/state",
            "value_template": "{{ value_json.get('blink_rate') }}",
        },
        "held": {
            "platform": "binary_sensor",
            "name": "Held",
            "icon": "mdi:gesture-tap-hold",
            "state_topic": f"{root}/state",
            "value_template": "{{ 'ON' if value_json.held else 'OFF' }}",
            "json_attributes_topic": f"{root}/state",
            "json_attributes_template": "{{ {'held': value_json.held | default([])} | tojson }}",
        },
        "call": {
            "platform": "sensor",
            "name": "Call",
            "icon": "mdi:bell-ring-outline",
            "device_class": "timestamp",
            "state_topic": f"{root}/call",
            "value_template": "{{ value_json.time }}",
            "availability": [],  # a call stands although the device has gone since
        },
        "problem": {
            "platform": "binary_sensor",
            "name": "Problem",
            "device_class": "problem",
            "entity_category": "diagnostic",
            "state_topic": f"{root}/health",
            "value_template": "{{ 'ON' if value_json.problems else 'OFF' }}",
            "json_attributes_topic": f"{root}/health",
            "json_attributes_template": (
                "{{ {'problems': value_json.problems | default([])} | tojson }}"
            ),
        },
        "enabled": {
            "platform": "switch",
            "name": "Camera",
            "icon": "mdi:cctv",
            "state_topic": f"{root}/enabled",
            "command_topic": f"{root}/enabled/set",
            # Home Assistant drops a command to an unavailable entity, and an OFF must wait for us.
            "availability": [],
            "qos": 1,  # here, as Home Assistant ignored the device's own until May 2026
        },
    }


def _diagnostics(root: str) -> Components:
    # These change with nearly every report, and would fill the recorder.
    noisy = {"enabled_by_default": False}
    counted = {"state_class": "total_increasing"}

    def measured(unit: str) -> dict[str, Any]:
        return {"state_class": "measurement", "unit_of_measurement": unit, **noisy}

    sensors: Components = {
        "camera": {"name": "Camera state"},
        "economy": {"name": "Economy"},
        "fps": {"name": "Frame rate", **measured("fps")},
        "cpu_percent": {"name": "CPU", **measured("%")},
        "temperature": {"name": "Temperature", "device_class": "temperature", **measured("°C")},
        "dropped_frames": {"name": "Dropped frames", **counted, **noisy},
        "dropped_events": {"name": "Dropped events", **counted},
    }
    return {
        key: {
            "platform": "sensor",
            "entity_category": "diagnostic",
            "state_topic": f"{root}/health",
            "value_template": f"{{{{ value_json.{key} }}}}",
            **sensor,
        }
        for key, sensor in sensors.items()
    }


def _configuration(root: str, moves: tuple[str, ...]) -> Components:
    """These are most of the message, so they use Home Assistant's abbreviations."""
    reset = {"p": "button", "name": "Reset settings", "pl_prs": RESET, "ent_cat": "config"}
    set_rest = {"p": "button", "name": "Set rest", "cmd_t": f"{root}/rest/set"}
    return {"reset": reset, "set_rest": set_rest} | {
        control.key.replace(".", "_"): {
            "name": control.label,
            "ent_cat": "config",
            **_entity(control, moves),
        }
        for control in controls(moves)
    }


def _entity(control: Control, moves: tuple[str, ...]) -> dict[str, Any]:
    key, value = control.key, f"value_json.get('{control.key}')"
    if key in (ARMING, CALL):
        return {
            "p": "select",
            "ops": [_NO_GESTURE, *GESTURES, *ACTIONS, *moves],
            "val_tpl": f"{{{{{value} or '{_NO_GESTURE}'}}}}",
            "cmd_tpl": f'{{"{key}":"{{{{value|replace("{_NO_GESTURE}","")}}}}"}}',
        }
    if key == REST:
        return {
            "p": "select",
            "ops": list(get_args(control.kind)),
            "val_tpl": f"{{{{{value}}}}}",
            "cmd_tpl": f'{{"{key}":"{{{{value}}}}"}}',
        }
    entity: dict[str, Any] = {"cmd_tpl": f'{{"{key}":{{{{value}}}}}}'}
    if control.limits is None:
        positions = {"pl_on": "true", "pl_off": "false"}
        return entity | {"p": "switch", "val_tpl": f"{{{{{value}|lower}}}}", **positions}
    if key.endswith((".hold", ".cooldown", ".seconds", "_limit", ".after", ".wait")):
        entity |= {"unit_of_meas": "s", "mode": "box"}
    elif key.endswith("_swing"):
        entity |= {"unit_of_meas": "°", "mode": "box"}
    elif key.endswith(".threshold"):  # seldom needed, and better set beside the page's meters
        entity["en"] = False
    return entity | {
        "p": "number",
        "val_tpl": f"{{{{{value}}}}}",
        "min": control.limits[0],
        "max": control.limits[1],
        "step": 1 if control.kind is int else 0.01,
    }
