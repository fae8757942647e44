"""Clips played in several processes, with the same output in the same order as in one."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from mien.errors import MienError
from mien.events import Event
from mien.replay.frames import FramesTable
from mien.replay.player import NAP, Player
from mien.replay.progress import Progress, Tally, share_of
from mien.replay.step import Output
from mien.replay.timeline import Timeline
from mien.sensor import Sensor
from mien.settings import Settings

# A forked worker starts with everything loaded. Only Linux can fork safely.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
AHEAD = 16  # clips for each worker that may be done while an earlier, longer one plays
MAX_JOBS = 61  # Windows' limit


class Shared(NamedTuple):
    """What every worker is given."""

    settings: Settings
    fps: float | None
    with_timeline: bool
    stop: Any  # a shared flag
    played: Any  # a shared count of clips, with parts of them


def cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)
    return len(allowed(0)) if allowed else os.cpu_count() or 1


def play_in_parallel(
    player: Player,
    sources: Sequence[str],
    fps: float | None,
    jobs: int,
    frames: FramesTable | None,
    timeline: Timeline | None,
) -> Generator[Tally, None, None]:
    """One tally for each source in turn, as `player.play_file` would give."""
    Sensor(player.settings)  # fetches the networks and checks the model once, not in each worker
    cv2.setNumThreads(1)  # a pool of threads would not survive the fork
    context = multiprocessing.get_context(START_METHOD)
    stop, played = context.RawValue("b", 0), context.Value("d", 0.0)
    shared = Shared(player.settings, fps, timeline is not None, stop, played)
    with ExitStack() as stack:
        # A long clip's rows are too many to hold in memory until their turn.
        scratch = frames and stack.enter_context(tempfile.TemporaryDirectory(prefix="mien-"))
        pool = ProcessPoolExecutor(min(jobs, MAX_JOBS), context, _start_worker, (shared,))
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(setattr, stop, "value", 1)
        coming: deque[tuple[Future, Path | None]] = deque()
        for done, source in enumerate(sources):
            try:
                for number in range(done + len(coming), min(done + AHEAD * jobs, len(sources))):
                    rows = Path(f"{scratch}/{number}{frames.file.suffix}") if frames else None
                    coming.append((pool.submit(_play, sources[number], rows), rows))
                future, rows = coming.popleft()
                while wait([future], NAP).not_done:
                    stop.value = player.stopping
                    player.progress.update_clips(played.get_obj().value)
                tally, curves = future.result()
            except BrokenProcessPool:
                raise MienError(
                    f"{source}: a process died while playing it or a clip near it; "
                    "memory may be short, so try --jobs 1"
                ) from None
            player.take_over(source, tally)
            if frames and rows and tally.frames:
                frames.file.append(rows)
                rows.unlink()
            if timeline:
                timeline.clips += curves.clips
            player.progress.update_clips(played.get_obj().value)
            yield tally


_shared: Shared


def _start_worker(shared: Shared) -> None:
    global _shared
    _shared = shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent says when to stop
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _play(source: str, rows: Path | None) -> tuple[Tally, Timeline]:
    timeline = Timeline()
    outputs: list[Output] = [timeline] if _shared.with_timeline else []
    with ExitStack() as stack:
        if rows:
            outputs.append(stack.enter_context(closing(FramesTable(rows, heading=False))))
        player = _QuietPlayer(_shared.settings, outputs)
        player.progress = progress = _SharedProgress(player)
        tally = player.play_file(source, _shared.fps)
    progress.reach(1.0)
    return tally, timeline


class _QuietPlayer(Player):
    def show(self, events: list[Event]) -> None:
        """The parent does, when the clip's turn has come."""


class _SharedProgress(Progress):
    """Tells the parent how far the clip is, and passes on its word to stop."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self._told = player, 0.0

    def update(self, source: str, frames: int, t: float, frame_count: int | None) -> None:
        self._player.stopping = bool(_shared.stop.value)
        if (share := share_of(frames, frame_count)) > self._told + 0.01:
            self.reach(share)

    def reach(self, share: float) -> None:
        with _shared.played.get_lock():
            _shared.played.value += share - self._told
        self._told = share
