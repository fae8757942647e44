"""`mien watch`: print the events of one device, or of all."""

from __future__ import annotations

import argparse
import logging

from mien.publish.connection import Connection
from mien.publish.subscriber import keep_trying, receive, subscribe_to_events
from mien.publish.terminal import print_event

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without --device, every device on the broker is shown. Ctrl-C ends it."


def run(args: argparse.Namespace) -> int:
    mqtt = args.settings.mqtt

    def watch(link: Connection) -> None:
        log.info("watching %s/%s on %s", mqtt.prefix, args.device or "+", link.broker)
        while True:
            for payload in receive(link):
                print_event(payload)

    keep_trying(lambda: subscribe_to_events(mqtt, args.device), watch)
    return 0
