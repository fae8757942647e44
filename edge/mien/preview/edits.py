"""Everything that the page can change. It is never a source, a path, a secret or the switch."""

from __future__ import annotations

import json
from typing import Any

from mien.errors import MienError
from mien.preview import framing
from mien.preview.watch import Watch
from mien.publish import controls
from mien.service.loop import Service

SIGNALS_RATE = 30  # a second, which a smooth pointer needs


def apply(service: Service, watch: Watch, edit: Any) -> None:
    """`edit` is a request's JSON. Raises MienError, and then changes nothing."""
    live, teacher = service.settings, watch.teacher
    match edit:
        case {"set": dict(values)}:
            payload = json.dumps(values).encode()
            live.change(controls.to_changes(payload, live.current, live.base, service.moves))
        case {"zones": str(key), "to": list(zones)} if key in controls.ZONES:
            live.change({key: zones})
        case {"turn": int(quarters)}:
            live.change(framing.turn(live.current, quarters))
        case {"crop": list() | None as part}:
            live.change(framing.crop(live.current, part))
        case {"rest": True}:
            service.set_rest()
        case {"signals": bool(are_sent)}:
            live.change({"signals.rate": SIGNALS_RATE * are_sent})
        case {"reset": True}:
            live.reset()
        case {"teach": str(name)}:
            if reason := watch.why_blank:
                raise MienError(f"A lesson needs the picture. {reason}")
            teacher.start(name)
        case {"teach": None}:
            teacher.stop("You stopped the lesson.")
        case {"forget": str(name)}:
            teacher.forget(name)
        case _:
            raise MienError("that is no change that the page makes; load the page again")
