"""A real MQTT broker on this machine alone, for the demo and the tests."""

from __future__ import annotations

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from mien.package.extras import needing_extra

HOST = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def loopback_broker() -> Iterator[str]:
    """Runs amqtt on a free port, without login, and gives its URL."""
    with needing_extra("demo", "mien demo"):
        from mien.publish.demo_broker import DemoBroker
    for talkative in ("amqtt", "transitions"):
        logging.getLogger(talkative).setLevel(logging.CRITICAL)
    address = f"{HOST}:{free_port()}"

    async def start() -> DemoBroker:
        broker = DemoBroker(
            {
                "listeners": {"default": {"type": "tcp", "bind": address}},
                "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {}},
            }
        )
        await broker.start()
        return broker

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        broker = runner.run(start())
        thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
        thread.start()
        try:
            yield f"mqtt://{address}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            runner.run(broker.shutdown())
