"""Scripted observations of an ideal head on a neck, for recognisers that never see a pixel."""

import numpy as np

from mien.face import geometry
from mien.face.levels import Levels
from mien.face.observation import Observation, Pose
from mien.face.reading import Reading
from mien.face.rotation import to_pose, to_rotation
from mien.recognise.switches.controls import Controls
from mien.recognise.switches.judge import Judge
from mien.tuning import Tuning
from tools.render import moves

FACING = Pose(0.0, 0.0, 0.0)
AT_REST = Levels(0.15, 0.15, 0.16, 0.16, 0.0)
NECK = np.array([0.0, 0.3, 0.65])


JUDGE = Judge()


def observe(t, pose=FACING, levels=AT_REST, hidden=(), motion=None, zoom=0.0, shift=(0.0, 0.0)):
    return Observation(
        t=t,
        face=1,
        placement=np.eye(2, 3) * np.exp(zoom),
        pose=pose,
        hidden=tuple(name in hidden for name in geometry.REGIONS),
        motion=np.zeros((10, 9)) if motion is None else motion,
        shift=shift,
        reading=None if len(hidden) == 9 else Reading(levels, np.zeros((9, 1))),
    )


def moving_head(path, fps, view=FACING, neck=NECK, levels=lambda t: AT_REST, hidden=lambda t: ()):
    """Observations along a path of tools.render.moves, with a second of rest at each end."""
    rest, last = moves.still(1).path, None
    for index, posture in enumerate(np.vstack([rest, path, rest])[:: moves.RATE // fps]):
        turn = to_rotation(view) @ to_rotation(Pose(*posture[:3]))
        centre, t = (neck - turn @ neck)[:2] + posture[3:5], index / fps
        right, down = centre - (centre if last is None else last)
        last = centre
        yield observe(t, to_pose(turn), levels(t), hidden(t), None, posture[5], (right, -down))


class Credulous:
    """A judge to whom every move is meant, for testing what comes before it."""

    def is_meant(self, name, history, t, ease):
        return True


def timed_findings(observations, judge=JUDGE, **sections):
    """What one face's controls report under these sections of the settings."""
    observations = list(observations)
    controls = Controls(Tuning(**sections), judge, observations[0])
    return [(seen.t, finding) for seen in observations for finding in controls.update(seen)]


def misses_of(observations, **sections):
    observations = list(observations)
    controls = Controls(Tuning(**sections), JUDGE, observations[0])
    for seen in observations:
        controls.update(seen)
    return [(name, reason) for name, reason, _ in controls.switches.misses]
