"""`mien keys` as a user starts it, on a real X display, with Mosquitto."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from mien.cli import main
from mien.keys import bindings
from mien.sensor import FaceState
from tests.support.brokers import Subscriber, eventually, mosquitto  # noqa: F401
from tests.support.commands import read_until, started
from tests.support.programs import require
from tests.support.stage import performance
from tests.support.stand_ins import make_event
from tools.render.moves import along, glide
from tools.service.screen import browser_on, screen


@pytest.fixture(scope="module")
def display():
    with screen(require("Xvfb")) as made:
        yield made


@pytest.fixture(autouse=True)
def desktop(display, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", display.name)
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)


@contextmanager
def keys(broker, *arguments):
    with started("keys", *arguments, "--device=desk", f"--mqtt={broker.url}") as process:
        read_until(process.stderr, "listening")
        yield process


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A head that nods, and then holds a tilt with a slight turn for four seconds."""
    nod = along(pitch=glide([0, -9, 5, -9, 0, 0], [0.2, 0.25, 0.25, 0.2, 1.0]))
    tilt = glide([0, 20, 20, 0], [0.4, 4.0, 0.4])
    folder = tmp_path_factory.mktemp("clip")
    for number, (frame, _) in enumerate(
        performance(np.vstack([nod, along(roll=tilt, yaw=tilt / 3)]))
    ):
        cv2.imwrite(f"{folder}/{number}.bmp", frame)
    return folder


def service(broker, clip, *options):
    return started("run", f"--source={clip}", "--device=desk", f"--mqtt={broker.url}", *options)


def test_a_nod_types_in_a_browser_a_tilt_holds_a_key_and_the_head_steers(
    mosquitto,  # noqa: F811
    display,
    clip,
    tmp_path,
):
    (tmp_path / "mien.toml").write_text("signals.rate = 30")
    typed = ("--quiet", "--pointer", "nod=shift+y", "tilt_left=hold:left")
    with (
        browser_on(display, require("chromium")) as page,
        Subscriber(mosquitto.start(), "mien/desk/settings") as user,
        keys(mosquitto, *typed, "--max-age=5") as process,
        service(mosquitto, clip, "--loop", f"--config={tmp_path}/mien.toml"),
    ):
        eventually(lambda: len(page.evaluate("seen")) >= 5 and display.pointer()[0] < 800)
        eventually(lambda: len(page.evaluate("seen")) >= 6)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        *nod, down, up = page.evaluate("seen")[:6]
        assert [key for _, key, _ in nod] == ["Shift", "Y", "Y", "Shift"]
        assert (down[:2], up[:2]) == (["keydown", "ArrowLeft"], ["keyup", "ArrowLeft"])
        assert up[2] - down[2] > 1
        assert page.input_value("textarea").startswith("Y")

        def rests():
            return [json.loads(text)["gestures.rest"] for text in user.texts("mien/desk/settings")]

        eventually(lambda: rests() == ["follow", "fixed", "follow"])


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_key_is_released_when_the_device_is(mosquitto, display, clip, number):  # noqa: F811
    typed = ("--quiet", "--max-age=5", "tilt_left=hold:a")
    with keys(mosquitto.start(), *typed), service(mosquitto, clip, "--loop") as device:
        eventually(display.down)
        device.send_signal(number)
        eventually(lambda: not display.down(), timeout=10)  # a frozen one's will takes over 20 s


def hold(user):
    now = datetime.now(UTC).isoformat()
    user.publish("mien/desk/state", json.dumps(FaceState(True, held=("tilt_left",))._asdict()))
    user.publish("mien/desk/gesture", json.dumps(make_event(1, "tilt_left", time=now).payload()))


@pytest.mark.parametrize(
    "failure",
    [
        *("broker kill", "broker freeze"),
        *(f"keys {name}" for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL")),
    ],
)
def test_keys_and_buttons_are_released_after(mosquitto, display, failure):  # noqa: F811
    whose, what = failure.split()
    typed = ("--quiet", "--max-age=5", "tilt_left=hold:ctrl+b+click")
    with Subscriber(mosquitto.start(), "none") as user, keys(mosquitto, *typed) as process:
        hold(user)
        eventually(lambda: display.down() == 3)
        if whose == "keys":
            process.send_signal(getattr(signal, what))
        else:
            getattr(mosquitto, what)()
        eventually(lambda: not display.down(), timeout=10)
        if what == "freeze":
            mosquitto.thaw()
            read_until(process.stderr, "listening")
            hold(user)
            eventually(lambda: display.down() == 3)
    eventually(lambda: not display.down())


def test_every_name_is_a_key_or_button(display):
    names = (*bindings.NAMED_KEYS, *bindings.CHARACTERS, *bindings.BUTTONS)
    program = f"""from mien.keys.desktop import Desktop
desktop = Desktop({names})
for name in {names}:
    desktop.press(name), input("pressed\\n"), desktop.release(name)"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        for name in names:
            assert process.stdout.readline(), name
            assert display.down() == 1, name
            print(file=process.stdin, flush=True)
    assert not display.down()


def test_a_press_sounds(mosquitto, tmp_path, monkeypatch):  # noqa: F811
    """Through ALSA, into a file."""
    recording = tmp_path / "sound.raw"
    (tmp_path / "alsa.conf").write_text(
        f'pcm.default {{ type file; slave.pcm {{ type null }}; file "{recording}"; format raw }}'
    )
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))
    monkeypatch.setenv("PULSE_SERVER", f"unix:{tmp_path}/none")
    with (
        Subscriber(mosquitto.start(), "none") as user,
        keys(mosquitto, "tilt_left=a", "--max-age=5"),
    ):
        time.sleep(0.1)
        assert not np.fromfile(recording, np.int16).any()
        hold(user)
        eventually(lambda: np.fromfile(recording, np.int16).max() > 9000)


@pytest.mark.parametrize(
    ("arguments", "environment", "told"),
    [
        ("nod=a", {}, "--device"),
        ("--device desk", {}, "give a MOVE=KEY"),
        ("nod=a nod=b --device desk", {}, "twice"),
        ("nod=recentre --device desk", {}, "need --pointer"),
        ("nod=a --device desk", {"WAYLAND_DISPLAY": "wayland-0"}, "choose an X11 session"),
        ("nod=a --device desk", {"DISPLAY": ""}, "no X11 display"),
    ],
)
def test_what_cannot_work_is_told(arguments, environment, told, monkeypatch, capsys):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert main(["keys", *arguments.split()]) == 1
    assert told in capsys.readouterr().err
