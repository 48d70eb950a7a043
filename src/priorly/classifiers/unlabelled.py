"""Naive Bayes from rows without a label: each counts for every class by its posterior, until the counts settle."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from priorly.base.arrays import Codes, Floats, Ints
from priorly.base.em import Trace, run_em
from priorly.base.errors import quietly
from priorly.classifiers.examples import Examples, read_examples
from priorly.classifiers.inputs import Groups
from priorly.classifiers.out_of_fold import Tested
from priorly.classifiers.posteriors import to_probabilities
from priorly.classifiers.priors import Prior
from priorly.classifiers.tally import Tally
from priorly.data.levels import Levels
from priorly.data.tables import Table
from priorly.distributions.binned import BinnedFactor
from priorly.distributions.categorical import CategoricalFactor
from priorly.distributions.factor import Factor, Kind, Labelled
from priorly.distributions.poisson import PoissonFactor
from priorly.distributions.text import Text
from priorly.distributions.text.options import DEFAULT
from priorly.distributions.text.pooled import PooledText

MAX_STEPS = 500
TOLERANCE = 1e-7
# Laplace's correction over a large vocabulary favours the class with the most words, and EM feeds on that until
# few classes are left. So bags are smoothed instead by counting every row for every class, with this share in all.
BAG_SMOOTHING = 0.05
BAGS = ("multinomial", "bernoulli", "text")
# Every class also gets this much of one average row, so that no variance or probability collapses to zero.
LEAST_ROWS = 1e-4

MAX_RELABELLINGS = 10
_RELABELLED_SHARE = 0.003
_LEAST_POSTERIOR = 1e-10
_EVEN = Prior("uniform", 0.0)


class Unlabelled(NamedTuple):
    table: Table
    weights: Floats


def read_partly_labelled(table: Table, y: Any, sample_weight: Any) -> tuple[Examples, Examples, Unlabelled]:
    """The labelled rows; all rows, as one class; and the rows without a label."""
    with quietly():
        labelled = read_examples(table, y, sample_weight)
    every = read_examples(table, np.zeros(table.rows, np.int64), sample_weight)
    every = replace(every, target=labelled.target, aside=labelled.aside)
    places = np.arange(table.rows) if every.kept is None else every.kept
    rest = every.rows.part(np.flatnonzero(~np.isin(places, places if labelled.kept is None else labelled.kept)))
    return labelled, every, Unlabelled(rest.table, rest.weights)


def learn_partly_labelled(labelled: Examples, rest: Unlabelled, groups: Groups, prior: Prior) -> tuple[Tally, Trace]:
    rows = labelled.rows
    factors = [factor for kind, names in groups for factor in kind.factors(names, rows, prior.alpha)]
    known = Tally(labelled.labels, factors, prior).counted(rows)
    if any(isinstance(factor, PooledText) for factor in factors):
        return _relabelled(known, rows, rest)
    mixture = Mixture(labelled.labels, groups, prior, rows, rest, rows)
    model, trace = mixture.run(mixture.first_guess(rows))
    known.add(mixture.expect(model)[0])
    return known, trace


class Mixture:
    """EM's two steps. The model is a tally, and the statistics are rows: one for each class that a row may have.

    The objective is the log-joint of the labelled rows, the log-likelihood of the others, and the log prior that
    the smoothing stands for.
    """

    def __init__(
        self, labels: Levels, groups: Groups, prior: Prior, labelled: Labelled, rest: Unlabelled, typical: Labelled
    ) -> None:
        """The schema is chosen from the `typical` rows."""
        self._labelled, self._rest, self._classes = labelled, rest, len(labels)
        self._every = [Unlabelled(labelled.table, labelled.weights), rest]
        self._total = float(labelled.weights.sum() + rest.weights.sum())
        factors, self._shares = [], []
        for kind, names in groups:
            is_bag = kind.name in BAGS
            some = _as_likelihood(kind).factors(names, typical, 0.0 if is_bag else prior.alpha)
            factors += some
            self._shares += [BAG_SMOOTHING / self._classes if is_bag else LEAST_ROWS / self._total] * len(some)
        self._fixed = Tally(labels, factors, prior).counted(labelled)
        self._fixed.class_weights += _LEAST_POSTERIOR
        self._add_background(self._fixed, self._shares)

    def first_guess(self, seeds: Labelled) -> Floats:
        """Log-joints of the unlabelled rows, by these rows and one average row a class, which lends a spread."""
        model = self._fixed.counted(seeds)
        model.combine(self._average_row)
        return model.scores(self._rest.table)

    @cached_property
    def _average_row(self) -> Tally:
        rows, model = sum(table.rows for table, _ in self._every), self._fixed.blank()
        self._add_background(model, [max(share, 1 / max(rows, self._total)) for share in self._shares])
        return model

    def run(self, joint: Floats, max_steps: int = MAX_STEPS, tolerance: float = TOLERANCE) -> tuple[Tally, Trace]:
        """From log-joints of the unlabelled rows."""
        return run_em(self.maximise(self._spread(joint)[0]), self.expect, self.maximise, max_steps, tolerance)

    def maximise(self, expected: Labelled) -> Tally:
        model = self._fixed.counted(expected)
        model.combine(self._fixed)
        return model

    def expect(self, model: Tally) -> tuple[Labelled, float]:
        log_prior = model.log_prior()
        joints = [np.tile(log_prior, (rows.table.rows, 1)) for rows in self._every]
        objective = model.prior.smoothing * float(log_prior.sum())
        for factor, share in zip(model.factors, self._shares, strict=True):
            alone = Tally(model.labels, [factor], _EVEN)
            objective += _log_smoothing(factor)
            for joint, (table, weights) in zip(joints, self._every, strict=True):
                if not table.rows:
                    continue
                scores = alone.scores(table) + math.log(self._classes)
                joint += scores
                objective += share * float(np.einsum("r,rk->", weights, scores))
        _, classes, weights, _ = self._labelled
        objective += float((weights * joints[0][np.arange(len(classes)), classes]).sum())
        expected, likelihood = self._spread(joints[1])
        return expected, objective + likelihood

    def _spread(self, joint: Floats) -> tuple[Labelled, float]:
        """The unlabelled rows weighted by their posteriors, and their log-likelihood."""
        table, weights = self._rest
        peaks = joint.max(axis=1)
        shares = np.exp(joint - peaks[:, None])
        sums = np.einsum("rk->r", shares)
        rows, classes = np.divmod(np.flatnonzero(shares > _LEAST_POSTERIOR), self._classes)
        spread = shares[rows, classes] * (weights / sums)[rows]
        expected = Labelled(table.part(rows), classes.astype(np.int32), spread, self._classes)
        return expected, float((weights * (peaks + np.log(sums))).sum())

    def _add_background(self, model: Tally, shares: list[float]) -> None:
        """Count every row for every class, with each factor's share of its weight."""
        for factor, share in zip(model.factors, shares, strict=True):
            background = Tally(Levels([0]), [factor.blank(1)], _EVEN)
            for table, weights in self._every:
                if table.rows:
                    background.add(Labelled(table, np.zeros(table.rows, np.int32), weights * share, 1))
            for label in range(self._classes):
                factor.combine(background.factors[0], np.array([label], np.int32))


