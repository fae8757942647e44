"""When the encoder reads, given scripted results of the tracker's."""

import cv2
import numpy as np
import pytest

from mien.face._step import Glance, Schedule
from mien.face.geometry import REGIONS
from mien.face.tracker import Tracker

EYE, MOUTH = 1 + REGIONS.index("left_eye"), 1 + REGIONS.index("mouth")
DOWN = 3


class Script:
    def __init__(self, noise=0.01):
        self.tracker = Tracker()
        self.schedule = Schedule(self.tracker)
        self.tracker.change[:], self.tracker.outliers[:] = noise, 0.5
        self.reads(5 * 30)
        self.schedule.note_reading()

    def reads(self, frames=30, turn=0.0, economy=False):
        count = 0
        for _ in range(frames):
            if self.schedule.is_due(turn, 1 / 30, economy):
                self.schedule.note_reading()
                count += 1
        return count


@pytest.mark.parametrize("noise", [0.005, 0.05])
def test_a_calm_face_is_read_five_times_a_second_however_noisy(noise):
    assert Script(noise).reads() == 5


def test_economy_halves_the_readings():
    assert Script().reads(60, economy=True) == 5


def test_moving_lips_and_a_turning_head_are_read_ten_times_a_second():
    talk = Script()
    talk.tracker.step[MOUTH, DOWN] = 1
    assert talk.reads() == Script().reads(turn=2) == 10


def test_a_lid_is_read_on_every_frame_in_which_it_moves_or_changes():
    moving, changing = Script(), Script()
    moving.tracker.step[EYE, DOWN] = 1.5
    changing.tracker.change[EYE] = 0.08
    assert moving.reads(4) == changing.reads(4) == 4


def test_a_sudden_change_of_all_regions_is_a_jump_and_a_gradual_one_is_not():
    sudden, gradual = Script(), Script()
    sudden.tracker.change[:] = 0.15
    assert sudden.reads(1) and sudden.schedule.jumped
    for change in (0.025, 0.05, 0.1, 0.15):
        gradual.tracker.change[:] = change
        gradual.reads(1)
        assert not gradual.schedule.jumped


def test_a_quick_turn_that_the_tracker_follows_is_no_jump():
    script = Script()
    script.tracker.change[:], script.tracker.outliers[0] = 0.15, 0.03
    script.reads(1)
    assert not script.schedule.jumped


@pytest.mark.parametrize(
    ("is_calm", "shift", "lid", "t", "is_spared"),
    [
        (True, 0.5, 0, 1 / 30, True),
        (True, 0.5, 0, 2 / 30, False),
        (True, 0, 0, 2 / 30, True),
        (True, 0, 60, 2 / 30, False),
        (False, 0, 0, 1 / 30, True),
        (False, 0.5, 0, 1 / 30, False),
        (False, 0, 60, 1 / 30, False),
    ],
)
def test_a_face_is_spared_a_fit_while_unchanged_and_for_one_frame_if_calm(
    is_calm, shift, lid, t, is_spared
):
    skin = np.random.default_rng(0).integers(60, 190, (24, 24), np.uint8)
    grey = cv2.resize(skin, (96, 96), interpolation=cv2.INTER_CUBIC)
    tracker = Tracker()
    tracker.place(grey, np.eye(2, 3), restart=True)
    (glance := Glance(tracker)).remember(grey, 0, 0 if is_calm else 1)
    moved = cv2.warpAffine(grey, np.array([[1.0, 0, shift], [0, 1, 0]]), (96, 96))
    moved[24:33, 57:73] += lid
    assert glance.is_same(moved, t) == is_spared
