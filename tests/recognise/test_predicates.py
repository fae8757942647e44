import numpy as np
import pytest

from mien.face.observation import MOTION_PARAMETERS
from mien.recognise.expressions.predicates import PARTS, describe, words


def motion_of(part, **rates):
    motion = np.zeros((len(PARTS), len(MOTION_PARAMETERS)))
    for name, rate in rates.items():
        motion[PARTS.index(part), MOTION_PARAMETERS.index(name)] = rate
    return motion


@pytest.mark.parametrize(
    ("part", "rates", "forward", "backward"),
    [
        ("mouth", {"a0": 0.05}, "leftward", "rightward"),
        ("left_brow", {"a3": 0.02}, "downward", "upward"),
        ("mouth", {"a1": 0.35, "a5": 0.35}, "expansion", "contraction"),
        ("right_eye", {"a1": 0.1, "a5": -0.1}, "horizontal_deformation", "vertical_deformation"),
        ("right_brow", {"a4": 0.1, "a2": -0.1}, "clockwise", "counterclockwise"),
        ("mouth", {"c": 0.6}, "curving_downward", "curving_upward"),
        ("head", {"a0": 0.1}, "leftward", "rightward"),
        ("head", {"a3": 0.1}, "downward", "upward"),
        ("head", {"a1": 0.2, "a5": 0.2}, "expansion", "contraction"),
        ("head", {"a1": 0.2, "a5": -0.2}, "horizontal_deformation", "vertical_deformation"),
        ("head", {"a4": 0.1, "a2": -0.1}, "clockwise", "counterclockwise"),
        ("head", {"p0": 0.3}, "rotate_right", "rotate_left"),
        ("head", {"p1": 0.3}, "rotate_backward", "rotate_forward"),
    ],
)
def test_each_row_of_tables_1_and_2(part, rates, forward, backward):
    motion, silence = motion_of(part, **rates), {name: [] for name in PARTS}
    assert words(describe(motion)) == silence | {part: [forward]}
    assert words(describe(-motion)) == silence | {part: [backward]}
    assert words(describe(0.7 * motion)) == silence


def test_describe_adds_divergence_curl_and_deformation():
    described = describe(motion_of("chin", a1=3, a2=5, a4=7, a5=1, c=2))
    assert list(described) == list(PARTS)
    assert list(described["chin"]) == [*MOTION_PARAMETERS, "div", "curl", "def"]
    assert [described["chin"][name] for name in ("div", "curl", "def", "c")] == [4, 2, 2, 2]
