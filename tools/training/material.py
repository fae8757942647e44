"""From DATA to model labels, crops and banks, each kept in the cache."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from functools import cache as remembered
from functools import partial
from pathlib import Path

from tools import cache, corpus, peer
from tools.training import bank, crops, photographs

SEED = 1
STILL_GROUPS, FILM_GROUPS = 90_000, 80_000
FINE_STILLS, FINE_FILMS = 0.35, 0.45  # shares that a good camera takes
STEADY_GROUPS, FINE_STEADY, STEADY_UNREST = 40_000, 0.8, 0.45
PICTURED = "pedfe", "talk", "speech", "portraits", "faces", "occluders"


@remembered
def digest_of(data: Path, *folders: str) -> str:
    return cache.digest(file for name in folders for file in (data / name).iterdir())


def labels(
    data: Path,
    task: Path,
    root: Path,
    module: str = "tools.training.label",
    sets: tuple[str, ...] = PICTURED,
) -> Path:
    """What `module` writes when it is run in the peer's environment."""

    def make(folder: Path) -> None:
        command = [peer.python(root), "-m", module, data, task, folder]
        subprocess.run(
            [str(own.absolute() if isinstance(own, Path) else own) for own in command],
            check=True,
            cwd=cache.REPOSITORY,
        )

    inputs = digest_of(data, *sets), cache.digest([task, peer.REQUIREMENTS])
    return cache.made(root, module.rpartition(".")[2], make, module, *inputs)


def cropped(data: Path, task: Path, root: Path) -> Path:
    """The folder that `crops.load` and `photographs.load` read."""
    labelled = labels(data, task, root)

    def make(folder: Path) -> None:
        crops.cut(corpus.everything(data), labelled, folder)
        photographs.cut(data, labelled, folder)

    return cache.made(root, "crops", make, photographs.__name__, labelled)


def banks(data: Path, task: Path, root: Path) -> list[Path]:
    """Of photographs, of films, and of steadier films for the second look."""
    source = cropped(data, task, root)

    def stills(folder: Path) -> None:
        found = photographs.for_training(photographs.load(source))
        studio = bank.Studio(data, found, SEED, FINE_STILLS)
        bank.build(
            bank.Stills(studio, found, photographs.turned(source)), STILL_GROUPS, SEED, folder
        )

    def films(groups: int, seed: int, fine: float, unrest: float, folder: Path) -> None:
        found = photographs.for_training(photographs.load(source))
        studio = bank.Studio(data, found, seed, fine, unrest)
        clips = crops.load(corpus.everything(data), source)
        bank.build(bank.Films(studio, clips, found), groups, seed, folder)

    makers: dict[str, Callable[[Path], None]] = {
        "stills": stills,
        "films": partial(films, FILM_GROUPS, SEED + 1, FINE_FILMS, 1.0),
        "steady": partial(films, STEADY_GROUPS, SEED + 2, FINE_STEADY, STEADY_UNREST),
    }
    return [cache.made(root, name, make, __name__, source) for name, make in makers.items()]
