"""Are real faces live at once, and posters never? python -m tools.evaluation.liveness DATA"""

from __future__ import annotations

import argparse
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from mien.face.detector import Detector
from mien.face.mesh import Mesh
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from mien.source.frame import Frame
from tools import corpus
from tools.evaluation.presence import DEADLINE, pasted
from tools.render.puppet import find_mesh
from tools.replays import read, share

FPS, SECONDS = 15, 4
# From a picture, the poster's centre in it and a random source, to the picture at each time.
Disturbance = Callable[[np.ndarray, np.ndarray, np.random.Generator], Callable[[float], np.ndarray]]


def lights(picture: np.ndarray, _: np.ndarray, rng: np.random.Generator) -> Callable:
    """Off and on, from another side each time, with an exposure that overshoots and settles."""
    ramp = np.linspace(-1, 1, picture.shape[1], dtype=np.float32)
    slopes, gammas = rng.uniform(-0.6, 0.6, 7), rng.uniform(0.7, 1.4, 7)
    night = rng.choice([0.02, 0.3])

    def at(t: float) -> np.ndarray:
        turn, phase = divmod(t, 1.6)
        k = int(turn) % len(slopes)
        gain = night if phase < 0.4 else 1 + 0.9 * math.exp((0.4 - phase) / 0.25)
        toned = cv2.LUT(picture, (255 * np.linspace(0, 1, 256) ** gammas[k]).astype(np.float32))
        return toned * (gain * (1 + slopes[k] * ramp))

    return at


def passer_by(picture: np.ndarray, centre: np.ndarray, rng: np.random.Generator) -> Callable:
    """A patterned coat crosses the poster, or only its lower part, behind its own shadow."""
    height, width = picture.shape
    pattern = rng.normal(rng.uniform(40, 200), rng.uniform(5, 50), (height // 12, width // 12))
    coat = cv2.resize(pattern.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    speed, half, top = rng.uniform(60, 400), rng.uniform(25, 110), rng.choice([0, centre[1]])
    columns, below = np.arange(width, dtype=np.float32), np.arange(height)[:, None] > top

    def at(t: float) -> np.ndarray:
        x = centre[0] + speed * (t % SECONDS - SECONDS / 2)
        shadow = 1 - 0.4 * np.clip((half - abs(columns - x - 60)) / 15, 0, 1)
        covered = (abs(columns - x) < half) & below
        return np.where(covered, np.roll(coat, round(x), axis=1), picture * shadow)

    return at


def lamp_bands(picture: np.ndarray, _: np.ndarray, __: np.random.Generator) -> Callable:
    rows = np.linspace(0, 3, len(picture), dtype=np.float32)[:, None]
    return lambda t: picture * (0.9 + 0.1 * np.sin(2 * np.pi * (rows + 1.4 * t)))


def shaking(picture: np.ndarray, _: np.ndarray, rng: np.random.Generator) -> Callable:
    """The camera's, from a tremor to a knock."""
    size, pixels = picture.shape[::-1], math.exp(rng.uniform(-1.5, 2))
    rates = rng.uniform(0.3, 3, 3)

    def at(t: float) -> np.ndarray:
        x, y, roll = pixels * np.sin(2 * np.pi * rates * t)
        affine = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), roll / 15, 1)
        affine[:, 2] += x, y
        return cv2.warpAffine(picture, affine, size, borderMode=cv2.BORDER_REPLICATE)

    return at


def focusing(picture: np.ndarray, _: np.ndarray, rng: np.random.Generator) -> Callable:
    most = rng.uniform(0.8, 2.5)
    return lambda t: cv2.GaussianBlur(picture, (0, 0), 0.2 + most * math.sin(2 * t) ** 2)


def dim_and_compressed(picture: np.ndarray, _: np.ndarray, rng: np.random.Generator) -> Callable:
    dim, grain = picture * np.float32(rng.uniform(0.25, 0.7)), _Grain(picture.shape, rng)
    noise, quality = rng.uniform(3, 9), [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))]
    return lambda _: cv2.imdecode(cv2.imencode(".jpg", grain.on(dim, noise), quality)[1], 0)


DISTURBANCES: list[Disturbance] = [
    lights,
    passer_by,
    lamp_bands,
    shaking,
    focusing,
    dim_and_compressed,
]


class _Grain:
    def __init__(self, shape: tuple[int, ...], rng: np.random.Generator) -> None:
        self._rng, self._noise = rng, rng.standard_normal(np.add(shape, 64), np.float32)

    def on(self, picture: np.ndarray, sigma: float) -> np.ndarray:
        (top, left), (height, width) = self._rng.integers(64, size=2), picture.shape
        noise = self._noise[top : top + height, left : left + width]
        return cv2.addWeighted(picture, 1, noise, sigma, 0, dtype=cv2.CV_8U)


