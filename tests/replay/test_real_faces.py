"""`mien replay` with the real sensor, on the sample clips."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mien import assets
from mien.events import CLASSES
from mien.face.geometry import REGIONS
from mien.source.clip import Clip
from tests.support.clips import H264, convert, filmed_sideways, smile, turning_to_portrait
from tests.support.commands import read_until, started

SMILE = ["face_found", "happiness begin", "happiness apex", "happiness end", "face_lost"]
ONE_OFF = ("id", "time", "episode")


def lasting(events):
    return [{key: event[key] for key in event if key not in ONE_OFF} for event in events]


def assert_smile_with_one_blink(outcome):
    """The smile starts at 0.55 s and the eyes are shut at 0.9 s; either may be decided first."""
    assert outcome.status == 0
    assert [name for name in outcome.names if name != "blink"] == SMILE
    assert outcome.names.count("blink") == 1
    times = {name: event["t"] for name, event in zip(outcome.names, outcome.events, strict=True)}
    assert 0.5 < times["happiness begin"] < 1.05
    assert 0.85 < times["blink"] < 1.25


def test_the_smile_is_happiness_and_every_run_is_the_same(replay):
    first = replay(smile(), "--frames", "first.jsonl")
    second = replay(smile(), "--frames", "second.jsonl", "--overlay", "a.mp4", "--plot", "a.png")
    assert_smile_with_one_blink(first)
    assert lasting(first.events) == lasting(second.events)
    assert Path("first.jsonl").read_bytes() == Path("second.jsonl").read_bytes()
    last = json.loads(Path("first.jsonl").read_text().splitlines()[-1])
    assert list(last["probabilities"]) == list(CLASSES)
    assert sum(last["probabilities"].values()) == pytest.approx(1, abs=1e-3)
    for part, rates in last["motion"].items():  # each number is under its own name
        assert rates["div"] == pytest.approx(rates["a1"] + rates["a5"], abs=2e-5), part
    assert set(last["motion"]) == {"head", *REGIONS} >= set(last["predicates"])


def test_a_clip_is_not_coloured_by_the_one_before(replay):
    alone = [event | {"seq": 0} for event in lasting(replay(smile()).events)]
    assert [event | {"seq": 0} for event in lasting(replay(smile(), smile()).events)] == alone * 2


def test_the_rules_see_the_smile_too(replay):
    assert_smile_with_one_blink(replay(smile(), "--recogniser", "rules"))


def test_a_clip_without_a_face_says_so(replay):
    status, events, (message,) = replay(assets.fetch("no_face.mp4"))
    assert (status, events) == (0, [])
    assert "no face found in 95 frames" in message


def test_a_folder_that_is_no_model_is_told_once(replay, tmp_path):
    status, events, (message,) = replay(smile(), smile(), "--model", tmp_path)
    assert (status, events) == (1, [])
    assert str(tmp_path) in message


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Zoë's clip.mov", "-c copy"),
        ("a.mkv", "-c copy"),
        ("a.h264", "-c copy"),
        ("a.webm", "-c:v libvpx -deadline realtime -cpu-used 8 -b:v 1M"),
        ("a.avi", "-c:v mpeg4 -q:v 4"),
        ("a.mjpeg", "-q:v 5"),
        ("a.gif", "-pix_fmt gray"),
        ("folder/%d.jpg", "-q:v 4"),
        ("ten_bit.mp4", f"{H264} -pix_fmt yuv420p10le"),
        ("dim.mp4", f"{H264} -vf lutyuv=y=16+(val-16)*0.25"),
        ("mirrored.mp4", f"{H264} -vf hflip"),
        ("4k.avi", "-vf fps=12,scale=3840:2160:flags=fast_bilinear -c:v mpeg4 -q:v 4"),
        ("12.mp4", f"{H264} -vf fps=12"),
        ("60.mp4", f"{H264} -vf fps=60"),
        ("variable.mkv", rf"{H264} -vf select=lt(n\,8)+mod(n\,3) -fps_mode vfr"),
        ("squeezed.mp4", f"{H264} -vf scale=320:360,setsar=2"),
        ("late_stamp.mkv", rf"{H264} -bsf:v setts=pts=PTS+eq(N\,10)*60/TB"),
        ("sideways", filmed_sideways),
    ],
)
def test_every_form_of_the_smile_gives_the_same_events(replay, tmp_path, name, options):
    path = options(tmp_path) if callable(options) else convert(tmp_path / name, f"-an {options}")
    assert_smile_with_one_blink(replay(path.parent if "%" in name else path))


def test_the_smile_is_seen_after_the_stream_turns_to_portrait(replay, tmp_path):
    assert {"happiness begin", "blink"} <= set(replay(turning_to_portrait(tmp_path)).names)


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    with started("replay", smile(), "--realtime", "--frames", tmp_path / "a.jsonl") as process:
        process.stdout.close()
        said = [line for line in process.stderr if not line.endswith(" to go\n")]  # but progress
        assert (said, process.wait()) == ([], 128 + signal.SIGPIPE)


def test_ctrl_c_ends_the_episode_and_leaves_an_overlay_that_plays(tmp_path):
    options = ("--realtime", "--overlay", tmp_path / "a.mp4")
    with started("replay", *[smile()] * 9, *options) as process:
        lines = read_until(process.stdout, '"begin"')
        process.send_signal(signal.SIGINT)
        events = [json.loads(line) for line in (*lines, *process.stdout)]
        assert "Traceback" not in process.stderr.read()
        assert process.wait() == 128 + signal.SIGINT
    phases = [event.get("phase") for event in events]
    assert phases.count("begin") == phases.count("end") < 9
    assert events[-1]["event_type"] == "face_lost"
    with Clip(tmp_path / "a.mp4") as overlay:
        assert max(frame.t for frame in overlay) > 0.5


def test_by_default_it_writes_no_file_and_opens_no_connection(tmp_path):
    watch = (
        "import sys; from mien.cli import main\n"
        "sys.addaudithook(lambda event, _: event == 'socket.__new__' and sys.exit(event))\n"
        "sys.exit(main())"
    )
    assets.fetch("face_landmark.tflite")
    places = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(tmp_path))
    environment = os.environ | places | {"MIEN_ASSETS": str(assets.default_folder())}
    command = [sys.executable, "-c", watch, "replay", smile()]
    subprocess.run(command, env=environment, cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []
