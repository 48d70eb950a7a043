"""Weights, means and centred squares by class, and the factors that are functions of them."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from priorly.base.archive import State, stored_array
from priorly.base.arrays import Codes, Floats
from priorly.base.errors import InputError, quoted
from priorly.base.kernels import borrowing_kernel
from priorly.data.tables import Names, Table
from priorly.distributions.factor import Factor, Term, aligned, never_learned, positions_of, subtracted, united

# The planes of a moments array. The mean is ORIGIN + OFFSET: kept apart, they lose no digits to a large constant,
# such as a timestamp's. NOISE bounds the rounding error that forgetting has left in SQUARES.
WEIGHT, ORIGIN, OFFSET, SQUARES, NOISE = range(5)
EPSILON = float(np.finfo(np.float64).eps)

_LEAST_PRECISION = 1e-7


class MomentFactor(Factor[Floats]):
    """Numeric columns, each described by moments of shape (5, classes, columns)."""

    def __init__(self, columns: Names, classes: int, setting: float) -> None:
        self.columns, self.setting = columns, setting
        self.moments: Floats = np.zeros((5, classes, len(columns)))
        self._estimates: Floats | None = None

    @abstractmethod
    def _estimate(self) -> Floats:
        """What scoring looks up, of shape (planes, classes, columns)."""

    @abstractmethod
    def _score(self, numbers: Floats, estimates: Floats, out: Floats) -> None: ...

    def estimates(self) -> Floats:
        if self._estimates is None:
            self._estimates = self._estimate()
        return self._estimates

    def blank(self, classes: int) -> Self:
        return type(self)(self.columns, classes, self.setting)

    def widened(self, other: Factor[Any], classes: int) -> Self | None:
        if not isinstance(other, MomentFactor) or (other.tag, other.setting) != (self.tag, self.setting):
            return None
        return type(self)(united(self.columns, other.columns), classes, self.setting)

    def encode(self, table: Table, learning: bool) -> Floats:
        return table.numbers(self.columns)

    def add(self, encoded: Floats, classes: Codes, weights: Floats) -> None:
        _accumulate(encoded, classes, weights, self.moments)
        self._estimates = None

    def combine(self, other: Self, class_map: Codes, sign: int = 1) -> None:
        columns = positions_of(other.columns, self.columns)
        ours, theirs = self.moments[:, :, columns], aligned(other.moments, class_map, self.moments.shape[1], axis=1)
        self.moments[:, :, columns] = _added(ours, theirs) if sign > 0 else _removed(ours, theirs, other.columns)
        self._estimates = None

    def check_forget(self, other: Self, class_map: Codes) -> None:
        theirs = aligned(other.moments, class_map, self.moments.shape[1], axis=1)
        _removed(self.moments[:, :, positions_of(other.columns, self.columns)], theirs, other.columns)

    def score(self, encoded: Floats, log_prior: Floats, out: Floats) -> None:
        self._score(encoded, self.estimates(), out)

    def terms(self, row: Table, log_prior: Floats) -> list[Term]:
        numbers, scores = self.encode(row, False), np.zeros((len(self.columns), 1, len(log_prior)))
        for column in range(len(self.columns)):
            self._score(numbers[:, [column]].copy(), self.estimates()[:, :, [column]].copy(), scores[column])
        return [Term(name, row.cells(name)[0], scores[column, 0]) for column, name in enumerate(self.columns)]

    def to_state(self) -> State:
        moments = self.moments.copy()
        _recentre(moments)  # The first origin is one row's own value, which a file should not hold.
        return {"setting": self.setting, "moments": moments}

    @classmethod
    def from_state(cls, state: State, columns: Names, classes: int) -> Self:
        moments = stored_array(state["moments"], np.float64, (5, classes, len(columns)))
        stored_array(moments[[WEIGHT, SQUARES, NOISE]], np.float64, (3, None, None), least=0)
        factor = cls(columns, classes, float(stored_array(np.array(state["setting"], float), np.float64, (), least=0)))
        factor.moments = moments
        return factor

    def _by_class(self, classes: Sequence[Any], column: int, *planes: Floats) -> list[list[Any]]:
        numbers = np.stack([plane[:, column] for plane in (self.moments[WEIGHT], *planes)], axis=1).tolist()
        return [[label, *cells] for label, cells in zip(classes, numbers, strict=True)]

    def _refuse(self, table: Table, numbers: Floats, wrong: Any, problem: str) -> None:
        if wrong.any():
            row, column = np.argwhere(wrong)[0].tolist()
            raise table.fault(row, self.columns[column], numbers[row, column], problem)


@borrowing_kernel
def _accumulate(numbers: Floats, classes: Codes, weights: Floats, moments: Floats) -> None:
    """Welford's update. It has no branches, so that it vectorises over the columns."""
    for row in range(len(numbers)):
        label, weight, values = np.uint32(classes[row]), weights[row], numbers[row]
        if weight <= 0:
            continue
        totals, origins = moments[WEIGHT, label], moments[ORIGIN, label]
        offsets, squares = moments[OFFSET, label], moments[SQUARES, label]
        for column in range(np.uint64(len(values))):
            value, before, origin, offset = values[column], totals[column], origins[column], offsets[column]
            present = value == value
            origin = value if present & (before == 0) else origin
            gap = (value - origin) - offset
            gap = gap if present else 0.0
            step = gap * weight / (before + weight)
            totals[column] = before + (weight if present else 0.0)
            origins[column] = origin
            offsets[column] = offset + step
            squares[column] += gap * step * before


