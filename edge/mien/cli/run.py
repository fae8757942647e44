"""`mien run`: the service."""

from __future__ import annotations

import argparse
import faulthandler
import logging
import signal
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from mien.cli import settings_file
from mien.errors import MienError
from mien.publish.terminal import print_event
from mien.sensor import Sensor
from mien.service.feed import Feed
from mien.service.loop import Service
from mien.service.player import ClipPlayer, find_clip
from mien.service.systemd import Rationing
from mien.source.camera import is_camera, open_camera
from mien.source.clip_readers import silence_opencv

if TYPE_CHECKING:
    from mien.preview import Preview


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source",
        help="pi, usb, usb:1, a path like /dev/video0, or a clip to play at its own speed"
        " (default: the camera.source setting, which is pi)",
    )
    parser.add_argument("--loop", action="store_true", help="repeat the clip until stopped")
    parser.add_argument("--preview", action="store_true", help="serve the live page")


def run(args: argparse.Namespace) -> int:
    faulthandler.enable()  # the watchdog's SIGABRT then puts the stuck line in the journal
    silence_opencv()
    for handler in logging.getLogger().handlers:
        handler.addFilter(Rationing())
    settings = args.settings
    source = args.source or settings.camera.source
    feed = _feed(source, args)
    sensor = Sensor(settings, device=settings.device, source=source)
    with _preview(args) as preview:
        service = Service(settings, feed, sensor, lambda e: print_event(e.payload()), preview)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: service.stop())
        service.run()
    return 0


def _feed(source: str, args: argparse.Namespace) -> Feed:
    if is_camera(source):
        if args.loop:
            raise MienError(f"--loop repeats a clip, and {source} is a camera; add --source CLIP")
        return Feed(partial(open_camera, source, args.settings.camera))
    clip = find_clip(source, None if args.source else settings_file(args.config))
    return Feed(partial(ClipPlayer, clip), is_clip=True, repeat=args.loop)


def _preview(args: argparse.Namespace) -> AbstractContextManager[Preview | None]:
    if not args.preview:
        return nullcontext()
    from mien.preview import Preview

    return Preview(args.settings.preview)
