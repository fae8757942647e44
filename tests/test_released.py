"""What earlier releases stored still opens. Those releases wrote or loaded each file here."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from mien import Clip, Sensor, TaughtSettings, Tuning, assets
from mien.service.privacy import PrivacySwitch
from mien.service.state import StateFolder
from mien.settings import load
from tools.replays import events_of, read

RELEASED = Path(__file__).with_name("released") / "0.1.0"


def test_its_settings_file_with_every_key_changed():
    stored = tomllib.loads((RELEASED / "mien.toml").read_text())
    settings = load(RELEASED / "mien.toml")
    assert settings.device == stored.pop("device")
    for section, table in stored.items():
        for name, value in table.items():
            loaded = getattr(getattr(settings, section), name)
            if isinstance(loaded, Path):
                value = RELEASED / value
            assert loaded == (tuple(value) if isinstance(value, list) else value), name
    assert settings.switch("wink_left").hold == stored["actions"]["wink_hold"]
    assert settings.switch("tilt_left").hold == stored["gestures"]["hold"]


def test_its_recording_keeps_every_frame_and_its_time():
    with Clip(RELEASED / "recording.mkv") as clip:
        frames = [(np.median(image), t) for image, t in clip]
    greys, times = zip(*frames, strict=True)
    assert greys == pytest.approx([40, 90, 140, 190], abs=2)
    assert times == pytest.approx([0, 0.033, 0.2, 0.233], abs=0.002)


@pytest.mark.parametrize("position", ["on", "off"])
def test_its_switch(position, tmp_path):
    (tmp_path / "enabled").write_bytes((RELEASED / f"enabled-{position}").read_bytes())
    assert PrivacySwitch(StateFolder(tmp_path)).enabled == (position == "on")


def test_a_move_that_was_taught_to_the_encoder_of_0_2_0_still_fires():
    sensor = Sensor(Tuning(taught=TaughtSettings(RELEASED.with_name("0.2.0") / "taught")))
    events = events_of(sensor, read(assets.fetch("single_face.mp4")))
    taught = [(event.event_type, event.phase) for event in events if event.kind == "taught"]
    assert taught == [("grin", "begin"), ("grin", "end")]
