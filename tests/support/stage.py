"""Real faces, placed and turned at will in front of a made-up wall."""

from functools import cache

import cv2
import numpy as np
import skimage.data

from mien import assets
from mien.face.detector import Detector
from mien.face.mesh import Mesh
from mien.face.observation import Pose
from tools.evaluation.presence import pasted
from tools.render import moves
from tools.render.film import film, masked
from tools.render.puppet import Puppet, find_mesh
from tools.replays import read


@cache
def networks():
    return Detector(), Mesh()


@cache
def portrait(who):
    """The picture and the mesh of the sample clip's "man" or of the "astronaut"."""
    if who == "man":
        grey = next(read(assets.fetch("single_face.mp4"))).image
    else:
        grey = cv2.cvtColor(skimage.data.astronaut()[:256, 96:352], cv2.COLOR_RGB2GRAY)
    return grey, find_mesh(grey, *networks())


@cache
def wall(seed=0, size=(640, 480)):
    blotches = np.random.default_rng(seed).integers(40, 200, (12, 16), np.uint8)
    return cv2.resize(blotches, size, interpolation=cv2.INTER_CUBIC)


def staged(*faces, room=None):
    """A frame with each (who, x, y, width) in it, the last in front."""
    frame = wall() if room is None else room
    for who, x, y, width in faces:
        frame = pasted(frame, *portrait(who), np.array([x, y], float), width)
    return frame


def swaying(*faces, room=None, posters=()):
    """A function of the frame's number: the faces sway by a pixel or two, as live ones do."""
    behind = staged(*posters, room=room)
    steps = [
        staged(*((who, x + 0.7 * k, y, width) for who, x, y, width in faces), room=behind)
        for k in range(3)
    ]
    return lambda index: steps[(0, 1, 2, 1)[index % 4]]


def performance(path, mask=False, view=(0, 0, 0)):
    """The man's head along a path, at 30 fps after a second's rest: frames with the true pose."""
    rng = np.random.default_rng(0)
    picture, points = portrait("man")
    picture = masked(picture, points, rng) if mask else picture
    path = np.vstack([moves.still(1).path, path, moves.still(0.5).path])
    return list(film(Puppet(points, 100), [picture], path, Pose(*view), rng))
