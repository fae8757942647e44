"""`mien preview`: open the set-up page on the running service, and print the way to it."""

from __future__ import annotations

import argparse
import io
import ipaddress
import sys

from mien.package.extras import needing_extra
from mien.preview.address import WILDCARDS, local_name, page_url
from mien.service.control import ask

MAX_MINUTES = 240
VIRTUAL_ADAPTERS = ("docker", "br-", "veth", "virbr")  # which no phone can reach
WHITE_ON_BLACK, PLAIN = "\x1b[97;40m", "\x1b[0m"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--minutes",
        type=_minutes,
        default=15.0,
        metavar="N",
        help=f"how long it stays open, up to {MAX_MINUTES} (default: %(default)g)",
    )
    parser.add_argument(
        "--host",
        metavar="ADDRESS",
        help="listen only there, such as 127.0.0.1 for an SSH tunnel"
        " (default: preview.host if it is set, else on the network)",
    )
    parser.add_argument("--close", action="store_true", help="close it now")


def run(args: argparse.Namespace) -> int:
    if args.close:
        was_open = ask(args.state.control, {"command": "close"})["was_open"]
        print("The page is closed." if was_open else "The page was not open.")
        return 0
    with needing_extra("preview", "the live page"):  # before anything is opened
        import ifaddr  # noqa: F401
        import segno  # noqa: F401

    request = {"command": "open", "seconds": 60 * args.minutes, "host": args.host}
    page = ask(args.state.control, request)
    hosts = [*_addresses(), local_name()] if page["host"] in WILDCARDS else [page["host"]]
    link, *others = [f"{page_url(host, page['port'])}?token={page['token']}" for host in hosts]
    print(_qr_code(link))
    print(f"Scan the code, or open {link}")
    for other in others:
        print(f"or {other}")
    print(
        f"For {args.minutes:g} min, anyone with the link sees the camera and can change settings."
        "\nTo end that sooner, run this command again with --close."
    )
    if not page["enabled"]:
        print("The camera is switched off, for privacy, so there is no picture until it is on.")
    return 0


def _minutes(text: str) -> float:
    try:
        if 0 < (minutes := float(text)) <= MAX_MINUTES:
            return minutes
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number above 0, up to {MAX_MINUTES}")


def _addresses() -> list[str]:
    """This machine's on the network. Many phones cannot look up a .local name."""
    import ifaddr

    real = [each for each in ifaddr.get_adapters() if not each.name.startswith(VIRTUAL_ADAPTERS)]
    found = [ipaddress.IPv4Address(ip.ip) for each in real for ip in each.ips if ip.is_IPv4]
    return [str(ip) for ip in found if not (ip.is_loopback or ip.is_link_local)]


def _qr_code(link: str) -> str:
    import segno

    drawing = io.StringIO()
    has_blocks = sys.stdout.encoding.lower().startswith("utf")
    segno.make_qr(link).terminal(drawing, compact=has_blocks)
    lines = drawing.getvalue().splitlines()
    if has_blocks and sys.stdout.isatty():  # a light theme would give the negative
        lines = [WHITE_ON_BLACK + line + PLAIN for line in lines]
    return "\n".join(lines)
