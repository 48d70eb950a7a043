"""Pooling several models' scores by non-negative weights that are fitted to leave-one-out scores."""

from typing import NamedTuple

import numpy as np

from priorly.base.arrays import Array, Flags, Floats, Ints
from priorly.base.blas import one_blas_thread
from priorly.base.kernels import summing_kernel

MOST_STEPS = 100
# Newton's method stops when a step promises less than this many nats, and takes that step too.
TOLERANCE = 1e-7
# A class less probable than this is left out of a row's curvature. That changes the path, never the optimum.
FAINT = 1e-5
_NEGLIGIBLE = 1e-14


class Pool(NamedTuple):
    """One weight for each member, one intercept for each class, and the summed log loss that they reach."""

    weights: Floats
    intercepts: Floats
    loss: float


@one_blas_thread()
def fit_pool(
    members: Floats,
    labels: Array,
    *,
    centre: Floats,
    precision: Floats,
    offset: Floats | None = None,
    row_weights: Floats | None = None,
    intercept_scale: Floats | None = None,
    start: Floats | None = None,
) -> Pool:
    """The weights w ≥ 0 under which softmax(offset + Σ_m w_m members[:, m] + s b) best predicts the labels.

    It minimises Σ_i row_weights_i · log loss_i + ½ (w − centre)ᵀ precision (w − centre) + ½ Σ b².

    `members` is (rows, members, classes) and finite; a transposed view of (rows, classes, members) saves a copy.
    `precision` is a positive definite matrix, or its diagonal. `offset` is (rows, classes) or (classes,). The class
    intercepts b are fitted only if `intercept_scale` gives each row's s. The search begins at `start`, or the centre.

    >>> right, wrong = [[1.0, 0.0], [0.0, 1.0]], [[0.0, 1.0], [1.0, 0.0]]
    >>> members = np.stack([right, wrong], axis=1)
    >>> fit_pool(members, np.array([0, 1]), centre=np.zeros(2), precision=np.ones(2)).weights.round(3)
    array([0.675, 0.   ])
    """
    problem = _Problem(members, labels, centre, precision, offset, row_weights, intercept_scale)
    size = len(centre)
    point = np.zeros(len(problem.centre))
    point[:size] = np.maximum(centre if start is None else start, 0)
    bounded = np.arange(len(point)) < size
    value = problem.value(point)
    for _ in range(MOST_STEPS):
        gradient, hessian = problem.derivatives(point)
        free = ~bounded | (point > 0) | (gradient < 0)
        step = _nonnegative_solve(hessian, hessian @ point - gradient, bounded, free) - point
        promise = -float(gradient @ step)
        if promise < TOLERANCE:
            point = point + step
            break
        length = 1.0
        while (trial := problem.value(point + length * step)) > value - 0.1 * length * promise and length > 1e-9:
            length /= 3
        point, value = point + length * step, trial
    intercepts = np.zeros(members.shape[2]) if intercept_scale is None else point[size:]
    return Pool(np.maximum(point[:size], 0), intercepts, problem.loss)


