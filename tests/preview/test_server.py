import base64
import json
import math
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from mien.errors import MienError
from mien.face.observation import Pose
from mien.preview import teacher, watch
from mien.preview.access import Access
from mien.preview.server import Preview
from mien.service import health
from mien.settings import PreviewSettings
from tests.support.brokers import eventually
from tests.support.page import TOKEN, change, fetch, view
from tests.support.scripted import make_face
from tests.support.stand_ins import make_event

COOLDOWN = {"set": {"switches.nod.cooldown": 2}}


@pytest.fixture
def port(preview):
    eventually(lambda: "picture" in view(preview.port))
    return preview.port


def test_a_view_has_the_picture_the_face_and_the_events(scene, port):
    scene.image = np.full((1080, 1920), 120, np.uint8)
    scene.happen(make_event(event_type="nod"))
    eventually(lambda: [event["fate"] for event in view(port)["events"]] == ["sent"])
    seen = view(port)
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(seen["picture"]), np.uint8), 0)
    assert (picture.shape, seen["size"]) == ((360, 640), [1920, 1080])
    assert len(seen["faces"][0]["outlines"]) == 9
    assert [event["event_type"] for event in seen["events"]] == ["nod"]


def test_an_unknown_pose_is_null_since_browsers_refuse_nan(scene, port):
    scene.people = [make_face(pose=Pose(math.nan, math.nan, math.nan))]
    assert view(port)["faces"][0]["pose"] == {"yaw": None, "pitch": None, "roll": None}


def test_the_sensor_is_left_alone_while_nobody_watches(scene, port):
    before = scene.looks
    view(port)
    time.sleep(0.2)
    assert scene.looks == before + 1


def test_a_hot_board_sends_fewer_pictures(scene, port, monkeypatch, tmp_path):
    monkeypatch.setattr(health, "THERMOMETER", tmp_path / "temp")
    health.THERMOMETER.write_text("90000")
    eventually(lambda: scene.economy)
    started = time.monotonic()
    view(port), view(port)
    assert time.monotonic() - started >= watch.ECONOMY_INTERVAL


def test_many_watchers_share_pictures(scene, port):
    scene.looks = 0
    with ThreadPoolExecutor(12) as pool:
        views = list(pool.map(view, [port] * 12))
    assert all("picture" in seen for seen in views)
    assert scene.looks < 12


def test_the_privacy_switch_blanks_everything_at_once_and_ends_a_lesson(scene, port):
    scene.happen(make_event())
    eventually(lambda: view(port)["events"])
    assert change(port, {"teach": "Half smile "}).status == 200
    assert view(port)["lesson"]["name"] == "half_smile"
    scene.service.switch(on=False)
    seen = view(port)
    assert (seen["blank"], seen["events"]) == ("The camera is switched off, for privacy.", [])
    assert not seen.keys() & {"picture", "faces", "meters"}
    eventually(lambda: view(port)["lesson"]["state"] == "stopped")
    assert "switched off" in change(port, {"teach": "puff"}).text
    scene.service.switch(on=True)
    assert eventually(lambda: "picture" in (seen := view(port)) and seen)["events"] == []


def test_a_page_that_is_opened_on_a_failed_camera_says_why(scene):
    scene.camera.unplug()
    eventually(lambda: scene.camera.closed)
    with Preview(scene.service, PreviewSettings(port=0)) as preview:
        eventually(lambda: "check its cable" in view(preview.port)["blank"])


def test_without_frames_it_says_so(scene, port, monkeypatch):
    monkeypatch.setattr(watch, "FRAME_WAIT", 0.01)
    resume = threading.Event()
    scene.service.call(lambda: resume.wait(30))
    eventually(lambda: view(port).get("blank") == "Waiting for the camera.")
    resume.set()


def test_a_lesson_that_nobody_follows_is_given_up(port, monkeypatch):
    assert change(port, {"teach": "puff"}).status == 200
    assert "puff is being taught" in change(port, {"teach": "pout"}).text
    monkeypatch.setattr(teacher, "ABANDONED", 0.0)
    eventually(lambda: view(port)["lesson"]["text"] == "The page was left. Nothing was learned.")


def test_browsers_keep_nothing_and_share_nothing(port):
    for path in ("/", "/view", f"/view?token={TOKEN}"):
        response = fetch(port, path)
        assert response.getheader("Cache-Control") == "no-store"
        assert response.getheader("Access-Control-Allow-Origin") is None
        assert "default-src 'none'" in response.getheader("Content-Security-Policy")


def test_the_host_header_is_checked(port):
    foreign = ["camera.example", "localhost.example:8321", "127.0.0.1.example", "example@localhost"]
    for host in ["localhost:9000", "[::1]:8321", *foreign]:
        looks = [fetch(port, f"{path}?token={TOKEN}", {"Host": host}) for path in ("/", "/view")]
        statuses = {each.status for each in (*looks, change(port, COOLDOWN, Host=host))}
        assert statuses == {403 if host in foreign else 200}


