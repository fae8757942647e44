"""Every face on a visit: found, numbered, followed and let go.

A number names a visit and not a person. Nothing is kept that could recognise anyone: a face that
comes back into sight is matched to its visit by where it is and how large.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien.face import geometry
from mien.face.detector import Detector, Window
from mien.face.follower import Follower, FollowerTools
from mien.face.mesh import MeshFit
from mien.face.observation import Observation
from mien.face.search import Search
from mien.face.settings import FaceSettings
from mien.face.visit import Spot, Visit

MIN_WIDTH = 36.0  # pixels; a smaller face has too little detail to read
MIN_MESH_SCORE = 0.8
OPENING_LOOKS = 8  # windows searched in a source's first frame
HURRY = 0.5  # seconds after a face goes out of sight in which each frame gets a second look
CHECK_GAP = 0.2  # seconds between the detector's checks on a face that may be misplaced
# Distances in face widths.
SAME_FACE = 0.5
SAME_PLACE = 0.8
WITHIN_REACH = 3.0  # how far a face may get during a blurred frame or a jolt of the camera
SURROUNDINGS = 3.5  # the side of the window round a face that has gone out of sight
# A face that takes another's turn must have stopped, which a passer-by does not.
STOP_TIME = 0.12  # seconds
STOP_SPEED = 1.0  # face widths a second
RIVAL_TIME = 5.0  # seconds in one place before a face takes the turn of a lifeless one


@dataclass
class Lead:
    """A detection that has yet to earn a visit."""

    placement: np.ndarray
    first_spot: Spot | None = None  # where the mesh first confirmed it
    first_t: float = 0.0


class Scene:
    def __init__(self, settings: FaceSettings, model: Path | None = None) -> None:
        self.economy = False
        self._max_faces = settings.max_faces
        self._tools = FollowerTools.load(settings, model)
        self._detector = Detector(settings.asset_folder)
        self._numbers = itertools.count(1)
        self.reset()

    def retune(self, settings: FaceSettings) -> None:
        self._max_faces = settings.max_faces

    def reset(self) -> None:
        """Forget every face. The next frame is searched as a source's first."""
        self._visits: list[Visit] = []
        self._leads: list[Lead] = []
        self._rival: tuple[Spot, float] | None = None
        self._search: Search | None = None
        self._looks = 0
        self._missed_at = self._checked_at = -math.inf

    def update(self, grey: np.ndarray, t: float) -> list[Observation]:
        """One observation for each visit, the longest-standing first: that is the main face."""
        if self._search is None or self._search.shape != grey.shape:
            self.reset()
            self._search = Search(grey, t)
            self._open(self._search, grey, t)
        else:
            self._follow(self._search, grey, t)
            self._look(self._search, grey, t)
            if t - self._missed_at < HURRY and not (self.economy or self._leads):
                self._look(self._search, grey, t)
        return [visit.observation for visit in self._visits]

    def outlines(self, face: int) -> dict[str, np.ndarray]:
        """Each region's tracked outline, in frame pixels."""
        return next(v for v in self._visits if v.observation.face == face).follower.outlines()

    def _open(self, search: Search, grey: np.ndarray, t: float) -> None:
        """Spare no effort on the first frame, since a clip's expression may start at once."""
        for _ in range(OPENING_LOOKS):
            window = search.next_window(grey, t, 1.0) if self._has_room() else None
            if window is None:
                return
            for lead in self._detect(grey, window):
                if self._has_room() and self._confirm(grey, lead):
                    fit = self._confirm(grey, lead)
                    if fit:
                        self._begin(grey, t, fit)

    def _follow(self, search: Search, grey: np.ndarray, t: float) -> None:
        for index, visit in enumerate(self._visits):
            was_in_sight = visit.in_sight
            visit.follower.economy = self.economy
            visit.update(grey, t)
            if visit.in_sight and visit.follower.may_be_misplaced:
                self._check_place(visit, grey, t)
            if index and visit.in_sight and _is_followed(visit.spot, self._visits[:index]):
                visit.lose_sight(t)  # two faces crossed, and both followers kept the nearer
            if was_in_sight and not visit.in_sight:
                search.look_everywhere(t)
                self._looks, self._missed_at = 0, t
        if any(visit.is_over(t) for visit in self._visits):
            self._visits = [visit for visit in self._visits if not visit.is_over(t)]
            search.look_everywhere(t)

    def _check_place(self, visit: Visit, grey: np.ndarray, t: float) -> None:
        if t - self._checked_at < CHECK_GAP:
            return
        self._checked_at, spot = t, visit.spot
        for detection in self._detector.detect(grey, _surroundings(spot)):
            if spot.distance(Spot.of(detection.placement)) < SAME_PLACE:
                fit = self._tools.mesh.measure(grey, detection.placement)
                if fit.score >= MIN_MESH_SCORE:
                    visit.observation = visit.follower.reconsider(grey, fit)
                return

    def _look(self, search: Search, grey: np.ndarray, t: float) -> None:
        """At most one run of the detector and one of the mesh."""
        if not self._leads:
            window = self._choose_window(search, grey, t)
            if window is None:
                return
            self._leads = self._detect(grey, window)
        if self._leads:
            lead = self._leads.pop(0)
            fit = self._confirm(grey, lead)
            if fit and not self._settle(lead, grey, t, fit):
                self._leads.insert(0, lead)

    def _choose_window(self, search: Search, grey: np.ndarray, t: float) -> Window | None:
        missing = [visit for visit in self._visits if not visit.in_sight]
        if not (missing or self._has_room() or any(v.is_lifeless(t) for v in self._visits)):
            return None
        self._looks += 1
        if missing and self._looks % 3 == 1:
            return _surroundings(missing[self._looks // 3 % len(missing)].spot)
        # A followed face keeps the motion gate open, so company is looked for at leisure.
        haste = 0.3 if self._visits and not missing else 1.0
        return search.next_window(grey, t, haste / 2 if self.economy else haste)

    def _detect(self, grey: np.ndarray, window: Window) -> list[Lead]:
        """The largest first, leaving out the faces that are followed already."""
        placements = [detection.placement for detection in self._detector.detect(grey, window)]
        placements.sort(key=geometry.face_width, reverse=True)
        leads = [Lead(p) for p in placements if not _is_followed(Spot.of(p), self._visits)]
        return leads[: self._max_faces + 1]

    def _confirm(self, grey: np.ndarray, lead: Lead) -> MeshFit | None:
        """Move the lead onto the face that the mesh finds there, if it is one to follow."""
        fit = self._tools.mesh.measure(grey, lead.placement)
        if fit.score < MIN_MESH_SCORE:
            return None
        lead.placement = fit.placement
        spot = Spot.of(lead.placement)
        return fit if spot.width >= MIN_WIDTH and not _is_followed(spot, self._visits) else None

    def _settle(self, lead: Lead, grey: np.ndarray, t: float, fit: MeshFit) -> bool:
        """Give a confirmed face a visit or pass it over. False if it must be seen again first."""
        spot = Spot.of(lead.placement)
        missing = [visit for visit in self._visits if not visit.in_sight]
        nearest = min(missing, key=lambda visit: visit.spot.distance(spot), default=None)
        if nearest and nearest.spot.resembles(spot, SAME_PLACE):
            nearest.resume(grey, t, fit)
        elif lead.first_spot is None:
            lead.first_spot, lead.first_t = spot, t
            return False
        elif nearest and nearest.saw_arrive(grey, spot):
            if t - lead.first_t < STOP_TIME:
                return False
            if spot.distance(lead.first_spot) < STOP_SPEED * (t - lead.first_t):
                self._succeed(nearest, spot, grey, t, fit)
        elif self._has_room() or self._evict_lifeless(spot, t):
            self._begin(grey, t, fit)
        return True

    def _succeed(self, visit: Visit, spot: Spot, grey: np.ndarray, t: float, fit: MeshFit) -> None:
        """One face vanished as another appeared: it moved abruptly, or the picture was cut."""
        if visit.spot.resembles(spot, WITHIN_REACH):
            visit.resume(grey, t, fit)
            return
        if not self._has_room():
            self._visits.remove(visit)
        self._begin(grey, t, fit)

    def _evict_lifeless(self, rival: Spot, t: float) -> bool:
        lifeless = [visit for visit in self._visits if visit.is_lifeless(t)]
        first_spot, since = self._rival or (rival, t)
        if not lifeless or not first_spot.resembles(rival, 1.0) or t - since > 3 * RIVAL_TIME:
            first_spot, since = rival, t
        self._rival = first_spot, since
        if t - since < RIVAL_TIME:
            return False
        self._visits.remove(lifeless[-1])
        return True

    def _begin(self, grey: np.ndarray, t: float, fit: MeshFit) -> None:
        follower = Follower(self._tools, next(self._numbers), grey, t, fit)
        self._visits.append(Visit(follower, grey))

    def _has_room(self) -> bool:
        return len(self._visits) < self._max_faces


def _surroundings(spot: Spot) -> Window:
    return Window(spot.centre.real, spot.centre.imag, SURROUNDINGS * spot.width)


def _is_followed(spot: Spot, visits: list[Visit]) -> bool:
    return any(visit.in_sight and visit.spot.distance(spot) < SAME_FACE for visit in visits)
