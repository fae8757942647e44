"""Many `mien replay` processes on one Mosquitto: is anything lost, or crossed between devices?"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from collections import defaultdict

from mien import assets
from mien.events import EVENT_TYPES
from mien.publish.connection import Connection
from tools.service.mosquitto import Mosquitto


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=50, help="each takes about 100 MB")
    devices = [f"pi-{number}" for number in range(parser.parse_args().devices)]
    for name in assets.WHEELS:  # once, rather than in every process
        assets.fetch(name)
    replay = [sys.executable, "-m", "mien", "replay", str(assets.fetch("single_face.mp4"))]
    with Mosquitto() as broker, Connection(broker.settings, "fleet") as link:
        link.subscribe("mien/#")
        replays = {
            device: subprocess.Popen(
                [*replay, "--realtime", "--mqtt", broker.settings.url, "--device", device],
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            for device in devices
        }
        link.wait_until(lambda: all(p.poll() is not None for p in replays.values()), 1800)
        link.publish("mien/fleet/done", "")
        link.wait_until(lambda: any(m.topic == "mien/fleet/done" for m in link.received))

    received, online, most_online = defaultdict(list), set[str](), 0
    for message in link.received:
        _, device, name = message.topic.split("/", 2)
        if name in EVENT_TYPES:
            received[device].append(json.loads(message.payload))
        elif name == "status":
            online = online | {device} if message.payload == b"online" else online - {device}
            most_online = max(most_online, len(online))
    for device, process in replays.items():
        printed = [json.loads(line) for line in process.communicate()[0].splitlines()]
        if process.returncode or not printed or received[device] != printed:
            sys.exit(
                f"FAILED {device}: exit {process.returncode}, {len(printed)} events made,"
                f" {len(received[device])} received"
            )
    print(
        f"{len(devices)} devices, {most_online} online at once: all"
        f" {sum(map(len, received.values()))} events arrived in order, on their device's topics"
    )


if __name__ == "__main__":
    main()
