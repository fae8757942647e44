"""Large stores of augmented patches, in groups that share a person, a look and a rest."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mien.events import NEUTRAL
from mien.face.geometry import MIRRORED_REGIONS, PATCH, REGIONS
from mien.face.observation import MOTION_PARAMETERS
from tools import cores, corpus
from tools.training import augment, composites, measures, occluders, photographs
from tools.training.crops import CROP, SIDE, Crops
from tools.training.measures import SHUT

# A group is the clip's start, a resting frame from another of the person's clips, and three more.
GROUP = 5
SHARES = {"pedfe": 0.66, "talk": 0.2, "speech": 0.08, "portraits": 0.06}
OCCLUDERS = 6000
SHARD = 500  # groups with a seed of their own
SAMPLE = np.dtype(
    [
        ("clip", np.int32),
        ("person", np.int32),  # among the filmed; -1 for a photograph
        ("fold", np.int8),
        ("label", np.int8),
        ("posed", bool),
        ("resting", bool),
        ("strength", np.float32),
        ("trust", np.float32),
        ("sure", np.float32),
        ("coverage", np.float32, len(REGIONS)),
        ("error", np.float32, 6),
        *((name, CROP[name]) for name in ("tilt", "measures", "travel")),
    ]
)
_MIRRORED_SIGNS = np.array([-1 if p in ("a0", "a2", "a4", "p0") else 1 for p in MOTION_PARAMETERS])
_EYES = measures.regions("left_eye right_eye")


class Bank(NamedTuple):
    patches: np.ndarray  # (groups, GROUP, PATCH, PATCH)
    samples: np.ndarray  # (groups, GROUP) of SAMPLE

    @classmethod
    def load(cls, folder: Path) -> Bank:
        return cls(np.load(folder / "patches.npy", mmap_mode="r"), np.load(folder / "samples.npy"))


def _faceless_parts(portrait: Path) -> list[np.ndarray]:
    """Hair, and neck with shoulders: real skin and texture for occluders."""
    grey = cv2.imread(str(portrait), cv2.IMREAD_GRAYSCALE)
    assert grey is not None
    grey = cv2.resize(grey, (320, 320), interpolation=cv2.INTER_AREA)
    return [grey[25:95, 95:225], grey[245:, 80:240]]


class Studio:
    """Photographs a group of faces, in changing poses and light and behind occluders."""

    def __init__(
        self, data: Path, found: np.ndarray, seed: int, fine: float, unrest: float = 1.0
    ) -> None:
        """`fine` is the share of good cameras, and brings more of what needs their detail.
        `unrest` scales the chances that pose, light and placement change within a group."""
        rng, self.fine, self._unrest = np.random.default_rng(seed), fine, unrest
        portraits = corpus.portraits(data)[::2]
        self._photos = [part for portrait in portraits for part in _faceless_parts(portrait.path)]
        hands = list(map(occluders.cut_hand, corpus.hands(data, held_out=False)))
        self._occluders = [
            occluders.hand_at_mouth(rng, hands)
            if rng.random() < 0.12 + 0.23 * fine
            else occluders.draw(rng, self._photos, hands, found["image"])
            for _ in range(OCCLUDERS)
        ]

    def shoot(
        self, rng: Generator, faces: list[np.ndarray], build: np.ndarray, samples: np.ndarray
    ) -> np.ndarray:
        """The patches. `samples` describe the faces, and are brought up to date."""
        is_still = samples["person"][0] < 0
        look, camera = (
            augment.Look(rng, build, 0.25 if is_still else 0.5),
            augment.Camera(rng, rng.random() < self.fine),
        )
        turning = float(np.hypot(*samples["tilt"].T).max() < 25) * (0.6 if is_still else 1)
        setting, offset = augment.Setting.draw(rng, turning), augment.misplacement(rng, 0.7)
        if look.mirrored:
            samples["tilt"] *= (-1, 1)
            for name in ("coverage", "measures", "travel"):
                samples[name] = samples[name][:, MIRRORED_REGIONS]
            samples["travel"] *= _MIRRORED_SIGNS
        patches = []
        for slot, (face, sample) in enumerate(zip(faces, samples, strict=True)):
            if slot and rng.random() < (0.5 if is_still else 0.25) * self._unrest**2:
                setting = augment.Setting.draw(rng, turning)
            slips = np.multiply([0.14, 0.03], self._unrest**2)
            slip = rng.choice([0.6, 2.5, 5], p=[1 - slips.sum(), *slips]) if slot else 0.6
            error = offset + augment.misplacement(rng, slip)
            if slot and rng.random() < (0.06 if is_still else 0.015):
                error = error + augment.squeeze(rng)
            if slot and is_still and rng.random() < 0.04:
                error, sample["coverage"] = augment.elsewhere(rng), 1
            scene, covered = self._hide(rng, look.pose(face, setting, error), slot, is_still)
            patches.append(camera.photograph(rng, scene))
            sample["coverage"] = np.maximum(sample["coverage"], covered)
            sample["error"] = error.ravel()
            sample["tilt"] = augment.added_tilt(sample["tilt"], setting.turn)
        return np.array(patches)

    def _hide(
        self, rng: Generator, scene: np.ndarray, slot: int, is_still: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        roll = rng.random() / (0.05 if slot == 0 else 0.35 if is_still else 0.42)
        if roll > 1:
            return scene, np.zeros(len(REGIONS))
        if roll < (0.1 if is_still else 0.04):
            other = occluders.surface(rng, self._photos) if roll < 0.04 else occluders.beast(rng)
            return other, np.ones(len(REGIONS))
        occluder = self._occluders[rng.integers(OCCLUDERS)]
        move: np.ndarray = cv2.getRotationMatrix2D(
            (47.5, 47.5), rng.normal(0, 3), 1 + rng.normal(0, 0.03)
        )
        move[:, 2] += rng.normal(0, 1.5, 2)
        occluder = cv2.warpAffine(occluder, move, (PATCH, PATCH), borderMode=cv2.BORDER_REPLICATE)
        occluder = occluders.smeared(rng, occluder) if rng.random() < 0.2 else occluder
        return augment.occlude(rng, scene, occluder), augment.coverage(occluder[..., 1])


def _describe(samples: np.ndarray, picks: list[tuple[Crops, int]], crops: np.ndarray) -> None:
    for name in ("label", "resting", "strength", "sure"):
        samples[name] = [getattr(clip, name)[frame] for clip, frame in picks]
    samples["trust"] = [clip.recording.hit_rate for clip, _ in picks]
    samples["posed"] = [clip.recording.posed for clip, _ in picks]
    for name in ("tilt", "measures", "travel"):
        samples[name] = crops[name]


class Stills:
    """Groups of one photograph, or of one rendered head in several poses."""

    def __init__(self, studio: Studio, found: np.ndarray, turned: np.ndarray) -> None:
        self._studio = studio
        self._clips = photographs.as_clips(found[:, None], "faces")
        self._clips += photographs.as_clips(turned, "turned")
        measured = found["measures"]
        rare = (
            measures.closure(measured) > 0.55,
            measures.read(measured, "gap", "mouth") > 0.13,
            measures.read(measured, "pucker", "mouth") > 0.6,
            abs(found["tilt"][:, 1]) > 22,
        )
        self.chances = np.concatenate([1 + np.sum(rare, axis=0), np.full(len(turned), 6)])
        plain = found[photographs.are_plain(found)]
        closure = measures.closure(plain["measures"])
        self._eyes = plain[closure > SHUT], plain[closure > 0.45], plain

    def _with_other_eyes(self, rng: Generator, crop: np.ndarray) -> np.ndarray:
        """Mostly shut ones. Some are open, or the seam would tell."""
        donors = self._eyes[rng.choice(3, p=(0.55, 0.15, 0.3))]
        donor = donors[rng.integers(len(donors))]
        for side in ((0,), (1,), (0, 1))[rng.integers(3)]:
            crop = composites.with_eye(rng, crop, donor, side)
        return crop

    def fill(self, rng: Generator, number: int, samples: np.ndarray) -> np.ndarray:
        clip = self._clips[number]
        frames = rng.integers(len(clip.frames), size=GROUP) * (np.arange(GROUP) > 0)
        crops = clip.frames[frames]
        has_dark_glasses = photographs.eye_brightness(crops[:1]) < photographs.DARK_GLASSES
        for slot in range(1, GROUP):
            if rng.random() < 0.2 and np.hypot(*crops["tilt"][slot]) < 35 and not has_dark_glasses:
                crops[slot] = self._with_other_eyes(rng, crops[slot])
        _describe(samples, [(clip, frame) for frame in frames], crops)
        samples["clip"], samples["person"], samples["fold"] = number, -1, -1
        if has_dark_glasses:
            samples["coverage"][:, _EYES] = 1
        faces = [augment.relative(image) for image in crops["image"]]
        return self._studio.shoot(rng, faces, np.zeros((SIDE, SIDE, 2), np.float32), samples)


class Films:
    """Groups from the clips. Each face is made over into one from the photographs, so that no
    class can be told by its source, its people's age or its backdrop."""

    def __init__(self, studio: Studio, clips: list[Crops], found: np.ndarray) -> None:
        self._studio = studio
        self._donors = found[photographs.are_plain(found) & photographs.are_resting(found, 0.25)]
        self._rests = defaultdict(list)
        for clip in clips:
            if clip.resting.any():
                self._rests[clip.recording.collection, clip.recording.person].append(clip)
        self._people = list(self._rests)
        self._shut = defaultdict[int, list](
            list
        )  # by fold, so that no fold's eyes reach its own model
        for clip in clips:
            is_shut = measures.closure(clip.frames["measures"]) > SHUT
            self._shut[clip.recording.fold] += list(clip.frames[is_shut][:4])
        self._clips = [c for c in clips if self._person(c) in self._people]
        self.chances = _chances([clip.recording for clip in self._clips])

    @staticmethod
    def _person(clip: Crops) -> tuple[str, str]:
        return clip.recording.collection, clip.recording.person

    def _pick(self, rng: Generator, clip: Crops) -> list[tuple[Crops, int]]:
        others = self._rests[self._person(clip)]
        other, measured = others[rng.integers(len(others))], clip.frames["measures"]
        wanted, start = 0.35 + clip.strength, 0
        if clip.recording.collection in ("talk", "speech"):  # it may be met at any moment
            start = int(rng.integers(len(measured)))
            oddness = abs(measured - measured.mean(0)) / (measured.std(0) + 1e-4)
            wanted = oddness.sum(axis=(1, 2)).astype(float) ** 2
        wanted = wanted * (1 + (measures.closure(measured) > SHUT))
        chosen = rng.choice(len(wanted), GROUP - 2, p=wanted / wanted.sum())
        rest = other, int(rng.choice(np.flatnonzero(other.resting)))
        return [(clip, start), rest, *((clip, int(frame)) for frame in chosen)]

    def _compose(
        self, rng: Generator, clip: Crops, crops: np.ndarray, samples: np.ndarray
    ) -> list[int]:
        """Swap some frames for composites. Returns the slots that became switches."""
        closure = measures.closure(clip.frames["measures"])
        shut = clip.frames[closure.argmax()] if closure.max() > SHUT else None
        switches = []
        for slot in range(2, GROUP):
            roll, sample = rng.random(), samples[slot]
            is_apex = samples["resting"][0] and sample["strength"] > 0.6
            if roll < 0.08:
                others = self._shut[clip.recording.fold]
                eye = others[rng.integers(len(others))] if shut is None or roll < 0.03 else shut
                crops[slot] = composites.wink(rng, crops[0], crops[slot], eye)
                sample["sure"] *= sample["resting"]
            elif roll < 0.14 and is_apex:
                crops[slot], sample["sure"] = composites.one_sided(rng, crops[0], crops[slot]), 0
            elif roll > 0.8 and is_apex:
                part = composites.switch(rng, clip.recording.label, crops[0], crops[slot], shut)
                if part is not None:
                    crops[slot] = part
                    sample["label"], sample["resting"], sample["strength"] = NEUTRAL, True, 0
                    switches.append(slot)
        samples["measures"], samples["travel"] = crops["measures"], crops["travel"]
        return switches

    def fill(self, rng: Generator, number: int, samples: np.ndarray) -> np.ndarray:
        clip, donor = self._clips[number], self._donors[rng.integers(len(self._donors))]
        picks = self._pick(rng, clip)
        crops = np.array([own.frames[frame] for own, frame in picks])
        _describe(samples, picks, crops)
        samples["clip"], samples["fold"] = number, clip.recording.fold
        samples["person"] = self._people.index(self._person(clip))
        switches = self._compose(rng, clip, crops, samples)
        wearer = crops[0 if samples["resting"][0] else 1]
        faces_of = ((crop["image"], crop["shape"]) for crop in (wearer, donor))
        disguise = augment.Disguise.fit(rng, 0.8 - 0.3 * self._studio.fine, *faces_of)
        cut = clip.recording.collection == "pedfe" or rng.random() < 0.7
        faces = [disguise.apply(crop["image"], crop["shape"], fill=cut) for crop in crops]
        shape, share = wearer["shape"], rng.uniform(0, 1.1)
        build = augment.shifts(shape, shape + share * (donor["shape"] - shape), reach=6)
        samples["measures"] += share * (donor["measures"] - wearer["measures"]) * measures.BUILD
        samples["tilt"] += share * (donor["tilt"] - wearer["tilt"])
        patches = self._studio.shoot(rng, faces, build, samples)
        # With the rest of the face hidden, a switch cannot be told from an expression.
        samples["sure"][switches] *= samples["coverage"][switches].max(axis=1) < 0.5
        return patches


