"""Real brokers on loopback, a plain paho subscriber, and a gate to put in front of a broker."""

import getpass
import json
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib.resources import files

import jsonschema
import paho.mqtt.client as paho
import pytest

from mien.events import KINDS as EVENT_KINDS
from mien.publish.loopback import HOST, free_port
from tests.support.programs import require

KINDS = ("amqtt", "mosquitto")

_RUN_AMQTT = """
import asyncio, json, sys
from mien.publish.demo_broker import DemoBroker
async def serve():
    await DemoBroker(json.loads(sys.argv[1])).start()
    await asyncio.Event().wait()
asyncio.run(serve())
"""


def eventually(probe, timeout=30):
    """The probe's first true result."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def validate(payload, name):
    schema = json.loads(files("mien.publish").joinpath(f"{name}.schema.json").read_text())
    jsonschema.Draft202012Validator(schema).validate(payload)
    assert payload.keys() <= schema["properties"].keys()
    return payload


class Broker:
    """A broker in a process of its own, so that it can be killed and frozen."""

    def __init__(self, kind, folder):
        self.kind, self.folder, self.port = kind, folder, free_port()
        self.url = f"mqtt://{HOST}:{self.port}"
        self.extra = []  # more lines for Mosquitto's configuration
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self, login=None, certificate=None):
        """`login` is (user, password); `certificate` is one of trustme's."""
        pem = self.folder / "broker.pem" if certificate else None
        if pem:
            certificate.private_key_and_cert_chain_pem.write_to_path(pem)
        command = (self._amqtt if self.kind == "amqtt" else self._mosquitto)(login, pem)
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        eventually(self._listening)
        return self

    def restrict(self, *rules):
        """Before starting: Mosquitto's access list for clients without a login."""
        (self.folder / "acl").write_text("".join(f"topic {rule}\n" for rule in rules))
        self.extra.append(f"acl_file {self.folder / 'acl'}")
        return self

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def _listening(self):
        assert self._process.poll() is None, f"{self.kind} did not start"
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def _mosquitto(self, login, pem):
        lines = [f"user {getpass.getuser()}", "set_tcp_nodelay true", "max_queued_messages 99999"]
        lines += [f"listener {self.port} {HOST}", f"allow_anonymous {str(not login).lower()}"]
        if login:
            passwords = self.folder / "passwords"
            passwords.unlink(missing_ok=True)
            subprocess.run([require("mosquitto_passwd"), "-b", "-c", passwords, *login], check=True)
            lines.append(f"password_file {passwords}")
        if pem:
            lines += [f"certfile {pem}", f"keyfile {pem}"]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines + self.extra) + "\n")
        return [require("mosquitto"), "-c", self.folder / "mosquitto.conf"]

    def _amqtt(self, login, pem):
        listener = {"type": "tcp", "bind": f"{HOST}:{self.port}"}
        plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {}}
        if login:
            import argon2

            quick = argon2.PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
            passwords = self.folder / "passwords"
            passwords.write_text(f"{login[0]}:{quick.hash(login[1])}\n")
            plugin = "amqtt.plugins.authentication.FileAuthPlugin"
            plugins = {plugin: {"password_file": str(passwords)}}
        if pem:
            listener |= {"ssl": True, "certfile": str(pem), "keyfile": str(pem)}
        config = {"listeners": {"default": listener}, "plugins": plugins}
        return [sys.executable, "-c", _RUN_AMQTT, json.dumps(config)]


@pytest.fixture(params=KINDS)
def idle_broker(request, tmp_path):
    """Each kind of broker, not yet started."""
    with Broker(request.param, tmp_path) as broker:
        yield broker


@pytest.fixture
def mosquitto(tmp_path):
    """Not yet started."""
    with Broker("mosquitto", tmp_path) as broker:
        yield broker


@pytest.fixture
def broker(idle_broker):
    """Each kind of broker, running, open to all."""
    return idle_broker.start()


class Subscriber:
    """Keeps every message, using none of mien's own code."""

    def __init__(self, broker, topic="#", *, qos=1, login=None, ca_file=None):
        self.messages = []
        subscribed = threading.Event()
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        client.on_connect = lambda *_: client.subscribe(topic, qos)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        if login:
            client.username_pw_set(*login)
        if ca_file:
            client.tls_set(str(ca_file))
        client.connect(HOST, broker.port)
        client.loop_start()
        self._client = client
        assert subscribed.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(30)

    def wait_until_cut_off(self):
        eventually(lambda: not self._client.is_connected())

    def texts(self, topic):
        return [m.payload.decode() for m in list(self.messages) if m.topic == topic]

    def last(self, topic):
        """The newest payload: text, or for state and health an object checked by its schema."""
        name, texts = topic.rpartition("/")[2], self.texts(topic)
        if name in ("state", "health", "signals"):
            return validate(json.loads(texts[-1]), name) if texts else {}
        return texts[-1] if texts else None

    def events(self, root=""):
        return [
            json.loads(message.payload)
            for message in list(self.messages)
            if message.topic.startswith(root) and message.topic.rpartition("/")[2] in EVENT_KINDS
        ]


class Gate:
    """A port that refuses until opened, and then leads to the broker.

    It lets a test's subscriber reach a restarted broker before the device does.
    Set `cut_at` to a test of the bytes that pass, and it once breaks the link instead.
    """

    def __init__(self, broker):
        self._target, self._port = (HOST, broker.port), free_port()
        self.url = f"mqtt://{HOST}:{self._port}"
        self._open, self._thread, self.cut_at = False, None, None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.shut()

    def open(self):
        self._open = True
        listener = socket.create_server((HOST, self._port))
        self._thread = threading.Thread(target=self._relay, args=[listener], daemon=True)
        self._thread.start()

    def shut(self):
        self._open = False
        if self._thread:
            self._thread.join()

    def _relay(self, listener):
        peers = {}
        while self._open:
            for ready in select.select([listener, *peers], [], [], 0.02)[0][:1]:
                if ready is listener:
                    near, far = listener.accept()[0], socket.socket()
                    far.connect_ex(self._target)
                    peers |= {near: far, far: near}
                elif not self._pass_on(ready, peers[ready]):
                    peers.pop(peers[ready]).close()
                    peers.pop(ready).close()
        for each in (listener, *peers):
            each.close()

    def _pass_on(self, source, target):
        with suppress(OSError):
            data = source.recv(65536)
            if self.cut_at and self.cut_at(data):
                self.cut_at = None
                return False
            target.sendall(data)
            return bool(data)
        return False
