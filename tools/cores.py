"""Independent jobs on every core."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")
_job: list[Any] = []  # workers inherit it by forking, so neither work nor items need pickling


def _do(index: int) -> Any:
    work, items = _job
    return work(items[index])


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The results, in order."""
    cv2.setNumThreads(1)
    _job[:] = work, items
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        return pool.map(_do, range(len(items)), chunksize=1)
