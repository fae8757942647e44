"""What the encoder is taught to read in each region, from the Landmarker's model labels."""

from __future__ import annotations

import numpy as np

from mien.face.geometry import FACE_WIDTH, REGIONS, fit_head

# Mesh points and blendshapes, as (the person's left, their right).
POINTS = {
    "brow_inner": (336, 107),
    "brow_middle": (334, 105),
    "brow_outer": (300, 70),
    "eye_inner": (362, 133),
    "eye_outer": (263, 33),
    "upper_lid": (386, 159),
    "lower_lid": (374, 145),
    "nostril": (327, 98),
    "cheek": (425, 205),
    "lip_corner": (291, 61),
    "lip_top": (0, 0),
    "upper_lip": (13, 13),
    "lower_lip": (14, 14),
    "lip_bottom": (17, 17),
    "chin": (152, 152),
}
BLENDSHAPES = {
    "brow_down": (1, 2),
    "brow_inner_up": (3, 3),
    "brow_outer_up": (4, 5),
    "gaze_down": (11, 12),
    "squint": (19, 20),
    "wide": (21, 22),
    "jaw_open": (25, 25),
    "frown": (30, 31),
    "lower_lip_down": (34, 35),
    "press": (36, 37),
    "pucker": (38, 38),
    "lip_roll": (40, 40),
    "shrug": (42, 42),
    "smile": (44, 45),
    "stretch": (46, 47),
    "upper_lip_up": (48, 49),
}
TAUGHT = {
    "brow": "height brow_inner.x brow_inner.y brow_outer.y brow_down brow_inner_up brow_outer_up",
    "eye": "closure upper_lid.y lower_lid.y squint wide height brow_down gaze_down",
    "nose": "nostril.x nostril.y lip_top.y upper_lip_up brow_down",
    "cheek": "cheek.x cheek.y lip_corner.x lip_corner.y smile upper_lip_up squint",
    "mouth": "gap lip_corner.x lip_corner.y lip_top.y upper_lip.y lip_bottom.y curve jaw_open "
    "smile frown stretch press pucker upper_lip_up lower_lip_down lip_roll shrug",
    "chin": "chin.y lip_bottom.y jaw_open shrug frown",
}
NAMES = [TAUGHT[region.split("_")[-1]].split() for region in REGIONS]
WIDTH = max(map(len, NAMES))
USED = np.array([[column < len(names) for column in range(WIDTH)] for names in NAMES])
# The measures that move when a face is given other proportions.
BUILD = np.array(
    [
        [name == "height" or "." in name for name in [*names, *[""] * WIDTH][:WIDTH]]
        for names in NAMES
    ]
)
# Each of `Levels`: its measure, the regions whose mean it is, and others that help to read it.
LEVELS = {
    "left_eye_closure": ("closure", "left_eye", ""),
    "right_eye_closure": ("closure", "right_eye", ""),
    "left_brow_height": ("height", "left_brow", "left_eye"),
    "right_brow_height": ("height", "right_brow", "right_eye"),
    "mouth_gap": ("gap", "mouth", "chin"),
    "left_smile": ("smile", "left_cheek", "mouth"),
    "right_smile": ("smile", "right_cheek", "mouth"),
    "left_brow_down": ("brow_down", "left_brow", "left_eye nose"),
    "right_brow_down": ("brow_down", "right_brow", "right_eye nose"),
    "gaze_down": ("gaze_down", "left_eye right_eye", ""),
    "jaw_open": ("jaw_open", "mouth", "chin"),
    "pucker": ("pucker", "mouth", "chin left_cheek right_cheek"),
}
# Each eye's corners, and then three pairs of points across its lids.
LIDS = np.array(
    [
        [(362, 263), (386, 374), (385, 380), (387, 373)],
        [(133, 33), (159, 145), (158, 153), (160, 144)],
    ]
)
# Closure by the lids' gap over the eye's width. The blink blendshape is as high for a downward
# look as for a shut eye, and the gap is not.
GAPS, CLOSURES = (0.05, 0.08, 0.13, 0.38), (1.0, 0.92, 0.62, 0.0)
SQUEEZED_GAPS = (0.07, 0.11, 0.16, 0.38)  # the same where the cheeks are raised, which it misreads
SHUT = 0.9  # closure


def _one_side(face: np.ndarray, blendshapes: np.ndarray, side: int) -> dict[str, float]:
    values = {name: blendshapes[pair[side]] for name, pair in BLENDSHAPES.items()}
    for name, pair in POINTS.items():
        values[f"{name}.x"], values[f"{name}.y"] = abs(face[pair[side], 0]), face[pair[side], 1]
    eye_line = (values["eye_inner.y"] + values["eye_outer.y"]) / 2
    values["height"] = eye_line - (values["brow_inner.y"] + values["brow_middle.y"]) / 2
    values["gap"] = values["lower_lip.y"] - values["upper_lip.y"]
    values["curve"] = values["lip_corner.y"] - values["upper_lip.y"]
    return values


def _closure(mesh: np.ndarray, squint: float) -> float:
    """Of both eyes. Nobody winks in the data, so a difference is the teacher's error on a far eye
    or one behind glasses, and the eye that faces the camera has the greater say."""
    spans = mesh[LIDS[..., 0]] - mesh[LIDS[..., 1]]
    lengths = np.linalg.norm(spans, axis=-1)
    say = np.linalg.norm(spans[:, 0, :2], axis=-1) ** 4
    gap = np.average(lengths[:, 1:].mean(axis=1) / lengths[:, 0], weights=say)
    plain, squeezed = (np.interp(gap, gaps, CLOSURES) for gaps in (GAPS, SQUEEZED_GAPS))
    return float(np.interp(squint, (0.45, 0.65), (plain, squeezed)))


def measure(mesh: np.ndarray, blendshapes: np.ndarray) -> np.ndarray:
    """(9, WIDTH), in the head's own axes. Mirroring a face only swaps left and right rows."""
    head = fit_head(mesh)
    between_eyes = mesh[[*POINTS["eye_inner"], *POINTS["eye_outer"]]].mean(axis=0)
    face = (mesh - between_eyes) @ head.rotation / (head.scale * FACE_WIDTH)
    left, right = (_one_side(face, blendshapes, side) for side in (0, 1))
    left["closure"] = right["closure"] = _closure(mesh, (left["squint"] + right["squint"]) / 2)
    result = np.zeros(USED.shape, np.float32)
    for row, (region, names) in enumerate(zip(REGIONS, NAMES, strict=True)):
        sides = {"left": [left], "right": [right]}.get(region.split("_")[0], [left, right])
        result[row, : len(names)] = [sum(s[name] for s in sides) / len(sides) for name in names]
    return result


def regions(names: str) -> list[int]:
    return [REGIONS.index(name) for name in names.split()]


def read(measured: np.ndarray, measure: str, names: str) -> np.ndarray:
    """One measure's mean over the named regions, from (..., 9, WIDTH)."""
    own = regions(names)
    return np.asarray(measured[..., own, NAMES[own[0]].index(measure)].mean(axis=-1))


def levels(measured: np.ndarray) -> np.ndarray:
    """(..., len(LEVELS))."""
    return np.stack([read(measured, measure, own) for measure, own, _ in LEVELS.values()], -1)


def smile(measured: np.ndarray) -> np.ndarray:
    return read(measured, "smile", "mouth")


def closure(measured: np.ndarray) -> np.ndarray:
    return read(measured, "closure", "left_eye right_eye")
