"""Tree-augmented naive Bayes."""

from typing import Any

from priorly.classifiers.conversion import NetworkClassifier
from priorly.classifiers.dependence import OneDependence, tree_column
from priorly.classifiers.inputs import Groups
from priorly.data.tables import Table
from priorly.distributions.dependence.coder import Coder
from priorly.distributions.dependence.factors import TanFactor
from priorly.distributions.factor import Labelled


class TAN(OneDependence, NetworkClassifier):
    """Every column depends on the class and on its parent in a tree: P(c, x) = P(c) ∏ P(xⱼ | c, parent of xⱼ).

    The tree is the maximum spanning tree under I(Xᵢ; Xⱼ | C), directed away from the `root`, by default the first
    column. It follows from the counts, so it changes as rows are learned or forgotten. A missing parent is summed out.

    >>> rows = [{"a": a, "b": b, "noise": noise} for a in "xy" for b in "xy" for noise in "pqr"]
    >>> model = TAN(root="b").fit(rows, ["same" if row["a"] == row["b"] else "other" for row in rows])
    >>> model.parents_
    {'b': None, 'a': 'b', 'noise': 'a'}
    """

    def __init__(self, root: Any = None, alpha: float = 1.0, columns: Any = None) -> None:
        self.root = root
        self.alpha = alpha
        self.columns = columns

    @property
    def parents_(self) -> dict[str, str | None]:
        """Each column's parent in the tree, from the root down."""
        with self._lock:
            self._learned()
            factor = self._own_factor()
            return {each.name: each.parent for each in factor.conditionals()} if isinstance(factor, TanFactor) else {}

    def _options(self, table: Table, groups: Groups) -> dict[str, Any]:
        return {"root": tree_column("root", self.root, table, groups)}

    def _dependent_factor(self, coder: Coder, rows: Labelled, **options: Any) -> TanFactor:
        return TanFactor(coder, rows.class_count, self._prior().alpha, False, **options)
