"""Naive Bayes: the columns are independent, given the class."""

from typing import Any, Self

from priorly.base.em import Trace
from priorly.classifiers.conversion import NetworkClassifier
from priorly.data.tables import as_table


class NaiveBayes(NetworkClassifier):
    """P(class | row) is proportional to P(class) times P(cell | class) for each cell that is present.

    `alpha` is added to every count: 0 is maximum likelihood, and 1 is Laplace's correction. `prior` is "smoothed"
    by alpha too, or "empirical", "uniform" or `{label: probability}`. `columns` is one kind for all columns, or
    `{name: kind}` with the rest inferred. With `use_unlabelled`, `fit` learns from the rows without a label too, by
    EM, whose course is then in `trace_`.

    >>> rows = [{"colour": "red", "size": 1}, {"colour": "red", "size": 3}]
    >>> rows += [{"colour": "blue", "size": size} for size in (4, 6, 8)]
    >>> model = NaiveBayes(prior="empirical").fit(rows, ["a", "a", "b", "b", "b"])
    >>> round(model.predict_proba_one({"colour": "red", "size": 3.5})["a"], 6)
    0.810549
    """

    trace_: Trace | None = None

    def __init__(
        self, alpha: float = 1.0, prior: Any = "smoothed", columns: Any = None, use_unlabelled: bool = False
    ) -> None:
        self.alpha = alpha
        self.prior = prior
        self.columns = columns
        self.use_unlabelled = use_unlabelled

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Choose a schema afresh, and learn the rows. `y` and `sample_weight` are column names or one value a row."""
        vars(self).pop("trace_", None)
        if not self.use_unlabelled:
            return super().fit(X, y, sample_weight)
        from priorly.classifiers.unlabelled import learn_partly_labelled, read_partly_labelled

        table = as_table(self._first_table(X))
        labelled, every, rest = read_partly_labelled(table, y, sample_weight)
        if not rest.table.rows:
            return super().fit(table, y, sample_weight)
        inputs, groups = self._planned(every, strict=True)
        tally, trace = learn_partly_labelled(labelled, rest, groups, self._prior())
        with self._lock:
            self._inputs, self._tally, self._early, self.trace_ = inputs, tally, None, trace
        return self
