"""Smooth text and shapes on a BGR image, the same under every OpenCV."""

from __future__ import annotations

import unicodedata
from functools import cache, lru_cache
from typing import Literal

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

SHIFT = 4  # fractional bits of the points given to OpenCV


class Canvas:
    """Colours are CSS strings. Whatever falls outside the image is left out."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image

    def text(
        self,
        words: str,
        x: int,
        y: int,
        colour: str,
        size: int = 15,
        align: Literal["left", "right"] = "left",
    ) -> None:
        """`y` is the top of the line."""
        mask = _glyphs(words, size)
        x -= mask.shape[1] if align == "right" else 0
        mask = mask[max(-y, 0) :, max(-x, 0) :]
        target = self.image[max(y, 0) :, max(x, 0) :][: mask.shape[0], : mask.shape[1]]
        alpha = mask[: target.shape[0], : target.shape[1], None]
        target[:] = target + alpha * (np.array(_bgr(colour), np.float32) - target)

    def box(self, x: int, y: int, width: int, height: int, colour: str) -> None:
        if width > 0:
            cv2.rectangle(self.image, (x, y, width, height), _bgr(colour), cv2.FILLED)

    def pill(self, x: int, y: int, width: int, height: int, colour: str) -> None:
        """A bar with round ends."""
        radius = height // 2
        left, right = x + radius, x + max(width - radius, radius)
        ends = (left, y + radius), (right, y + radius)
        cv2.line(self.image, *ends, _bgr(colour), height, cv2.LINE_AA)

    def outline(self, points: np.ndarray, colour: str, closed: bool = True, width: int = 1) -> None:
        cv2.polylines(self.image, [_fixed(points)], closed, _bgr(colour), width, cv2.LINE_AA, SHIFT)

    def tint(self, points: np.ndarray, colour: str, opacity: float) -> None:
        left, top = np.maximum(np.floor(points.min(axis=0)), 0).astype(int)
        right, bottom = np.maximum(np.ceil(points.max(axis=0)) + 1, 0).astype(int)
        target = self.image[top:bottom, left:right]
        if target.size:
            filled = target.copy()
            cv2.fillPoly(filled, [_fixed(points - (left, top))], _bgr(colour), cv2.LINE_AA, SHIFT)
            target[:] = cv2.addWeighted(filled, opacity, target, 1 - opacity, 0)


def text_width(words: str, size: int = 15) -> int:
    return int(_glyphs(words, size).shape[1])


def shortened(words: str, width: int, size: int = 15) -> str:
    """As much as fits in `width` pixels."""
    if text_width(words, size) <= width:
        return words
    return f"{words[: len(words) * width // text_width(words, size) - 3].rstrip(', ')}..."


@lru_cache(maxsize=512)
def _glyphs(words: str, size: int) -> np.ndarray:
    # Pillow's own font has no accents.
    plain = " ".join(
        unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode().split()
    )
    font = _font(size)
    image = Image.new("L", (int(font.getlength(plain)) + 1, round(size * 1.3)))
    ImageDraw.Draw(image).text((0, 0), plain, fill=255, font=font)
    return np.asarray(image, np.float32) / 255


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@cache
def _bgr(colour: str) -> tuple[int, ...]:
    return ImageColor.getrgb(colour)[::-1]


def _fixed(points: np.ndarray) -> np.ndarray:
    return np.asarray(np.round(points * (1 << SHIFT)), np.int32)
