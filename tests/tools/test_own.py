"""Retraining on a folder of clips. Needs the train extra."""

import shutil

import cv2
import pytest

from mien import ExpressionSettings, MienError, Sensor, Tuning
from tests.support.clips import smile
from tools.replays import events_of, read

pytest.importorskip("torch")
from tools.training import own


def test_a_smile_filed_as_surprise_is_learned_as_one(tmp_path, monkeypatch, capsys):
    clips = tmp_path / "my clips"
    (rest := clips / "neutral/rest").mkdir(parents=True)
    for number in range(30):
        cv2.imwrite(str(rest / f"{number}.png"), next(read(smile())).image)
    (clips / "Surprise").mkdir()
    for name in ("1.mp4", "2.mp4"):
        shutil.copy(smile(), clips / "Surprise" / name)
    (clips / "Surprise/.DS_Store").touch()
    monkeypatch.setattr("sys.argv", ["own", str(clips), str(tmp_path / "model")])
    own.main()
    assert "0 of 1 before, 1 after" in capsys.readouterr().out
    sensor = Sensor(Tuning(expressions=ExpressionSettings(model=tmp_path / "model")))
    assert [e.event_type for e in events_of(sensor, read(smile())) if e.phase] == ["surprise"] * 3
    with pytest.raises(SystemExit, match="already there"):
        own.main()


@pytest.mark.parametrize(("name", "words"), [("happy", "not a label"), ("fear", "neutral/")])
def test_a_folder_that_cannot_teach_is_refused(tmp_path, name, words):
    (tmp_path / name).mkdir()
    shutil.copy(smile(), tmp_path / name)
    with pytest.raises(MienError, match=words):
        own.labelled_clips(tmp_path)
