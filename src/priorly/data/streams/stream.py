"""What every kind of stream offers to the models."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from priorly.base.arrays import Array, Floats
from priorly.data.streams.parts import Part, Summed, added, peeked
from priorly.data.streams.sampling import Draw, Sample, Scales
from priorly.data.tables import Names, Table

Result = TypeVar("Result")

_FEW_VALUES = 0.1


class Stream(ABC):
    """A table that can be passed over any number of times, in at least one batch. A `title` is shown as progress."""

    may_gain_columns = False
    _sample: Sample | None = None

    @abstractmethod
    def scan(self, title: str, consume: Callable[[Iterator[Part]], Result]) -> Result:
        """`consume(batches)` in this process. Where a type changes late, the call is abandoned and made again."""

    @abstractmethod
    def whole(self) -> Table:
        """All the rows at once, for the work that cannot do with batches."""

    @abstractmethod
    def place(self, position: int) -> str:
        """A row's name in a message. It may read the input again."""

    def head(self) -> Table:
        """The first batch."""
        return self.scan("Reading", lambda parts: next(parts).table)

    @property
    def names(self) -> Names:
        """The first batch's columns."""
        return self.head().names

    def total(self, title: str, start: Callable[[Table], Summed]) -> Summed:
        """The sum of all batches, wherever they lie. `start(the first batch)` makes the empty sum."""

        def consume(parts: Iterator[Part]) -> Summed:
            first, parts = peeked(parts)
            total = start(first.table)
            del first
            return added(total, parts)

        return self.scan(title, consume)

    def sample(self, drawn: Draw | None = None) -> Sample:
        """Rows from across the whole input. Only the first call takes a pass, unless they were `drawn` in another."""
        if self._sample is None:
            self._sample = (drawn or self.total("Sampling", lambda head: Draw())).finished(self.place)
        return self._sample

    def favour(self, column: str) -> None:
        """Where most of the sample has no value in this column, draw it again from the rows that have one."""
        table, _, is_whole = self.sample()
        if not is_whole and table.series(column).count() < _FEW_VALUES * table.rows:
            drawn = self.tilted_sample(partial(_never_if_empty, column))
            self._sample = drawn if drawn.table.rows else self._sample

    def tilted_sample(self, scales: Scales) -> Sample:
        """Another sample, in a pass of its own, for which some rows are likelier than others."""
        return self.total("Sampling", lambda head: Draw(scales)).finished(self.place)

    @property
    def is_sampled(self) -> bool:
        return self._sample is not None

    def mapped(self, answer: Callable[[Table], Array], empty: Array) -> Any:
        """The answers for all rows, which are shaped as `empty` is."""
        return self.scan("Predicting", lambda parts: np.concatenate([empty, *(answer(part.table) for part in parts)]))

    def joined(self, column: Any, role: str) -> Any:
        """How a batch finds its labels or weights, which may be a column's name. Anything else is given back."""
        return column


def _never_if_empty(column: str, table: Table) -> Floats:
    return np.where(table.series(column).is_null().to_numpy(), np.inf, 1.0)
