"""Finding a graph for coded rows: a search where they are complete, and structural EM where they have gaps."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priorly.base import progress
from priorly.base.arrays import Floats, Ints
from priorly.data.tables import Names
from priorly.networks.graph import Graph
from priorly.networks.learning.constraints import Constraints, Parents
from priorly.networks.learning.counting import Counter, Tables
from priorly.networks.learning.estimation import Estimator, Rows, weighted_log
from priorly.networks.learning.landscape import Landscape
from priorly.networks.learning.scores import Score
from priorly.networks.learning.searches import Search

MAX_ROUNDS = 20

_DRAWN_ROWS = 1 << 14
_MOST_DRAWS = 64
_ROUND_STEPS = 3
_ROUND_TOLERANCE = 1e-5


def observed_score(score: Score, estimator: Estimator, values: Floats) -> float:
    """The score of the expected counts, plus the entropy of the missing cells given the others.

    At the maximum-likelihood tables, that is the observed log-likelihood less the penalty for AIC and BIC, and
    Cheeseman and Stutz's approximation for K2 and BDeu. Without gaps, it is the plain score.
    """
    counts, likelihood = estimator.expect(values)
    scores = score(Tables(counts, estimator.layout.table_starts, estimator.layout.cards))
    return math.fsum(scores) + (likelihood - weighted_log(counts, values))


class _Fit(NamedTuple):
    estimator: Estimator
    values: Floats
    score: float


@dataclass(frozen=True)
class StructureLearner:
    names: Names
    sizes: Ints
    score: Score
    search: Search
    constraints: Constraints

    def graph(self, rows: Rows, random: np.random.Generator) -> Graph:
        complete, gapped = rows.split()
        if gapped.codes.size:
            return self._structural_em(complete, gapped, random)
        return self._searched(complete, self.constraints.required, random)

    def _searched(self, rows: Rows, start: list[Parents], random: np.random.Generator) -> Graph:
        landscape = Landscape(Counter(rows.codes, self.sizes, rows.weights), self.score, self.constraints)
        return Graph(self.names, self.search(landscape, start, random))

    def _structural_em(self, complete: Rows, gapped: Rows, random: np.random.Generator) -> Graph:
        """Fill the gaps by draws from the current network, search on the filled rows, refit, and repeat.

        Exact expected counts for every family that a search tries would each take a pass of inference. Draws only
        propose a graph: it is kept if its exact score on the observed cells is higher.
        """
        distinct = gapped.collapsed()
        rows = complete.codes.shape[1] + gapped.codes.shape[1]
        draws = min(max(_DRAWN_ROWS // rows, 1), _MOST_DRAWS)
        holes = np.tile(np.ascontiguousarray(gapped.codes.T), (draws, 1))
        copies = np.tile(complete.codes, draws)
        weights = gapped.weights
        if not isinstance(weights, float):
            weights = np.concatenate((np.tile(complete.weights, draws), np.tile(weights, draws)))
        smoothing = 0.1 * min((complete.total + gapped.total) / rows, 1.0)

        def fitted(graph: Graph, filled: Rows | None) -> _Fit:
            estimator = Estimator.of(graph, self.sizes, complete, distinct, smoothing)
            start = estimator.start() if filled is None else estimator.counted(filled)
            values, _ = estimator.run(start, _ROUND_STEPS, _ROUND_TOLERANCE)
            return _Fit(estimator, values, observed_score(self.score, estimator, values))

        best = fitted(Graph(self.names, self.constraints.required), None)
        with progress.task("Structural EM") as advance:
            for _ in range(MAX_ROUNDS):
                drawn = best.estimator.engine.complete(best.values, holes, random)
                filled = Rows(np.hstack((copies, drawn.T)), weights / draws)
                graph = self._searched(filled, list(best.estimator.graph.parents), random)
                if graph.parents == best.estimator.graph.parents:
                    break
                proposal = fitted(graph, filled)
                if proposal.score <= best.score:
                    break
                best = proposal
                advance(detail=f"score {best.score:,.2f}")
        return best.estimator.graph
