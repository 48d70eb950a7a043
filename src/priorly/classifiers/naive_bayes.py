"""Naive Bayes: the columns are independent, given the class."""

from typing import Any

from priorly.classifiers.conversion import NetworkClassifier


class NaiveBayes(NetworkClassifier):
    """P(class | row) is proportional to P(class) times P(cell | class) for each cell that is present.

    `alpha` is added to every count: 0 is maximum likelihood, and 1 is Laplace's correction. `prior` is "smoothed"
    by alpha too, or "empirical", "uniform" or `{label: probability}`. `columns` is one kind for all columns, or
    `{name: kind}` with the rest inferred.

    >>> rows = [{"colour": "red", "size": 1}, {"colour": "red", "size": 3}]
    >>> rows += [{"colour": "blue", "size": size} for size in (4, 6, 8)]
    >>> model = NaiveBayes(prior="empirical").fit(rows, ["a", "a", "b", "b", "b"])
    >>> round(model.predict_proba_one({"colour": "red", "size": 3.5})["a"], 6)
    0.810549
    """

    def __init__(self, alpha: float = 1.0, prior: Any = "smoothed", columns: Any = None) -> None:
        self.alpha = alpha
        self.prior = prior
        self.columns = columns
