"""The super-parent one-dependence estimator."""

from typing import Any

import numpy as np

from priorly.classifiers.conversion import NetworkClassifier
from priorly.classifiers.dependence import OneDependence, tree_column
from priorly.classifiers.inputs import Groups
from priorly.data.bins import sample_rows
from priorly.data.tables import Table
from priorly.distributions.dependence.coder import Coder
from priorly.distributions.dependence.factors import SpodeFactor
from priorly.distributions.dependence.parent import best_parent
from priorly.distributions.factor import Labelled


class SPODE(OneDependence, NetworkClassifier):
    """Every column depends on the class and on one shared `parent` i: P(c, x) = P(c, xᵢ) ∏ P(xⱼ | c, xᵢ).

    With a = alpha, P(c, xᵢ) = (n(c, xᵢ) + a) / (n + a K Vᵢ) and P(xⱼ | c, xᵢ) = (n(c, xᵢ, xⱼ) + a) / (n(c, xᵢ) + a Vⱼ).
    Without a `parent`, the column of least leave-one-out log loss is taken. A missing parent is summed out.

    >>> rows = [{"a": a, "b": b, "noise": noise} for a in "xy" for b in "xy" for noise in "pqr"]
    >>> model = SPODE().fit(rows, ["same" if row["a"] == row["b"] else "other" for row in rows])
    >>> model.parent_, model.predict_one({"a": "x", "b": "y", "noise": "p"})
    ('a', 'other')
    """

    def __init__(self, parent: Any = None, alpha: float = 1.0, columns: Any = None) -> None:
        self.parent = parent
        self.alpha = alpha
        self.columns = columns

    @property
    def parent_(self) -> str | None:
        """The super-parent's name; None for a table without categorical or binned columns."""
        if self._tally is None:
            self._learned()
        factor = self._own_factor()
        return factor.parent if isinstance(factor, SpodeFactor) else None

    def _options(self, table: Table, groups: Groups) -> dict[str, Any]:
        return {"parent": tree_column("parent", self.parent, table, groups)}

    def _dependent_factor(self, coder: Coder, rows: Labelled, **options: Any) -> SpodeFactor:
        alpha, parent = self._prior().alpha, options["parent"]
        if parent is None:
            picked = sample_rows(rows.table.rows)
            sample = rows if isinstance(picked, slice) else rows.part(picked)
            trial = Coder(coder.copied_schemes(), coder.told)
            codes = trial.codes(sample.table, learning=True)
            sizes = np.array(trial.sizes)
            parent = coder.names[best_parent(codes, sizes, sample.classes, sample.weights, rows.class_count, alpha)]
        return SpodeFactor(coder, rows.class_count, alpha, options["parent"] is None, parent=parent)
