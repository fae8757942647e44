"""`--expect`. The scripted clip at 10 fps smiles from 0.3 to 0.9 s and nods at 0.6."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien.errors import MienError
from mien.replay.expectation import Expectation
from mien.replay.expected import read_expected
from mien.replay.progress import Tally
from tests.support.stand_ins import make_event


@pytest.fixture
def check(replay, clip):
    def run(table, *arguments):
        if table is not None:
            Path("expected.csv").write_bytes(table.encode() if isinstance(table, str) else table)
        status, _, messages = replay(clip, *arguments, "--fps", 10, "--expect", "expected.csv")
        return status, [" ".join(line.split()) for line in messages]

    return run


@pytest.fixture
def saved(replay, clip):
    replay(clip, "--fps", 10, "--events", "saved.csv")
    return pd.read_csv("saved.csv")


@pytest.mark.parametrize("option", ["--events a.csv", "--events a.jsonl", "--episodes a.csv"])
def test_a_saved_run_passes(replay, clip, option):
    clips = clip, shutil.copytree(clip, "other")
    replay(*clips, *option.split())
    assert replay(*clips, "--expect", option.split()[1], "--tolerance", 0).status == 0


def test_a_changed_run_fails_and_says_why(saved, check):
    saved.loc[saved.event_type == "nod", "event_type"] = "shake"
    saved.loc[saved.phase == "end", "t"] = 0.1
    status, lines = check(saved.to_csv(index=False))
    assert status == 1
    assert lines[:-1] == [
        "clip: late by 0.80 s: happiness end of face 1 at 0.90 s, expected at 0.10 s (line 6)",
        "clip: extra: nod of face 1 at 0.60 s",
        "clip: missing: shake of face 1 at 0.60 s (line 5)",
        "event_type expected found matched precision recall",
        "face_found 1 1 1 1.000 1.000",
        "face_lost 1 1 1 1.000 1.000",
        "happiness 3 3 2 0.667 0.667",
        "nod 0 1 0 0.000 -",
        "shake 1 0 0 - 0.000",
        "all 6 6 4 0.667 0.667",
        "3 differences from expected.csv, within 0.5 s",
    ]


@pytest.mark.parametrize("row", range(6))
def test_any_event_that_a_saved_table_lacks_is_extra(saved, check, row):
    assert check(saved.drop(row).to_csv(index=False))[0] == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("delimiter", [";", "\t", ","])
def test_a_table_that_excel_saved_again_passes(saved, check, delimiter, encoding):
    text = saved.to_csv(index=False, sep=delimiter, decimal=",", lineterminator="\r\n")
    assert check(f"{text}{delimiter * 9}\r\n".encode(encoding), "--tolerance", 0)[0] == 0


@pytest.mark.parametrize(
    "table",
    [
        "t,event_type\n0.3,happiness\n0.6,nod",
        "My test\n\n Event Type ; T (s) ; note\n Nod ; 0,6 s; a big one\n# later\nHappiness;0:00.4",
        "sep=;\nt;event_type;phase\n0,3;happiness;begin\n0,9;happiness;END\n0,6;nod;",
        "source,t,event_type,face\nC:\\films\\clip,0.3,happiness,1.0\nC:\\films\\clip,1,nod,",
        '{"t": 0.3, "event_type": "happiness", "phase": null}\n\n{"t": 0.6, "event_type": "nod"}',
    ],
)
def test_a_typed_table_need_not_list_presence_or_phases(check, table):
    assert check(table)[0] == 0


def test_a_typed_table_still_catches_false_events_and_the_wrong_face(check):
    assert check("t,event_type\n0.3,happiness")[1][0] == "clip: extra: nod of face 1 at 0.60 s"
    assert check("t,event_type,face\n0.3,happiness,1\n0.6,nod,2")[0] == 1


def test_the_tolerance_decides_what_is_early(check):
    table = "t,event_type\n0.3,happiness\n1.3,nod"
    assert check(table)[1][0].startswith("clip: early by 0.70 s: nod")
    assert check(table, "--tolerance", 0.7)[0] == 0


def test_clips_are_known_by_the_ends_of_their_paths(replay, clip):
    for folder in ("old/a/1", "old/b/1"):
        shutil.copytree(clip, folder)
    replay("old/a/1", "old/b/1", "--events", "a.csv")
    Path("old").rename("new")
    assert replay("new/b/1", "new/a/1", "--expect", "a.csv").status == 0
    status, _, lines = replay("new/a/1", "--expect", "a.csv")
    assert (status, lines[0]) == (1, "old/b/1: missing: 6 events, as it was not played")
    Path("a.csv").write_text("source,t,event_type\n1,0.2,nod")
    assert "1 could be new/a/1 or new/b/1" in replay("new/*/1", "--expect", "a.csv").messages[0]
    Path("a.csv").write_text("t,event_type\n0.2,nod")
    assert "needs a source" in replay("new/*/1", "--expect", "a.csv").messages[0]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (None, "cannot be read"),
        ("when,what\n1,nod", "no heading with the columns t and event_type"),
        ("t,event_type\n0,6,nod", "line 2 has more cells"),
        ("t,event_type\n\nsoon,nod", "line 3: 'soon' is not a time"),
        ("t,event_type\n-1,nod", "line 2: '-1' is not a time"),
        ("t,event_type\n,nod", "line 2 has no time"),
        ("t,event_type\n1,happyness", "did you mean happiness?"),
        ("t,event_type,phase\n1,happiness,top", "none of begin, apex, end"),
        ("t,t,event_type\n1,2,nod", "the column t twice"),
        ('{"t": 1, "event_type": "nod"}\n{"t"', "line 2 is not one whole JSON object"),
        (b"t,event_type,source\n1,nod,Zo\xeb", "CSV UTF-8"),
    ],
)
def test_a_bad_table_is_refused_before_anything_plays(check, table, cause):
    status, (line,) = check(table)
    assert status == 1
    assert line.startswith("mien: expected.csv: ")
    assert cause in line


def test_a_name_is_known_whatever_its_spaces_case_and_accents(replay, clip):
    clips = clip, shutil.copytree(clip, "Zoë 2")
    replay(*clips, "--events", "a.csv")
    Path("a.csv").write_text(Path("a.csv").read_text().replace("Zoë 2", "zoe\u0308\xa02"))
    assert replay(*clips, "--expect", "a.csv").status == 0


def test_the_table_is_never_overwritten(saved, replay, clip):
    outcome = replay(clip, "--expect", "saved.csv", "--events", "saved.csv")
    assert "overwrite an input" in outcome.messages[0]


@pytest.mark.parametrize("text", ["1234.5", "1234,5", "1.234,5", "1,234.5", "1 234,5", "20:34.5"])
def test_times_are_read_as_people_write_them(tmp_path, text):
    (tmp_path / "a.csv").write_text(f"t;event_type\n{text};nod")
    assert read_expected(tmp_path / "a.csv").rows[0].t == 1234.5


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(5, 60), st.integers(-5, 5)), max_size=12))
def test_events_within_the_tolerance_always_find_their_rows(tmp_path_factory, shifted):
    path = tmp_path_factory.mktemp("expect") / "a.csv"
    path.write_text("t,event_type\n" + "".join(f"{t / 10},nod\n" for t, _ in shifted))
    expectation = Expectation(path, ["a"], 0.5)
    times = sorted((t + shift) / 10 for t, shift in shifted)
    expectation.add_clip("a", Tally(events=[make_event(1, "nod", None, t=t) for t in times]))
    assert expectation.differences == 0


def test_taught_moves_can_be_expected(tmp_path):
    (tmp_path / "a.csv").write_text("t,event_type\n1,pout")
    with pytest.raises(MienError, match="no event type"):
        Expectation(tmp_path / "a.csv", ["a"], 0.5)
    expectation = Expectation(tmp_path / "a.csv", ["a"], 0.5, moves=["pout"])
    begin = replace(make_event(1, "happiness", "begin", t=1.0), kind="taught", event_type="pout")
    expectation.add_clip("a", Tally(events=[begin, replace(begin, phase="end", t=3.0)]))
    assert expectation.differences == 0
