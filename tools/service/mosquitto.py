"""Mosquitto on loopback, in a process of its own so that it is not measured with mien."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from typing import Self

from mien.publish.connection import BrokerError
from mien.publish.loopback import HOST, free_port
from mien.publish.subscriber import check_broker
from mien.settings.mqtt import MqttSettings


class Mosquitto:
    def __init__(self) -> None:
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
        port = free_port()
        self._command = [program or sys.exit("install mosquitto first"), "-p", str(port)]
        self.settings = MqttSettings(f"mqtt://{HOST}:{port}")

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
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

    def restart(self) -> None:
        self.__exit__()
        self.__enter__()
