"""`--events`, `--episodes` and `--frames`."""

import csv
import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien.events import CLASSES
from mien.face.observation import Pose
from mien.replay import frames
from mien.replay.event_tables import episodes_of
from mien.replay.table_file import as_text
from tests.support.scripted import make_face, make_step
from tests.support.stand_ins import make_event


def json_lines(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def as_row(step):
    return list(csv.DictReader(frames.csv_rows(step).splitlines(), frames.COLUMNS))


def test_events_are_those_of_standard_output(replay, clip):
    outcome = replay(clip, clip, "--events", "events.jsonl")
    assert json_lines("events.jsonl") == outcome.events
    outcome = replay(clip, clip, "--events", "EVENTS.CSV")
    table = pd.read_csv("EVENTS.CSV")
    assert len(table) == 12
    for (_, row), event in zip(table.iterrows(), outcome.events, strict=True):
        assert row.dropna().to_dict() == {
            name: " ".join(value) if name == "occluded" else value
            for name, value in event.items()
            if value != []
        }


def test_a_run_without_events_leaves_a_table_with_only_its_heading(replay, clip):
    for name in range(2, 11):
        Path(f"clip/{name}.png").unlink()
    Path("events.csv").write_text("an earlier run")
    replay(clip, "--events", "events.csv")
    assert pd.read_csv("events.csv").event_type.empty


def test_episodes_have_their_start_apex_end_and_duration(replay, clip):
    replay(clip, "--fps", 10, "--episodes", "episodes.csv")
    (row,) = pd.read_csv("episodes.csv").itertuples()
    assert (row.source, row.face, row.event_type) == ("clip", 1, "happiness")
    assert (row.start, row.apex, row.end, row.duration) == (0.3, 0.5, 0.9, 0.6)


@pytest.mark.parametrize("jobs", [1, 2])
def test_misses_have_their_clip_switch_and_reason(replay, clip, jobs):
    other = shutil.copytree(clip, "=other")
    replay(clip, other, "--fps", 10, "--jobs", jobs, "--misses", "misses.csv")
    replay(clip, "--fps", 10, "--misses", "misses.jsonl")
    miss = {"t": 0.7, "face": 1, "switch": "wink_left", "reason": "too short", "reach": 1.2}
    rows = [{"source": source, **miss} for source in (clip, f"./{other}")]
    assert pd.read_csv("misses.csv").to_dict("records") == rows
    assert json_lines("misses.jsonl") == rows[:1]


@pytest.mark.parametrize(("rate", "cell"), [(None, ""), (0, "0"), (14, "14")])
def test_frames_have_the_lasting_states(rate, cell):
    step = make_step([make_face(facing=True, blink_rate=rate)])
    record, (row,) = json.loads(frames.json_line(step)), as_row(step)
    names = ("asleep", "facing", "blink_rate")
    assert [record[name] for name in names] == [False, True, rate]
    assert [row[name] for name in names] == ["0", "1", cell]


def test_episodes_that_overlap_stay_apart():
    script = [("a", "begin", 1), ("b", "begin", 2), ("b", "end", 3), ("a", "end", 5)]
    events = [
        replace(make_event(1, "happiness", phase, t=t), episode=name) for name, phase, t in script
    ]
    assert [(e.start, e.apex, e.duration) for e in episodes_of(events)] == [
        (1, None, 4),
        (2, None, 1),
    ]


def test_frames_as_csv_are_flat_and_say_the_same_as_json(replay, clip):
    replay(clip, "--frames", "frames.csv")
    replay(clip, "--frames", "frames.jsonl")
    table, record = pd.read_csv("frames.csv"), json_lines("frames.jsonl")[4]
    assert list(table.columns) == list(frames.COLUMNS)
    assert len(set(frames.COLUMNS)) == len(frames.COLUMNS)
    assert table.face.isna().tolist() == [True] + [False] * 9
    row = table.iloc[4]
    assert row[list(frames.BOX)].tolist() == record["box"]
    for group in ("pose", "probabilities", "levels"):
        assert row[list(record[group])].to_dict() == record[group]
    assert (row.occluded, row.expression, row.mouth_predicates) == ("chin", "happiness", "upward")


def test_every_face_is_included():
    step = make_step([make_face(), make_face(x=10.0, face=2, expression="anger", held=("pout",))])
    record = json.loads(frames.json_line(step))
    assert [(f["face"], f["box"][0]) for f in (record, *record["others"])] == [(1, 200), (2, 10)]
    assert [(r["face"], r["expression"], r["held"]) for r in as_row(step)] == [
        ("1", "", ""),
        ("2", "anger", "pout"),
    ]


@pytest.mark.parametrize("unknown", [math.nan, None])
def test_an_unknown_angle_is_null_or_blank(unknown):
    step = make_step([make_face(pose=Pose(unknown, 1.0, 2.0))], source="banana: nan.mp4")
    record, (row,) = json.loads(frames.json_line(step)), as_row(step)
    assert record["pose"] == {"yaw": None, "pitch": 1, "roll": 2}
    assert (row["yaw"], row["pitch"]) == ("", "1.00")
    assert record["source"] == row["source"] == "banana: nan.mp4"


def test_a_hidden_regions_inferred_state_is_there():
    state = dict.fromkeys(CLASSES, 0.05) | {"happiness": 0.7}
    step = make_step([make_face(occluded=("mouth",), inferred={"mouth": state})])
    assert json.loads(frames.json_line(step))["inferred"] == {"mouth": state}
    filled = {name: float(v) for name, v in as_row(step)[0].items() if "inferred" in name and v}
    assert filled == {f"mouth_inferred_{name}": p for name, p in state.items()}


@pytest.mark.parametrize("name", ["=1+1.mp4", "@a.mp4", "-a", "+a", "007", "2024-03-01", "mar 1"])
def test_a_clips_name_stays_text_in_a_spreadsheet(replay, clip, name):
    shutil.copytree(clip, name)
    replay("--events", "a.csv", "--episodes", "b.csv", "--frames", "c.csv", "--", name)
    for table in ("a.csv", "b.csv", "c.csv"):
        assert set(pd.read_csv(table).source) == {f"./{name}"}
    lines = replay("--expect", "a.csv", "--", name, clip).messages
    assert "6 differences from a.csv, within 0.5 s" in lines, "only the other clip's events"


def test_ordinary_names_are_left_alone():
    names = ["1.mp4", "clips/007", "march.mp4", "clip1", "/a/=b.mp4"]
    assert list(map(as_text, names)) == names


def test_excel_is_told_of_utf8_only_when_that_matters(replay, clip):
    replay(clip, "--events", "plain.csv")
    replay(shutil.copytree(clip, "Zoë"), "--events", "marked.csv")
    assert Path("plain.csv").read_bytes().startswith(b"schema,")
    assert Path("marked.csv").read_bytes().startswith(b"\xef\xbb\xbfschema,")
    assert set(pd.read_csv("marked.csv").source) == {"Zoë"}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.text('a1 ,;"\r\n%{}\\é', min_size=1))
def test_any_name_survives_both_formats(name):
    step = make_step([make_face()], source=name)
    assert json.loads(frames.json_line(step))["source"] == name
    (row,) = csv.reader([frames.csv_rows(step)])
    assert (row[0], len(row)) == (as_text(name), len(frames.COLUMNS))
