"""The scores of families as a search sees them: each with all of its neighbours, counted once."""

import math
from collections.abc import Sequence

import numpy as np

from priorly.base.arrays import Floats, Ints
from priorly.networks.learning.constraints import Constraints, Parents
from priorly.networks.learning.counting import Counter, padded
from priorly.networks.learning.scores import Score

# A search adds no parent that would take a table past these: its cells would be nearly all empty.
CELLS_PER_ROW = 8
LEAST_CELL_LIMIT = 1 << 12
MOST_CELL_LIMIT = 1 << 20

Family = tuple[int, Parents]


class Landscape:
    def __init__(self, counter: Counter, score: Score, constraints: Constraints) -> None:
        counter.index()
        self.constraints = constraints
        self.variables = len(counter.sizes)
        # Scores that differ by less are equal but for rounding.
        self.tolerance = 1e-10 * counter.total
        self._counter, self._score = counter, score
        self._padded_sizes = np.append(counter.sizes, 1)
        rows = max(counter.rows, counter.total)
        self._cell_limit = int(min(max(CELLS_PER_ROW * rows, LEAST_CELL_LIMIT), MOST_CELL_LIMIT))
        self._known: dict[Family, Floats] = {}

    def around(self, families: Sequence[Family]) -> list[Floats]:
        """For each family, a score for every variable: with it added or dropped as a parent, or -inf if that is barred.

        The child's entry is the family's own score. Parents are given in rising order.
        """
        if new := [family for family in families if family not in self._known]:
            self._known.update(zip(new, self._scores(padded(new)), strict=True))
        return [self._known[family] for family in families]

    def total(self, graph: Sequence[Parents]) -> float:
        return math.fsum(scores[child] for child, scores in enumerate(self.around(list(enumerate(graph)))))

    def _scores(self, members: Ints) -> Floats:
        children, every = members[:, -1], np.arange(len(members))
        largest = self._cell_limit // self._padded_sizes[members].prod(axis=1)
        largest *= (members >= 0).sum(axis=1) <= self.constraints.max_parents
        wanted = self._padded_sizes <= largest[:, None]
        wanted[every[:, None], members] = True
        wanted = wanted[:, :-1] & self.constraints.free[children]
        wanted[every, children] = True
        sources, others = np.divmod(np.flatnonzero(wanted), self.variables)
        scores = np.full(wanted.shape, -np.inf)
        scores[wanted] = self._counter.toggled(members, sources, others, self._score)
        return scores
