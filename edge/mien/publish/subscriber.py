"""The other end of the broker: receiving events, and looking in on a device."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from mien.events import KINDS
from mien.publish.connection import (
    WITHOUT_QOS_2,
    BrokerError,
    Connection,
    Message,
    access_denied,
    new_client_id,
    retry_delays,
)
from mien.publish.terminal import describe
from mien.settings.mqtt import MqttSettings

log = logging.getLogger(__name__)

RETAINED_TIMEOUT = 1.5  # seconds; a broker sends what it retains as soon as we subscribe
MAX_PAYLOAD = 64 * 1024  # bytes; an event has about 400


def check_broker(settings: MqttSettings, device: str | None = None) -> str:
    """Log in, try the device's topics, and leave again.

    Says what was reached, or raises BrokerError with the cure.
    """
    with Connection(settings, new_client_id("check")) as link:
        root = f"{settings.prefix}/{device}"
        switch = f"{root}/enabled/set"
        if device and (link.subscribe(switch) or not link.echoes(switch)):
            effect = "events or the privacy switch do not get through"
            raise BrokerError(access_denied(link.broker, root, effect))
        user = f" as {link.broker.username}" if link.broker.username else ""
        qos = link.highest_qos(f"{root}/roll_call", settings.qos) if device else settings.qos
        return f"{link.broker}{user}{f'; {WITHOUT_QOS_2}' if qos < settings.qos else ''}"


def read_health(settings: MqttSettings, device: str) -> dict[str, Any] | None:
    """A device's last health report, or None unless the broker knows it to be online."""
    status, health = (f"{settings.prefix}/{device}/{name}" for name in ("status", "health"))
    with Connection(settings, new_client_id("check")) as link:
        if not link.subscribe(status, health):
            link.wait_for(
                lambda: {status, health} <= {m.topic for m in link.received}, RETAINED_TIMEOUT
            )
        latest = {message.topic: message.payload for message in link.received}
    return parse(latest.get(health, b"")) if latest.get(status) == b"online" else None


def subscribe_to_events(settings: MqttSettings, device: str | None = None) -> Connection:
    """A connection that receives the events and status of one device, or of all."""
    return subscribed(settings, "watch", f"{settings.prefix}/{device or '+'}", (*KINDS, "status"))


def subscribed(
    settings: MqttSettings, purpose: str, root: str, names: Iterable[str], qos: int = 1
) -> Connection:
    link = Connection(settings, new_client_id(purpose))
    try:
        if link.subscribe(*(f"{root}/{name}" for name in names), qos=qos):
            raise BrokerError(f"{link.broker} does not let this user read {root}/#; check its ACL")
    except BaseException:
        link.abort()
        raise
    return link


def keep_trying(
    connect: Callable[[], Connection],
    serve: Callable[[Connection], None],
    is_stopped: Callable[[], bool] = lambda: False,
) -> None:
    """A broker that fails at first is an error; one that goes away later is waited for."""
    delays, problem = None, ""
    while not is_stopped():
        try:
            with connect() as link:
                delays, problem = retry_delays(), ""
                serve(link)
        except BrokerError as error:
            if delays is None:
                raise
            if str(error) != problem:
                log.warning("%s (mien keeps trying)", error)
            problem = str(error)
            time.sleep(next(delays))


def receive(link: Connection, timeout: float = 1.0) -> Iterator[dict[str, Any]]:
    """The events that have come, after waiting up to `timeout` seconds for any."""
    if not link.received:
        link.poll(timeout)
    while link.received:
        message = link.received.pop(0)
        *_, device, name = f"/{message.topic}".split("/")
        if name == "status":
            if message.payload in (b"online", b"offline") and device.isprintable():
                log.info("%s is %s", device, message.payload.decode())
        elif event := _event(message):
            yield event
        elif name in KINDS:  # amqtt also sends what other clients have subscribed to
            log.warning("skipped a message on %r that is not an event", message.topic)


def _event(message: Message) -> dict[str, Any] | None:
    payload = parse(message.payload)
    try:
        describe(payload or {})
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return payload


def parse(payload: bytes) -> dict[str, Any] | None:
    try:
        parsed = json.loads(payload) if len(payload) <= MAX_PAYLOAD else None
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None
