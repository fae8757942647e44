import itertools

import pytest

from mien.face._step import Visibility
from mien.face.geometry import REGIONS
from mien.face.tracker import Tracker

MOUTH = REGIONS.index("mouth")


@pytest.fixture
def hidden_after():
    """A tenth of a second with so much of the mouth covered, and inside the frame."""
    tracker = Tracker()
    visibility = Visibility(tracker)

    def step(covered=0.0, inside=1.0, yaw=0.0):
        tracker.inside[:], tracker.inside[MOUTH] = 1, inside
        visibility.cover([covered * (name == "mouth") for name in REGIONS])
        visibility.advance(yaw, 0.1)
        assert visibility.bits == sum(flag << k for k, flag in enumerate(visibility.hidden))
        return list(itertools.compress(REGIONS, visibility.hidden))

    return step


def test_a_wavering_cover_does_not_flap(hidden_after):
    flags = [hidden_after(covered) for covered in (0.4, 0.9, 0.4, 0.1, *[0.4] * 9)]
    assert flags == [[]] + [["mouth"]] * 12
    assert [hidden_after(covered) for covered in (0, 0, 0, 0.4)][2:] == [[], []]


def test_the_edge_of_the_frame_hides_a_region(hidden_after):
    assert hidden_after(inside=0.4) == ["mouth"]


def test_a_turn_hides_the_far_side(hidden_after):
    assert hidden_after(yaw=42) == hidden_after(yaw=36) == ["left_cheek"]
    assert hidden_after(yaw=-60) == ["right_brow", "right_eye", "right_cheek"]
