"""`mien watch`: print the events of one device, or of all."""

from __future__ import annotations

import argparse
import logging
import time

from mien.publish.connection import BrokerError, retry_delays
from mien.publish.subscriber import receive, subscribe_to_events
from mien.publish.terminal import print_event

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without --device, every device on the broker is shown. Ctrl-C ends it."


def run(args: argparse.Namespace) -> int:
    """A broker that fails at first is an error; one that goes away later is waited for."""
    mqtt, delays, problem = args.settings.mqtt, None, ""
    while True:
        try:
            with subscribe_to_events(mqtt, args.device) as link:
                log.info("watching %s/%s on %s", mqtt.prefix, args.device or "+", link.broker)
                delays, problem = retry_delays(), ""
                while True:
                    for payload in receive(link):
                        print_event(payload)
        except BrokerError as error:
            if delays is None:
                raise
            if str(error) != problem:
                log.warning("%s (mien keeps trying)", error)
            problem = str(error)
            time.sleep(next(delays))
