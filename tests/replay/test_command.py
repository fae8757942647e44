"""`mien replay` around a scripted sensor."""

import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from mien.errors import MienError
from mien.publish import mqtt
from mien.replay import player, progress
from tests.support.brokers import KINDS, Broker, Subscriber, eventually
from tests.support.clips import convert, cut_short, smile
from tests.support.scripted import ScriptedSensor

WHOLE = ["face_found", "happiness begin", "happiness apex", "nod", "happiness end", "face_lost"]
CUT_OFF = ["face_found", "happiness begin", "happiness end", "face_lost"]


def on_frame(monkeypatch, number, action):
    update = ScriptedSensor.update

    def acting(sensor, image, t):
        if round(t * 30) == number:
            action()
        return update(sensor, image, t)

    monkeypatch.setattr(ScriptedSensor, "update", acting)


def test_clips_start_afresh_and_share_one_count(replay, clip):
    outcome = replay(clip, f"./{clip}/", "--device", "hall", "--fps", 10)
    assert (outcome.status, outcome.names) == (0, WHOLE * 2)
    assert [event["seq"] for event in outcome.events] == list(range(1, 13))
    assert [(e["source"], e["device"], e["t"]) for e in outcome.events[::6]] == [
        ("clip", "hall", 0.1),
        ("./clip/", "hall", 0.1),
    ]
    summary = "mien: clip: 10 frames (1.0 s), a face in 90%, 6 events: 1 happiness, 1 nod"
    assert outcome.messages[0] == summary
    assert outcome.messages[-1].startswith("mien: replayed 2 of 2 clips")


def test_a_bad_clip_gets_one_line_and_the_rest_still_play(replay, clip):
    assert replay("missing.mp4") == (
        1,
        [],
        ["mien: missing.mp4: no such file or directory; check the path and its permissions"],
    )
    outcome = replay("missing.mp4", clip)
    assert (outcome.status, outcome.names) == (1, WHOLE)


def test_a_cut_clip_ends_its_episode_and_fails(replay, clip):
    outcome = replay(cut_short(convert(Path("cut.mkv"), "-c copy")))
    assert (outcome.status, outcome.names) == (1, WHOLE)
    assert len(outcome.messages) == 1
    assert "ends early" in outcome.messages[0]


def test_a_bad_rate_is_told_once(replay, clip):
    assert replay(clip, clip, "--fps", 0) == (
        1,
        [],
        ["mien: --fps 0 is out of range; give 1 to 1000"],
    )


def test_options_take_the_place_of_the_settings_file(replay, clip, monkeypatch):
    chosen = []

    def sensor(tuning, **names):
        chosen.append(tuning.expressions)
        return ScriptedSensor()

    monkeypatch.setattr(player, "Sensor", sensor)
    Path("mien.toml").write_text('[expressions]\nrecogniser = "rules"\nsensitivity = 0.8\n')
    replay(clip, "--config", "mien.toml")
    replay(clip, "--config", "mien.toml", "--recogniser", "bp", "--model", "mine")
    assert [(c.recogniser, c.sensitivity, c.model) for c in chosen] == [
        ("rules", 0.8, None),
        ("bp", 0.8, Path("mine")),
    ]


def test_a_missing_taught_folder_is_refused(replay, clip):
    status, events, (message,) = replay(clip, "--taught", "typo")
    assert (status, events) == (1, [])
    assert "typo: no such folder" in message


def test_frames_has_a_line_for_every_frame(replay, clip):
    replay(clip, clip, "--frames", "frames.jsonl")
    lines = [json.loads(line) for line in Path("frames.jsonl").read_text().splitlines()]
    assert [line["frame"] for line in lines] == [*range(10)] * 2
    assert lines[0] == {"source": "clip", "frame": 0, "t": 0, "face": None}
    assert lines[4]["box"] == [200, 80, 192, 192]
    assert lines[4]["pose"] == {"yaw": 12, "pitch": -3, "roll": 0.2}
    assert lines[4]["occluded"] == ["chin"]
    assert lines[4]["probabilities"]["happiness"] == 0.88
    assert lines[4]["motion"]["head"]["a0"] == 0.05
    assert lines[4]["predicates"]["mouth"] == ["upward"]


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_frames_can_share_standard_output(replay, clip, name):
    assert len(replay(clip, "--frames", name).events) == 10 + len(WHOLE)


def test_realtime_never_runs_ahead_of_the_clip(replay, clip):
    started = time.monotonic()
    assert replay(clip, "--realtime").names == WHOLE
    assert time.monotonic() - started >= 0.3


