"""The average of one star for each column."""

from functools import cached_property

import numpy as np

from priorly.base.arrays import Codes, Floats, Ints
from priorly.base.threads import map_threads
from priorly.distributions.dependence.tree import Tree
from priorly.distributions.families import NO_COLUMN, Families
from priorly.distributions.packing import PackedScorer

_ROWS_WORTH_PACKING = 2048
_BLOCK_ROWS = 1024
_BLOCK_CELLS = 1 << 20


def star_families(centres: Ints, sizes: Ints) -> Families:
    """For each centre in turn a family for each column: the centre alone, and the others given the centre."""
    parents, children = np.repeat(centres, len(sizes)), np.tile(np.arange(len(sizes)), len(centres))
    return Families(np.column_stack([np.where(parents == children, NO_COLUMN, parents), children]), sizes)


def centre_priors(tree: Tree, alpha: float) -> Floats:
    """For each column, P(class) as the sum of P(class, value) = (count + alpha) / (n + alpha K V).

    It has this meaning only for a column without a parent.
    """
    totals = np.add.reduceat(tree.counts, tree.families.starts[:-1]) + alpha * tree.families.sizes[:, None]
    priors: Floats = totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-300)
    return priors


class Average:
    """P(class, row) as the mean of P(class, xᵢ) ∏ P(xⱼ | class, xᵢ), over the xᵢ seen at least `min_count` times."""

    def __init__(self, stars: Families, counts: Floats, naive: Tree, alpha: float, min_count: float) -> None:
        columns = len(stars.sizes)
        self.naive, self._stars, self._groups = naive, stars, np.arange(columns + 1) * columns
        singles = naive.families
        totals = naive.counts.sum(axis=1, keepdims=True)
        self._frequent: Floats = (totals >= min_count * (1 - 1e-9)) * 1.0
        self._frequent[singles.gaps] = 0
        priors = centre_priors(naive, alpha)
        joints = naive.probabilities * np.repeat(priors, singles.sizes + 1, axis=0) * self._frequent
        self._logs = stars.conditionals(counts, alpha)
        shifts = stars.starts[: -1 : columns + 1] - singles.starts[:-1]
        self._logs[np.arange(singles.cells) + np.repeat(shifts, singles.sizes + 1)] = joints
        with np.errstate(divide="ignore"):
            np.log(self._logs, out=self._logs)

    @cached_property
    def _packed(self) -> PackedScorer:
        return PackedScorer(self._stars, self._groups, self._logs)

    def score(self, codes: Codes, log_prior: Floats, out: Floats) -> Floats:
        """Add ln P(class, row) − `log_prior` to `out`, which is returned. A row without a parent is scored naively."""
        (columns, rows), classes = codes.shape, out.shape[1]
        packed = self._packed if rows >= _ROWS_WORTH_PACKING else None
        step = min(_BLOCK_ROWS, max(_BLOCK_CELLS // (columns * classes), 16))

        def score_block(start: int) -> None:
            block, total = np.ascontiguousarray(codes[:, start : start + step]), out[start : start + step]
            joints = np.zeros((columns, *total.shape))
            if packed is None:
                self._stars.score(block, self._logs, joints, self._groups)
            else:
                packed.score(block, joints)
            parents = self.naive.families.score(block, self._frequent, np.zeros((len(total), 1)))
            largest = np.maximum(joints.max(axis=0), -1e300)
            np.exp(np.subtract(joints, largest, out=joints), out=joints)
            with np.errstate(divide="ignore"):
                scores = np.log(joints.sum(axis=0) / np.maximum(parents, 1)) + largest - log_prior
            if (orphans := np.flatnonzero(parents == 0)).size:
                scores[orphans] = self.naive.score(block[:, orphans], np.zeros((len(orphans), classes)))
            total += scores

        map_threads(score_block, range(0, rows, step))
        return out

    def terms(self, row: Codes, log_prior: Floats) -> Floats:
        """Each column's mean ln P(xⱼ | class, xᵢ) over the parents i. The score exceeds their sum by a remainder."""
        columns = len(row)
        parents = np.flatnonzero(self._frequent[self.naive.families.locate(row[:, None])[:, 0], 0])
        if not parents.size:
            return self.naive.terms(row)
        logs = self._logs[self._stars.locate(row[:, None]).reshape(columns, columns)[parents]]
        logs[np.arange(len(parents)), parents] -= log_prior
        # Without smoothing a parent can rule a class out, and then takes no part, unless they all do.
        possible = np.isfinite(logs).all(axis=1, keepdims=True)
        taking_part = possible | ~possible.any(axis=0)
        terms: Floats = np.where(taking_part, logs, 0).sum(axis=0) / taking_part.sum(axis=0)
        return terms
