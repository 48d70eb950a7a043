"""Columns that together are one bag of counts, such as a document's word counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly.base.arrays import Floats
from priorly.data.tables import Counts, Names, Table
from priorly.distributions.factor import Factor, Kind, Labelled, Section, Term
from priorly.distributions.sums import SumFactor, add_products


@dataclass(frozen=True)
class Multinomial(Kind):
    """P(column | class) = (its sum in the class + alpha) / (the class's total + alpha V), over V such columns."""

    name = "multinomial"

    def factors(self, columns: Names, rows: Labelled, alpha: float) -> list[Factor[Any]]:
        return [MultinomialFactor(columns, rows.class_count, alpha)]


class MultinomialFactor(SumFactor):
    tag = "multinomial"
    slots = 1

    def encode(self, table: Table, learning: bool) -> Counts:
        return table.counts(self.columns)

    def score(self, encoded: Counts, log_prior: Floats, out: Floats) -> None:
        add_products(*encoded, self.estimates()[0], out)

    def terms(self, row: Table, log_prior: Floats) -> list[Term]:
        _, columns, values = self.encode(row.without_repeats(), False)
        present = [(column, value) for column, value in zip(columns, values.tolist(), strict=True) if value > 0]
        return [Term(self.columns[column], value, value * self.estimates()[0][column]) for column, value in present]

    def describe(self, classes: Sequence[Any]) -> list[Section]:
        header = ["column", *(f"n({label})" for label in classes), *(f"P(·|{label})" for label in classes)]
        cells = np.hstack([self.sums[:, 0], np.exp(self.estimates()[0])]).tolist()
        rows = [[name, *numbers] for name, numbers in zip(self.columns, cells, strict=True)]
        note = f"P = (n + {self.alpha:g}) / (the class's total + {self.alpha:g} × {len(self.columns)})"
        return [Section("bag of counts: multinomial", header, rows, note)]

    def _estimate(self) -> tuple[Floats]:
        shares = self.sums[:, 0] + self.alpha
        totals = np.einsum("jk->k", shares)
        if self.alpha == 0:
            unseen = ~shares.any(axis=1)
            shares[:, totals == 0] = 1
            shares /= np.where(totals > 0, totals, len(shares))
            shares[unseen] = 1
        else:
            shares /= totals
        return (np.log(shares, out=shares),)
