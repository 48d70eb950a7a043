"""Testing a model on rows that it has not learned."""

from typing import Any

import numpy as np

from priorly.base import progress
from priorly.base.errors import InputError, quietly, quoted
from priorly.classifiers.classifier import Classifier
from priorly.classifiers.decisions import read_loss
from priorly.classifiers.examples import Examples, read_examples
from priorly.classifiers.out_of_fold import out_of_fold
from priorly.data.tables import Names, as_table
from priorly.evaluation.folds import fold_numbers
from priorly.evaluation.metrics import Scorecard
from priorly.evaluation.results import Evaluation


def cross_validate(
    model: Classifier,
    X: Any,
    y: Any = None,
    folds: Any = 10,
    *,
    seed: int = 0,
    sample_weight: Any = None,
    loss: Any = None,
) -> Evaluation:
    """Predict each fold by a model of the other folds. The given model only supplies its options, and is not changed.

    `folds` is a number of stratified folds, "loo" to leave one row out at a time, or each row's fold number. Bins,
    parents and mixing weights are chosen without the fold that they are tested on.

    >>> import priorly as pr
    >>> cross_validate(pr.NaiveBayes(), [[1], [2], [3], [7], [8], [9]], list("aaabbb"), "loo").confusion.tolist()
    [[3, 0], [0, 3]]
    """
    if not isinstance(model, Classifier):
        raise InputError(f"The model is {quoted(model)}. Give one of priorly's classifiers, such as NaiveBayes().")
    table = as_table(X)
    examples = read_examples(table, y, sample_weight)
    _check_classes(examples)
    inputs, groups = model._planned(examples, strict=True)
    costs = None if loss is None else read_loss(loss, examples.labels)
    by_kind: dict[str, Names] = {}
    for kind, names in groups:
        by_kind[kind.name] = by_kind.get(kind.name, ()) + names
    numbers = fold_numbers(examples, folds, table.rows, by_kind, seed)
    count = int(numbers.max()) + 1
    with quietly(), progress.task("Cross-validating", count) as advance:
        proba = out_of_fold(model, examples, groups, numbers, advance)
    kinds = {name: kind for kind, names in by_kind.items() for name in names} | dict.fromkeys(inputs.left_out, "ignore")
    method = "leave-one-out" if count == len(numbers) else f"{count}-fold cross-validation"
    scorecard = Scorecard.of(proba, examples.rows.classes, examples.rows.weights, examples.labels, costs)
    return Evaluation(model, method, kinds, scorecard, examples, proba, numbers, costs)


def evaluate(model: Classifier, X: Any, y: Any = None, *, sample_weight: Any = None, loss: Any = None) -> Evaluation:
    """Test a fitted model on a table. `y` defaults to the column that was its target."""
    examples = model.test_examples(X, y, sample_weight)
    _check_classes(examples)
    costs = None if loss is None else read_loss(loss, examples.labels)
    proba = np.zeros((examples.rows.table.rows, len(examples.labels)))
    proba[:, examples.labels.codes(model.classes_.tolist())] = model.predict_proba(examples.rows.table)
    scorecard = Scorecard.of(proba, examples.rows.classes, examples.rows.weights, examples.labels, costs)
    return Evaluation(model, "a held-out test", model.kinds_, scorecard, examples, proba, None, costs)


def _check_classes(examples: Examples) -> None:
    if len(examples.labels) < 2:
        raise InputError(
            f"Every row has the one class {quoted(examples.labels.values[0])}, so there is nothing to evaluate. "
            "Choose a target with two classes or more."
        )
