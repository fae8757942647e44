"""Holds one face from frame to frame.

The tracker moves the patch on every frame. The encoder reads it when the schedule says so, and
tells whether it is still a face, how far it has slipped, what is covered and how the head is
turned. The detector and the mesh run only in doubt.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mien.face import geometry
from mien.face._step import Step
from mien.face.box import Box
from mien.face.detector import Detector, surroundings
from mien.face.encoder import Encoder
from mien.face.mesh import Mesh, MeshFit
from mien.face.network import cut
from mien.face.observation import Observation
from mien.face.reading import Reading
from mien.face.settings import FaceSettings
from mien.face.states import Signal
from mien.face.tracker import Tracker

FACE = 0.5  # the encoder's or the mesh's score
# Patch pixels of misplacement that are corrected by degrees, and at once.
SLIP, DRIFT = 0.8, 3.0
# A clear face that shows fewer regions at the next reading has been cut away; or in a quick turn,
# the patch has slipped towards an ear, and the encoder would read the turn the wrong way.
BARELY, BARELY_IN_SWING = 2.0, 4.0
SETTLING_STEPS = 4  # of the encoder or the mesh, to pull a misplaced patch onto the face
NEARBY = 0.8  # face widths within which a detection may be this face
# Seconds.
DOUBT_TIME = 0.25  # that the encoder may see no face before the mesh is asked
CUT_TIME = 0.4  # after a jump, in which a clear face means a cut
SWING_TIME = 0.25  # after a quick turn, in which a jump is the head outrunning the tracker
COVER_TIME = 4.0  # that a covered face goes unchecked by the mesh; at twice this it is gone


class Networks(NamedTuple):
    """What all followers share."""

    encoder: Encoder
    mesh: Mesh
    detector: Detector


class Follower:
    step: Step
    reading: Reading
    _read_at: float

    def __init__(
        self,
        networks: Networks,
        settings: FaceSettings,
        grey: np.ndarray,
        t: float,
        fit: MeshFit,
    ) -> None:
        self.tracker = Tracker(settings.pyramid_levels, settings.simd)
        self._encoder, self._mesh, self._detector = networks
        self._t = self._meshed_at = t
        self._take(grey, fit)
        self._restart(grey)

    @property
    def is_sure(self) -> bool:
        return self.reading.face >= FACE

    @property
    def looks_clear(self) -> bool:
        return self.is_sure and max(self.reading.coverage) < 0.5

    @property
    def shown(self) -> float:
        """How many regions of a face the encoder sees."""
        return self.reading.face * (len(self.reading.coverage) - sum(self.reading.coverage))

    @property
    def has_jumped(self) -> bool:
        return self._t - self._jumped_at < CUT_TIME

    def update(self, grey: np.ndarray, t: float, economy: bool, must_read: bool = False) -> Signal:
        self._t = t
        if self.step.advance(grey, t, economy) or must_read:
            was_clear = self.looks_clear
            self._read()
            least = BARELY_IN_SWING if t - self.step.swung_at < SWING_TIME else BARELY
            # A bare wall can pass for a change of light with the tracker, but not with the encoder.
            is_gone = was_clear and (not self.is_sure or self.shown < least)
            if self.step.schedule.jumped or is_gone:
                self._jumped_at = t
            if not self._hold(grey):
                return Signal.NO_FACE
            rotation = self.reading.rotation(self.tracker.placement) if self.is_sure else None
            self.step.absorb(rotation, self.reading.coverage)
            if self.has_jumped and self.looks_clear:
                is_outrun = self._jumped_at - self.step.swung_at < SWING_TIME
                self._restart(grey)
                return Signal.SEEN if is_outrun else Signal.CUT
        if not self.step.visibility.covered:
            self._clear_at = t
        return Signal.SEEN

    def peek(self, grey: np.ndarray) -> Reading:
        """Read the patch where it lies, without following."""
        return self._encoder.read(cut(grey, self.tracker.placement, geometry.PATCH))

    def observe(self, face: int, cuts: int) -> Observation:
        tracker, step = self.tracker, self.step
        return Observation(
            self._t,
            face,
            tracker.placement.copy(),
            step.pose.angles,
            step.visibility.hidden,
            tracker.motion.copy(),
            step.take_shift(),
            self.reading if self._read_at == self._t else None,
            tracker.travel.copy(),
            cuts,
            step.knows_pose,
        )

    def _restart(self, grey: np.ndarray) -> None:
        """Forget all that went before this reading."""
        tracker, reading = self.tracker, self.reading
        tracker.place(grey, tracker.placement, restart=True)
        self.step = Step(tracker, self._t, reading.rotation(tracker.placement), reading.coverage)
        self._sure_at = self._clear_at = self._t
        self._jumped_at = -math.inf

    def _hold(self, grey: np.ndarray) -> bool:
        """Keep the patch on the face after a reading. False if there is none."""
        t, jumped = self._t, self._jumped_at == self._t
        if self.is_sure:
            misplacement = self.reading.misplacement
            if misplacement > DRIFT or jumped:
                self._settle(grey)
            elif misplacement > SLIP:
                self.tracker.nudge(self.reading.correction(0.5))
        if not self.is_sure:
            in_doubt = jumped or t - self._sure_at > DOUBT_TIME
            return not in_doubt or self._look_again(grey)
        self._sure_at = t
        # The encoder alone might hold a piece of a face, or of the wall, as a covered one for ever.
        if jumped and not self.looks_clear:
            return self._look_again(grey)
        if t - self._clear_at > COVER_TIME and t - self._meshed_at > COVER_TIME / 4:
            return (
                self._ask_mesh(grey, self.tracker.placement) or t - self._clear_at < 2 * COVER_TIME
            )
        return True

    def _look_again(self, grey: np.ndarray) -> bool:
        """The mesh takes a piece of a face for a whole one, so another network must agree."""
        here, box = self.tracker.placement, Box.of(self.tracker.placement)
        found = (
            own.placement
            for own in self._detector.detect(grey, surroundings(box, geometry.roll(here)))
        )
        start = next((own for own in found if Box.of(own).distance(box) < NEARBY), here)
        return self._ask_mesh(grey, start) and (self.is_sure or start is not here)

    def _ask_mesh(self, grey: np.ndarray, start: np.ndarray) -> bool:
        """Whether the mesh finds a face. The patch moves there if more of a face shows there."""
        self._meshed_at = self._t
        here, reading, shown = self.tracker.placement.copy(), self.reading, self.shown
        fit = self._mesh.measure(grey, start)
        if fit.score < FACE:
            return False
        self._sure_at = self._clear_at = self._t
        self._take(grey, fit)
        if self.shown < shown:  # an occluder bends the whole mesh
            self.tracker.place(grey, here)
            self.reading = reading
        return True

    def _take(self, grey: np.ndarray, fit: MeshFit) -> None:
        """The encoder decides between a narrow face and a squeezed picture."""
        self._place(grey, fit.placement)
        if fit.squeezed is not None:
            stretch = self.reading.stretch
            self._place(grey, fit.squeezed)
            if abs(self.reading.stretch) > abs(stretch) + SLIP:
                self._place(grey, fit.placement)
        self._settle(grey)

    def _place(self, grey: np.ndarray, placement: np.ndarray) -> None:
        self.tracker.place(grey, placement)
        self._read()

    def _read(self) -> None:
        self.reading, self._read_at = self._encoder.read(self.tracker.patch), self._t

    def _settle(self, grey: np.ndarray) -> None:
        for _ in range(SETTLING_STEPS):
            if self.reading.misplacement < SLIP or not self.is_sure:
                return
            correction = self.reading.correction(0.9)
            self._place(grey, geometry.compose(self.tracker.placement, correction))
