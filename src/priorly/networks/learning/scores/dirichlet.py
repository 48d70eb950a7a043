"""The log marginal likelihood under Dirichlet priors: K2 and BDeu."""

import math
from dataclasses import dataclass

import numpy as np

from priorly.base.arrays import Floats, Ints
from priorly.base.kernels import kernel
from priorly.networks.learning.counting import Tables


@dataclass(frozen=True)
class Dirichlet:
    """sum over j of ln G(ra) - ln G(ra + n_j) + sum over k of [ln G(a + n_jk) - ln G(a)], G the gamma function.

    Each cell's prior count a is `prior`, or `prior` / (qr) where it is `shared` among the cells of the table.
    """

    prior: float
    shared: bool

    def __call__(self, tables: Tables) -> Floats:
        scores = np.empty(len(tables.widths))
        _score(*tables, self.prior, self.shared, scores)
        return scores


@kernel
def _score(counts: Floats, starts: Ints, widths: Ints, prior: float, shared: bool, scores: Floats) -> None:
    for table in range(len(scores)):
        score, width = 0.0, widths[table]
        cell_prior = prior / (starts[table + 1] - starts[table]) if shared else prior
        empty_cell, empty_row = math.lgamma(cell_prior), math.lgamma(width * cell_prior)
        for row in range(starts[table], starts[table + 1], width):
            total = 0.0
            for cell in range(row, row + width):
                if counts[cell] > 0:
                    total += counts[cell]
                    score += math.lgamma(cell_prior + counts[cell]) - empty_cell
            if total > 0:
                score += empty_row - math.lgamma(width * cell_prior + total)
        scores[table] = score
