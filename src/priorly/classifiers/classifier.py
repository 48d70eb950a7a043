"""What every classifier answers, all derived from its log-joint."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from priorly.base.archive import State, require, write_archive
from priorly.base.arrays import Array, Floats
from priorly.base.atomic import FilePath
from priorly.base.errors import InputError, quoted
from priorly.base.terminal import Section, render
from priorly.classifiers import streaming
from priorly.classifiers.decisions import read_loss
from priorly.classifiers.early import EarlyRows
from priorly.classifiers.estimator import not_fitted, restored_option, stored_option
from priorly.classifiers.examples import Examples, Skipped, read_examples
from priorly.classifiers.explanations import Explanation, explain_row
from priorly.classifiers.inputs import Inputs
from priorly.classifiers.learner import Learner
from priorly.classifiers.posteriors import to_log_probabilities, to_probabilities
from priorly.classifiers.priors import Prior
from priorly.classifiers.tally import Tally
from priorly.data.levels import label_array
from priorly.data.streams import may_be_large, opened
from priorly.data.tables import Table


class Classifier(Learner):
    @property
    def classes_(self) -> Array:
        """The sorted labels that have rows."""
        return label_array(self._learned().labels.values)

    @property
    def class_count_(self) -> Floats:
        """Each class's rows, by their weights."""
        return self._learned().class_weights.copy()

    @property
    def kinds_(self) -> dict[str, str]:
        """The kind of each column, as given or inferred; "ignore" for one that is left out."""
        kinds = {name: kind for factor in self._learned().factors for name, kind in factor.kinds().items()}
        return {name: kinds[name] for name in self._inputs.used} | dict.fromkeys(self._inputs.left_out, "ignore")

    @property
    def target_(self) -> str | None:
        """The column of labels, where they came in the table."""
        if self._tally is None:
            raise not_fitted(self)
        return self._inputs.target

    @property
    def identifiers_(self) -> list[str]:
        """The columns that were left out because they name the rows."""
        self._learned()
        return list(self._inputs.identifiers)

    @property
    def n_features_in_(self) -> int:
        self._learned()
        return len(self._inputs.features)

    @property
    def feature_names_in_(self) -> Array:
        self._learned()
        if not self._inputs.named:
            raise AttributeError("The model was fitted on an array, whose columns have no names.")
        return np.array(self._inputs.features, object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._tally is not None and len(self._tally.labels) > 0

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        with self._lock:
            if may_be_large(X):
                return self._in_batches(self.predict, X, self.classes_[:0])
            return self.classes_[self._learned().best(self._asked(X))]

    def predict_proba(self, X: Any) -> Floats:
        """P(class | row), of shape (rows, classes), in the order of `classes_`. Lazy for a Dask DataFrame."""
        return self._scores(X, to_probabilities)

    def predict_log_proba(self, X: Any) -> Floats:
        return self._scores(X, to_log_probabilities)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """ln P(class, row); for a calibrated model, up to a constant a row."""
        return self._scores(X, None)

    def predict_proba_one(self, x: Any) -> dict[Any, float]:
        """`{label: probability}` for one dict or message; `{}` before any row is learned."""
        with self._lock:
            if (tally := self._tally) is None or not tally.labels.values:
                return {}
            probabilities = tally.scores(self._one_row(x), to_probabilities)
            return dict(zip(tally.labels.values, probabilities.tolist()[0], strict=True))

    def predict_one(self, x: Any) -> Any:
        """The most probable class for one dict or message; None before any row is learned."""
        probabilities = self.predict_proba_one(x)
        return max(probabilities, key=probabilities.__getitem__, default=None)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label."""
        with self._lock:
            self._check_askable(X)
            if isinstance(data := self._labelled(X, y, sample_weight), streaming.LabelledStream):
                return streaming.accuracy(self, data)
            right, weight = self._hits(self.test_examples(data, y, sample_weight))
            return right / weight

    def test_examples(
        self, X: Any, y: Any = None, sample_weight: Any = None, skipped: Skipped | None = None
    ) -> Examples:
        """The labelled rows of a table to test on, over the model's classes and any others that they have."""
        with self._lock:
            target, labels = self._inputs.target if y is None else y, self._learned().labels
            return read_examples(self._asked(X), target, sample_weight, labels, self._inputs.told, skipped)

    def decide(self, X: Any, loss: Any) -> pl.DataFrame:
        """Each row's `action` of least `risk`, the sum over classes of loss[class][action] × P(class | row).

        The loss is `{true class: {action: loss}}`, or a table or file with a row for each true class.
        """
        with self._lock:
            return read_loss(loss, self._learned().labels).decisions(np.asarray(self.predict_proba(X)))

    def explain(self, row: Any, against: Any = None) -> pl.DataFrame:
        """The `term`, `value` and `weight` of the prior, the columns and the words of one row.

        The weights are in nats, and sum to the log-odds of the predicted class against the runner-up, or `against`.
        """
        return self.explanation(row, against).terms

    def explanation(self, row: Any, against: Any = None) -> Explanation:
        """What `explain` gives, with the two classes and the probabilities."""
        if isinstance(row, np.ndarray) and row.ndim == 1:
            row = row[None]
        elif isinstance(row, list | tuple) and len(row) == len(self._inputs.features) > 1 and np.isscalar(row[0]):
            row = [row]
        with self._lock:
            return explain_row(self._learned(), self._asked(row), against)

    def describe(self) -> list[Section]:
        """The priors, counts and estimates, as tables."""
        with self._lock:
            tally = self._learned()
            labels, priors = tally.labels.values, np.exp(tally.log_prior()).tolist()
            rows = [list(row) for row in zip(labels, tally.class_weights.tolist(), priors, strict=True)]
            smoothing = tally.prior.smoothing
            note = f"prior = (n + {smoothing:g}) / (all rows + {smoothing:g} × {len(labels)})" if smoothing else ""
            classes = Section(f"{self._inputs.target or 'label'}: the classes", ["class", "n", "prior"], rows, note)
            return [classes, *(section for factor in tally.factors for section in factor.describe(labels))]

    def show(self, most: int | None = 30) -> None:
        """Print the priors, counts and estimates, with at most so many rows a table."""
        print("\n\n".join(render(section, most) for section in self.describe()))

    def report(self, path: FilePath, *, title: str | None = None) -> None:
        """Write an HTML page of what the model has learned. An evaluation's `report` also says how accurate it is."""
        from priorly.report.models import write_model

        write_model(self, path, title)

    def _repr_html_(self) -> str | None:
        from priorly.report.models import model_for_notebook

        return model_for_notebook(self) if self.__sklearn_is_fitted__() else None

    def save(self, path: FilePath) -> None:
        """Write the model file, which `priorly.load` opens. A failure leaves an older file whole."""
        with self._lock:
            write_archive(path, type(self).__name__, self.to_state())

    def to_state(self) -> State:
        tally = self._tally or self._learned()
        return {
            "options": {name: stored_option(value) for name, value in self.get_params().items()},
            "prior": {"rule": stored_option(tally.prior.rule), "alpha": tally.prior.alpha},
            "inputs": self._inputs.to_state(),
            "tally": tally.to_state(),
            "early": self._early and self._early.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls(**{name: restored_option(value) for name, value in state["options"].items()})
        prior = Prior(restored_option(state["prior"]["rule"]), state["prior"]["alpha"])
        model._inputs, model._tally = Inputs.from_state(state["inputs"]), Tally.from_state(state["tally"], prior)
        columns = [name for factor in model._tally.factors for name in factor.columns]
        whole = all(factor.columns for factor in model._tally.factors)
        require(whole and sorted(columns) == sorted(model._inputs.used), "columns")
        model._early = None if state["early"] is None else EarlyRows.from_state(state["early"])
        return model

    def _scores(self, X: Any, finish: Callable[[Floats, Table], object] | None) -> Floats:
        with self._lock:
            tally = self._learned()
            if may_be_large(X):
                return self._in_batches(partial(self._scores, finish=finish), X, np.empty((0, len(tally.labels))))
            return tally.scores(self._asked(X), finish)

    def _in_batches(self, answer: Callable[[Table], Array], X: Any, empty: Array) -> Array:
        self._check_askable(X)
        data = opened(X, self.read_options())
        return answer(data) if isinstance(data, Table) else data.mapped(answer, empty)

    def _hits(self, examples: Examples) -> tuple[float, float]:
        """The weight of the rows that are predicted rightly, and of all."""
        tally, (table, classes, weights, _) = self._learned(), examples.rows
        right = tally.best(table) == tally.labels.codes(examples.labels.values)[classes]
        return float((weights * right).sum()), float(weights.sum())

    def _asked(self, X: Any) -> Table:
        self._check_askable(X)
        return self._matched(X)

    def _check_askable(self, X: Any) -> None:
        self._learned()
        if isinstance(X, str) and self._columns_of("text"):
            raise InputError(
                f"A text model does not take a bare string such as {quoted(X, 30)}, since a message must never be "
                "opened as a path. Write [text] for a message, or Path(...) for a file."
            )
