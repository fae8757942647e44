"""Make the manual's pictures with the product itself: python -m tools.pictures

The only face shown is scikit-image's astronaut, a public-domain NASA portrait. The plots have the
curves of sample clips and none of their pixels. Needs the test extra.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage.data import astronaut

from mien import assets
from mien.replay.player import Player
from mien.replay.plot import Plot
from mien.settings import Settings
from mien.source.clip import Clip

IMAGES = Path(__file__).parents[1] / "docs/images"
MIEN = (sys.executable, "-m", "mien")
FPS, SECONDS = 30, 4.0
FACE = (225.0, 140.0)  # in the portrait
SHOWN = 2.0  # the moment of the astronaut's clip that is shown


def film_astronaut(folder: Path, size: tuple[int, int], zoom: float) -> Path:
    """The portrait, held by an unsteady hand."""
    folder.mkdir()
    portrait = cv2.cvtColor(astronaut(), cv2.COLOR_RGB2BGR)
    for number in range(round(FPS * SECONDS)):
        phase = 2 * np.pi * number / (FPS * SECONDS)
        move = cv2.getRotationMatrix2D(FACE, 3 * np.sin(2 * phase), zoom)
        move[:, 2] += np.divide(size, 2) - FACE + (16 * np.sin(phase), 0)
        frame = cv2.warpAffine(
            portrait, move, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        cv2.imwrite(str(folder / f"{number}.bmp"), frame)
    return folder


def replay(*arguments: str | Path) -> None:
    subprocess.run([*MIEN, "replay", *arguments], stdout=subprocess.DEVNULL, check=True)


def overlay_still(clip: Path, video: Path) -> Image.Image:
    replay(clip, "--overlay", video)
    with Clip(video, colour=True) as frames:
        still = next(frame.image for frame in frames if frame.t >= SHOWN)
    return Image.fromarray(still[..., ::-1])


def small_plot(path: Path) -> Image.Image:
    """Narrow, and with the mouth's motion only, so that it can be read beside the overlay."""
    with Clip(assets.fetch("single_face.mp4")) as clip, closing(Plot(path, 6, ["Mouth"])) as plot:
        Player(Settings(), [plot]).play("smile.mp4", clip)
    return Image.open(path)


def side_by_side(left: Image.Image, right: Image.Image) -> Image.Image:
    right = right.resize((right.width * left.height // right.height, left.height))
    both = Image.new("RGB", (left.width + right.width, left.height))
    both.paste(left)
    both.paste(right, (left.width, 0))
    return both


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        clip = film_astronaut(scratch / "astronaut", (480, 640), 2.4)
        overlay = overlay_still(clip, scratch / "overlay.mp4")
        sample = shutil.copy(
            assets.fetch("WolfgangLanger_Pexels.mp4"), scratch / "hand-then-laugh.mp4"
        )
        replay(sample, "--plot", scratch / "plot.png")
        plot = Image.open(scratch / "plot.png").convert("RGB")
        front = side_by_side(overlay, small_plot(scratch / "small.png"))
    plot.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(
        IMAGES / "plot.png", optimize=True
    )
    photos = {"overlay": overlay, "mien": front}
    for title, photo in photos.items():
        photo.save(IMAGES / f"{title}.jpg", quality=80, subsampling=0, optimize=True)


if __name__ == "__main__":
    main()
