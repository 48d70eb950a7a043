"""Averaged one-dependence estimators."""

import math
from numbers import Real
from typing import Any

from priorly.base.errors import InputError, quoted
from priorly.classifiers.dependence import OneDependence
from priorly.classifiers.inputs import Groups
from priorly.data.tables import Table
from priorly.distributions.dependence.coder import Coder
from priorly.distributions.dependence.factors import AodeFactor
from priorly.distributions.factor import Labelled


class AODE(OneDependence):
    """The mean of the joints of every column's SPODE: P(c, x) = mean over i of P(c, xᵢ) ∏ P(xⱼ | c, xᵢ).

    A column is a parent where its value is present and was seen at least `min_count` times. A row without any
    parent is scored by naive Bayes.

    >>> rows = [{"a": a, "b": b} for a in "xy" for b in "xy"] * 3
    >>> model = AODE().fit(rows, ["same" if row["a"] == row["b"] else "other" for row in rows])
    >>> round(model.predict_proba_one({"a": "x", "b": "y"})["other"], 2)
    0.8
    """

    def __init__(self, min_count: float = 1, alpha: float = 1.0, columns: Any = None) -> None:
        self.min_count = min_count
        self.alpha = alpha
        self.columns = columns

    def _options(self, table: Table, groups: Groups) -> dict[str, Any]:
        if not isinstance(self.min_count, Real) or not 0 <= float(self.min_count) < math.inf:
            raise InputError(f"min_count is {quoted(self.min_count)}. Give a number from 0 up.")
        return {"min_count": float(self.min_count)}

    def _dependent_factor(self, coder: Coder, rows: Labelled, **options: Any) -> AodeFactor:
        return AodeFactor(coder, rows.class_count, self._prior().alpha, False, **options)
