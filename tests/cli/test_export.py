"""`mien export` and `mien import`."""

import json
import shutil
from pathlib import Path

import pytest

from mien import assets, moves, settings
from mien.cli import main
from mien.publish import controls
from mien.service.live_settings import LiveSettings
from tests.support.brokers import Subscriber, eventually
from tests.support.commands import started
from tests.support.disk import room_for

OLD = """mqtt = { url = "mqtt://user:secret1@broker" }
camera = { source = "rtsp://admin:secret2@camera/1" }
preview.token = "secret3-secret3-secret3"
actions.wink_hold = 0.4
call.gesture = "grin"
face.max_faces = 2
"""
NEW = 'arming.seconds = 9\ngestures.hold = 2\nexpressions.disabled = ["anger"]'


class Device:
    def __init__(self, folder, text, monkeypatch):
        self.state, self.file, self._patch = folder / "state", folder / "mien.toml", monkeypatch
        (self.state / "taught").mkdir(parents=True)
        self.file.write_text(text)

    def mien(self, *arguments):
        self._patch.setenv("STATE_DIRECTORY", str(self.state))
        return main([*map(str, arguments), f"--config={self.file}"])

    @property
    def live(self):
        return LiveSettings(settings.load(self.file), self.state)

    def values(self):
        return controls.every_value(self.live.current, ("grin",))

    def files(self, pattern="*"):
        found = (path for path in self.state.rglob(pattern) if path.is_file())
        return {path.name: path.read_bytes() for path in found}


@pytest.fixture(scope="module")
def grin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    assert main(["teach", "grin", str(assets.fetch("single_face.mp4")), f"--into={folder}"]) == 0
    return folder / "grin.json"


@pytest.fixture
def old(tmp_path, monkeypatch, grin):
    """With what release 0.2.0 stored, and exported."""
    monkeypatch.chdir(tmp_path)
    device = Device(tmp_path / "old", OLD, monkeypatch)
    shutil.copy(Path(__file__).parents[1] / "released/0.2.0/settings.json", device.state)
    shutil.copy(grin, device.state / "taught")
    assert device.mien("export", "setup.json") == 0
    return device


@pytest.fixture
def new(tmp_path, monkeypatch, grin):
    device = Device(tmp_path / "new", NEW, monkeypatch)
    device.live.change({"camera.rotation": 90, "sleep.after": 60, "taught.moves.own.hold": 2})
    shutil.copy(grin, device.state / "taught/own.json")
    return device


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_set_up_moves_whole_with_no_secret_and_can_be_undone(capsys, old, new, encoding):
    text, before = Path("setup.json").read_text(), new.values()
    assert not any(word in text for word in ("secret", "broker", "rtsp", str(old.state)))
    assert "by hand: face.max_faces." in capsys.readouterr().out
    Path("setup.json").write_text(text, encoding, newline="\r\n")
    assert new.mien("import", "setup.json") == 0
    assert "zones have changed too" in capsys.readouterr().out
    assert new.values() == old.values() != before
    assert new.files("grin.json") == old.files("grin.json")
    assert moves.names_in(new.state / "taught") == ["grin", "own"]
    assert new.live.current.switch("own").hold == 2
    assert "switches.nod.cooldown" not in new.live.changes
    assert new.mien("import", "setup.json") == 0
    assert new.mien("import", new.state / "before-import.json") == 0
    assert new.values() == before


def test_the_aim_can_be_kept(old, new):
    assert new.mien("import", "setup.json", "--keep-aim") == 0
    now = new.live.current
    assert (now.camera.rotation, now.face.ignore_zones, now.arming.gesture) == (90, (), "nod")


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (lambda setup: setup["settings"].update({"sleep.after": 1}), "sleep.after must be"),
        (lambda setup: setup["settings"].update({"mqtt.url": "mqtt://x"}), "cannot be changed"),
        (lambda setup: setup["settings"].update({"taught.moves.": None}), "cannot be changed"),
        (lambda setup: setup["moves"].update({"../pout": {}}), "the move's name"),
        (lambda setup: setup["moves"].update({"pout": {}}), "pout.json: not a move"),
        (lambda setup: setup["moves"].clear(), "nobody can call"),
        (lambda setup: setup["moves"].update(dict.fromkeys("abcdefghijklmno")), "room for 16"),
        (lambda setup: setup.pop("moves"), "not a whole file"),
        (lambda setup: setup.update(mien_setup=2), "a newer mien"),
    ],
)
def test_a_bad_file_changes_nothing(old, new, capsys, damage, told):
    damage(setup := json.loads(Path("setup.json").read_text()))
    Path("setup.json").write_text(json.dumps(setup))
    before = new.files()
    assert new.mien("import", "setup.json") == 1
    assert told in capsys.readouterr().err
    assert new.files() == before


@pytest.mark.parametrize("trouble", ["a full disk", "newer settings"])
def test_what_cannot_be_stored_changes_nothing(old, new, trouble, capsys):
    if trouble == "newer settings":
        (new.state / "settings.json").write_text('{"format": 2}')
    before = new.files()
    with room_for(300 if trouble == "a full disk" else 10**6):
        assert new.mien("import", "setup.json") == 1
    assert "nothing was imported" in capsys.readouterr().err
    assert new.files() == before


def test_export_writes_nothing_in_part_and_over_nothing_else(old, capsys):
    assert old.mien("export", old.file) == 1
    assert old.file.read_text() == OLD
    assert old.mien("export", "setup.json") == 0
    (old.state / "taught/pout.json").write_text("{")
    assert old.mien("export", "other.json") == 1
    assert "pout.json" in capsys.readouterr().err and not Path("other.json").exists()


def test_a_running_service_takes_it_at_once_and_does_not_undo_it(old, new, mosquitto, monkeypatch):
    def published(key):
        return json.loads(user.last("mien/desk/settings") or "{}").get(key)

    monkeypatch.setenv("STATE_DIRECTORY", str(new.state))
    monkeypatch.setenv("RUNTIME_DIRECTORY", ".")  # a socket's path must be short
    clip = assets.fetch("no_face.mp4")
    options = (f"--config={new.file}", "--device=desk", f"--mqtt={mosquitto.start().url}")
    with Subscriber(mosquitto) as user, started("run", f"--source={clip}", "--loop", *options):
        eventually(lambda: published("sleep.after") == 60)
        assert new.mien("import", "setup.json") == 0
        eventually(lambda: published("call.gesture") and published("taught.moves.grin.enabled"))
        user.publish("mien/desk/settings/set", '{"sleep.after": 99}')
        eventually(lambda: published("sleep.after") == 99)
    assert new.values() == old.values() | {"sleep.after": 99}
