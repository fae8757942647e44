from types import SimpleNamespace

import numpy as np
import pytest

from mien import assets
from mien.events import CLASSES, EXPRESSIONS
from mien.face.geometry import REGIONS
from mien.face.observation import MOTION_PARAMETERS
from mien.recognise.expressions.rules import RuleRecogniser
from mien.sensor import Sensor
from mien.source.clip import Clip
from mien.tuning import ExpressionSettings, Tuning


def movement(up=0.0, inward=0.0, inner_up=0.0, **mouth):
    """Rates of the brows, mirrored left and right, and of the mouth."""
    motion = np.zeros((10, 9))
    for brow, side in (("left_brow", 1), ("right_brow", -1)):
        motion[1 + REGIONS.index(brow), [0, 3, 4]] = -side * inward, -up, side * inner_up
    for name, rate in mouth.items():
        motion[1 + REGIONS.index("mouth"), MOTION_PARAMETERS.index(name)] = rate
    return motion


REST = movement()
ONSETS = {
    "anger": movement(up=-0.1, inward=0.03, a1=-0.2, a5=-0.3),
    "disgust": movement(up=-0.1, a1=0.1),
    "fear": movement(up=0.02, inward=0.03, inner_up=0.6, a1=0.3, a5=0.2),
    "happiness": movement(c=-2.5, a1=0.4, a5=0.2),
    "sadness": movement(inward=0.03, inner_up=0.7, c=2.5),
    "surprise": movement(up=0.12, a5=0.8),
}
SMILE = ONSETS["happiness"]


def showing(onset, hold=1.0):
    return [(0.5, REST), (0.5, onset), (hold, REST), (0.5, -onset), (1.5, REST)]


def play(timeline, fps=30, recogniser=None, **settings):
    """Each step is seconds, motion and any hidden regions. Gives (t, expression, phase)."""
    recogniser = recogniser or RuleRecogniser(ExpressionSettings(**settings))
    found, frame = [], 0
    for seconds, motion, *covered in timeline:
        hidden = tuple(region in covered for region in REGIONS)
        for _ in range(round(seconds * fps)):
            frame += 1
            findings = recogniser.update(
                SimpleNamespace(t=frame / fps, motion=motion, hidden=hidden)
            )
            found += [(frame / fps, finding.event_type, finding.phase) for finding in findings]
            assert recogniser.probabilities.sum() == pytest.approx(1)
    return found


def episode(name):
    return [(name, "begin"), (name, "apex"), (name, "end")]


def untimed(found):
    return [event[1:] for event in found]


@pytest.mark.parametrize("fps", [12, 30, 60])
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_each_rule_gives_a_beginning_an_apex_and_an_ending(name, fps):
    found = play(showing(ONSETS[name]), fps)
    begin, apex, end = (t for t, *_ in found)
    assert untimed(found) == episode(name)
    assert 0.5 < begin <= 1.0 < apex < 2.0 < end < 2.6


def test_a_twitch_is_not_an_expression():
    assert play([(0.5, REST), (0.1, SMILE), (0.1, -SMILE), (1, REST)]) == []


def test_the_mouth_of_speech_is_not_an_expression():
    syllable = movement(a5=2, c=-2)
    assert play([(0.1, syllable), (0.1, -syllable)] * 20) == []


def test_a_held_smile_is_one_episode():
    assert untimed(play(showing(SMILE, hold=20))) == episode("happiness")


def test_the_ending_of_surprise_is_not_the_beginning_of_anger():
    anger = movement(up=-0.12, inward=0.03, a5=-0.8)
    assert untimed(play([(0.5, anger)])) == [("anger", "begin")]
    assert untimed(play(showing(-anger))) == episode("surprise")


def test_the_earlier_of_two_expressions_wins():
    timeline = [(0.4, SMILE), (0.5, SMILE + ONSETS["surprise"]), (1, REST)]
    assert {name for _, name, _ in play(timeline)} == {"happiness"}


def test_one_expression_can_follow_another():
    found = play(showing(SMILE) + showing(ONSETS["surprise"]))
    assert untimed(found) == episode("happiness") + episode("surprise")


def test_a_smile_that_fades_too_slowly_for_its_rule_still_ends():
    assert untimed(play([(0.5, SMILE), (5, -SMILE / 10)])) == episode("happiness")


def test_sensitivity_trades_misses_for_false_events():
    faint = showing(0.45 * SMILE)
    assert untimed(play(faint, sensitivity=1)) == episode("happiness")
    assert play(faint, sensitivity=0.3) == []


def test_a_disabled_expression_is_silent_and_is_not_taken_for_another():
    also_disgust = [(0.3, SMILE), *showing(SMILE + ONSETS["disgust"])[1:]]
    assert play(also_disgust, disabled=("happiness",)) == []


def test_hidden_features_say_nothing_and_one_brow_is_enough():
    surprise = ONSETS["surprise"]
    assert play([(1, SMILE, "mouth")]) == []
    assert play([(1, surprise, "left_brow", "right_brow")]) == []
    assert untimed(play([(1, surprise, "left_brow")])) == [("surprise", "begin")]


def test_an_episode_outlasts_a_brief_cover_and_not_a_long_one():
    assert untimed(play([(0.5, SMILE), (1, REST, "mouth")])) == episode("happiness")[:2]
    assert untimed(play([(0.5, SMILE), (2, REST, "mouth")])) == episode("happiness")


def test_finish_ends_the_open_episode_once():
    recogniser = RuleRecogniser(ExpressionSettings())
    assert CLASSES[recogniser.probabilities.argmax()] == "neutral"
    play([(0.5, SMILE), (1, REST)], recogniser=recogniser)
    assert recogniser.expression == CLASSES[recogniser.probabilities.argmax()] == "happiness"
    assert [(f.event_type, f.phase) for f in recogniser.finish()] == [("happiness", "end")]
    assert (recogniser.expression, recogniser.finish()) == (None, [])


@pytest.mark.parametrize("skip", [1, 2])
def test_the_sample_smile_is_happiness(skip):
    sensor = Sensor(Tuning(expressions=ExpressionSettings(recogniser="rules")))
    with Clip(assets.fetch("single_face.mp4")) as clip:
        events = [e for frame in list(clip)[::skip] for e in sensor.update(frame.image, frame.t)]
    phases = [(e.event_type, e.phase) for e in events + sensor.finish() if e.kind == "expression"]
    assert phases == episode("happiness")


@pytest.mark.parametrize(("before", "after"), [((), ("happiness",)), (("happiness",), ())])
def test_an_open_episode_ends_as_it_began_whatever_is_disabled_since(before, after):
    recogniser = RuleRecogniser(ExpressionSettings(disabled=before))
    begun = play(showing(SMILE)[:2], recogniser=recogniser)
    recogniser.retune(ExpressionSettings(disabled=after))
    assert len(recogniser.finish()) == len(begun) == len(after)
