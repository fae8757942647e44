import itertools
import json
import logging
import socket
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import trustme

from mien.publish.loopback import free_port
from mien.service import health
from mien.settings import SignalSettings
from mien.source.live import CameraStuckError
from tests.support.brokers import Gate, Subscriber, eventually
from tests.support.service import VISIT, health_with, names, running
from tests.support.stand_ins import SmilingSensor, Socket


def test_a_stop_ends_open_episodes_and_then_says_offline(broker):
    with Subscriber(broker) as subscriber:
        with running(broker.url) as device:
            eventually(lambda: subscriber.last("mien/desk/state").get("expression") == "happiness")
            eventually(lambda: health_with(subscriber, camera="streaming")["fps"] > 0)
            assert subscriber.last("mien/desk/enabled") == "ON"
        eventually(lambda: subscriber.last("mien/desk/status") == "offline")
    assert names(subscriber) == VISIT
    assert subscriber.events() == [event.payload() for event in device.printed]
    assert subscriber.messages[-1].topic == "mien/desk/status"
    assert subscriber.last("mien/desk/state")["present"] is False
    assert (device.camera.opened, device.camera.closed) == (1, 1)


def test_a_missing_or_unplugged_camera_is_reported_once_and_retried(listener, caplog):
    camera = Socket()
    camera.unplug()
    with running(listener.url, camera) as device:
        assert "no camera was found" in health_with(listener, camera="failed")["camera_problem"]
        time.sleep(0.3)
        assert caplog.text.count("no camera was found") == 1
        camera.fault = None
        health_with(listener, camera="streaming", camera_problem=None)
        camera.unplug()
        health_with(listener, camera="failed", fps=0)
        eventually(lambda: names(listener) == VISIT)
        assert camera.closed == 1
        camera.fault = None
        eventually(lambda: names(listener) == VISIT + VISIT[:2])
    assert device.sensor.times == sorted(set(device.sensor.times))


def test_a_camera_stuck_in_its_driver_ends_the_service_in_good_order(listener):
    """picamera2#1275: only a new process gets such a camera back."""
    with pytest.raises(CameraStuckError), running(listener.url) as device:
        eventually(listener.events)
        device.camera.fault = CameraStuckError("camera pi: its driver hangs")
        eventually(device.outcome.done)
    eventually(lambda: listener.last("mien/desk/status") == "offline")
    assert names(listener) == VISIT


def test_the_privacy_switch_frees_the_camera_and_outlives_a_restart(broker):
    shown = []
    page = SimpleNamespace(
        show=lambda *_: shown.append("picture"), hear=lambda *_: None, blank=shown.append
    )
    with Subscriber(broker) as subscriber:
        with running(broker.url, page=page) as device:
            eventually(subscriber.events)
            subscriber.publish("mien/desk/enabled/set", "OFF")
            eventually(lambda: subscriber.last("mien/desk/enabled") == "OFF")
            assert device.camera.closed == 1
            assert shown[-2:] == ["picture", "The camera is switched off, for privacy."]
            health_with(subscriber, camera="off")
            eventually(lambda: names(subscriber) == VISIT)
        with running(broker.url) as device:
            eventually(lambda: subscriber.texts("mien/desk/enabled")[-2:] == ["OFF", "OFF"])
            assert device.camera.opened == 0
            subscriber.publish("mien/desk/enabled/set", "ON")
            health_with(subscriber, camera="streaming")
            eventually(lambda: subscriber.last("mien/desk/enabled") == "ON")


def test_the_live_page_hears_how_a_stream_ended(listener):
    heard, camera = [], Socket()
    page = SimpleNamespace(
        show=lambda *_: None, blank=lambda _: None, hear=lambda event, _: heard.append(event)
    )
    with running(listener.url, camera, page) as device:
        eventually(listener.events)
        camera.fault = EOFError()
        eventually(device.outcome.done)
    assert [event.event_type for event in heard[2:]] == ["happiness", "face_lost"]


def test_a_hot_board_does_less_and_says_so(listener, caplog):
    thermometer = health.THERMOMETER
    thermometer.write_text("81250\n")
    with running(listener.url) as device:
        health_with(listener, economy="hot", temperature=81.2)
        eventually(lambda: device.sensor.economy)
        thermometer.write_text("55000\n")
        health_with(listener, economy="off")
        eventually(lambda: not device.sensor.economy)
    assert "this board is hot" in caplog.text


def test_a_slow_board_does_less_and_says_so(listener, monkeypatch, caplog):
    monkeypatch.setattr(health, "OVERLOAD_TIME", 0.1)
    with running(listener.url) as device:
        device.sensor.before_update = lambda: time.sleep(0.2)
        health_with(listener, economy="slow")
        eventually(lambda: device.sensor.economy)
    assert "cannot keep up" in caplog.text


