import json
import logging
from dataclasses import replace

import numpy as np
import pytest

from mien import moves
from mien.errors import MienError
from mien.face.geometry import REGIONS
from mien.face.observation import Pose
from mien.recognise.switches.controls import Controls
from mien.teaching import Lesson, teach
from mien.tuning import ArmingSettings, SwitchSettings, TaughtSettings, Tuning
from tests.support.faces import change_in, reread, showing, take_readings_as_they_are
from tests.support.timelines import AT_REST, JUDGE

PUFF = change_in("left_cheek", "mouth", seed=1)
SCOWL = change_in("left_brow", "right_brow", seed=2)
OPEN = AT_REST._replace(left_brow_height=0.26, left_eye_closure=0.9)


@pytest.fixture
def tuning(tmp_path, monkeypatch):
    take_readings_as_they_are(monkeypatch)
    return Tuning(taught=TaughtSettings(tmp_path / "moves"))


def learn(tuning, name, change=0.0, rests=(), **shown):
    takes = [showing(change, seed=seed, **shown) for seed in range(3)]
    return teach(name, takes, rests, tuning, tuning.taught.folder)


def phases(tuning, footage):
    controls = Controls(tuning, JUDGE, footage[0])
    controls.retune(tuning, moves.load(tuning))
    findings = [finding for seen in footage for finding in controls.update(seen)]
    return [f"{finding.event_type} {finding.phase}" for finding in findings if finding.phase]


def rewrite(tuning, name, **fields):
    file = tuning.taught.folder / f"{name}.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))


@pytest.mark.parametrize("fps", [15, 30])
def test_a_move_begins_and_ends_each_time_even_when_weaker_and_in_another_light(tuning, fps):
    learn(tuning, "puff", PUFF)
    later = showing(0.6 * PUFF, times=2, seed=9, fps=fps)
    assert phases(tuning, later) == ["puff begin", "puff end"] * 2


def test_one_clip_can_hold_all_the_examples(tuning):
    verdict = teach("puff", [showing(PUFF, times=3)], [], tuning, tuning.taught.folder)
    assert verdict.examples == 3
    assert verdict.size == pytest.approx(12, abs=1.5)


def test_the_head_can_make_a_move(tuning):
    learn(tuning, "aside", pose=Pose(25, -20, 20))
    assert phases(tuning, showing(pose=Pose(22, -20, 18), seed=9)) == ["aside begin", "aside end"]
    assert phases(tuning, showing(pose=Pose(-25, 20, -20), seed=9)) == []


def test_a_large_change_that_only_includes_the_move_is_not_it(tuning):
    learn(tuning, "puff", PUFF)
    assert phases(tuning, showing(PUFF + 3 * SCOWL, seed=9)) == []


def test_of_two_moves_that_overlap_only_the_likelier_fires(tuning):
    learn(tuning, "puff", PUFF)
    assert learn(tuning, "both", PUFF + SCOWL).nearest == "puff"
    assert phases(tuning, showing(PUFF + SCOWL, seed=9)) == ["both begin", "both end"]
    assert phases(tuning, showing(PUFF, seed=9)) == ["puff begin", "puff end"]


def test_a_move_works_with_other_regions_covered_and_is_silent_when_its_own_are(tuning):
    learn(tuning, "scowl", SCOWL)
    assert phases(tuning, showing(SCOWL + PUFF, hidden=REGIONS[4:])) == ["scowl begin", "scowl end"]
    assert phases(tuning, showing(SCOWL, hidden=REGIONS[:2])) == []


def test_a_small_part_of_a_move_that_is_left_in_sight_does_not_fire_it(tuning):
    learn(tuning, "both", PUFF + 0.3 * SCOWL)
    assert phases(tuning, showing(PUFF + 0.3 * SCOWL))
    assert phases(tuning, showing(0.3 * SCOWL, hidden=REGIONS[4:])) == []


def test_a_move_taught_under_a_mask_ignores_the_mouth(tuning):
    learn(tuning, "scowl", SCOWL, hidden=REGIONS[4:])
    assert phases(tuning, showing(SCOWL + 3 * PUFF)) == ["scowl begin", "scowl end"]


def test_footage_without_the_move_teaches_what_it_is_not(tuning):
    habit = showing(PUFF + 0.8 * SCOWL, seed=5)
    learn(tuning, "puff", PUFF)
    assert phases(tuning, habit)
    learn(tuning, "puff", PUFF, rests=[habit])
    assert not phases(tuning, showing(PUFF + 0.8 * SCOWL, seed=6))
    assert phases(tuning, showing(PUFF, seed=6))


def test_someone_who_arrives_in_the_move_can_make_it_later(tuning):
    learn(tuning, "puff", PUFF)
    assert phases(tuning, showing(PUFF, times=9, seed=9)[60:])[-2:] == ["puff begin", "puff end"]


