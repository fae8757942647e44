import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mien.errors import MienError
from mien.events import EVENT_TYPES
from mien.publish import mqtt
from mien.publish.mqtt import Publisher
from mien.publish.subscriber import read_health
from mien.settings.mqtt import MqttSettings
from tests.support.brokers import Broker, Gate, Subscriber, eventually, validate
from tests.support.stand_ins import make_event

DISCOVERY = "homeassistant/device/mien_desk/config"


def changes(texts):
    return [text for text, _ in itertools.groupby(texts)]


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
        publisher.set_state((True, "fear", ("mouth",)))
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
            publisher.set_state((True, "happiness", ()))
            publisher.flush()
            gate.shut()
            eventually(lambda: subscriber.last("mien/desk/status") == "offline")
            publisher.send(make_event(1, "happiness", "end"))
            publisher.set_state((True, None, ()))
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
    assert received == sorted(received)
    missing = sent - len(set(received))
    assert 0 < missing <= dropped <= missing + kills  # a kill can lose one acknowledgement


def test_a_frozen_broker_is_given_up_and_holds_one_late_event_at_most(broker):
    settings = MqttSettings(broker.url, max_event_age=0.5)
    with Subscriber(broker) as subscriber, Publisher(settings, "desk") as publisher:
        publisher.flush()
        broker.freeze()
        for seq in range(50):
            publisher.send(make_event(seq))
        assert "does not answer" in str(eventually(lambda: publisher.problem))
        assert publisher.dropped == 50
        broker.thaw()
        eventually(lambda: publisher.connected)
        publisher.send(make_event(50))
        eventually(lambda: 50 in [event["seq"] for event in subscriber.events()])
    assert {event["seq"] for event in subscriber.events()} <= {0, 50}


def test_an_error_while_handling_a_message_does_not_end_publishing(broker):
    """paho.mqtt.python#894: the network thread died, and publish() went on reporting success."""
    calls = []

    def fail(on):
        calls.append(on)
        raise RuntimeError("a bug")

    settings = MqttSettings(broker.url, max_event_age=60)
    with Subscriber(broker) as subscriber, Publisher(settings, "desk", on_switch=fail) as publisher:
        publisher.flush()
        subscriber.publish("mien/desk/enabled/set", "OFF")
        eventually(lambda: calls)
        publisher.send(make_event(7))
        assert eventually(subscriber.events)[0]["seq"] == 7


def test_home_assistant_starting_brings_discovery_and_states_again(broker):
    """docker-wyze-bridge#920: entities stayed unavailable after Home Assistant restarted."""
    with Subscriber(broker) as subscriber, Publisher(MqttSettings(broker.url), "desk"):
        topics = (DISCOVERY, "mien/desk/status", "mien/desk/state")
        eventually(lambda: all(subscriber.texts(topic) for topic in topics))
        subscriber.publish("homeassistant/status", "online")
        eventually(lambda: all(len(subscriber.texts(topic)) == 2 for topic in topics))


def test_a_replay_under_the_services_name_leaves_the_service_online(broker):
    def replay_as(device):
        status, state = f"mien/{device}/status", f"mien/{device}/state"
        with Subscriber(broker, f"mien/{device}/#") as seen, Publisher(settings, device) as service:
            service.set_state((True, "fear", ()))
            service.flush()
            with Publisher(settings, device, lossless=True) as replay:
                replay.flush()
            # QoS 1 may repeat a message, and amqtt may add the will of a client that left in order.
            eventually(lambda: changes(seen.texts(status))[-2:] == ["offline", "online"])
            eventually(lambda: seen.last(state)["expression"] == "fear")

    settings = MqttSettings(broker.url)
    for number in range(100):  # amqtt loses one goodbye in forty unless we wait for its echo
        replay_as(f"desk-{number}")


@pytest.mark.parametrize(("retained", "obeyed"), [("ON", set()), ("OFF", {False})])
def test_a_retained_command_can_only_turn_the_camera_off(broker, retained, obeyed):
    requests = []
    with Subscriber(broker) as subscriber:
        subscriber.publish("mien/desk/enabled/set", retained, retain=True)
        with Publisher(MqttSettings(broker.url), "desk", on_switch=requests.append) as publisher:
            publisher.flush()
            for payload in (b"\xff\xfe", "toggle", "off\n", " On"):
                subscriber.publish("mien/desk/enabled/set", payload)
            eventually(lambda: requests[-2:] == [False, True])
    assert set(requests[:-2]) == obeyed
