"""Each row's probabilities under a model of the other folds."""

from collections.abc import Callable

import numpy as np

from priorly.base.arrays import Floats, Ints
from priorly.base.threads import map_threads
from priorly.classifiers.examples import Examples
from priorly.classifiers.inputs import Groups
from priorly.classifiers.learner import Learner
from priorly.classifiers.posteriors import to_probabilities
from priorly.classifiers.tally import Tally
from priorly.distributions.factor import Labelled, aligned

# Hears of each fold once it is tested: its model, its rows and their probabilities.
Tested = Callable[[Tally, Labelled, Floats], None]

_MOST_COUNTED_FOLDS = 20
_SMALL_CELLS = 2_000_000


def out_of_fold(model: Learner, examples: Examples, groups: Groups, folds: Ints, tested: Tested) -> Floats:
    """Where the schema is chosen from the rows, each fold is a refit. Otherwise the other folds' statistics are added.

    Nothing is subtracted, since that loses digits. Each half of the folds is tested on top of the other half's sum,
    so F folds take F log F additions.
    """
    rows, count = examples.rows, int(folds.max()) + 1
    order = np.argsort(folds.astype(np.min_scalar_type(count)), kind="stable")
    bounds = np.concatenate([[0], np.cumsum(np.bincount(folds))]).tolist()
    in_order, places = np.empty((rows.table.rows, rows.class_count)), np.empty_like(order)
    places[order] = np.arange(len(order))

    def within(first: int, last: int) -> Ints:
        return order[bounds[first] : bounds[last]]

    def training(fold: int) -> Examples:
        return examples.part(np.flatnonzero(folds != fold))

    def test(tally: Tally, fold: int) -> None:
        part, classes = rows.part(within(fold, fold + 1)), examples.labels.codes(tally.labels.values)
        own = aligned(tally.scores(part.table, to_probabilities), classes, rows.class_count)
        in_order[bounds[fold] : bounds[fold + 1]] = own
        tested(tally, part, own)

    if model._chooses_from_rows(groups):
        # Small fits cannot keep several threads busy each, so they run side by side.
        together = count if rows.table.rows * len(rows.table.names) < _SMALL_CELLS else 1
        for first in range(0, count, together):
            map_threads(lambda fold: test(model._fitted(training(fold), groups), fold), range(first, first + together))
        return in_order.take(places, 0)

    empty = Tally(examples.labels, model._factors(groups, rows), model._prior())
    kept = range(count) if count <= _MOST_COUNTED_FOLDS else ()
    parts = [empty.counted(rows.part(within(fold, fold + 1))) for fold in kept]

    def with_folds(tally: Tally, first: int, last: int) -> Tally:
        for part in parts[first:last]:
            tally.combine(part)
        if not parts:
            tally.add(rows.part(within(first, last)))
        return tally

    def test_between(others: Tally, first: int, last: int) -> None:
        if last - first == 1:
            tally = others if others.class_weights.all() else others.without_empty_classes()
            if any(factor.tuned for factor in tally.factors):
                tally.calibrate(training(first).rows)
            return test(tally, first)
        middle = (first + last) // 2
        test_between(with_folds(others.copy(), middle, last), first, middle)
        return test_between(with_folds(others, first, middle), middle, last)

    test_between(empty, 0, count)
    return in_order.take(places, 0)
