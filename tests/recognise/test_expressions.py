"""The recogniser on the sample smile's real observations."""

from dataclasses import replace
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest

from mien.events import CLASSES
from mien.face.geometry import REGIONS
from mien.face.observation import Pose
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.recognise.expressions.recogniser import ExpressionRecogniser
from mien.recognise.expressions.stage import ChangeStage
from mien.recognise.model import Model
from mien.tuning import ExpressionSettings
from tests.support.clips import smile
from tools.replays import observed, read

MODEL = Model()


@cache
def smiling():
    """A reading for each thirtieth of a second."""
    footage = list(observed(Scene(FaceSettings(live_only=False)), read(smile())))
    readings = [seen for seen in footage if seen.reading]
    ticks = range(round(30 * footage[-1].t))
    return [[seen for seen in readings if seen.t <= tick / 30][-1] for tick in ticks]


def hiding(seen, *regions):
    hidden = tuple(name in regions for name in REGIONS)
    reading = seen.reading._replace(coverage=list(map(float, hidden)))
    return replace(seen, hidden=hidden, reading=reading)


def played(observations, first=MODEL.first, second=MODEL.second, talking=0.0):
    """At 30 a second. `begun` has the time and name of each episode."""
    recogniser = ExpressionRecogniser(ExpressionSettings(), first, second)
    recogniser.begun = [
        (index / 30, finding.event_type)
        for index, seen in enumerate(observations)
        for finding in recogniser.update(replace(seen, t=index / 30), talking)
        if finding.phase == "begin"
    ]
    return recogniser


def watched(classifier):
    return Mock(wraps=classifier, fade=classifier.fade, encoder=classifier.encoder)


def likeliest(probabilities):
    return max(probabilities, key=probabilities.get)


def test_a_hidden_mouth_is_inferred_from_the_other_regions():
    covered = [hiding(seen, "mouth") for seen in smiling()]
    assert played(smiling()).inferred() == {}
    assert likeliest(played(covered[:1] * 10).inferred()["mouth"]) == "neutral"
    assert likeliest(played(covered).inferred()["mouth"]) == "happiness"


def test_an_episode_outlasts_a_cover_that_comes_after_it_began():
    lower = "nose", "left_cheek", "right_cheek", "mouth", "chin"
    blank = [hiding(smiling()[0], *lower)]  # nothing in sight says that he still smiles
    assert played(smiling() + blank * 30).expression == "happiness"
    assert played(smiling() + blank * 300).expression is None


def test_a_calm_face_is_judged_seldom_and_a_stir_at_once():
    def runs(observations):
        first, second = map(watched, (MODEL.first, MODEL.second))
        played(observations, first, second)
        return first.posterior.call_count, second.posterior.call_count

    rest = smiling()[0]
    levels = rest.reading.levels._replace(left_smile=rest.reading.levels.left_smile + 0.3)
    stirred = replace(rest, reading=rest.reading._replace(levels=levels))
    assert runs([rest] * 60) == (5, 0)
    assert runs([rest] * 3 + [stirred])[0] == runs([rest] * 4)[0] + 1


@pytest.mark.parametrize(("seen", "begun"), [("surprise", ["surprise"]), ("neutral", [])])
def test_the_second_look_can_rename_or_veto_what_the_first_stage_noticed(seen, begun):
    second = watched(MODEL.second)
    second.posterior.return_value = np.eye(7)[CLASSES.index(seen)] + 1e-7
    assert [name for _, name in played(smiling(), second=second).begun] == begun


def test_talk_delays_an_episode():
    assert played(smiling(), talking=1.0).begun[0][0] > played(smiling()).begun[0][0] + 0.1


def test_two_regions_in_sight_say_nothing():
    def begun(*in_sight):
        others = set(REGIONS) - set(in_sight)
        return played([hiding(seen, *others) for seen in smiling()]).begun

    assert begun("mouth", "left_cheek", "right_cheek") and not begun("mouth", "left_cheek")


