"""The installer's work on the settings file, run by the Python that it has just set up.

apply      write URL, DEVICE and SOURCE from the environment into the file, and check it
is-local   succeed if the broker is this machine's own
login      print USER:PASSWORD, making a login first if there is none
"""

from __future__ import annotations

import argparse
import contextlib
import getpass
import os
import re
import secrets
import sys
from pathlib import Path

from mien import settings
from mien.errors import MienError
from mien.settings import reader
from mien.settings.mqtt import Broker, check_name, parse_url

LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
REFUSED = 2  # the installer's status when trying again will not help


def assign(text: str, section: str, key: str, value: str | None) -> str:
    """Set a key in TOML text, or comment it out for None. Comments and other keys stay."""
    lines = text.removesuffix("\n").split("\n")
    headers = [n for n, line in enumerate(lines) if re.match(r"\s*\[", line)]
    ours = [n for n in headers if re.match(rf"\s*\[\s*{section}\s*\]", lines[n])]
    if section and not ours:
        return text if value is None else assign(f"{text}\n[{section}]", section, key, value)
    start = ours[0] + 1 if section else 0
    body = range(start, next((n for n in headers if n >= start), len(lines)))
    live = [n for n in body if re.match(rf"\s*{key}\s*=", lines[n])]
    examples = [n for n in body if re.match(rf"\s*#\s*{key}\s*=", lines[n])]
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda odd: f"\\u{ord(odd[0]):04x}", value or "")
    setting = f'{key} = "{escaped}"'
    if value is None:
        if live:
            lines[live[0]] = f"#{setting}"
    elif live or examples:
        lines[(live or examples)[0]] = setting
    else:
        lines.insert(start, setting)
    return "\n".join(lines) + "\n"


def apply(path: Path, url: str, device: str, source: str) -> None:
    changes: dict[tuple[str, str], str | None] = {}
    try:
        if device:
            option = "--device"
            check_name(device)
            changes["", "device"] = device
        if url:
            option = "--mqtt"
            broker = _with_known_login(parse_url(url), path)
            changes["mqtt", "url"] = str(broker)
            if not broker.tls:
                changes["mqtt", "ca_file"] = None
            changes |= _store_login(path, broker.username, broker.password)
    except ValueError as error:
        raise MienError(f"{option} {error}") from None
    if source:
        changes["camera", "source"] = source
    _change(path, changes)
    settings.load(path)


def is_local(path: Path) -> bool:
    broker = settings.load(path).mqtt.broker
    return broker.host in LOCAL_HOSTS and broker.port == 1883 and not broker.tls


def login(path: Path) -> str:
    broker = settings.load(path).mqtt.broker
    username, password = broker.username or "mien", broker.password or secrets.token_urlsafe(18)
    _change(path, {("mqtt", "url"): str(broker), **_store_login(path, username, password)})
    return f"{username}:{password}"


def _with_known_login(new: Broker, path: Path) -> Broker:
    """The same broker keeps its login. Another is never sent it."""
    with contextlib.suppress(MienError):  # the new URL may be the cure for the old
        old = settings.load(path).mqtt.broker
        if str(old) == str(new) and new.username in (None, old.username) and not new.password:
            return old
    return new


def _store_login(
    path: Path, username: str | None, password: str | None
) -> dict[tuple[str, str], str | None]:
    """Put the password where only root can read it, and return the changes to the settings."""
    if username and password is None and sys.stdin.isatty():
        password = getpass.getpass(f"The broker's password for {username}: ")
    secret = path.with_name(settings.PASSWORD_FILE)
    secret.touch(mode=0o600)
    secret.write_text(f"{password}\n" if password else "", encoding="utf-8")
    return {("mqtt", "username"): username, ("mqtt", "password"): None}


def _change(path: Path, changes: dict[tuple[str, str], str | None]) -> None:
    if changes:
        text = reader.read_text(path)
        for (section, key), value in changes.items():
            text = assign(text, section, key, value)
        path.write_text(text, encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("apply", "is-local", "login"))
    parser.add_argument("file", type=Path)
    args = parser.parse_args()
    try:
        if args.action == "is-local":
            return 0 if is_local(args.file) else 1
        if args.action == "login":
            print(login(args.file))
        else:
            apply(args.file, *(os.environ.get(name, "") for name in ("URL", "DEVICE", "SOURCE")))
    except MienError as error:
        print(f"mien: {error}", file=sys.stderr)
        return REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(main())
