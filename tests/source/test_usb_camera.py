"""Webcams, against a fake of OpenCV's capture."""

import queue
import sys
import threading

import cv2
import numpy as np
import pytest

from mien.errors import MienError
from mien.source import usb_camera
from mien.source.camera import CameraStuckError, open_camera
from mien.source.camera_settings import CameraSettings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="device paths are Linux's")
GONE, BROKEN = "gone", "broken"


class Webcam:
    def __init__(self):
        self.free, self.released, self.properties = True, False, {}
        self._feed = queue.Queue()
        self._waiting = threading.Semaphore(0)

    def send(self, *pictures):
        """Returns once the reader has dealt with them all."""
        for picture in pictures:
            self._waiting.acquire()
            self._feed.put(picture)
        if pictures[-1] != GONE:
            self._waiting.acquire()
            self._waiting.release()

    def grab(self):
        self._waiting.release()
        self._picture = self._feed.get()
        return self._picture != GONE

    def retrieve(self):
        if self._picture == BROKEN:
            return False, None
        if isinstance(self._picture, bytes):
            assert self.properties[cv2.CAP_PROP_CONVERT_RGB] == 0
            return True, np.frombuffer(self._picture, np.uint8)[None]
        return True, np.full((48, 64, 3), self._picture, np.uint8)

    def isOpened(self):
        return self.free

    def set(self, name, value):
        self.properties[name] = value

    def get(self, name):
        return float(self.properties.get(name, 0))

    def release(self):
        self.released = True


@pytest.fixture
def webcam(monkeypatch):
    fake = Webcam()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: fake)
    return fake


def start(path="/dev/null", **settings):
    return usb_camera.UsbCamera("usb", path, CameraSettings(**settings))


def test_only_the_newest_frame_is_read(webcam):
    with start(rotation=90) as camera:
        webcam.send(10)
        first = camera.read()
        webcam.send(20, 30, 40, BROKEN)
        second = camera.read()
        webcam.send(GONE)
    assert (first.image[0, 0], second.image[0, 0], camera.dropped) == (10, 40, 3)
    assert second.image.shape == (64, 48)
    assert first.t == 0 < second.t
    assert webcam.released


@pytest.mark.parametrize("name", ["YUYV", "MJPG"])
def test_a_webcams_own_formats_give_grey_with_no_colour_made(webcam, name):
    webcam.properties[cv2.CAP_PROP_FOURCC] = cv2.VideoWriter.fourcc(*name)
    colour = cv2.resize(np.uint8([[[0, 0, 0], [40, 90, 200], [255, 255, 255]]]), (640, 480))
    yuyv, jpeg = cv2.cvtColor(colour, cv2.COLOR_BGR2YUV_YUYV), cv2.imencode(".jpg", colour)[1]
    sent = (yuyv if name == "YUYV" else jpeg).tobytes()
    with start(width=640) as camera:
        webcam.send(sent, sent[:100], GONE)
        image = camera.read().image
    assert cv2.absdiff(image, cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)).max() <= 2
    assert camera.dropped == 1


def test_a_colour_picture_in_one_row_of_bytes_gets_its_shape():
    row = np.full((1, 48 * 64 * 3), 90, np.uint8)
    grey = usb_camera.grey_of(row, cv2.VideoWriter.fourcc(*"BGR3"), (48, 64))
    assert np.array_equal(grey, np.full((48, 64), 90))


def test_frames_within_a_pause_are_not_decoded(webcam):
    with start() as camera:
        webcam.send(10)
        camera.read()
        with pytest.raises(MienError, match="stalled"):
            camera.read(0, pause=60)
        webcam.send(BROKEN, BROKEN, GONE)
    assert (camera.spared, camera.dropped) == (2, 0)


def test_a_stall_and_an_unplugging_are_told_apart(webcam):
    with start() as camera:
        webcam.send(10)
        camera.read()
        with pytest.raises(MienError, match="stalled"):
            camera.read(0.02)
        webcam.send(GONE)
        with pytest.raises(MienError, match="unplugged"):
            camera.read()


def test_a_busy_webcam_is_named_whether_it_opens_or_not(webcam):
    with start() as camera:
        webcam.send(GONE)
        with pytest.raises(MienError, match="busy"):
            camera.read()
    webcam.free = False
    with pytest.raises(MienError, match="busy"):
        start()


def test_a_driver_that_never_returns_is_reported(webcam, monkeypatch):
    monkeypatch.setattr(usb_camera.UsbCamera, "close_timeout", 0.05)
    camera = start()
    webcam.send(10)
    with pytest.raises(CameraStuckError):
        camera.close()
    webcam.send(GONE)


def test_wide_pictures_are_asked_for_compressed(webcam):
    with start(width=1280, fps=15) as camera:
        webcam.send(GONE)
    assert webcam.properties[cv2.CAP_PROP_FOURCC] == cv2.VideoWriter.fourcc(*"MJPG")
    assert webcam.properties[cv2.CAP_PROP_FPS] == 15
    assert "1280x720" in camera.description


def test_real_opencv_refuses_a_file_that_is_no_camera_in_one_line(tmp_path, capfd):
    with pytest.raises(MienError, match="does not exist"):
        start(str(tmp_path / "video0"))
    (tmp_path / "video0").touch()
    with pytest.raises(MienError, match="not a camera"):
        start(str(tmp_path / "video0"))
    assert capfd.readouterr().err == ""


def test_usb_means_a_usb_camera_among_a_pis_many_video_devices(monkeypatch, tmp_path):
    monkeypatch.setattr(usb_camera, "VIDEO_DEVICES", tmp_path)
    with pytest.raises(MienError, match="no USB camera"):
        open_camera("usb", CameraSettings())
    nodes = [(0, "platform", "csi", 0), (2, "usb", "1-2", 0), (3, "usb", "1-2", 1)]
    for number, bus, socket, index in [*nodes, (10, "usb", "1-1", 0)]:
        node, device = tmp_path / f"video{number}", tmp_path / socket
        node.mkdir()
        (node / "index").write_text(f"{index}\n")
        (node / "device").symlink_to(device)
        if not device.exists():
            device.mkdir()
            (device / "subsystem").symlink_to(tmp_path / bus)
    found = [usb_camera.find_usb_camera("usb", place) for place in (0, 1)]
    assert found == ["/dev/video10", "/dev/video2"]
    with pytest.raises(MienError, match="there are 2"):
        usb_camera.find_usb_camera("usb:2", 2)
