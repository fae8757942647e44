import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import trustme

from mien.errors import MienError
from mien.events import EVENT_TYPES
from mien.publish import mqtt
from mien.publish.connection import Connection
from mien.publish.mqtt import NOBODY, STATE_FIELDS, Publisher
from mien.publish.subscriber import check_broker, read_health
from mien.sensor import FaceState
from mien.settings.mqtt import MqttSettings
from tests.support.brokers import Broker, Gate, Subscriber, eventually, validate
from tests.support.stand_ins import make_event

DISCOVERY = "homeassistant/device/mien_desk/config"


def changes(texts):
    return [text for text, _ in itertools.groupby(texts)]


def test_the_published_state_is_the_sensors():
    assert dict(zip(STATE_FIELDS, NOBODY, strict=True)) == FaceState()._asdict()


def test_events_go_to_their_topics_and_only_states_are_retained(broker):
    settings = MqttSettings(broker.url)
    events = [
        make_event(event_type=name, phase="begin" if kind == "expression" else None)
        for kind, names in EVENT_TYPES.items()
        for name in names
    ]
    with Subscriber(broker) as early, Publisher(settings, "desk") as publisher:
        for event in events:
            publisher.send(event)
        publisher.set_state(FaceState(True, "fear", ("mouth",), ("tilt_left",), 2, False, True, 14))
        publisher.set_health({"camera": "streaming"})
        publisher.set_enabled(True)
        publisher.flush()
        eventually(lambda: len(early.events()) == len(events))
        assert read_health(settings, "desk")["camera"] == "streaming"
    assert [validate(e, "event") for e in early.events()] == [e.payload() for e in events]
    for kind in EVENT_TYPES:
        assert {json.loads(text)["kind"] for text in early.texts(f"mien/desk/{kind}")} == {kind}
    assert {message.qos for message in early.messages} == {1}

    retained = {DISCOVERY} | {f"mien/desk/{n}" for n in ("status", "state", "health", "enabled")}
    with Subscriber(broker) as late:
        assert read_health(settings, "desk") is None
        eventually(lambda: {message.topic for message in late.messages} == retained)
    assert late.last("mien/desk/status") == "offline"
    assert late.last("mien/desk/state") == {
        "schema": 1,
        "present": True,
        "expression": "fear",
        "occluded": ["mouth"],
        "held": ["tilt_left"],
        "faces": 2,
        "asleep": False,
        "facing": True,
        "blink_rate": 14,
    }


def test_a_lossless_publisher_outrunning_the_broker_loses_nothing(broker):
    settings = MqttSettings(broker.url, max_queued_events=5, prefix="home/faces", discovery=False)
    with Subscriber(broker) as subscriber:
        with Publisher(settings, "desk", lossless=True) as publisher:
            for seq in range(300):
                publisher.send(make_event(seq))
            publisher.flush()
        eventually(lambda: subscriber.last("home/faces/desk/status") == "offline")
    assert [event["seq"] for event in subscriber.events()] == list(range(300))
    assert all(message.topic.startswith("home/faces/desk/") for message in subscriber.messages)


def test_a_client_gets_no_retained_message_that_only_others_asked_for(broker):
    with Subscriber(broker, "theirs") as other:
        other.publish("theirs", "kept", retain=True)
        with Subscriber(broker, "mine") as subscriber:
            subscriber.publish("mine", "news")
            eventually(lambda: subscriber.texts("mine"))
    assert not subscriber.texts("theirs")


def test_flush_says_what_was_not_acknowledged(broker, monkeypatch):
    with Publisher(MqttSettings(broker.url), "desk", lossless=True) as publisher:
        publisher.flush()
        monkeypatch.setattr(mqtt, "PATIENCE", 0.2)
        broker.freeze()
        publisher.send(make_event(1))
        publisher.send(make_event(2))
        with pytest.raises(MienError, match=r"2 events were not acknowledged: .* does not answer"):
            publisher.flush()
        broker.thaw()


def test_fifty_devices_share_a_broker_with_nothing_lost_or_crossed(broker):
    devices, together = [f"pi-{number}" for number in range(50)], threading.Barrier(50)

    def replay(device):
        with Publisher(MqttSettings(broker.url), device, lossless=True) as publisher:
            publisher.flush()
            together.wait(60)
            for seq in range(10):
                publisher.send(make_event(seq, device=device))
            publisher.flush()

    with Subscriber(broker, "mien/+/gesture") as subscriber, ThreadPoolExecutor(50) as pool:
        list(pool.map(replay, devices))
        eventually(lambda: len(subscriber.messages) >= 500)
    for device in devices:
        received = [(e["device"], e["seq"]) for e in subscriber.events(f"mien/{device}/")]
        assert received == [(device, seq) for seq in range(10)]


