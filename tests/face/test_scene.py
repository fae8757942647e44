"""Presence, with real faces staged in front of a wall."""

import cv2
import numpy as np
import pytest

from mien import FaceSettings, MienError, Sensor, Tuning
from mien.face.detector import Detector
from mien.face.encoder import Encoder
from mien.face.mesh import Mesh
from mien.face.scene import Scene
from tests.support.stage import performance, portrait, staged, swaying, wall
from tools.render import moves
from tools.render.film import masked

MAN, ASTRONAUT = ("man", 200, 240, 120), ("astronaut", 480, 220, 90)


class Show:
    def __init__(self, fps=15, **settings):
        self.sensor, self.fps, self.index = Sensor(Tuning(FaceSettings(**settings))), fps, 0

    def play(self, *script):
        """Each step is seconds and a frame, or a function from the step's frame number to one."""
        events = []
        for seconds, picture in script:
            for k in range(round(seconds * self.fps)):
                frame = picture(k) if callable(picture) else picture
                events += self.sensor.update(frame, self.index / self.fps)
                self.index += 1
        return [(e.event_type, e.face, e.t) for e in events if e.kind == "presence"]

    def expect(self, *faces):
        boxes = [np.reshape(face.box, (2, 2)) for face in self.sensor.faces(outlines=False)]
        centres = np.reshape([corner + size / 2 for corner, size in boxes], (-1, 2))
        assert centres.shape == (len(faces), 2)
        for centre, (_, x, y, width) in zip(centres, faces, strict=True):
            assert np.hypot(*(centre - (x, y))) < 0.2 * width


def count_runs(monkeypatch, owner, name):
    runs, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: runs.append(1) or method(*given))
    return runs


@pytest.mark.parametrize("place", [(50, 55), (590, 420), (330, 250)])
def test_a_60_px_face_is_found_anywhere_within_half_a_second(place):
    ((name, _, t),) = Show(30).play((1, wall()), (1, swaying(("astronaut", *place, 60))))
    assert name == "face_found" and 1 <= t <= 1.5


def test_the_mesh_runs_only_to_find_a_face(monkeypatch):
    show, man = Show(), swaying(MAN)
    show.play((0.5, man))
    meshes = count_runs(monkeypatch, Mesh, "measure")
    show.play((5, man))
    show.expect(MAN)
    assert not meshes


def test_a_brief_full_cover_and_a_blurred_frame_are_within_the_visit_of_a_sleeper():
    asleep = staged(MAN)
    blurred = cv2.blur(asleep, (61, 5))
    found, lost = Show().play(
        (1, swaying(MAN)), (25, asleep), (1, wall(1)), (3, asleep), (0.07, blurred), (3, asleep),
        (3, wall()),
    )  # fmt: skip
    assert found[:2] == ("face_found", 1) and found[2] < 0.3
    assert lost[:2] == ("face_lost", 1) and 35 < lost[2] < 35.6


def test_after_a_cut_the_new_face_is_held_within_half_a_second():
    show = Show(30)
    show.play((1, swaying(MAN)), (0.5, swaying(ASTRONAUT, room=wall(1))))
    show.expect(ASTRONAUT)


@pytest.mark.parametrize("is_plain", [True, False])
def test_a_cut_to_a_face_in_the_same_place_leaves_nothing_of_the_last_one(is_plain, monkeypatch):
    """A cut that is not plain shows only in the encoder's finding the whole face covered."""
    show, read = Show(30), Encoder.read
    show.play((1, swaying(MAN)))
    if not is_plain:
        covers = iter([[0.95] * 9])

        def read_covered_once(encoder, patch):
            reading = read(encoder, patch)
            return reading._replace(coverage=next(covers, reading.coverage))

        monkeypatch.setattr(Encoder, "read", read_covered_once)
    assert not show.play((1, swaying(("astronaut", *MAN[1:]) if is_plain else MAN)))
    assert show.sensor.observation().cuts == 1


def test_after_a_cut_no_piece_of_a_larger_face_is_held_as_a_covered_one():
    rng, first = np.random.default_rng(0), swaying(("astronaut", 320, 240, 60))
    for _ in range(20):
        show, larger = Show(), ("man", *rng.uniform((280, 190, 100), (360, 270, 170)))
        show.play((0.5, first), (0.5, swaying(larger, room=wall(1))))
        show.expect(larger)
        assert show.sensor.state().occluded == ()


@pytest.mark.parametrize("grey", [60, 130, 200])
def test_a_cut_to_a_bare_wall_lets_go_within_half_a_second(grey):
    show, bare = Show(30), wall() // 8 + np.uint8(grey)
    assert show.play((1, swaying(("man", 320, 240, 60), room=bare)), (0.5, bare))
    show.expect()


def test_a_phone_turned_upright_keeps_the_visit():
    show, man = Show(), swaying(("man", 320, 240, 120))
    events = show.play((1, man), (1, lambda k: man(k)[:, 180:460]))
    assert [event[:2] for event in events] == [("face_found", 1)]
    show.expect(("man", 140, 240, 120))


def test_a_passer_by_does_not_take_over():
    show = Show()
    events = show.play(
        (1, swaying(MAN)), (2, lambda k: staged(MAN, ("astronaut", 620 - 7 * k, 200, 170)))
    )
    assert [event[:2] for event in events] == [("face_found", 1)]
    show.expect(MAN)


