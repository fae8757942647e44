"""`mien doctor`: check everything that the service needs, and name the cure for each failure."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from mien import moves
from mien.cli import settings_file
from mien.cli.arguments import load_settings
from mien.errors import MienError, redact
from mien.publish.subscriber import check_broker, read_health
from mien.sensor import Sensor
from mien.service import speed
from mien.service.health import read_temperature
from mien.service.privacy import PrivacySwitch
from mien.service.state import StateFolder, find_state, instance
from mien.settings import PASSWORD_FILE, Settings
from mien.source.camera import is_camera, open_camera
from mien.source.clip import Clip
from mien.source.frame import SLOWEST_FPS
from mien.source.names import CAMERAS

MONITORS = Path("/sys/class/hwmon")
TRIAL_SECONDS = 1.5  # long enough for the exposure to settle
DARK = 30  # grey level that the brightest twentieth of a usable picture exceeds
MAX_LOAD = 0.85  # of one core


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--source", help=f"the camera to try: {CAMERAS}")


def run(args: argparse.Namespace) -> int:
    file = settings_file(args.config)
    try:
        load_settings(args)
    except MienError as error:
        _print("FAIL", "settings", f"{error} (the other checks need the settings)")
        return 1
    settings: Settings = args.settings
    _print("ok", "settings", f"{file or 'the defaults'}, for the device {settings.device}")
    results = [
        _report("tuning", partial(_tuning, args)),
        _report("service", partial(_service, file)),
        _report("camera", partial(_camera, settings, args.source, file)),
        _report("broker", partial(_broker, settings, file)),
        _report("board", partial(_board, settings)),
        _report("models", partial(_models, settings))
        and _report("speed", lambda: _speed(settings)),
    ]
    return 0 if all(results) else 1


def _report(name: str, check: Callable[[], str]) -> bool:
    try:
        _print("ok", name, check())
    except (MienError, OSError) as error:
        _print("FAIL", name, str(error))
        return False
    return True


def _print(verdict: str, name: str, finding: str) -> None:
    print(f"{verdict:4}  {name:8}  {redact(finding)}", flush=True)


def _tuning(args: argparse.Namespace) -> str:
    """What was changed and taught while the service ran."""
    if args.state.is_shut:
        return f"not checked, as only root can read {args.state.path}"
    usable, problems = moves.read_folder(args.settings)
    if problems := args.live.problems + problems:
        raise MienError(". ".join(problems))
    return f"changed settings: {len(args.live.changes)}, taught moves: {len(usable)}"


def _unit_name(file: Path | None) -> str:
    return f"mien@{name}" if (name := instance(file)) else "mien"


def _unit(file: Path | None) -> dict[str, str]:
    """What systemd knows of the installed service; nothing where there is none."""
    if not shutil.which("systemctl"):
        return {}
    wanted = "--property=LoadState,ActiveState,SubState,StatusText"
    command = ["systemctl", "show", _unit_name(file), wanted]
    shown = subprocess.run(command, capture_output=True, text=True)
    unit = dict(line.split("=", 1) for line in shown.stdout.splitlines())
    return unit if unit.get("LoadState") == "loaded" else {}


def _service(file: Path | None) -> str:
    unit, name = _unit(file), _unit_name(file)
    if not unit:
        return "not installed here; `mien run` runs it in a terminal"
    if unit["ActiveState"] == "failed" or unit["SubState"].startswith("auto-restart"):
        raise MienError(f"it keeps stopping; `journalctl -u {name} -n 20` says why")
    if unit["ActiveState"] == "inactive":
        return f"stopped; `sudo systemctl start {name}` starts it"
    return unit["SubState"]


def _camera(settings: Settings, chosen: str | None, file: Path | None) -> str:
    """Only one process can hold a camera, so a running service is asked instead."""
    source = chosen or settings.camera.source
    if source == settings.camera.source and (finding := _camera_of_service(settings, file)):
        return finding
    if is_camera(source):
        switch = PrivacySwitch(state := find_state(settings.device, file))
        if switch.problem:
            raise MienError(switch.problem)
        if not switch.enabled:
            return _left_alone(settings)
        return _try_camera(source, settings, state)
    folder = file.parent if file and not chosen else Path()
    with Clip(folder / os.path.expanduser(source)) as clip:
        return f"the clip {source}, at {clip.fps:.3g} fps"


def _camera_of_service(settings: Settings, file: Path | None) -> str | None:
    health = None
    with suppress(MienError):  # the broker has a check of its own
        health = read_health(settings.mqtt, settings.device)
    if health is None:
        unit = _unit(file)
        if unit.get("ActiveState") != "active":
            return None
        status = unit["StatusText"].split(". ")[0] or "camera starting"
        if not status.startswith(("camera streaming", "camera starting", "camera off")):
            raise MienError(f"the service says: {status}")
        return f"the service says: {status}"
    if health.get("camera") in ("failed", "frozen"):
        raise MienError(f"the service says: {health.get('camera_problem')}")
    if problems := health.get("problems"):
        raise MienError(f"the service says: {'. '.join(map(str, problems))}")
    if health.get("camera") == "off":
        return _left_alone(settings)
    return f"held by the service: {health.get('camera')} at {health.get('fps')} fps"


def _left_alone(settings: Settings) -> str:
    topic = f"{settings.mqtt.prefix}/{settings.device}/enabled/set"
    return f"left alone, as it is switched off for privacy; send ON to {topic} to resume"


def _try_camera(source: str, settings: Settings, state: StateFolder) -> str:
    with open_camera(source, settings.camera, state.path) as camera:
        frame, frames = camera.read(), 0
        while frame.t < TRIAL_SECONDS:
            frame, frames = camera.read(), frames + 1
        fps = (frames + camera.dropped) / frame.t
    if np.percentile(frame.image, 95) < DARK:
        raise MienError(
            f"{camera.description}: the picture is almost black; "
            "uncover the lens, add light or lower camera.fps"
        )
    if fps < SLOWEST_FPS:
        raise MienError(
            f"{camera.description}: only {fps:.0f} fps arrive, so most nods are missed; "
            "set the camera to 15 fps or more, add light or lower camera.width"
        )
    return f"{camera.description}; {fps:.0f} fps arrive"


def _broker(settings: Settings, file: Path | None) -> str:
    password = file and file.with_name(PASSWORD_FILE)
    locked = password and password.exists() and not os.access(password, os.R_OK)
    if locked and settings.mqtt.broker.username and not settings.mqtt.broker.password:
        raise MienError(f"only root can read {password}; run `sudo mien doctor`")
    return check_broker(settings.mqtt, settings.device)


def _board(settings: Settings) -> str:
    for alarm in MONITORS.glob("*/in0_lcrit_alarm"):
        is_pi = alarm.with_name("name").read_text().strip() == "rpi_volt"
        if is_pi and alarm.read_text().strip() == "1":
            raise MienError("the voltage is low, which stalls cameras; use a better power supply")
    temperature = read_temperature()
    if temperature is not None and temperature >= settings.service.hot:
        raise MienError(f"{temperature:.0f} C, so mien does less work; give it air or a heat sink")
    return "no thermometer" if temperature is None else f"{temperature:.0f} C"


def _models(settings: Settings) -> str:
    Sensor(settings).update(np.zeros((480, 640), np.uint8), 0.0)
    return "they load and run"


def _speed(settings: Settings) -> str:
    milliseconds = speed.measure(settings).mean_ms
    load = milliseconds * settings.camera.fps / 1000
    finding = (
        f"{milliseconds:.2f} ms of CPU a frame: {load:.0%} of one core "
        f"at {settings.camera.fps:g} fps"
    )
    if load > MAX_LOAD:
        raise MienError(f"{finding}; lower camera.fps or face.max_faces")
    return finding
