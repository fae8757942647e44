"""Folders of intermediate results, each named for all that went into it."""

from __future__ import annotations

import ast
import hashlib
import logging
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

log = logging.getLogger(__name__)
REPOSITORY = Path(__file__).resolve().parents[1]
_ROOTS = {"mien": REPOSITORY / "edge", "tools": REPOSITORY}


def sources(module: str) -> set[Path]:
    """The project's files that a module is made of, with all that it imports, and `ext/`."""
    files: set[Path] = set()
    waiting = [module]
    while waiting:
        parts = waiting.pop().split(".")
        file = _ROOTS.get(parts[0], REPOSITORY).joinpath(*parts).with_suffix(".py")
        if file.with_suffix(".pyi").exists():  # it is compiled
            files |= {own for own in (REPOSITORY / "ext").iterdir() if not own.match("_*.c")}
        if file in files or not file.exists():
            continue
        files.add(file)
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                waiting += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                waiting += [f"{node.module}", *(f"{node.module}.{a.name}" for a in node.names)]
    return files


def digest(files: Iterable[Path]) -> str:
    """Of their names and contents, wherever they lie."""
    each = (file.name.encode() + hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(sorted(each))).hexdigest()


def made(root: Path, name: str, make: Callable[[Path], None], module: str, *inputs: object) -> Path:
    """The folder that `make` fills, now or in an earlier run with the same `inputs` and the same
    code in `module`. Other such folders are inputs by their names. A run that stops leaves none."""
    named = [own.name if isinstance(own, Path) else own for own in inputs]
    key = hashlib.sha256(repr([digest(sources(module)), named]).encode()).hexdigest()
    folder, draft = root / f"{name}-{key[:12]}", root / f"{name}-draft"
    if not folder.exists():
        log.info("making %s", folder.name)
        for old in (draft, *root.glob(f"{name}-{'?' * 12}")):
            shutil.rmtree(old, ignore_errors=True)
        draft.mkdir(parents=True)
        make(draft)
        draft.rename(folder)
    return folder
