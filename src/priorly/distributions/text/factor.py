"""What the text models share: reading, counting, combining, explaining and storing."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from priorly.base.archive import State
from priorly.base.arrays import Codes, Floats
from priorly.base.threads import map_blocks, map_threads
from priorly.data.tables import Table
from priorly.data.words.tokens import Tokens
from priorly.distributions.factor import Factor, Section, Term, never_learned
from priorly.distributions.text.bags import Bags, term_names
from priorly.distributions.text.estimates import Estimates
from priorly.distributions.text.options import DEFAULT, Options
from priorly.distributions.text.reading import Cells, Reader, blocks
from priorly.distributions.text.statistics import TermStatistics
from priorly.distributions.text.telling import telling_words


class TextFactor(Factor[Cells]):
    """One text column. A model says which terms a text has, and what they score."""

    groups: int
    worth: int
    estimates_a_term: int

    def __init__(self, column: str, options: Options, classes: int) -> None:
        self.columns, self.options = (column,), options
        self._reader = Reader(column, options.model == DEFAULT, options.pretokenized, tuple(options.stop_words))
        self._start(classes)

    @abstractmethod
    def _bags(self, tokens: Tokens, statistics: TermStatistics, grow: bool) -> Bags: ...

    @abstractmethod
    def _score(self, bags: Bags, log_prior: Floats, out: Floats) -> None: ...

    @abstractmethod
    def _shares(self, bags: Bags, log_prior: Floats) -> tuple[Floats, dict[str, Floats]]:
        """For one text with known terms: each term's scores, and the named parts that belong to no term."""

    def _start(self, classes: int) -> None:
        self.statistics = TermStatistics(self.groups, classes, self.options.limited())
        self._estimates = Estimates(self.estimates_a_term)
        self._derived: dict[str, Any] = {}

    def _expire(self) -> None:
        self._estimates.expire()
        self._derived = {}

    @property
    def classes(self) -> int:
        return self.statistics.totals.shape[2]

    def used(self) -> TermStatistics:
        """The statistics of the terms that pass the limits."""
        if self.statistics.reach is None:
            return self.statistics
        if "used" not in self._derived:
            self._derived["used"] = self.statistics.within(self.options.min_count, self.options.max_terms)
        used: TermStatistics = self._derived["used"]
        return used

    def blank(self, classes: int) -> Self:
        twin = copy(self)
        twin._start(classes)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_derived": {}, "_estimates": Estimates(self.estimates_a_term)}

    def encode(self, table: Table, learning: bool) -> Cells:
        return self._reader.cells(table)

    def add(self, encoded: Cells, classes: Codes, weights: Floats) -> None:
        self._expire()
        if len(encoded) == 1:
            self._count(self.statistics, encoded, classes, weights)
            return
        spans = blocks(encoded)

        def count(first: int, last: int) -> TermStatistics:
            statistics = self.statistics.blank() if first else self.statistics
            for span in spans[first:last]:
                self._count(statistics, encoded[span], classes[span], weights[span])
            return statistics

        for part in map_blocks(count, len(spans), 1)[1:]:
            self.statistics.merge(part, np.arange(self.classes, dtype=np.int32))

    def _count(self, statistics: TermStatistics, cells: Cells, classes: Codes, weights: Floats) -> None:
        statistics.add(self._bags(self._reader.tokens(cells), statistics, True), classes, weights, self.worth)

    def combine(self, other: Self, class_map: Codes, sign: int = 1) -> None:
        self._expire()
        (self.statistics.merge if sign > 0 else self.statistics.subtract)(other.statistics, class_map)

    def check_forget(self, other: Self, class_map: Codes) -> None:
        if not self.statistics.holds(other.statistics, class_map):
            raise never_learned(self.columns[0], "a word's count")

    def score(self, encoded: Cells, log_prior: Floats, out: Floats) -> None:
        self._each_block(encoded, lambda bags, span: self._score(bags, log_prior, out[span]))

    def _each_block(self, cells: Cells, work: Callable[[Bags, slice], None]) -> None:
        used = self.used()
        if len(cells) == 1:
            work(self._bags(self._reader.tokens(cells), used, False), slice(1))
        else:
            spans = blocks(cells)
            map_threads(lambda span: work(self._bags(self._reader.tokens(cells[span]), used, False), span), spans)

    def terms(self, row: Table, log_prior: Floats) -> list[Term]:
        used, (column,) = self.used(), self.columns
        bags = self._bags(self._reader.tokens(self._reader.cells(row)), used, False)
        known = used.counts.has(bags.terms)
        if not known.any():
            return []
        shares, others = self._shares(bags, log_prior)
        by_name: dict[str, Floats] = {}
        for name, share in zip(term_names(bags.terms[known], used.vocabulary), shares[known], strict=True):
            by_name[name] = by_name.get(name, 0) + share
        return [Term(name, column, share) for name, share in (by_name | others).items()]

    def describe(self, classes: Sequence[Any]) -> list[Section]:
        return [telling_words(self.columns[0], self.used(), classes)]

    def to_state(self) -> State:
        return {"options": asdict(self.options), **self.statistics.to_state()}
