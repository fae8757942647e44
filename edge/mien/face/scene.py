"""Every live face in front of the camera: found, numbered, followed and let go."""

from __future__ import annotations

import math

import numpy as np

from mien.face import geometry
from mien.face.association import Places
from mien.face.box import SAME_FACE, Box, counts_at
from mien.face.detector import Detector, surroundings
from mien.face.encoder import Encoder
from mien.face.follower import Follower, Networks
from mien.face.life import LifeWatch
from mien.face.mesh import Mesh
from mien.face.observation import Observation
from mien.face.search import Search
from mien.face.settings import FaceSettings
from mien.face.states import Signal, State
from mien.face.track import Track
from mien.face.tracker import Tracker, with_adjacent_pixels

MIN_WIDTH = 36.0  # pixels; a smaller face has too little detail to read
SURE = 0.8  # the mesh's score for a new face
PLAIN = 0.85  # the detector's score for a bare face the right way up
BARE = 0.06  # the cover of two regions of a new face; all of an animal's seem a little covered
NEARLY_BARE = 0.25  # the same where a face has just been lost, so that an odd view of it will do
MAX_OTHERS = 8  # tracks without a place, most of them pictures
# Looks and meshes in one frame: in a source's first, since a clip's expression may start at
# once, and just after a face has gone out of sight.
OPENING_TURNS, HURRIED_TURNS = 8, 2
HURRY = 0.5  # seconds