def test_systemd_hears_ready_without_camera_or_broker_and_starves_with_the_loop(
    monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    camera = Socket()
    camera.unplug()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(30)
        with running(f"mqtt://127.0.0.1:{free_port()}", camera) as device:
            assert systemd.recv(999) == b"READY=1"
            status = eventually(lambda: b"refused" in (told := systemd.recv(999)) and told)
            assert status.startswith(b"WATCHDOG=1\nSTATUS=camera pi: no camera was found")

            frozen = SimpleNamespace(wanted=True, reached=False)

            def freeze():
                frozen.reached = True
                eventually(lambda: not frozen.wanted)

            device.sensor.before_update, camera.fault = freeze, None
            eventually(lambda: frozen.reached)
            systemd.settimeout(0.3)
            with pytest.raises(TimeoutError):
                for _ in range(100):  # those sent before it froze
                    systemd.recv(999)
            frozen.wanted = False
            systemd.settimeout(30)
            assert systemd.recv(999).startswith(b"WATCHDOG=1")


def survives(device, caplog, told):
    """The service tells of the trouble, and goes on making events for longer than they last."""
    device.sensor.nodding = True
    eventually(lambda: told in caplog.text)
    frames = len(device.sensor.times)
    eventually(lambda: len(device.sensor.times) > frames + 70)
    device.sensor.nodding = False
    time.sleep(0.6)


def assert_all_counted_as_dropped(device, subscriber):
    health_with(subscriber, dropped_events=len(device.printed))
    assert subscriber.events() == []
    device.sensor.nodding = True
    assert eventually(subscriber.events)[0]["event_type"] == "nod"


def test_an_absent_broker_does_not_end_the_service(broker, caplog):
    caplog.set_level(logging.INFO, "mien")
    with (
        Gate(broker) as gate,
        Subscriber(broker) as subscriber,
        running(gate.url, max_event_age=0.5) as device,
    ):
        survives(device, caplog, "refused the connection")
        gate.open()
        assert_all_counted_as_dropped(device, subscriber)
    assert caplog.text.count("refused the connection") == 1


def test_a_silent_broker_does_not_hold_up_the_frames(broker, caplog):
    caplog.set_level(logging.INFO, "mien")
    with Subscriber(broker) as subscriber, running(broker.url, max_event_age=0.5) as device:
        eventually(lambda: len(subscriber.events()) == 2)
        broker.freeze()
        survives(device, caplog, "does not answer")
        broker.thaw()
        unheard = len(device.printed) - 2
        eventually(lambda: subscriber.last("mien/desk/health")["dropped_events"] >= unheard)


def test_a_wrong_password_does_not_end_the_service_or_reach_the_log(idle_broker, caplog):
    caplog.set_level(logging.DEBUG, "mien")
    idle_broker.start(login=("pi", "another"))
    login = {"username": "pi", "password": "hunter2"}
    with running(idle_broker.url, max_event_age=0.5, **login) as device:
        survives(device, caplog, "login")
        idle_broker.kill()
        idle_broker.start(login=("pi", "hunter2"))
        with Subscriber(idle_broker, login=("pi", "hunter2")) as subscriber:
            assert_all_counted_as_dropped(device, subscriber)
    assert "hunter2" not in caplog.text


def test_a_bad_certificate_is_tried_until_it_is_good(idle_broker, tmp_path, caplog):
    """image-builder-rpi#191: a new Pi's clock is behind, so certificates are not yet valid."""
    caplog.set_level(logging.INFO, "mien")
    authority, ca_file = trustme.CA(), tmp_path / "ca.crt"
    authority.cert_pem.write_to_path(ca_file)
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    idle_broker.start(certificate=authority.issue_cert("127.0.0.1", not_before=tomorrow))
    url = idle_broker.url.replace("mqtt:", "mqtts:")
    with running(url, max_event_age=0.5, ca_file=ca_file) as device:
        survives(device, caplog, "certificate is not yet valid")
        idle_broker.kill()
        idle_broker.start(certificate=authority.issue_cert("127.0.0.1"))
        with Subscriber(idle_broker, ca_file=ca_file) as subscriber:
            assert_all_counted_as_dropped(device, subscriber)


def test_off_is_heard_while_a_stream_takes_its_time_to_start(listener):
    camera = Socket()
    camera.ready = False
    with running(listener.url, camera) as device:
        eventually(lambda: camera.opened)
        listener.publish("mien/desk/enabled/set", "OFF")
        eventually(lambda: camera.closed)
    assert (camera.opened, device.sensor.times) == (1, [])


@pytest.mark.parametrize("rate", [0, 10, 25])
def test_signals_keep_their_rate_by_the_sources_clock(listener, rate):
    camera = Socket()
    camera.clock = (n / 30 + 0.004 * (n % 2) for n in itertools.count()).__next__
    with running(listener.url, camera, sections={"signals": SignalSettings(rate)}) as device:
        eventually(lambda: len(device.sensor.times) > 130)
    sent = [json.loads(text)["t"] for text in listener.texts("mien/desk/signals")]
    assert sum(1 <= t < 4 for t in sent) == pytest.approx(3 * rate, abs=1)


@pytest.mark.parametrize(
    ("rate", "step", "gap"), [(0, 1 / 30, 2 / 30), (30, 1 / 30, 1 / 30), (0, 0, 1e-4)]
)
def test_the_sensors_pause_is_kept_unless_signals_are_on_or_the_clock_is_stuck(
    listener, rate, step, gap
):
    camera, sensor = Socket(), SmilingSensor()
    camera.clock, sensor.pause = itertools.count(5, step).__next__, 0.045
    with running(listener.url, camera, sections={"signals": SignalSettings(rate)}, sensor=sensor):
        eventually(lambda: len(sensor.times) > 10)
    assert sensor.times[10] == pytest.approx(10 * gap)


def test_a_ping_is_answered_with_the_time_and_the_main_face_and_a_flood_is_not(mosquitto):
    with Subscriber(mosquitto.start(), "mien/desk/#") as user, running(mosquitto.url):
        eventually(user.events)
        began = time.time()
        for _ in range(200):
            user.publish("mien/desk/ping", "")
        pong = json.loads(eventually(lambda: user.last("mien/desk/pong")))
        assert began - 0.01 < datetime.fromisoformat(pong["time"]).timestamp() < time.time()
        assert pong["face"] == 1
        assert len(user.texts("mien/desk/pong")) <= 1 + 10 * (time.time() - began)