def _gap(ours: Floats, theirs: Floats) -> Floats:
    gap: Floats = (theirs[ORIGIN] - ours[ORIGIN]) + (theirs[OFFSET] - ours[OFFSET])
    return gap


def _recentre(moments: Floats) -> None:
    mean = moments[ORIGIN] + moments[OFFSET]
    moments[OFFSET] += moments[ORIGIN] - mean
    moments[ORIGIN] = mean


def _added(ours: Floats, theirs: Floats) -> Floats:
    result, gap = ours.copy(), _gap(ours, theirs)
    result[WEIGHT] += theirs[WEIGHT]
    step = gap * (theirs[WEIGHT] / np.where(result[WEIGHT] > 0, result[WEIGHT], 1))
    result[OFFSET] += step
    result[SQUARES] += theirs[SQUARES] + gap * step * ours[WEIGHT]
    result[NOISE] = np.hypot(ours[NOISE], theirs[NOISE])
    return np.where(ours[WEIGHT] > 0, result, theirs)


def _removed(ours: Floats, theirs: Floats, columns: Names) -> Floats:
    result, gap = ours.copy(), _gap(ours, theirs)
    weight = result[WEIGHT] = subtracted(ours[WEIGHT], theirs[WEIGHT])
    if (weight < 0).any():
        raise never_learned(columns[(weight < 0).any(axis=0).argmax()])
    step = gap * (theirs[WEIGHT] / np.where(weight > 0, weight, 1))
    result[OFFSET] -= step
    result[SQUARES] -= theirs[SQUARES] + gap * step * ours[WEIGHT]
    # The digits lost grow with the squares before, and with how much of the weight goes.
    rounding = 4 * EPSILON * (ours[SQUARES] + np.abs(step) * (np.abs(gap) + np.abs(ours[OFFSET])) * ours[WEIGHT])
    result[NOISE] = np.hypot(ours[NOISE], np.where(theirs[WEIGHT] > 0, rounding * (1 + np.log1p(ours[WEIGHT])), 0))
    _recentre(result)
    result[:, weight == 0] = 0
    if (negative := result[SQUARES] < -8 * result[NOISE]).any():
        raise never_learned(columns[negative.any(axis=0).argmax()], "a variance")
    flat = result[SQUARES] <= 8 * result[NOISE]
    result[SQUARES][flat] = 0
    _check_digits(result, flat, columns)
    return result


def _check_digits(moments: Floats, flat: Any, columns: Names) -> None:
    """Where no spread is left, the doubt about that must be small beside the column's spread, or else its level."""
    weight, mean = moments[WEIGHT], moments[ORIGIN]
    total = np.maximum(weight.sum(axis=0), 1e-300)
    level = (weight * mean).sum(axis=0) / total
    spread = (moments[SQUARES] + weight * (mean - level) ** 2).sum(axis=0) / total
    doubt = moments[NOISE] / np.where(weight > 0, weight, 1)
    constant = spread <= (_LEAST_PRECISION * level) ** 2 + 64 * EPSILON * doubt.max(axis=0)
    all_zero = constant & (level**2 <= 64 * EPSILON * doubt.max(axis=0))
    scale = np.where(flat, weight * np.where(constant, level**2, spread), moments[SQUARES])
    moments[ORIGIN : OFFSET + 1, :, all_zero] = 0
    if (lost := (moments[NOISE] > _LEAST_PRECISION * scale).any(axis=0) & ~all_zero).any():
        raise InputError(
            f"Forgetting these rows would leave too few correct digits in column {quoted(columns[lost.argmax()])}, "
            "since they are far larger than the rest. Refit the model without them."
        )
    # A constant column is no evidence, and rounding must not make it some.
    moments[ORIGIN] = np.where(constant & flat.all(axis=0) & (weight > 0) & (spread <= doubt.max(axis=0)), level, mean)
    moments[OFFSET][moments[ORIGIN] != mean] = 0
