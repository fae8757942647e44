"""When the mesh runs, and what the follower makes of it, with scripted networks."""

from types import SimpleNamespace

import numpy as np
import pytest

from mien.face.follower import Follower, Networks
from mien.face.settings import FaceSettings
from mien.face.states import Signal
from tests.support.stage import wall

PLACEMENT = np.array([[1.0, 0, 200], [0, 1, 150]])


class Script:
    """All three networks. The mesh proposes a place 20 px to the right."""

    def __init__(self):
        self.face, self.cover, self.score, self.meshes, self.frame = 1.0, 0.0, 1.0, 0, 0
        self.is_detected = True
        self.true_x, self.cover_at_mesh, self.follower = 200.0, None, None
        fit = SimpleNamespace(placement=PLACEMENT, squeezed=None)
        self.follower = Follower(Networks(self, self, self), FaceSettings(), wall(), 0, fit)

    @property
    def x(self):
        return self.follower.tracker.placement[0, 2] if self.follower else 200.0

    def read(self, patch):
        is_at_mesh = self.x > 215 and self.cover_at_mesh is not None
        slip = 0.0 if self.true_x is None else self.x - self.true_x
        return SimpleNamespace(
            face=self.face,
            coverage=[0.0] * 6 + [self.cover_at_mesh if is_at_mesh else self.cover] * 3,
            misplacement=abs(slip),
            correction=lambda share: np.array([[1, 0, -share * slip], [0, 1, 0]]),
            rotation=lambda placement: np.eye(3),
        )

    def detect(self, grey, window):
        return [SimpleNamespace(placement=PLACEMENT)] * self.is_detected

    def measure(self, grey, placement):
        self.meshes += 1
        proposed = PLACEMENT + np.outer([20, 0], [0, 0, 1])
        return SimpleNamespace(score=self.score, placement=proposed, squeezed=None)

    def play(self, seconds, picture=None):
        """The signals, up to the first that says there is no face."""
        signals = []
        while len(signals) < seconds * 20 and Signal.NO_FACE not in signals:
            self.frame += 1
            grey = wall() if picture is None else picture
            signals.append(self.follower.update(grey, self.frame / 20, False))
        return signals


@pytest.fixture
def script():
    script = Script()
    script.play(0.5)
    return script


@pytest.fixture
def another():
    return np.random.default_rng(0).integers(256, size=wall().shape, dtype=np.uint8)


def test_a_clear_face_never_needs_the_mesh(script):
    assert set(script.play(30)) == {Signal.SEEN} and script.meshes == 0


@pytest.mark.parametrize(("slip", "seconds"), [(2, 0.7), (8, 0.2)])
def test_the_encoder_pulls_a_slipped_patch_back(script, slip, seconds):
    script.true_x += slip
    script.play(seconds)
    assert script.x == pytest.approx(script.true_x, abs=0.8) and script.meshes == 0


def test_one_bad_reading_of_a_covered_face_is_ridden_out(script):
    script.cover = 0.9
    script.play(0.5)
    script.face = script.score = 0.0
    signals = script.play(0.2)
    script.face = 1.0
    assert set(signals + script.play(1)) == {Signal.SEEN} and script.meshes == 0


@pytest.mark.parametrize(("score", "is_detected"), [(0.0, True), (1.0, False), (1.0, True)])
def test_in_doubt_the_mesh_and_the_detector_must_both_see_a_face(script, score, is_detected):
    script.face, script.score, script.is_detected = 0.0, score, is_detected
    signals = script.play(2)
    assert (len(signals), script.meshes) == (40, 5) if score and is_detected else len(signals) <= 4


@pytest.mark.parametrize(("face", "signal"), [(1.0, Signal.CUT), (0.0, Signal.NO_FACE)])
def test_a_jump_is_settled_in_its_own_frame(script, another, face, signal):
    script.face, script.score, script.true_x = face, 0.0, None
    assert script.play(0.05, another) == [signal]
    assert script.meshes == (signal is Signal.NO_FACE)


@pytest.mark.parametrize(("there", "signal"), [(0.0, Signal.CUT), (1.0, Signal.SEEN)])
def test_after_a_jump_the_mesh_tells_a_cover_from_a_piece_of_a_face(script, another, there, signal):
    script.cover, script.cover_at_mesh, script.true_x = 0.9, there, None
    assert script.play(0.05, another) == [signal]
    assert (script.x == 220) == (signal is Signal.CUT)


@pytest.mark.parametrize("score", [0.0, 1.0])
def test_a_covered_face_is_held_for_as_long_as_the_mesh_finds_it_now_and_then(script, score):
    script.cover, script.score = 0.9, score
    seconds = len(script.play(20)) / 20
    assert (seconds == 20 and script.meshes == 4) if score else 8 < seconds < 9.5
