"""Testing a model on rows that it has not learned."""

from typing import Any

import numpy as np

from priorly.base import progress
from priorly.base.arrays import Floats
from priorly.base.errors import InputError, quietly, quoted
from priorly.classifiers.classifier import Classifier
from priorly.classifiers.decisions import read_loss
from priorly.classifiers.examples import Examples, read_examples
from priorly.classifiers.inputs import Groups, Inputs
from priorly.classifiers.out_of_fold import out_of_fold
from priorly.classifiers.streaming import LabelledStream, labelled
from priorly.classifiers.tally import Tally
from priorly.data.tables import Names, Table, as_table
from priorly.distributions.factor import Labelled
from priorly.evaluation import streaming
from priorly.evaluation.folds import fold_numbers
from priorly.evaluation.metrics import Scorecard
from priorly.evaluation.mistakes import HardestRows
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
    in_batches = isinstance(folds, int | np.integer) and folds >= 2 and not getattr(model, "use_unlabelled", False)
    X = model._first_table(X)
    data = labelled(X, y, sample_weight) if in_batches else as_table(X)
    if not isinstance(data, LabelledStream):
        table = data
    elif data.stream.sample().is_whole:
        table, y, sample_weight = data.stream.sample().table, data.y, data.weight
    else:
        return _cross_validate_stream(model, data, int(folds), seed, loss)
    rest = None
    if getattr(model, "use_unlabelled", False):
        from priorly.classifiers.unlabelled import out_of_fold_with_unlabelled, read_partly_labelled

        examples, every, rest = read_partly_labelled(table, y, sample_weight)
    else:
        examples = every = read_examples(table, y, sample_weight)
    _check_classes(examples)
    inputs, groups = model._planned(every, strict=True)
    costs = None if loss is None else read_loss(loss, examples.labels)
    by_kind, kinds = _kinds(model, inputs, groups, table)
    numbers = fold_numbers(examples, folds, table.rows, by_kind, seed)
    count = int(numbers.max()) + 1
    hardest = HardestRows()
    with quietly(), progress.task("Cross-validating", count) as advance:

        def tested(tally: Tally, rows: Labelled, proba: Floats) -> None:
            hardest.offer(tally, rows, proba, examples.labels)
            advance()

        if rest is None or not rest.table.rows:
            proba = out_of_fold(model, examples, groups, numbers, tested)
        else:
            proba = out_of_fold_with_unlabelled(examples, rest, groups, model._prior(), numbers, tested)
    method = "leave-one-out" if count == len(numbers) else f"{count}-fold cross-validation"
    scorecard = Scorecard.of(proba, examples.rows.classes, examples.rows.weights, examples.labels, costs)
    return Evaluation(model, method, kinds, scorecard, examples, proba, numbers, costs, hardest)


def evaluate(model: Classifier, X: Any, y: Any = None, *, sample_weight: Any = None, loss: Any = None) -> Evaluation:
    """Test a fitted model on a table. `y` defaults to the column that was its target."""
    model._check_askable(X)
    if isinstance(data := model._labelled(X, y, sample_weight), LabelledStream):
        findings = streaming.tested(model, data, loss)
        _check_classes(findings.examples)
        return Evaluation(model, "a held-out test", model.kinds_, *findings)
    examples = model.test_examples(data, y, sample_weight)
    _check_classes(examples)
    costs = None if loss is None else read_loss(loss, examples.labels)
    proba = np.zeros((examples.rows.table.rows, len(examples.labels)))
    proba[:, examples.labels.codes(model.classes_.tolist())] = model.predict_proba(examples.rows.table)
    scorecard = Scorecard.of(proba, examples.rows.classes, examples.rows.weights, examples.labels, costs)
    hardest = HardestRows()
    hardest.offer(model._learned(), examples.rows, proba, examples.labels)
    return Evaluation(model, "a held-out test", model.kinds_, scorecard, examples, proba, None, costs, hardest)


def _cross_validate_stream(model: Classifier, data: LabelledStream, folds: int, seed: int, loss: Any) -> Evaluation:
    sample = data.sampled()
    inputs, groups = model._planned(sample, strict=True)
    by_kind, kinds = _kinds(model, inputs, groups, sample.rows.table)
    dealer = streaming.Dealer(sample, by_kind, folds, seed)
    findings = streaming.cross_validated(model, data, inputs, groups, dealer, loss)
    _check_classes(findings.examples)
    return Evaluation(model, f"{folds}-fold cross-validation", kinds, *findings)


def _kinds(model: Classifier, inputs: Inputs, groups: Groups, table: Table) -> tuple[dict[str, Names], dict[str, str]]:
    """Each kind's columns, and the kind that the model gives each column."""
    by_kind: dict[str, Names] = {}
    for kind, names in groups:
        by_kind[kind.name] = by_kind.get(kind.name, ()) + names
    kinds = {name: kind.name for kind, names in model._as_modelled(groups, table) for name in names}
    return by_kind, kinds | dict.fromkeys(inputs.left_out, "ignore")


def _check_classes(examples: Examples) -> None:
    if len(examples.labels) < 2:
        raise InputError(
            f"Every row has the one class {quoted(examples.labels.values[0])}, so there is nothing to evaluate. "
            "Choose a target with two classes or more."
        )
