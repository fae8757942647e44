"""A real RTSP server on loopback: mediamtx, fed by FFmpeg."""

from __future__ import annotations

import json
import socket
import subprocess
import time
from pathlib import Path
from typing import Any, Self

from mien.publish.loopback import HOST, free_port

OTHER_PROTOCOLS = ("rtmp", "hls", "webrtc", "srt")
QUIET_FFMPEG = ("ffmpeg", "-nostdin", "-loglevel", "error")


class RtspServer:
    """Anyone on this machine may publish. With a `login`, reading needs it."""

    def __init__(self, folder: Path, login: tuple[str, str] | None = None) -> None:
        self.port = free_port()
        self._config = folder / f"mediamtx-{self.port}.yml"
        self._processes: list[subprocess.Popen[bytes]] = []
        self._login = login

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def url(self, path: str = "cam", login: str = "") -> str:
        return f"rtsp://{login}{'@' * bool(login)}{HOST}:{self.port}/{path}"

    def start(self, **options: Any) -> Self:
        user, password = self._login or ("any", "")
        config = {
            "logLevel": "error",
            "rtspAddress": f"{HOST}:{self.port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(OTHER_PROTOCOLS, False),
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": user, "pass": password, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        self._config.write_text(json.dumps(config | options))
        self._server = self._run("mediamtx", self._config)
        while self._server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.port)) == 0:
                    return self
            time.sleep(0.02)
        raise RuntimeError("mediamtx did not start")

    def play(self, clip: Path, path: str = "cam", *options: str) -> subprocess.Popen[bytes]:
        """Publish a clip at its own speed, again and again, without encoding it."""
        source = ("-re", "-stream_loop", "-1", "-i", str(clip), "-c", "copy", *options)
        return self._run(
            *QUIET_FFMPEG, *source, "-rtsp_transport", "tcp", "-f", "rtsp", self.url(path)
        )

    def kill(self) -> None:
        while self._processes:
            process = self._processes.pop(0)
            process.kill()
            process.wait()

    def _run(self, *command: str | Path) -> subprocess.Popen[bytes]:
        self._processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        return self._processes[-1]
