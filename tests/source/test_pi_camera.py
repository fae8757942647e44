"""The Pi camera against a fake. `python -m tools.appliance trixie` uses the real library."""

import os
import sys

import numpy as np
import pytest

from mien.errors import MienError
from mien.source import pi_camera
from mien.source.camera import CameraStuckError, open_camera
from mien.source.camera_settings import CameraSettings
from tests.support.fake_picamera2 import MODES, RIBBON, WEBCAM, Board


@pytest.fixture
def board(monkeypatch, tmp_path):
    monkeypatch.setattr(pi_camera, "DMA_HEAPS", tmp_path)
    pi_camera._libcamera_errors.cache_clear()
    return Board(monkeypatch)


def start(source="pi", **settings):
    return open_camera(source, CameraSettings(**settings))


def noise(height, width):
    return np.random.default_rng(1).integers(16, 236, (height, width), np.uint8)


@pytest.mark.parametrize(
    ("model", "settings", "mode", "size"),
    [
        ("imx219", {}, (1640, 1232), (640, 480)),
        ("imx708", {}, (2304, 1296), (640, 360)),
        ("ov5647", {}, (1296, 972), (640, 480)),
        ("imx708", {"fps": 10}, (2304, 1296), (640, 360)),
        ("imx708", {"fps": 60}, (1536, 864), (640, 360)),
        ("imx219", {"width": 1920}, (1640, 1232), (1640, 1232)),
        ("imx219", {"width": 1920, "fps": 15}, (3280, 2464), (1920, 1442)),
    ],
)
def test_a_small_picture_still_has_the_full_view(board, model, settings, mode, size):
    """raspberrypi/picamera2#558"""
    board.model = model
    with start(**settings):
        assert board.config["sensor"] == {"output_size": mode, "bit_depth": 10}
        assert board.config["main"] == {"format": "YUV420", "size": size}


def test_a_rate_above_every_mode_is_lowered_and_counts_no_drops(board):
    board.model = "ov5647"
    with start(fps=60) as camera:
        camera.read(), camera.read()
        assert "58.92 fps" in camera.description
        assert camera.dropped == 0


@pytest.mark.parametrize("width", [320, 333, 640, 1000])
def test_row_padding_is_cut_off_and_the_picture_outlives_its_buffer(board, width):
    """raspberrypi/picamera2#645"""
    board.picture = noise
    with start(width=width) as camera:
        image = camera.read().image
    assert image.shape[1] == width // 2 * 2
    np.testing.assert_array_equal(image, noise(*image.shape))
    assert board.held == 0


def test_frames_within_a_pause_are_handed_back_unread_and_are_no_drops(board):
    with start() as camera:
        times = [camera.read(pause=0.045).t for _ in range(4)]
    assert np.diff(times) == pytest.approx([2 / 30] * 3, abs=1e-3)
    assert (camera.spared, camera.dropped, board.held) == (3, 0, 0)


