"""The message that makes a device appear in Home Assistant."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

from mien.events import CLASSES, EVENT_TYPES
from mien.settings.mqtt import MqttSettings

# Home Assistant ignores a message whose template gives nothing, so an episode fires once.
_ONLY_BEGIN = "{{ value if value_json.phase == 'begin' else '' }}"
# "None" is Home Assistant's word for unknown.
_CURRENT_EXPRESSION = "{{ (value_json.expression or 'neutral') if value_json.present else None }}"
_ICONS = {
    "expression": "mdi:emoticon-outline",
    "gesture": "mdi:head-sync-outline",
    "action": "mdi:eye-outline",
    "presence": "mdi:account-arrow-right-outline",
}


def birth_topic(settings: MqttSettings) -> str:
    """Where Home Assistant says `online` when it starts."""
    return f"{settings.discovery_prefix}/status"


def discovery(settings: MqttSettings, device: str) -> tuple[str, dict[str, Any]]:
    """The topic and the payload."""
    root = f"{settings.prefix}/{device}"
    device_id = root.replace("/", "_")
    release = version("mien")
    components = {**_events(root), **_states(root), **_diagnostics(root)}
    return f"{settings.discovery_prefix}/device/{device_id}/config", {
        "device": {
            "identifiers": [device_id],
            "name": f"mien {device}",
            "manufacturer": "mien",
            "model": "Face sensor",
            "sw_version": release,
        },
        "origin": {"name": "mien", "sw_version": release},
        "availability_topic": f"{root}/status",
        "qos": 1,
        "components": {
            name: {**component, "unique_id": f"{device_id}_{name}"}
            for name, component in components.items()
        },
    }


def _events(root: str) -> dict[str, dict[str, Any]]:
    events: dict[str, dict[str, Any]] = {
        f"{kind}_event": {
            "platform": "event",
            "name": kind.capitalize(),
            "icon": _ICONS[kind],
            "state_topic": f"{root}/{kind}",
            "event_types": list(event_types),
        }
        for kind, event_types in EVENT_TYPES.items()
    }
    events["expression_event"]["value_template"] = _ONLY_BEGIN
    return events


def _states(root: str) -> dict[str, dict[str, Any]]:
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
        "enabled": {
            "platform": "switch",
            "name": "Camera",
            "icon": "mdi:cctv",
            "state_topic": f"{root}/enabled",
            "command_topic": f"{root}/enabled/set",
        },
    }


def _diagnostics(root: str) -> dict[str, dict[str, Any]]:
    def measured(unit: str) -> dict[str, str]:
        return {"state_class": "measurement", "unit_of_measurement": unit}

    counted = {"state_class": "total_increasing"}
    sensors = {
        "camera": {"name": "Camera state"},
        "economy": {"name": "Economy"},
        "fps": {"name": "Frame rate", **measured("fps")},
        "cpu_percent": {"name": "CPU", **measured("%")},
        "temperature": {"name": "Temperature", "device_class": "temperature", **measured("°C")},
        "dropped_frames": {"name": "Dropped frames", **counted},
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
