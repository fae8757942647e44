"""`mien demo`: a real smile, through the pipeline and a real broker, to a subscriber."""

from __future__ import annotations

import argparse
import logging
import time
from collections.abc import Iterator
from pathlib import Path

from mien import assets
from mien.errors import MienError
from mien.events import Event
from mien.publish.connection import Connection
from mien.publish.loopback import loopback_broker
from mien.publish.mqtt import PATIENCE, Publisher
from mien.publish.subscriber import receive, subscribe_to_events
from mien.publish.terminal import print_event
from mien.sensor import Sensor
from mien.settings.mqtt import MqttSettings
from mien.source.clip import Clip

log = logging.getLogger(__name__)

SAMPLE = "single_face.mp4"
DEVICE = "demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The first run fetches the sample clip and two pretrained networks."


def run(args: argparse.Namespace) -> int:
    with loopback_broker() as url:
        sample = assets.fetch(SAMPLE)
        sensor = Sensor(device=DEVICE, source=SAMPLE)
        mqtt = MqttSettings(url=url, discovery=False)
        log.info("playing %s, in which someone smiles, to a broker at %s", sample, url)
        log.info("a subscriber to mien/%s/# receives:", DEVICE)
        with (
            subscribe_to_events(mqtt, DEVICE) as link,
            Publisher(mqtt, DEVICE, lossless=True) as publisher,
        ):
            for event in _events(sensor, sample):
                publisher.send(event)
                _print_when_received(link)
    log.info("next: mien replay YOUR_CLIP, or mien run --source usb")
    return 0


def _events(sensor: Sensor, sample: Path) -> Iterator[Event]:
    with Clip(sample) as clip:
        for frame in clip:
            yield from sensor.update(frame.image, frame.t)
    yield from sensor.finish()


def _print_when_received(link: Connection) -> None:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        for payload in receive(link):
            print_event(payload)
            return
    raise MienError(f"{link.broker} did not pass an event on; try pip install --upgrade amqtt")
