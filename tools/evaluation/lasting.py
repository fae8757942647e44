"""`asleep` and `facing` on ordinary people, and a night and dim long blinks from real clips."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from mien import Sensor, SleepSettings, Tuning
from mien.recognise.lasting import FACING
from mien.source.frame import Frame
from tools import cores, corpus
from tools.replays import Sensors, events_of, read, share

EDGE = 5.0  # degrees round the limit of facing, in which the two are not compared
FPS, SLEEPS, SLEEP_TIME, WAKE_TIME = 10, 4, 7140.0, 60.0  # eight hours
AWAKE, ASLEEP = (3.6, 4.2), (4.8, 8.5)  # seconds of moves/eyes_shut.mp4
TURN_PERIOD = 900.0  # seconds
# Seconds into a clip at which the eyes are open, and shut.
LIDS = {
    "moves/long_blink.mp4": (0, 1.5),
    "moves/eyes_shut.mp4": (2.7, 6),
    "commands/shut_12.mp4": (0.4, 0.9),
    "commands/winks_01.mp4": (3, 3.5),
}


def report(data: Path, sensors: Sensors, labels: Path) -> Iterable[str]:
    def watch(clip: corpus.Recording) -> tuple[int, int, int, float, bool]:
        sensor, states = sensors.stranger_to(clip), []
        for frame in read(clip.path):
            sensor.update(*frame)
            states.append(sensor.state())
        aside = np.load(labels / f"{clip.key}.npz")["aside"]
        facing = np.array([state.facing for state in states if state.present])
        pairs = [(s.facing, a) for s, a in zip(states, aside, strict=False) if s.present]
        same = [own == (angle < FACING) for own, angle in pairs if abs(angle - FACING) > EDGE]
        changes = int(np.count_nonzero(np.diff(facing)))
        return sum(same), len(same), changes, frame.t / 60, any(s.asleep for s in states)

    results = list(zip(clips := corpus.ordinary(data), cores.each(watch, clips), strict=True))
    for name in sorted({clip.collection for clip in clips}):
        same, frames, changes, minutes, asleep = np.sum(
            [result for clip, result in results if clip.collection == name], axis=0
        )
        yield (
            f"{name}: facing agrees {share(int(same), int(frames))}, "
            f"changes {changes / minutes:.1f} a minute; {asleep:.0f} clips asleep"
        )
    sensor, seconds = Sensor(Tuning(sleep=SleepSettings(5))), []
    for frame in read(data / "commands/shut_15.mp4"):
        sensor.update(*frame)
        seconds += [frame.t] * sensor.state().asleep
    yield f"shut_15.mp4 with sleep.after = 5: asleep {seconds[:1]} to {seconds[-1:]}"


def report_dim(data: Path) -> Iterable[str]:
    """Three long blinks with a head that is quite still, in noise of 3."""
    sensor, rng = Sensor(), np.random.default_rng(0)
    for (file, times), grey in itertools.product(LIDS.items(), (29, 17)):
        stills = [next(image for image, t in read(data / file) if t >= own) for own in times]
        scale = min(480 / len(stills[0]), 1)
        stills = [cv2.resize(own, None, None, scale, scale, cv2.INTER_AREA) for own in stills]
        dim = np.array(stills) * (grey / stills[0].mean())
        frames = (
            Frame(rng.normal(dim[int(t % 4 > 2.5)], 3).clip(0, 255).astype(np.uint8), t)
            for t in np.arange(0, 13, 1 / 15).tolist()
        )
        yield f"{file} at {grey}: {[event.event_type for event in events_of(sensor, frames)]}"


def _night(data: Path) -> Iterator[tuple[Frame, bool]]:
    """With whether he sleeps. He turns over every quarter of an hour, in a changing light."""
    clip = [Frame(cv2.resize(i, (170, 300)), t) for i, t in read(data / "moves/eyes_shut.mp4")]
    spans = ([image for image, t in clip if start < t < end] for start, end in (AWAKE, ASLEEP))
    awake, asleep = (itertools.cycle(images + images[::-1]) for images in spans)
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 2, (364, 300)).astype(np.float32)
    rolls = rng.choice([-80, -30, 0, 30, 80], 40).repeat(2)
    turns = (np.arange(40)[:, None] * TURN_PERIOD + (0, TURN_PERIOD - 3)).ravel()
    for t in np.arange(0, SLEEPS * (SLEEP_TIME + WAKE_TIME), 1 / FPS).tolist():
        is_asleep = WAKE_TIME / 2 < t % (SLEEP_TIME + WAKE_TIME) < SLEEP_TIME + WAKE_TIME / 2
        move = cv2.getRotationMatrix2D((85, 150), float(np.interp(t, turns, rolls)) * (t > 600), 1)
        move[0, 2] += 65
        image = cv2.warpAffine(next(asleep if is_asleep else awake), move, (300, 300))
        light = 0.6 + 0.4 * np.cos(t / 500)
        grain = noise[rng.integers(64) :][:300]
        yield Frame(cv2.addWeighted(image, light, grain, 1, 0, dtype=cv2.CV_8U), t), is_asleep


def report_night(data: Path) -> Iterable[str]:
    sensor, stretches, commands = Sensor(), 0, []
    for frame, is_asleep in _night(data):
        was_asleep, events = sensor.state().asleep, sensor.update(*frame)
        stretches += sensor.state().asleep and not was_asleep
        commands += [
            f"{event.event_type} at {event.t:.0f} s"
            for event in events
            if event.kind != "presence" and (is_asleep or event.event_type != "blink")
        ]
    yield f"{stretches} stretches of asleep for {SLEEPS} sleeps; other events: {commands}"
