"""Figures with their intervals, and the two papers' tables, as Markdown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from mien.events import EXPRESSIONS
from tools.corpus import Recording
from tools.markdown import table
from tools.runs import Episode, Run

Scored = list[tuple[Recording, Run]]
RESAMPLES = 2000
SLACK = 0.5  # seconds


def mean_with_interval(values: Iterable[tuple[str, float]]) -> tuple[float, float, float]:
    """Of (person, value) pairs. The 95% interval resamples people, whose clips go together."""
    by_person = defaultdict(list)
    for person, value in values:
        by_person[person].append(value)
    totals = np.array([(sum(own), len(own)) for own in by_person.values()], float)
    drawn = np.random.default_rng(0).choice(totals, (RESAMPLES, len(totals))).sum(axis=1)
    low, high = np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    return totals[:, 0].sum() / totals[:, 1].sum(), low, high


def percent(values: Iterable[tuple[str, float]]) -> str:
    mean, low, high = (100 * figure for figure in mean_with_interval(values))
    return f"{mean:.1f}% ({low:.0f} to {high:.0f})"


def forced_choice(scored: Scored) -> str:
    return percent((clip.person, run.choice == clip.label) for clip, run in scored)


def recalls(scored: Scored) -> list[str]:
    """Forced choice for each of the six expressions, and then their mean."""
    six = [np.mean([run.choice == x for c, run in scored if c.label == x]) for x in EXPRESSIONS]
    return [f"{recall:.0%}" for recall in (*six, np.mean(six))]


def confusion(scored: Scored) -> str:
    """Liao and Cohen's table: the clips of each row, by forced choice."""
    rows = []
    for shown in EXPRESSIONS:
        choices = [run.choice for clip, run in scored if clip.label == shown]
        rows.append([shown, *map(choices.count, EXPRESSIONS)])
    return table(["shown", *EXPRESSIONS], rows)


def is_success(clip: Recording, run: Run) -> bool:
    return run.name == clip.label


def _insertions(run: Run) -> int:
    return max(len(run.episodes) - 1, 0)


def success(scored: Scored) -> str:
    return percent((clip.person, is_success(clip, run)) for clip, run in scored if clip.clear)


def accuracy(scored: Scored) -> str:
    return percent(
        (clip.person, is_success(clip, run) - _insertions(run))
        for clip, run in scored
        if clip.clear
    )


def episodes(scored: Scored) -> str:
    """Black and Yacoob's table, over the clear clips."""
    rows = []
    for name in (*EXPRESSIONS, "all"):
        part = [(clip, run) for clip, run in scored if clip.clear and name in (clip.label, "all")]
        correct = sum(is_success(clip, run) for clip, run in part)
        deleted = sum(not run.episodes for _, run in part)
        errors = sum(_insertions(run) for _, run in part), deleted, len(part) - correct - deleted
        rows.append([name, len(part), success(part), *errors, accuracy(part)])
    head = ["", "clips", "success", "insertions", "deletions", "substitutions", "accuracy"]
    return table(head, rows)


def wrong(scored: Scored) -> str:
    return percent(
        (clip.person, run.name not in (None, clip.label)) for clip, run in scored if clip.clear
    )


def log_loss(scored: Scored) -> str:
    """Of the clip's label among the six, by the summed probabilities."""
    sixes = [(clip, run.total[: len(EXPRESSIONS)] + 1e-9) for clip, run in scored]
    losses = [-np.log(six[EXPRESSIONS.index(clip.label)] / six.sum()) for clip, six in sixes]
    return f"{np.mean(losses):.3f}"


def false_episodes(clip: Recording, run: Run) -> list[Episode]:
    """In talk, all but the smiles that come near a labelled one."""
    return [
        episode
        for episode in run.episodes
        if episode.name != "happiness"
        or not any(
            start - SLACK <= episode.end and episode.begin <= end + SLACK
            for start, end in clip.smiles
        )
    ]


def false_a_minute(scored: Scored) -> float:
    false = sum(len(false_episodes(clip, run)) for clip, run in scored)
    return 60 * false / sum(run.seconds for _, run in scored)


def calibration(scored: Scored) -> str:
    """How often an episode has its clip's name, by the confidence of its `begin`."""
    begun = [(clip, episode) for clip, run in scored for episode in run.episodes]
    rows = []
    for low, high in ((0, 0.6), (0.6, 0.7), (0.7, 0.8), (0.8, 0.9), (0.9, 1)):
        if part := [(clip, e) for clip, e in begun if low < e.confidence <= high]:
            stated = np.mean([episode.confidence for _, episode in part])
            right = percent((clip.person, episode.name == clip.label) for clip, episode in part)
            rows.append([f"{low} to {high}", len(part), f"{stated:.0%}", right])
    return table(["confidence", "episodes", "mean confidence", "right"], rows)
