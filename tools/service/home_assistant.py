"""Check discovery, entities, controls and blueprints against a real Home Assistant."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import yaml

from mien import assets
from mien.events import EVENT_TYPES, Event
from mien.publish import controls
from mien.publish.home_assistant import Discovery
from mien.publish.mqtt import Publisher
from mien.sensor import FaceState
from mien.service import rest
from mien.settings.mqtt import MqttSettings
from mien.tuning import Tuning
from tools.service.mosquitto import Mosquitto

GUIDE = Path(__file__).parents[2] / "docs" / "home-assistant.md"
BLUEPRINTS = Path(__file__).parents[2] / "blueprints"
PROBE = Path(__file__).with_name("home_assistant_probe.py")
HEALTH = {
    "camera": "streaming",
    "problems": [],
    "economy": "off",
    "fps": 29.9,
    "cpu_percent": 7.5,
    "temperature": None,
    "dropped_frames": 3,
    "dropped_events": 0,
}
MOVES = ("pucker",)
FACE, NOW = "binary_sensor.mien_desk_face", "sensor.mien_desk_current_expression"
HELD, SWITCH = "binary_sensor.mien_desk_held", "switch.mien_desk_camera"
SMILES, HOLD = "switch.mien_desk_happiness", "number.mien_desk_wink_left_hold"
ARMING, REPEATS = "select.mien_desk_arming_gesture", "number.mien_desk_nod_repeats"
CAMERA = "sensor.mien_desk_camera_state"
ASLEEP, FACING = "binary_sensor.mien_desk_asleep", "binary_sensor.mien_desk_facing"
BLINKS, REST = "sensor.mien_desk_blink_rate", "select.mien_desk_rest"
CALL, CALLER = "sensor.mien_desk_call", "select.mien_desk_call_gesture"
TV = "media_player.tv"
PAUSE, PLAY = f"media_pause ['{TV}']", f"media_play ['{TV}']"
WATCHING = FaceState(present=True, faces=1, facing=True, blink_rate=14)
CALLED, OFFLINE, BLIND = (
    f"mien desk{words}"
    for words in (
        " calls for help.",
        " is offline, so nobody can call.",
        " sees no face, so nobody can call.",
    )
)
TOGGLE, SCENE = "toggle ['light.desk_lamp']", "turn_on ['scene.cosy']"
ANSWER_TIME = 4  # seconds
INPUTS = {
    "ask_then_nod": {
        "when": [{"trigger": "event", "event_type": "doorbell"}],
        "gestures": "event.mien_desk_gesture",
        "time_limit": ANSWER_TIME,
        **{
            step: [{"action": "check.say", "data": {"word": step}}]
            for step in ("ask", "confirmed", "cancelled")
        },
    },
    "call_for_help": {
        "call": CALL,
        "face": FACE,
        "alert": [{"action": "check.alert", "data": {"message": "{{ message }}"}}],
        "acknowledged": [{"trigger": "event", "event_type": "coming"}],
        "interval": 3,
        "warn": [{"action": "check.warning", "data": {"message": "{{ message }}"}}],
        "patience": 3,
    },
    "hold_to_dim": {"held": HELD, "light": {"entity_id": "light.hall"}, "dimmer": "pucker"},
    "pause_when_not_watching": {
        "player": TV,
        "asleep": ASLEEP,
        "facing": FACING,
        "camera": CAMERA,
        "away_time": 2,
    },
    "remind_to_blink": {
        "blink_rate": BLINKS,
        "asleep": ASLEEP,
        "remind": [{"action": "check.say", "data": {"word": "blink"}}],
        "time": 1,
        "pause": 4,
    },
    "smile_for_a_scene": {"expressions": "event.mien_desk_expression", "scene": "scene.cosy"},
}


class HomeAssistant:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin and process.stdout
        self._questions, self._answers = process.stdin, process.stdout

    def ask(self, service: str = "", **data: object) -> dict[str, Any]:
        print(json.dumps([service, data]), file=self._questions, flush=True)
        return dict(json.loads(self._answers.readline() or sys.exit("Home Assistant has stopped")))

    def until(self, done: Callable[[dict[str, Any]], object]) -> dict[str, Any]:
        self.ask()  # which waits for it to start
        deadline = time.monotonic() + 90
        while not done(seen := self.ask()) and time.monotonic() < deadline:
            time.sleep(0.1)
        return seen

    def expect(self, claim: str, wanted: dict[str, Any]) -> None:
        """Wait until Home Assistant shows this, and see that it still does a moment later."""
        wanted = wanted | {"complaints": []}
        self.until(lambda seen: wanted.items() <= seen.items() or seen["complaints"])
        time.sleep(1)
        seen = self.ask()
        wrong = {key: seen.get(key) for key in wanted if seen.get(key) != wanted[key]}
        verify(claim, not wrong, f"wanted {wanted}, saw {wrong}")


def verify(claim: str, holds: object, evidence: object) -> None:
    if not holds:
        sys.exit(f"FAILED {claim}: {evidence}")
    print(f"ok  {claim}", flush=True)


@contextmanager
def home_assistant(python: str, folder: str, mqtt: MqttSettings) -> Iterator[HomeAssistant]:
    command = [python, "-P", str(PROBE), folder, str(mqtt.broker.port)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as core:
        yield HomeAssistant(core)


@contextmanager
def scripted_device(mqtt: MqttSettings) -> Iterator[Publisher]:
    def switch(on: bool) -> bool:
        publisher.set_enabled(on)
        return True

    publisher: Publisher = Publisher(mqtt, "desk", listener=SimpleNamespace(switch=switch))
    publisher.announce(MOVES)
    publisher.set_enabled(True)
    publisher.set_call(None)
    publisher.set_health(HEALTH)
    publisher.set_controls(controls.values(Tuning(), MOVES))
    with publisher:
        yield publisher


@contextmanager
def real_device(mqtt: MqttSettings, folder: str) -> Iterator[None]:
    """The service, on someone who smiles over and over."""
    options = ["--source", str(assets.fetch("single_face.mp4")), "--loop", "--device", "desk"]
    command = [sys.executable, "-m", "mien", "run", "--mqtt", mqtt.url, *options]
    environment = os.environ | {"STATE_DIRECTORY": f"{folder}/mien"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as service:
        try:
            yield
        finally:
            service.terminate()


def send(publisher: Publisher, *names: str) -> None:
    """Each name is an event type, with its phase after a space."""
    for name in names:
        publisher.send(event_of(name))
        time.sleep(0.1)


def event_of(name: str) -> Event:
    event_type, _, phase = name.partition(" ")
    return Event(
        id=uuid.uuid4().hex,
        seq=1,
        device="desk",
        source="pi",
        time="2027-01-05T09:30:12.480Z",
        t=1.0,
        face=1,
        kind=next((k for k, types in EVENT_TYPES.items() if event_type in types), "taught"),
        event_type=event_type,
        phase=phase or None,
        confidence=0.9,
    )


def check_entities(core: HomeAssistant, publisher: Publisher) -> None:
    diagnostics = {"dropped_events": "0", "camera_state": "streaming"}
    diagnostics |= dict.fromkeys(("frame_rate", "cpu", "temperature", "dropped_frames"), "disabled")
    at_rest = {f"sensor.mien_desk_{name}": value for name, value in diagnostics.items()}
    core.expect("the device is discovered", at_rest | {FACE: "off", NOW: "unknown", SWITCH: "on"})
    documented = set(re.findall(r"`(\w+\.mien_desk_\w+)`", GUIDE.read_text()))
    there = {name for name in core.ask() if ".mien_desk_" in name}
    by_example = ("switch.", "number.")
    differing = (documented - there) | {
        n for n in there - documented if not n.startswith(by_example)
    }
    verify("the guide names the entities", not differing, differing)
    core.expect("blinks are off by default", {"event.mien_desk_blink": "disabled"})
    publisher.set_state(FaceState(True, "happiness", (), (), 2))
    wanted = {FACE: "on", NOW: "happiness", HELD: "off", "sensor.mien_desk_faces": "2"}
    core.expect("a smile is the current expression", wanted)
    publisher.set_state(FaceState(True, None, ("mouth",), ("lean_in",), 1))
    core.expect("a resting face is neutral, and a lean is held", {NOW: "neutral", HELD: "on"})
    send(publisher, "face_found", "fear begin", "fear apex", "fear end", "blink", "wink_left")
    send(publisher, "pucker begin", "pucker end", "nod", "shake", "nod", "nod")
    fired = ["face_found", "fear", "wink_left", "pucker", "nod", "shake", "nod", "nod"]
    core.expect("each event fires once, and a nod toggles", {"fired": fired, "calls": [TOGGLE] * 3})
    core.ask("switch.turn_off", entity_id=SWITCH)
    core.expect("the privacy switch reaches the device", {SWITCH: "off"})


def check_asking(core: HomeAssistant, publisher: Publisher) -> None:
    for claim, answers, outcome in (
        ("a nod confirms, past another gesture", ["look_up", "nod"], [TOGGLE, "say confirmed"]),
        ("a shake cancels", ["shake"], ["say cancelled"]),
        ("no answer cancels", [], ["say cancelled"]),
    ):
        core.ask("forget")
        core.ask("fire", event="doorbell")
        core.until(lambda seen: seen["calls"])
        send(publisher, *answers)
        core.until(lambda seen: any(call.startswith("say c") for call in seen["calls"]))
        time.sleep(1)
        calls = core.ask()["calls"]
        verify(claim, sorted(calls) == sorted(["say ask", *outcome]), core.ask())
    core.ask("forget")
    send(publisher, "nod")
    core.expect("a late nod confirms nothing", {"calls": [TOGGLE]})


def check_dimming_and_scene(core: HomeAssistant, publisher: Publisher) -> None:
    for move, step in (("tilt_left", 5), ("pucker", -5)):
        core.ask("forget")
        publisher.set_state(FaceState(True, None, (), (move,), 1))
        core.until(lambda seen: len(seen["calls"]) >= 3)
        publisher.set_state(FaceState(True, None, (), (), 1))
        calls = core.until(lambda seen: seen[HELD] == "off")["calls"]
        steps = {int(re.sub(r"[^-\d]", "", call)) for call in calls}
        verify(f"holding {move} steps the light by {step}", steps == {step}, core.ask())
        core.expect("and letting go stops it", {"calls": calls})
    core.ask("forget")
    send(publisher, "surprise begin", "happiness begin", "happiness end", "happiness begin")
    core.expect("a smile turns the scene on, once", {"calls": [SCENE]})


def check_pausing(core: HomeAssistant, publisher: Publisher) -> None:
    def become(state: FaceState, seconds: float = 0.0) -> None:
        publisher.set_state(state)
        time.sleep(seconds)

    away = WATCHING._replace(facing=False)
    core.expect("the blink rate is unknown at first", {BLINKS: "unknown", FACING: "off"})
    become(WATCHING)
    core.ask("media_player.media_play", entity_id=TV)
    core.expect("the lasting states show", {BLINKS: "14", FACING: "on", ASLEEP: "off"})
    core.ask("forget")
    become(away, 0.3)
    become(WATCHING, 2)
    core.expect("a glance pauses nothing", {"calls": []})
    become(away)
    core.expect("a look away pauses the player", {"calls": [PAUSE]})
    become(WATCHING)
    core.expect("and a look back plays on", {"calls": [PAUSE, PLAY]})
    core.ask("forget")
    publisher.set_health(HEALTH | {"camera": "off"})
    become(FaceState(), 3)
    core.expect("a camera that is turned off pauses nothing", {"calls": []})
    publisher.set_health(HEALTH)
    become(WATCHING, 0.5)
    become(WATCHING._replace(asleep=True, blink_rate=0), 2)
    core.expect("sleep pauses, with no reminder to blink", {ASLEEP: "on", "calls": [PAUSE]})
    become(away, 3)
    become(WATCHING)
    core.expect("and waking does not play on", {TV: "paused", "calls": [PAUSE]})


def check_reminding(core: HomeAssistant, publisher: Publisher) -> None:
    core.ask("forget")
    publisher.set_state(WATCHING._replace(blink_rate=3))
    core.expect("a stare brings a reminder", {"calls": ["say blink"]})
    core.expect("and another after the pause", {"calls": ["say blink"] * 2})
    publisher.set_state(FaceState())
    time.sleep(4)
    core.expect("and none for an empty chair", {"calls": ["say blink"] * 2})


def check_calling(core: HomeAssistant, publisher: Publisher, broker: Mosquitto) -> None:
    def call() -> None:
        now = datetime.now(UTC).isoformat()
        publisher.set_call(replace(event_of("long_blink"), time=now))

    def acknowledge(claim: str) -> None:
        core.ask("fire", event="coming")
        core.ask("forget")
        time.sleep(4)
        core.expect(claim, {"alerts": []})

    publisher.set_state(WATCHING)
    core.expect("there is no call", {CALL: "unknown", FACE: "on", "alerts": []})
    core.ask("forget")
    call()
    core.expect("a call alerts the carer", {"alerts": [CALLED]})
    core.expect("and is repeated", {"alerts": [CALLED] * 2})
    call()
    publisher.set_call(None)
    count = len(core.until(lambda seen: len(seen["alerts"]) > 4)["alerts"])
    core.expect("past its wait, and no faster for a second call", {"alerts": [CALLED] * count})
    acknowledge("until it is acknowledged")
    with broker.stopped():
        call()
        time.sleep(10)
    seen = core.until(lambda seen: seen["alerts"])
    verify("a call outlasts 10 s without the broker", seen["alerts"], seen)
    verify("and the carer is told of the outage", seen["warnings"] == [OFFLINE], seen)
    core.ask("excuse")  # its complaints of the lost connection
    acknowledge("that call ends too")
    publisher.set_call(None)
    publisher.set_state(FaceState())
    core.expect("the carer is told when it sees no face", {"warnings": [BLIND]})
    core.ask("forget")


def check_rest(core: HomeAssistant, stored: Path) -> None:
    core.until(lambda _: stored.exists())
    before = stored.read_text()

    def is_moved(_: object) -> bool:
        core.ask("button.press", entity_id="button.mien_desk_set_rest")
        return stored.read_text() != before

    core.until(is_moved)
    verify("the button sets the service's rest", stored.read_text() != before, before)


def check_smiles(core: HomeAssistant, claim: str, wanted: bool) -> None:
    core.ask("forget")
    fired = core.until(lambda seen: seen["fired"].count("face_lost") >= 2)["fired"]
    verify(claim, "face_lost" in fired and ("happiness" in fired) == wanted, fired)


def check(python: str, folder: str, broker: Mosquitto) -> None:
    mqtt = broker.settings
    changed = {SMILES: "off", HOLD: "1.5", ARMING: "brow_raise", REPEATS: "2", REST: "fixed"}
    changed[CALLER] = "long_blink"
    with home_assistant(python, folder, mqtt) as core:
        print(f"ok  the schemas of Home Assistant {core.ask()['version']}")
        with scripted_device(mqtt) as publisher:
            check_entities(core, publisher)
            check_asking(core, publisher)
            check_dimming_and_scene(core, publisher)
            check_pausing(core, publisher)
            check_reminding(core, publisher)
            check_calling(core, publisher, broker)
        core.ask("forget")
        core.expect("a stopped device is unavailable", {FACE: "unavailable"})
        core.expect("and the carer is told", {"warnings": [OFFLINE]})
        with scripted_device(mqtt) as publisher:
            core.expect("its restart repeats no nod", {FACE: "off", "calls": []})
            publisher.announce(())
            publisher.set_controls(controls.values(Tuning(), ()))
            gone = core.until(lambda seen: "event.mien_desk_taught" not in seen)
            verify("a removed move goes", not any("pucker" in name for name in gone), gone)
        with real_device(mqtt, folder):
            check_smiles(core, "the service's smile fires", True)
            core.ask("switch.turn_off", entity_id=SMILES)
            core.ask("number.set_value", entity_id=HOLD, value=1.5)
            core.ask("number.set_value", entity_id=REPEATS, value=2)
            core.ask("select.select_option", entity_id=ARMING, option="brow_raise")
            core.ask("select.select_option", entity_id=REST, option="fixed")
            core.ask("select.select_option", entity_id=CALLER, option="long_blink")
            core.expect("the controls reach the service", changed)
            check_rest(core, Path(folder, "mien", rest.FILE))
            check_smiles(core, "a smile that is turned off does not fire", False)
        core.expect(
            "the switch stays while the device is away", {FACE: "unavailable", SWITCH: "on"}
        )
        core.ask("switch.turn_off", entity_id=SWITCH)
    with real_device(mqtt, folder), home_assistant(python, folder, mqtt) as core:
        core.expect("an OFF sent meanwhile is obeyed", {SWITCH: "off", CAMERA: "off"})
        core.expect(
            "the carer is told of a sensor that is blind at the start", {"warnings": [BLIND]}
        )
        core.ask("switch.turn_on", entity_id=SWITCH)
        core.expect("the changes outlive a restart of each side", changed | {"calls": []})
        check_smiles(core, "and still count", False)
        core.ask("select.select_option", entity_id=ARMING, option="no gesture")
        core.expect("arming can be turned off", {ARMING: "no gesture"})
        core.ask("button.press", entity_id="button.mien_desk_reset_settings")
        core.expect("a reset brings the file's values back", {SMILES: "on", HOLD: "0.14"})
        check_smiles(core, "and the smile", True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "python", help="a Python that has homeassistant, aiohasupervisor and paho-mqtt"
    )
    python = parser.parse_args().python
    automation = re.findall(r"```yaml\n(.*?)```", GUIDE.read_text(), re.DOTALL)[0]
    automations = [yaml.safe_load(automation)] + [
        {"alias": name, "use_blueprint": {"path": f"mien/{name}.yaml", "input": inputs}}
        for name, inputs in INPUTS.items()
    ]
    with tempfile.TemporaryDirectory() as folder, Mosquitto() as broker:
        mqtt = broker.settings
        shutil.copytree(BLUEPRINTS, Path(folder, "blueprints", "automation", "mien"))
        Path(folder, "automations.json").write_text(json.dumps(automations))
        description = Discovery(mqtt, "desk").describe(MOVES)
        Path(folder, "discovery.json").write_text(json.dumps(description))
        check(python, folder, broker)


if __name__ == "__main__":
    main()
