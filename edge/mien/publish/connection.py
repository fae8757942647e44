"""One connection to a broker, driven by one thread, that fails in plain words.

A connection is never reopened: paho would send its unacknowledged messages again, however old.
Its callbacks only take notes, since an exception in one would end paho's loop unseen.

paho has no callback for the release of a QoS 2 message, and no ping. `_Client` and `ping` stand
in for those, so pyproject.toml allows only the versions of paho that they are tested with.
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
from pathlib import Path
from typing import Any, NamedTuple, Self

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from mien.errors import MienError
from mien.settings.mqtt import Broker, MqttSettings

ANSWER_TIMEOUT = 5.0  # seconds that a broker has to answer anything
ECHO_TIMEOUT = 1.0  # seconds more for a message of our own to come back
KEEPALIVE = 15  # seconds; the broker sends our will after one and a half times this
FOR_EVER = 0xFFFFFFFF  # as the life of a session in MQTT 5
WITHOUT_QOS_2 = (
    "it grants no QoS 2, so events go at QoS 1, and can arrive late if it freezes;"
    " allow QoS 2 there, or set mqtt.qos = 1"
)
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
    Over MQTT 3.1.1 the broker decides for how long; with `mqtt_5` it is asked to for ever.
    """

    def __init__(
        self,
        settings: MqttSettings,
        client_id: str,
        will: tuple[str, str] | None = None,
        *,
        persistent: bool = False,
        mqtt_5: bool = False,
        patience: float | None = None,  # seconds for the login, in place of ANSWER_TIMEOUT
    ) -> None:
        self.broker, self.persistent, self.mqtt_5 = settings.broker, persistent, mqtt_5
        self.login_time: float | None = None  # seconds that the broker took to let us in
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
            self._open(settings, patience)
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
        """Publish at QoS 0, unless it would have to wait. Any thread may call this, and `ping`."""
        with self._turn:
            client = self._client
            if client.want_write():
                client.loop_write()
            if not client.want_write():
                client.publish(topic, payload)

    def ping(self) -> None:
        """Ask for an answer that no access list withholds. `lag` says whether it has come."""
        self.unsubscribe("mien")  # to which nobody is subscribed

    def unsubscribe(self, topic: str) -> None:
        """The broker's answer counts as one to a ping."""
        with self._turn:
            self._pings.append(time.monotonic())
            self._client.unsubscribe(topic)

    def lag(self) -> float:
        """Seconds for which a ping has gone unanswered."""
        oldest = self._pings[:1]
        return time.monotonic() - oldest[0] if oldest else 0.0

    def subscribe(self, *topics: str, qos: int = 1) -> list[str]:
        """Gives those that the broker refused."""
        grants = self._subscribe(topics, qos)
        return [topic for topic, grant in zip(topics, grants, strict=False) if grant.is_failure]

    def highest_qos(self, topic: str, wanted: int) -> int:
        """Up to `wanted`, from what a subscription to `topic` is granted.

        A broker hangs up on a message at a higher one, and MQTT 3.1.1 has no other way to ask.
        """
        grant = self._subscribe((topic,), wanted)[0]
        self.unsubscribe(topic)
        return wanted if grant.is_failure else max(grant.value, 1)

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
        # By default Mosquitto holds its next message until the last is acknowledged, 40 ms later.
        if sys.platform == "linux" and isinstance(link := client.socket(), socket.socket):
            with suppress(OSError):  # another thread has found it broken
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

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

    def _subscribe(self, topics: tuple[str, ...], qos: int) -> list[ReasonCode]:
        self._verdicts.clear()
        with self._turn:
            self._client.subscribe([(topic, qos) for topic in topics])
        self.wait_until(lambda: bool(self._verdicts))
        grants = self._verdicts.copy()
        self._verdicts.clear()
        return grants

    def _new_client(self, client_id: str) -> Client:
        client = _Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if self.mqtt_5 else not self.persistent,
            protocol=MQTTProtocolVersion.MQTTv5 if self.mqtt_5 else MQTTProtocolVersion.MQTTv311,
            reconnect_on_failure=False,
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

    def _open(self, settings: MqttSettings, patience: float | None) -> None:
        if self.broker.tls:
            self._client.tls_set_context(_tls_context(settings))
        session: dict[str, Any] = {}
        if self.mqtt_5:
            session = {"clean_start": False, "properties": Properties(PacketTypes.CONNECT)}
            session["properties"].SessionExpiryInterval = FOR_EVER if self.persistent else 0
        try:
            self._client.connect(self.broker.host, self.broker.port, KEEPALIVE, **session)
        except OSError as error:
            raise BrokerError(f"{self.broker} {self._explain(error)}") from None
        link = self._client.socket()
        if isinstance(link, socket.socket):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        asked = time.monotonic()
        self.wait_until(self._client.is_connected, patience)
        self.login_time = time.monotonic() - asked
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
        if self.login_time is not None:
            cure = ""
        elif self.broker.tls:
            cure = ", the login, and whether it wants a certificate of ours (mqtt.cert_file)"
        else:
            cure = ", the login, and whether that port wants mqtts://"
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
        if isinstance(error, ssl.SSLError) and "ALERT" in str(error.reason):
            return f"refused the TLS handshake ({error.reason}); check mqtt.cert_file and its log"
        if self.broker.tls and isinstance(error, ssl.SSLError | ConnectionError):
            return "broke off the TLS handshake; if that port is not encrypted, use mqtt://"
        return f"cannot be reached ({error.strerror or 'timed out'}); check address and network"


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
    if settings.cert_file:
        _load_certificate(context, settings.cert_file, settings.key_file)
    return context


def _load_certificate(context: ssl.SSLContext, certificate: Path, key: Path | None) -> None:
    try:
        context.load_cert_chain(certificate, key, password="")  # or OpenSSL would ask for one
    except ssl.SSLError:
        raise BrokerError(
            f"{certificate} and {key or 'what it holds'} are no PEM certificate and its key, "
            "with no passphrase; correct mqtt.cert_file and mqtt.key_file"
        ) from None
    except OSError as error:
        raise BrokerError(
            f"{certificate} or its key {key or ''} cannot be read ({error.strerror}); "
            "correct mqtt.cert_file and mqtt.key_file, or use sudo"
        ) from None
