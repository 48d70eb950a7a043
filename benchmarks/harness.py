"""Timing both sides' whole public call in one run, with the answers checked."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
LONG_SECONDS = 3  # A peer has nothing to compile, so one run of this length is enough.


class Absent(Exception):
    """A peer or a data file that a benchmark needs is not on this machine."""


@dataclass
class Ratio:
    work: str
    peer: str
    ours: float
    theirs: float
    target: float = 2


@dataclass
class Figure:
    """A measurement that is no ratio of times, such as memory or accuracy."""

    work: str
    value: str
    target: str = ""
    met: bool = True


def data(name: str) -> Path:
    if not (DATA / name).exists():
        raise Absent(f"data file {name}")
    return DATA / name


def best_time(call: Callable[[], object], budget: float = 1.0, least: int = 2) -> tuple[float, object]:
    """The shortest time of a call, and its answer. It runs four times, or more within `budget` seconds."""
    times = []
    gc.collect()
    while len(times) < 4 or sum(times[1:]) < budget:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
        if len(times) >= least and (min(times) > LONG_SECONDS or not budget):
            break
    return min(times), answer


def race(work, peer, ours, theirs, check, target=2, calls=1) -> Ratio:
    """Time two callables, each of which makes `calls` calls; `check(our answer, theirs)` raises where they differ."""
    our_time, our_answer = best_time(ours, 0.3)
    their_time, their_answer = best_time(theirs, 0.3, least=1)
    check(our_answer, their_answer)
    return Ratio(work, peer, our_time / calls, their_time / calls, target)
