"""The recogniser on the sample smile's real observations."""

from dataclasses import replace
from functools import cache
from unittest.mock import Mock

from mien.face.geometry import REGIONS
from mien.recognise.expressions.classifier import Classifier
from mien.recognise.expressions.recogniser import ExpressionRecogniser
from mien.tuning import ExpressionSettings
from tests.support.clips import smile
from tools.replays import read
from tools.runs import Pipeline


@cache
def smiling():
    return [seen for _, seen in Pipeline(None, live_only=False).observe(read(smile()))]


def hiding(seen, *regions):
    hidden = tuple(name in regions for name in REGIONS)
    return replace(seen, hidden=hidden, coverage=list(map(float, hidden)))


def played(observations, classifier=None):
    """Each is a new reading, at 30 a second."""
    recogniser = ExpressionRecogniser(ExpressionSettings(), classifier or Classifier())
    for index, seen in enumerate(observations):
        recogniser.update(replace(seen, t=index / 30, features=seen.features.copy()))
    return recogniser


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
        classifier = Mock(wraps=Classifier(), fade=2.0)
        played(observations, classifier)
        return classifier.posterior.call_count

    rest = smiling()[0]
    stirred = replace(rest, levels=rest.levels._replace(left_smile=rest.levels.left_smile + 0.3))
    assert runs([rest] * 60) == 5
    assert runs([rest] * 3 + [stirred]) == runs([rest] * 4) + 1
