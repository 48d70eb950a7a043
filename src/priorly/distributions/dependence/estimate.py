"""What follows from pair counts at one moment: the columns and values that count, and their tables."""

from typing import Any, NamedTuple

import numpy as np

from priorly.base.arrays import Codes, Floats, Ints
from priorly.distributions.dependence.counts import PairCounts
from priorly.distributions.dependence.tree import Tree, tree_families
from priorly.distributions.families import NO_COLUMN, Families


class Conditional(NamedTuple):
    """One column's table, with the axes: its parent's value where it has a parent, its own value, the class."""

    name: str
    parent: str | None
    values: list[Any]
    counts: Floats
    probabilities: Floats


class LiveCounts:
    """Pair counts without the values that do not count, and without the columns in which no row has a value."""

    def __init__(self, pairs: PairCounts) -> None:
        self._pairs, self._kept = pairs, pairs.live_codes()
        starts = pairs.families.starts[: len(self._kept) + 1]
        self.columns: Ints = np.flatnonzero(np.add.reduceat(pairs.counts[: starts[-1]].sum(axis=1), starts[:-1]))
        self.names = [pairs.coder.names[column] for column in self.columns.tolist()]
        self.sizes: Ints = np.array(list(map(len, self._kept)))[self.columns]
        self._maps = pairs.code_maps(self._kept)
        self._recodings = {
            place: np.append(self._maps[column], -1).astype(np.int32)
            for place, column in enumerate(self.columns.tolist())
            if self.sizes[place] < len(pairs.coder.schemes[column])
        }

    def codes(self, codes: Codes) -> Codes:
        """The coder's codes as the tables here know them."""
        if not self._recodings and len(codes) == len(self.columns):
            return codes
        live = codes[self.columns]
        for place, recoding in self._recodings.items():
            live[place] = recoding[live[place]]
        return live

    def counts(self, families: Families) -> Floats:
        return self._pairs.gathered(families, self.columns, self._maps)

    def tree(self, parents: Ints, alpha: float) -> Tree:
        families = tree_families(parents, self.sizes)
        return Tree(families, self.counts(families), alpha)

    def naive(self, alpha: float) -> Tree:
        return self.tree(np.full(len(self.columns), NO_COLUMN), alpha)

    def mutual_information(self) -> Floats:
        """I(Xᵢ; Xⱼ | class) as a symmetric matrix, where all pairs are counted."""
        families, columns = self._pairs.families, len(self._kept)
        information = np.zeros((columns, columns))
        information[tuple(families.members[columns:].T)] = families.mutual_information(self._pairs.counts)[columns:]
        symmetric: Floats = (information + information.T)[np.ix_(self.columns, self.columns)]
        return symmetric

    def conditionals(self, tree: Tree) -> list[Conditional]:
        """The tree's tables, parents first, with values in the order in which people read them."""
        shown = [self._pairs.coder.shown(column, self._kept[column].tolist()) for column in self.columns.tolist()]
        orders = [self._maps[column][list(values)] for column, values in zip(self.columns, shown, strict=True)]
        conditionals = []
        for place in tree.order.tolist():
            parent = int(tree.parents[place])
            cells = orders[place] if parent == NO_COLUMN else np.ix_(orders[parent], orders[place])
            counts, probabilities = (
                tree.families.table(flat, place)[cells] for flat in (tree.counts, tree.probabilities)
            )
            parent_name = None if parent == NO_COLUMN else self.names[parent]
            values = list(shown[place].values())
            conditionals.append(Conditional(self.names[place], parent_name, values, counts, probabilities))
        return conditionals
