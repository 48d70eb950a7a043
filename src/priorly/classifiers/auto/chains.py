"""Chains: each column given the class and several earlier columns, smoothed towards fewer of them."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from priorly.base.archive import State, require, stored_array
from priorly.base.arrays import Bytes, Codes, Floats, Ints
from priorly.base.kernels import borrowing_kernel, kernel, summing_kernel
from priorly.classifiers.auto.grid import SLOTS, Grid, lots
from priorly.classifiers.auto.hierarchy import MOST_CELLS, Hierarchy
from priorly.classifiers.auto.member import Labels, Rows
from priorly.distributions.factor import Term

CHAINS = 8
MOST_PARENTS = 11
SMOOTHING = 2.0

_LEAST_PROBABILITY = 1e-35  # So that a product over the chains cannot underflow.


def halves(slots: Bytes) -> Ints:
    """0 or 1 for each row."""
    return (lots(slots) >> np.uint64(63)).astype(np.int64)


def taught_by(chain: int) -> int:
    """The half of the rows from which a chain's parents are chosen. The other half can judge it without bias."""
    return chain // 2 % 2


class Chains(Hierarchy):
    """For each of the grid's first columns, the mean over the chains of ln P(value | class, parents).

    P starts at (N(x) + 1) / (n + V). For the contexts (class), (class, first parent) and so on, it becomes
    (N(x, context) + 2P) / (N(context) + 2). One chain without parents is naive Bayes.

    In chain e, slot s of column j has the value `values[e, j, s]`, from 1 to V; 0 is unknown, which says nothing
    of the class, and as a parent ends the descent. `parents[e, j]` ends in -1. The cell of a value x under the parents'
    values p₁, p₂, … is x + (V + 1)(p₁ + V₁(p₂ + …)), where leaving off the last parents gives the cells above.
    """

    tag = "chains"
    per_column = True

    def __init__(self, grid: Grid, values: Bytes, parents: Ints, classes: int) -> None:
        self.grid, self.values, self.parents = grid, values, parents
        self.rounds, columns, _ = values.shape
        self.titles, self.centre = (("naive Bayes on bins",), 0.0) if self.rounds == 1 else (("chains",), 0.3)
        self.mixing = np.full(columns, self.centre)
        self._sizes = values.max(axis=2).astype(np.int64)
        self.radix = self._sizes.ravel() + 1
        radices = np.where(parents < 0, 0, self._sizes[np.arange(self.rounds)[:, None, None], parents])
        contexts = np.cumprod(radices.reshape(len(self.radix), -1), axis=1, dtype=np.float64)
        self._allocate(np.minimum(self.radix * (1 + contexts.sum(axis=1)), 2 * MOST_CELLS).astype(np.int64), classes)
        self.above = np.empty(len(self.counts), np.int32)
        _link(self.starts, self.radix, radices.reshape(len(self.radix), -1), self.above)

    def locate(self, slots: Bytes, turn: int) -> Codes:
        cells = np.empty((len(self.mixing), slots.shape[1]), np.int32)
        _locate(slots, self.values[turn], self._sizes[turn], self.parents[turn], self._starts(turn), cells)
        return cells

    def scores(self, rows: Rows, log_prior: Floats, own: Labels | None) -> Floats:
        if own is None or self.rounds == 1:
            return self._mean_logs(rows.slots, list(range(self.rounds)), own or Labels.nobody(rows.table.rows))
        scores, half = np.empty((len(self.mixing), rows.table.rows, len(log_prior))), halves(rows.slots)
        for side in range(2):
            some = np.flatnonzero(half == side)
            chains = [chain for chain in range(self.rounds) if taught_by(chain) != side]
            scores[:, some] = self._mean_logs(rows.slots.take(some, 1), chains, own.part(some))
        return scores

    def terms(self, row: Rows, log_prior: Floats) -> Iterator[Term]:
        scores = self.mixing[:, None] * self.scores(row, log_prior, None)[:, 0]
        return (Term(name, None, share) for name, share in zip(self.grid.names, scores, strict=False))

    def column_of(self, cell: int) -> str:
        return self.grid.names[(int(np.searchsorted(self.starts, cell, "right")) - 1) % len(self.mixing)]

    def schema(self) -> State:
        return {"values": self.values, "parents": self.parents}

    @classmethod
    def from_state(cls, state: State, grid: Grid, classes: int) -> Self:
        values = stored_array(state["values"], np.uint8, (None, None, SLOTS))
        chains, columns, _ = values.shape
        parents = stored_array(state["parents"], np.int64, (chains, columns, MOST_PARENTS), least=-1)
        require(chains in (1, CHAINS) and 0 < columns <= len(grid) and (parents < columns).all(), "chains")
        require(values.max() <= SLOTS, "chains")
        return cls(grid, values, parents, classes).restored(state)

    def _starts(self, chain: int) -> Ints:
        return self.starts[chain * len(self.mixing) :]

    def _mean_logs(self, slots: Bytes, chains: list[int], own: Labels) -> Floats:
        products = np.ones((len(self.mixing), slots.shape[1], self.counts.shape[1]))
        for chain in chains:
            self._multiply(self.locate(slots, chain), chain * len(self.mixing), own, products)
        np.log(products, out=products)
        products /= len(chains)
        return products

    def _cell_scores(self, table: int) -> Floats:
        cells = self._cells_of(table)
        chances = np.ones((*cells.shape, self.counts.shape[1]))
        self._multiply(cells, table, Labels.nobody(cells.size), chances)
        scores: Floats = np.log(chances[0]) * (self.mixing[table % len(self.mixing)] / self.rounds)
        return scores

    def _multiply(self, cells: Codes, first: int, own: Labels, out: Floats) -> None:
        _multiply(cells, self.starts[first:], self.radix[first:], self.above, self.counts, own.classes, own.units, out)


