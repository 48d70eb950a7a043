"""Fitting the weights by which the members are pooled."""

from collections.abc import Callable, Sequence

import numpy as np

from priorly.base.arrays import Floats
from priorly.base.threads import map_threads
from priorly.classifiers.auto.member import Labels, Member, Rows
from priorly.classifiers.auto.sample import Sample
from priorly.data.tables import Table
from priorly.distributions.pooling import fit_pool

MOST_ROWS = 10_000
USUAL_ROWS = 4000
ENOUGH_ROWS = 2000
# The held-out scores are held to this many numbers: by fewer rows, and then by one weight for all the columns.
CELL_BUDGET = 1 << 23
PRIOR_PRECISION = 3.0

_QUICK_CELLS = 1 << 20
_BLOCK_CELLS = 1 << 19
_BLOCK_ROWS = 1000
_CELLS_WORTH_A_THREAD = 40_000
_MOST_WEIGHTS = 256


def fit_mixing(
    members: Sequence[Member], sample: Sample, log_prior: Floats, read: Callable[[Table], Rows], unit: float | None
) -> float:
    """Set the members' weights, and return the prior's. With the model's `unit`, the rows are learned ones.

    The columns of one member are drawn to their mean weight, the more so the wider and shorter the table is.
    """
    classes, size = len(log_prior), 1 + sum(len(member.mixing) for member in members)
    tied = size > _MOST_WEIGHTS or size * classes * min(len(sample.single), ENOUGH_ROWS) > CELL_BUDGET
    bounds = np.cumsum([1, *(1 if tied and member.per_column else len(member.mixing) for member in members)])
    a_row = classes * int(bounds[-1])
    wanted = max(min(_QUICK_CELLS // a_row, USUAL_ROWS), ENOUGH_ROWS, len(sample.single) // 8)
    sample = sample.at_most(min(wanted, MOST_ROWS, CELL_BUDGET // a_row + 1))
    rows, importance = sample.rows, sample.importance
    own = None if unit is None else Labels(rows.classes, sample.single, sample.single / unit)
    scores = np.empty((len(importance), classes, bounds[-1]))
    scores[:, :, 0] = log_prior

    def score(span: slice) -> None:
        block = read(rows.table.part(span))
        for member, start, stop in zip(members, bounds, bounds[1:], strict=False):
            found = member.scores(block, log_prior, own and own.part(span))
            summed = found if len(found) == stop - start else found.sum(axis=0, keepdims=True)
            scores[span, :, start:stop] = summed.transpose(1, 2, 0)

    block_rows = min(max(_BLOCK_CELLS // (size * classes), 16), _BLOCK_ROWS)
    if len(importance) * size * classes > _CELLS_WORTH_A_THREAD:  # An even number of blocks suits most machines.
        block_rows = -(-len(importance) // (2 * -(-len(importance) // (2 * block_rows))))
    map_threads(score, rows.table.spans(block_rows))
    if own is not None:  # A class's only row cannot be told without itself, whatever the weights.
        importance = importance * (np.bincount(rows.classes, rows.weights)[rows.classes] > 1)

    centre, precision = np.ones(bounds[-1]), np.zeros((bounds[-1], bounds[-1]))
    precision[0, 0] = PRIOR_PRECISION
    columns = max((len(member.mixing) for member in members if member.per_column), default=0)
    cohesion = 20 + 600 * columns / rows.weights.sum()
    for member, start, stop in zip(members, bounds, bounds[1:], strict=False):
        count, centre[start:stop] = stop - start, member.centre
        together = cohesion * (np.eye(count) - 1 / count) + member.precision / count**2
        precision[start:stop, start:stop] = together if member.per_column else member.precision * np.eye(count)
    pool = fit_pool(scores.transpose(0, 2, 1), rows.classes, centre=centre, precision=precision, row_weights=importance)
    for member, start, stop in zip(members, bounds, bounds[1:], strict=False):
        member.mix(np.resize(pool.weights[start:stop], len(member.mixing)))
    return float(pool.weights[0])
