"""Smooth text and shapes on a BGR image, the same under every OpenCV.

Text and bars are drawn once, as small tiles with their background, and then only copied.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Literal

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

SHIFT = 4  # fractional bits of the points given to OpenCV
SIZE = 12  # of ordinary text, in pixels
SMOOTHING = 4  # round shapes are drawn this many times larger


class Canvas:
    """Colours are CSS strings. Whatever falls outside the image is left out."""

    def __init__(self, image: np.ndarray, background: str) -> None:
        self.image, self._background = image, background

    def text(
        self,
        words: str,
        x: int,
        y: int,
        colour: str,
        size: int = SIZE,
        align: Literal["left", "right"] = "left",
    ) -> int:
        """`y` is the top of the line. Returns the width."""
        tile = _text(words, size, colour, self._background)
        self.paste(tile, x - tile.shape[1] if align == "right" else x, y)
        return int(tile.shape[1])

    def label(self, words: str, x: int, y: int, colour: str, size: int = SIZE) -> None:
        """Words on a patch of `colour`, centred on `x` and moved inside the image."""
        tile = _text(words, size, self._background, colour, padding=size // 3)
        height, width = tile.shape[:2]
        left = min(x - width // 2, self.image.shape[1] - width)
        self.paste(tile, max(left, 0), max(min(y, self.image.shape[0] - height), 0))

    def box(self, x: int, y: int, width: int, height: int, colour: str) -> None:
        if width > 0:
            cv2.rectangle(self.image, (x, y, width, height), _bgr(colour), cv2.FILLED)

    def bar(self, x: int, y: int, length: int, filled: int, colour: str, track: str) -> None:
        """With round ends."""
        self.paste(_bar(length, filled, colour, track, self._background), x, y)

    def lines(self, shapes: Sequence[np.ndarray], colour: str, closed: bool, width: int) -> None:
        """The shapes are as `fixed` gives them."""
        cv2.polylines(self.image, shapes, closed, _bgr(colour), width, cv2.LINE_AA, SHIFT)

    def tint(self, shapes: Sequence[np.ndarray], colour: str, opacity: float) -> None:
        left, top, width, height = cv2.boundingRect(np.concatenate(shapes) >> SHIFT)
        right, bottom = max(left + width + 1, 0), max(top + height + 1, 0)
        left, top = max(left, 0), max(top, 0)
        target = self.image[top:bottom, left:right]
        if target.size:
            filled, corner = target.copy(), np.array((left, top), np.int32) << SHIFT
            for shape in shapes:  # one call would leave their overlaps empty
                cv2.fillPoly(filled, [shape - corner], _bgr(colour), cv2.LINE_8, SHIFT)
            cv2.addWeighted(filled, opacity, target, 1 - opacity, 0, target)

    def paste(self, tile: np.ndarray, x: int, y: int) -> None:
        if x < 0 or y < 0:
            tile, x, y = tile[max(-y, 0) :, max(-x, 0) :], max(x, 0), max(y, 0)
        target = self.image[y : y + tile.shape[0], x : x + tile.shape[1]]
        target[:] = tile[: target.shape[0], : target.shape[1]]


def fixed(points: np.ndarray) -> np.ndarray:
    return np.rint(points * (1 << SHIFT)).astype(np.int32)


@lru_cache(maxsize=1024)
def shortened(words: str, width: int, size: int = SIZE) -> str:
    """As much as fits in `width` pixels."""
    full = _font(size).getlength(_plain(words))
    if full <= width:
        return words
    return f"{words[: int(len(words) * width / full) - 3].rstrip(', ')}..."


@lru_cache(maxsize=2048)
def _text(words: str, size: int, colour: str, background: str, padding: int = 0) -> np.ndarray:
    font, plain = _font(size), _plain(words)
    width = max(round(font.getlength(plain)), 1) + 2 * padding
    image = Image.new("RGB", (width, round(size * 1.25) + padding), _bgr(background))
    ImageDraw.Draw(image).text((padding, padding // 2), plain, _bgr(colour), font)
    return np.asarray(image)


@lru_cache(maxsize=2048)
def _bar(length: int, filled: int, colour: str, track: str, background: str) -> np.ndarray:
    height = SIZE // 2 * SMOOTHING
    image = Image.new("RGB", (length * SMOOTHING, height), _bgr(background))
    for width, ink in ((length, track), (filled, colour)):
        if width:
            corners = (0, 0, max(width * SMOOTHING, height) - 1, height - 1)
            ImageDraw.Draw(image).rounded_rectangle(corners, height // 2, _bgr(ink))
    return np.asarray(image.reduce(SMOOTHING))


def _plain(words: str) -> str:
    """Pillow's own font has no accents."""
    ascii_only = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode()
    return re.sub(r"\s", " ", ascii_only)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@cache
def _bgr(colour: str) -> tuple[int, ...]:
    return ImageColor.getrgb(colour)[::-1]
