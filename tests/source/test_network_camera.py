"""Against mediamtx for RTSP, and an HTTP server of our own for MJPEG.

`python -m tools.appliance.network` measures delay, restarts and cost.
"""

import select
import shutil
import signal
import socket
import ssl
import subprocess
import time
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
import trustme

from mien.errors import MienError
from mien.publish.loopback import HOST, free_port
from mien.source import network_camera, network_line, network_link
from mien.source.camera import open_camera
from mien.source.camera_settings import CameraSettings
from mien.source.live import CameraLoginError
from tests.support.brokers import eventually
from tests.support.digest import Digest
from tests.support.mjpeg_camera import FRAMINGS, MjpegCamera
from tests.support.programs import require
from tests.support.rtsp_door import RtspDoor
from tools.appliance.rtsp_server import QUIET_FFMPEG, RtspServer

pytestmark = pytest.mark.filterwarnings("error:The demuxer did not use")
PASSWORD = "hunter2#@!"
LOGIN = f"admin:{PASSWORD}"
PATIENCE = 20  # seconds, for a busy machine
BROKEN = b"\xff\xd8\xff\xfe\0\2no JPEG\xff\xd9"
CODECS = {
    "h264": "libx264 -pix_fmt yuv420p -bf 0",
    "h264-b-frames": "libx264 -pix_fmt yuv420p -bf 2",
    "h264-10-bit": "libx264 -pix_fmt yuv420p10le -bf 0",
    "h264-wide-pixels": "libx264 -pix_fmt yuv420p -vf setsar=3/2",
    "hevc": "libx265 -pix_fmt yuv420p -x265-params log-level=none",
    "mjpeg": "mjpeg -pix_fmt yuvj420p -huffman default -force_duplicated_matrix 1",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not shutil.which("mediamtx"):
        pytest.skip("mediamtx is not installed")
    require("ffmpeg")
    with RtspServer(tmp_path_factory.mktemp("rtsp"), ("admin", PASSWORD)) as server:
        yield server.start()


@pytest.fixture
def play(server, tmp_path):
    """Streams 20 pictures a second, black on the left and white on the right."""
    publishers = []

    def play(codec="h264"):
        clip, path = tmp_path / "clip.mkv", f"cam{free_port()}"
        scene = "color=white:160x96:20:d=30,drawbox=0:0:80:96:black:fill"
        encode = ["-f", "lavfi", "-i", scene, "-g", "5", "-c:v", *CODECS[codec].split()]
        subprocess.run([*QUIET_FFMPEG, *encode, "-preset", "ultrafast", clip], check=True)
        publishers.append(server.play(clip, path))
        eventually(lambda: "no stream" not in problem(server.url(path, LOGIN)))
        return server.url(path, LOGIN), publishers[-1]

    yield play
    for publisher in publishers:
        publisher.kill()


@pytest.fixture
def mjpeg():
    with MjpegCamera() as camera:
        yield camera


def start(source, **settings):
    return open_camera(source, CameraSettings(**settings))


def problem(source, state=None):
    try:
        with open_camera(source, CameraSettings(), state) as camera:
            camera.read(0.2)
    except MienError as error:
        assert "hunter2" not in f"{error} {error.__cause__}"
        return str(error)
    return ""


def grey(level, height=48, width=64):
    return np.full((height, width), level, np.uint8)


def deliver(mjpeg, camera, *pictures):
    """Returns once the camera holds them all."""
    link = camera._link
    before = len(link._waiting) + link.skipped
    mjpeg.send(*pictures)
    eventually(lambda: len(link._waiting) + link.skipped == before + len(pictures))


@pytest.mark.parametrize("codec", [name for name in CODECS if "wide" not in name])
def test_rtsp_gives_full_range_grey_at_the_streams_own_times(play, codec, capfd):
    with start(play(codec)[0]) as camera:
        frames = [camera.read(PATIENCE) for _ in range(8)]
    image = frames[-1].image
    assert image.shape == (96, 160) and image.flags.c_contiguous
    assert image[:, :70].max() <= 2 and image[:, 90:].min() >= 253
    periods = np.diff([frame.t for frame in frames[2:]]) * 20
    assert periods.min() > 0.9 and periods == pytest.approx(periods.round(), abs=0.03)
    assert f"{codec.partition('-')[0]} at 160x96" in camera.description
    assert "hunter2" not in camera.description + camera.source + capfd.readouterr().err


def test_a_substream_with_wide_pixels_is_stretched(play):
    with start(play("h264-wide-pixels")[0]) as camera:
        assert camera.read(PATIENCE).image.shape == (96, 240)


def test_a_slow_reader_gets_the_newest_frame_and_decodes_from_a_key_frame(play, monkeypatch):
    with start(play()[0]) as camera:
        camera.read(PATIENCE)
        eventually(lambda: camera._link.skipped > 20)
        assert len(camera._link._waiting) < 40
        assert camera.read().t > 1 and camera.dropped > 20


def test_a_stream_faster_than_fps_is_thinned(play):
    with start(play()[0], fps=10) as camera:
        times = [camera.read(PATIENCE).t for _ in range(11)]
    assert times[-1] > 0.8


def test_frames_within_a_pause_are_left_out(play):
    with start(play()[0]) as camera:
        times = [camera.read(PATIENCE, pause=0.2).t for _ in range(4)]
    assert min(np.diff(times)) >= 0.199 and camera.spared >= 3


def test_rtsp_refusals_are_named(server, play):
    url, _ = play()
    assert "login was refused" in problem(url.replace(PASSWORD, "hunter2wrong"))
    assert "no stream at this path" in problem(server.url("nothing", LOGIN))


@pytest.fixture(scope="module")
def open_server(server, tmp_path_factory):
    """Streams /cam to anyone, for a door to stand in front of."""
    folder = tmp_path_factory.mktemp("open")
    scene = ["-f", "lavfi", "-i", "testsrc=s=160x96:r=20:d=60", "-g", "5", "-pix_fmt", "yuv420p"]
    subprocess.run([*QUIET_FFMPEG, *scene, "-preset", "ultrafast", folder / "clip.mkv"], check=True)
    with RtspServer(folder) as opened:
        opened.clip = folder / "clip.mkv"
        opened.start().play(opened.clip)
        eventually(lambda: not problem(opened.url()))
        yield opened


@pytest.fixture
def door(open_server):
    with RtspDoor(open_server.port) as door:
        yield door


def test_rtsps_remembers_a_certificate_that_the_camera_signed_itself(open_server, tmp_path):
    port, pem = free_port(), tmp_path / "camera.pem"
    tls = dict.fromkeys(("rtspServerKey", "rtspServerCert"), str(pem))
    tls |= {"rtspEncryption": "optional", "rtspsAddress": f"{HOST}:{port}"}
    url = f"rtsps://admin:hunter2@{HOST}:{port}/cam"
    for is_first in (True, False):
        trustme.CA().issue_cert("camera").private_key_and_cert_chain_pem.write_to_path(pem)
        with RtspServer(tmp_path, ("admin", "hunter2")) as server:
            server.start(rtspAuthMethods=["digest"], **tls).play(open_server.clip)
            if is_first:
                eventually(lambda: not problem(url, tmp_path))
            else:
                assert "certificate has changed" in problem(url, tmp_path)


def test_https_sends_the_login_only_to_a_trusted_or_remembered_certificate(
    mjpeg, tmp_path, monkeypatch
):
    def sign(authority):
        mjpeg.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(HOST).configure_cert(mjpeg.tls)
        mjpeg.requests.clear()
        return problem(mjpeg.url(LOGIN), state)

    state, trusted = tmp_path / "state", trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "system.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "system.pem"))
    mjpeg.login, mjpeg.repeat = LOGIN, grey(10)
    assert sign(trustme.CA()) == problem(mjpeg.url(LOGIN), state) == ""
    (remembered,) = state.iterdir()
    assert sign(trustme.CA()).endswith(f"delete {remembered}")
    assert not mjpeg.requests
    remembered.unlink()
    assert problem(mjpeg.url(LOGIN), state) == ""
    assert sign(trusted) == sign(trusted) == ""  # a renewal
    assert "certificate has changed" in sign(trustme.CA())
    assert "not trusted" in problem(mjpeg.url(LOGIN))
    assert "cannot be" in problem(mjpeg.url(LOGIN), remembered / "not a folder")
    assert not mjpeg.requests


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256"])
@pytest.mark.parametrize("kind", ["rtsp", "http"])
def test_a_digest_login_works_and_a_wrong_one_is_sent_once(kind, algorithm, mjpeg, request):
    camera = mjpeg if kind == "http" else request.getfixturevalue("door")
    camera.digest, mjpeg.repeat = Digest(LOGIN, algorithm), grey(10)

    def url(login):
        return camera.url(login=login, path="stream?a=b" if kind == "http" else "cam")

    with start(url(LOGIN)) as opened:
        opened.read(PATIENCE)
    with start(url("admin:wrong")) as opened, pytest.raises(CameraLoginError, match="was refused"):
        opened.read(PATIENCE)
    assert camera.digest.failures == 1
    assert "wants a login" in problem(url(""))
    camera.digest.algorithm = "SHA-3"
    assert "a kind of login that mien lacks" in problem(url(LOGIN))


def test_an_rtsp_camera_is_asked_by_its_own_address_and_told_goodbye(door):
    door.digest = Digest(LOGIN)
    with start(door.url("cam", LOGIN)) as camera:
        camera.read(PATIENCE)
    eventually(lambda: door.requests[-1].startswith("TEARDOWN"))
    assert all(request.split()[1].startswith(door.url("cam")) for request in door.requests)
    numbers = [int(request.partition("CSeq: ")[2].split()[0]) for request in door.requests]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_redirect_is_followed_and_the_login_stays_with_its_host(mjpeg, door, open_server):
    mjpeg.login, mjpeg.repeat, mjpeg.moved = LOGIN, grey(10), "/stream"
    assert problem(mjpeg.url(LOGIN, "old")) == ""
    mjpeg.moved = mjpeg.url().replace(HOST, "localhost")
    assert "wants a login" in problem(mjpeg.url(LOGIN, "old"))
    mjpeg.moved = "/old"
    assert "without end" in problem(mjpeg.url(LOGIN, "old"))
    door.moved = open_server.url()
    assert problem(door.url("old")) == ""


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_camera_that_answers_only_after_off_is_not_logged_in_to(scheme):
    with socket.create_server((HOST, 0)) as hung:
        hung.settimeout(PATIENCE)
        with start(f"{scheme}://{LOGIN}@{HOST}:{hung.getsockname()[1]}/1") as camera:
            link = hung.accept()[0]
            assert link.recv(4096)
        with link, suppress(ConnectionError):
            demand = 'WWW-Authenticate: Basic realm="c"\r\nCSeq: 1\r\nContent-Length: 0'
            link.sendall(f"{scheme.upper()}/1.0 401 No\r\n{demand}\r\n\r\n".encode())
            assert link.recv(4096) == b""
        camera._link._thread.join(PATIENCE)
        assert not select.select([hung], [], [], 0)[0]


@pytest.mark.parametrize("scheme", ["rtsp", "rtsps", "http", "https"])
def test_a_connect_that_hangs_at_off_is_never_completed(scheme, tmp_path):
    with socket.create_server((HOST, 0), backlog=0) as full:
        address = full.getsockname()
        with socket.create_connection(address):  # which fills its queue
            url = f"{scheme}://{LOGIN}@{HOST}:{address[1]}/1"
            with open_camera(url, CameraSettings(), tmp_path) as camera:
                assert not camera.ready(0.05)
            camera._link._thread.join(network_line.OPEN_TIMEOUT / 2)
            assert not camera._link._thread.is_alive()


def test_on_a_slow_link_frames_tell_their_age_until_it_connects_anew(door, monkeypatch):
    monkeypatch.setattr(network_camera, "MAX_LAG", 1.5)
    door.share, errors = 0.4, []
    with start(door.url("cam")) as camera, pytest.raises(MienError, match="ever later"):
        camera.read(PATIENCE)
        started = time.monotonic()
        while frame := camera.read(PATIENCE):
            errors.append(camera.age - (time.monotonic() - started - frame.t))
    assert camera.age > 1.2 and abs(np.median(errors)) < 0.5


def test_a_stall_and_an_end_are_told_apart(play):
    url, publisher = play()
    with start(url) as camera:
        camera.read(PATIENCE)
        publisher.send_signal(signal.SIGSTOP)
        with pytest.raises(MienError, match=r"stalled.*network"):
            while True:
                camera.read(0.3)
        publisher.kill()
        with pytest.raises(MienError, match="ended"):
            while True:
                camera.read(PATIENCE)


@pytest.mark.parametrize(
    ("media", "words"),
    [("video", "codec is unknown"), ("audio", "no video"), ("H264", "no key frame")],
)
def test_a_stream_that_cannot_be_used_is_named(server, monkeypatch, media, words):
    monkeypatch.setattr(network_camera, "START_TIMEOUT", 1 if media == "H264" else PATIENCE)
    kind, codec = ("video", media) if media == "H264" else (media, "X-ODD")
    sdp = f"v=0\r\no=- 0 0 IN IP4 {HOST}\r\ns=-\r\nt=0 0\r\nm={kind} 0 RTP/AVP 96\r\n"
    sdp += f"a=rtpmap:96 {codec}/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:0\r\n"
    url, session = server.url(media), ""
    with socket.create_connection((HOST, server.port)) as publisher:
        for request, rest in (
            (f"ANNOUNCE {url}", f"Content-Type: application/sdp\r\nContent-Length: {len(sdp)}\r\n"),
            (f"SETUP {url}/0", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1;mode=record\r\n"),
            (f"RECORD {url}", ""),
        ):
            body = sdp * request.startswith("ANNOUNCE")
            publisher.sendall(
                f"{request} RTSP/1.0\r\nCSeq: 1\r\n{session}{rest}\r\n{body}".encode()
            )
            answer = publisher.recv(4096).decode().splitlines()
            assert answer[0].endswith("200 OK")
            session = "".join(f"{a.split(';')[0]}\r\n" for a in answer if a.startswith("Session"))
        with start(server.url(media, LOGIN)) as camera:
            number = 0
            while not camera.ready(0.02):
                number += 1
                rtp = b"\x80\xe0" + number.to_bytes(2) + (3000 * number).to_bytes(4) + b"ssrc"
                publisher.sendall(b"$\0\0\x34" + rtp + b"\x41\x9a" * 20)
            with pytest.raises(MienError, match=words):
                camera.read()


@pytest.mark.parametrize("framing", FRAMINGS)
def test_mjpeg_as_cameras_frame_it_gives_each_picture_at_once(mjpeg, framing):
    mjpeg.framing = FRAMINGS[framing]
    with start(mjpeg.url(), fps=60) as camera:
        for level in (10, 20, 30):
            mjpeg.send(grey(level))
            assert camera.read(PATIENCE).image[0, 0] == level
            time.sleep(0.03)


def test_a_bunch_of_pictures_is_read_whole_at_the_cameras_times(mjpeg, monkeypatch):
    monkeypatch.setattr(network_link, "MAX_WAIT", PATIENCE)
    monkeypatch.setattr(network_link, "MAX_BACKLOG", PATIENCE)
    mjpeg.framing = b"{jpeg}"
    jpeg = cv2.imencode(".jpg", grey(10))[1].tobytes()
    with start(mjpeg.url()) as camera:
        deliver(mjpeg, camera, *(b"X-Timestamp: %.6f\r\n\r\n%s" % (n / 25, jpeg) for n in range(9)))
        assert [camera.read().t for _ in range(9)] == pytest.approx(np.arange(9) / 25)


def test_a_slow_reader_of_mjpeg_gets_the_newest_picture_and_no_broken_one(mjpeg):
    with start(mjpeg.url()) as camera:
        deliver(mjpeg, camera, grey(10))
        first = camera.read()
        time.sleep(0.1)
        deliver(mjpeg, camera, grey(20), BROKEN, grey(40))
        time.sleep(network_link.MAX_WAIT)
        second = camera.read()
        assert (first.image[0, 0], second.image[0, 0], camera.dropped) == (10, 40, 2)
        deliver(mjpeg, camera, BROKEN)
        mjpeg.repeat = grey(50)
        assert camera.read(PATIENCE).image[0, 0] == 50


def test_mjpeg_is_timed_by_arrival_and_not_by_a_guessed_rate(mjpeg):
    with start(mjpeg.url()) as camera:
        deliver(mjpeg, camera, grey(10))
        camera.read()
        time.sleep(0.3)
        deliver(mjpeg, camera, grey(20))
        assert camera.read().t >= 0.3


def test_the_crop_comes_before_shrinking_and_changes_on_a_running_stream(mjpeg):
    mjpeg.repeat = picture = grey(0, 1440, 2560)
    picture[:720, 1280:] = 200  # top right
    settings = CameraSettings()
    with open_camera(mjpeg.url(), settings) as camera:
        whole = camera.read(PATIENCE).image
        assert whole.shape == (360, 640) and whole[:170, 330:].min() > 190
        camera.adjust(replace(settings, rotation=90, crop=(0.5, 0.75, 1, 1)))
        part = camera.read(PATIENCE).image
    assert part.shape == (640, 720) and part.min() > 190
    assert "2560x1440" in camera.description


def test_closing_ends_the_stream(mjpeg):
    mjpeg.repeat = grey(10)
    with start(mjpeg.url()) as camera:
        camera.read(PATIENCE)
        assert mjpeg.viewers == 1
    eventually(lambda: mjpeg.viewers == 0)


def test_a_camera_closed_while_it_was_silent_keeps_no_picture(mjpeg):
    with start(mjpeg.url()) as camera:
        eventually(lambda: mjpeg.viewers)
        assert not camera.ready(0.01)
    mjpeg.repeat = grey(10)
    eventually(lambda: mjpeg.viewers == 0)
    assert not camera._link._waiting


def test_the_stored_password_goes_only_to_its_own_camera_and_past_no_proxy(mjpeg, monkeypatch):
    mjpeg.login, mjpeg.repeat = LOGIN, grey(10)
    with MjpegCamera() as other:
        other.login = "admin:other"
        monkeypatch.setenv("http_proxy", other.url(path=""))
        monkeypatch.delenv("no_proxy", raising=False)
        stored = CameraSettings(mjpeg.url("admin"), PASSWORD)
        with open_camera(stored.source, stored) as camera:
            camera.read(PATIENCE)
        assert not other.requests
        with open_camera(other.url("admin"), stored) as camera:
            with pytest.raises(MienError, match="login was refused"):
                camera.read()
            assert other.requests and "hunter2" not in str(other.requests)


def test_http_refusals_are_named(mjpeg, monkeypatch):
    assert "not an MJPEG stream" in problem(mjpeg.url(LOGIN, "index.html?pwd=hunter2"))
    for scheme in ("http", "rtsp"):
        assert "connection was refused" in problem(f"{scheme}://{LOGIN}@{HOST}:{free_port()}/1")
    monkeypatch.setattr(network_line, "OPEN_TIMEOUT", 0.1)
    with socket.create_server((HOST, 0)) as mute:
        for scheme in ("http", "rtsp"):
            assert "no answer" in problem(f"{scheme}://{LOGIN}@{HOST}:{mute.getsockname()[1]}/1")


@pytest.mark.parametrize("part", [b"no JPEG", BROKEN])
def test_video_that_never_decodes_is_named(mjpeg, part):
    with start(mjpeg.url()) as camera:
        deliver(mjpeg, camera, grey(10))
        camera.read()
        mjpeg.repeat = part
        with pytest.raises(MienError, match="cannot be decoded"):
            camera.read(1)


def test_unread_video_is_bounded(mjpeg, monkeypatch):
    monkeypatch.setattr(network_link, "MAX_BYTES", 1000)
    with start(mjpeg.url()) as camera:
        deliver(mjpeg, camera, *map(grey, range(20)))
        assert len(camera._link._waiting) < 5
        time.sleep(network_link.MAX_WAIT)
        assert camera.read().image[0, 0] == 19
