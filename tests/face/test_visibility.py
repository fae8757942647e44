import itertools

from mien.face.geometry import REGIONS
from mien.face.observation import Pose
from mien.face.visibility import Visibility


def hidden_after(visibility, covered=0.0, outliers=0.0, inside=1.0, yaw=0.0):
    """The first three are the mouth's."""

    def mouth(value, others):
        return [value if name == "mouth" else others for name in REGIONS]

    visibility.update(mouth(covered, 0), mouth(outliers, 0), mouth(inside, 1), Pose(yaw, 0, 0))
    return list(itertools.compress(REGIONS, visibility.hidden))


def test_a_wavering_cover_does_not_flap():
    visibility = Visibility()
    flags = [hidden_after(visibility, covered) for covered in (0.4, 0.9, 0.4, 0.1, *[0.4] * 9)]
    assert flags == [[]] + [["mouth"]] * 12
    assert [hidden_after(visibility, covered) for covered in (0, 0, 0, 0.4)][2:] == [[], []]


def test_the_outliers_of_an_opening_mouth_are_no_cover():
    assert hidden_after(Visibility(), covered=0.1, outliers=1.0) == []


def test_the_edge_of_the_frame_hides_a_region():
    assert hidden_after(Visibility(), inside=0.4) == ["mouth"]


def test_a_turn_hides_the_far_side():
    assert hidden_after(Visibility(), yaw=42) == ["left_cheek"]
    assert hidden_after(Visibility(), yaw=-60) == ["right_brow", "right_eye", "right_cheek"]
