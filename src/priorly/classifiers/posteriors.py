"""From log-joints to posteriors, in place."""

import numpy as np

from priorly.base.arrays import Codes, Floats
from priorly.base.errors import ImpossibleEvidence
from priorly.base.kernels import kernel
from priorly.data.tables import Table


def best_classes(joint: Floats, table: Table) -> Codes:
    """Each row's most probable class, whose log-joint is subtracted from the row."""
    best = np.empty(len(joint), np.int32)
    if (row := _shift(joint, best)) >= 0:
        raise ImpossibleEvidence(
            f"Every class gives {table.place(row)} a probability of zero. Use an alpha above 0, "
            "and check the row for a number far out of range."
        )
    return best


def to_probabilities(joint: Floats, table: Table) -> None:
    best_classes(joint, table)
    _normalise(np.exp(joint, out=joint))


def to_log_probabilities(joint: Floats, table: Table) -> None:
    best = best_classes(joint, table)
    others = np.exp(joint)
    others[np.arange(len(joint)), best] = 0
    joint -= np.log1p(np.einsum("rk->r", others))[:, None]


@kernel
def _shift(joint: Floats, best: Codes) -> int:
    """Gives the first row in which no class is possible, or -1."""
    for row in range(len(joint)):
        top, winner = -np.inf, 0
        for label in range(joint.shape[1]):
            better = joint[row, label] > top
            top, winner = joint[row, label] if better else top, label if better else winner
        if top == -np.inf:
            return row
        best[row] = winner
        for label in range(joint.shape[1]):
            joint[row, label] -= top
    return -1


@kernel
def _normalise(shares: Floats) -> None:
    for row in range(len(shares)):
        total = 0.0
        for label in range(shares.shape[1]):
            total += shares[row, label]
        scale = 1 / total
        for label in range(shares.shape[1]):
            shares[row, label] *= scale
