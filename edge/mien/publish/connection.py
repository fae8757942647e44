"""One connection to a broker, driven by one thread, that fails in plain words.

A connection is never reopened: paho would send its unacknowledged messages again, however old.
Its callbacks only take notes, since an exception in one would end paho's loop unseen.
"""

from __future__ import annotations

import secrets
import select
import socket
import ssl
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, Self

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from mien.errors import MienError
from mien.settings.mqtt import Broker, MqttSettings

ANSWER_TIMEOUT = 5.0  # seconds that a broker has to answer anything
ECHO_TIMEOUT = 1.0  # seconds more for a message of our own to come back
KEEPALIVE = 15  # seconds; the broker sends our will after one and a half times this
_LOGIN_REFUSALS = ("Not authorized", "Bad user name or password")
_NO_LINGER = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)
_OUT_OF_DATE = (9, 10)  # OpenSSL's codes for "not yet valid" and "expired"
_WRONG_NAME = (62, 64)  # and for a host name or an address that the certificate lacks


class BrokerError(MienError):
    """The broker cannot be used just now."""


class LoginError(BrokerError):
    """The broker answers and will not have us."""


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool


def new_client_id(purpose: str) -> str:
    """Clients that share an id evict each other, so none is ever shared."""
    return f"mien-{purpose}-{secrets.token_hex(4)}"


def retry_delays() -> Iterator[float]:
    """Seconds between attempts: short enough that waiting events outlive a broker's restart."""
    yield from (0.1, 0.2, 0.4, 0.5, 0.5, 1.0, 1.0, 1.0)
    while True:
        yield 2.0


def access_denied(broker: Broker, root: str, effect: str) -> str:
    """A broker that speaks MQTT 3.1.1 acknowledges what its access list then throws away."""
    user = broker.username or "clients without a login"
    return f"{effect}; let {user} read and write {root}/# in the access list (ACL) of {broker}"


class _Client(Client):
    """Notes when a QoS 2 message is released to subscribers, for which paho has no callback."""

    released: list[int]

    def _send_pubrel(self, mid: int) -> MQTTErrorCode:
        self.released.append(mid)
        return super()._send_pubrel(mid)


