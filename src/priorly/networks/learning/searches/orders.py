"""Search over orders of the variables, in which each takes its best parents from among those before it.

Moving one variable in an order turns and rewires many arcs at once, which leaves the optima where hill climbing
stops. Rounds alternate two things. A compiled local search, with random kicks, finds good orders for the parent sets
scored so far. Then the sets that those orders used are counted with all their neighbours, which gives new sets.
"""

from graphlib import TopologicalSorter

import numpy as np

from priorly.base import progress
from priorly.networks.learning.constraints import Parents
from priorly.networks.learning.landscape import Family, Landscape
from priorly.networks.learning.searches.hill_climb import hill_climb
from priorly.networks.learning.searches.order_moves import Candidates, improve_order

MAX_ROUNDS = 40
PATIENCE = 4
KICKS_PER_VARIABLE = 4
OPENED_PER_VARIABLE = 2
ADDITIONS_KEPT = 32


def search_orders(landscape: Landscape, start: list[Parents], random: np.random.Generator) -> list[Parents]:
    graph = hill_climb(landscape, start, random)
    size = landscape.variables
    order = np.array(list(TopologicalSorter(dict(enumerate(graph))).static_order()))
    pool = _Pool(landscape)
    pool.open([*enumerate(landscape.constraints.required), *enumerate(graph)])
    best, idle = landscape.total(graph), 0
    with progress.task("Searching orders") as advance:
        for _ in range(MAX_ROUNDS):
            candidates = pool.candidates()
            chosen, promise = improve_order(candidates, order, KICKS_PER_VARIABLE * size, landscape.tolerance, random)
            total = candidates.scores[chosen].sum()
            best, idle = (total, 0) if total > best + landscape.tolerance else (best, idle + 1)
            advance(detail=f"score {best:,.2f}")
            if idle == PATIENCE:
                break
            promise[pool.opened] = -np.inf
            ranked = np.argsort(-promise, kind="stable")[: OPENED_PER_VARIABLE * size]
            pool.open([pool.family(index) for index in ranked[promise[ranked] > -np.inf]])
    # Of graphs that score alike, take the one whose parents are the earlier columns, whatever the seed.
    pool.favour_early_parents(landscape.tolerance / size)
    chosen, _ = improve_order(
        pool.candidates(), order, KICKS_PER_VARIABLE * size, landscape.tolerance / size / 4, random
    )
    return hill_climb(landscape, [pool.family(index)[1] for index in chosen], random)


class _Pool:
    """The parent sets scored so far, by child and then from best to worst. Rows are padded with `variables`."""

    def __init__(self, landscape: Landscape) -> None:
        self._landscape = landscape
        self._children = np.zeros(0, np.int64)
        self._parents = np.zeros((0, 1), np.int32)
        self._scores = np.zeros(0)
        self.opened = np.zeros(0, np.bool_)

    def family(self, index: int) -> Family:
        padding = self._landscape.variables
        return int(self._children[index]), tuple(p for p in self._parents[index].tolist() if p != padding)

    def candidates(self) -> Candidates:
        return Candidates.of(self._children, self._parents, self._scores, self._landscape.variables)

    def open(self, families: list[Family]) -> None:
        """Take in these families, each with one parent fewer, and each with one more where that gains most."""
        if not families:
            return
        padding = self._landscape.variables
        rows = np.arange(len(families))
        children = np.array([child for child, _ in families])
        width = max(self._parents.shape[1], *(len(parents) + 1 for _, parents in families))
        bases = np.array([(*parents, *[padding] * (width - len(parents))) for _, parents in families], np.int32)
        scores = np.array(self._landscape.around(families))

        kept = np.zeros((len(families), padding + 1), np.bool_)
        kept[:, :padding] = scores > scores[rows, children, None] + self._landscape.tolerance
        if padding > ADDITIONS_KEPT:
            kept[:, :padding] &= scores >= np.partition(scores, -ADDITIONS_KEPT)[:, -ADDITIONS_KEPT, None]
        kept[rows[:, None], bases] = kept[rows, children] = True
        source, other = np.nonzero(kept[:, :padding] & (scores > -np.inf))

        parents, itself = bases[source], other == children[source]
        dropped = parents == other[:, None]
        parents[dropped] = padding
        parents[:, -1] = np.where(itself | dropped.any(axis=1), padding, other)
        parents.sort()

        known = np.pad(self._parents, ((0, 0), (0, width - self._parents.shape[1])), constant_values=padding)
        self._parents = np.concatenate((known, parents))
        self._children = np.concatenate((self._children, children[source]))
        self._scores = np.concatenate((self._scores, scores[source, other]))
        self.opened = np.concatenate((self.opened, itself))
        self._tidy()

    def favour_early_parents(self, step: float) -> None:
        self._scores -= step * ((self._parents + 1) % (self._landscape.variables + 1)).sum(axis=1)
        self._tidy()

    def _tidy(self) -> None:
        """Drop repeats, keeping the opened one, and sort."""
        keys = np.column_stack((self._children, self._parents)).astype(np.min_scalar_type(self._landscape.variables))
        ranked = np.lexsort((~self.opened, *keys.T))
        keys = keys[ranked]
        ranked = ranked[np.concatenate(([True], (keys[1:] != keys[:-1]).any(axis=1)))]
        ranked = ranked[np.argsort(-self._scores[ranked], kind="stable")]
        ranked = ranked[np.argsort(self._children[ranked].astype(keys.dtype), kind="stable")]
        self._children, self._parents = self._children[ranked], self._parents[ranked]
        self._scores, self.opened = self._scores[ranked], self.opened[ranked]