def _as_likelihood(kind: Kind) -> Kind:
    """The default and the complement text models give scores that are not probabilities of texts."""
    is_score = isinstance(kind, Text) and kind.model in (DEFAULT, "complement")
    return replace(kind, model="multinomial") if isinstance(kind, Text) and is_score else kind


def _log_smoothing(factor: Factor[Any]) -> float:
    """The log prior, up to a constant, under which a factor's smoothed estimates are the most probable ones."""
    if isinstance(factor, CategoricalFactor):
        return factor.alpha * float(factor.log_probabilities().sum())
    if isinstance(factor, BinnedFactor) and factor.alpha:
        return factor.alpha * sum(float(np.log(table.probabilities).sum()) for table in factor.conditionals())
    if isinstance(factor, PoissonFactor):
        rates, log_rates, overall = factor.estimates()
        return factor.setting * float((overall * np.where(overall > 0, log_rates, 0) - rates).sum())
    return 0.0


def _relabelled(known: Tally, labelled: Labelled, rest: Unlabelled) -> tuple[Tally, Trace]:
    """The default text model has no likelihood, but it can score a row as if that row had not been learned.

    So each row counts for the class that all the other rows give it. The objective is the weight of the rows that are
    counted for that class already.
    """

    def maximise(classes: Codes) -> tuple[Tally, Labelled]:
        guessed = Labelled(rest.table, classes, rest.weights, labelled.class_count)
        model = known.counted(guessed)
        model.combine(known)
        model.calibrate(labelled)
        return model, guessed

    def expect(state: tuple[Tally, Labelled]) -> tuple[Codes, float]:
        model, guessed = state
        texts = [factor for factor in model.factors if isinstance(factor, PooledText)]
        others = Tally(model.labels, [factor for factor in model.factors if factor not in texts], model.prior)
        others.class_weights = model.class_weights
        joint = others.scores(rest.table) + sum(factor.held_out(guessed) for factor in texts)
        classes = joint.argmax(axis=1).astype(np.int32)
        return classes, float(rest.weights[classes == guessed.classes].sum())

    known.calibrate(labelled)
    start = maximise(known.scores(rest.table).argmax(axis=1).astype(np.int32))
    (model, _), trace = run_em(start, expect, maximise, MAX_RELABELLINGS, _RELABELLED_SHARE)
    return model, trace


def out_of_fold_with_unlabelled(
    labelled: Examples, rest: Unlabelled, groups: Groups, prior: Prior, folds: Ints, report: Tested
) -> Floats:
    """Each labelled row's posterior, by a model of the other folds and all unlabelled rows."""
    proba = np.zeros((len(folds), len(labelled.labels)))
    for fold in range(int(folds.max()) + 1):
        tested = np.flatnonzero(folds == fold)
        model, _ = learn_partly_labelled(labelled.part(np.flatnonzero(folds != fold)), rest, groups, prior)
        columns = labelled.labels.codes(model.labels.values)
        proba[np.ix_(tested, columns)] = model.scores(labelled.rows.table.part(tested), to_probabilities)
        report(model, labelled.rows.part(tested), proba[tested])
    return proba
