"""Every setting, and the one TOML file that holds them."""

from __future__ import annotations

import os
import socket
from dataclasses import dataclass, field, replace
from pathlib import Path

from mien.errors import MienError
from mien.events import EXPRESSIONS
from mien.settings import reader
from mien.settings.mqtt import MqttSettings, check_name, check_prefix, parse_url, to_name
from mien.source.camera_settings import CameraSettings
from mien.tuning import Tuning
from mien.validation import limits

INSTALLED_FILE = Path("/etc/mien/mien.toml")
PASSWORD_FILE = "mqtt-password"  # beside the settings file; also the systemd credential's name


@dataclass(frozen=True)
class ServiceSettings:
    # Seconds between health reports. A change of camera state or economy is reported at once.
    health_interval: float = field(default=10.0, metadata=limits(1, 3600))
    # Degrees Celsius from which mien does less work. A Pi slows itself down at 80.
    hot: float = field(default=78.0, metadata=limits(40, 120))


@dataclass(frozen=True)
class PreviewSettings:
    host: str = "127.0.0.1"
    port: int = field(default=8321, metadata=limits(0, 65535))  # 0 takes any free port
    # Needed on any address but loopback.
    token: str | None = field(default=None, repr=False)


def _host_name() -> str:
    return to_name(socket.gethostname().partition(".")[0])


@dataclass(frozen=True)
class Settings(Tuning):
    device: str = field(default_factory=_host_name)
    camera: CameraSettings = field(default_factory=CameraSettings)
    mqtt: MqttSettings = field(default_factory=MqttSettings)
    service: ServiceSettings = field(default_factory=ServiceSettings)
    preview: PreviewSettings = field(default_factory=PreviewSettings)


def _check_expressions(names: tuple[str, ...]) -> None:
    for name in names:
        reader.check_choice(name, EXPRESSIONS)


_CHECKS: reader.Checks = {
    "device": check_name,
    "expressions.disabled": _check_expressions,
    "mqtt.url": parse_url,
    "mqtt.prefix": check_prefix,
    "mqtt.discovery_prefix": check_prefix,
}
# Names that other MQTT programs use.
_HINTS = {
    f"mqtt.{name}": 'did you mean url? It takes all of "mqtt://HOST:PORT", or mqtts:// for TLS'
    for name in ("host", "hostname", "broker", "server", "address", "port", "tls", "ssl")
}


def load(path: Path | None = None, *, url: str | None = None) -> Settings:
    """The settings in a file, or the defaults. `url` replaces the file's broker.

    Raises MienError naming the file, the key and what was probably meant.
    """
    settings = reader.read(path, Settings, _CHECKS, _HINTS) if path else Settings()
    password = settings.mqtt.password or _kept_password(path)
    mqtt = replace(settings.mqtt, url=url or settings.mqtt.url, password=password)
    if url is None and settings.mqtt.ca_file and not mqtt.broker.tls:
        raise MienError(
            f"{path}: mqtt.ca_file is set but mqtt.url is not encrypted; start it with mqtts://"
        )
    if url is None and settings.mqtt.password and not mqtt.broker.username:
        raise MienError(f"{path}: mqtt.password is set without mqtt.username; add the user's name")
    return replace(settings, mqtt=mqtt)


def _kept_password(settings_file: Path | None) -> str | None:
    """The password from the environment, the systemd credential, or the file that feeds it."""
    if password := os.environ.get("MIEN_MQTT_PASSWORD"):
        return password
    folder = os.environ.get("CREDENTIALS_DIRECTORY") or (settings_file and settings_file.parent)
    # On a Pi only root may read the file, and commands that need no broker must still work.
    if not folder or not os.access(Path(folder, PASSWORD_FILE), os.R_OK):
        return None
    return reader.read_text(Path(folder, PASSWORD_FILE)).strip("\r\n") or None
