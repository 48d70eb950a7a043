"""One batch of a stream, and what can be summed over batches."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from priorly.base.arrays import Ints
from priorly.data.tables import Table

# A row's position is its piece's number times this, plus its number in the piece.
PIECE_ROWS = 1 << 40


class Part(NamedTuple):
    table: Table
    frame: Any  # The same rows, as the Polars or pandas frame that they came in.
    first: int  # The position of the first row, which is the same in every pass.
    likely_rows: float = 0  # A guess at the whole input's rows, if there is one.

    def positions(self) -> Ints:
        return np.arange(self.first, self.first + self.table.rows)


class Total(Protocol):
    """A sum over batches. On a cluster, copies of an empty one are each given some batches, and are then combined."""

    def add(self, part: Part) -> None: ...

    def combine(self, other: Self) -> None: ...


Summed = TypeVar("Summed", bound=Total)


def added(total: Summed, parts: Iterable[Part]) -> Summed:
    for part in parts:
        total.add(part)
    return total


def peeked(parts: Iterator[Part]) -> tuple[Part, Iterator[Part]]:
    """The first part, and all of them. Unlike `itertools.chain`, this lets go of the first."""
    waiting = [next(parts)]

    def again() -> Iterator[Part]:
        yield waiting.pop()
        yield from parts

    return waiting[0], again()
