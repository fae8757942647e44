"""A large store of augmented patches, in groups that share a person, a look and a rest."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from mien.events import CLASSES
from mien.face.geometry import MIRRORED_REGIONS, PATCH, REGIONS
from tools import cores
from tools.corpus import FOLDS
from tools.training import augment, measures, occluders
from tools.training.crops import MARGIN, Crops

# A group is the clip's start, a resting frame from another of the person's clips, and three more.
GROUP = 5
SHARES = {"pedfe": 0.74, "speech": 0.14, "portraits": 0.12}
OCCLUDERS_A_FOLD = 2500
SHARD = 500  # groups with a seed of their own
EYES = measures.LEVEL_REGIONS[:2]
SAMPLE = np.dtype(
    [
        ("clip", np.int32),
        ("frame", np.int32),
        ("fold", np.int8),
        ("label", np.int8),
        ("mirrored", bool),
        ("resting", bool),
        ("strength", np.float32),
        ("trust", np.float32),
        ("coverage", np.float32, len(REGIONS)),
        ("error", np.float32, 6),
        ("measures", np.float32, measures.USED.shape),
    ]
)


def _faceless_parts(portrait: Path) -> list[np.ndarray]:
    """Hair, and neck with shoulders: real skin and texture for occluders."""
    grey = cv2.imread(str(portrait), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    grey = cv2.resize(grey, (320, 320), interpolation=cv2.INTER_AREA)
    return [grey[25:95, 95:225], grey[245:, 80:240]]


def _at_rest(clips: list[Crops]) -> tuple[np.ndarray, np.ndarray]:
    """One person's usual shape and measures."""
    shapes = np.concatenate([clip.shapes[clip.resting] for clip in clips])
    measured = np.concatenate([clip.measures[clip.resting] for clip in clips])
    return np.median(shapes, axis=0), np.median(measured, axis=0)


class _Props:
    """Donors and occluders from one fold's people, so that a fold can be left out whole."""

    def __init__(self, rng: Generator, clips: list[Crops]) -> None:
        portraits = [clip for clip in clips if clip.recording.collection == "portraits"]
        self.donors = [(clip.images[0], clip.shapes[0]) for clip in portraits]
        # So that skin does not tell which collection a frame is from, and hence its class.
        sitters = {c.recording.person: c for c in clips if c.recording.clear and c.resting[0]}
        for clip in sitters.values():
            wearer = clip.images[0], clip.shapes[0]
            disguise = augment.Disguise.fit(rng, wearer, self.donors[rng.integers(len(portraits))])
            face = disguise.apply(*wearer, fill=True)
            self.donors.append((cv2.convertScaleAbs(face, alpha=100), clip.shapes[0]))
        self.photos = [part for clip in portraits for part in _faceless_parts(clip.recording.path)]
        self.occluders = [occluders.draw(rng, self.photos) for _ in range(OCCLUDERS_A_FOLD)]


