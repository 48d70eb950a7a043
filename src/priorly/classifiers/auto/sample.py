"""The rows from which a schema is chosen: distinct, in an order of their own, and fair to rare classes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from priorly.base.arrays import Codes, Floats, Ints
from priorly.data.duplicates import find_copies
from priorly.data.tables import Names
from priorly.distributions.factor import Labelled

_HEAVIEST_COPIES = 5


class Sample(NamedTuple):
    """`rows.weights` say how many independent observations each row stands for."""

    rows: Labelled
    single: Floats  # The weight of one of those observations.
    importance: Floats  # The row's say in the calibration, which follows the user's weights.
    unit: float

    @classmethod
    def of(cls, rows: Labelled, kinds: Mapping[str, Names], most: int) -> "Sample":
        copies = find_copies(rows.table, kinds, rows.classes, rows.weights)
        classes, importance = rows.classes[copies.first], copies.weights / copies.unit
        for label in np.unique(classes[copies.copied & (importance > _HEAVIEST_COPIES)]):
            own = copies.copied & (classes == label)
            importance[own] = np.minimum(importance[own], _HEAVIEST_COPIES * np.median(importance[own]))
        kept = _first_of_each(classes, most)
        distinct = rows.part(copies.first[kept])._replace(weights=(copies.weights / copies.single)[kept])
        return cls(distinct, copies.single[kept], _standing_in(importance, classes, kept), copies.unit)

    def at_most(self, most: int) -> "Sample":
        kept = _first_of_each(self.rows.classes, most)
        if isinstance(kept, slice):
            return self
        importance = _standing_in(self.importance, self.rows.classes, kept)
        return Sample(self.rows.part(kept), self.single[kept], importance, self.unit)


def _first_of_each(classes: Codes, most: int) -> Ints | slice:
    """At most so many rows, taken from each class in turn."""
    if len(classes) <= most:
        return slice(None)
    sizes = np.bincount(classes)
    order = np.argsort(classes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    turns = np.arange(len(classes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    last = np.searchsorted(np.cumsum(np.bincount(turns)), most)
    return np.sort(np.concatenate([order[turns < last], order[turns == last]])[:most])


def _standing_in(importance: Floats, classes: Codes, kept: Ints | slice) -> Floats:
    """The kept rows' importance, raised in the classes that were thinned most, so that the classes' shares hold."""
    left = classes[kept]
    thinning = np.bincount(classes, importance)[left] / np.bincount(left, importance[kept])[left]
    raised: Floats = importance[kept] * thinning / thinning.min()
    return raised
