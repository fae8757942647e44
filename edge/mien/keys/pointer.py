"""From the head's movement to a place on the screen. No display and no clock of its own.

The head's angles say where it points, but waver by half a degree, which is 30 pixels. The face's
place in the picture is twenty times as steady, but knows no rest. So the place moves the pointer,
and the angles correct it on the way. A head that keeps still moves nothing.

A direction is in degrees from rest, as right + i * down. Rest is the middle of the screen.
"""

from __future__ import annotations

import math
from typing import NamedTuple

SPAN = 30.0  # degrees of turn from one side of the screen to the other
NECK = 0.7  # face widths from the face to the point about which the head turns
FINE, BRISK = 0.5, 12.0  # a slow move's share, and the degrees a second of a whole one
# Degrees.
CORRECTION = 3.0  # of movement, over which the angles correct the pointer
STILL = 0.12  # within which a head keeps for STILL_TIME to stop the pointer
STIR = 0.25  # of recent movement that start it again
JUMP = 0.1  # the most that one frame adds to that, since the tracker's corrections are no movement
ASTRAY = 6.0  # that the angles change under a stopped pointer, before it follows those alone
DWELL_RADIUS = 0.5
LOOKING_AWAY = 2.0  # past the screen's edge, from which a dwell is no click
# Seconds.
STILL_TIME, STIR_TIME = 0.25, 0.7
ANGLE_TIME = 0.08  # over which the angles are smoothed
GLIDE_TIME = 0.04  # over which the pointer follows, so that it also moves between messages


class Head(NamedTuple):
    angles: complex
    centre: complex  # of the face, as its owner would see it in a mirror, in widths of the picture
    width: float

    @classmethod
    def of(cls, face: dict[str, float], aspect: float, is_mirrored: bool) -> Head:
        """From a face on the signals topic. `aspect` is the picture's width over its height."""
        if not all(abs(face[name]) <= 360 for name in ("yaw", "pitch", "x", "y", "width")):
            raise ValueError
        centre = complex(face["x"] if is_mirrored else -face["x"], face["y"] / aspect)
        return cls(complex(-face["yaw"], -face["pitch"]), centre, face["width"])


class Aim:
    """Where a head points, from when it is first seen."""

    def __init__(self, t: float, head: Head) -> None:
        self.direction = self._angles = self._still_angles = head.angles
        self._t, self._stay_since, self._centre = t, t, head.centre
        self._is_still, self._is_astray = True, False
        self._stir = self._withheld = self._stay = 0j

    def follow(self, t: float, head: Head) -> None:
        dt, self._t = max(0.001, t - self._t), t
        step = (head.centre - self._centre) / head.width * math.degrees(1 / NECK)
        self._centre = head.centre
        self._angles += (head.angles - self._angles) * _share(dt / ANGLE_TIME)
        error = self._angles - self.direction
        if self._is_still:
            self._wait(t, dt, step)
        else:
            self._move(t, dt, step, error)
        self._is_astray |= abs(self._angles - self._still_angles) > ASTRAY
        self._is_astray &= self._is_still and abs(error) > STILL
        if self._is_astray:
            self.direction += error * _share(dt / ANGLE_TIME)
        if self._is_astray or not self._is_still:
            self._still_angles = self._angles

    def _wait(self, t: float, dt: float, step: complex) -> None:
        kept = 1 - _share(dt / STIR_TIME)
        self._stir = kept * self._stir + step * JUMP / max(abs(step), JUMP)
        self._withheld = kept * self._withheld + step
        if abs(self._stir) > STIR:
            self.direction += FINE * self._withheld
            self._is_still, self._stay, self._stay_since = False, 0j, t

    def _move(self, t: float, dt: float, step: complex, error: complex) -> None:
        size = abs(step)
        self.direction += step * min(FINE + (1 - FINE) * size / dt / BRISK, 1)
        self.direction += error * _share(max(size - JUMP, 0) / CORRECTION)
        self._stay += step
        if abs(self._stay) > STILL:
            self._stay, self._stay_since = 0j, t
        elif t - self._stay_since >= STILL_TIME:
            self._is_still, self._stir, self._withheld = True, 0j, 0j


class Pointer:
    """`screen` is left, top, width and height. With `dwell`, it clicks after so many seconds."""

    def __init__(
        self, screen: tuple[int, int, int, int], span: float = SPAN, dwell: float | None = None
    ) -> None:
        left, top, width, height = screen
        self._middle, self._gain = complex(left + width / 2, top + height / 2), width / span
        self._corners = complex(left, top), complex(left + width - 1, top + height - 1)
        self._dwell = dwell
        self._aim: Aim | None = None
        self._origin = self._goal = self._shown = self._dwell_at = 0j
        self._glided_at = self._dwell_since = 0.0
        self._may_click = False

    @property
    def place(self) -> tuple[int, int]:
        place = self._middle + self._gain * self._shown
        return round(place.real), round(place.imag)

    @property
    def is_gliding(self) -> bool:
        return abs(self._goal - self._shown) * self._gain > 0.1

    def follow(self, t: float, head: Head) -> bool:
        """Gives whether to click."""
        if self._aim:
            self._aim.follow(t, head)
        else:
            self._aim, self._may_click = Aim(t, head), False
            self._dwell_at = self._on_screen(head.angles - self._origin)
        direction = self._aim.direction - self._origin
        self._goal = self._on_screen(direction)
        return self._has_dwelt(t) and abs(direction - self._goal) < LOOKING_AWAY

    def glide(self, t: float) -> None:
        dt, self._glided_at = min(t - self._glided_at, GLIDE_TIME), t
        self._shown += (self._goal - self._shown) * _share(max(dt, 0) / GLIDE_TIME)

    def lose(self) -> None:
        """The head is not to be followed for now. The pointer stays, and clicks nothing."""
        self._aim, self._goal = None, self._shown

    def centre(self, angles: complex = 0j) -> None:
        """Go to the middle, for which these angles stand from now on."""
        self._origin, self._aim, self._goal = angles, None, 0j

    def forgo_click(self) -> None:
        """Until the pointer has moved on."""
        self._may_click = False

    def delay_click(self, t: float) -> None:
        self._dwell_since = t

    def _has_dwelt(self, t: float) -> bool:
        if abs(self._goal - self._dwell_at) > DWELL_RADIUS:
            self._dwell_at, self._dwell_since, self._may_click = self._goal, t, True
        if not (self._dwell and self._may_click and t - self._dwell_since >= self._dwell):
            return False
        self._dwell_at, self._may_click = self._goal, False
        return True

    def _on_screen(self, direction: complex) -> complex:
        low, high = ((corner - self._middle) / self._gain for corner in self._corners)
        x = min(max(direction.real, low.real), high.real)
        return complex(x, min(max(direction.imag, low.imag), high.imag))


def _share(time_constants: float) -> float:
    """Of a gap that closes exponentially."""
    return -math.expm1(-time_constants)
