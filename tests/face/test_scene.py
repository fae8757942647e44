"""Presence, with real faces staged in front of a wall."""

import cv2
import numpy as np
import pytest

from mien import FaceSettings, Sensor, Tuning
from mien.face.detector import Detector
from tests.support.stage import staged, wall

MAN = ("man", 200, 240, 120)


def play(sensor, script, fps=15):
    """Each step is seconds and a frame, or a function from the share of the step to one."""
    events, index = [], 0
    for seconds, picture in script:
        for share in np.linspace(0, 1, round(seconds * fps)):
            events += sensor.update(picture(share) if callable(picture) else picture, index / fps)
            index += 1
    return [(e.event_type, e.face, e.t) for e in events if e.kind == "presence"]


def centres(sensor):
    return [np.array(face.box[:2]) + np.array(face.box[2:]) / 2 for face in sensor.faces()]


@pytest.mark.parametrize("place", [(50, 55), (590, 420), (330, 250)])
def test_a_60_px_face_is_found_anywhere_within_half_a_second(place):
    ((name, _, t),) = play(Sensor(), [(1, wall()), (1, staged(("astronaut", *place, 60)))], 30)
    assert name == "face_found" and 1 <= t <= 1.5


def test_a_brief_full_cover_and_a_blurred_frame_are_within_one_visit():
    frame = staged(MAN)
    blurred = cv2.blur(frame, (61, 5))
    script = [(1, frame), (1, wall(1)), (1, frame), (0.07, blurred), (1, frame), (4, wall())]
    (found, lost) = play(Sensor(), script)
    assert found == ("face_found", 1, 0) and lost[:2] == ("face_lost", 1) and lost[2] > 4


def test_after_a_cut_the_new_face_is_held_within_half_a_second():
    sensor = Sensor()
    play(sensor, [(1, staged(MAN)), (0.5, staged(("astronaut", 480, 200, 90), room=wall(1)))], 30)
    np.testing.assert_allclose(centres(sensor), [(480, 200)], atol=15)


def test_after_a_cut_no_piece_of_a_larger_face_is_held_as_a_covered_one():
    rng = np.random.default_rng(0)
    for _ in range(20):
        sensor, place = Sensor(), rng.uniform((280, 190), (360, 270))
        larger = staged(("man", *place, rng.uniform(100, 170)), room=wall(1))
        play(sensor, [(0.4, staged(("astronaut", 320, 240, 60))), (0.5, larger)])
        np.testing.assert_allclose(centres(sensor), [place], atol=20)
        assert sensor.state().occluded == ()


@pytest.mark.parametrize("grey", [60, 130, 200])
def test_a_cut_to_a_bare_wall_lets_go_within_half_a_second(grey):
    sensor, bare = Sensor(), wall() // 8 + np.uint8(grey)
    play(sensor, [(1, staged(("man", 320, 240, 60), room=bare)), (0.5, bare)], 30)
    assert sensor.faces() == []


def test_a_passer_by_does_not_take_over():
    sensor = Sensor()

    def passing(share):
        return staged(MAN, ("astronaut", 620 - 200 * share, 200, 170))

    assert play(sensor, [(1, staged(MAN)), (2, passing)]) == [("face_found", 1, 0)]
    np.testing.assert_allclose(centres(sensor), [MAN[1:3]], atol=15)


def test_two_faces_each_have_a_number_and_a_visit():
    sensor, both = (
        Sensor(Tuning(FaceSettings(max_faces=2))),
        staged(MAN, ("astronaut", 480, 220, 90)),
    )
    events = play(sensor, [(1, staged(MAN)), (1.5, both), (4, staged(("astronaut", 480, 220, 90)))])
    assert [e[:2] for e in events] == [("face_found", 1), ("face_found", 2), ("face_lost", 1)]
    assert [face.face for face in sensor.faces()] == [2]


def test_a_still_empty_room_is_silent_and_rests_the_detector(monkeypatch):
    looks, detect, rng = [], Detector.detect, np.random.default_rng(0)
    monkeypatch.setattr(Detector, "detect", lambda *given: looks.append(1) or detect(*given))
    frames = [np.uint8(wall() + rng.normal(0, 3, wall().shape)) for _ in range(5)]
    assert play(Sensor(), [(20, lambda _: frames[rng.integers(5)])], 30) == []
    assert len(looks) < 15