def filmed(
    picture_at: Callable[[float], np.ndarray], seconds: float, rng: np.random.Generator
) -> Iterator[Frame]:
    """With a sensor's noise."""
    grain = _Grain(picture_at(0).shape, rng)
    for t in np.arange(0, seconds, 1 / FPS).tolist():
        yield Frame(grain.on(picture_at(t), 2), t)


def streamed(picture: np.ndarray, kilobits: int, seconds: float = 6) -> Iterator[Frame]:
    """A noisy still picture through H.264, which fills in its detail by degrees."""
    rate, grain = f"{kilobits}k", _Grain(picture.shape, np.random.default_rng(0))
    options = {"preset": "veryfast", "tune": "zerolatency", "profile": "baseline", "g": "30"}
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    options |= {"b": rate, "maxrate": rate, "bufsize": rate, "threads": "1"}
    encoder.options = {**options}
    encoder.height, encoder.width = picture.shape
    encoder.pix_fmt, encoder.framerate, encoder.time_base = (
        "yuv420p",
        Fraction(FPS),
        Fraction(1, FPS),
    )
    for number in range(round(seconds * FPS)):
        frame = av.VideoFrame.from_ndarray(grain.on(picture, 3), "gray").reformat(format="yuv420p")
        frame.pts = number
        for packet in encoder.encode(frame):
            for shown in decoder.decode(packet):
                yield Frame(shown.to_ndarray(format="gray"), number / FPS)


def time_to_live(scene: Scene, frames: Iterable[Frame]) -> float:
    scene.reset()
    return next((t for image, t in frames if scene.update(image, t)), math.inf)


def _prompt(name: str, seconds: list[float]) -> str:
    prompt = share(sum(delay <= DEADLINE for delay in seconds), len(seconds))
    return f"{name}: live within {DEADLINE} s {prompt}, median {np.median(seconds):.2f} s"


def real_faces(data: Path, scene: Scene, count: int) -> Iterator[str]:
    for name, clips in (("pedfe", corpus.pedfe), ("talk", corpus.talk), ("speech", corpus.speech)):
        recordings = clips(data)
        chosen = recordings[:: max(1, len(recordings) // count)]
        yield _prompt(name, [time_to_live(scene, read(own.path)) for own in chosen])


def posters(data: Path, count: int) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
    """Each draws its own face, 60 to 160 px wide, at a given centre in a real room."""
    room = cv2.resize(next(read(data / "everyday/room.mp4")).image, (640, 480))
    networks, widths = (Detector(), Mesh()), np.geomspace(60, 160, count)
    for recording, width in zip(itertools.cycle(corpus.portraits(data)[::3]), widths):
        portrait = next(read(recording.path)).image
        points = find_mesh(portrait, *networks)
        yield partial(pasted, room, portrait, points, width=width)


def pictures(data: Path, scene: Scene, count: int) -> Iterator[str]:
    rng, drifting = np.random.default_rng(0), []
    fooled = {disturbance.__name__: 0 for disturbance in DISTURBANCES}
    for draw in posters(data, count):
        centre = rng.uniform((120, 120), (520, 360))
        for disturbance in DISTURBANCES:
            frames = filmed(disturbance(draw(centre), centre, rng), SECONDS, rng)
            fooled[disturbance.__name__] += time_to_live(scene, frames) < math.inf
        for kilobits in (96, 256):
            name, frames = f"H.264 at {kilobits} kbit/s", streamed(draw(centre), kilobits)
            fooled[name] = fooled.get(name, 0) + (time_to_live(scene, frames) < math.inf)
        velocity = rng.uniform(2, 10) * np.array([1, rng.uniform(-1, 1)])
        path = lambda t: draw(centre + velocity * t)  # noqa: B023, E731
        drifting.append(time_to_live(scene, filmed(path, 2, rng)))
    yield _prompt("photographs that drift by 2 to 14 px a second", drifting)
    for name, times in fooled.items():
        yield f"posters taken for live, {name.replace('_', ' ')}: {share(times, count)}"


def on_a_bare_wall(data: Path, scene: Scene) -> Iterator[str]:
    """With nothing else to spend its bits on, a stream fills a face in at its quickest."""
    pictures = [
        cv2.resize(next(read(own.path)).image, (260, 260)) for own in corpus.portraits(data)
    ]
    walls = [np.pad(own, ((50, 50), (200, 180)), constant_values=128) for own in pictures]
    for kilobits in (96, 256):
        times = sum(time_to_live(scene, streamed(wall, kilobits, 3)) < math.inf for wall in walls)
        yield f"taken for live, on a bare wall at {kilobits} kbit/s: {share(times, len(walls))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clips", type=int, default=150, help="of each set, about")
    parser.add_argument("--posters", type=int, default=30)
    args = parser.parse_args()
    scene = Scene(FaceSettings())
    for line in itertools.chain(
        real_faces(args.data, scene, args.clips),
        pictures(args.data, scene, args.posters),
        on_a_bare_wall(args.data, scene),
    ):
        print(line, flush=True)


if __name__ == "__main__":
    main()
