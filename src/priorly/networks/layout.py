"""Where each number of a network's tables lies in one flat array, in the form that kernels take."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from priorly.base.arrays import Floats, Ints
from priorly.base.errors import InputError, quoted
from priorly.networks.graph import Graph

MAX_TABLE_CELLS = 1 << 24
MAX_NETWORK_CELLS = 1 << 26
MAX_PARENTS = 60


def table_cells(name: str, shape: Sequence[int]) -> int:
    """The size of a variable's table, which must be within the limit."""
    if len(shape) > MAX_PARENTS + 1:
        raise InputError(
            f"{quoted(name)} has {len(shape) - 1:,} parents, past the limit of {MAX_PARENTS}. Give it fewer parents."
        )
    if (cells := math.prod(shape)) > MAX_TABLE_CELLS:
        raise InputError(
            f"The table of {quoted(name)} would have {cells:,} cells, past the limit of {MAX_TABLE_CELLS:,}. "
            "Give it fewer parents or states."
        )
    return cells


def check_total_cells(cells: int) -> None:
    if cells > MAX_NETWORK_CELLS:
        raise InputError(
            f"The tables would have at least {cells:,} cells together, past the limit of {MAX_NETWORK_CELLS:,}. "
            "Give the variables fewer parents or states."
        )


def starts_of(sizes: Iterable[int]) -> Ints:
    """Where each of several pieces starts when they are laid end to end, and then where the last one ends."""
    return np.array([0, *accumulate(sizes)], np.int64)


class Layout(NamedTuple):
    """Variable i's family is `members[starts[i]:starts[i + 1]]`: its parents, then itself.

    Its table starts at `table_starts[i]`, and a member's state moves the index by that member's entry in `strides`.
    Arrays with a number for every state of every variable are indexed through `state_starts`.
    """

    cards: Ints
    starts: Ints
    members: Ints
    strides: Ints
    table_starts: Ints
    state_starts: Ints
    child_starts: Ints
    children: Ints
    parents_first: Ints

    @classmethod
    def of(cls, graph: Graph, cards: Iterable[int]) -> "Layout":
        """For a graph whose variables have so many states."""
        counts = [int(card) for card in cards]
        families = [(*parents, child) for child, parents in enumerate(graph.parents)]
        shapes = [[counts[member] for member in family] for family in families]
        cells = [table_cells(name, shape) for name, shape in zip(graph.names, shapes, strict=True)]
        check_total_cells(sum(cells))
        return cls(
            np.array(counts, np.int64),
            starts_of(map(len, families)),
            np.fromiter(chain.from_iterable(families), np.int64),
            np.array([math.prod(shape[axis + 1 :]) for shape in shapes for axis in range(len(shape))], np.int64),
            starts_of(cells),
            starts_of(counts),
            starts_of(map(len, graph.children)),
            np.fromiter(chain.from_iterable(graph.children), np.int64),
            np.array(graph.order, np.int64),
        )

    def family(self, variable: int) -> Ints:
        return self.members[self.starts[variable] : self.starts[variable + 1]]

    def steps(self, variable: int) -> list[tuple[int, int]]:
        """Each member of a family, with its stride."""
        span = slice(self.starts[variable], self.starts[variable + 1])
        return list(zip(self.members[span].tolist(), self.strides[span].tolist(), strict=True))

    def table(self, flat: Floats, variable: int) -> Floats:
        """A view of one table, with an axis for each member of the family."""
        cells = flat[self.table_starts[variable] : self.table_starts[variable + 1]]
        return cells.reshape(self.cards[self.family(variable)])

    def split(self, flat: Floats) -> list[Floats]:
        return [self.table(flat, variable) for variable in range(len(self.cards))]

    def row_sums(self, flat: Floats) -> Floats:
        """For each cell, the sum of its row: the cells that share its table and its parents' states."""
        lengths = np.repeat(self.cards, np.diff(self.table_starts) // self.cards)
        return np.repeat(np.add.reduceat(flat, np.cumsum(lengths) - lengths), lengths)

    def normalised(self, flat: Floats) -> Floats:
        """Counts or weights as probabilities. A row of zeros becomes uniform."""
        sums = self.row_sums(flat)
        if not sums.all():
            flat = np.where(sums == 0, 1.0, flat)
            sums = self.row_sums(flat)
        return flat / sums
