"""The Dockerfile under Buildah, and its image on an RTSP stream with the compose file's volumes."""

from __future__ import annotations

import contextlib
import json
import shutil
import socketserver
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from mien.publish.loopback import HOST
from tools.appliance import roots
from tools.appliance.container import check
from tools.appliance.network import H264, LOGIN, encode
from tools.appliance.rtsp_server import RtspServer
from tools.service.mosquitto import Mosquitto

FILES = roots.REPOSITORY / "container"


class Image:
    """Kept in the cache, and run in a chroot, which needs no container engine."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._buildah = ["buildah", f"--root={cache}/images", f"--runroot={cache}/images-run"]

    def call(self, *arguments: str | Path) -> str:
        return roots.output(*self._buildah, *arguments).strip()

    def build(self) -> None:
        self.call("rmi", "--all", "--force")
        base = self.call("from", "scratch")
        self.call("add", "--quiet", base, roots.slim(self._cache), "/")
        self.call("config", "--env=PATH=/usr/sbin:/usr/bin", base)
        self.call("commit", "--quiet", "--rm", base, "slim")
        self.call(
            *("build", "--isolation=chroot", "--build-arg=BASE=localhost/slim", "--tag=mien"),
            f"--volume={roots.wheels(self._cache, 'trixie')}:/srv/wheels:ro",
            *(f"--file={FILES}/Dockerfile", f"--ignorefile={FILES}/Dockerfile.dockerignore"),
            roots.REPOSITORY,
        )
        check(True, f"the image builds: {self.call('images', '--format={{.Size}}', 'mien')}")

    @contextlib.contextmanager
    def running(self, folder: Path) -> Iterator[None]:
        """A new container with the image's own command and user."""
        name = self.call("from", "--pull-never", f"--dns={HOST}", "localhost/mien")  # asks nobody
        self.call("config", "--volume=/var/lib/mien-", name)  # or Buildah's own would hide ours
        command = json.loads(self.call("inspect", name))["OCIv1"]["config"]["Cmd"]
        options = ["--isolation=chroot", f"--env=MIEN_CAMERA_PASSWORD={LOGIN[1]}"]
        options += [f"--volume={folder}/mien.toml:/etc/mien/mien.toml:ro"]
        options += [f"--volume={folder}/avahi:/run/avahi-daemon:ro"]
        options += [f"--volume={folder}/state:/var/lib/mien"]
        with (folder / "log").open("a") as log:
            run = [*self._buildah, "run", *options, name, *command]
            buildah = subprocess.Popen(run, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            yield
        finally:
            buildah.terminate()
            buildah.wait()
            self.call("rm", name)


def main(cache: Path) -> None:
    roots.output("docker-compose", f"--project-directory={FILES}", "config")
    check(True, "Docker Compose accepts the compose file")
    image = Image(cache)
    image.build()
    with (
        tempfile.TemporaryDirectory() as scratch,
        RtspServer(Path(scratch), LOGIN) as server,
        Mosquitto() as broker,
    ):
        folder = Path(scratch)
        server.start().play(encode(folder, "single_face.mp4", "tpad=stop_duration=3", H264))
        text = (FILES / "mien.toml").read_text().replace("mqtt://localhost", broker.settings.url)
        text = text.replace("camera.example:554/stream2", server.url().removeprefix("rtsp://"))
        (folder / "mien.toml").write_text(text.replace(HOST, "desk.local"))
        answer_as_avahi(folder / "avahi")
        (folder / "state").mkdir()
        shutil.chown(folder / "state", 8321, 8321)  # as Docker does for a new volume
        folder.chmod(0o755)
        use(image, folder, str(broker.settings.broker.port))


def answer_as_avahi(folder: Path) -> None:
    """Every name is loopback. The real daemon would ask the network."""

    class Lookup(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            name = self.rfile.readline().split()[1]
            self.wfile.write(b"+ 1 0 %s %s\n" % (name, HOST.encode()))

    folder.mkdir()
    server = socketserver.UnixStreamServer(str(folder / "socket"), Lookup)
    (folder / "socket").chmod(0o666)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def use(image: Image, folder: Path, port: str) -> None:
    def first(topic: str) -> str:
        subscriber = ("mosquitto_sub", "-p", port, "-C", "1", "-W", "90")
        return roots.output(*subscriber, "-t", f"mien/desk/{topic}").strip()

    def becomes(topic: str, wanted: str) -> bool:
        deadline = time.monotonic() + 60
        while first(topic) != wanted and time.monotonic() < deadline:
            time.sleep(0.5)
        return first(topic) == wanted

    with image.running(folder):
        check("happiness" in first("expression"), "a smile arrives, by .local names")
        roots.output("mosquitto_pub", "-p", port, "-t", "mien/desk/enabled/set", "-m", "OFF")
        check(becomes("enabled", "OFF"), "the privacy switch works")
    check(becomes("status", "offline"), "it stops")
    check((folder / "state/enabled").stat().st_uid == 8321, "it does not run as root")
    with image.running(folder):
        check(becomes("status", "online") and first("enabled") == "OFF", "a new one stays off")
    log = (folder / "log").read_text()
    quiet = "reading" in log and "happiness" not in log and LOGIN[1] not in log
    check(quiet, "its log has no event and no password", log)
