import base64
import http.client
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest

from mien.errors import MienError
from mien.preview import Preview, server
from mien.preview.access import Access
from mien.settings import PreviewSettings
from tests.support.brokers import eventually
from tests.support.stand_ins import make_event

TOKEN = "sixteen-letters-long"


def get(preview, path="/view", host=None):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(preview.url).port, timeout=30)
    connection.request("GET", path, headers={"Host": host} if host else {})
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def view(preview):
    return json.loads(get(preview).body)


def test_a_view_has_the_picture_the_face_and_the_events(scene):
    scene.image = np.full((1080, 1920), 120, np.uint8)
    scene.happen(make_event(event_type="nod"))
    eventually(lambda: view(scene.preview)["events"])
    seen = view(scene.preview)
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(seen["picture"]), np.uint8), 0)
    assert (picture.shape, seen["size"]) == ((360, 640), [1920, 1080])
    assert len(seen["faces"][0]["outlines"]) == 9
    assert [event["event_type"] for event in seen["events"]] == ["nod"]


def test_the_sensor_is_left_alone_while_nobody_watches(scene):
    time.sleep(0.1)
    assert scene.looks == 0
    view(scene.preview)
    time.sleep(0.1)
    assert scene.looks == 1


def test_many_watchers_share_pictures(scene):
    with ThreadPoolExecutor(12) as pool:
        views = list(pool.map(view, [scene.preview] * 12))
    assert all("picture" in seen for seen in views)
    assert scene.looks < 12


def test_the_privacy_switch_blanks_everything(scene):
    scene.happen(make_event())
    eventually(lambda: view(scene.preview)["events"])
    scene.switch(on=False)
    assert view(scene.preview) == {"blank": "The privacy switch is off.", "events": []}
    scene.switch(on=True)
    eventually(lambda: "picture" in view(scene.preview))


def test_without_frames_it_says_so(settings, monkeypatch):
    monkeypatch.setattr(server, "FRAME_WAIT", 0.01)
    with Preview(settings) as preview:
        assert view(preview)["blank"] == "Waiting for the camera."


def test_by_default_it_is_on_loopback_and_browsers_keep_nothing(scene):
    assert urlsplit(scene.preview.url).hostname == "127.0.0.1"
    response = get(scene.preview)
    assert response.getheader("Cache-Control") == "no-store"
    assert response.getheader("Access-Control-Allow-Origin") is None
    assert "default-src 'none'" in get(scene.preview, "/").getheader("Content-Security-Policy")


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("[::1]:8321", 200),
        ("camera.example", 403),
        ("localhost.example:8321", 403),
        ("127.0.0.1.example", 403),
        ("example@localhost", 403),
    ],
)
def test_the_host_header_is_checked(scene, host, status):
    assert [get(scene.preview, path, host).status for path in ("/", "/view")] == [status] * 2


@pytest.mark.parametrize("settings", [PreviewSettings(port=0, token=TOKEN)])
def test_a_token_guards_every_address_and_stays_out_of_the_log(settings, caplog):
    with caplog.at_level("DEBUG"), Preview(settings) as preview:
        preview.blank("off")
        for path in ("/", "/view"):
            for wrong in ("", "?token=", f"?token={TOKEN[:-1]}", "?token=%C3%A9%FF"):
                assert get(preview, path + wrong).status == 403
            assert get(preview, f"{path}?token={TOKEN}").status == 200
    assert "?token=" in caplog.text
    assert TOKEN not in caplog.text


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "desk.local"])
@pytest.mark.parametrize("token", [None, "", "short", "sixteen or more & spaces"])
def test_the_network_needs_a_good_token(host, token):
    with pytest.raises(MienError, match=r"preview\.token"):
        Access(PreviewSettings(host=host, token=token))


def test_on_the_network_addresses_and_the_machines_own_names_work(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Desk")
    access = Access(PreviewSettings(host="0.0.0.0", token=TOKEN))
    assert all(map(access.allows_host, ["192.0.2.7:8321", "desk", "DESK.local:8321", "desk.lan"]))
    assert not any(map(access.allows_host, ["desk.example", "other.local", ""]))


def test_a_taken_port_is_told_in_plain_words(scene):
    with pytest.raises(MienError, match=r"already in use.*preview\.port"):
        Preview(PreviewSettings(port=urlsplit(scene.preview.url).port))


def test_closing_leaves_no_thread_and_frees_the_port(settings):
    before = set(threading.enumerate())
    with Preview(settings) as preview:
        get(preview, "/")
    assert set(threading.enumerate()) <= before
    Preview(PreviewSettings(port=urlsplit(preview.url).port)).close()
