"""Crops of the photographs in `faces/`, as they are and turned in three dimensions."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from mien.face import geometry
from mien.face.observation import Pose
from mien.face.rotation import to_rotation
from tools import cores, corpus
from tools.render.puppet import CAMERA_DISTANCE, Posture, Puppet
from tools.training import crops, measures
from tools.training.crops import CROP, MARGIN, Crops

# The teacher reads a turn short towards profile, and a rendered head has its true pose.
TURNED_PEOPLE, TURNS = 600, 10
WIDEST_YAW, WIDEST_PITCH = 72.0, 38.0  # degrees
TURNED_WIDTH = 90.0  # pixels
FACING = Pose(0.0, 0.0, 0.0)
DARK_GLASSES = 0.3  # the eyes' brightness, as a share of the cheeks'


def cut(data: Path, labels: Path, folder: Path) -> None:
    stored = dict(np.load(labels / "faces.npz"))
    rows = {number: row for row, number in enumerate(stored["frames"].tolist())}
    found = np.zeros(len(rows), CROP)
    found["frame"] = stored["frames"]
    for photograph, grey in corpus.photographs(data):
        if (row := rows.get(photograph.number)) is not None:
            crops.fill(found[row], grey, stored["meshes"][row], stored["blendshapes"][row])
    np.save(folder / "faces.npy", found)
    chosen = set(for_training(found[are_plain(found)])["frame"][:TURNED_PEOPLE].tolist())
    jobs = [
        (found[row := rows[photograph.number]], grey, stored["meshes"][row])
        for photograph, grey in corpus.photographs(data)
        if photograph.number in chosen
    ]
    np.save(folder / "turned.npy", np.stack(cores.each(lambda job: _turn(*job), jobs)))


def load(folder: Path) -> np.ndarray:
    """A CROP of each photograph in which the teacher found a face. `frame` is its number."""
    return np.asarray(np.load(folder / "faces.npy"))


def for_training(found: np.ndarray) -> np.ndarray:
    return found[found["frame"] % corpus.FOLDS != 0]


def brightness(found: np.ndarray, region: str) -> np.ndarray:
    left, top, right, bottom = np.add(geometry.REGION_BOXES[region], MARGIN)
    return np.asarray(found["image"][:, top:bottom, left:right].mean(axis=(1, 2)))


def eye_brightness(found: np.ndarray) -> np.ndarray:
    """Of the brighter eye, as a share of the skin's."""
    eyes = np.maximum(brightness(found, "left_eye"), brightness(found, "right_eye"))
    return np.asarray(eyes / (brightness(found, "nose") + 1))


def are_plain(found: np.ndarray) -> np.ndarray:
    """Facing the camera, bright enough, and with the eyes in sight."""
    is_frontal = np.linalg.norm(found["tilt"], axis=1) < 18
    return np.asarray(is_frontal & (brightness(found, "nose") > 50) & (eye_brightness(found) > 0.5))


def are_resting(found: np.ndarray, smile: float) -> np.ndarray:
    """With lips together and eyes open, by the teacher."""
    measured = found["measures"]
    lips_together = measures.read(measured, "gap", "mouth") < 0.02
    return (measures.smile(measured) < smile) & lips_together & (measures.closure(measured) < 0.45)


def _turn(crop: np.void, grey: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    rng, turned = np.random.default_rng(int(crop["frame"])), np.full(TURNS, crop)
    puppet = Puppet(mesh.astype(float), TURNED_WIDTH, (288, 240))
    puppet.dress(grey)
    for own in turned[1:]:
        yaw, pitch = rng.uniform(-1, 1, 2) * (WIDEST_YAW, WIDEST_PITCH) * rng.choice([0.4, 1, 1], 2)
        posture = Posture(yaw, pitch)
        rotation = to_rotation(puppet.true_pose(posture, FACING))
        nearer = CAMERA_DISTANCE / (CAMERA_DISTANCE + 0.65 * (1 - rotation[2, 2]))
        scale = nearer * TURNED_WIDTH / geometry.FACE_WIDTH
        # The patch's plane lies a little in front of the eyes, about which the puppet is placed.
        centre = puppet.face_centre(posture, FACING) - 4 * scale * rotation[:2, 2]
        crops.aim(own, puppet.draw(posture, FACING), geometry.HeadFit(rotation, scale, centre))
    return turned


def turned(folder: Path) -> np.ndarray:
    """(people, TURNS) of CROP, each row beginning with the photograph as it is."""
    return np.asarray(np.load(folder / "turned.npy"))


def as_clips(rows: np.ndarray, collection: str) -> list[Crops]:
    return [
        Crops(corpus.Recording(Path(), collection, str(row["frame"][0]), "neutral"), row)
        for row in rows
    ]
