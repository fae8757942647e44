"""What people send to a device: the privacy switch's position, and changes of settings.

Each comes over a connection of its own, whose session the broker keeps, so that it waits for a
device that is away. They share none, since an OFF must never queue behind settings, or be pushed
out by them. Nor do events: the broker would keep a stale one too.
"""

from __future__ import annotations

import json
import logging
import time
from typing import Protocol

from mien.events import SCHEMA
from mien.publish.connection import (
    BrokerError,
    Connection,
    Message,
    access_denied,
    new_client_id,
)
from mien.settings.mqtt import MqttSettings

log = logging.getLogger(__name__)

RETAINED_WAIT = 0.2  # seconds; some brokers look a retained message up in the background
MQTT_5_WAIT = 1.0  # seconds beyond a usual login; amqtt meets MQTT 5 with silence
PROBE_INTERVAL = 10.0  # seconds between tries, while the access list keeps the switch from us
WITHOUT_MQTT_5 = (
    "it did not take MQTT 5, so it decides how long an OFF waits for a device that is away;"
    " to be sure, send OFF retained"
)


class Listener(Protocol):
    """Called on the publisher's thread."""

    def switch(self, on: bool) -> bool:
        """Gives whether the position will outlive a restart."""

    def configure(self, payload: bytes) -> str | None:
        """Gives the reason if it is refused."""

    def set_rest(self) -> None: ...

    def ping(self) -> None: ...


class Commands:
    """Every OFF is obeyed. An ON is obeyed only if it was sent just now, and not retained."""

    def __init__(self, settings: MqttSettings, root: str, listener: Listener) -> None:
        self.links: list[Connection] = []  # the switch's, then the settings'
        self._settings, self._root, self._listener = settings, root, listener
        self._switch, self._configure = f"{root}/enabled/set", f"{root}/settings/set"
        self._refused: list[str] = []
        self._heard = True  # the switch's topic reaches us
        self._off_retained = False  # by us, since the last ON
        self._next_probe, self._mqtt_5 = 0.0, True

    @property
    def problem(self) -> str | None:
        if not self._heard:
            effect = "the privacy switch cannot be heard, so OFF may do nothing"
        elif self._refused:
            effect = f"the subscription to {self._refused[0]} was refused"
        else:
            return None
        return access_denied(self._settings.broker, self._root, effect)

    def open(self, persistent: bool, login_time: float) -> None:
        """Connect, and obey an OFF that was sent while we were away.

        `login_time` is how long this broker has just taken to answer over MQTT 3.1.1.
        """
        self.close(in_order=True)
        try:
            link = self._connect("commands", persistent, True, 3 * login_time + MQTT_5_WAIT)
        except BrokerError:
            link = self._connect("commands", persistent, False)
        if self._mqtt_5 and not link.mqtt_5:
            log.info("%s: %s", link.broker, WITHOUT_MQTT_5)
        self._mqtt_5 = link.mqtt_5
        self._refused = link.subscribe(self._switch)
        link.unsubscribe(self._configure)  # which a session that 0.2.0 began has
        link.catch_up()
        heard = link.echoes(self._switch)
        left_over = [message for message in link.received if message.topic == self._configure]
        self._obey(link, fresh=False)
        self._heard, self._next_probe = heard, time.monotonic() + PROBE_INTERVAL
        settings_link = self._connect("settings", persistent, link.mqtt_5)
        settings_link.received += left_over
        self._refused += settings_link.subscribe(self._configure)

    def work(self) -> None:
        """All that has come for the switch, and one change of settings."""
        link, settings_link = self.links
        link.work()
        self._obey(link, fresh=True)
        if not self._heard and time.monotonic() > self._next_probe:
            self._next_probe = time.monotonic() + PROBE_INTERVAL
            link.publish(self._switch, "")
        settings_link.work()
        if settings_link.received:
            self._change(settings_link, settings_link.received.pop(0))
        link.acknowledged.clear()
        settings_link.acknowledged.clear()

    def close(self, in_order: bool) -> None:
        links, self.links = self.links, []
        for link in links:
            link.close(in_order)
            # The broker takes these for delivered.
            if any(m.topic == self._switch and _position(m) == "OFF" for m in link.received):
                self._listener.switch(False)
            for message in link.received:
                self._change(link, message)

    def _connect(
        self, purpose: str, persistent: bool, mqtt_5: bool, patience: float | None = None
    ) -> Connection:
        lasting_id = f"mien-{purpose}-{self._root.replace('/', '.')}"
        client_id = lasting_id if persistent else new_client_id(purpose)
        link = Connection(
            self._settings, client_id, persistent=persistent, mqtt_5=mqtt_5, patience=patience
        )
        self.links.append(link)
        return link

    def _change(self, link: Connection, message: Message) -> None:
        is_news = message.topic == self._configure and not message.retained
        if is_news and (reason := self._listener.configure(message.payload)):
            refusal = json.dumps({"schema": SCHEMA, "reason": reason})
            link.offer(f"{self._root}/settings/refused", refusal)

    def _obey(self, link: Connection, fresh: bool) -> None:
        while link.received:
            message = link.received.pop(0)
            if message.topic == self._switch:
                self._heard = True
                self._flip(link, message, fresh)

    def _flip(self, link: Connection, message: Message, fresh: bool) -> None:
        position = _position(message)
        if position == "OFF":
            if not self._listener.switch(False) and not self._off_retained:
                self._off_retained = True  # the broker remembers what the device cannot
                link.publish(self._switch, "OFF", retain=True)
        elif position == "ON":
            if fresh and not message.retained and self._still_wanted(link):
                self._off_retained = False
                self._listener.switch(True)
            elif message.retained:
                self._forget_retained_on(link)
            elif not fresh:
                log.warning("ignored an ON that was sent while mien was away; send it again")
        elif position:  # an empty message is a probe, or clears a retained one
            log.warning("%s takes ON or OFF, not %r", self._switch, position)

    def _still_wanted(self, link: Connection) -> bool:
        """Whether the ON that has just come is not retained, and is the last word.

        A broker hides the retain flag from those already subscribed, so we subscribe again.
        """
        link.subscribe(self._switch)
        link.wait_for(lambda: False, RETAINED_WAIT)
        link.catch_up()
        later = [message for message in link.received if message.topic == self._switch]
        kept = [m for m in later if m.retained and _position(m) != "ON"]  # older than the ON
        link.received[:] = [message for message in link.received if message not in kept]
        if any(m.retained or _position(m) in ("OFF", "") for m in later if m not in kept):
            return False
        if kept:  # left there, it would undo the ON at the next connection
            link.publish(self._switch, "", retain=True)
        return True

    def _forget_retained_on(self, link: Connection) -> None:
        """While one is retained, no fresh ON can be told from it."""
        log.warning("ignored a retained ON; to turn the camera on, send ON without the retain flag")
        link.publish(self._switch, "", retain=True)
        link.catch_up()
        link.received[:] = [
            m for m in link.received if m.topic != self._switch or _position(m) != "ON"
        ]


def _position(message: Message) -> str:
    return message.payload[:20].decode(errors="replace").strip().upper()
