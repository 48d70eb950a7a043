"""Calibration, ROC and precision-recall curves, and the loss against a threshold, all from a bounded sample."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priorly.base.arrays import Codes, Floats
from priorly.evaluation.metrics import Ranking
from priorly.evaluation.results import Evaluation

MOST_ROWS = 50_000

_MOST_CELLS = 2_000_000
_POINTS = 200
_GROUPS = 10
_SURE = 0.99


class Answers(NamedTuple):
    """A sample of the tested rows: what the model said, and what was true."""

    proba: Floats
    truth: Codes
    weights: Floats

    @classmethod
    def of(cls, result: Evaluation) -> "Answers":
        rows, (count, classes) = result.examples.rows, result.proba.shape
        size = min(count, MOST_ROWS, _MOST_CELLS // classes)
        picked = np.random.default_rng(0).choice(count, size, replace=False)
        return cls(result.proba[picked], rows.classes[picked], rows.weights[picked])


@dataclass(frozen=True)
class Calibration:
    """Rows grouped by tenths of the stated probability: each group's mean of it, and how often it came true."""

    stated: Floats
    observed: Floats
    shares: Floats
    rows: Floats  # Kish's effective number, which is the plain one without weights.

    @classmethod
    def of(cls, answers: Answers, positive: int | None = None) -> "Calibration":
        """Of one class's probability, or else of the predicted class's."""
        proba, truth, weights = answers
        said = proba.argmax(axis=1) if positive is None else np.full(len(proba), positive)
        stated = proba[np.arange(len(proba)), said]
        groups = np.unique(np.minimum((stated * _GROUPS).astype(np.int64), _GROUPS - 1), return_inverse=True)[1]
        total, claimed, true, squares = (
            np.bincount(groups, weights * each) for each in (1, stated, said == truth, weights)
        )
        return cls(claimed / total, true / total, total / total.sum(), total**2 / squares)

    @property
    def gap(self) -> float:
        """The expected calibration error: the mean distance between stated and observed."""
        return float(self.shares @ np.abs(self.stated - self.observed))

    @property
    def chance_gap(self) -> float:
        """The gap that true probabilities would show on so few rows."""
        variances = np.maximum(self.stated * (1 - self.stated), 0) / self.rows
        return float(self.shares @ np.sqrt(2 / np.pi * variances))

    def intervals(self) -> tuple[Floats, Floats]:
        """Wilson's 95% interval around each observed share."""
        pull = 1.96**2 / self.rows
        centre = (self.observed + pull / 2) / (1 + pull)
        reach = np.sqrt(pull * np.maximum(self.observed * (1 - self.observed), 0) + pull**2 / 4) / (1 + pull)
        return centre - reach, centre + reach


class Confidence(NamedTuple):
    """How sure the model was on average, and its mistakes where it was at least 99% sure, as made and as promised."""

    mean: float
    sure_mistakes: int
    promised_mistakes: float

    @classmethod
    def of(cls, answers: Answers) -> "Confidence":
        stated, wrong = answers.proba.max(axis=1), answers.proba.argmax(axis=1) != answers.truth
        sure = stated >= _SURE
        mean = float(np.average(stated, weights=answers.weights))
        return cls(mean, int(wrong[sure].sum()), float((1 - stated[sure]).sum()))


class Curve(NamedTuple):
    """One class against the rest, as the threshold falls. Each array starts where no row is called that class."""

    false_alarms: Floats
    recall: Floats
    precision: Floats
    auc: float
    average_precision: float
    share: float

    @classmethod
    def of(cls, answers: Answers, positive: int) -> "Curve | None":
        """None where the sample lacks the class, or has no other."""
        proba, truth, weights = answers
        # Odds keep the order among probabilities that round to 1.
        rest = proba[:, :positive].sum(axis=1) + proba[:, positive + 1 :].sum(axis=1)
        scores = np.log(np.maximum(proba[:, positive], 1e-300)) - np.log(np.maximum(rest, 1e-300))
        ranking = Ranking(scores, np.stack([weights * (truth != positive), weights * (truth == positive)])).distinct()
        if (auc := ranking.area()) is None:
            return None
        false, true = np.cumsum(ranking.weights[:, ::-1], axis=1)
        precision = true / (true + false)
        points = np.stack(
            [np.append(0, false / false[-1]), np.append(0, true / true[-1]), np.r_[precision[0], precision]]
        )
        average_precision = float(np.diff(points[1]) @ precision)
        return cls(*_thinned(points), auc, average_precision, float(true[-1] / (true[-1] + false[-1])))


def _thinned(points: Floats) -> tuple[Floats, Floats, Floats]:
    """Both ends of each step that crosses one of a few marks spaced evenly along the curve."""
    way = np.append(0, np.cumsum(np.abs(np.diff(points)).sum(axis=0)))
    after = way.searchsorted(np.linspace(0, way[-1], _POINTS))
    first, second, third = points[:, np.unique(np.r_[after - 1, after, len(way) - 1].clip(0, len(way) - 1))]
    return first, second, third


class LossCurve(NamedTuple):
    """The mean loss of taking the action `above` where a probability reaches the threshold, and else `below`.

    Of two classes it is the positive one's probability. Of more it is the predicted class's: `above` is then None, for
    acting on that class, and `below` is the action that is safest without looking at the row.
    """

    thresholds: Floats
    losses: Floats
    above: int | None
    below: int

    @classmethod
    def of(cls, result: Evaluation, answers: Answers, positive: int | None) -> "LossCurve | None":
        if result.loss is None:
            return None
        (proba, truth, weights), matrix = answers, result.loss.matrix
        actions = result.loss.for_classes(result.examples.labels)
        if positive is None:
            above, below = None, int((np.bincount(truth, weights, len(matrix)) @ matrix).argmin())
            stated, taken = proba.max(axis=1), actions[proba.argmax(axis=1)]
        else:
            above, below = int(actions[positive]), int(actions[1 - positive])
            stated, taken = proba[:, positive], np.full(len(proba), above)
        thresholds = np.arange(101) / 100
        changes = weights * (matrix[truth, taken] - matrix[truth, below])
        reached = np.bincount(thresholds.searchsorted(stated, "right") - 1, changes, len(thresholds))
        losses = (weights @ matrix[truth, below] + np.cumsum(reached[::-1])[::-1]) / weights.sum()
        return cls(thresholds, losses, above, below)
