"""The events that mien reports, and their names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

SCHEMA = 1

EXPRESSIONS = ("anger", "disgust", "fear", "happiness", "sadness", "surprise")
CLASSES = (*EXPRESSIONS, "neutral")
HAPPINESS, NEUTRAL = CLASSES.index("happiness"), CLASSES.index("neutral")
SWINGS = ("nod", "shake")
POSTURES = (
    "tilt_left",
    "tilt_right",
    "turn_left",
    "turn_right",
    "look_up",
    "look_down",
    "lean_in",
    "lean_out",
)
GESTURES = (*SWINGS, *POSTURES)
ACTIONS = ("blink", "long_blink", "wink_left", "wink_right", "brow_raise", "mouth_open")
PRESENCE = ("face_found", "face_lost")
EVENT_TYPES = {
    "expression": EXPRESSIONS,
    "gesture": GESTURES,
    "action": ACTIONS,
    "presence": PRESENCE,
}
KINDS = (*EVENT_TYPES, "taught")  # a taught move's event type is the name that its user gave it
REASONS = (
    "too small",
    "too short",
    "too long",
    "in talk",
    "not crisp",
    "covered",
    "not facing",
    "asleep",
    "not armed",
    "cooling down",
)


class Finding(NamedTuple):
    """What a recogniser decides, before it is given an id, a time and a face."""

    event_type: str
    confidence: float
    phase: str | None = None  # begin, apex or end, for expressions and taught moves


class Miss(NamedTuple):
    """A switch that came near and did not fire."""

    t: float
    face: int
    switch: str
    reason: str  # one of REASONS
    reach: float  # the highest that its level came, as a share of the threshold


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """One thing that a face did. Left and right are the person's own."""

    id: str  # unique across restarts
    seq: int  # counts up by one within a run
    device: str
    source: str
    time: str  # wall clock, RFC 3339 in UTC
    t: float  # seconds of the source's time at which this was decided
    face: int
    kind: str
    event_type: str
    phase: str | None = None
    episode: str | None = None  # shared by the phases of one expression or taught move
    confidence: float
    occluded: tuple[str, ...] = ()
    # The face's centre and width, as shares of the picture.
    x: float | None = None
    y: float | None = None
    width: float | None = None

    def payload(self) -> dict[str, Any]:
        """The JSON object that subscribers receive."""
        fields = {name: getattr(self, name) for name in self.__slots__}
        present = {name: value for name, value in fields.items() if value is not None}
        return {"schema": SCHEMA, **present, "occluded": list(self.occluded)}
