"""The page as one document, so that a single token covers all of it."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template
from typing import NamedTuple

from mien.face.settings import MAX_ZONES
from mien.preview.access import CLOSED, LOOKING_ONLY
from mien.preview.advice import CURES
from mien.replay import palette

NAMED_COLOURS = ("background", "panel", "line", "text", "muted", "tracked", "covered")
SCRIPTS = (
    *("common", "controls", "link", "tabs", "stage"),
    *("aim", "zones", "tune", "teach", "guide", "face", "feed", "page"),
)


class Page(NamedTuple):
    html: str
    policy: str  # lets the browser run this document's own style and script, and nothing else


def build() -> Page:
    constants = {
        "CLASSES": list(palette.CLASS_COLOURS),
        "CLOSED": CLOSED,
        "CURES": CURES,
        "LOOKING_ONLY": LOOKING_ONLY,
        "MAX_ZONES": MAX_ZONES,
    }
    lines = [f"const {name} = {json.dumps(value)};" for name, value in constants.items()]
    script = "\n".join([*lines, *(_read(f"{name}.js") for name in SCRIPTS)])
    policy = (
        f"default-src 'none'; style-src {_digest(_style())}; script-src {_digest(script)}; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
    return Page(_document(f'{_read("body.html")}<script type="module">{script}</script>'), policy)


def notice(words: str) -> str:
    """A document that only says why there is no page. The same policy fits it."""
    cause, _, cure = html.escape(words).partition(". ")
    return _document(f'<main id="notice"><h1>{cause}</h1><p>{cure}</p></main>')


def _document(body: str) -> str:
    return Template(_read("page.html")).substitute(style=_style(), body=body)


def _style() -> str:
    colours = {name: getattr(palette, name.upper()) for name in NAMED_COLOURS}
    colours |= palette.CLASS_COLOURS | palette.KIND_COLOURS
    variables = "".join(f"--{name}:{colour};" for name, colour in colours.items())
    return f":root{{{variables}}}\n{_read('page.css')}"


def _read(name: str) -> str:
    return files("mien.preview").joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
