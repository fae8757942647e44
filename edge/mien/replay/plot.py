"""`--plot`: episodes, probabilities, pose and the papers' parameter curves over time."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mien.events import CLASSES, KINDS
from mien.face.geometry import REGIONS
from mien.face.observation import Pose
from mien.recognise.expressions.predicates import FEATURE_THRESHOLDS, HEAD_THRESHOLDS
from mien.replay import palette
from mien.replay.event_tables import Episode, episodes_of
from mien.replay.paths import check_suffix, writing
from mien.replay.timeline import MOTION, Seat, Timeline

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp")
WIDTH, DPI = 11.0, 120  # inches, and pixels an inch
LANE, CURVES = 0.22, 1.05  # inches of height
MAX_NAMED_CLIPS, MAX_NAMED_FACES = 8, 4
LEAST_MOTION, LEAST_TURN = 4.0, 10.0  # half-heights of the axes, so that noise looks small
PARAMETERS = {
    "a0": ("a0 leftward", "#f78fd0"),
    "a3": ("a3 downward", "#5aa9f8"),
    "div": ("divergence", "#5eead4"),
    "def": ("deformation", "#b38cf7"),
    "curl": ("curl", "#7fcf6a"),
    "c": ("curvature", "#ffc94d"),
    "p0": ("p0 yaw", "#ff7a59"),
    "p1": ("p1 pitch", "#e8edf4"),
}
MOTION_PANELS = {
    "Mouth": ("mouth",),
    "Brow": ("right_brow", "left_brow"),
    "Eye": ("right_eye", "left_eye"),
    "Head": ("head",),
}
ALL = tuple(MOTION_PANELS)
STYLE: dict[Any, Any] = {
    "figure.facecolor": palette.BACKGROUND,
    "axes.facecolor": palette.PANEL,
    "axes.edgecolor": palette.PANEL,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": palette.MUTED,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titlepad": 4,
    "font.size": 8.5,
    "grid.color": palette.LINE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "text.color": palette.TEXT,
    "text.parse_math": False,  # a $ in a clip's name is only a $
    "xtick.color": palette.MUTED,
    "xtick.major.size": 0,
    "ytick.color": palette.MUTED,
    "ytick.major.size": 0,
}


class Plot(Timeline):
    """Gathers the run, and draws it on closing. `width` is in inches."""

    def __init__(self, path: Path, width: float = WIDTH, motion: Sequence[str] = ALL) -> None:
        check_suffix(path, SUFFIXES)
        super().__init__()
        self._path, self._width, self._motion = path, width, motion

    def close(self) -> None:
        if self.clips:
            with matplotlib.rc_context(STYLE), writing(self._path), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph")  # a clip's name in another script
                draw(self, self._width, self._motion).savefig(self._path, dpi=DPI)


def draw(timeline: Timeline, width: float = WIDTH, motion: Sequence[str] = ALL) -> Figure:
    """Faces that are there at once each get panels of their own, one set below the other."""
    seats, starts = timeline.seats(), timeline.starts()
    lanes = [_lanes(seat) for seat in seats]
    curves = [1.3 * CURVES, *[CURVES] * (1 + len(motion))]
    heights = [height for names in lanes for height in (LANE * len(names) + 0.1, *curves)]
    figure = Figure((width, sum(heights) + 0.3 * len(heights) + 0.6), layout="constrained")
    figure.get_layout_engine().set(h_pad=0.05, w_pad=0.15)  # type: ignore[call-arg, union-attr]
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    for seat, names, own in zip(seats, lanes, panels.reshape(len(seats), -1), strict=True):
        episodes = episodes_of(seat.events())
        _draw_events(own[0], seat, names, episodes)
        _draw_probabilities(own[1], seat)
        _draw_pose(own[2], seat)
        for axes, title in zip(own[3:], motion, strict=True):
            _draw_motion(axes, seat, title, MOTION_PANELS[title])
        for axes in own[1:]:
            _draw_backdrop(axes, episodes, starts[1:-1])
        for axes in own if len(seats) > 1 else ():
            axes.set_title(f"{_who(seat)}: {axes.get_title('left')}")
        own[-1].tick_params(labelbottom=True)
    _draw_clip_names(panels[0], timeline)
    panels[-1].set(xlabel="seconds", xlim=(0, max(starts[-1], 0.1)))
    return figure


def _who(seat: Seat) -> str:
    faces = sorted({face for _, face, _ in seat.tracks})
    named = ", ".join(map(str, faces[:MAX_NAMED_FACES])) + "..." * (len(faces) > MAX_NAMED_FACES)
    return f"Face{'s' * (len(faces) > 1)} {named}"


def _lanes(seat: Seat) -> list[tuple[str, str]]:
    """Kinds and names: the face, each event that happened, and each region that was covered."""
    seen = {(event.kind, event.event_type) for event in seat.events() if event.kind != "presence"}
    covered = [region for region in REGIONS if np.any(seat.curve("covered", region) > 0)]
    events = sorted(seen, key=lambda lane: (KINDS.index(lane[0]), lane[1]))
    return [("presence", "face"), *events, *(("covered", region) for region in covered)]


def _draw_events(
    axes: Axes, seat: Seat, lanes: list[tuple[str, str]], episodes: list[Episode]
) -> None:
    events = seat.events()
    for row, (kind, name) in enumerate(lanes):
        if kind == "presence":
            in_sight = np.isfinite(seat.curve("probability", "neutral"))
            _bars(axes, row, _spans(seat.times, in_sight), palette.MUTED, 0.3)
        elif kind == "covered":
            covered = seat.curve("covered", name) > 0
            _bars(axes, row, _spans(seat.times, covered), palette.COVERED, 0.3)
        elif own := [episode for episode in episodes if episode.event_type == name]:
            spans = [(episode.start, episode.end) for episode in own]
            _bars(axes, row, spans, palette.event_colour(kind, name), 0.72)
            apexes = [episode.apex for episode in own if episode.apex is not None]
            _dots(axes, row, apexes, palette.BACKGROUND, "D")
        else:
            times = [event.t for event in events if event.event_type == name]
            _dots(axes, row, times, palette.event_colour(kind, name), "o")
    labels = [f"{n.replace('_', ' ')} covered" if kind == "covered" else n for kind, n in lanes]
    axes.set_yticks(range(len(lanes)), labels)
    axes.set_ylim(len(lanes) - 0.3, -0.7)
    axes.grid(False, axis="y")
    axes.set_title("Events (\N{BLACK DIAMOND} apex)")


def _draw_probabilities(axes: Axes, seat: Seat) -> None:
    for name in CLASSES:
        curve, colour = seat.curve("probability", name), palette.CLASS_COLOURS[name]
        axes.plot(seat.times, curve, color=colour, label=name, lw=1 if name == "neutral" else 1.7)
    axes.set(title="Probability", ylim=(-0.04, 1.04), yticks=(0, 0.5, 1))


def _draw_pose(axes: Axes, seat: Seat) -> None:
    for axis, like in zip(Pose._fields, ("p0", "p1", "curl"), strict=True):
        colour = PARAMETERS[like][1]
        axes.plot(seat.times, seat.curve("pose", axis), color=colour, label=axis)
    axes.set_title("Pose, in degrees")
    _centre(axes, LEAST_TURN)


def _draw_motion(axes: Axes, seat: Seat, title: str, parts: Sequence[str]) -> None:
    """The parameters have different units, so each is drawn against its predicate's threshold."""
    axes.axhspan(-1, 1, color=palette.LINE, linewidth=0)
    for part in parts:
        dashed = part.startswith("left")
        thresholds = HEAD_THRESHOLDS if part == "head" else FEATURE_THRESHOLDS
        for name in MOTION[part]:
            label, colour = PARAMETERS[name]
            style = {"linestyle": (0, (3, 1.5))} if dashed else {"label": label}
            curve = seat.curve(part, name) / thresholds[name].size
            axes.plot(seat.times, curve, color=colour, lw=1.1, **style)
    axes.set_title(f"{title} motion, in thresholds{' (left dashed)' if len(parts) > 1 else ''}")
    _centre(axes, LEAST_MOTION)


