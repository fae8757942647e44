"""Copies of the sample smile in the forms that people bring, and tiny clips with no face."""

import subprocess

import cv2
import numpy as np

from mien import assets
from tests.support.programs import require

H264 = "-c:v libx264 -preset ultrafast -crf 16"


def smile():
    """72 frames of 640x360 at 30 fps."""
    return assets.fetch("single_face.mp4")


def convert(target, options, source=None):
    """Write `target` with ffmpeg, from the sample smile unless told otherwise."""
    target.parent.mkdir(exist_ok=True)
    command = [require("ffmpeg"), "-v", "error", "-y", "-i", source or smile(), "-threads", "1"]
    subprocess.run([*command, *options.split(), target], check=True)
    return target


def filmed_sideways(folder, degrees=90):
    """As a phone stores it: the pixels turned, and a note saying how to turn them back."""
    turn = {90: "transpose=clock", 180: "hflip,vflip", 270: "transpose=cclock"}[degrees]
    data = bytearray(convert(folder / "turned.mp4", f"-an -vf {turn} {H264}").read_bytes())
    cos, sin = (round(part(np.radians(degrees))) << 16 for part in (np.cos, np.sin))
    matrix = data.rindex(b"tkhd") + 44
    data[matrix : matrix + 20] = np.array([cos, -sin, 0, sin, cos], ">i4").tobytes()
    (folder / "phone.mp4").write_bytes(data)
    return folder / "phone.mp4"


def turning_to_portrait(folder):
    """A stream whose frames change from 640x360 to their middle 280x360, after 0.4 s."""
    wide = convert(folder / "wide.ts", f"-an -frames:v 12 {H264}")
    upright = convert(folder / "upright.ts", f"-an -vf trim=start_frame=12,crop=280:360 {H264}")
    (folder / "turning.ts").write_bytes(wide.read_bytes() + upright.read_bytes())
    return folder / "turning.ts"


def cut_short(path):
    data = path.read_bytes()
    path.write_bytes(data[: len(data) * 2 // 3])
    return path


def write_images(folder, levels, size=(48, 64), name="{}.png"):
    """A folder of flat grey pictures, numbered from 1."""
    folder.mkdir(exist_ok=True)
    for number, level in enumerate(levels, start=1):
        path = folder / name.format(number)
        path.write_bytes(cv2.imencode(path.suffix.lower(), np.full(size, level, np.uint8))[1])
    return folder
