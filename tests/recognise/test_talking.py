import numpy as np
import pytest

from mien.recognise.talking import Talking
from tests.support.timelines import AT_REST, observe

pytestmark = pytest.mark.parametrize("fps", [10, 30])


def levels(gap, seconds, fps):
    talking, found = Talking(), []
    for t in np.arange(0, seconds, 1 / fps):
        seen = observe(t, levels=AT_REST._replace(mouth_gap=gap(t)))
        talking.update(seen, seen.reading)
        found.append(talking.level)
    return found


def test_syllables_are_talk_within_a_second_and_silence_is_not(fps):
    found = levels(lambda t: 0.03 * (1 + np.sin(19 * t)) * (t < 3), 7, fps)
    assert min(found[fps : 3 * fps]) > 0.9
    assert found[-1] == 0


def test_one_opening_of_the_mouth_and_a_noisy_reading_are_not_talk(fps):
    rng = np.random.default_rng(0)
    assert max(levels(lambda t: 0.15 * (1 < t < 1.5) + rng.uniform(0, 0.012), 4, fps)) == 0