def test_events_wait_in_order_for_a_broker_that_is_absent_at_first(broker):
    with Gate(broker) as gate, Subscriber(broker) as subscriber:
        settings = MqttSettings(gate.url, max_event_age=60, max_queued_events=10)
        with Publisher(settings, "desk") as publisher:
            for seq in range(13):
                publisher.send(make_event(seq))
            assert "refused the connection" in str(eventually(lambda: publisher.problem))
            gate.open()
            eventually(lambda: len(subscriber.events()) == 10)
            assert [event["seq"] for event in subscriber.events()] == list(range(3, 13))
            assert publisher.dropped == 3


def test_the_will_says_offline_and_reconnecting_restores_the_state(broker):
    with Gate(broker) as gate, Subscriber(broker) as subscriber:
        gate.open()
        with Publisher(MqttSettings(gate.url, max_event_age=0.5), "desk") as publisher:
            publisher.set_state(FaceState(True, "happiness", (), (), 1))
            publisher.flush()
            gate.shut()
            eventually(lambda: subscriber.last("mien/desk/status") == "offline")
            publisher.send(make_event(1))
            publisher.set_state(FaceState(True, None, (), (), 1))
            eventually(lambda: publisher.dropped == 1)
            gate.open()
            eventually(lambda: subscriber.last("mien/desk/status") == "online")
            eventually(lambda: subscriber.last("mien/desk/state")["expression"] is None)
    assert subscriber.events() == []


def test_a_jump_of_the_wall_clock_expires_nothing(broker, monkeypatch):
    with (
        Gate(broker) as gate,
        Publisher(MqttSettings(gate.url, max_event_age=60), "d") as publisher,
    ):
        publisher.send(make_event())
        wall_clock = time.time
        monkeypatch.setattr(time, "time", lambda: wall_clock() + 365 * 86400)
        gate.open()
        publisher.flush()
        assert publisher.dropped == 0


def test_killing_the_broker_twenty_times_leaves_no_event_uncounted(tmp_path, monkeypatch):
    monkeypatch.setattr(mqtt, "retry_delays", lambda: itertools.repeat(0.02))
    sent, received, kills = 0, [], 20
    with (
        Broker("mosquitto", tmp_path) as broker,
        Gate(broker) as gate,
        Publisher(MqttSettings(gate.url, max_event_age=0.5), "desk") as publisher,
    ):
        for life in range(kills + 1):
            # At QoS 0 the broker has passed an event on before it acknowledges it.
            with Subscriber(broker.start(), qos=0) as subscriber:
                gate.open()
                while len(subscriber.events()) < 5 + life:
                    publisher.send(make_event(sent := sent + 1))
                    time.sleep(0.003)
                if life == kills:
                    publisher.flush()
                for _ in range(0 if life == kills else 20):  # on their way when it dies
                    publisher.send(make_event(sent := sent + 1))
                broker.kill()
                gate.shut()
                subscriber.wait_until_cut_off()
            received += [event["seq"] for event in subscriber.events()]
            if life == 10:  # one outage outlasts the events
                publisher.send(make_event(sent := sent + 1))
                eventually(lambda: publisher.dropped and not publisher.pending)
        dropped = publisher.dropped
    assert received == sorted(set(received))
    missing = sent - len(received)
    assert 0 < missing <= dropped <= missing + kills  # a kill can lose one acknowledgement


def test_a_frozen_broker_is_given_up_and_passes_nothing_on_late(broker):
    settings = MqttSettings(broker.url, max_event_age=0.5)
    with Subscriber(broker) as subscriber, Publisher(settings, "desk") as publisher:
        publisher.flush()
        broker.freeze()
        for seq in range(50):
            publisher.send(make_event(seq))
        assert "does not answer" in str(eventually(lambda: publisher.problem))
        eventually(lambda: publisher.dropped == 50)
        broker.thaw()
        eventually(lambda: publisher.connected)
        publisher.send(make_event(50))
        eventually(lambda: 50 in [event["seq"] for event in subscriber.events()])
    assert {event["seq"] for event in subscriber.events()} == {50}