def _chances(recordings: list[corpus.Recording]) -> np.ndarray:
    """Each collection gets its share; among the talkers, no one dominates."""
    counts = Counter(r.person for r in recordings if r.collection in ("speech", "talk"))
    chances = np.array([counts.get(r.person, 1) ** -0.75 for r in recordings])
    chances *= [1.5 if r.collection == "pedfe" and r.posed else 1 for r in recordings]
    for collection, share in SHARES.items():
        members = np.array([r.collection == collection for r in recordings])
        chances[members] *= share / chances[members].sum()
    return chances


def build(maker: Stills | Films, groups: int, seed: int, folder: Path) -> None:
    """On every core, with the same result on any number of them."""
    shape = groups, GROUP, PATCH, PATCH
    patches = np.lib.format.open_memmap(folder / "patches.npy", "w+", np.uint8, shape)
    # Evenly through the chances, so that no one is left out by luck.
    ends = np.cumsum(maker.chances) / np.sum(maker.chances)
    numbers = np.searchsorted(ends, np.random.default_rng(seed).permutation(groups) / groups)

    def fill_shard(start: int) -> np.ndarray:
        rows, rng = patches[start : start + SHARD], np.random.default_rng([seed, 1, start])
        samples = np.zeros(rows.shape[:2], SAMPLE)
        for group, number in enumerate(numbers[start : start + SHARD]):
            rows[group] = maker.fill(rng, number, samples[group])
        return samples

    samples = cores.each(fill_shard, range(0, groups, SHARD))
    patches.flush()
    np.save(folder / "samples.npy", np.concatenate(samples))
