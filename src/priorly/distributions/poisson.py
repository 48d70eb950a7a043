"""Counts of events, each column on its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly.base.arrays import Floats
from priorly.base.kernels import kernel
from priorly.data.tables import Names, Table
from priorly.distributions.factor import Factor, Kind, Labelled, Section
from priorly.distributions.moments import OFFSET, ORIGIN, WEIGHT, MomentFactor

_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(256)])


@dataclass(frozen=True)
class Poisson(Kind):
    """P(x | class) = rate^x e^-rate / x!, with rate = (the class's sum + alpha m) / (n + alpha).

    m is the column's overall mean. A column of zeros is no evidence.
    """

    name = "poisson"

    def factors(self, columns: Names, rows: Labelled, alpha: float) -> list[Factor[Any]]:
        return [PoissonFactor(columns, rows.class_count, alpha)]


class PoissonFactor(MomentFactor):
    tag = "poisson"

    def encode(self, table: Table, learning: bool) -> Floats:
        numbers = table.numbers(self.columns)
        self._refuse(table, numbers, numbers < 0, "but a count cannot be negative. Mend it, or make it gaussian")
        return numbers

    def schema(self) -> dict[str, str]:
        return dict.fromkeys(self.columns, self.tag)

    def describe(self, classes: Sequence[Any]) -> list[Section]:
        note = f"rate = (n × mean + {self.setting:g} × the overall mean) / (n + {self.setting:g})"
        planes = self._means(), self.estimates()[0]
        return [
            Section(f"{name}: poisson", ["class", "n", "mean", "rate"], self._by_class(classes, column, *planes), note)
            for column, name in enumerate(self.columns)
        ]

    def _means(self) -> Floats:
        means: Floats = np.maximum(self.moments[ORIGIN] + self.moments[OFFSET], 0)
        return means

    def _estimate(self) -> Floats:
        weights, alpha = self.moments[WEIGHT], self.setting
        sums = weights * self._means()
        with np.errstate(divide="ignore", invalid="ignore"):
            overall = np.nan_to_num(sums.sum(axis=0) / weights.sum(axis=0))
            rates = np.where(weights > 0, (sums + alpha * overall) / (weights + alpha), overall)
            return np.stack([rates, np.log(rates), np.broadcast_to(overall, rates.shape)])

    def _score(self, numbers: Floats, estimates: Floats, out: Floats) -> None:
        _score(numbers, estimates[0], estimates[1], estimates[2, 0], out)


@kernel
def _score(numbers: Floats, rates: Floats, log_rates: Floats, overall: Floats, out: Floats) -> None:
    for row in range(len(numbers)):
        for column in range(numbers.shape[1]):
            count = numbers[row, column]
            if count != count or overall[column] == 0:
                continue
            listed = count < len(_LOG_FACTORIALS) and count == int(count)
            log_factorial = _LOG_FACTORIALS[int(count)] if listed else math.lgamma(count + 1)
            for label in range(out.shape[1]):
                power = count * log_rates[label, column] if count > 0 else 0.0
                out[row, label] += power - rates[label, column] - log_factorial
