"""`mien run`: the service."""

from __future__ import annotations

import argparse
import faulthandler
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial

from mien.cli import settings_file
from mien.cli.timed_page import TimedPage
from mien.errors import MienError
from mien.events import Event
from mien.publish.terminal import event_line
from mien.sensor import Sensor
from mien.service.control import ControlSocket, Message
from mien.service.feed import Feed
from mien.service.loop import Service
from mien.service.player import ClipPlayer, find_clip
from mien.service.spool import Spool
from mien.service.systemd import Rationing
from mien.source.camera import open_camera
from mien.source.clip_readers import silence_opencv
from mien.source.names import CAMERAS, check_source, is_camera, public_name

log = logging.getLogger(__name__)

DRAIN_TIME = 1.0  # seconds that a stop waits for whoever reads our output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source",
        help=f"{CAMERAS}; or a clip to play at its own speed"
        " (default: the camera.source setting, which is pi)",
    )
    parser.add_argument("--loop", action="store_true", help="repeat the clip until stopped")
    parser.add_argument(
        "--preview", action="store_true", help="serve the live page until stopped, for looking only"
    )


def run(args: argparse.Namespace) -> int:
    faulthandler.enable()  # the watchdog's SIGABRT then puts the stuck line in the journal
    silence_opencv()
    settings = args.settings
    source = args.source or settings.camera.source
    feed = _feed(source, args)
    sensor = Sensor(settings, device=settings.device, source=public_name(source))
    output, for_people = Spool(sys.stdout), sys.stdout.isatty()

    def print_event(event: Event) -> None:
        output.write(event_line(event.payload(), for_people))

    service = Service(settings, feed, sensor, print_event, args.state, public_name(source))
    output.on_error = service.stop
    with (
        _spooled_log(),
        _standing_page(service) if args.preview else nullcontext(),
        closing(TimedPage(service)) as page,
        ControlSocket(args.state.control, partial(_obey, service, page)),
    ):
        signals = _stop_on_signals(service)
        try:
            service.run()
        finally:
            while not output.drain(DRAIN_TIME) and feed.ended and not signals:
                pass  # a clip's events wait for a slow reader
        if output.dropped:
            log.warning("events left unprinted, as nothing read them: %d", output.dropped)
    if output.error and not signals:
        raise output.error
    return 0


def _obey(service: Service, page: TimedPage, request: Message) -> Message:
    if request["command"] != "reload":
        return page.obey(request)
    service.settings.reload()  # which `mien import` has stored
    return {}


def _stop_on_signals(service: Service) -> list[int]:
    """Gives a list that fills with those received."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        service.stop()

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, stop)
    return received


@contextmanager
def _spooled_log() -> Iterator[None]:
    spool = Spool(sys.stderr)
    handlers = [each for each in logging.root.handlers if type(each) is logging.StreamHandler]
    for handler in handlers:
        handler.addFilter(Rationing())
        handler.setStream(spool)
    try:
        yield
    finally:
        spool.drain(DRAIN_TIME)


def _feed(source: str, args: argparse.Namespace) -> Feed:
    if not is_camera(source):
        clip = find_clip(source, None if args.source else settings_file(args.config))
        return Feed(partial(ClipPlayer, clip), is_clip=True, repeat=args.loop)
    try:
        check_source(source)
    except ValueError as error:
        raise MienError(f"--source {error}") from None
    if args.loop:
        name = public_name(source)
        raise MienError(f"--loop repeats a clip, and {name} is a camera; add --source CLIP")
    return Feed(partial(open_camera, source, args.settings.camera, args.state.path))


def _standing_page(service: Service) -> AbstractContextManager[object]:
    from mien.preview.server import Preview

    settings = service.settings.base.preview
    page = Preview(service, settings)
    log.info("live page at %s%s", page.url, "?token=YOUR_TOKEN" if settings.token else "")
    return page