def test_two_faces_each_have_a_number_and_a_visit():
    show = Show(max_faces=2)
    events = show.play((1, swaying(MAN)), (1.5, swaying(MAN, ASTRONAUT)), (3, swaying(ASTRONAUT)))
    assert [e[:2] for e in events] == [("face_found", 1), ("face_found", 2), ("face_lost", 1)]
    assert [face.face for face in show.sensor.faces()] == [2]


@pytest.mark.parametrize("prefer", ["first", "nearest"])
def test_a_nearer_face_takes_over_if_that_is_preferred(prefer):
    show = Show(prefer=prefer)
    show.play((1, swaying(ASTRONAUT)), (3, swaying(ASTRONAUT, MAN)))
    show.expect(MAN if prefer == "nearest" else ASTRONAUT)


def test_a_poster_holds_no_place_and_the_person_beside_it_is_followed_within_a_second():
    show = Show()
    ((name, face, t),) = show.play((3, staged(MAN)), (1, swaying(ASTRONAUT, posters=[MAN])))
    assert (name, face) == ("face_found", 1) and 3 < t < 4
    show.expect(ASTRONAUT)


def test_a_person_is_found_before_a_wall_of_more_photographs_than_are_remembered():
    photographs = [("man", x, y, 70) for x in range(70, 640, 125) for y in (90, 390)]
    show, person = Show(30), ("astronaut", 320, 240, 64)
    assert show.play((3, staged(*photographs))) == []
    show.play((1, swaying(person, posters=photographs)))
    show.expect(person)


def test_a_photograph_counts_at_once_if_liveness_is_off():
    assert Show(live_only=False).play((0.2, staged(MAN))) == [("face_found", 1, 0)]


def test_zones_change_while_it_runs():
    show, both, left = Show(), swaying(MAN, ASTRONAUT), ((0, 0, 0.5, 1),)
    for zones, face in (
        ({}, MAN),
        ({"ignore_zones": left}, ASTRONAUT),
        ({"only_zones": left}, MAN),
    ):
        show.sensor.retune(Tuning(FaceSettings(**zones)))
        show.play((2.5, both))
        show.expect(face)


@pytest.mark.parametrize("zones", [[0, 0, 1, 1], [[0, 0, 640, 480]], [[1, 0, 0, 1]], [[0, 0, 1]]])
def test_a_wrong_zone_is_refused(zones):
    with pytest.raises(MienError, match=r"face\.only_zones must"):
        Tuning(FaceSettings(only_zones=zones))


def test_a_still_empty_room_is_silent_and_rests_the_detector(monkeypatch):
    looks, rng = count_runs(monkeypatch, Detector, "detect"), np.random.default_rng(0)
    frames = [np.uint8(wall() + rng.normal(0, 3, wall().shape)) for _ in range(5)]
    assert Show(30).play((20, lambda _: frames[rng.integers(5)])) == []
    assert len(looks) < 15


@pytest.mark.parametrize("who", ["man", "astronaut"])
def test_a_masked_face_is_never_taken_for_one_that_is_upside_down(who):
    for seed in range(12):
        picture = masked(*portrait(who), np.random.default_rng(seed))
        for seen in Scene(FaceSettings(live_only=False)).update(picture, 0.0):
            assert abs(seen.pose.roll) < 30


@pytest.mark.parametrize("was_here", [True, False])
def test_an_odd_view_of_a_face_counts_only_where_one_has_just_been_lost(was_here, monkeypatch):
    def read_doubtfully(encoder, patch, read=Encoder.read):
        reading = read(encoder, patch)
        return reading._replace(coverage=[max(share, 0.15) for share in reading.coverage])

    show = Show()
    show.play((1, swaying(MAN) if was_here else wall()), (0.5, wall()))
    monkeypatch.setattr(Encoder, "read", read_doubtfully)
    assert show.play((3, swaying(MAN))) == []
    show.expect(*[MAN] * was_here)


@pytest.mark.parametrize("side", [1, -1])
def test_a_shake_that_outruns_the_tracker_is_no_cut(side):
    path = moves.along(yaw=side * moves.glide([0, 30, -30, 30, 0], [0.3, 0.4, 0.4, 0.3]))
    images = [image for image, _ in performance(path)]
    del images[44:47]  # as when a busy board drops frames
    sensor = Sensor()
    events = [e.event_type for k, own in enumerate(images[::2]) for e in sensor.update(own, k / 15)]
    assert sensor.observation().cuts == 0 and events == ["face_found", "shake"]


@pytest.mark.parametrize(("degrees", "is_asked"), [(25, True), (1, False)])
def test_a_face_that_is_half_gone_in_a_quick_turn_is_looked_for_anew(
    degrees, is_asked, monkeypatch
):
    def read_half(encoder, patch, read=Encoder.read):
        return read(encoder, patch)._replace(coverage=[0.0] * 3 + [1.0] * 6)

    images = [image for image, _ in performance(moves.along(yaw=moves.glide([0, degrees], [0.4])))]
    show = Show(30)
    show.play((1.2, lambda k: images[k]))
    monkeypatch.setattr(Encoder, "read", read_half)
    meshes = count_runs(monkeypatch, Mesh, "measure")
    show.play((0.2, lambda k: images[36 + k]))
    assert bool(meshes) == is_asked and show.sensor.state().present