def test_refusals_say_why_and_keep_what_was_taught(tuning):
    learn(tuning, "puff", PUFF)
    before = (tuning.taught.folder / "puff.json").read_bytes()
    unlike = [showing(change_in(*REGIONS, seed=seed, size=30)) for seed in range(3)]
    talk = [
        reread(seen, levels=AT_REST._replace(mouth_gap=0.04 + 0.04 * np.sin(20 * seen.t)))
        for seen in showing(PUFF)
    ]
    for name, takes, rests, cause in [
        ("puff", [showing(0.1 * PUFF)] * 3, [], "too like rest"),
        ("puff", unlike, [], "examples differ"),
        ("puff", [talk], [], "as in talk"),
        ("puff", [showing(SCOWL)], [showing(SCOWL, seed=1)], "footage without it"),
        ("puff", [[]], [], "no face"),
        ("again", [showing(PUFF)], [], "too like puff"),
    ]:
        with pytest.raises(MienError, match=cause):
            teach(name, takes, rests, tuning, tuning.taught.folder)
    assert [file.read_bytes() for file in tuning.taught.folder.iterdir()] == [before]


@pytest.mark.parametrize(
    "name", ["", "../up", "a/b", "a+", "#", "Puff", "nod", "con", "a\n", "a" * 33]
)
def test_a_name_cannot_break_a_topic_or_a_path(tuning, name):
    with pytest.raises(MienError, match="name"):
        teach(name, [], [], tuning, tuning.taught.folder)


def test_the_file_is_small_and_the_same_whatever_the_face_is_like_at_rest(tuning):
    file, takes, records = tuning.taught.folder / "puff.json", [showing(PUFF)], []
    for other_face in (0, change_in(*REGIONS, size=50)):
        moved = [[reread(seen, features=seen.reading.features + other_face) for seen in takes[0]]]
        teach("puff", moved, [], tuning, tuning.taught.folder)
        records.append(json.loads(file.read_text())["change"]["features"])
    assert records[0] == pytest.approx(records[1], abs=1e-3)
    assert file.stat().st_size < 8000


def test_a_move_in_the_named_levels_outlives_its_encoder_and_another_says_so(tuning, caplog):
    assert learn(tuning, "leer", SCOWL, levels=OPEN).move.is_portable
    learn(tuning, "puff", PUFF)
    for name in ("leer", "puff"):
        rewrite(tuning, name, encoder=[1, 2, 3])
    with caplog.at_level(logging.ERROR):
        assert phases(tuning, showing(3 * PUFF, levels=OPEN)) == ["leer begin", "leer end"]
    assert "puff.json: this move needs the model that it was taught with" in caplog.text


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"format": 2}, "newer mien"),
        ({"format": "1"}, "not a move"),
        ({"change": []}, "not a move"),
        ({"change": {"features": [1, 2]}}, "not a move"),
        ({"likeness": 0}, "not a move"),
    ],
)
def test_a_damaged_file_is_named_and_the_other_moves_still_load(tuning, fields, cause):
    learn(tuning, "puff", PUFF)
    learn(tuning, "scowl", SCOWL)
    rewrite(tuning, "puff", **fields)
    with pytest.raises(MienError, match=f"puff.json: .*{cause}"):
        moves.check_folder(tuning)
    assert [move.name for move in moves.load(tuning)] == ["scowl"]


def test_an_arming_gesture_that_does_not_exist_is_named():
    with pytest.raises(MienError, match=r"arming\.gesture is wink,"):
        moves.check_folder(Tuning(arming=ArmingSettings("wink")))


def test_settings_for_a_mistyped_move_are_named_and_for_a_removed_one_let_be(tuning):
    def naming(name):
        return Tuning(taught=replace(tuning.taught, moves={name: SwitchSettings(enabled=False)}))

    learn(tuning, "cheek_puff", PUFF)
    moves.check_folder(naming("scowl"))
    with pytest.raises(MienError, match="did you mean cheek_puff"):
        moves.check_folder(naming("cheekpuff"))


def test_a_lesson_teaches_whoever_follows_its_prompts_and_waits_for_a_lost_face(tuning):
    lesson, rest, share, prompts = Lesson(), showing()[:7], 0.0, []
    for index in range(1500):
        prompts.append(lesson.prompt)
        share += 0.3 * (prompts[max(index - 20, 0)].startswith("Make") - share)
        seen = rest[index % 7]
        features = seen.reading.features + np.float32(share * PUFF)
        seen = reread(replace(seen, t=index / 30), features=features)
        lesson.update(None if 130 < index < 160 else seen)
    assert "Face the camera." in prompts[140]
    assert (lesson.done, lesson.progress) == (True, 1)
    verdict = teach("puff", lesson.takes, lesson.rests, tuning, tuning.taught.folder)
    assert (verdict.examples, round(verdict.rest_seconds)) == (3, 10)
    assert phases(tuning, showing(PUFF, seed=4)) == ["puff begin", "puff end"]


def test_a_smile_that_drags_the_same_regions_along_is_not_the_move(tuning):
    learn(tuning, "puff", PUFF)
    smile = AT_REST._replace(left_smile=0.6, right_smile=0.6)
    assert phases(tuning, showing(PUFF, levels=smile, seed=9)) == []


def test_a_half_smile_that_reads_broader_in_another_light_is_still_the_move(tuning):
    learn(tuning, "half", PUFF, levels=AT_REST._replace(left_smile=0.4))
    broader = showing(PUFF, levels=AT_REST._replace(left_smile=0.85), seed=9)
    assert phases(tuning, broader) == ["half begin", "half end"]
