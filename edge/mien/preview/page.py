"""The page as one document, so that a single token covers all of it."""

from __future__ import annotations

import base64
import hashlib
import json
from importlib.resources import files
from string import Template
from typing import NamedTuple

from mien import palette

NAMED_COLOURS = ("background", "panel", "line", "text", "muted", "tracked", "covered")


class Page(NamedTuple):
    html: str
    policy: str  # lets the browser run this document's own style and script, and nothing else


def build() -> Page:
    colours = {name: getattr(palette, name.upper()) for name in NAMED_COLOURS}
    colours |= palette.CLASS_COLOURS | palette.KIND_COLOURS
    variables = "".join(f"--{name}:{colour};" for name, colour in colours.items())
    style = f":root{{{variables}}}\n{_read('page.css')}"
    names = f"const CLASSES = {json.dumps(list(palette.CLASS_COLOURS))};"
    script = "\n".join([names, _read("guide.js"), _read("page.js")])
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
    return Page(Template(_read("page.html")).substitute(style=style, script=script), policy)


def _read(name: str) -> str:
    return files("mien.preview").joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
