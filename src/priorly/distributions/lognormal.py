"""Positive numbers whose logarithm is normal within each class, as incomes and durations often are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly.base.arrays import Floats
from priorly.data.tables import Names, Table
from priorly.distributions.factor import Factor, Labelled
from priorly.distributions.gaussian import SCALE, Gaussian, GaussianFactor


@dataclass(frozen=True)
class LogNormal(Gaussian):
    """The Gaussian of ln x, with the density divided by x."""

    name = "lognormal"

    def factors(self, columns: Names, rows: Labelled, alpha: float) -> list[Factor[Any]]:
        return [LogNormalFactor(columns, rows.class_count, float(self.ddof))]


class LogNormalFactor(GaussianFactor):
    tag = "lognormal"
    _subject = " of ln"

    def encode(self, table: Table, learning: bool) -> Floats:
        numbers = table.numbers(self.columns)
        self._refuse(table, numbers, numbers <= 0, "but lognormal numbers are above zero. Make the column binned")
        return np.log(numbers)

    def _score(self, numbers: Floats, estimates: Floats, out: Floats) -> None:
        super()._score(numbers, estimates, out)
        out -= np.nansum(numbers * (estimates[SCALE, 0] > 0), axis=1, keepdims=True)