class Connection:
    """Logged in once built. Every method may raise BrokerError, after which it is only closed.

    For a `persistent` one, the broker keeps what arrives for `client_id` while it is away.
    """

    def __init__(
        self,
        settings: MqttSettings,
        client_id: str,
        will: tuple[str, str] | None = None,
        *,
        persistent: bool = False,
    ) -> None:
        self.broker, self.persistent = settings.broker, persistent
        self.released: list[int] = []  # numbers from `publish`; the caller empties these three
        self.acknowledged: list[int] = []
        self.received: list[Message] = []
        self._verdicts: list[ReasonCode] = []
        self._pings: list[float] = []  # when each that is not yet answered was sent
        self._turn = threading.Lock()  # for `offer`
        self._client = self._new_client(client_id)
        if will:
            self._client.will_set(*will, qos=1, retain=True)
        try:
            self._open(settings)
        except BaseException:
            self.abort()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.close(in_order=failure is None)

    def close(self, in_order: bool) -> None:
        if in_order:
            with self._turn:
                self._client.disconnect()
        self.abort()

    def publish(self, topic: str, payload: str, retain: bool = False, qos: int = 1) -> int:
        with self._turn:
            return self._client.publish(topic, payload, qos, retain).mid

    def offer(self, topic: str, payload: str) -> None:
        """Publish at QoS 0, unless it would have to wait. Any thread may call this, and `ping`.

        It goes straight to the socket, as paho's queue costs three times as much as the sending.
        """
        packet = _publish_packet(topic.encode(), payload.encode())
        with self._turn:
            link = self._client.socket()
            if isinstance(link, socket.socket) and not self._client.want_write():
                with suppress(OSError):
                    if link.send(packet) == len(packet):
                        return
                with suppress(OSError):  # nothing can follow part of a packet
                    socket.socket.shutdown(link, socket.SHUT_RDWR)

    def ping(self) -> None:
        """Ask for an answer that no access list withholds. `lag` says whether it has come."""
        with self._turn:
            self._pings.append(time.monotonic())
            self._client.unsubscribe("mien")

    def lag(self) -> float:
        """Seconds for which a ping has gone unanswered."""
        oldest = self._pings[:1]
        return time.monotonic() - oldest[0] if oldest else 0.0

    def subscribe(self, *topics: str, qos: int = 1) -> list[str]:
        """Gives those that the broker refused."""
        self._verdicts.clear()
        with self._turn:
            self._client.subscribe([(topic, qos) for topic in topics])
        self.wait_until(lambda: bool(self._verdicts))
        refused = [t for t, end in zip(topics, self._verdicts, strict=False) if end.is_failure]
        self._verdicts.clear()
        return refused

    def catch_up(self) -> None:
        """Receive all that the broker has for us, which it may hand over a few at a time."""
        count, deadline = -1, time.monotonic() + ANSWER_TIMEOUT
        while count < len(self.received) and time.monotonic() < deadline:
            count = len(self.received)
            self.ping()
            self.wait_until(lambda: not self._pings)

    def echoes(self, topic: str) -> bool:
        """Whether an empty message on a subscribed topic comes back, as the access list decides."""
        echo, before = Message(topic, b"", False), len(self.received)
        number = self.publish(topic, "")
        self.wait_until(lambda: number in self.acknowledged)
        return self.wait_for(lambda: echo in self.received[before:], ECHO_TIMEOUT)

    def poll(self, timeout: float) -> None:
        wait([self], timeout)
        self.work()

    def work(self) -> None:
        """Read and write what can be, without waiting."""
        client = self._client
        try:
            with self._turn:
                failed = client.loop_read() or client.loop_write() or client.loop_misc()
        except (struct.error, KeyError, ValueError):  # paho's reactions to what is not MQTT
            raise self._ended() from None
        if failed:
            raise self._ended()

    def wait_for(self, done: Callable[[], bool], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not done():
            if (left := deadline - time.monotonic()) < 0:
                return False
            self.poll(min(left, 0.2))
        return True

    def wait_until(self, done: Callable[[], bool], timeout: float | None = None) -> None:
        if not self.wait_for(done, timeout or ANSWER_TIMEOUT):
            raise self.silent()

    def silent(self) -> BrokerError:
        return BrokerError(f"{self.broker} does not answer; check the broker and the network")

    def abort(self) -> None:
        """Close at once. The kernel throws away what it has not sent, so nothing arrives late."""
        link = self._client.socket()
        if isinstance(link, socket.socket):
            with suppress(OSError):
                link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
            with self._turn:
                link.close()

    def _new_client(self, client_id: str) -> Client:
        client = _Client(
            CallbackAPIVersion.VERSION2, client_id, not self.persistent, reconnect_on_failure=False
        )
        client.released, pings = self.released, self._pings
        client.connect_timeout = ANSWER_TIMEOUT
        client.max_inflight_messages = 0  # no queue of paho's own; callers set the pace
        if self.broker.username:
            client.username_pw_set(self.broker.username, self.broker.password)
        verdicts, acknowledged, received = self._verdicts, self.acknowledged, self.received
        client.on_connect = lambda _c, _u, _flags, verdict, _p: verdicts.append(verdict)
        client.on_subscribe = lambda _c, _u, _number, granted, _p: verdicts.extend(granted)
        client.on_unsubscribe = lambda *_: pings.__delitem__(slice(1))
        client.on_publish = lambda _c, _u, number, _r, _p: acknowledged.append(number)
        client.on_message = lambda _c, _u, m: received.append(
            Message(m.topic, bytes(m.payload), bool(m.retain))
        )
        return client

    def _open(self, settings: MqttSettings) -> None:
        if self.broker.tls:
            self._client.tls_set_context(_tls_context(settings))
        try:
            self._client.connect(self.broker.host, self.broker.port, KEEPALIVE)
        except OSError as error:
            raise BrokerError(f"{self.broker} {self._explain(error)}") from None
        link = self._client.socket()
        if isinstance(link, socket.socket):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.wait_until(self._client.is_connected)
        self._verdicts.clear()

    def _ended(self) -> BrokerError:
        refusal = next((str(each) for each in self._verdicts if each.is_failure), None)
        if refusal in _LOGIN_REFUSALS and not self.broker.username:
            return LoginError(f"{self.broker} wants a login; set mqtt.username and its password")
        if refusal in _LOGIN_REFUSALS:
            cure = "check mqtt.username and the password"
            if not self.broker.password:
                cure = "no password is known for that broker, or its file needs sudo to be read"
            return LoginError(f"{self.broker} refused the login of {self.broker.username}; {cure}")
        if refusal:
            return BrokerError(f"{self.broker} refused us ({refusal}); see the broker's log")
        cure = "" if self.broker.tls else ", the login, and whether that port wants mqtts://"
        return BrokerError(f"{self.broker} closed the connection; check the broker's log{cure}")

    def _explain(self, error: OSError) -> str:
        if isinstance(error, ssl.SSLCertVerificationError):
            cure = "set mqtt.ca_file to the authority that signed it"
            if error.verify_code in _OUT_OF_DATE:
                cure = "check this machine's clock and the certificate's dates"
            elif error.verify_code in _WRONG_NAME:
                cure = "call the broker by a name that is in its certificate"
            return f"has a certificate that is not trusted ({error.verify_message}); {cure}"
        if isinstance(error, socket.gaierror):
            return "is not a known host; check its name, or use its address"
        if isinstance(error, ConnectionRefusedError):
            return "refused the connection; check that a broker runs there, on that port"
        if self.broker.tls and isinstance(error, ssl.SSLError | ConnectionError):
            return "broke off the TLS handshake; if that port is not encrypted, use mqtt://"
        return f"cannot be reached ({error.strerror or 'timed out'}); check address and network"


def _publish_packet(topic: bytes, payload: bytes) -> bytes:
    """MQTT 3.1.1, section 3.3, at QoS 0 and for up to 16 KB."""
    high, low = divmod(2 + len(topic) + len(payload), 128)
    header = (0x30, low | 0x80, high) if high else (0x30, low)
    return bytes(header) + len(topic).to_bytes(2) + topic + payload


def wait(links: list[Connection], timeout: float, bell: socket.socket | None = None) -> None:
    """Until one of the connections has work to do, or `bell` rings."""
    readers: list[Any] = [bell] if bell else []
    writers = []
    for client in (link._client for link in links):
        end = client.socket()
        if end is None or (isinstance(end, ssl.SSLSocket) and end.pending()):
            return
        readers.append(end)
        if client.want_write():
            writers.append(end)
    with suppress(OSError, ValueError):  # `ping` found it broken and closed it
        if bell in select.select(readers, writers, [], timeout)[0] and bell:
            bell.recv(4096)


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        cause = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise BrokerError(f"{settings.ca_file}: {cause}; correct mqtt.ca_file") from None
    # Python 3.13 alone refuses the home-made authorities that most brokers have, over a missing
    # key-usage field. The chain, the dates and the host name are verified either way.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