def test_nothing_begins_while_a_cover_comes_and_goes():
    flapping = [hiding(s, *["left_brow"] * (n // 5 % 2)) for n, s in enumerate(smiling())]
    assert played(flapping).begun == []


def test_rest_starts_afresh_after_a_cut():
    def rest_after(cuts):
        first = watched(MODEL.first)
        played([smiling()[0]] * 15 + [replace(smiling()[-1], cuts=cuts)] * 15, first)
        change = first.states.call_args.args[0][:, 24:48]
        return abs(change).mean()

    assert rest_after(1) < 0.01 * rest_after(0)


def test_the_trackers_motion_and_the_heads_tilt_reach_the_classifier():
    def neutral(seen, **fields):
        footage = [smiling()[0]] * 12 + [replace(seen, **fields)] * 3
        return played(footage, second=None).probabilities[-1]

    rest, smile = smiling()[0], smiling()[len(smiling()) // 3]
    assert neutral(rest, travel=smile.travel) < neutral(rest) - 0.005
    assert neutral(smile, pose=Pose(0, -35, 0)) != pytest.approx(neutral(smile), rel=0.05)


def test_the_second_look_compares_with_a_rest_that_is_old_enough_bare_and_awake():
    def rest_after(*calm):
        """The index of the one that it compares with."""
        stage = ChangeStage(MODEL.second, encoder := Mock(wraps=MODEL.second.encoder))
        for number, (t, seen) in enumerate(calm):
            patch = bytes([number]) + seen.reading.patch[1:]
            stage.keep_rest(replace(seen, t=t), seen.reading._replace(patch=patch))
        stage.judge(replace(smiling()[-1], t=9), smiling()[-1].reading, 0.1)
        return encoder.read.call_args.args[0][0, 0]

    bare, covered = smiling()[0], hiding(smiling()[0], "mouth")
    lids = bare.reading.levels._replace(left_eye_closure=1, right_eye_closure=1)
    shut = replace(bare, reading=bare.reading._replace(levels=lids))
    assert rest_after((0, bare), (1, bare), (2, bare)) == 0
    assert rest_after((0, bare), (2, bare), (4, bare)) == 1
    assert rest_after((0, bare), (2, shut), (2.2, bare), (4, bare)) == 2
    assert rest_after((0, covered), (0.5, bare)) == 1


def test_the_second_look_alone_names_the_smile_and_sees_nothing_in_a_new_light():
    def likeliest_for(seen):
        stage = ChangeStage(MODEL.second, MODEL.second.encoder)
        stage.keep_rest(smiling()[0], smiling()[0].reading)
        stage.judge(seen, seen.reading, 0.1)
        return CLASSES[stage.posterior.argmax()]

    rest = smiling()[0]
    lit = np.uint8(np.roll(rest.reading.image, 1, axis=1) * np.linspace(0.4, 0.9, 96))
    relit = replace(rest, reading=rest.reading._replace(patch=lit.tobytes()))
    assert [likeliest_for(seen) for seen in (smiling()[-1], relit)] == ["happiness", "neutral"]


@pytest.mark.parametrize(("side", "columns"), [("left", np.s_[52:]), ("right", np.s_[:44])])
def test_what_covers_one_side_has_no_say_in_the_second_look(side, columns):
    def posterior(seed):
        seen = hiding(smiling()[-1], f"{side}_brow", f"{side}_eye", f"{side}_cheek")
        patch = seen.reading.image.copy()
        patch[:, columns] = np.random.default_rng(seed).integers(256, size=(96, 44))
        stage = ChangeStage(MODEL.second, MODEL.second.encoder)
        stage.keep_rest(smiling()[0], smiling()[0].reading)
        stage.judge(seen, seen.reading._replace(patch=patch.tobytes()), 0.1)
        return stage.posterior.tolist()

    assert posterior(1) == posterior(2) and CLASSES[np.argmax(posterior(1))] == "happiness"


def test_the_second_look_is_taken_far_less_often_than_the_first():
    first, second = map(watched, (MODEL.first, MODEL.second))
    played(smiling()[:1] + smiling()[-1:] * 90, first, second)
    assert 0 < second.posterior.call_count < first.posterior.call_count / 4


@pytest.mark.parametrize(
    ("believed", "seconds", "is_kept"),
    [("neutral", 1, True), ("anger", 12, True), ("anger", 40, False)],
)
def test_a_change_outlasts_a_doubt_and_an_episode_but_not_for_ever(believed, seconds, is_kept):
    def change_after(frames):
        first = watched(MODEL.first)
        beliefs = [CLASSES.index(name) for name in ["neutral"] + [believed] * frames]
        first.posterior.side_effect = np.eye(7)[beliefs]
        played(smiling()[:1] + smiling()[-1:] * frames, first, None)
        return abs(first.states.call_args.args[0][:, 24:48]).mean()

    share = change_after(30 * seconds) / change_after(3)
    assert share > 0.85 if is_kept else share < 0.3
