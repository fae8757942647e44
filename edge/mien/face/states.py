"""A track's states, what can happen to it, and where that leads."""

from __future__ import annotations

from enum import StrEnum, auto


class State(StrEnum):
    # Without a place. These give no observation.
    CANDIDATE = auto()  # followed, and watched for a sign of life
    STILL = auto()  # a picture, as far as anyone knows: only peeked at
    WAITING = auto()  # live
    # With a place, and a number.
    TRACKING = auto()
    LOST = auto()  # out of sight, and waited for
    ENDED = auto()


class Signal(StrEnum):
    # From the follower, on every frame.
    SEEN = auto()
    CUT = auto()  # the picture jumped, and there is a face again: perhaps another
    NO_FACE = auto()
    # From the watch for life.
    LIFE = auto()
    CHANGE = auto()  # that proves nothing, such as a shadow
    # From the clock.
    TIMEOUT = auto()
    # From association.
    PLACE = auto()
    FOUND = auto()  # a face without a place has turned out to be this one
    DROP = auto()


# A signal that is not listed leaves the state as it is.
TRANSITIONS = {
    State.CANDIDATE: {
        Signal.LIFE: State.WAITING,
        Signal.TIMEOUT: State.STILL,
        Signal.NO_FACE: State.ENDED,
        Signal.DROP: State.ENDED,
    },
    State.STILL: {
        Signal.LIFE: State.WAITING,
        Signal.CHANGE: State.CANDIDATE,
        Signal.DROP: State.ENDED,
    },
    State.WAITING: {
        Signal.PLACE: State.TRACKING,
        Signal.TIMEOUT: State.ENDED,
        Signal.NO_FACE: State.ENDED,
        Signal.DROP: State.ENDED,
    },
    State.TRACKING: {
        Signal.NO_FACE: State.LOST,
        Signal.DROP: State.ENDED,
    },
    State.LOST: {
        Signal.FOUND: State.TRACKING,
        Signal.TIMEOUT: State.ENDED,
        Signal.DROP: State.ENDED,
    },
    State.ENDED: {},
}
