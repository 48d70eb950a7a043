"""Testing on a stream. The figures cover all rows, and only a sample of the rows is kept."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from priorly.base.arrays import Array, Floats, Ints
from priorly.base.errors import InputError, quietly
from priorly.classifiers.classifier import Classifier
from priorly.classifiers.decisions import Loss, read_loss
from priorly.classifiers.examples import Examples, Skipped, read_examples
from priorly.classifiers.inputs import Groups, Inputs
from priorly.classifiers.learner import Learner
from priorly.classifiers.posteriors import to_probabilities
from priorly.classifiers.streaming import LabelledStream, blank_model, chosen_tally, tally_of, united
from priorly.classifiers.tally import Tally
from priorly.data.duplicates import IMPROBABLE, find_copies, log_chances, row_keys, scrambled
from priorly.data.levels import Levels, sort_key
from priorly.data.streams import Part
from priorly.data.streams.sampling import Draw
from priorly.data.tables import Names, Table
from priorly.evaluation.metrics import Scorecard
from priorly.evaluation.mistakes import HardestRows

_JUDGED_ROWS = 20_000


class Findings(NamedTuple):
    """The scorecard is of all rows, and the rest is of the sample."""

    scorecard: Scorecard
    examples: Examples
    proba: Floats
    folds: Ints | None
    loss: Loss | None
    hardest: HardestRows


class Dealer:
    """A row's fold follows from its cells where a repeat would be a copy, and else from its position."""

    def __init__(self, sample: Examples, kinds: Mapping[str, Names], folds: int, seed: int) -> None:
        self.folds, self._salt = folds, np.random.default_rng(seed).integers(1 << 63, dtype=np.uint64)
        table, classes, _, _ = sample.rows.sample(_JUDGED_ROWS)
        rows, ones = sample.rows.table.rows * table.thinning, np.ones(table.rows)
        are_rare = kinds and np.median(log_chances(table, kinds, ones)) + np.log(rows) < np.log(IMPROBABLE)
        self._kinds = dict(kinds) if are_rare else {}
        self._common: Array = np.empty(0, np.uint64)  # Rows that recur by chance even so, as short messages do.
        if are_rare:
            copies = find_copies(table, kinds, classes, ones)
            self._common = row_keys(table, kinds)[copies.first[~copies.copied & (copies.weights > copies.unit)]]

    def dealt(self, examples: Examples, positions: Ints) -> Ints:
        """`positions` are those of the rows before any were skipped."""
        keys = (positions if examples.kept is None else positions[examples.kept]).astype(np.uint64)
        if self._kinds:
            table = examples.rows.table
            own = np.concatenate([row_keys(table.part(span), self._kinds) for span in table.spans()])
            keys = np.where(np.isin(own, self._common), keys, own)
        return (scrambled(scrambled(keys + self._salt)) % np.uint64(self.folds)).astype(np.int64)


def tested(model: Classifier, data: LabelledStream, loss: Any) -> Findings:
    """A fitted model against the stream."""
    tally = model._learned()
    return _findings(model._with(model._inputs, tally), [tally], None, data, tally.labels, loss)


