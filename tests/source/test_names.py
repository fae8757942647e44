from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien.errors import MienError
from mien.settings import Settings
from mien.source.camera import open_camera
from mien.source.camera_settings import CameraSettings
from mien.source.names import is_camera, parse_address, public_name


def test_camera_names():
    cameras = ["pi", "PI:1", "usb", "0", "/dev/video2", "/dev/v4l/by-id/usb-x", "RTSP://cam/1"]
    assert all(map(is_camera, cameras))
    clips = ["pi.mp4", "usb/", "2027", "/dev/shm/clip.mp4", "", r"C:\me@home.mp4", "C:/a@b.mp4"]
    assert not any(map(is_camera, [*clips, "http.mp4", "me@desk 12:30.mp4"]))
    with pytest.raises(MienError, match="not a camera"):
        open_camera("webcam", CameraSettings())


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://admin:hunter2@cam:554/h264Preview_01_sub", "rtsp://cam:554/h264Preview_01_sub"),
        (" rtsp://admin:hun#ter/2?@cam/1\n", "rtsp://cam/1"),
        ("rtsp://admin:hun@ter2@[fd00::1]:8554", "rtsp://[fd00::1]:8554"),
        ("http://cam/videostream.cgi?user=admin&pwd=hun@ter2", "http://cam/videostream.cgi"),
        ("rtsp://cam/user=admin_password=hunter2_channel=1.sdp", "rtsp://cam"),
        ("rtsps://nvr:7441/hunter2RCmueGTKMP7?enableSrtp", "rtsps://nvr:7441"),
        ("usb:1", "usb:1"),
    ],
)
def test_a_public_name_holds_no_secret(source, shown):
    assert public_name(source) == shown
    assert "hun" not in repr(CameraSettings(source, "hunter2"))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("rtps://admin:hunter2@cam/1", "must start with rtsp://"),
        ("rtsp:/admin:hunter2@cam/1", "must start with rtsp://"),
        ("admin:hunter2@cam/1", "must start with rtsp://"),
        ("'rtsp://admin:hunter2@cam/1'", "must start with rtsp://"),
        ("rtsp://admin:hunter2/1", "must name a host"),
        ("rtsp://admin:hunter2@cam:99999/1", "must name a host"),
        ("rtsp://admin:x@hunter2/y@cam/1", "two ways"),
        ("rtsp://hunter2:12/34@cam/1", "two ways"),
    ],
)
def test_a_mistyped_address_is_refused_without_being_quoted(source, words):
    assert "hunter2" not in public_name(source)
    for attempt in (
        lambda: open_camera(source, CameraSettings()),
        lambda: Settings(camera=CameraSettings(source)),
    ):
        with pytest.raises(MienError, match=words) as refusal:
            attempt()
        assert "hunter2" not in str(refusal.value)


@settings(derandomize=True, deadline=None)
@given(st.text("ab1@:/?#&= é", min_size=1), st.booleans())
def test_any_password_reaches_the_right_host_whole_or_is_refused(password, escaped):
    source = f"rtsp://admin:{quote(password, safe='') if escaped else password}@cam:554/1"
    try:
        sent = urlsplit(parse_address(source).url())
    except ValueError:
        assert not escaped
    else:
        assert (sent.hostname, sent.path, unquote(sent.password)) == ("cam", "/1", password)


@pytest.mark.parametrize("crop", [(0.5, 0, 0.5, 1), (0, 0.9, 1, 0.1), (0, 0, 640, 480), (0, 1)])
def test_a_crop_must_leave_something(crop):
    with pytest.raises(MienError, match=r"camera\.crop must"):
        Settings(camera=CameraSettings(crop=crop))
