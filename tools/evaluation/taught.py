"""Taught moves, on a man who repeats facial exercises and whom no model has seen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from mien import MienError, Sensor
from mien.recognise.switches.changes import Yardstick
from mien.teaching import watch
from mien.teaching.learning import count_showings, learn
from tools import corpus
from tools.replays import read, share, thinned

TAKES = 3


def report(data: Path) -> Iterable[str]:
    sensor, yardstick = Sensor(), Yardstick.of(None)
    for fps in (30, 15):
        takes: dict[str, list] = {}
        for clip in corpus.elsewhere(data, "exercises") + corpus.elsewhere(data, "vlogs"):
            footage = list(watch(sensor, thinned(read(clip.path), fps)))
            takes.setdefault(clip.truth or "talk", []).append(footage)
        rests, talk, count = takes.pop("rest"), takes.pop("talk"), Counter[str]()
        for own in takes.values():
            try:
                move = learn("move", own[:TAKES], [], [], yardstick).move
            except MienError:
                count["refused"] += 1
                continue
            hits = [count_showings(move, take, yardstick) > 0 for take in own[TAKES:]]
            false = sum(count_showings(move, take, yardstick) for take in rests + talk)
            count.update(found=sum(hits), shown=len(hits), false=false, taught=1)
        minutes = count["taught"] * sum(own[-1].t - own[0].t for own in rests + talk if own) / 60
        yield (
            f"{fps} fps  refused {count['refused']} of {len(takes)}; "
            f"the others found in {share(count['found'], count['shown'])} of later takes; "
            f"at rest and in others' talk {count['false'] / minutes:.2f} a minute"
        )