class _Problem:
    """The objective over the weights followed by the intercepts. `derivatives` follows `value` at the same point."""

    def __init__(
        self,
        members: Floats,
        labels: Array,
        centre: Floats,
        precision: Floats,
        offset: Floats | None,
        row_weights: Floats | None,
        scale: Floats | None,
    ) -> None:
        rows, self.size, classes = members.shape
        self.members = np.require(members.transpose(0, 2, 1), np.float64, ["C", "W"])
        self.labels = np.array(labels, np.int64)
        if self.labels.shape != (rows,) or ((self.labels < 0) | (self.labels >= classes)).any():
            raise ValueError("Each row needs a label among the classes.")
        self.row_weights = np.ones(rows) if row_weights is None else np.array(row_weights, np.float64).reshape(rows)
        self.offset = np.zeros(classes) if offset is None else offset
        self.scale = None if scale is None else np.asarray(scale, np.float64).reshape(rows, 1)
        self.centre = np.concatenate([centre, np.zeros(0 if scale is None else classes)])
        self.precision = np.eye(len(self.centre))
        self.precision[: self.size, : self.size] = precision if np.ndim(precision) == 2 else np.diag(precision)
        self.proba = np.empty((rows, classes))
        self.roots = np.empty((max(classes, min(rows * classes, 2**17 // max(self.size, 1))), self.size))
        self.loss = 0.0

    def value(self, point: Floats) -> float:
        rows, classes, size = self.members.shape
        np.matmul(self.members.reshape(rows * classes, size), point[:size], out=self.proba.reshape(-1))
        self.proba += self.offset
        if self.scale is not None:
            self.proba += self.scale * point[size:]
        self.loss = _softmax_loss(self.proba, self.labels, self.row_weights)
        away = point - self.centre
        return self.loss + 0.5 * float(away @ self.precision @ away)

    def derivatives(self, point: Floats) -> tuple[Floats, Floats]:
        size, row = self.size, 0
        gradient, hessian = self.precision @ (point - self.centre), self.precision.copy()
        mean = np.empty(size)
        while row < len(self.labels):
            row, used = _slopes(
                self.members, self.proba, self.labels, self.row_weights, row, gradient, self.roots, mean
            )
            hessian[:size, :size] += self.roots[:used].T @ self.roots[:used]
        if self.scale is not None:
            pull = self.row_weights[:, None] * self.scale
            pulled = pull * self.proba
            gradient[size:] += pulled.sum(0) - np.bincount(self.labels, pull[:, 0], self.proba.shape[1])
            hessian[size:, size:] += np.diag((pulled * self.scale).sum(0)) - pulled.T @ (self.scale * self.proba)
            means = (self.proba[:, None, :] @ self.members)[:, 0]
            cross = (pulled.T[:, None, :] @ self.members.transpose(1, 0, 2))[:, 0] - pulled.T @ means
            hessian[size:, :size] += cross
            hessian[:size, size:] += cross.T
        return gradient, hessian


def _nonnegative_solve(hessian: Floats, target: Floats, bounded: Flags, free: Flags) -> Floats:
    """Minimise ½ xᵀ H x − targetᵀ x with x[bounded] ≥ 0, by block principal pivoting from a guess of the free set."""
    fewest, patience = len(target) + 1, 3
    slack = 1e-11 * np.abs(target).max(initial=0)
    for _ in range(10 * len(target) + 10):
        solution = np.zeros(len(target))
        solution[free] = np.linalg.solve(hessian[free][:, free], target[free])
        wrong = np.where(free, bounded & (solution < 0), hessian @ solution - target < -slack).nonzero()[0]
        if not len(wrong):
            break
        fewest, patience = (len(wrong), 3) if len(wrong) < fewest else (fewest, patience - 1)
        # Swapping whole blocks can cycle; swapping only the last wrong variable cannot.
        free[wrong if patience >= 0 else wrong[-1:]] ^= True
    return solution


@summing_kernel
def _softmax_loss(scores: Floats, labels: Ints, row_weights: Floats) -> float:
    """Turn scores into probabilities in place, and return the summed log loss."""
    loss = 0.0
    for row in range(scores.shape[0]):
        top = scores[row, 0]
        for c in range(1, scores.shape[1]):
            if scores[row, c] > top:
                top = scores[row, c]
        margin, total = top - scores[row, labels[row]], 0.0
        for c in range(scores.shape[1]):
            gap = scores[row, c] - top
            scores[row, c] = 1.0 if gap == 0 else np.exp(gap) if gap > -33 else 0.0
            total += scores[row, c]
        for c in range(scores.shape[1]):
            scores[row, c] /= total
        loss += row_weights[row] * (margin + np.log(total))
    return loss


@summing_kernel
def _slopes(
    members: Floats,
    proba: Floats,
    labels: Ints,
    row_weights: Floats,
    row: int,
    gradient: Floats,
    roots: Floats,
    mean: Floats,
) -> tuple[int, int]:
    """Add rows to the gradient, and write Z with ZᵀZ their Hessian, until `roots` is full. Returns both positions.

    A row's Hessian is the covariance of its members over the classes. Welford's update writes that as one square for
    each plausible class after the first, so a row that is beyond doubt costs nothing.
    """
    rows, classes, size = members.shape
    used = 0
    while row < rows and used + classes <= roots.shape[0]:
        weight, label, mass = row_weights[row], labels[row], 0.0
        for c in range(classes):
            p = proba[row, c]
            if c != label and p > _NEGLIGIBLE:
                for m in range(size):
                    gradient[m] += weight * p * (members[row, c, m] - members[row, label, m])
            if p > FAINT:
                if mass == 0:
                    for m in range(size):
                        mean[m] = members[row, c, m]
                else:
                    share = p / (mass + p)
                    root = np.sqrt(weight * mass * share)
                    for m in range(size):
                        away = members[row, c, m] - mean[m]
                        roots[used, m] = root * away
                        mean[m] += share * away
                    used += 1
                mass += p
        row += 1
    return row, used
