"""The log-likelihood less a cost for each free parameter: AIC, and BIC or MDL."""

import math
from dataclasses import dataclass

import numpy as np

from priorly.base.arrays import Floats, Ints
from priorly.base.kernels import inlined, kernel
from priorly.networks.learning.counting import Tables

_WHOLE = np.arange(1 << 14, dtype=np.float64)
_N_LOG_N = _WHOLE * np.log(np.maximum(_WHOLE, 1))


@dataclass(frozen=True)
class PenalisedLikelihood:
    """sum of n_jk ln(n_jk / n_j) - penalty q (r - 1), for q parent configurations j and r states k."""

    penalty: float

    @classmethod
    def bic(cls, rows: float) -> "PenalisedLikelihood":
        return cls(math.log(max(rows, 1)) / 2)

    def __call__(self, tables: Tables) -> Floats:
        scores = np.empty(len(tables.widths))
        _score(*tables, self.penalty, _N_LOG_N, scores)
        return scores


@inlined
def _n_log_n(count: float, known: Floats) -> float:
    whole = np.uint32(min(count, len(known) - 1.0))
    return known[whole] if whole == count else count * math.log(count)


@kernel
def _score(counts: Floats, starts: Ints, widths: Ints, penalty: float, known: Floats, scores: Floats) -> None:
    for table in range(len(scores)):
        likelihood, width = 0.0, widths[table]
        for row in range(starts[table], starts[table + 1], width):
            total = terms = 0.0
            for cell in range(np.uint64(row), np.uint64(row + width)):
                total += counts[cell]
                terms += _n_log_n(counts[cell], known)
            likelihood += terms - _n_log_n(total, known)
        scores[table] = likelihood - penalty * ((starts[table + 1] - starts[table]) // width * (width - 1))
