"""A thousand devices on one Mosquitto, while Home Assistant starts: is anything lost?

Each is the service's own publisher, with its three connections, and no camera.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import random
import re
import resource
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mien.events import Event
from mien.publish import controls
from mien.publish.connection import Connection
from mien.publish.mqtt import Publisher
from mien.settings.mqtt import MqttSettings
from mien.tuning import Tuning
from tools.service.mosquitto import Mosquitto

GUIDE = Path(__file__).parents[2] / "docs" / "events.md"
EACH = 100  # devices in a process
NODS, SECONDS = 10, 20.0  # from each device, in that time
PATIENCE = 120.0  # seconds


class Device:
    def __init__(self, mqtt: MqttSettings, name: str) -> None:
        self.name, self.publisher = name, Publisher(mqtt, name, listener=self)
        self.publisher.set_enabled(True)
        self.publisher.set_health({"camera": "streaming"})
        self.publisher.set_controls(controls.values(Tuning(), ()))

    def switch(self, on: bool) -> bool:
        self.publisher.set_enabled(on)
        return True

    def configure(self, payload: bytes) -> None:
        pass

    def set_rest(self) -> None:
        pass

    def ping(self) -> None:
        pass

    def nod(self, seq: int) -> None:
        fields: dict[str, Any] = {"source": "pi", "time": "2027-01-05T09:30:12.480Z", "t": 1.0}
        fields |= {"face": 1, "kind": "gesture", "event_type": "nod", "confidence": 1.0}
        self.publisher.send(Event(id=f"{self.name}-{seq}", seq=seq, device=self.name, **fields))


def live(mqtt: MqttSettings, names: list[str], go: Any) -> None:
    devices = [Device(mqtt, name) for name in names]
    with ExitStack() as stack:
        for device in devices:
            stack.enter_context(device.publisher)
        go.wait()
        for seq in range(NODS):
            for device in random.sample(devices, len(devices)):
                device.nod(seq)
                time.sleep(SECONDS / NODS / len(devices))
        threading.Event().wait()  # until it is killed


def listen(mqtt: MqttSettings, names: list[str], go: Any) -> None:
    def on(suffix: str, payload: bytes | None = None, retained: bool | None = None) -> set[str]:
        return {
            m.topic
            for m in link.received
            if m.topic.endswith(suffix)
            and payload in (None, m.payload)
            and retained in (None, m.retained)
        }

    def expect(claim: str, count: Any, wanted: int = len(names)) -> None:
        deadline = time.monotonic() + PATIENCE
        while (found := count()) < wanted and time.monotonic() < deadline:
            link.wait_for(lambda: False, 0.5)
        if found != wanted:
            sys.exit(f"FAILED  {claim}: {found} of {wanted}")
        print(f"ok  {claim}: {found}", flush=True)

    with Connection(mqtt, "early") as link:
        link.subscribe("mien/+/settings", qos=0)
        expect("devices online", lambda: len(on("/settings")))
    with Connection(mqtt, "home-assistant") as link:
        link.subscribe("homeassistant/device/#", "mien/#", qos=1)
        expect("retained descriptions", lambda: len(on("/config", retained=True)))
        expect("retained states", lambda: len(on("/state", retained=True)))
        link.received.clear()
        go.set()
        link.publish("homeassistant/status", "online")
        born = time.monotonic()
        seconds: Counter[int] = Counter()
        while time.monotonic() < born + SECONDS:
            before = len(link.received)
            link.poll(0.1)
            fresh = link.received[before:]
            seconds[int(time.monotonic() - born)] += sum(m.topic.endswith("config") for m in fresh)
        expect("descriptions sent again", lambda: len(on("/config", retained=False)))
        print(f"    at most {max(seconds.values())} in a second")
        expect(
            "nods",
            lambda: sum(m.topic.endswith("gesture") for m in link.received),
            NODS * len(names),
        )
        heard = defaultdict(list)
        for message in link.received:
            if message.topic.endswith("/gesture"):
                heard[message.topic].append(json.loads(message.payload)["id"])
        in_order = [heard[f"mien/{n}/gesture"] == [f"{n}-{i}" for i in range(NODS)] for n in names]
        expect("devices whose nods came in order, on their own topic", lambda: sum(in_order))
        for name in names:
            link.publish(f"mien/{name}/enabled/set", "OFF")
        expect("devices switched off", lambda: len(on("/enabled", b"OFF")))
        expect("devices that went offline meanwhile", lambda: len(on("/status", b"offline")), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=1000)
    parser.add_argument("--defaults", action="store_true", help="without the manual's settings")
    args = parser.parse_args()
    names = [f"pi-{number}" for number in range(args.devices)]
    (advised,) = re.findall(r"```text\n(max_queued.*?)```", GUIDE.read_text(), re.DOTALL)
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, 8192))
    go = multiprocessing.Event()
    with Mosquitto(*([] if args.defaults else advised.splitlines())) as broker:
        groups = [
            multiprocessing.Process(
                target=live, args=(broker.settings, names[first : first + EACH], go)
            )
            for first in range(0, len(names), EACH)
        ]
        for group in groups:
            group.start()
        try:
            listen(broker.settings, names, go)
        finally:
            for group in groups:
                group.kill()


if __name__ == "__main__":
    main()
