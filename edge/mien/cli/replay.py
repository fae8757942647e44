"""`mien replay`: recordings through the service's pipeline."""

from __future__ import annotations

import argparse
import logging
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from mien import assets
from mien.cli import print_error, settings_file
from mien.extras import needing_extra
from mien.publish.mqtt import Publisher
from mien.publish.subscriber import check_broker
from mien.replay.frames import FramesFile
from mien.replay.paths import check_is_no_recording, check_outputs
from mien.replay.player import Player
from mien.replay.progress import plural
from mien.replay.step import Output
from mien.settings import Settings
from mien.source.clip import Clip, check_fps
from mien.source.clip_readers import ClipError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("clips", nargs="+", metavar="CLIP", help="a video file, or a folder of numbered images")
    add("--frames", type=Path, metavar="FILE", help="write a line of JSON for every frame")
    add("--overlay", type=Path, metavar="VIDEO", help="write an annotated video (.mp4, .webm)")
    add("--plot", type=Path, metavar="IMAGE", help="draw curves and episodes (.png, .svg, .pdf)")
    add("--realtime", action="store_true", help="play at the clip's own speed, like a camera")
    add("--fps", type=float, metavar="N", help="the frame rate, in place of the clip's own times")
    add("--recogniser", choices=("bp", "rules"), help="belief propagation (default) or the rules")
    add("--model", type=Path, metavar="FOLDER", help="a retrained classifier")


def run(args: argparse.Namespace) -> int:
    check_fps(args.fps)
    settings = _chosen_settings(args)
    with ExitStack() as stack:
        outputs = [stack.enter_context(closing(output)) for output in _outputs(args, settings)]
        publisher = stack.enter_context(_publisher(settings, args.realtime)) if args.mqtt else None
        player = Player(settings, outputs, publisher, args.realtime)
        with _stopping_gently(player) as signals:
            failures = _play_all(player, args)
        if publisher:
            publisher.flush()
            log.info("%s acknowledged %s", settings.mqtt.broker, plural(player.events, "event"))
    return 128 + signals[0] if signals else int(failures > 0)


def _chosen_settings(args: argparse.Namespace) -> Settings:
    settings: Settings = args.settings
    given = {name: value for name in ("recogniser", "model") if (value := getattr(args, name))}
    return replace(settings, expressions=replace(settings.expressions, **given))


def _outputs(args: argparse.Namespace, settings: Settings) -> list[Output]:
    named = {"--frames": args.frames, "--overlay": args.overlay, "--plot": args.plot}
    paths = {option: path for option, path in named.items() if path}
    check_outputs(paths, args.clips, _other_inputs(args, settings))
    outputs: list[Output] = []
    if args.frames:
        check_is_no_recording(args.frames)
        outputs.append(FramesFile(args.frames))
    if args.overlay:
        with needing_extra("overlay", "--overlay"):
            from mien.replay.overlay import OverlayVideo
        outputs.append(OverlayVideo(args.overlay))
    if args.plot:
        with needing_extra("plot", "--plot"):
            from mien.replay.plot import Plot
        outputs.append(Plot(args.plot))
    return outputs


def _other_inputs(args: argparse.Namespace, settings: Settings) -> list[Path]:
    networks = settings.face.asset_folder or assets.default_folder()
    model = settings.expressions.model
    files = [settings_file(args.config), settings.mqtt.ca_file, *(model.glob("*") if model else ())]
    return [*filter(None, files), *(networks / name for name in assets.NETWORKS.checksums)]


def _publisher(settings: Settings, realtime: bool) -> Publisher:
    if realtime:  # nobody should sit through a clip to learn that the address was wrong
        check_broker(settings.mqtt)
    return Publisher(settings.mqtt, settings.device, lossless=True)


def _play_all(player: Player, args: argparse.Namespace) -> int:
    """Returns the number of clips that could not be read to their end."""
    started, played, failures = time.monotonic(), 0, 0
    for source in args.clips:
        if player.stopping:
            break
        try:
            with Clip(source, args.fps, colour=bool(args.overlay)) as clip:
                player.play(source, clip)
            played += 1
        except ClipError as error:
            print_error(error)
            failures += 1
    if len(args.clips) > 1:
        log.info(
            "replayed %d of %d clips in %.1f s, with %s",
            *(played, len(args.clips), time.monotonic() - started, plural(player.events, "event")),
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
