"""Context trees: the classes' counts in nested regions of the grid, which catch sharp rules."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from priorly.base.archive import State, require, stored_array
from priorly.base.arrays import Array, Bytes, Codes, Floats, Ints
from priorly.base.kernels import kernel, summing_kernel
from priorly.classifiers.auto.grid import Grid, lots
from priorly.classifiers.auto.hierarchy import Hierarchy
from priorly.classifiers.auto.member import Labels, Rows
from priorly.distributions.factor import Term

TREES_A_ROUND = 4
SMOOTHING = 0.3
# No one tree can make a class less likely than this share of its prior.
FLOOR = 0.002

_SPENT = 1e-13


def strangers(row_lots: Array, turn: int) -> Ints:
    """For each row, the one tree of a round that is grown without it, and can therefore judge it without bias."""
    trees: Ints = (row_lots >> np.uint64(2 * turn)).astype(np.int64) % TREES_A_ROUND
    return trees


class Trees(Hierarchy):
    """The mean over the trees of ln(P(class | leaf) / P(class) + 0.002), with P = (N(c) + 0.3 P above) / (N + 0.3).

    A row at node i goes to `left[i]`, or to the node after that if bit (its slot in `columns[i]`) of `masks[i]` is set.
    A leaf is its own left child. The shapes are schema; only the counts learn.
    """

    tag = "trees"
    titles = ("context trees",)
    precision = 2.0

    def __init__(self, grid: Grid, sizes: Ints, columns: Codes, masks: Ints, left: Codes, classes: int) -> None:
        self.grid, self.columns, self.masks, self.left = grid, columns, masks, left
        self.rounds, self.radix, self.mixing = len(sizes) // TREES_A_ROUND, np.zeros_like(sizes), np.zeros(1)
        self._allocate(sizes, classes)
        forks = np.flatnonzero(left != np.arange(len(left)))
        self.above = np.full(len(left), -1, np.int32)
        self.above[left[forks]] = self.above[left[forks] + 1] = forks

    def locate(self, slots: Bytes, turn: int) -> Codes:
        leaves = np.empty((TREES_A_ROUND, slots.shape[1]), np.int32)
        _descend(slots, self.starts[turn * TREES_A_ROUND :], self.columns, self.masks, self.left, leaves)
        return leaves

    def scores(self, rows: Rows, log_prior: Floats, own: Labels | None) -> Floats:
        leaves = [self.locate(rows.slots, turn) for turn in range(self.rounds)]
        if own is not None:
            row_lots, each = lots(rows.slots), np.arange(rows.table.rows)
            leaves = [found[strangers(row_lots, turn), each][None] for turn, found in enumerate(leaves)]
        return self._mean_logs(np.concatenate(leaves), own)[None]

    def terms(self, row: Rows, log_prior: Floats) -> Iterator[Term]:
        """Each step down a tree is credited to the column that was asked."""
        nodes = np.concatenate([self.locate(row.slots, turn)[:, 0] for turn in range(self.rounds)])
        shares = np.zeros((len(self.grid), len(log_prior)))
        while len(nodes := nodes[self.above[nodes] >= 0]):
            steps = self._mean_logs(nodes[None]) - self._mean_logs(self.above[nodes][None])
            nodes = self.above[nodes]
            np.add.at(shares, self.columns[nodes], steps * (self.mixing[0] / len(self.radix)))
        return (Term(name, None, share) for name, share in zip(self.grid.names, shares, strict=True))

    def column_of(self, cell: int) -> str:
        return self.grid.names[int(self.columns[cell if self.above[cell] < 0 else self.above[cell]])]

    def schema(self) -> State:
        return {"sizes": np.diff(self.starts), "columns": self.columns, "masks": self.masks, "left": self.left}

    @classmethod
    def from_state(cls, state: State, grid: Grid, classes: int) -> Self:
        sizes, left = stored_array(state["sizes"], np.int64, (None,), 1), stored_array(state["left"], np.int32, (None,))
        columns = stored_array(state["columns"], np.int32, left.shape, least=0)
        require(len(sizes) % TREES_A_ROUND == 0 and sizes.max() <= sizes.sum() == len(left), "trees")
        nodes, ends = np.arange(len(left)), np.repeat(np.cumsum(sizes), sizes)
        require(((left == nodes) | ((left > nodes) & (left < ends - 1))).all() and columns.max() < len(grid), "trees")
        masks = stored_array(state["masks"], np.int64, left.shape)
        require(not masks[left == nodes].any(), "leaves")
        return cls(grid, sizes, columns, masks, left, classes).restored(state)

    def _mean_logs(self, nodes: Codes, own: Labels | None = None) -> Floats:
        own = own or Labels.nobody(nodes.shape[1])
        prior = self.counts[0] + SMOOTHING / self.counts.shape[1]
        products = np.ones((nodes.shape[1], len(prior)))
        _multiply(nodes, self.above, self.counts, prior.sum() / prior, own.classes, own.units, products)
        logs: Floats = np.log(products) / len(nodes) - np.log1p(FLOOR)
        return logs

    def _cell_scores(self, table: int) -> Floats:
        scores: Floats = self._mean_logs(self._cells_of(table)) * (self.mixing[0] / len(self.radix))
        return scores


@kernel
def _descend(slots: Bytes, roots: Ints, columns: Codes, masks: Ints, left: Codes, leaves: Codes) -> None:
    """A tile of rows goes down level by level, so that no step waits for the one before it."""
    walking = np.empty(512, np.uint32)
    for tree in range(len(leaves)):
        nodes = leaves[tree]
        for first in range(0, len(nodes), len(walking)):
            count = np.uint64(min(len(walking), len(nodes) - first))
            for place in range(count):
                walking[place] = first + np.int64(place)
                nodes[walking[place]] = roots[tree]
            while count:
                going = np.uint64(0)
                for place in range(count):
                    row = walking[place]
                    node = np.uint32(nodes[row])
                    nodes[row] = left[node] + (masks[node] >> slots[np.uint32(columns[node]), row] & 1)
                    walking[going] = row
                    going += np.uint64(left[node] != node)
                count = going


@summing_kernel
def _multiply(
    nodes: Codes, above: Codes, counts: Floats, rarity: Floats, classes: Codes, removed: Floats, out: Floats
) -> None:
    """Multiply `out` by P(class | node) × rarity + FLOOR, with each row's `removed` weight taken from its class."""
    class_count = counts.shape[1]
    chance = np.empty(class_count)
    for tree in range(len(nodes)):
        for row in range(len(out)):
            node, weight, left, own = nodes[tree, row], removed[row], 1.0, 0.0
            for label in range(class_count):
                chance[label] = 0.0
            while node >= 0 and left > _SPENT:
                here, total = np.uint32(node), 0.0
                for label in range(class_count):
                    total += counts[here, label]
                share = left / (total - weight + SMOOTHING)
                for label in range(class_count):
                    chance[label] += share * counts[here, label]
                node, left, own = above[here], share * SMOOTHING, own + share * weight
            chance[classes[row]] = max(chance[classes[row]] - own, 0.0)
            for label in range(class_count):
                out[row, label] *= (chance[label] + left / class_count) * rarity[label] + FLOOR
