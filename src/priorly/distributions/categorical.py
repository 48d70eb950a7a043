"""Columns of categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from priorly.base.archive import State, stored_array
from priorly.base.arrays import Codes, Floats, Ints
from priorly.base.kernels import kernel
from priorly.data.categories import Categories
from priorly.data.tables import Names, Table
from priorly.distributions.factor import (
    Factor,
    Kind,
    Labelled,
    Section,
    Term,
    aligned,
    never_learned,
    stored_alpha,
    subtracted,
)
from priorly.distributions.families import Families


@dataclass(frozen=True)
class Categorical(Kind):
    """P(value | class) = (count + alpha) / (the class's rows with a value + alpha V), for a column of V values.

    Letter case is ignored, unless `exact` is set, the values are declared, or only one value would be left.
    """

    name = "categorical"
    exact: bool = False

    def factors(self, columns: Names, rows: Labelled, alpha: float) -> list[Factor[Any]]:
        return [CategoricalFactor(Categories.chosen(rows.table, columns, self.exact), rows.class_count, alpha)]


class CategoricalFactor(Factor[Codes]):
    tag = "categorical"
    _logs: Floats | None

    def __init__(self, categories: Categories, classes: int, alpha: float) -> None:
        self.categories, self.columns, self.alpha = categories, categories.names, alpha
        self._lay_out(categories.sizes, classes)

    def blank(self, classes: int) -> Self:
        return type(self)(self.categories.copy(), classes, self.alpha)

    def widened(self, other: Factor[Any], classes: int) -> Self | None:
        if not isinstance(other, CategoricalFactor):
            return None
        levels = dict(zip(self.columns, self.categories.levels, strict=True))
        for name, theirs in zip(other.columns, other.categories.levels, strict=True):
            levels.setdefault(name, theirs)
        copies = [column.copy() for column in levels.values()]
        return type(self)(Categories(tuple(levels), copies, self.categories.told), classes, self.alpha)

    def encode(self, table: Table, learning: bool) -> Codes:
        codes = self.categories.codes(table, learning)
        if learning:
            self._make_room()
        return codes

    def add(self, encoded: Codes, classes: Codes, weights: Floats) -> None:
        self._families.count(encoded, classes, weights, self.counts)
        self._logs = None

    def combine(self, other: Self, class_map: Codes, sign: int = 1) -> None:
        places, part = self._matched(other, class_map)
        self.counts[places] = self.counts[places] + part if sign > 0 else subtracted(self.counts[places], part)
        self._logs = None
        if sign < 0 and not self.counts[places].any(axis=1).all():
            kept = self.from_state(self.to_state(), self.columns, self.counts.shape[1])
            kept.categories.told = self.categories.told
            vars(self).update(vars(kept))

    def check_forget(self, other: Self, class_map: Codes) -> None:
        places, part = self._matched(other, class_map)
        if (negative := (subtracted(self.counts[places], part) < 0).any(axis=1)).any():
            raise never_learned(self.columns[np.searchsorted(self._families.gaps, places[negative.argmax()])])

    def score(self, encoded: Codes, log_prior: Floats, out: Floats) -> None:
        self._families.score(encoded, self.log_probabilities(), out)

    def terms(self, row: Table, log_prior: Floats) -> list[Term]:
        scores = self.log_probabilities()[self._families.locate(self.encode(row, False))[:, 0]]
        return [Term(name, row.cells(name)[0], scores[column]) for column, name in enumerate(self.columns)]

    def log_probabilities(self) -> Floats:
        """ln P(value | class) in the shape of `counts`, and 0 for a gap and for a value without rows."""
        if self._logs is None:
            logs = np.empty_like(self.counts)
            _estimate(self.counts, self._families.starts, self._declared, self.alpha, logs)
            self._logs = logs
        return self._logs

    def column_tables(self, column: int) -> tuple[list[Any], Floats, Floats]:
        """A column's values in the order shown, with their counts and probabilities, each (values, classes)."""
        codes = self._live_codes(column)
        cells = self._families.starts[column] + np.array(codes, np.int64)
        values = self.categories.levels[column].values
        return [values[code] for code in codes], self.counts[cells], np.exp(self.log_probabilities()[cells])

    def schema(self) -> dict[str, str]:
        return {
            name: "categorical (case matters)" if levels.exact else "categorical (case ignored)"
            for name, levels in zip(self.columns, self.categories.levels, strict=True)
        }

    def describe(self, classes: Sequence[Any]) -> list[Section]:
        header = ["value", *(f"n({label})" for label in classes), *(f"P(·|{label})" for label in classes)]
        sections = []
        for column, name in enumerate(self.columns):
            values, counts, probabilities = self.column_tables(column)
            cells = np.hstack([counts, probabilities]).tolist()
            rows = [[value, *numbers] for value, numbers in zip(values, cells, strict=True)]
            note = f"P = (n + {self.alpha:g}) / (the class's total + {self.alpha:g} × {len(values)})"
            sections.append(Section(f"{name}: categorical", header, rows, note))
        return sections

    def to_state(self) -> State:
        kept = [self._live_codes(column) for column in range(len(self.columns))]
        return {"alpha": self.alpha, "levels": self.categories.to_state(kept), "counts": self.counts[self._cells(kept)]}

    @classmethod
    def from_state(cls, state: State, columns: Names, classes: int) -> Self:
        categories = Categories.from_state(columns, state["levels"])
        counts = stored_array(state["counts"], np.float64, (sum(categories.sizes), classes), least=0)
        factor = cls(categories, classes, stored_alpha(state))
        factor.counts[factor._cells([range(size) for size in categories.sizes])] = counts
        return factor

    def _lay_out(self, room: Sequence[int], classes: int) -> None:
        self._families = Families(np.arange(len(room))[:, None], room)
        self._sizes = self.categories.sizes
        self.counts: Floats = np.zeros((self._families.cells, classes))
        self._logs = None
        self._mark_declared()

    def _mark_declared(self) -> None:
        self._declared = np.zeros(len(self.counts), np.bool_)
        self._declared[self._cells([list(levels.declared) for levels in self.categories.levels])] = True

    def _make_room(self) -> None:
        if (sizes := self.categories.sizes) == self._sizes:
            return
        self._sizes, self._logs, room = sizes, None, self._families.sizes
        if (sizes > room).any():
            counts, spans = self.counts, [range(size) for size in room]
            cells = self._cells(spans)
            self._lay_out(np.where(sizes > room, np.maximum(sizes, 2 * room), room).tolist(), counts.shape[1])
            self.counts[self._cells(spans)] = counts[cells]
        elif any(levels.declared for levels in self.categories.levels):
            self._mark_declared()

    def _cells(self, codes: Sequence[Sequence[int]]) -> Ints:
        """The places in `counts` of some codes of each column."""
        starts = self._families.starts.tolist()
        return np.array([starts[column] + code for column, some in enumerate(codes) for code in some], np.int64)

    def _live_codes(self, column: int) -> list[int]:
        levels = self.categories.levels[column]
        has_rows = self._families.table(self.counts, column)[: len(levels)].any(axis=1)
        return levels.in_order(np.flatnonzero(levels.live(np.asarray(has_rows))).tolist())

    def _matched(self, other: Self, class_map: Codes) -> tuple[Ints, Floats]:
        """The cells here for which another factor has rows, and its counts for them."""
        own = {name: column for column, name in enumerate(self.columns)}
        columns = [own[name] for name in other.columns]
        codes = [
            self.categories.levels[column].absorb(levels)
            for column, levels in zip(columns, other.categories.levels, strict=True)
        ]
        self._make_room()
        self._mark_declared()
        places = np.full(len(other.counts), -1)
        starts, their_starts = self._families.starts.tolist(), other._families.starts.tolist()
        for column, first, some in zip(columns, their_starts, codes, strict=False):
            places[first : first + len(some)] = some + starts[column]
        filled = other.counts.any(axis=1)
        part = aligned(other.counts[filled], class_map, self.counts.shape[1])
        cells, repeats = np.unique(places[filled], return_inverse=True)
        summed = np.zeros((len(cells), part.shape[1]))
        np.add.at(summed, repeats, part)
        return cells, summed


@kernel
def _estimate(counts: Floats, starts: Ints, declared: Any, alpha: float, logs: Floats) -> None:
    classes = counts.shape[1]
    totals = np.empty(classes)
    for column in range(len(starts) - 1):
        values = 0
        for label in range(classes):
            totals[label] = 0.0
        for cell in range(starts[column], starts[column + 1]):
            live = declared[cell]
            for label in range(classes):
                totals[label] += counts[cell, label]
                live |= counts[cell, label] > 0
            values += live
            logs[cell, 0] = live
        for cell in range(starts[column], starts[column + 1]):
            live = logs[cell, 0] > 0
            for label in range(classes):
                total = totals[label] + alpha * values
                share = (counts[cell, label] + alpha) / total if total > 0 else 1 / values
                logs[cell, label] = np.log(share) if live else 0.0
