"""Columns that are on or off, where being off is evidence too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from priorly.base.archive import State, stored_array
from priorly.base.arrays import Codes, Floats
from priorly.data.tables import Counts, Names, Table
from priorly.distributions.factor import (
    ROUNDING,
    Factor,
    Kind,
    Labelled,
    Section,
    Term,
    aligned,
    never_learned,
    positions_of,
    subtracted,
)
from priorly.distributions.sums import SumFactor, add_products

_ON, _MISSING = range(2)
_MOST_LISTED = 100


@dataclass(frozen=True)
class Bernoulli(Kind):
    """P(on | class) = (the class's rows above zero + alpha) / (its rows with a value + 2 alpha)."""

    name = "bernoulli"

    def factors(self, columns: Names, rows: Labelled, alpha: float) -> list[Factor[Any]]:
        return [BernoulliFactor(columns, rows.class_count, alpha)]


class BernoulliFactor(SumFactor):
    """A row is scored as if all were off, and then corrected for the columns that are on or missing."""

    tag = "bernoulli"
    slots = 2

    def __init__(self, columns: Names, classes: int, alpha: float) -> None:
        super().__init__(columns, classes, alpha)
        self.rows: Floats = np.zeros(classes)

    def encode(self, table: Table, learning: bool) -> Counts:
        starts, columns, values = table.without_repeats().counts(self.columns, least=-np.inf)
        return Counts(starts, 2 * columns + np.isnan(values), (~(values <= 0)).astype(np.float64))

    def add(self, encoded: Counts, classes: Codes, weights: Floats) -> None:
        super().add(encoded, classes, weights)
        self.rows += np.bincount(classes, weights, len(self.rows))

    def combine(self, other: Self, class_map: Codes, sign: int = 1) -> None:
        super().combine(other, class_map, sign)
        rows = aligned(other.rows, class_map, len(self.rows))
        self.rows = self.rows + rows if sign > 0 else subtracted(self.rows, rows)
        if len(other.columns) < len(self.columns):
            lacking = np.ones(len(self.columns), np.bool_)
            lacking[positions_of(other.columns, self.columns)] = False
            self.sums[lacking, _MISSING] += sign * rows

    def check_forget(self, other: Self, class_map: Codes) -> None:
        super().check_forget(other, class_map)
        ours = self._off()[positions_of(other.columns, self.columns)]
        if (negative := subtracted(ours, aligned(other._off(), class_map, len(self.rows))) < 0).any():
            raise never_learned(other.columns[negative.any(axis=1).argmax()])

    def score(self, encoded: Counts, log_prior: Floats, out: Floats) -> None:
        _, _, all_off, changes, zeros_off, zero_changes = self.estimates()
        out += all_off
        add_products(*encoded, changes, out)
        if self.alpha == 0:  # Factors of zero are counted apart, since -inf cannot be taken back.
            zeros = np.tile(zeros_off, (len(out), 1))
            add_products(*encoded, zero_changes, zeros)
            out[zeros > 0] = -np.inf

    def terms(self, row: Table, log_prior: Floats) -> list[Term]:
        values = row.numbers(self.columns)[0]
        log_on, log_off = self.estimates()[:2]
        scores = np.where(values[:, None] > 0, log_on, np.where(values[:, None] <= 0, log_off, 0))
        lumped = (values <= 0) & (len(values) > _MOST_LISTED)
        terms = [Term(self.columns[column], values[column], scores[column]) for column in np.flatnonzero(~lumped)]
        return (
            [*terms, Term("columns that are off", lumped.sum(), scores[lumped].sum(axis=0))] if lumped.any() else terms
        )

    def describe(self, classes: Sequence[Any]) -> list[Section]:
        header = ["column", *(f"n(on, {label})" for label in classes), *(f"P(on|{label})" for label in classes)]
        cells = np.hstack([self.sums[:, _ON], np.exp(self.estimates()[0])]).tolist()
        rows = [[name, *numbers] for name, numbers in zip(self.columns, cells, strict=True)]
        note = f"P = (n + {self.alpha:g}) / (the class's rows with a value + {self.alpha:g} × 2)"
        return [Section("on or off: bernoulli", header, rows, note)]

    def to_state(self) -> State:
        return super().to_state() | {"rows": self.rows}

    @classmethod
    def from_state(cls, state: State, columns: Names, classes: int) -> Self:
        factor = super().from_state(state, columns, classes)
        factor.rows = stored_array(state["rows"], np.float64, (classes,), least=0)
        return factor

    def _off(self) -> Floats:
        off: Floats = self.rows - self.sums[:, _ON] - self.sums[:, _MISSING]
        off[off <= ROUNDING * 1e-3 * self.rows] = 0
        return off

    def _estimate(self) -> tuple[Floats, ...]:
        on, off = self.sums[:, _ON] + self.alpha, self._off() + self.alpha
        present = on + off
        log_on, log_off = (np.log(np.where(present > 0, part / present, 0.5)) for part in (on, off))
        if self.alpha == 0:
            log_on[~on.any(axis=1)] = log_off[~off.any(axis=1)] = 0
        finite = (np.where(log == -np.inf, 0, log) for log in (log_on, log_off))
        zeros = (1.0 * (log == -np.inf) for log in (log_on, log_off))
        return log_on, log_off, *_as_changes(*finite), *_as_changes(*zeros)


def _as_changes(on: Floats, off: Floats) -> tuple[Floats, Floats]:
    return off.sum(axis=0), np.stack([on - off, -off], axis=1).reshape(-1, off.shape[1])
