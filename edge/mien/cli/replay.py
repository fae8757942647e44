"""`mien replay`: recordings through the service's pipeline."""

from __future__ import annotations

import argparse
import logging
import math
import signal
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mien import assets
from mien.cli import print_error, settings_file
from mien.errors import MienError
from mien.moves import check_folder, names_in
from mien.package.extras import needing_extra
from mien.replay.event_tables import EpisodesTable, EventsTable, MissesTable
from mien.replay.expectation import DEFAULT_TOLERANCE, Expectation
from mien.replay.frames import FramesTable
from mien.replay.inputs import find_clips
from mien.replay.paths import check_is_no_recording, check_outputs, is_standard_output
from mien.replay.player import Player
from mien.replay.progress import Progress, Tally, plural
from mien.replay.step import EventOutput, Output
from mien.replay.summary import SummaryTable
from mien.replay.timeline import Timeline
from mien.sensor import Sensor
from mien.service import live_settings
from mien.settings import Settings
from mien.source.clip import check_fps

if TYPE_CHECKING:
    from mien.publish.mqtt import Publisher

log = logging.getLogger(__name__)

TABLES = ("events", "episodes", "misses", "frames", "summary")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "clips", nargs="+", metavar="CLIP", help="a video, or a folder of videos or numbered images"
    )
    add("--realtime", action="store_true", help="play at the clip's own speed, like a camera")
    add("--fps", type=float, metavar="N", help="the frame rate, in place of the clip's own times")
    add("--recogniser", choices=("bp", "rules"), help="belief propagation (default) or the rules")
    add("--model", type=Path, metavar="FOLDER", help="a retrained classifier")
    add("--jobs", type=int, metavar="N", help="clips to play at once (default: one for each core)")
    add(
        "--untuned",
        action="store_true",
        help="leave out the settings changed and the moves taught on this machine's service",
    )
    add = parser.add_argument_group(
        "tables, as CSV if the name ends in .csv, else JSON"
    ).add_argument
    add("--events", type=Path, metavar="FILE", help="a row for every event")
    add("--episodes", type=Path, metavar="FILE", help="start, apex and end of every episode")
    add("--misses", type=Path, metavar="FILE", help="each switch that came near, and why it failed")
    add("--frames", type=Path, metavar="FILE", help="the numbers of every face in every frame")
    add("--summary", type=Path, metavar="FILE", help="a row for every clip, and what made it")
    add = parser.add_argument_group("pictures").add_argument
    add("--overlay", type=Path, metavar="VIDEO", help="write an annotated video (.mp4, .webm)")
    add("--plot", type=Path, metavar="IMAGE", help="draw curves and episodes (.png, .svg, .pdf)")
    add = parser.add_argument_group("checks").add_argument
    add("--expect", type=Path, metavar="FILE", help="fail unless the events are this table's")
    add(
        "--tolerance",
        type=float,
        default=DEFAULT_TOLERANCE,
        metavar="SECONDS",
        help="by which an expected event may be early or late (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    _check_numbers(args)
    settings, clips = _chosen_settings(args), find_clips(args.clips)
    _check_tuning(args, settings)
    _check_paths(args, settings, clips)
    expectation = _expectation(args, settings, clips)
    with ExitStack() as stack:
        outputs, tables = _outputs(args, clips), _event_outputs(args, clips, expectation)
        for close in [output.close for output in outputs] + [table.close for table in tables]:
            stack.callback(close)
        summary = SummaryTable(args.summary, clips, settings, args.fps) if args.summary else None
        if summary:
            stack.callback(summary.close)
        publisher = stack.enter_context(_publisher(settings, args.realtime)) if args.mqtt else None
        player = Player(settings, outputs, tables, publisher, args.realtime, Progress(len(clips)))
        with _stopping_gently(player) as signals:
            failures = _play_all(player, _tallies(player, clips, outputs, args), clips, summary)
        if publisher:
            publisher.flush()
            log.info("%s acknowledged %s", settings.mqtt.broker, plural(player.events, "event"))
    if signals:
        return 128 + signals[0]
    if expectation:
        print(*expectation.conclude(), sep="\n", file=sys.stderr)
        failures += expectation.differences
    return int(failures > 0)


def _check_numbers(args: argparse.Namespace) -> None:
    check_fps(args.fps)
    if args.jobs is not None and args.jobs < 1:
        raise MienError(f"--jobs {args.jobs} is out of range; give 1 or more")
    if not 0 <= args.tolerance < math.inf:
        raise MienError(f"--tolerance {args.tolerance:g} is out of range; give 0 seconds or more")


def _chosen_settings(args: argparse.Namespace) -> Settings:
    settings: Settings = args.settings
    given = {name: value for name in ("recogniser", "model") if (value := getattr(args, name))}
    return replace(settings, expressions=replace(settings.expressions, **given))


def _check_tuning(args: argparse.Namespace, settings: Settings) -> None:
    """The service's own is taken as the service takes it, and said, as it is on no command line."""
    is_services = settings.taught.folder == args.state.taught
    if not is_services:
        check_folder(settings)
    if args.live:
        for problem in args.live.problems:
            log.warning("%s", problem)
        changes, moves = len(args.live.changes), len(names_in(args.state.taught)) * is_services
        if changes or moves:
            used = f"{plural(changes, 'changed setting')} and {plural(moves, 'taught move')}"
            log.info("using %s from %s; --untuned leaves them out", used, args.state.path)
    elif not args.untuned:
        log.warning("the service's changed settings and taught moves are left out; add sudo")


def _check_paths(args: argparse.Namespace, settings: Settings, clips: list[str]) -> None:
    named = {name: path for name in (*TABLES, "overlay", "plot") if (path := getattr(args, name))}
    networks = settings.face.asset_folder or assets.default_folder()
    folders = filter(None, (settings.expressions.model, settings.taught.folder))
    read = [
        *filter(None, (settings_file(args.config), settings.mqtt.ca_file, args.expect)),
        *(args.state.path / name for name in (live_settings.FILE, "enabled")),
        *(file for folder in folders for file in folder.glob("*")),
        *(networks / name for name in assets.NETWORKS.checksums),
    ]
    check_outputs({f"--{name}": path for name, path in named.items()}, clips, read)
    for name in named.keys() & TABLES:
        check_is_no_recording(named[name])


def _expectation(
    args: argparse.Namespace, settings: Settings, clips: list[str]
) -> Expectation | None:
    if args.expect is None:
        return None
    moves = Sensor(settings).moves if settings.taught.folder else ()
    return Expectation(args.expect, clips, args.tolerance, moves)


def _outputs(args: argparse.Namespace, clips: list[str]) -> list[Output]:
    outputs: list[Output] = [FramesTable(args.frames, clips)] if args.frames else []
    if args.overlay:
        with needing_extra("overlay", "--overlay"):
            from mien.replay.overlay import OverlayVideo
        outputs.append(OverlayVideo(args.overlay))
    if args.plot:
        with needing_extra("plot", "--plot"):
            from mien.replay.plot import Plot
        outputs.append(Plot(args.plot))
    return outputs


def _event_outputs(
    args: argparse.Namespace, clips: list[str], expectation: Expectation | None
) -> list[EventOutput]:
    outputs: list[EventOutput] = [expectation] if expectation else []
    if args.events and not is_standard_output(args.events):  # where the events go in any case
        outputs.append(EventsTable(args.events, clips))
    if args.episodes:
        outputs.append(EpisodesTable(args.episodes, clips))
    if args.misses:
        outputs.append(MissesTable(args.misses, clips))
    return outputs


def _publisher(settings: Settings, realtime: bool) -> Publisher:
    from mien.publish.mqtt import Publisher  # only here, for a quick start without it
    from mien.publish.subscriber import check_broker

    if realtime:  # nobody should sit through a clip to learn that the address was wrong
        check_broker(settings.mqtt, settings.device)
    return Publisher(settings.mqtt, settings.device, lossless=True)


def _tallies(
    player: Player, clips: list[str], outputs: list[Output], args: argparse.Namespace
) -> Generator[Tally, None, None]:
    """On all cores, unless something has to get one frame after another."""
    shared_pipe = args.frames and is_standard_output(args.frames)
    if len(clips) > 1 and not (args.realtime or args.mqtt or args.overlay or shared_pipe):
        from mien.replay import pool

        if (jobs := min(args.jobs or pool.cores(), len(clips))) > 1:
            frames = next((o for o in outputs if isinstance(o, FramesTable)), None)
            timeline = next((o for o in outputs if isinstance(o, Timeline)), None)
            return pool.play_in_parallel(player, clips, args.fps, jobs, frames, timeline)
    return (player.play_file(source, args.fps) for source in clips)


def _play_all(
    player: Player,
    tallies: Generator[Tally, None, None],
    clips: list[str],
    table: SummaryTable | None,
) -> int:
    """Returns the number of clips that could not be read to their end."""
    started, summaries, failures = time.monotonic(), [], 0
    with closing(tallies), ExitStack() as stack:
        stack.callback(player.progress.clear)
        for source, tally in zip(clips, tallies, strict=False):
            player.progress.done += 1
            if table:
                table.add(source, tally)
            if tally.error:
                player.progress.clear()
                print_error(tally.error)
                failures += 1
            else:
                summaries.append((source, tally.notes, str(tally)))
            if player.stopping:
                break
    for source, notes, summary in summaries:
        for note in notes:
            log.warning("%s: %s", source, note)
        log.info("%s: %s", source, summary)
    if len(clips) > 1:
        seconds, events = time.monotonic() - started, plural(player.events, "event")
        log.info(
            "replayed %d of %d clips in %.1f s, with %s",
            len(summaries),
            len(clips),
            seconds,
            events,
        )
    return failures


@contextmanager
def _stopping_gently(player: Player) -> Iterator[list[int]]:
    """The first Ctrl-C or SIGTERM ends the clip between two frames; a second does not wait."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)
        player.stopping = True

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