def test_a_long_clip_shows_progress(clip, capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_START", 0)
    meter = progress.Progress()
    for frames in (2250, 2251):
        meter.update("long.mp4", frames, 75.0, 9000)
    assert capsys.readouterr().err == "mien: long.mp4: 25%, frame 2250, at 1:15, 0:00 to go\n"
    progress.Progress(clips=10).update_clips(2.5)
    assert capsys.readouterr().err == "mien: 10 clips: 25%, 2 done, 0:00 to go\n"
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    meter = progress.Progress()
    meter.update("bare.h264", 60, 2.0, None)
    meter.clear()
    assert capsys.readouterr().err == f"\rbare.h264: frame 60, at 0:02\r{' ' * 28}\r"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_closes_the_episode_and_the_files(replay, clip, monkeypatch, number):
    on_frame(monkeypatch, 4, lambda: signal.raise_signal(number))
    before = signal.getsignal(number)
    outcome = replay(clip, clip, "--jobs=1", "--frames", "frames.jsonl")
    assert (outcome.status, outcome.names) == (128 + number, CUT_OFF)
    assert len(Path("frames.jsonl").read_text().splitlines()) == 5
    assert signal.getsignal(number) is before


@pytest.mark.parametrize("kind", KINDS)
def test_the_broker_has_every_event_when_it_exits(replay, clip, tmp_path, kind):
    with Broker(kind, tmp_path) as broker, Subscriber(broker.start()) as subscriber:
        outcome = replay(clip, clip, "--mqtt", broker.url, "--device", "desk", "--realtime")
        eventually(lambda: subscriber.last("mien/desk/status") == "offline")
        assert outcome.status == 0
        assert subscriber.events("mien/desk/") == outcome.events
        assert outcome.messages[-1].endswith("acknowledged 12 events")
        assert any("happiness" in state for state in subscriber.texts("mien/desk/state"))


def test_it_says_when_the_broker_did_not_acknowledge(replay, clip, tmp_path, monkeypatch):
    monkeypatch.setattr(mqtt, "PATIENCE", 0.3)
    monkeypatch.setattr(mqtt, "CLOSE_TIMEOUT", 0.1)
    with Broker("mosquitto", tmp_path) as broker:
        on_frame(monkeypatch, 0, broker.start().freeze)
        outcome = replay(clip, "--mqtt", broker.url)
    assert (outcome.status, outcome.names) == (1, WHOLE)
    assert any("6 events were not acknowledged" in line for line in outcome.messages)


def test_without_the_option_it_publishes_nothing(replay, clip, monkeypatch):
    monkeypatch.setattr(mqtt.Publisher, "__init__", lambda *_, **__: pytest.fail("it connected"))
    Path("mien.toml").write_text('[mqtt]\nurl = "mqtt://localhost"\n')
    assert replay(clip, "--config", "mien.toml").status == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.mp4 --overlay a.mp4", "overwrite an input"),
        ("a.mp4 --overlay clip/../a.mp4", "overwrite an input"),
        ("a.mp4 --overlay soft.mp4", "overwrite an input"),
        ("a.mp4 --frames hard.mp4", "overwrite an input"),
        ("clip a.mp4 --frames a.mp4.pts", "overwrite an input"),
        ("clip --plot clip/3.png", "overwrite an input"),
        ("clip --config mien.toml --frames mien.toml", "overwrite an input"),
        ("clip --plot clip/99.png", "become a frame"),
        ("--overlay a.mp4 clip", "may be a recording"),
        ("--frames a.mp4 clip", "may be a recording"),
        ("--events a.mp4 clip", "may be a recording"),
        ("*.mp4 --episodes a.mp4", "overwrite an input"),
        ("clip --frames out.png --plot ./out.png", "share it"),
        ("a.mp4 --frames clip", "is a folder"),
        ("clip --plot nowhere/out.png", "does not exist"),
        ("clip --overlay out.avi", ".mp4, .webm"),
        ("clip --plot out", ".png, .svg"),
        ("missing.mp4 --frames old.jsonl --overlay out.mp4 --plot old.png", "no such file"),
    ],
)
def test_no_file_is_lost_or_left_behind(replay, clip, tmp_path, arguments, cause):
    def everything():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    os.symlink(shutil.copy(smile(), "a.mp4"), "soft.mp4")
    os.link("a.mp4", "hard.mp4")
    for name in ("mien.toml", "a.mp4.pts", "old.jsonl", "old.png"):
        Path(name).write_text("# mine\n")
    before = everything()
    status, events, (message,) = replay(*arguments.split())
    assert (status, events) == (1, [])
    assert cause in message
    assert everything() == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")
@pytest.mark.parametrize(
    "output", ["--frames a.jsonl", "--events a.csv", "--overlay a.mp4", "--plot a.png"]
)
def test_a_full_disk_is_told_in_one_line(replay, clip, output):
    option, name = output.split()
    os.symlink("/dev/full", name)
    outcome = replay(clip, option, name)
    assert outcome.status == 1
    assert [line for line in outcome.messages if "no space left" in line] == [
        f"mien: {name}: cannot be written (no space left on device); choose another place"
    ]


def test_a_missing_extra_says_how_to_install_it(replay, clip, monkeypatch):
    for name in ("overlay", "annotation", "canvas"):
        monkeypatch.delitem(sys.modules, f"mien.replay.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "PIL", None)
    status, _, (message,) = replay(clip, "--overlay", "out.mp4")
    assert status == 1
    assert "pip install '.[overlay]'" in message


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_failure_in_the_pipeline_leaves_no_episode_open(replay, clip, monkeypatch, jobs):
    def fail():
        raise MienError("the pipeline: it broke")

    on_frame(monkeypatch, 4, fail)
    outcome = replay(clip, clip, "--jobs", jobs)
    assert (outcome.status, outcome.names) == (1, CUT_OFF if jobs == 1 else [])
    assert outcome.messages == ["mien: the pipeline: it broke"]