@borrowing_kernel
def _link(starts: Ints, radix: Ints, parent_sizes: Ints, above: Codes) -> None:
    for table in range(len(radix)):
        level, size = starts[table], radix[table]
        for cell in range(level, level + size):
            above[cell] = -1
        for values in parent_sizes[table]:
            for value in range(1, values + 1):
                run = above[level + value * size :]
                for cell in range(size):
                    run[cell] = level + cell
            level, size = level + size, size * values


@kernel
def _locate(slots: Bytes, values: Bytes, sizes: Ints, parents: Ints, starts: Ints, cells: Codes) -> None:
    columns, rows = cells.shape
    coded, known = np.empty((columns, rows), np.uint8), np.empty(rows, np.uint8)
    for column in range(columns):
        for row in range(rows):
            coded[column, row] = values[column, slots[column, row]]
    for column in range(columns):
        start, stride = starts[column], np.int32(sizes[column] + 1)
        reached, own = cells[column], coded[column]
        for row in range(rows):
            reached[row] = start + own[row]
            known[row] = own[row]
        for parent in parents[column]:
            if parent < 0:
                break
            own = coded[parent]
            for row in range(rows):
                value = own[row]
                known[row] = value if known[row] else np.uint8(0)
                reached[row] += stride * np.int32(known[row])
            stride = np.int32(stride * sizes[parent])


@summing_kernel
def _multiply(
    cells: Codes, starts: Ints, radix: Ints, above: Codes, counts: Floats, classes: Codes, removed: Floats, out: Floats
) -> None:
    """Multiply `out` by P(value | class, parents), with each row's `removed` weight taken from its class's counts."""
    class_count, seen = counts.shape[1], np.empty(SLOTS + 1)
    for table in range(len(cells)):
        start = starts[table]
        for slot in range(radix[table]):
            seen[slot] = 0.0
            for label in range(class_count):
                seen[slot] += counts[start + slot, label]
        for row in range(cells.shape[1]):
            cell, own, weight = cells[table, row], classes[row], removed[row]
            value = np.uint32(np.uint32(cell - start) % np.uint32(radix[table]))
            if value == 0 or seen[value] <= weight * (1 + 1e-9):
                continue
            base = (seen[value] - weight + 1) / (seen[0] - weight + radix[table] - 1)
            for label in range(class_count):
                # The recursion is unrolled from its deepest cell upward, over one denominator.
                at, gone, chance, left, denominator = cell, weight if label == own else 0.0, 0.0, 1.0, 1.0
                while at >= 0:
                    context = counts[np.uint32(at - value), label] - gone + SMOOTHING
                    chance = chance * context + left * (counts[np.uint32(at), label] - gone)
                    at, left, denominator = above[np.uint32(at)], left * SMOOTHING, denominator * context
                found = (chance + left * base) / denominator
                out[table, row, label] *= found if found > _LEAST_PROBABILITY else _LEAST_PROBABILITY