def test_limited_range_becomes_full_range(board):
    board.limited_range = True
    board.picture = lambda height, width: np.resize([0, 16, 126, 235, 255], width)
    with start() as camera:
        assert camera.read().image[0, :5].tolist() == [0, 0, 128, 255, 255]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_rotation_is_clockwise(board, rotation):
    board.picture = noise
    with start(rotation=rotation) as camera:
        np.testing.assert_array_equal(
            camera.read().image, np.rot90(noise(480, 640), -rotation // 90)
        )


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_running_camera_is_turned_and_then_cropped(board, rotation):
    board.picture = noise
    upright = np.rot90(noise(480, 640), -rotation // 90)
    height, width = upright.shape
    with start() as camera:
        camera.read()
        camera.adjust(CameraSettings(rotation=rotation, crop=(0.1, 0.25, 0.5, 1)))
        image = camera.read().image
    np.testing.assert_array_equal(image, upright[height // 4 :, width // 10 : width // 2])
    assert image.flags.c_contiguous


def test_time_is_the_sensors_and_skipped_frames_are_counted(board):
    with start(fps=25) as camera:
        times = [camera.read().t, camera.read().t]
        board.frames_per_read = 4
        times.append(camera.read().t)
        board.frames_per_read = 0
        assert camera.read().t > times[-1]
    assert times == pytest.approx([0, 0.04, 0.2])
    assert camera.dropped == 3


def test_focus_and_flicker_are_set(board):
    board.offered |= {"AfMode", "LensPosition"}
    with start():
        assert board.controls["AfMode"] == "continuous"
        assert board.controls["AeFlickerPeriod"] == 10_000
    with start(focus=0.5, mains_hz=60, fps=20):
        assert board.controls == {
            "FrameDurationLimits": (50_000, 50_000),
            "AfMode": "manual",
            "LensPosition": 2,
            "AeFlickerMode": "manual",
            "AeFlickerPeriod": 8333,
        }
    with start(mains_hz=0):
        assert "AeFlickerMode" not in board.controls


def test_controls_that_the_camera_lacks_are_left_out(board):
    """raspberrypi/picamera2#478"""
    board.offered = set()
    with start(focus=0.5) as camera:
        assert camera.read().image.shape == (480, 640)


def test_a_stall_is_named_and_the_camera_closes_and_opens_again(board):
    """raspberrypi/picamera2#1264"""
    with start() as camera:
        camera.read()
        board.stalled = True
        with pytest.raises(MienError, match=r"stalled.*cable"):
            camera.read(0.1)
    board.stalled = False
    with start() as camera:
        assert camera.read().t == 0


def test_closing_has_a_deadline(board, monkeypatch):
    """raspberrypi/picamera2#1275"""
    monkeypatch.setattr(pi_camera.PiCamera, "close_timeout", 0.05)
    camera = start()
    board.kernel_ready.clear()
    with pytest.raises(CameraStuckError, match="hangs"):
        camera.close()
    board.kernel_ready.set()


@pytest.mark.parametrize(
    ("cameras", "source", "words"),
    [
        ([], "pi", "no camera found; .*ribbon cable.*dtoverlay"),
        ([WEBCAM], "pi", "use the source usb"),
        ([RIBBON, WEBCAM], "pi:1", "not found"),
    ],
)
def test_a_missing_camera_is_named(board, cameras, source, words):
    """raspberrypi/picamera2#1081"""
    board.cameras = cameras
    with pytest.raises(MienError, match=words):
        start(source)


def test_a_busy_camera_is_named_and_retrying_leaks_no_files(board):
    """raspberrypi/picamera2#587"""
    board.busy = True
    before = len(os.listdir("/dev/fd"))
    for _ in range(20):
        with pytest.raises(MienError, match=r"busy.*systemctl stop mien"):
            start()
    assert len(os.listdir("/dev/fd")) <= before


def test_a_camera_that_fails_to_start_is_let_go(board):
    board.start_error = OSError(5, "Input/output error")
    with pytest.raises(MienError, match=r"cannot start.*output error.*cable"):
        start()
    assert not board.open


def test_choosing_a_mode_takes_no_camera_memory(board):
    """raspberrypi/picamera2#1358"""
    board.model, board.camera_memory = "imx708", 4 * 10**6
    with start():
        assert board.config["sensor"]["output_size"] == (2304, 1296)
    with pytest.raises(MienError, match=r"memory kept for cameras.*camera\.width$"):
        start(width=1920)


def test_a_camera_whose_driver_loads_late_is_found_on_the_next_try(board):
    board.cameras = []
    with pytest.raises(MienError, match="no camera found"):
        start()
    board.cameras = [RIBBON]
    with start() as camera:
        assert camera.read().t == 0


def test_libcameras_reason_for_refusing_a_camera_is_told(board, monkeypatch, tmp_path):
    board.cameras = []
    (tmp_path / "libcamera.py").write_text(
        "import os, sys\n"
        "if os.environ['LIBCAMERA_LOG_LEVELS'] == '*:ERROR':\n"
        "    sys.exit(2 * '[0:00:35.8] [1187] ERROR IPAProxy ipa_proxy.cpp:171 No imx519.json\\n')"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(MienError, match=r"found \(libcamera says: No imx519.json\); switch"):
        start()


def test_a_picamera2_that_cannot_cancel_a_capture_is_refused(board, monkeypatch):
    monkeypatch.delattr(sys.modules["picamera2"].Picamera2.__base__, "cancel_all_and_flush")
    with pytest.raises(MienError, match=r"older than 0\.3\.20.*installer"):
        start()


def test_no_access_to_the_dma_heap_is_not_called_a_missing_camera(board, monkeypatch, tmp_path):
    """devDucks/astroarch#104"""
    board.cameras = []
    (tmp_path / "linux,cma").touch()
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(MienError, match=r"no permission.*group video"):
        start()


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        ("raise ValueError('numpy.dtype size changed')", "does not load.*dtype size changed"),
        ("import simplejpeg_of_the_system", "does not load.*simplejpeg"),
    ],
)
def test_a_broken_import_shows_its_real_error(board, monkeypatch, tmp_path, failure, words):
    """raspberrypi/picamera2#1088 and geezacoleman/OpenWeedLocator#184"""
    (tmp_path / "picamera2.py").write_text(failure)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "picamera2")
    with pytest.raises(MienError, match=words):
        start()


def test_a_laptop_is_pointed_to_its_webcam(board, monkeypatch):
    monkeypatch.setitem(sys.modules, "libcamera", None)
    with pytest.raises(MienError, match=r"not installed.*usb"):
        start()


def test_no_setting_gives_a_picture_of_another_shape_than_its_mode():
    random = np.random.default_rng(5)
    for modes in MODES.values():
        for width, fps in random.integers((320, 10), (1921, 61), (200, 2)).tolist():
            sensor = pi_camera.choose_mode(modes, CameraSettings(width=width, fps=fps))["size"]
            across, down = pi_camera.output_size(sensor, width)
            assert across <= sensor[0] and down <= sensor[1]
            assert abs(down - across * sensor[1] / sensor[0]) <= 1
