"""The examples in docs/events.md."""

import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from mien.events import EVENT_TYPES
from mien.face.geometry import REGIONS
from mien.publish.mqtt import Publisher
from mien.settings.mqtt import MqttSettings
from tests.support.brokers import Subscriber, eventually, validate
from tests.support.examples import DOCS, examples
from tests.support.programs import require
from tests.support.stand_ins import Commanded, make_event


def test_the_payloads_fit_their_schemas():
    names = ("event", "state", "signals", "health")
    for text, name in zip(examples("events.md", "json")[:4], names, strict=True):
        validate(json.loads(text), name)


@pytest.mark.parametrize(
    "change", [{"event_type": "fear"}, {"phase": "begin"}, {"occluded": ["ear"]}, {"confidence": 2}]
)
def test_the_event_schema_refuses(change):
    nod = validate(make_event(occluded=REGIONS).payload(), "event")
    with pytest.raises(jsonschema.ValidationError):
        validate(nod | change, "event")


def test_every_event_and_region_is_listed():
    quoted = set(re.findall(r"`(\w+)`", (DOCS / "events.md").read_text()))
    assert quoted >= {*REGIONS, *(name for names in EVENT_TYPES.values() for name in names)}


def test_the_python_subscriber(broker):
    program = examples("events.md", "python")[0].replace("1883", str(broker.port))
    listener = subprocess.Popen([sys.executable, "-uc", program], stdout=subprocess.PIPE, text=True)
    heard = []
    with (
        listener,
        ThreadPoolExecutor(1) as pool,
        Publisher(MqttSettings(broker.url), "d") as device,
    ):
        pool.submit(lambda: [heard.append(line.strip()) for line in listener.stdout])
        try:
            # It does not say when it has subscribed.
            eventually(lambda: device.send(make_event()) and "desk nod" in heard)
            for phase in ("begin", "apex", "end"):
                device.send(make_event(1, "happiness", phase))
            device.send(make_event(2, "shake"))
            eventually(lambda: "desk shake" in heard)
        finally:
            listener.kill()
    assert heard.count("desk happiness") == 1


def test_mosquittos_clients(broker):
    subscribe, switch_off = (
        shlex.split(command.replace("1883", str(broker.port)))
        for command in examples("events.md", "sh")[:2]
    )
    require(subscribe[0])
    settings, listener = MqttSettings(broker.url), Commanded()
    with Publisher(settings, "desk", listener=listener) as device:
        device.flush()
        shown = subprocess.check_output([*subscribe, "-C", "2"], text=True, timeout=30)
    assert "mien/desk/status online" in shown.splitlines()
    subprocess.run(switch_off, check=True, timeout=30)
    if broker.kind == "mosquitto":  # amqtt keeps no session for a client without a login
        with Publisher(settings, "desk", listener=listener):
            assert eventually(lambda: listener.positions) == [False]


def test_a_tilt_dims_the_lamp(mosquitto):
    program = examples("events.md", "python")[1].replace("1883", str(mosquitto.start().port))
    signals = json.loads(examples("events.md", "json")[2])
    with (
        subprocess.Popen([sys.executable, "-c", program]) as dimmer,
        Subscriber(mosquitto, "lamp/#") as lamp,
        Publisher(MqttSettings(mosquitto.url), "desk") as device,
    ):
        try:
            device.send_signals({"t": 0, "faces": []})
            for roll, brightness in ((25, "100"), (-25, "0")):
                signals["faces"][0]["roll"] = roll

                def reached(wanted=brightness):
                    signals["t"] += 0.1
                    device.send_signals(signals)
                    return lamp.last("lamp/brightness/set") == wanted

                eventually(reached)
        finally:
            dimmer.kill()
