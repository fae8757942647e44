import json
import shutil
import subprocess

import cv2
import numpy as np
import pytest

from mien.cli import main
from mien.errors import MienError
from mien.source.clip import Clip
from mien.source.frame import Frame
from mien.source.recording import Recording
from tests.support.fake_picamera2 import Board
from tests.support.programs import require


def picture(height, width):
    blobs = np.random.default_rng(3).integers(0, 256, (6, 8), np.uint8)
    return cv2.resize(blobs, (width, height), interpolation=cv2.INTER_CUBIC)


@pytest.fixture
def board(monkeypatch):
    board = Board(monkeypatch)
    board.picture = picture
    return board


@pytest.fixture
def file(tmp_path):
    return tmp_path / "séance 1.mkv"


def replayed(path):
    with Clip(path) as clip:
        return list(clip), clip.notes


def after_frames(board, count, action):
    calls = iter(range(1000))

    def shoot(height, width):
        if next(calls) == count:
            action()
        return picture(height, width)

    board.picture = shoot


def test_replay_gets_the_same_pictures_at_the_same_uneven_times(file):
    times = np.cumsum([0, *np.random.default_rng(2).uniform(0.01, 0.2, 30), 40])
    with Recording(file, 30) as recording:
        for t in times:
            recording.write(Frame(picture(90, 122), t))
    frames, notes = replayed(file)
    assert [frame.t for frame in frames] == pytest.approx(times, abs=1e-4)
    error = frames[-1].image.astype(int) - picture(90, 122)
    assert abs(error.mean()) < 0.2 and error.std() < 1.5
    assert notes == []


def test_a_recording_that_was_never_closed_plays(file, tmp_path):
    with Recording(file, 30) as recording:
        for number in range(9):
            recording.write(Frame(picture(48, 64), number / 10))
        shutil.copy(file, tmp_path / "power cut.mkv")
    assert replayed(tmp_path / "power cut.mkv")[0][-1].t == pytest.approx(0.8)


def test_other_players_read_it_without_complaint(board, file):
    assert main(["record", str(file), "--seconds", "0.49"]) == 0
    probe = [require("ffprobe"), "-v", "warning", "-count_frames", "-of", "json"]
    shown = subprocess.run([*probe, "-show_format", "-show_streams", file], capture_output=True)
    report = json.loads(shown.stdout)
    assert shown.stderr == b""
    assert report["streams"][0]["nb_read_frames"] == "15"
    assert float(report["format"]["duration"]) == pytest.approx(0.5, abs=0.001)


def test_ctrl_c_ends_a_recording_well(board, file):
    def interrupt():
        raise KeyboardInterrupt

    after_frames(board, 5, interrupt)
    assert main(["record", str(file)]) == 0
    assert len(replayed(file)[0]) == 5
    assert not board.open


def test_a_stall_keeps_what_was_recorded(board, file, capsys):
    after_frames(board, 3, lambda: setattr(board, "stalled", True))
    assert main(["record", str(file)]) == 1
    assert "stalled" in capsys.readouterr().err
    assert len(replayed(file)[0]) == 4


def test_recording_stops_before_the_card_is_full(board, file, monkeypatch, capsys):
    nearly_full = shutil.disk_usage(file.parent)._replace(free=10**6)
    after_frames(board, 6, lambda: monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full))
    assert main(["record", str(file)]) == 1
    assert "nearly full" in capsys.readouterr().err
    assert len(replayed(file)[0]) == 6


def test_a_recording_is_never_overwritten(board, file, capsys):
    file.write_bytes(b"precious")
    assert main(["record", str(file), "--seconds", "1"]) == 1
    assert "already exists" in capsys.readouterr().err
    assert file.read_bytes() == b"precious"


def test_a_busy_camera_leaves_no_file(board, file, capsys):
    board.busy = True
    assert main(["record", str(file)]) == 1
    assert "systemctl stop mien" in capsys.readouterr().err
    assert not file.exists()


@pytest.mark.parametrize(
    ("name", "words"), [("desk.mp4", "name it desk.mkv"), ("nowhere/desk.mkv", "another folder")]
)
def test_bad_names_get_a_cure(tmp_path, name, words):
    with pytest.raises(MienError, match=words):
        Recording(tmp_path / name, 30)
    assert not list(tmp_path.iterdir())
