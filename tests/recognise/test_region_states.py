import numpy as np
import pytest

from mien.face.geometry import REGIONS
from mien.recognise.expressions.region_states import RegionStates

MOUTH = REGIONS.index("mouth")


def watch(states, value, seconds, expressive, cover=0.0):
    coverage = [cover * (name == "mouth") for name in REGIONS]
    for _ in range(round(seconds * 20)):
        states.update(
            np.full((9, 6), value, np.float32),
            np.greater(coverage, 0.6),
            coverage,
            0.05,
            expressive,
        )
    return states.values[MOUTH, 0], states.weights[MOUTH]


def test_a_region_covered_in_mid_expression_keeps_its_last_clear_state_and_fades():
    states = RegionStates(fade=2)
    watch(states, 1, 1, expressive=1)
    watch(states, -2, 0.1, expressive=1, cover=0.4)  # the edge of a hand spoils these readings
    value, weight = watch(states, -2, 0.5, expressive=1, cover=1)
    assert value == pytest.approx(1) and 0.6 < weight < 0.9
    assert watch(states, -2, 10, expressive=1, cover=1)[1] < 0.01
    assert np.delete(states.weights, MOUTH).tolist() == [1] * 8


@pytest.mark.parametrize(("fade", "expressive"), [(2, 0), (0, 1)])
def test_a_resting_face_and_a_model_without_memory_keep_nothing(fade, expressive):
    states = RegionStates(fade)
    watch(states, 1, 1, expressive)
    assert watch(states, 1, 0.05, expressive, cover=1)[1] == 0
