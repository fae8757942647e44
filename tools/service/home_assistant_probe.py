"""Runs in Home Assistant's own Python: a core with MQTT and automations, and no web server.

Arguments: a configuration folder with automations.json and discovery.json, and the broker's port.
Each line on standard input is answered with one line of JSON about what the core has seen.
A line with the JSON of a service's name and data calls that service first.
"""

from __future__ import annotations

import asyncio
import importlib
import json
import logging.handlers
import sys
from pathlib import Path
from types import MappingProxyType
from typing import Any

from homeassistant import bootstrap, config_entries, const, core, exceptions, loader
from homeassistant.components.mqtt import abbreviations, schemas
from homeassistant.helpers import entity_registry
from homeassistant.setup import async_setup_component

FAULT = "the first alert fails on purpose, and must still be repeated"
PLAYER_STATES = {"media_play": "playing", "media_pause": "paused"}


def check_schemas(discovery: dict[str, Any]) -> None:
    """The discovery schemas drop a misspelt key in silence, so the strict ones are asked too."""
    components = {
        name: {abbreviations.ABBREVIATIONS.get(key, key): value for key, value in each.items()}
        for name, each in discovery["components"].items()
    }
    schemas.DEVICE_DISCOVERY_SCHEMA(discovery | {"components": components})
    shared = {key: discovery[key] for key in ("device", "availability", "qos")}
    for component in components.values():
        topics = ["state_topic"] * (component["platform"] != "button")
        topics += ["command_topic"] * (component.get("entity_category") == "config")
        config = shared | {key: discovery[key] for key in topics} | component
        platform = importlib.import_module(
            f"homeassistant.components.mqtt.{config.pop('platform')}"
        )
        platform.DISCOVERY_SCHEMA(config)
        platform.PLATFORM_SCHEMA_MODERN(config)


async def start(folder: Path, port: int) -> core.HomeAssistant:
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    (folder / "configuration.yaml").touch()
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components.update(("http", "file_upload"))  # only the user interface needs them
    config = {"automation": json.loads((folder / "automations.json").read_text())}
    for domain in ("homeassistant", "automation", "mqtt"):
        if not await async_setup_component(hass, domain, config):
            sys.exit(f"Home Assistant could not set up {domain}")
    if not hass.config_entries.async_entries("mqtt"):
        await hass.config_entries.async_add(mqtt_entry(port))
    await hass.async_start()
    return hass


def mqtt_entry(port: int) -> config_entries.ConfigEntry:
    return config_entries.ConfigEntry(
        domain="mqtt",
        title="loopback",
        data={"broker": "127.0.0.1", "port": port, "protocol": "3.1.1"},
        options={},
        source="user",
        version=2,
        minor_version=1,
        unique_id=None,
        discovery_keys=MappingProxyType({}),
        subentries_data=None,
    )


async def serve(folder: Path, port: int) -> None:
    handler = logging.handlers.BufferingHandler(capacity=sys.maxsize)
    for name in (
        "components.mqtt",
        "components.automation",
        "components.sensor",
        "components.number",
        "components.blueprint",
        "helpers",
    ):
        logging.getLogger(f"homeassistant.{name}").addHandler(handler)

    hass = await start(folder, port)
    check_schemas(json.loads((folder / "discovery.json").read_text()))
    calls: list[str] = []
    fired: list[str] = []
    told: dict[str, list[str]] = {"alerts": [], "warnings": []}

    @core.callback
    def note(change: core.Event) -> None:
        old, new = change.data["old_state"], change.data["new_state"]
        if old and new and new.domain == "event" and "unavailable" not in (old.state, new.state):
            fired.append(new.attributes["event_type"])

    hass.bus.async_listen(const.EVENT_STATE_CHANGED, note)

    @core.callback
    def note_call(call: core.ServiceCall) -> None:
        calls.append(" ".join(map(str, (call.service, *call.data.values()))))
        if call.domain == "media_player":
            hass.states.async_set("media_player.tv", PLAYER_STATES[call.service])

    players = [f"media_player.{name}" for name in PLAYER_STATES]
    for service in ("light.toggle", "light.turn_on", "scene.turn_on", "check.say", *players):
        hass.services.async_register(*service.split("."), note_call)

    @core.callback
    def note_carer(call: core.ServiceCall) -> None:
        told[f"{call.service}s"].append(call.data["message"])
        if call.service == "alert" and len(told["alerts"]) == 1:
            raise exceptions.HomeAssistantError(FAULT)

    for service in ("alert", "warning"):
        hass.services.async_register("check", service, note_carer)
    while line := await asyncio.to_thread(sys.stdin.readline):
        service, data = json.loads(line)
        if service == "forget":
            for notes in (calls, fired, *told.values()):
                notes.clear()
        elif service == "excuse":
            handler.flush()
        elif service == "fire":
            hass.bus.async_fire(data["event"])
        elif service:
            await hass.services.async_call(*service.split("."), data, blocking=True)
        seen = {state.entity_id: state.state for state in hass.states.async_all()}
        registered = entity_registry.async_get(hass).entities.values()
        seen |= {entity.entity_id: "disabled" for entity in registered if entity.disabled}
        complaints = [record.getMessage() for record in handler.buffer]
        complaints = [words for words in complaints if FAULT not in words]
        seen |= {"fired": fired, "calls": calls, "complaints": complaints, **told}
        print(json.dumps(seen | {"version": const.__version__}), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]), int(sys.argv[2])))
