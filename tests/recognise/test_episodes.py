import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien.events import CLASSES
from mien.recognise.expressions.episodes import Episodes
from mien.tuning import ExpressionSettings


def play(script, fps=15, steady=True, talking=0.0, **options):
    """Each step is (seconds, class, probability); neutral has the remainder."""
    episodes, t, found = Episodes(ExpressionSettings(**options)), 0, []
    for seconds, name, probability in script:
        probabilities = np.zeros(len(CLASSES))
        probabilities[CLASSES.index(name)] = probability
        probabilities[-1] += 1 - probability
        for _ in range(round(seconds * fps)):
            t += 1 / fps
            findings = episodes.update(probabilities.tolist(), t, 1 / fps, steady, talking)
            found += [(t, finding) for finding in findings]
    return found + [(t, finding) for finding in episodes.finish()]


def names(found):
    return [f"{finding.event_type} {finding.phase}" for _, finding in found]


def episode(name):
    return [f"{name} {phase}" for phase in ("begin", "apex", "end")]


@pytest.mark.parametrize("fps", [10, 15, 30])
def test_a_smile_held_for_20_seconds_with_dips_is_one_prompt_episode(fps):
    held = [(3.8, "happiness", 0.95), (0.2, "neutral", 1)] * 5
    found = play([(1, "neutral", 1), *held, (2, "neutral", 1)], fps)
    assert names(found) == episode("happiness")
    assert 1 < found[0][0] < 1.35 and 20.8 < found[-1][0] < 21.8


def test_a_flicker_or_a_lasting_doubt_is_no_episode():
    assert play([(1, "neutral", 1), (0.07, "surprise", 0.8), (1, "neutral", 1)] * 5) == []
    assert play([(30, "sadness", 0.3)]) == []


def test_an_expression_must_last_longer_than_a_smile():
    assert names(play([(0.2, "happiness", 1), (1, "neutral", 1)])) == episode("happiness")
    assert play([(0.2, "disgust", 1), (1, "neutral", 1)]) == []


@pytest.mark.parametrize(
    ("name", "passing", "held"), [("happiness", 0.4, 0.7), ("surprise", 1.3, 1.8)]
)
def test_in_talk_a_passing_look_is_nothing_and_a_held_one_still_counts(name, passing, held):
    assert play([(passing, name, 0.95)]) and not play([(passing, name, 0.95)], talking=1)
    assert names(play([(held, name, 0.95), (1, "neutral", 1)], talking=1)) == episode(name)


def test_nothing_begins_while_no_name_stands_out():
    episodes, torn = Episodes(ExpressionSettings()), [0.4, 0.35, 0, 0, 0.25, 0, 0]
    assert not any(episodes.update(torn, k / 15, 1 / 15, True) for k in range(45))


def test_an_episode_is_named_from_all_that_was_seen():
    wavering = [(0.14, "disgust", 0.95), (0.07, "anger", 0.95)]
    for lead_in in range(3):
        found = play([(0.07, "anger", 0.6)] * lead_in + wavering * 6)
        assert names(found) == episode("disgust")


def test_an_episode_ends_on_a_face_that_rests_a_little_like_it():
    *_, (ended, finding) = play([(1, "sadness", 0.9), (10, "sadness", 0.15)])
    assert finding.phase == "end" and ended < 2


def test_one_reading_after_a_long_gap_begins_nothing():
    assert play([(1, "neutral", 1), (0.2, "happiness", 1), (1, "neutral", 1)], fps=5) == []


def test_an_episode_that_is_disabled_while_open_still_ends():
    episodes, happy = Episodes(ExpressionSettings()), np.eye(7)[CLASSES.index("happiness")].tolist()
    assert [f for k in range(4) for f in episodes.update(happy, k / 10, 0.1, True)]
    episodes.retune(ExpressionSettings(disabled=("happiness",)))
    assert [finding.phase for finding in episodes.finish()] == ["end"]


def test_nothing_begins_while_the_view_is_changing():
    assert play([(2, "disgust", 0.99)], steady=False) == []


def test_one_expression_ends_before_the_next_begins():
    found = play([(1, "surprise", 0.9), (2, "happiness", 0.9)])
    assert names(found) == episode("surprise") + episode("happiness")


def test_a_disabled_expression_is_not_reported_and_the_others_are():
    script = [(1, "fear", 0.9), (1, "neutral", 1), (1, "happiness", 0.9)]
    assert names(play(script, disabled=("fear",))) == episode("happiness")


def test_sensitivity_trades_misses_for_false_events():
    script = [s for p in np.arange(0.3, 1, 0.1) for s in ((1, "anger", p), (1, "neutral", 1))]
    counts = [len(play(script, sensitivity=s)) for s in (0, 0.5, 1)]
    assert counts[0] < counts[1] < counts[2]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from(CLASSES), st.floats(0, 1)), max_size=12))
def test_every_begin_gets_one_end_and_episodes_never_overlap(script):
    current = None
    for _, finding in play(script):
        assert current == (None if finding.phase == "begin" else finding.event_type)
        assert 0 <= finding.confidence <= 1
        current = None if finding.phase == "end" else finding.event_type
    assert current is None


def test_a_look_in_a_pause_of_talk_must_be_held_too():
    def begins(pause):
        episodes = Episodes(ExpressionSettings())
        episodes.update([0] * 6 + [1], 0, 0.1, True, talking=1)
        episodes.update([0] * 6 + [1], pause, pause, True)
        sad = [0, 0, 0, 0, 1, 0, 0]
        return any(episodes.update(sad, pause + n / 20, 0.05, True) for n in range(1, 8))

    assert begins(20) and not begins(0.5)


def test_the_apex_waits_for_a_face_that_builds_but_not_for_one_that_creeps():
    def apex(probabilities):
        found = play([(0.4, "anger", 0.7), *((0.2, "anger", own) for own in probabilities)])
        return next(t for t, finding in found if finding.phase == "apex")

    assert apex([0.8, 0.88, 0.93, 0.97, 0.97, 0.97, 0.97]) > 1.2 > apex(np.linspace(0.7, 0.75, 9))