class _Maker:
    def __init__(self, rng: Generator, clips: list[Crops]) -> None:
        self.rng, self._clips = rng, clips
        self._props = [
            _Props(rng, [clip for clip in clips if clip.recording.fold == fold])
            for fold in range(FOLDS)
        ]
        self._rests = defaultdict(list)
        for number, clip in enumerate(clips):
            if clip.resting.any():
                self._rests[clip.recording.collection, clip.recording.person].append(number)
        self._builds = {
            person: _at_rest([clips[number] for number in numbers])
            for person, numbers in self._rests.items()
        }
        self._builds_by_fold = defaultdict(list)
        for person, numbers in self._rests.items():
            self._builds_by_fold[clips[numbers[0]].recording.fold].append(self._builds[person])

    def _rebuild(self, clip: Crops) -> tuple[np.ndarray, np.ndarray]:
        """Shifts towards another person's proportions, and what they add to the measures."""
        shape, measured = self._builds[clip.recording.collection, clip.recording.person]
        others = self._builds_by_fold[clip.recording.fold]
        other_shape, other_measured = others[self.rng.integers(len(others))]
        share = self.rng.uniform(-0.3, 1.1)
        shifts = augment.shifts(shape, shape + share * (other_shape - shape), reach=6)
        return shifts, share * (other_measured - measured) * measures.BUILD

    def _frames(self, number: int) -> list[tuple[int, int]]:
        rng, clip = self.rng, self._clips[number]
        others = self._rests[clip.recording.collection, clip.recording.person]
        other = others[rng.integers(len(others))]
        calm = self._clips[other].resting + 1e-9
        shut = clip.measures[:, EYES, 0].mean(axis=1) > 0.75
        wanted = (0.35 + clip.strength) * (1 + shut)
        chosen = rng.choice(len(wanted), GROUP - 2, p=wanted / wanted.sum())
        start, rest = (number, 0), (other, int(rng.choice(len(calm), p=calm / calm.sum())))
        return [start, rest, *((number, int(frame)) for frame in chosen)]

    def _wink(self, clip: Crops, face: np.ndarray, measured: np.ndarray) -> None:
        """Give one eye the lids of the clip's deepest blink: the data has no winks of its own."""
        side = int(self.rng.integers(2))
        blink = int(clip.measures[:, EYES[side], 0].argmax())
        if clip.measures[blink, EYES[side], 0] > 0.7:
            y, x = np.ogrid[: len(face), : len(face)]
            distance = np.hypot((x - MARGIN - (65, 30)[side]) / 16, (y - MARGIN - 28) / 9)
            face += (augment.relative(clip.images[blink]) - face) * np.clip(4 - 4 * distance, 0, 1)
            measured[EYES[side]] = clip.measures[blink, EYES[side]]

    def _hide(self, scene: np.ndarray, props: _Props, chance: float) -> tuple[np.ndarray, ...]:
        rng, roll = self.rng, self.rng.random()
        if roll > chance:
            return scene, np.zeros(len(REGIONS))
        if roll < 0.03 * chance:
            return occluders.surface(rng, props.photos), np.ones(len(REGIONS))
        occluder = props.occluders[rng.integers(OCCLUDERS_A_FOLD)]
        move: np.ndarray = cv2.getRotationMatrix2D(
            (47.5, 47.5), rng.normal(0, 3), 1 + rng.normal(0, 0.03)
        )
        move[:, 2] += rng.normal(0, 1.5, 2)
        occluder = cv2.warpAffine(occluder, move, (PATCH, PATCH), borderMode=cv2.BORDER_REPLICATE)
        return augment.occlude(rng, scene, occluder), augment.coverage(occluder[..., 1])

    def fill(self, number: int, patches: np.ndarray, samples: np.ndarray) -> None:
        rng, first = self.rng, self._clips[number]
        props = self._props[first.recording.fold]
        donor = props.donors[rng.integers(len(props.donors))]
        frames, (build, rebuilt) = self._frames(number), self._rebuild(first)
        index, frame = frames[0 if first.resting[0] else 1]
        wearer = self._clips[index].images[frame], self._clips[index].shapes[frame]
        disguise = augment.Disguise.fit(rng, wearer, donor)
        look, setting = augment.Look(rng, build), augment.Setting.draw(rng)
        cut = first.recording.collection == "pedfe" or rng.random() < 0.7
        offset = augment.misplacement(rng, 0.7)
        for slot, (index, frame) in enumerate(frames):
            clip, recording = self._clips[index], self._clips[index].recording
            face = disguise.apply(clip.images[frame], clip.shapes[frame], fill=cut)
            measured = clip.measures[frame] + rebuilt
            if slot and rng.random() < 0.08:
                self._wink(clip, face, measured)
            if slot and rng.random() < 0.25:
                setting = augment.Setting.draw(rng)
            error = offset + augment.misplacement(rng, 3 if slot and rng.random() < 0.17 else 0.6)
            scene = look.pose(face, setting, error)
            scene, covered = self._hide(scene, props, 0.45 if slot else 0.05)
            patches[slot] = look.photograph(rng, scene)
            samples[slot] = (
                index,
                frame,
                recording.fold,
                CLASSES.index(recording.label),
                look.mirrored,
                clip.resting[frame],
                clip.strength[frame],
                recording.hit_rate,
                covered,
                error.ravel(),
                measured[MIRRORED_REGIONS] if look.mirrored else measured,
            )


def _chances(clips: list[Crops]) -> np.ndarray:
    """Each collection gets its share; within speech, no one speaker dominates."""
    recordings = [clip.recording for clip in clips]
    counts = Counter(r.person for r in recordings if r.collection == "speech")
    chances = np.array(
        [counts[r.person] ** -0.75 if r.collection == "speech" else 1.0 for r in recordings]
    )
    for collection, share in SHARES.items():
        members = np.array([r.collection == collection for r in recordings])
        chances[members] *= share / chances[members].sum()
    return np.asarray(chances / chances.sum())


def build(clips: list[Crops], groups: int, seed: int, folder: Path) -> None:
    """On every core, with the same result on any number of them."""
    folder.mkdir(parents=True, exist_ok=True)
    shape = (groups, GROUP, PATCH, PATCH)
    patches = np.lib.format.open_memmap(folder / "patches.npy", "w+", np.uint8, shape)
    maker, chances = _Maker(np.random.default_rng(seed), clips), _chances(clips)

    def fill_shard(start: int) -> np.ndarray:
        rows, maker.rng = patches[start : start + SHARD], np.random.default_rng([seed, 1, start])
        samples = np.zeros(rows.shape[:2], SAMPLE)
        for group, clip in enumerate(maker.rng.choice(len(clips), len(rows), p=chances)):
            maker.fill(clip, rows[group], samples[group])
        return samples

    samples = cores.each(fill_shard, range(0, groups, SHARD))
    patches.flush()
    np.save(folder / "samples.npy", np.concatenate(samples))


def load(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Patches (groups, GROUP, PATCH, PATCH), and a SAMPLE for each."""
    return np.load(folder / "patches.npy", mmap_mode="r"), np.load(folder / "samples.npy")