def test_an_error_while_handling_a_message_does_not_end_publishing(broker):
    """paho.mqtt.python#894: the network thread died, and publish() went on reporting success."""
    calls = []

    def fail(on):
        calls.append(on)
        raise RuntimeError("a bug")

    settings = MqttSettings(broker.url, max_event_age=60)
    listener = SimpleNamespace(switch=fail)
    with (
        Subscriber(broker) as subscriber,
        Publisher(settings, "desk", listener=listener) as publisher,
    ):
        publisher.flush()
        subscriber.publish("mien/desk/enabled/set", "OFF")
        eventually(lambda: calls)
        publisher.send(make_event(7))
        assert eventually(subscriber.events)[0]["seq"] == 7


def test_home_assistant_starting_brings_discovery_and_states_again(broker, monkeypatch):
    """docker-wyze-bridge#920: entities stayed unavailable after Home Assistant restarted."""
    spans = []
    monkeypatch.setattr(mqtt.random, "uniform", lambda *span: spans.append(span) or 0.3)
    with Subscriber(broker) as subscriber, Publisher(MqttSettings(broker.url), "desk"):
        topics = (DISCOVERY, "mien/desk/status", "mien/desk/state")
        eventually(lambda: all(subscriber.texts(topic) for topic in topics))
        born = time.monotonic()
        subscriber.publish("homeassistant/status", "online")
        eventually(lambda: all(len(subscriber.texts(topic)) == 2 for topic in topics))
        assert time.monotonic() - born >= 0.3
    assert spans[-1][1] - spans[-1][0] > 4  # seconds over which a fleet's answers are spread
    assert len(subscriber.last(DISCOVERY)) < 29_000


def test_a_replay_under_the_services_name_leaves_the_service_online(broker):
    def replay_as(device):
        status, state = f"mien/{device}/status", f"mien/{device}/state"
        with Subscriber(broker, f"mien/{device}/#") as seen, Publisher(settings, device) as service:
            service.set_state(FaceState(True, "fear", (), (), 1))
            service.flush()
            with Publisher(settings, device, lossless=True) as replay:
                replay.flush()
            # QoS 1 may repeat a message, and amqtt may add the will of a client that left in order.
            eventually(lambda: changes(seen.texts(status))[-2:] == ["offline", "online"])
            eventually(lambda: seen.last(state)["expression"] == "fear")

    settings = MqttSettings(broker.url)
    for number in range(100 if broker.kind == "amqtt" else 3):
        # amqtt loses one goodbye in forty unless we wait for its echo
        replay_as(f"desk-{number}")


PUBREC, PUBREL, PUBCOMP = b"\x50", b"\x62", b"\x70"


@pytest.mark.parametrize(
    ("lost", "arrivals", "counted"),
    [(b"\x34", 1, 0), (PUBREC, 1, 0), (PUBREL, 0, 1), (PUBCOMP, 1, 1)],
    ids=["publish", "pubrec", "pubrel", "pubcomp"],
)
def test_a_link_that_breaks_at_any_step_repeats_no_nod(mosquitto, lost, arrivals, counted):
    with Gate(mosquitto.start()) as gate, Subscriber(mosquitto) as subscriber:
        gate.open()
        with Publisher(MqttSettings(gate.url, max_event_age=60), "desk") as publisher:
            publisher.flush()
            gate.cut_at = lambda data: data.startswith(lost)
            publisher.send(make_event(1))
            publisher.send(make_event(2))
            eventually(lambda: 2 in [event["seq"] for event in subscriber.events()])
            assert (gate.cut_at, publisher.dropped) == (None, counted)
    assert [event["seq"] for event in subscriber.events()] == [1] * arrivals + [2]


def test_a_lossless_publisher_owns_up_to_an_event_in_doubt(mosquitto):
    with Gate(mosquitto.start()) as gate:
        gate.open()
        with Publisher(MqttSettings(gate.url), "desk", lossless=True) as publisher:
            publisher.flush()
            gate.cut_at = lambda data: data.startswith(PUBREL)
            publisher.send(make_event())
            with pytest.raises(MienError, match="1 event was not acknowledged"):
                publisher.flush()


