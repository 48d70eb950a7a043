"""Running GIL-free kernels over blocks of rows.

A plain pool is used because Numba's `parallel=True` aborts under concurrent callers and after a fork.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from itertools import pairwise
from typing import TypeVar

from priorly.base.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_inside = threading.local()


def thread_count() -> int:
    """PRIORLY_THREADS, or else the number of cores that this process may use."""
    asked = os.environ.get("PRIORLY_THREADS")
    if not asked:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not asked.isdecimal() or int(asked) < 1:
        raise InputError(f"PRIORLY_THREADS is {asked!r}. Set it to a whole number from 1, or unset it.")
    return int(asked)


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """Keyed by the process, since a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(workers, "priorly")


def map_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]` on threads. Of several errors, the earliest item's is raised."""
    if len(items) < 2 or getattr(_inside, "busy", False) or (threads := thread_count()) == 1:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    waiting = iter(range(len(items)))

    def drain() -> None:
        _inside.busy = True
        while not errors and (index := next(waiting, None)) is not None:
            try:
                results[index] = work(items[index])
            except BaseException as error:
                errors[index] = error
        _inside.busy = False

    pool = _pool(os.getpid(), threads - 1)
    others = [pool.submit(copy_context().run, drain) for _ in range(min(threads, len(items)) - 1)]
    drain()
    for other in others:
        if not other.cancel():
            other.result()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]


def map_blocks(work: Callable[[int, int], Result], rows: int, least: int) -> list[Result]:
    """`work(start, stop)` on one block of rows for each thread, with at least `least` rows in a block."""
    if rows < 2 * least or getattr(_inside, "busy", False):
        return [work(0, rows)]
    blocks = min(thread_count(), rows // max(least, 1))
    edges = [rows * block // blocks for block in range(blocks + 1)]
    return map_threads(lambda span: work(*span), list(pairwise(edges)))
