"""Nods, shakes, held gestures and pose on rendered clips. All these figures are synthetic."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mien.events import SWINGS
from mien.face.observation import Pose
from mien.sensor import Sensor
from tools.render import moves
from tools.render.film import FPS
from tools.render.traces import real_moves
from tools.render.trials import Trial, trials
from tools.replays import Sensors, share

DEADLINE = 0.5  # seconds after the first full cycle
AFTERMATH = 0.8  # seconds after a move in which an event still belongs to it
MAX_YAW = 45.0
DECOYS = (moves.glance, moves.sway, moves.walk, moves.bump)


class Score:
    def __init__(self) -> None:
        self.made: Counter[str] = Counter()
        self.found: Counter[str] = Counter()
        self.false: Counter[str] = Counter()
        self.late = 0
        self.delays: list[float] = []
        self.latencies: dict[str, list[float]] = defaultdict(list)  # from the move's start
        self.pose_errors: list[np.ndarray] = []
        self.frames = self.visits = self.clips = 0

    def add_gestures(self, trial: Trial, reported: list[tuple[float, str]]) -> None:
        """Each move takes the first event of its name. Every other event is false."""
        unclaimed = list(reported)
        for move, start in zip(trial.moves, trial.starts, strict=True):
            own = [(t, name) for t, name in unclaimed if 0 <= t - start <= move.seconds + AFTERMATH]
            hit = next((event for event in own if event[1] == move.gesture), None)
            groups = [move.kind] if move.gesture else []
            if move.gesture in SWINGS:
                groups += ["nods and shakes", f"on {trial.condition} faces"]
            self.made.update(groups)
            if hit:
                self.latencies[move.kind].append(hit[0] - start)
            if hit and move.gesture in SWINGS:
                self.delays.append(hit[0] - start - move.first_cycle)
            if hit and move.gesture in SWINGS and self.delays[-1] > DEADLINE:
                self.late += 1
            elif hit:
                self.found.update(groups)
            # A glance that lasts is rightly a look or a turn.
            allowed = ("look_down", "turn_left") if move.kind == "glance" else ()
            self.false.update(
                f"{name} in {move.kind}"
                for t, name in own
                if (t, name) != hit and name not in allowed
            )
            unclaimed = [event for event in unclaimed if event not in own]
        self.false.update(f"{name} at rest" for _, name in unclaimed)

    def lines(self) -> Iterable[str]:
        true = self.found["nods and shakes"] + self.late
        false = sum(count for what, count in self.false.items() if what.startswith(SWINGS))
        for group in sorted(self.made):
            yield f"recall, {group}: {share(self.found[group], self.made[group])}"
        yield f"nods and shakes that came late, and count as missed: {self.late}"
        yield f"precision, nods and shakes: {share(true, true + false)}"
        yield f"median delay after the first full cycle: {np.median(self.delays):+.2f} s"
        medians = [f"{kind} {np.median(times):.2f}" for kind, times in self.latencies.items()]
        yield f"median seconds from the start of the move: {', '.join(sorted(medians))}"
        yield f"false gestures: {dict(self.false)}"
        yaw, pitch, roll = np.nanmean(self.pose_errors, axis=0)
        yield f"mean pose error: yaw {yaw:.1f}, pitch {pitch:.1f}, roll {roll:.1f} degrees"
        yield f"frames with a pose: {share(len(self.pose_errors), self.frames)}"
        yield f"visits: {self.visits} in {self.clips} clips"


def _replay(
    sensor: Sensor, trial: Trial, frames: list[tuple[np.ndarray, Pose]], fps: int, score: Score
) -> None:
    events = []
    for index, (image, truth) in enumerate(frames[:: FPS // fps]):
        events += sensor.update(image, index / fps)
        if abs(truth.yaw) <= MAX_YAW and index * 3 % fps < 3:  # three times a second is plenty
            score.frames += 1
            score.pose_errors += [abs(np.subtract(face.pose, truth)) for face in sensor.faces()]
    score.add_gestures(trial, [(e.t, e.event_type) for e in events if e.kind == "gesture"])
    score.visits += sum(event.event_type == "face_found" for event in events)
    score.clips += 1


def made_up(index: int, _: object, rng: np.random.Generator) -> list[moves.Move]:
    script = [
        moves.single_nod(rng),
        *(moves.any_swinging(gesture, rng) for gesture in ("nod", "shake", "shake")),
        moves.held(list(moves.HELD)[index % len(moves.HELD)], rng),
        *(DECOYS[choice](rng) for choice in rng.choice(len(DECOYS), 2, replace=False)),
    ]
    return [script[place] for place in rng.permutation(len(script))]


def report(
    data: Path, sensors: Sensors, count: int, seed: int, real: bool = False
) -> Iterable[str]:
    """With `real`, the heads follow real people's nods and shakes, four in each clip."""

    def traced(index: int, neck: tuple[float, float], _: object) -> list[moves.Move]:
        return real_moves(data, neck)[index % 3 :: 3]

    scores = {30: Score(), 15: Score()}
    for trial in trials(data, range(count), seed, traced if real else made_up):
        frames = list(trial.frames)
        for fps, score in scores.items():
            _replay(sensors.stranger_to(trial.recording), trial, frames, fps, score)
    for fps, score in scores.items():
        yield from (f"{fps} fps  {line}" for line in score.lines())