def test_a_token_guards_every_address_and_stays_out_of_the_log(port, caplog):
    with caplog.at_level("DEBUG"):
        assert fetch(port, "/closing").status == 403
        for path in ("/", "/view"):
            for query, told in {
                "": "no token",
                "?token=": "no token",
                f"?token={TOKEN[:-1]}": "wrong or old",
                "?token=%C3%A9%FF": "wrong or old",
            }.items():
                response = fetch(port, path + query)
                assert (response.status, told in response.text) == (403, True)
            assert fetch(port, f"{path}?token={TOKEN}").status == 200
    assert TOKEN[:-1] not in caplog.text


def test_a_change_needs_the_token_in_a_header_and_the_pages_own_origin(scene, port):
    refused = [
        fetch(port, "/change", body=json.dumps(COOLDOWN)),
        fetch(port, f"/change?token={TOKEN}", body=json.dumps(COOLDOWN)),  # all that a form can do
        change(port, COOLDOWN, token=TOKEN[:-1]),
        change(port, COOLDOWN, Origin="http://site.example"),
        change(port, COOLDOWN, Origin=f"http://127.0.0.1:{port + 1}"),
        change(port, COOLDOWN, Origin="null"),
    ]
    assert ({response.status for response in refused}, scene.service.settings.changes) == (
        {403},
        {},
    )
    assert change(port, COOLDOWN, Origin=f"http://127.0.0.1:{port}").status == 200
    assert scene.service.settings.current.switch("nod").cooldown == 2


@pytest.mark.parametrize("token", [None, TOKEN])
def test_the_page_of_run_preview_only_shows(scene, token):
    with Preview(scene.service, PreviewSettings(port=0, token=token)) as preview:
        assert preview.url == f"http://127.0.0.1:{preview.port}/"
        eventually(lambda: "picture" in view(preview.port, token or ""))
        assert "only shows" in change(preview.port, COOLDOWN, token or "").text
    assert scene.service.settings.changes == {}


def test_bad_changes_are_refused_in_words_and_change_nothing(scene, port):
    for edit, told in [
        ({"set": {"camera.source": "usb"}}, "cannot be changed"),
        ({"set": {"switches.wink_left.threshold": 7}}, "threshold"),
        ({"set": {"switches.wink_left.threshold": math.nan}}, "threshold"),
        ({"zones": "preview.host", "to": []}, "no change"),
        ({"zones": "face.only_zones", "to": [[0.5, 0, 0.2, 1]]}, "left, top"),
        ({"zones": "face.only_zones", "to": [[0, 0, 1, 1]] * 17}, "at most 16"),
        ({"crop": [0, 0, 0.01, 1]}, "at least"),
        ({"crop": ["a"]}, "crop"),
        ({"turn": "left"}, "no change"),
        ({"teach": "../enabled"}, "a to z"),
        ({"teach": "2 winks"}, "Start the name with a letter"),
        ({"teach": "Long blink"}, "The name “long blink” is taken. Try “my long blink”."),
        ({"forget": "../enabled"}, "holds no move"),
        ([], "no change"),
    ]:
        response = change(port, edit)
        assert (response.status, told in response.text) == (400, True), response.text
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    for body, status in [(b"\xff{", 400), ("[" * 9000, 400), (" " * 20_000, 413)]:
        assert fetch(port, "/change", bearer, body).status == status
    assert scene.service.settings.changes == {}


def test_with_no_room_for_a_move_a_lesson_can_only_replace_one(scene, port):
    scene.service.state.taught.mkdir(parents=True)
    for number in range(16):
        (scene.service.state.taught / f"move_{number}.json").touch()
    assert change(port, {"teach": "puff"}).text == "There is room for 16 moves. Forget one first."
    assert change(port, {"teach": "move 3"}).status == 200


def test_a_move_is_forgotten_with_its_settings_unless_it_arms_the_others(scene, port):
    file = scene.service.state.taught / "puff.json"
    file.parent.mkdir(parents=True)
    file.touch()
    scene.moves = ("puff",)
    change(port, {"set": {"arming.gesture": "puff", "taught.moves.puff.threshold": 0.9}})
    assert "arms the other" in change(port, {"forget": "puff"}).text
    change(port, {"set": {"arming.gesture": None}})
    assert file.exists()
    assert change(port, {"forget": "puff"}).status == 200
    assert (file.exists(), scene.service.settings.changes) == (False, {})


def test_nothing_is_served_or_changed_once_the_time_is_up_even_if_the_port_is_open(scene):
    with Preview(scene.service, PreviewSettings(port=0, token=TOKEN), seconds=0) as late:
        answers = [fetch(late.port, f"/view?token={TOKEN}"), change(late.port, COOLDOWN)]
    assert {(answer.status, answer.text[:20]) for answer in answers} == {
        (410, "This page has closed")
    }
    assert scene.service.settings.changes == {}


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


def test_a_taken_port_is_told_in_plain_words_and_the_set_up_page_takes_another(scene, port):
    settings = PreviewSettings(port=port, token=TOKEN)
    with pytest.raises(MienError, match=r"already in use.*preview\.port"):
        Preview(scene.service, settings)
    with Preview(scene.service, settings, seconds=60) as second:
        assert second.port != port
        eventually(lambda: "picture" in view(second.port))


def test_closing_leaves_no_thread_and_frees_the_port(scene):
    before = set(threading.enumerate())
    with Preview(scene.service, PreviewSettings(port=0)) as preview:
        fetch(preview.port, "/")
    assert set(threading.enumerate()) <= before
    Preview(scene.service, PreviewSettings(port=preview.port)).close()
