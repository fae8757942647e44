"""Every state and transition of a track, and association, with scripted followers."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from mien.face.association import Places
from mien.face.levels import Levels
from mien.face.observation import Observation, Pose
from mien.face.reading import Reading
from mien.face.settings import FaceSettings
from mien.face.states import TRANSITIONS, Signal, State
from mien.face.track import Track

FPS = 20


@cache
def look(who):
    return (
        np.random.default_rng(who).integers(40, 200, (12, 12), np.uint8).repeat(8, 0).repeat(8, 1)
    )


class Actor:
    """Stands in for both a follower and its watch for life. Actors of one `who` look alike."""

    def __init__(self, t, x, width, life, who):
        self.t, self.x, self.width, self.life, self.who = t, x, width, life, who
        self.sight, self.speed, self.yaw = Signal.SEEN, 0.0, 0.0
        self.levels, self.coverage = Levels(0, 0, 0, 0, 0), [0.0] * 9
        self.has_jumped, self.looks_clear, self.cautions, self.updates = False, True, [], 0

    @property
    def reading(self):
        return Reading(self.levels, None, self.coverage, patch=look(self.who).tobytes())

    def update(self, grey, t, economy, must_read):
        self.x += self.speed * (t - self.t)
        self.t, self.updates = t, self.updates + 1
        return self.sight

    def peek(self, grey):
        return self.reading

    def check(self, grey, t, caution, reading):
        self.cautions.append(caution)
        return self.life

    def observe(self, face, cuts):
        scale = self.width / 76
        placement = np.array([[scale, 0, self.x - 47.5 * scale], [0, scale, 240 - 47.5 * scale]])
        pose, hidden, motion = Pose(self.yaw, 0, 0), (False,) * 9, np.ones((10, 9))
        return Observation(
            self.t, face, placement, pose, hidden, motion, reading=self.reading, cuts=cuts
        )


class Stage:
    def __init__(self, **settings):
        self.places, self.frame = Places(FaceSettings(**settings)), 0
        self.grey = np.full((480, 640), 100, np.uint8)

    @property
    def faces(self):
        return [track.observation.face for track in self.places.held]

    def enter(self, x=200, width=100, life=Signal.LIFE, shows=False, who=0):
        """With `shows`, the picture changes there, as it does not for a bystander."""
        if shows:
            self.grey = self.grey.copy()
            self.grey[240 - width // 2 : 240 + width // 2, x - width // 2 : x + width // 2] += 60
        actor = Actor(self.frame / FPS, x, width, life, who)
        self.places.others.append(track := Track(actor, actor, actor.t))
        return actor, track

    def play(self, seconds=1 / FPS):
        for _ in range(round(seconds * FPS)):
            self.frame += 1
            for track in self.places.held + self.places.others:
                track.update(self.grey, self.frame / FPS, False)
            self.places.assign(self.grey, self.frame / FPS)


def reach(state, **settings):
    """A stage, an actor and its track, brought to `state` by what would happen in life."""
    stage = Stage(**settings)
    if state is State.WAITING:  # behind a face that is out of sight
        stage, _, _ = reach(State.LOST)
    is_picture = state in (State.CANDIDATE, State.STILL)
    actor, track = stage.enter(500 if state is State.WAITING else 200)
    actor.life = None if is_picture else Signal.LIFE
    stage.play(3.2 if state is State.STILL else 0.1)
    actor.sight = Signal.NO_FACE if state is State.LOST else Signal.SEEN
    stage.play()
    assert track.state is state
    return stage, actor, track


def seeing(signal, seconds=1 / FPS):
    def script(stage, actor):
        actor.sight = signal
        stage.play(seconds)

    return script


def watching(signal, seconds):
    def script(stage, actor):
        actor.life = signal
        stage.play(seconds)

    return script


def proving_life(stage, actor):
    stage.enter(500, 150, life=None)  # a larger face, which it waits for
    watching(Signal.LIFE, 1 / FPS)(stage, actor)


def waking(stage, actor):
    actor.life, checks = Signal.LIFE, len(actor.cautions)
    while len(actor.cautions) == checks:
        stage.enter(500, 150, life=None)
        stage.play()


def another_arrives(stage, actor):
    stage.enter(500)
    stage.play()


def first_returns(stage, actor):
    stage.enter(200)
    stage.play()


def first_stays_away(stage, actor):
    stage.play(2.05)


def kept_waiting(stage, actor):
    stage.places.held[0].observation.pose = Pose(60, 0, 0)
    stage.play(3.1)


def nearer_arrives(stage, actor):
    stage.places.settings = FaceSettings(prefer="nearest")
    stage.enter(450, 160)
    stage.play(1.7)


def ignored(stage, actor):
    stage.places.settings = FaceSettings(ignore_zones=((0, 0, 1, 1),))
    stage.play()


def cut_to_another(stage, actor):
    stage.enter(560, 40, shows=True)
    stage.play()


SCRIPTS = {
    (State.CANDIDATE, Signal.LIFE): proving_life,
    (State.CANDIDATE, Signal.TIMEOUT): watching(None, 3),
    (State.CANDIDATE, Signal.NO_FACE): seeing(Signal.NO_FACE),
    (State.CANDIDATE, Signal.DROP): another_arrives,
    (State.STILL, Signal.LIFE): waking,
    (State.STILL, Signal.CHANGE): watching(Signal.CHANGE, 0.3),
    (State.STILL, Signal.DROP): ignored,
    (State.WAITING, Signal.PLACE): first_stays_away,
    (State.WAITING, Signal.TIMEOUT): kept_waiting,
    (State.WAITING, Signal.NO_FACE): seeing(Signal.NO_FACE),
    (State.WAITING, Signal.DROP): first_returns,
    (State.TRACKING, Signal.NO_FACE): seeing(Signal.NO_FACE),
    (State.TRACKING, Signal.DROP): nearer_arrives,
    (State.LOST, Signal.FOUND): first_returns,
    (State.LOST, Signal.TIMEOUT): first_stays_away,
    (State.LOST, Signal.DROP): cut_to_another,
}


@pytest.mark.parametrize(
    ("state", "signal"),
    [(state, signal) for state, signals in TRANSITIONS.items() for signal in signals],
    ids=lambda value: value.name,
)
def test_each_transition_happens(state, signal):
    stage, actor, track = reach(state)
    taken, transition = [], track.transition
    track.transition = lambda own: (taken.append((track.state, own)), transition(own))
    SCRIPTS[state, signal](stage, actor)
    assert (state, signal) in taken
    assert track.state is TRANSITIONS[state][signal]
    assert (track in stage.places.held + stage.places.others) == (track.state is not State.ENDED)


def test_a_visit_is_handed_its_first_frames_once():
    stage = Stage()
    actor, track = stage.enter(life=None)
    stage.play(0.2)
    assert stage.faces == []
    watching(Signal.LIFE, 1 / FPS)(stage, actor)
    seen = [*track.observation.earlier, track.observation]
    assert [(own.face, own.t) for own in seen] == [(1, k / FPS) for k in range(6)]
    stage.play()
    assert not track.observation.earlier


def test_a_still_face_is_only_glanced_at_keeps_little_and_needs_more_proof():
    stage, actor, track = reach(State.STILL)
    checks, updates = len(actor.cautions), actor.updates
    stage.play(60)
    assert actor.updates == updates and len(actor.cautions) - checks <= 4 * 60
    assert actor.cautions[-1] > actor.cautions[0]
    watching(Signal.CHANGE, 0.3)(stage, actor)
    actor.life = Signal.LIFE
    while not stage.faces:
        stage.play()
    assert 0 < len(track.observation.earlier) < 20


def test_a_cut_counts_a_take_and_keeps_the_number():
    stage, actor, track = reach(State.TRACKING)
    seeing(Signal.CUT)(stage, actor)
    assert (track.observation.face, track.observation.cuts) == (1, 1)


@pytest.mark.parametrize("jumped", [False, True])
def test_a_face_that_was_lost_in_a_jump_comes_back_in_a_new_take(jumped):
    stage, actor, track = reach(State.LOST)
    actor.has_jumped = jumped
    assert all(track.observation.hidden) and not track.observation.motion.any()
    stage.enter(200, who=1)
    stage.play()
    assert stage.faces == [1] and track.observation.cuts == jumped
    assert not any(track.observation.hidden)


def test_a_face_that_turned_away_is_waited_for_longer():
    stage, actor, _ = reach(State.TRACKING)
    actor.yaw = 60
    stage.play()
    seeing(Signal.NO_FACE, 5.5)(stage, actor)
    assert stage.faces == [1]
    stage.play(1)
    assert stage.faces == []


@pytest.mark.parametrize(("who", "state"), [(0, State.TRACKING), (1, State.LOST)])
def test_a_still_face_returns_without_proof_but_a_portrait_behind_it_does_not(who, state):
    stage, _, track = reach(State.LOST)
    stage.enter(200, life=None, who=who)
    stage.play(0.2)
    assert track.state is state


def test_a_cut_to_another_face_hands_it_over_to_prove_life_and_then_starts_a_take():
    stage, actor, track = reach(State.TRACKING)
    actor.who, actor.sight = 1, Signal.CUT
    assert track.update(stage.grey, actor.t + 0.01, False) is actor
    assert track.state is State.LOST
    stage.enter(200, who=1)
    stage.play(0.2)
    assert (stage.faces, track.observation.cuts) == ([1], 1)


@pytest.mark.parametrize("is_asleep", [False, True])
def test_a_sleeper_who_turns_over_is_waited_for_and_needs_no_proof(is_asleep):
    stage, _, track = reach(State.LOST)
    track.is_asleep = is_asleep
    stage.play(1 + 3 * is_asleep)
    stage.enter(330, life=None, who=1)[0].levels = Levels(0.9, 0.9, 0, 0, 0)
    stage.play(0.2)
    assert (track.state is State.TRACKING) == is_asleep


def test_another_face_that_takes_over_from_one_that_slid_away_comes_after_a_cut():
    stage, actor, track = reach(State.TRACKING)
    actor.speed = 200
    stage.play(1)
    seeing(Signal.NO_FACE)(stage, actor)
    stage.enter(round(actor.x), who=1)
    stage.play(0.2)
    assert (stage.faces, track.observation.cuts) == ([1], 1)


@pytest.mark.parametrize(
    ("shows", "speed", "state"),
    [(True, 0, State.TRACKING), (False, 0, State.LOST), (True, 150, State.LOST)],
    ids=["moved abruptly", "bystander", "passer-by"],
)
def test_who_may_go_on_with_a_lost_visit(shows, speed, state):
    stage, _, track = reach(State.LOST)
    stage.enter(350, shows=shows)[0].speed = speed
    stage.play(0.5)
    assert track.state is state and stage.faces == [1]


def test_of_two_faces_found_together_the_larger_is_followed_though_it_stirs_later():
    stage = Stage()
    stage.enter(100, 60)
    larger, track = stage.enter(400, 120, life=None)
    stage.play(0.1)
    watching(Signal.LIFE, 0.1)(stage, larger)
    assert stage.places.held == [track]


@pytest.mark.parametrize(
    ("width", "speed", "faces"), [(160, 0, [2]), (115, 0, [1]), (160, 200, [1])]
)
def test_only_a_clearly_nearer_face_that_stays_takes_over(width, speed, faces):
    stage, _, _ = reach(State.TRACKING, prefer="nearest")
    stage.enter(400, width)[0].speed = speed
    stage.play(1)
    assert stage.faces == [1]
    stage.play(1)
    assert stage.faces == faces


@pytest.mark.parametrize(("prefer", "faces"), [("first", [1, 2]), ("nearest", [2, 1])])
def test_the_main_face_of_two(prefer, faces):
    stage, _, _ = reach(State.TRACKING, max_faces=2, prefer=prefer)
    stage.enter(450, 160)
    stage.play()
    assert stage.faces == faces
    stage.places.settings = replace(stage.places.settings, max_faces=1)
    stage.play()
    assert stage.faces == faces[:1]


@pytest.mark.parametrize("shifts", [False, True])
def test_a_face_that_never_stirs_is_kept_but_yields_to_a_live_one(shifts):
    stage, actor, _ = reach(State.TRACKING)
    stage.play(15)
    actor.x += 10 * shifts
    stage.play(15)
    assert stage.faces == [1] and (stage.places.wanted_width() == math.inf) == shifts
    stage.enter(450)
    stage.play(2)
    assert stage.faces == [1 if shifts else 2]


@pytest.mark.parametrize(
    ("stir", "is_patched"),
    [
        ({"left_eye_closure": 0.9, "right_eye_closure": 0.9}, False),
        ({"right_eye_closure": 0.6}, True),
        ({"right_brow_height": 0.03}, False),
        ({"mouth_gap": 0.1}, False),
    ],
)
def test_a_face_that_has_changed_shape_keeps_its_place_through_a_long_doze(stir, is_patched):
    stage, actor, _ = reach(State.TRACKING)
    actor.coverage[2] = float(is_patched)
    stage.play(5)
    rest, actor.levels = actor.levels, actor.levels._replace(**stir)
    stage.play(0.3)
    actor.levels = rest
    stage.play(120)
    stage.enter(450)
    stage.play(2)
    assert stage.faces == [1]


def test_of_two_tracks_on_one_face_the_later_is_lost():
    stage, _, first = reach(State.TRACKING, max_faces=2)
    actor, second = stage.enter(450)
    stage.play(0.1)
    actor.x = 220
    stage.play()
    assert (first.state, second.state) == (State.TRACKING, State.LOST)


@pytest.mark.parametrize(
    ("settings", "counts"),
    [
        ({"ignore_zones": ((0, 0, 0.5, 1),)}, False),
        ({"ignore_zones": ((0.5, 0, 1, 1),)}, True),
        ({"ignore_zones": ((0.5, 0, 1, 1),), "mirrored": True}, False),
        ({"only_zones": ((0.5, 0, 1, 1), (0, 0.4, 0.5, 0.6))}, True),
        ({"only_zones": ((0, 0, 0.5, 0.4),)}, False),
        ({"only_zones": ((0, 0, 1, 1),), "ignore_zones": ((0.3, 0.4, 0.4, 0.6),)}, False),
    ],
)
def test_zones(settings, counts):
    stage = Stage(**settings)
    stage.enter(200)
    stage.play(0.1)
    assert bool(stage.faces) == counts