@pytest.mark.parametrize("lossless", [False, True])
def test_a_broker_without_qos_2_is_found_out_and_gets_every_event(mosquitto, caplog, lossless):
    mosquitto.extra.append("max_qos 1")
    settings = MqttSettings(mosquitto.start().url)
    with (
        Subscriber(mosquitto) as subscriber,
        Publisher(settings, "desk", lossless=lossless) as publisher,
    ):
        publisher.send(make_event())
        eventually(subscriber.events)
        assert publisher.dropped == 0
    assert "grants no QoS 2" in caplog.text
    assert "grants no QoS 2" in check_broker(settings, "desk")
    assert check_broker(MqttSettings(mosquitto.url, qos=1), "desk") == mosquitto.url


def test_an_events_age_counts_from_its_frame(mosquitto):
    settings = MqttSettings(mosquitto.start().url, max_event_age=60)
    with Subscriber(mosquitto) as subscriber, Publisher(settings, "desk") as publisher:
        publisher.send(make_event(1), age=61)
        publisher.send(make_event(2), age=30)
        assert [event["seq"] for event in eventually(subscriber.events)] == [2]
        assert publisher.dropped == 1


def test_an_outage_leaves_whole_episodes_or_none(mosquitto):
    def send(episode, *phases):
        for phase in phases:
            publisher.send(make_event(1, "happiness", phase, episode=episode))

    with Gate(mosquitto.start()) as gate, Subscriber(mosquitto) as subscriber:
        gate.open()
        with Publisher(MqttSettings(gate.url, max_event_age=0.5), "desk") as publisher:
            publisher.flush()
            send("seen", "begin")
            publisher.flush()
            gate.shut()
            send("seen", "apex", "end")
            send("unseen", "begin")
            eventually(lambda: publisher.dropped == 2)
            gate.open()
            publisher.flush()
            send("unseen", "apex", "end")
            publisher.flush()
        eventually(lambda: subscriber.last("mien/desk/status") == "offline")
    heard = [(event["episode"], event["phase"]) for event in subscriber.events()]
    assert heard == [("seen", "begin"), ("seen", "end")]


def test_signals_are_neither_queued_nor_retained_nor_piled_on_a_frozen_broker(mosquitto):
    def offer(t):
        publisher.send_signals({"t": t, "faces": []})
        time.sleep(0.02)

    with Gate(mosquitto.start()) as gate, Subscriber(mosquitto, "mien/desk/signals") as subscriber:
        with Publisher(MqttSettings(gate.url), "desk") as publisher:
            offer(0)
            gate.open()
            eventually(lambda: offer(1) or subscriber.messages)
            mosquitto.freeze()
            for _ in range(100):
                offer(2)
            mosquitto.thaw()
            eventually(lambda: offer(3) or subscriber.last("mien/desk/signals")["t"] == 3)
        times = [json.loads(text)["t"] for text in subscriber.texts("mien/desk/signals")]
    assert 0 not in times
    assert times.count(2) <= (mqtt.PING_INTERVAL + mqtt.MAX_LAG) / 0.02 + 1
    assert {(message.qos, message.retain) for message in subscriber.messages} == {(0, False)}


def test_signals_of_any_length_arrive_whole_over_tls(mosquitto, tmp_path):
    authority, ca_file = trustme.CA(), tmp_path / "ca.crt"
    authority.cert_pem.write_to_path(ca_file)
    mosquitto.start(certificate=authority.issue_cert("127.0.0.1"))
    settings = MqttSettings(mosquitto.url.replace("mqtt:", "mqtts:"), ca_file=ca_file)
    payloads = ["x" * length for length in (0, 124, 125, 126, 253, 2000)]
    with Subscriber(mosquitto, "t", ca_file=ca_file) as subscriber:
        with Connection(settings, "offering") as link:
            for payload in payloads:
                link.offer("t", payload)
            link.catch_up()
        eventually(lambda: subscriber.texts("t") == payloads)


@pytest.mark.parametrize("rules", [["read nothing"], ["read #"], ["write #"]])
def test_an_access_list_that_swallows_events_is_a_failure(mosquitto, monkeypatch, rules):
    monkeypatch.setattr(mqtt, "CLOSE_TIMEOUT", 0.3)
    monkeypatch.setattr(mqtt, "ECHO_TIMEOUT", 0.1)
    settings = MqttSettings(mosquitto.restrict(*rules).start().url)
    cure = "read and write mien/desk/# in the access list"
    with Publisher(settings, "desk", lossless=True) as publisher:
        publisher.send(make_event())
        with pytest.raises(MienError, match=cure):
            publisher.flush()
    with pytest.raises(MienError, match=cure):
        check_broker(settings, "desk")
