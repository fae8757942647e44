import numpy as np

from mien.face.geometry import HeadFit
from mien.face.observation import Pose
from mien.face.reading import Reading
from mien.face.rotation import to_rotation
from mien.face.tilt import tilt_of


def test_a_tilt_and_a_placement_give_back_the_rotation():
    for angles in np.random.default_rng(0).uniform(-1, 1, (100, 3)) * (75, 40, 180):
        rotation = to_rotation(Pose(*angles))
        placement = HeadFit(rotation, 1.7, np.zeros(2)).placement()
        reading = Reading(None, None, tilt=tilt_of(rotation))
        np.testing.assert_allclose(reading.rotation(placement), rotation, atol=1e-6)