class Scene:
    """Set `economy` to read and search half as often."""

    _search: Search | None

    def __init__(self, settings: FaceSettings, encoder: Encoder | None = None) -> None:
        self.economy = False
        folder = settings.asset_folder
        self._networks = Networks(encoder or Encoder(), Mesh(folder), Detector(folder))
        self._probe = Tracker(simd=settings.simd)
        self._places = Places(settings)
        self.reset()

    def retune(self, settings: FaceSettings) -> None:
        """Take other settings from the next frame on, apart from `asset_folder`."""
        if settings != self._places.settings:
            self._places.settings, self._places.others = settings, []
            self._search, self._is_settled = None, False

    def reset(self) -> None:
        """Forget every face. The next frame is searched as a source's first."""
        self._places.held, self._places.others = [], []
        self._detections: list[np.ndarray] = []
        self._search, self._is_settled = None, False
        self._shape: tuple[int, ...] = ()

    def update(
        self, grey: np.ndarray, t: float, must_read: bool = False
    ) -> list[Observation] | None:
        """One observation for each face that has a place, the main face first.

        None if there are such faces, and a glance shows that none of them has changed.
        `must_read` has each read at once.
        """
        places = self._places
        if self._is_settled and not must_read:
            for track in places.held:
                if not track.is_unchanged(grey, t):
                    break
            else:
                return None
        if grey.shape != self._shape:
            self._change_shape(grey.shape)
        grey = with_adjacent_pixels(grey)
        for track in places.held + places.others:
            if stranger := track.update(grey, t, self.economy, must_read):
                self._add(stranger, grey, t)
        if self._search is None:
            self._search = Search(grey, t, lambda at: counts_at(at, grey.shape, places.settings))
            self._find(self._search, grey, t, OPENING_TURNS)
        elif places.wanted_width() < math.inf:
            lost_at = max((track.since for track in places.lost()), default=-math.inf)
            if lost_at == t or any(track.state is State.ENDED for track in places.held):
                self._search.look_everywhere()
            is_hurried = t - lost_at < HURRY and not self.economy
            self._find(self._search, grey, t, HURRIED_TURNS if is_hurried else 1)
        places.assign(grey, t)
        self._is_settled = bool(places.held) and not places.others and not self._detections
        return [track.observation for track in places.held]

    @property
    def paused_until(self) -> float:
        """Before this time `update` gives None, unless it must read."""
        held = self._places.held
        return min([track.paused_until for track in held]) if self._is_settled else -math.inf

    def note_sleep(self, face: int, is_asleep: bool) -> None:
        """A sleeper who goes out of sight is waited for longer, and need not move to be found."""
        self._track(face).is_asleep = is_asleep

    def outlines(self, face: int) -> dict[str, np.ndarray]:
        """Each region's tracked outline, in frame pixels."""
        return self._track(face).follower.tracker.outlines()

    def _track(self, face: int) -> Track:
        return next(track for track in self._places.held if track.observation.face == face)

    def _change_shape(self, shape: tuple[int, ...]) -> None:
        """As when a phone is turned: no position holds, but the face may be the same one."""
        held = self._places.held
        self.reset()
        for track in held:
            track.lose_sight()
        self._places.held, self._shape = held, shape

    def _find(self, search: Search, grey: np.ndarray, t: float, turns: int) -> None:
        """Each turn is at most one run of the detector and one of the mesh."""
        for _ in range(turns):
            if not (self._detections or self._places.are_spoken_for(t)):
                self._detect(search, grey, t)
            if self._detections and not self._confirm(grey, t, self._detections.pop(0)):
                search.note_false_alarm()

    def _detect(self, search: Search, grey: np.ndarray, t: float) -> None:
        lost = [surroundings(track.box, track.roll) for track in self._places.lost()]
        # A followed face keeps the picture moving, so company is looked for at leisure.
        at_leisure = self.economy or bool(self._places.held and not lost)
        window = search.next_window(grey, t, lost, at_leisure)
        if window is None:
            return
        placements = [found.placement for found in self._networks.detector.detect(grey, window)]
        wanted = [own for own in placements if self._is_wanted(Box.of(own), slack=1.2)]
        # On a wall of photographs, the face that has just come goes first; then the largest.
        wanted.sort(key=lambda own: (search.is_stirring(box := Box.of(own), t), box.width))
        self._detections = wanted[::-1][:MAX_OTHERS]

    def _confirm(self, grey: np.ndarray, t: float, placement: np.ndarray) -> bool:
        fit, places = self._networks.mesh.measure(grey, placement), self._places
        if fit.score < SURE or not self._is_wanted(Box.of(fit.placement)):
            return False
        follower = Follower(self._networks, places.settings, grey, t, fit)
        if not follower.looks_clear:
            follower = self._overturned(follower, grey, t) or follower
        box = Box.of(follower.tracker.placement)
        is_expected = any(track.box.resembles(box) for track in places.lost())
        if is_face := _is_credible(follower, NEARLY_BARE if is_expected else BARE):
            self._add(follower, grey, t)
        return is_face

    def _overturned(self, follower: Follower, grey: np.ndarray, t: float) -> Follower | None:
        """The forehead of a face that is upside down passes for a covered chin. A mask passes for
        a forehead too, so the face must be plain the other way up."""
        here = follower.tracker.placement
        window = surroundings(Box.of(here), geometry.roll(here) + math.pi)
        found = self._networks.detector.detect(grey, window)
        if found and found[0].score >= PLAIN:
            fit = self._networks.mesh.measure(grey, found[0].placement)
            if fit.score >= SURE and Box.of(fit.placement).resembles(Box.of(here), 1.0):
                other = Follower(self._networks, self._places.settings, grey, t, fit)
                return other if _is_credible(other) else None
        return None

    def _add(self, follower: Follower, grey: np.ndarray, t: float) -> None:
        places, watch = self._places, None
        if places.settings.live_only:
            watch = LifeWatch(self._probe, self._networks.encoder, follower.tracker, grey, t)
        if len(places.others) >= MAX_OTHERS:
            oldest = min(places.others, key=lambda own: (own.state is not State.STILL, own.born))
            oldest.transition(Signal.DROP)
        places.others.append(Track(follower, watch, t))

    def _is_wanted(self, box: Box, slack: float = 1.0) -> bool:
        """`slack` allows for a rough width."""
        places = self._places
        return (
            slack * box.width >= max(MIN_WIDTH, places.wanted_width())
            and counts_at(box.centre, self._shape, places.settings)
            and not any(
                track.state not in (State.LOST, State.ENDED) and track.box.distance(box) < SAME_FACE
                for track in places.held + places.others
            )
        )


def _is_credible(new: Follower, most: float = BARE) -> bool:
    """Two regions must be plainly in sight, and all of a face that is upside down."""
    is_overturned = math.cos(geometry.roll(new.tracker.placement)) < -0.5
    cover = max(new.reading.coverage) / 3 if is_overturned else sorted(new.reading.coverage)[1]
    return new.is_sure and cover < most