def cross_validated(
    model: Classifier, data: LabelledStream, inputs: Inputs, groups: Groups, dealer: Dealer, loss: Any
) -> Findings:
    """Where the schema is chosen by labels, each half of the folds has the one that the other half chose.

    So a row is counted twice, whatever the number of folds, and no fold's labels choose the schema that tests it.
    """
    sample, folds = data.sampled(), range(dealer.folds)
    numbers = dealer.dealt(sample, data.stream.sample().positions)
    if len(np.unique(numbers)) < dealer.folds:
        raise InputError(f"The table has too few different rows for {dealer.folds:,} folds. Ask for fewer.")
    halves, choosing, labels = [folds], [sample], sample.labels
    if model._chooses_from_rows(groups):
        tilted, positions = data.with_rare_classes(sample)
        halves, labels = [folds[: len(folds) // 2], folds[len(folds) // 2 :]], tilted.labels
        choosing = [tilted.part(np.flatnonzero(~np.isin(dealer.dealt(tilted, positions), half))) for half in halves]
    with quietly():
        blanks = [blank_model(model, inputs, chosen_tally(model, rows, groups).blank(labels)) for rows in choosing]
        counts = data.stream.total("Counting", lambda head: _FoldCounts(blanks, halves, dealer, data))
        every = reduce(united, counts.models[0])
        tallies = [
            tally_of(trained).without_empty_classes()
            for others, *own in counts.models
            for trained in _without_each(others, own)
        ]
        del counts
        for fold, tally in enumerate(tallies):
            if any(factor.tuned for factor in tally.factors):
                rows = sample.rows.part(np.flatnonzero(numbers != fold))
                classes = tally.labels.codes(sample.labels.values)[rows.classes]
                tally.calibrate(rows._replace(classes=classes, class_count=len(tally.labels)))
    labels = tally_of(every).labels
    return _findings(model._with(every._inputs, tally_of(every).blank()), tallies, dealer, data, labels, loss)


class _FoldCounts:
    """For each schema, a model of the folds that it does not test, and then one of each fold that it does."""

    def __init__(self, blanks: list[Learner], halves: list[range], dealer: Dealer, data: LabelledStream) -> None:
        self.models = [
            [deepcopy(blank) for _ in range(1 + len(half))] for blank, half in zip(blanks, halves, strict=True)
        ]
        self._halves, self._dealer, self._columns = halves, dealer, (data.y, data.weight)
        self._labels = tally_of(blanks[0]).labels

    def add(self, part: Part) -> None:
        examples = read_examples(part.table, *self._columns, self._labels, skipped=Skipped())
        if not examples.rows.table.rows:
            return
        self._labels, numbers = examples.labels, self._dealer.dealt(examples, part.positions())
        for models, half in zip(self.models, self._halves, strict=True):
            places = np.where((half.start <= numbers) & (numbers < half.stop), 1 + numbers - half.start, 0)
            for place, model in enumerate(models):
                if len(picked := np.flatnonzero(places == place)):
                    model._learn(replace(examples, rows=examples.rows.part(picked)))

    def combine(self, other: Self) -> None:
        self.models = [list(map(united, *pair)) for pair in zip(self.models, other.models, strict=True)]


def _without_each(others: Learner, models: Sequence[Learner]) -> list[Learner]:
    """For each model, the sum of `others` and all the rest. Nothing is subtracted, since that loses digits."""
    if len(models) == 1:
        return [others]
    left, right = models[: len(models) // 2], models[len(models) // 2 :]
    return _without_each(reduce(united, right, others), left) + _without_each(reduce(united, left, others), right)


def _findings(
    reader: Learner, tallies: list[Tally], dealer: Dealer | None, data: LabelledStream, labels: Levels, loss: Any
) -> Findings:
    """A class that the model lacks changes the scorecard's shape, so meeting one costs a second pass."""

    def start(head: Table) -> _Testing:
        return _Testing(reader, tallies, dealer, data, labels, costs)

    while True:
        costs = None if loss is None else read_loss(loss, labels)
        testing = data.stream.total("Testing", start)
        if len(testing.met) == len(labels):
            break
        labels = testing.met
    testing.skipped.tell()
    assert testing.scorecard is not None
    table, positions, _ = data.stream.sample(testing.draw)
    if data.y in table.names:
        data.stream.favour(data.y)
        table, positions, _ = data.stream.sample()
    hardest = HardestRows()
    with quietly():
        examples = testing.examples(table, None)
        folds = dealer.dealt(examples, positions) if dealer else None
        proba = testing.probabilities(examples, folds, hardest.offer)
    return Findings(testing.scorecard, examples, proba, folds, costs, hardest)


class _Testing:
    def __init__(
        self,
        reader: Learner,
        tallies: list[Tally],
        dealer: Dealer | None,
        data: LabelledStream,
        labels: Levels,
        costs: Loss | None,
    ) -> None:
        """The `reader` matches a batch's columns to the tallies', of which each fold has one."""
        self._reader, self._tallies, self._dealer, self._costs = reader, tallies, dealer, costs
        self._columns, self._labels = (data.y, data.weight), labels
        self.met, self.skipped = labels, Skipped()
        self.draw = None if data.stream.is_sampled else Draw()
        self.scorecard: Scorecard | None = None

    def examples(self, table: Table, skipped: Skipped | None) -> Examples:
        return read_examples(self._reader._matched(table), *self._columns, self.met, self._reader._inputs.told, skipped)

    def probabilities(self, examples: Examples, folds: Ints | None, offer: Callable[..., None] | None = None) -> Floats:
        proba = np.zeros((examples.rows.table.rows, len(self._labels)))
        for fold, tally in enumerate(self._tallies):
            picked = slice(0, len(proba)) if folds is None else np.flatnonzero(folds == fold)
            rows = examples.rows.part(picked)
            own = np.zeros((rows.table.rows, len(self._labels)))
            with nullcontext() if folds is None else quietly():
                own[:, self._labels.codes(tally.labels.values)] = tally.scores(rows.table, to_probabilities)
            proba[picked] = own
            if offer is not None:
                offer(tally, rows, own, self._labels)
        return proba

    def add(self, part: Part) -> None:
        if self.draw is not None:
            self.draw.add(part)
        examples = self.examples(part.table, self.skipped)
        self.met = examples.labels
        if examples.rows.table.rows and len(self.met) == len(self._labels):
            folds = self._dealer.dealt(examples, part.positions()) if self._dealer else None
            proba = self.probabilities(examples, folds)
            self._score(Scorecard.of(proba, examples.rows.classes, examples.rows.weights, self._labels, self._costs))

    def combine(self, other: Self) -> None:
        met = self.met.copy()
        met.absorb(other.met)
        self.met = Levels(sorted(met.values, key=sort_key), met.exact)
        self.skipped.add(other.skipped)
        if self.draw is not None and other.draw is not None:
            self.draw.combine(other.draw)
        if other.scorecard is not None:
            self._score(other.scorecard)

    def _score(self, scorecard: Scorecard) -> None:
        self.scorecard = scorecard if self.scorecard is None else self.scorecard + scorecard
