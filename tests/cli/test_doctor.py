import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mien.cli import doctor, main
from tests.support.brokers import Broker, Subscriber
from tests.support.fake_picamera2 import Board

RUNNING = {"LoadState": "loaded", "ActiveState": "active", "SubState": "running"}


@pytest.fixture
def pi(monkeypatch, tmp_path, capsys):
    """A healthy Pi with no service on it, and a way to examine it."""

    def examine(settings=""):
        file = tmp_path / "mien.toml"
        file.write_text(f'device = "desk"\n[mqtt]\nurl = "{broker.url}"\n{settings}')
        status = main(["doctor", "--config", str(file)])
        lines = [line.split(None, 2) for line in capsys.readouterr().out.splitlines()]
        failures = {name: finding for verdict, name, finding in lines if verdict == "FAIL"}
        assert status == bool(failures)
        return failures, {name: finding for _, name, finding in lines}

    def service(**properties):
        shown = "".join(f"{name}={value}\n" for name, value in properties.items())
        (tmp_path / "shown").write_text(shown)

    (tmp_path / "systemctl").write_text(f"#!/bin/sh\ncat '{tmp_path}/shown'\n")
    (tmp_path / "systemctl").chmod(0o755)
    service(LoadState="not-found")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(doctor, "MONITORS", tmp_path)
    monkeypatch.setattr(doctor, "read_temperature", lambda: 51.0)
    monkeypatch.setattr(doctor.speed, "measure", lambda _: SimpleNamespace(mean_ms=5.0))
    with Broker("amqtt", tmp_path) as broker:
        yield SimpleNamespace(
            board=Board(monkeypatch), broker=broker.start(), examine=examine, service=service
        )


def test_a_healthy_pi_passes(pi):
    failures, findings = pi.examine()
    assert failures == {}
    assert findings["camera"] == "imx219, 640x480 at 30 fps; 30 fps arrive"
    assert findings["broker"] == pi.broker.url
    assert "15% of one core" in findings["speed"]
    assert not pi.board.open


def test_every_failure_is_named_in_one_run(pi, tmp_path, monkeypatch):
    pi.board.cameras = []
    pi.broker.kill()
    pi.service(**RUNNING | {"ActiveState": "activating", "SubState": "auto-restart"})
    (tmp_path / "hwmon1").mkdir()
    (tmp_path / "hwmon1/name").write_text("rpi_volt\n")
    (tmp_path / "hwmon1/in0_lcrit_alarm").write_text("1\n")
    failures, _ = pi.examine('[expressions]\nmodel = "nowhere"\n')
    cures = {
        "service": "journalctl",
        "camera": "ribbon cable",
        "broker": pi.broker.url,
        "board": "power supply",
        "models": "nowhere",
    }
    assert failures.keys() == cures.keys()
    assert all(cure in failures[name] for name, cure in cures.items()), failures


def test_bad_settings_are_a_finding(pi):
    failures, _ = pi.examine("[camera]\nrotaton = 90\n")
    assert "rotation" in failures["settings"]


def test_a_dark_picture_and_a_hot_slow_board(pi, monkeypatch):
    pi.board.picture = lambda height, width: np.full((height, width), 9)
    monkeypatch.setattr(doctor, "read_temperature", lambda: 83.0)
    monkeypatch.setattr(doctor.speed, "measure", lambda _: SimpleNamespace(mean_ms=40.0))
    failures, _ = pi.examine()
    assert "uncover the lens" in failures["camera"]
    assert "heat sink" in failures["board"]
    assert "lower camera.fps" in failures["speed"]


def test_a_running_service_is_asked_and_its_camera_left_alone(pi):
    with Subscriber(pi.broker) as service:
        service.publish("mien/desk/status", "online", retain=True)
        for health, words, fails in (
            ({"camera": "streaming", "fps": 29.9}, "streaming at 29.9 fps", False),
            ({"camera": "off"}, "switched off", False),
            ({"camera": "failed", "camera_problem": "camera pi: stalled"}, "stalled", True),
        ):
            service.publish("mien/desk/health", json.dumps(health), retain=True)
            failures, findings = pi.examine()
            assert words in findings["camera"]
            assert ("camera" in failures) == fails
    assert pi.board.config is None


def test_without_the_broker_systemd_tells_how_the_camera_does(pi):
    pi.broker.kill()
    pi.service(**RUNNING, StatusText="camera streaming at 29.9 fps. mqtt://host refused")
    failures, findings = pi.examine()
    assert set(failures) == {"broker"}
    assert findings["camera"].endswith("streaming at 29.9 fps")
    pi.service(**RUNNING, StatusText="camera pi: no camera found. ")
    assert "no camera found" in pi.examine()[0]["camera"]
    assert pi.board.config is None


def test_the_privacy_switch_keeps_doctor_and_record_from_the_camera(pi, tmp_path, capsys):
    (tmp_path / "enabled").write_text("OFF\n")
    assert "switched off" in pi.examine()[1]["camera"]
    assert main(["record", str(tmp_path / "new.mkv"), "--seconds", "1"]) == 1
    assert "switched off" in capsys.readouterr().err
    assert pi.board.config is None
    assert not (tmp_path / "new.mkv").exists()


def test_an_access_list_that_denies_everything_is_a_failure(pi, mosquitto):
    pi.broker.url = mosquitto.restrict("read nothing").start().url
    assert "access list" in pi.examine()[0]["broker"]


def test_without_sudo_it_passes_over_the_moves_in_the_services_folder(pi, tmp_path, monkeypatch):
    (tmp_path / "taught").mkdir()
    access, glob = os.access, Path.glob

    def glob_outside(folder, pattern):
        if folder.parent == tmp_path:
            raise PermissionError(13, "Permission denied")
        return glob(folder, pattern)

    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path and access(path, mode))
    monkeypatch.setattr(Path, "glob", glob_outside)
    pi.service(**RUNNING, StatusText="camera streaming at 30 fps")
    assert pi.examine()[0] == {}


def test_damaged_tuning_is_named(pi, tmp_path):
    (tmp_path / "settings.json").write_text('{"changes": {"arming.gesture": "pout", ')
    failures, _ = pi.examine()
    assert "is damaged" in failures["tuning"] and "no switch can fire" in failures["tuning"]


def test_a_frozen_picture_is_a_failure(pi):
    health = {"camera": "frozen", "camera_problem": "its picture is frozen"}
    with Subscriber(pi.broker) as service:
        service.publish("mien/desk/status", "online", retain=True)
        service.publish("mien/desk/health", json.dumps(health), retain=True)
        assert "frozen" in pi.examine()[0]["camera"]