def _draw_backdrop(axes: Axes, episodes: list[Episode], joins: list[float]) -> None:
    """The episodes, the joins between clips, and the key."""
    across = axes.get_xaxis_transform()
    for kind, name in sorted({(episode.kind, episode.event_type) for episode in episodes}):
        spans = [(e.start, e.duration) for e in episodes if e.event_type == name]
        colour = palette.event_colour(kind, name)
        axes.broken_barh(spans, (0, 1), transform=across, color=colour, alpha=0.07, linewidth=0)
    axes.vlines(joins, 0, 1, transform=across, color=palette.MUTED, linewidth=0.8)
    axes.legend(
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        handlelength=1.2,
        labelspacing=0.25,
        labelcolor=palette.MUTED,
    )


def _draw_clip_names(axes: Axes, timeline: Timeline) -> None:
    if len(timeline.clips) > MAX_NAMED_CLIPS:
        axes.set_title(f"{len(timeline.clips)} clips", loc="right", color=palette.MUTED)
        return
    names = [Path(clip.source).name.encode(errors="replace").decode() for clip in timeline.clips]
    title = ", ".join(names)
    axes.set_title(title if len(title) < 100 else f"{title[:97]}...", loc="right")


def _spans(times: np.ndarray, flags: np.ndarray) -> list[tuple[float, float]]:
    """When each run of set flags starts and ends."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    moments = times[np.minimum(edges, len(times) - 1)].tolist()
    return list(zip(moments[::2], moments[1::2], strict=True))


def _bars(
    axes: Axes, row: int, spans: list[tuple[float, float]], colour: str, height: float
) -> None:
    lengths = [(begin, end - begin) for begin, end in spans]
    axes.broken_barh(lengths, (row - height / 2, height), color=colour, linewidth=0.5)


def _dots(axes: Axes, row: int, times: list[float], colour: str, shape: str) -> None:
    axes.plot(times, [row] * len(times), shape, color=colour, markersize=4.5, markeredgewidth=0)


def _centre(axes: Axes, least: float) -> None:
    reach = max(least, *map(abs, axes.get_ylim()))
    axes.set_ylim(-reach, reach)
    axes.locator_params("y", nbins=4, symmetric=True)
