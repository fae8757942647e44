"""mien and MediaPipe take turns on the same frames and the same core."""

from __future__ import annotations

import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mien.service.speed import Cost
from mien.source.clip import Clip
from mien.source.frame import Frame
from tools.benchmark import scenes, worker
from tools.benchmark.native import ROOT
from tools.markdown import table

TURN = 25  # frames; whatever else loads the machine then weighs on all alike
NAMES = {"mien": "mien", "landmarker": "Face Landmarker", "face_mesh": "Face Mesh, legacy"}
SCENES = {"talking": scenes.talking, "moving": scenes.moving, "covered": scenes.covered}


class Answer(NamedTuple):
    seconds: float  # of CPU, for this frame
    since_start: float  # the same, for the process so far
    found: bool
    megabytes: float


class Peer(NamedTuple):
    python: Path
    task: Path


def race(peer: Peer, entries: list[tuple[str, Iterable[Frame]]]) -> list[list[Answer]]:
    """Each contestant's answers to its own frames, which are BGR."""
    answers: list[list[Answer]] = [[] for _ in entries]
    with ExitStack() as stack:
        lanes = [(stack.enter_context(start(name, peer)), name, iter(f)) for name, f in entries]
        while any(turns := [list(take_turn(*lane)) for lane in lanes]):
            for own, turn in zip(answers, turns, strict=True):
                own += turn
    return answers


@contextmanager
def start(name: str, peer: Peer) -> Iterator[subprocess.Popen]:
    """MediaPipe talks a lot, so what a worker says is shown only if it fails."""
    python = sys.executable if name.startswith("mien") else peer.python
    command = [str(python), "-m", worker.__name__, name, str(peer.task)]
    pipe = subprocess.PIPE
    with tempfile.TemporaryFile("w+") as log:
        try:
            with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, stderr=log) as child:
                yield child
        except (BrokenPipeError, json.JSONDecodeError):
            log.seek(0)
            raise SystemExit(f"{name} stopped:\n{log.read()}") from None


def take_turn(child: subprocess.Popen, name: str, frames: Iterator[Frame]) -> Iterator[Answer]:
    assert child.stdin and child.stdout
    conversion = cv2.COLOR_BGR2GRAY if name.startswith("mien") else cv2.COLOR_BGR2RGB
    turn = [(cv2.cvtColor(image, conversion), t) for image, t in itertools.islice(frames, TURN)]
    for image, t in turn:
        child.stdin.writelines([worker.HEADER.pack(t, *image.shape[:2]), image.data])
    child.stdin.flush()
    return (Answer(*json.loads(child.stdout.readline())) for _ in turn)


def cost_of(answers: list[Answer]) -> Cost:
    """The first frame counts as start-up."""
    return Cost.of([answer.seconds for answer in answers[1:]])


def against_peers(data: Path, peer: Peer) -> Iterator[str]:
    rows = []
    firsts: list[list[Answer]] = []
    for scene, frames in SCENES.items():
        answers = race(peer, list(zip(NAMES, itertools.tee(frames(data), len(NAMES)), strict=True)))
        firsts = firsts or answers
        for name, own in zip(NAMES.values(), answers, strict=True):
            cost, found = cost_of(own), np.mean([answer.found for answer in own])
            share = cost_of(answers[1]).mean_ms / cost.mean_ms
            share_text = f"1/{share:.1f}" if share != 1 else "1"
            rows.append(
                [f"{scene}: {name}", *(f"{ms:.2f}" for ms in cost), share_text, f"{found:.0%}"]
            )
    yield table(
        ["ms of CPU a frame", "Mean", "Median", "99%", "Of the Landmarker", "Face seen"], rows
    )
    yield f"Decoding a 640x480 H.264 frame to grey takes {_decoding(data):.2f} ms more.\n"
    yield table(
        ["On the talking face", "Peak memory, MB", "Launch to first face, s of CPU"],
        [
            [name, f"{own[-1].megabytes:.0f}", f"{next(a for a in own if a.found).since_start:.2f}"]
            for name, own in zip(NAMES.values(), firsts, strict=True)
        ],
    )


def _decoding(data: Path) -> float:
    with Clip(data / "everyday/sign_eat.mkv") as clip:
        start = time.process_time()
        count = sum(1 for _ in clip)
        return 1000 * (time.process_time() - start) / count


def other_views(data: Path, peer: Peer) -> Iterator[str]:
    """Each beside one talking face at 640x480."""
    views = {
        "One talking face": ("mien", scenes.talking(data)),
        "The same at 1920x1080": ("mien", scenes.talking(data, scenes.FULL_HD)),
        "Four talking faces": ("mien_four", scenes.four_talking(data)),
        "A still, empty room": ("mien", scenes.empty_room(data)),
        "A room with a poster": ("mien", scenes.poster(data)),
        "A room that people cross, facing away": ("mien", scenes.crossed_room(data)),
        "A room with endless motion": ("mien", scenes.restless_room(data)),
    }
    theirs, *ours = race(peer, [("landmarker", scenes.talking(data)), *views.values()])
    rows, one_face = [], cost_of(ours[0]).mean_ms
    for name, answers in zip(views, ours, strict=True):
        ms, seen = cost_of(answers).mean_ms, np.mean([answer.found for answer in answers])
        share = f"1/{cost_of(theirs).mean_ms / ms:.0f}"
        rows.append([name, f"{ms:.3f}", f"{ms / one_face:.2f}", share, f"{seen:.0%}"])
    yield table(
        ["mien", "ms of CPU a frame", "Of one face", "Of the Landmarker on one", "Faces seen"], rows
    )
