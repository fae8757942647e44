"""`mien preview`, and the control socket behind it."""

import re
import socket
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import ifaddr
import numpy as np
import pytest

from mien import settings
from mien.cli import main, preview
from mien.cli.timed_page import TimedPage
from mien.service import state
from mien.service.control import ControlSocket, ask
from tests.support.brokers import eventually
from tests.support.page import fetch, view

LOCAL = ["preview", "--host", "127.0.0.1"]


@pytest.fixture
def control(scene):
    path = scene.service.state.control
    with closing(TimedPage(scene.service)) as page, ControlSocket(path, page.obey):
        yield path


def link_in(printed):
    link = re.search(r"open (http://\S+:(\d+)/\?token=(\S+))", printed)
    return SimpleNamespace(url=link[1], port=int(link[2]), token=link[3])


def is_shut(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_the_code_holds_the_link_and_the_link_shows_the_picture(control, capsys):
    assert main(LOCAL) == 0
    printed = capsys.readouterr().out
    link, lines = link_in(printed), printed.partition("Scan")[0].splitlines()
    halves = [[mark in light for mark in line] for line in lines for light in ("█▀", "█▄")]
    code = np.kron(np.array(halves, np.uint8) * 255, np.ones((6, 6), np.uint8))
    assert cv2.QRCodeDetector().detectAndDecode(code)[0] == link.url
    assert len(link.token) >= 22
    assert (
        880
        < eventually(lambda: "picture" in (v := view(link.port, link.token)) and v)["seconds_left"]
        <= 900
    )
    assert stat.S_IMODE(control.stat().st_mode) == 0o600


def test_a_new_link_voids_the_old_one_and_close_voids_both(control, capsys, caplog):
    links = []
    for _ in range(2):
        assert main(LOCAL) == 0
        links.append(link_in(capsys.readouterr().out))
    old, new = links
    assert [fetch(new.port, f"/view?token={each.token}").status for each in links] == [403, 200]
    assert old.port == new.port or is_shut(old.port)
    assert main(["preview", "--close"]) == main(["preview", "--close"]) == 0
    assert capsys.readouterr().out == "The page is closed.\nThe page was not open.\n"
    assert is_shut(new.port)
    assert "page is open" in caplog.text
    assert new.token not in caplog.text


def test_it_closes_when_its_time_is_up(control, capsys):
    assert main([*LOCAL, "--minutes", "0.005"]) == 0
    port = link_in(capsys.readouterr().out).port
    eventually(lambda: is_shut(port))


def test_on_the_network_the_code_has_an_address_that_a_phone_can_reach(monkeypatch, capsys):
    ips = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "169.254.3.3", "wlan0": "192.0.2.7"}
    adapters = [ifaddr.Adapter(name, name, [ifaddr.IP(ip, 24, name)]) for name, ip in ips.items()]
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: adapters)
    monkeypatch.setattr(socket, "gethostname", lambda: "desk")
    page = {"host": "0.0.0.0", "port": 8321, "token": "T", "enabled": False}
    monkeypatch.setattr(preview, "ask", lambda *_: page)
    assert main(["preview"]) == 0
    printed = capsys.readouterr().out
    assert re.findall(r"http://(.*):8321/\?token=T", printed) == ["192.0.2.7", "desk.local"]
    assert "switched off" in printed


def test_it_listens_on_the_network_unless_told_otherwise(control):
    assert ask(control, {"command": "open", "seconds": 5, "host": None})["host"] == "0.0.0.0"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_it_listens_only_where_the_settings_say(control, scene, tmp_path, host):
    (tmp_path / "mien.toml").write_text(f'preview.host = "{host}"\npreview.port = 0\n')
    scene.service.settings.base = settings.load(tmp_path / "mien.toml")
    assert ask(control, {"command": "open", "seconds": 5, "host": None})["host"] == "127.0.0.1"


def test_with_no_service_it_says_how_to_start_one(capsys):
    assert main(["preview"]) == 1
    assert "systemctl start mien" in capsys.readouterr().err


@pytest.mark.parametrize("minutes", ["0", "-1", "nan", "inf", "241", "ten"])
def test_the_time_is_limited(minutes, capsys):
    with pytest.raises(SystemExit):
        main(["preview", f"--minutes={minutes}"])
    assert "up to 240" in capsys.readouterr().err


def test_the_socket_outlives_bad_callers_and_a_second_run(control, caplog):
    for junk in (b"", b"\xff\n", b"[]\n", b"{}\n", b" " * 9000):
        with socket.socket(socket.AF_UNIX) as caller:
            caller.connect(str(control))
            caller.sendall(junk)
    with ControlSocket(control, dict):
        assert "another running mien" in caplog.text
    assert ask(control, {"command": "close"}) == {"was_open": False}


def test_a_socket_that_a_crash_left_is_replaced_and_a_stop_removes_it(tmp_path):
    with socket.socket(socket.AF_UNIX) as crashed:
        crashed.bind(str(path := tmp_path / "control"))
    with ControlSocket(path, dict):
        assert ask(path, {"echo": 1}) == {"echo": 1}
    assert not path.exists()


def test_a_state_folder_that_can_hold_no_socket_does_not_stop_the_service(tmp_path, caplog):
    with ControlSocket(tmp_path / ("long" * 30) / "control", dict):
        assert "cannot reach this run" in caplog.text


@pytest.mark.parametrize(("file", "name"), [("mien.toml", "mien"), ("hall/mien.toml", "mien-hall")])
def test_a_command_finds_the_socket_of_its_unit(file, name, monkeypatch, tmp_path):
    monkeypatch.delenv("STATE_DIRECTORY")
    monkeypatch.setattr(state, "INSTALLED_STATE", tmp_path)
    (tmp_path / name).mkdir()
    by_hand = state.find_state("desk", Path("/etc/mien", file)).control
    monkeypatch.setenv("STATE_DIRECTORY", f"/var/lib/{name}")
    monkeypatch.setenv("RUNTIME_DIRECTORY", f"/run/{name}")
    assert by_hand == state.find_state("desk").control == Path("/run", name, "control")


def test_the_service_loads_none_of_the_page_until_it_is_opened():
    program = "import sys, mien.cli.run; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert not loaded & {"aiohttp", "asyncio", "segno", "ifaddr", "mien.preview", "mien.teaching"}
