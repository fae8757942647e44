import subprocess
import sys

import pytest

from mien import settings
from mien.cli import main
from mien.cli.arguments import COMMANDS
from tests.support.examples import examples


def test_no_command_lists_them_all_without_loading_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "mien"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in result.stdout for name in COMMANDS)
    assert "numpy" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["wach"], "invalid choice"),
        (["watch", "--device", "a/b"], 'try "a-b"'),
        (["watch", "--mqtt", "http://pi:hunter2@host"], "must start with mqtt://"),
        (["watch", "mqtt://pi:hunter2@host"], "unrecognized arguments: mqtt://pi:***@host"),
    ],
)
def test_a_mistake_in_the_arguments_is_one_line(capsys, arguments, told):
    with pytest.raises(SystemExit) as caught:
        main(arguments)
    (line,) = capsys.readouterr().err.splitlines()
    assert (caught.value.code, told in line, "hunter2" in line) == (2, True, False)


def test_check_names_the_mistake_as_in_the_manual(capsys, monkeypatch, tmp_path):
    command, answer = examples("settings.md", "console")[0].splitlines()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mien.toml").write_text("[expressions]\nsensitivty = 0.7\n")
    assert main(command.split()[2:]) == 1
    assert capsys.readouterr().err == answer + "\n"


def test_check_shows_what_differs_and_hides_secrets(capsys, tmp_path):
    file = tmp_path / "mien.toml"
    file.write_text('[mqtt]\nurl = "mqtt://a:secret@b"\npassword = "secret"\n[camera]\nwidth = 640')
    assert main(["check", str(file)]) == 0
    shown = capsys.readouterr().out.splitlines()[1:]
    assert shown == ['mqtt.url = "mqtt://b:1883"', 'mqtt.password = "***"']


def test_check_shows_switches_and_hides_a_cameras_password(capsys, tmp_path):
    file = tmp_path / "mien.toml"
    file.write_text('camera.source = "rtsp://pi:secret@cam/live"\nswitches.nod.cooldown = 2')
    (tmp_path / "camera-password").write_text("secret")
    assert main(["check", str(file)]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == [
        "switches.nod.cooldown = 2.0",
        'camera.source = "rtsp://cam/live"',
        'camera.password = "***"',
    ]


@pytest.mark.parametrize("key", ["mqtt.ca_file", "expressions.model", "camera.source"])
def test_check_looks_for_what_the_file_names(capsys, tmp_path, key):
    file = tmp_path / "mien.toml"
    file.write_text(f'{key} = "named"\nmqtt.url = "mqtts://broker"')
    assert main(["check", "--config", str(file)]) == 1
    assert f"{file}: {key}" in capsys.readouterr().err
    (tmp_path / "named").touch()
    assert main(["check", str(file)]) == 0


def test_check_in_an_ascii_locale(monkeypatch, tmp_path):
    (tmp_path / "mien.toml").write_bytes('mqtt.username = "zoë"'.encode())
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    shown = subprocess.check_output([sys.executable, "-m", "mien", "check", tmp_path / "mien.toml"])
    assert rb'"zo\xeb"' in shown


def test_the_installed_settings_are_the_default(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(settings, "INSTALLED_FILE", tmp_path / "mien.toml")
    settings.INSTALLED_FILE.write_text("oops = 1")
    assert main(["watch"]) == 1
    assert "oops is not a setting" in capsys.readouterr().err


def test_a_move_that_does_not_exist_is_named(capsys, tmp_path):
    (tmp_path / "mien.toml").write_text('arming.gesture = "pucker"')
    assert main(["check", str(tmp_path / "mien.toml")]) == 1
    assert "arming.gesture is pucker" in capsys.readouterr().err
    assert main(["run", "--source", "absent.mp4", "--taught", str(tmp_path / "mine")]) == 1
    assert str(tmp_path / "mine") in capsys.readouterr().err
