"""Mosquitto on loopback, in a process of its own so that it is not measured with mien."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from mien.publish.connection import BrokerError
from mien.publish.loopback import HOST, free_port
from mien.publish.subscriber import check_broker
from mien.settings.mqtt import MqttSettings


class Mosquitto:
    def __init__(self, *settings: str) -> None:
        """`settings` are more lines for its configuration."""
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        port = free_port()
        self._program = program or sys.exit("install mosquitto first")
        self._lines = [f"listener {port} {HOST}", "allow_anonymous true", *settings, ""]
        self.settings = MqttSettings(f"mqtt://{HOST}:{port}")

    def __enter__(self) -> Self:
        command = [self._program, "-c", "/dev/stdin"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self._process.stdin
        with self._process.stdin as configuration:
            configuration.write("\n".join(self._lines).encode())
        while self._process.poll() is None:
            try:
                check_broker(self.settings)
            except BrokerError:
                time.sleep(0.05)
            else:
                return self
        sys.exit("mosquitto did not start")

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.__exit__()
        yield
        self.__enter__()

    def restart(self) -> None:
        self.__exit__()
        self.__enter__()
