"""Score expression recognition on people absent from training, and print the tables.

First train the five models: python -m tools.training DATA
"""

from __future__ import annotations

import argparse
import logging
from collections.abc import Callable
from pathlib import Path

from mien.errors import MienError
from mien.events import EXPRESSIONS
from mien.tuning import ExpressionSettings
from tools import cores, corpus
from tools.evaluation.expressions import agreement, covers, curve, scores, stills, stream, timing
from tools.evaluation.expressions.conditions import CARDS, COPIES, at_96k
from tools.evaluation.expressions.study import Study
from tools.markdown import table
from tools.replays import read
from tools.runs import run_of

UNLABELLED = "testimony", "vlogs", "talkers"
NO_EXPRESSION = ("held_poses", "turn_at_start", "eyes_shut", "long_blink", "pucker")


def quiet(study: Study) -> str:
    """Smiles are labelled only in `talk`, and nobody smiles in the other sets that count them."""
    sets = {name: study.scored(name) for name in ("talk", "speech", *UNLABELLED)}
    moves = [corpus.Recording(study.data / f"moves/{n}.mp4", "", "", "") for n in NO_EXPRESSION]
    sets["moves"] = [(clip, run_of(study.shipped, read(clip.path))) for clip in moves]
    starved = study.recordings("talk")
    sets["talk at 96 kbit/s"] = list(
        zip(
            starved,
            cores.each(lambda clip: run_of(study.sensor(clip.fold), at_96k(clip.path)), starved),
            strict=True,
        )
    )
    rows: list[list[object]] = []
    for name, scored in sets.items():
        false = [episode.name for pair in scored for episode in scores.false_episodes(*pair)]
        minutes, smiles = sum(run.seconds for _, run in scored) / 60, false.count("happiness")
        is_labelled = name not in UNLABELLED
        rows.append([name, f"{minutes:.1f}", smiles if is_labelled else "", len(false) - smiles])
    return table(["", "minutes", "false smiles", "other episodes"], rows)


def choices(study: Study) -> str:
    parts = {name: study.scored(name) for name in ("posed", "genuine")}
    rows = [
        [name, len(scored), scores.forced_choice(scored), *scores.recalls(scored)]
        for name, scored in parts.items()
    ]
    return table(["clips", "number", "forced choice", *EXPRESSIONS, "their mean"], rows)


def copies(study: Study) -> str:
    """Whether the longest episode has the same name as in the original, or neither has one."""
    original, rows = {clip: run.name for clip, run in study.scored("posed")}, []
    for name in COPIES:
        same = [(clip, run.name == original[clip]) for clip, run in study.scored(name)]
        smiles = [pair for pair in same if original[pair[0]] == "happiness"]
        shares = (scores.percent((c.person, hit) for c, hit in part) for part in (same, smiles))
        rows.append([name, *shares, scores.success(study.scored(name))])
    return table(["copy", "same episode", "of smiles", "success"], rows)


def messages(study: Study) -> str:
    rows = []
    for name, control in (("with", "folds"), ("without", corpus.WITHOUT_MESSAGES)):
        false = f"{scores.false_a_minute(study.scored('talk', models=control)):.2f}"
        for condition in ("posed", *CARDS):
            scored = study.scored(condition, models=control)
            figures = scores.forced_choice, scores.log_loss, scores.success, scores.wrong
            cells = (figure(scored).split()[0] for figure in figures)
            rows.append([condition.replace("posed", "nothing"), name, *cells, false])
            false = ""
    head = ["covered", "messages", "forced choice", "log loss", "success", "wrong", "false on talk"]
    return table(head, sorted(rows, key=lambda row: (row[0] != "nothing", row[0])))


def rules(study: Study) -> str:
    settings = ExpressionSettings(recogniser="rules")
    posed, talk = (study.scored(name, settings) for name in ("posed", "talk"))
    row = [scores.forced_choice(posed), scores.success(posed), f"{scores.false_a_minute(talk):.1f}"]
    return table(["forced choice", "success", "false a minute on talk"], [row])


SECTIONS: dict[str, Callable[[Study], str]] = {
    "quiet": quiet,
    "curve": curve.report,
    "stills": stills.report,
    "episodes": lambda study: scores.episodes(study.scored("posed")),
    "choice": choices,
    "confusion": lambda study: scores.confusion(study.scored("posed")),
    "calibration": lambda study: scores.calibration(study.scored("posed")),
    "timing": timing.report,
    "cards": covers.cards,
    "hand": covers.late_hand,
    "passing": covers.passing,
    "copies": copies,
    "messages": messages,
    "sampler": agreement.report,
    "rules": rules,
    "stream": stream.report,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.evaluation.expressions", description=__doc__)
    parser.add_argument("data", type=Path, help="laid out as docs/data.md says")
    parser.add_argument("--cache", type=Path, default=Path(".cache"))
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--folds", nargs="+", type=int, default=range(corpus.FOLDS))
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    try:
        study = Study(args.data, args.cache, args.folds)
    except MienError as error:
        raise SystemExit(f"{error}. For these models: python -m tools.training DATA") from error
    for name in args.only:
        print(f"## {name}\n\n{SECTIONS[name](study)}", flush=True)


if __name__ == "__main__":
    main()
