"""From a clip, through the service, Mosquitto and `mien keys`, to Chromium on an X display.

A nod types n, and a tilt holds l or r. The event's time is when a plain subscriber gets it.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime

import paho.mqtt.client as paho

from tools.service.mosquitto import Mosquitto
from tools.service.screen import browser_on, screen

MIEN = (sys.executable, "-m", "mien")
KEYS = {"nod": "n", "tilt_left": "hold:l", "tilt_right": "hold:r"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", help="with a nod or a held tilt")
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    events: list[tuple[str, float, float]] = []

    def note(_client: object, _data: object, message: paho.MQTTMessage) -> None:
        if (event := json.loads(message.payload))["event_type"] in KEYS:
            taken = datetime.fromisoformat(event["time"]).timestamp()
            events.append((event["event_type"], taken, time.time()))

    with (
        tempfile.TemporaryDirectory() as state,
        Mosquitto() as broker,
        screen() as display,
        browser_on(display, shutil.which("chromium") or sys.exit("install chromium")) as page,
    ):
        os.environ |= {"STATE_DIRECTORY": state, "DISPLAY": display.name}
        client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_message = note
        client.connect(broker.settings.broker.host, broker.settings.broker.port)
        client.subscribe("mien/desk/gesture")
        client.loop_start()
        options = ["--device=desk", f"--mqtt={broker.settings.url}"]
        bindings = [f"{move}={key}" for move, key in KEYS.items()]
        with subprocess.Popen([*MIEN, "keys", "--quiet", *bindings, *options]) as keys:
            time.sleep(3)
            run = [*MIEN, "run", f"--source={args.clip}", "--loop", *options]
            with subprocess.Popen(run, stdout=subprocess.DEVNULL) as service:
                time.sleep(args.seconds)
                service.terminate()
            keys.terminate()
        report(events, page.evaluate("seen"))


def report(events: list[tuple[str, float, float]], seen: list[tuple[str, str, float]]) -> None:
    downs, ups = ([(key, t) for way, key, t in seen if way == w] for w in ("keydown", "keyup"))
    if not events or [key for key, _ in downs] != [KEYS[name][-1] for name, *_ in events]:
        sys.exit(f"FAILED: the events were {events}, and the browser got {seen}")
    if len(ups) != len(downs):
        sys.exit("FAILED: a key was left down")
    for name, key in KEYS.items():
        starts, ends = ([t for k, t in each if k == key[-1]] for each in (downs, ups))
        if lengths := [end - start for start, end in zip(starts, ends, strict=True)]:
            print(f"{name}: {len(lengths)} presses, of {statistics.median(lengths):.2f} s")
    for since, column in (("its event", 2), ("the sensor's decision", 1)):
        delays = [
            1000 * (t - float(event[column])) for event, (_, t) in zip(events, downs, strict=True)
        ]
        print(f"after {since}: median {statistics.median(delays):.0f} ms, most {max(delays):.0f}")


if __name__ == "__main__":
    main()
