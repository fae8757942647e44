"""What the product's own switches ask the judge, on ordinary footage and on simulated commands."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mien.events import ACTIONS, SWINGS
from mien.recognise.switches.controls import Controls
from mien.recognise.switches.judge import CHANNELS, JUDGED, History, Judge
from mien.tuning import ActionSettings, Tuning
from tools.corpus import Recording
from tools.render import moves
from tools.training import commands
from tools.training.commands import Act, Span
from tools.training.traces import observations_of, to_and_fro

LONGEST = 25.0  # seconds of a trace that one rehearsal uses
# Times as large and long that a command is made while the talk goes on, and on a restless face.
IN_TALK, IN_UNREST = 1.6, 1.45
SWING_IN_TALK = 0.9, 1.7  # a nod or shake need not be, if the head is otherwise quiet
# Seconds for which brows or a mouth must be held in each setting before they need be believed.
PATIENCE = {"alone": 0.0, "pauses": 0.0, "restless": 0.7, "talk": 1.0}
ASIDE, WIDEST_WINK = CHANNELS.index("aside"), 30.0  # degrees, beyond which the eyes are misread
UNREST = slice(CHANNELS.index("usual_lips"), None)
STRAYS = (
    *(moves.glance, moves.glance, moves.circle, moves.sway, moves.walk, moves.bump),
    *(moves.look_both_ways, moves.wobble) * 3,  # these come nearest to a shake and a nod
)
AFTERMATH = 0.4  # seconds after a move in which a question still belongs to it


class Question(NamedTuple):
    window: np.ndarray
    name: int  # in JUDGED
    is_meant: bool
    weight: float


class Listener(Judge):
    """Notes each question. It says no, so that it is asked again for as long as a move lasts."""

    def __init__(self, reopens: bool) -> None:
        self.heard: list[tuple[float, str, np.ndarray]] = []
        self._reopens = reopens

    def is_meant(self, name: str, history: History, t: float, ease: float) -> bool:
        self.heard.append((t, name, history.window(t)))
        return self._reopens and name == "long_blink"


def _play(trace: np.ndarray, tuning: Tuning, judge: Judge) -> Controls:
    controls = Controls(tuning, judge, next(observations_of(trace, bool)))
    for seen in observations_of(trace, lambda t: t >= controls.switches.deadline):
        controls.update(seen)
    return controls


def _unrest(trace: np.ndarray, seed: int) -> np.ndarray:
    """As the judge is told it, after the first seconds of a trace that has yet to be filmed."""
    opening = trace[trace["t"] < 8]
    commands.film(np.random.default_rng(seed), opening)  # the seed gives it the same noise
    return _play(opening, Tuning(), Listener(False)).history.window(opening["t"][-1])[UNREST]


def listen(rng: Generator, trace: np.ndarray) -> list[tuple[float, str, np.ndarray]]:
    holds = {
        name: max(getattr(ActionSettings, name) * rng.choice([1, 1, 1, 0.5]), least)
        for name, least in (
            ("long_blink_hold", 0.3),
            ("brow_raise_hold", 0.1),
            ("mouth_open_hold", 0.1),
        )
    }
    listener, tuning = Listener(rng.random() < 0.6), Tuning(actions=ActionSettings(**holds))  # type: ignore[arg-type]
    _play(trace, tuning, listener)
    return listener.heard


def ordinary(rng: Generator, recording: Recording, trace: np.ndarray) -> list[Question]:
    """Nothing in it is a command, but a posed surprise raises the brows and opens the mouth."""
    trace = commands.varied(rng, trace, 1.7)
    moot: tuple[str, ...] = ()
    if recording.label in ("surprise", "fear"):
        moot = "brow_raise", "mouth_open"
    elif recording.label == "covered":  # squeezed eyes read as covered too, and are meant
        moot = ACTIONS
    elif recording.label not in ("neutral", "happiness"):
        moot = ("long_blink",)
    elif recording.label == "neutral" and rng.random() < 0.15:
        commands.silence(rng, trace)  # someone who listens, though a listener does nod
        moot = "nod", "shake", "brow_raise"
    if rng.random() < 0.08:
        commands.dazzle(rng, trace)
    is_posed = recording.label == "surprise" and recording.posed
    commands.film(rng, trace)
    return [
        Question(window, JUDGED.index(name), name in moot, 0.3 if name in moot else 1.0)
        for _, name, window in listen(rng, trace)
        if is_posed or name not in moot
    ]


def any_gesture(real: list[moves.Move], rng: Generator) -> moves.Move:
    """A nod or a shake. Half are `real` ones, at another pace and size."""
    roll, gesture = rng.random(), str(rng.choice(["nod", "shake"]))
    if roll < 0.5:
        move = real[rng.integers(len(real))]
        pace = np.exp(rng.uniform(-0.3, 0.3))
        path = move.path[np.arange(0, len(move.path) - 1, pace).astype(int)] * rng.uniform(0.5, 1.5)
        return replace(move, path=path, first_cycle=move.first_cycle / pace)
    move = moves.single_nod(rng) if roll < 0.62 else moves.any_swinging(gesture, rng)
    return replace(move, path=move.path * rng.uniform(0.6, 1.3))


def _swing(
    real: list[moves.Move], rng: Generator, trace: np.ndarray, start: float, size: float
) -> Span:
    move = any_gesture(real, rng)
    if rng.random() < 0.2:  # an emphatic one
        size *= rng.uniform(1, 30 / abs(move.path[:, :2]).max().clip(12, 30))
    return commands.perform(rng, trace, start, replace(move, path=move.path * size))


def _stray(rng: Generator, trace: np.ndarray, start: float, size: float) -> Span:
    if rng.random() < 0.12:  # a turn that moves nothing is the face deforming
        before = trace["path"][:, 3:5].copy()
        span = commands.perform(rng, trace, start, replace(moves.single_nod(rng), gesture=None))
        trace["path"][:, 3:5] = before
        return span
    return commands.perform(rng, trace, start, STRAYS[rng.integers(len(STRAYS))](rng))


class Rehearsal:
    """One kind of move, made many times over a trace."""

    def __init__(self, rng: Generator, trace: np.ndarray, act: Act, size: float) -> None:
        self._rng, self._trace, self._act, self._size = rng, trace, act, size
        self._seed, self._starts = int(rng.integers(2**32)), list[float]()
        self.apart = np.ones(len(trace))  # 0 round each move, and 1 between them
        haste = rng.choice([0.1, 0.8], p=(0.7, 0.3))  # the chance that the next follows at once
        t, start = trace["t"], rng.uniform(0.2, 3)
        while start < t[-1] - 1:
            self._starts.append(start)
            end = self._make(len(self._starts) - 1, trace.copy()).end
            before = start - rng.uniform(0.7, 2)
            self.apart *= np.interp(t, [before - 0.2, before, end + 0.2, end + 0.4], [1, 0, 0, 1])
            start = end + (rng.uniform(0.05, 0.8) if rng.random() < haste else rng.uniform(2, 5))

    def questions(self, patience: float, is_busy: bool) -> list[Question]:
        """On a face that `is_busy`, what else comes with a command may be the footage's own."""
        rng, trace = self._rng, self._trace
        unrest = _unrest(trace, self._seed)
        spans = [self._make(number, trace) for number in range(len(self._starts))]
        commands.film(np.random.default_rng(self._seed), trace)
        questions, asked = [], Counter[Span]()
        for now, name, window in listen(rng, trace):
            # Commands are rarer in life, and the judge must not take unrest for a sign of one.
            share = min(1.4 * rng.random() ** 2, 1)
            window[UNREST] -= (1 - share) * np.maximum(window[UNREST] - unrest, 0)
            span = next((own for own in spans[::-1] if own.start < now < own.end + AFTERMATH), None)
            if span and name == span.name:
                is_hasty = name in ("brow_raise", "mouth_open") and now < span.start + patience
                if is_hasty or (name.startswith("wink") and window[ASIDE].max() > WIDEST_WINK):
                    continue
                asked[span] += 1
                weight = max(1 / asked[span], 0.15)  # a prompt answer matters most
                questions.append(Question(window, JUDGED.index(name), True, weight))
            elif span and name not in span.also and not (span.name and is_busy):
                questions.append(Question(window, JUDGED.index(name), False, 0.3))
        return questions

    def _make(self, number: int, trace: np.ndarray) -> Span:
        """The same each time."""
        rng = np.random.default_rng([self._seed, number])
        return self._act(rng, trace, self._starts[number], self._size)


