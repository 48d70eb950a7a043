"""Logarithms that follow from the counts, taken when they are first needed."""

from collections.abc import Callable

import numpy as np

from priorly.base.arrays import Floats, Ints
from priorly.distributions.text.counts import TermCounts

Tables = tuple[Floats, Floats]

# Terms that are visited in order, each once, cost about this much less than the terms of texts.
_IN_ORDER = 8
_FEW_TERMS = 4096


class Estimates:
    """One number beside each amount, and `width` numbers for each term.

    After learning, a message derives those of its own terms only. Once that has cost as much as deriving them all
    would, all are derived. Threads that score at once write the same values, each before it reads them.
    """

    def __init__(self, width: int) -> None:
        self._tables: Tables = np.empty(0), np.empty((0, width))
        self.expire()

    def expire(self) -> None:
        self._spent = 0
        self._complete: Tables | None = None

    def of(self, terms: Ints, counts: TermCounts, derive: Callable[[Ints, Floats, Floats], None]) -> Tables:
        """Both tables, valid for these terms at least. `derive(terms, by_amount, by_term)` fills them."""
        if self._complete is not None:
            return self._complete
        tables = self._tables
        if len(tables[0]) != len(counts.amounts) or len(tables[1]) != len(counts.rows):
            tables = self._tables = np.empty(len(counts.amounts)), np.empty((len(counts.rows), tables[1].shape[1]))
        self._spent += len(terms)
        if self._spent * _IN_ORDER < len(counts) + _FEW_TERMS:
            derive(terms, *tables)
        else:
            derive(np.flatnonzero(counts.has(slice(None))), *tables)
            self._complete = tables
        return tables
