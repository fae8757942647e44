"""Check discovery, the entities and the documented automation against a real Home Assistant."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mien.events import EVENT_TYPES, Event
from mien.publish.home_assistant import discovery
from mien.publish.loopback import loopback_broker
from mien.publish.mqtt import Publisher
from mien.settings.mqtt import MqttSettings

GUIDE = Path(__file__).parents[2] / "docs" / "home-assistant.md"
PROBE = Path(__file__).with_name("home_assistant_probe.py")
HEALTH = {
    "camera": "streaming",
    "economy": "off",
    "fps": 29.9,
    "cpu_percent": 7.5,
    "temperature": None,
    "dropped_frames": 3,
    "dropped_events": 0,
}
FACE, NOW = "binary_sensor.mien_desk_face", "sensor.mien_desk_current_expression"
SWITCH = "switch.mien_desk_camera"


class HomeAssistant:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self._questions, self._answers = process.stdin, process.stdout

    def ask(self, call: str = "") -> dict[str, Any]:
        print(call, file=self._questions, flush=True)
        return dict(json.loads(self._answers.readline() or sys.exit("Home Assistant has stopped")))

    def expect(self, claim: str, wanted: dict[str, Any]) -> None:
        """Wait until Home Assistant shows this, and see that it still does a moment later."""
        wanted = wanted | {"complaints": []}
        self.ask()
        deadline = time.monotonic() + 60
        while not wanted.items() <= self.ask().items() and time.monotonic() < deadline:
            time.sleep(0.1)
        time.sleep(1)
        seen = self.ask()
        if wrong := {key: seen.get(key) for key in wanted if seen.get(key) != wanted[key]}:
            sys.exit(f"FAILED {claim}: wanted {wanted}, saw {wrong}")
        print(f"ok  {claim}")


@contextmanager
def home_assistant(python: str, folder: str, mqtt: MqttSettings) -> Iterator[HomeAssistant]:
    command = [python, "-P", str(PROBE), folder, str(mqtt.broker.port)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as core:
        yield HomeAssistant(core)


@contextmanager
def device(mqtt: MqttSettings) -> Iterator[Publisher]:
    with Publisher(mqtt, "desk", on_switch=lambda on: publisher.set_enabled(on)) as publisher:
        publisher.set_enabled(True)
        publisher.set_health(HEALTH)
        yield publisher


def send(publisher: Publisher, *names: str) -> None:
    """Each name is an event type, with its phase after a space."""
    for name in names:
        event_type, _, phase = name.partition(" ")
        event = Event(
            id=uuid.uuid4().hex,
            seq=1,
            device="desk",
            source="pi",
            time="2027-01-05T09:30:12.480Z",
            t=1.0,
            face=1,
            kind=next(kind for kind, types in EVENT_TYPES.items() if event_type in types),
            event_type=event_type,
            phase=phase or None,
            confidence=0.9,
        )
        publisher.send(event)
        time.sleep(0.1)


def check_entities(core: HomeAssistant, publisher: Publisher) -> None:
    diagnostics = {"frame_rate": "29.9", "temperature": "unknown", "camera_state": "streaming"}
    at_rest = {f"sensor.mien_desk_{name}": value for name, value in diagnostics.items()}
    core.expect("the device is discovered", at_rest | {FACE: "off", NOW: "unknown", SWITCH: "on"})
    documented = set(re.findall(r"`(\w+\.mien_desk_\w+)`", GUIDE.read_text()))
    if differing := documented ^ {name for name in core.ask() if ".mien_desk_" in name}:
        sys.exit(f"FAILED the guide and Home Assistant differ on {differing}")
    publisher.set_state((True, "happiness", ()))
    core.expect("a smile is the current expression", {FACE: "on", NOW: "happiness"})
    publisher.set_state((True, None, ("mouth",)))
    core.expect("a resting face is neutral", {NOW: "neutral"})
    send(publisher, "face_found", "happiness begin", "happiness apex", "happiness end", "blink")
    send(publisher, "nod", "shake", "nod", "nod")
    fired = ["face_found", "happiness", "blink", "nod", "shake", "nod", "nod"]
    core.expect("each event fires once, and each nod toggles", {"fired": fired, "toggles": 3})
    core.ask(f"switch.turn_off {SWITCH}")
    core.expect("the privacy switch reaches the device", {SWITCH: "off"})


def check(python: str, folder: str, mqtt: MqttSettings) -> None:
    with home_assistant(python, folder, mqtt) as core:
        print(f"ok  the schemas of Home Assistant {core.ask()['version']}")
        with device(mqtt) as publisher:
            check_entities(core, publisher)
        core.expect("a stopped device is unavailable", {FACE: "unavailable"})
        with device(mqtt):
            core.expect("its restart repeats no nod", {FACE: "off", "toggles": 3})
    with device(mqtt) as publisher, home_assistant(python, folder, mqtt) as core:
        core.expect("nor does Home Assistant's", {FACE: "off", SWITCH: "on", "toggles": 0})
        send(publisher, "nod")
        core.expect("the next nod toggles", {"fired": ["nod"], "toggles": 1})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "python", help="a Python that has homeassistant, aiohasupervisor and paho-mqtt"
    )
    python = parser.parse_args().python
    automation = re.findall(r"```yaml\n(.*?)```", GUIDE.read_text(), re.DOTALL)[0]
    with tempfile.TemporaryDirectory() as folder, loopback_broker() as url:
        mqtt = MqttSettings(url)
        Path(folder, "automation.yaml").write_text(automation)
        Path(folder, "discovery.json").write_text(json.dumps(discovery(mqtt, "desk")[1]))
        check(python, folder, mqtt)


if __name__ == "__main__":
    main()