def rehearsed(rng: Generator, trace: np.ndarray, real: list[moves.Move]) -> list[Question]:
    """Over talk: alone, in its pauses, as it goes on, or on a restless face."""
    trace = commands.varied(rng, trace, 1.1)
    trace = trace[rng.integers(max(len(trace) - 300, 1)) :]
    trace["t"] -= trace["t"][0]
    trace = trace[trace["t"] < LONGEST]
    swing = partial(_swing, real)
    acts: list[Act] = [*commands.ACTIONS, commands.brow_raise, commands.long_blink]
    acts += [*commands.DECOYS, *[swing] * 5, *[_stray] * 3]
    act = acts[rng.integers(len(acts))]
    is_of_head = act in (swing, _stray)
    chances = (0.37, 0.13, 0.23, 0.27) if is_of_head else (0.55, 0.16, 0.19, 0.1)
    setting = str(rng.choice(list(PATIENCE), p=chances))
    if is_of_head and rng.random() < 0.2:
        commands.turn_aside(rng, trace)
    is_in_talk = setting == "talk" and act is not commands.long_blink
    is_held_up = setting == "restless" and act in (commands.brow_raise, commands.mouth_open)
    size = IN_TALK if is_in_talk else IN_UNREST if is_held_up else 1.0
    size = rng.uniform(*SWING_IN_TALK) if is_in_talk and is_of_head else size
    rehearsal = Rehearsal(rng, trace, act, size)
    if not is_in_talk:
        commands.calm(rng, trace, rehearsal.apart * (setting == "pauses"))
    elif is_of_head and size < rng.uniform(*SWING_IN_TALK):
        commands.steady(trace, np.full(len(trace), rng.uniform(0, 0.5)))
    if setting == "restless":
        commands.unsettle(rng, trace)
    return rehearsal.questions(PATIENCE[setting], is_in_talk)


def with_a_look(rng: Generator, trace: np.ndarray, real: list[moves.Move]) -> list[Question]:
    """Over an expression that comes and goes, since people smile or frown as they answer."""
    trace = commands.varied(rng, to_and_fro(trace, LONGEST / 2), 1.1)
    commands.steady(trace, np.full(len(trace), rng.random()))
    act = partial(_swing, real) if rng.random() < 0.6 else _stray
    asked = Rehearsal(rng, trace, act, 1.0).questions(0.0, is_busy=True)
    return [question for question in asked if JUDGED[question.name] in SWINGS]
