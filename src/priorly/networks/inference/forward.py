"""Drawing each variable after its parents: plain samples, and likelihood weighting."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from priorly.base.arrays import Array, Codes, Floats, Ints
from priorly.base.kernels import inlined, kernel
from priorly.base.threads import map_threads
from priorly.networks.inference.elimination import MISSING, SOFT
from priorly.networks.layout import Layout

_CELLS_A_CHUNK = 1 << 17
_FEW_STATES = 16


class Tally(NamedTuple):
    """Estimated posteriors and their standard errors: a flat array for each group of variables that was asked."""

    posteriors: list[Floats]
    errors: list[Floats]
    effective_samples: float
    r_hat: float | None = None


def group_strides(layout: Layout, group: Sequence[int]) -> list[int]:
    """How far each variable's state moves the index in the group's flat posterior."""
    cards = layout.cards[list(group)].tolist()
    return [math.prod(cards[axis + 1 :]) for axis in range(len(cards))]


class Forward:
    """Work is cut into chunks that each have their own stream of random numbers, so threads never change a result."""

    def __init__(self, layout: Layout, values: Floats) -> None:
        self.layout, self.values = layout, values
        running = (np.cumsum(table, axis=-1) for table in layout.split(values))
        # Each row ends in exactly 1, or a last state of probability zero could be drawn.
        self._cumulative = np.concatenate([(table / table[..., -1:]).ravel() for table in running])
        self._chunk = max(_CELLS_A_CHUNK // len(layout.cards), 256)

    def draw(
        self, variables: Iterable[int], row: Codes, soft: Floats, count: int, generator: np.random.Generator
    ) -> tuple[Codes, Floats]:
        """Codes of shape (variables, count) that agree with the evidence, and the log-likelihood of that evidence.

        Only `variables` are drawn. They come parents first, and include their own ancestors.
        """
        order = np.asarray(variables, np.int64)
        codes, log_weights = np.zeros((len(row), count), np.int32), np.zeros(count)
        stream = generator.integers(2**64, dtype=np.uint64)
        _draw(self.layout, self.values, self._cumulative, row, soft, order, stream, codes, log_weights)
        return codes, log_weights

    def sample(self, count: int, seed: int) -> Array:
        """Codes of shape (variables, count), in the narrowest type."""
        layout = self.layout
        codes = np.empty((len(layout.cards), count), np.min_scalar_type(int(layout.cards.max())))
        row = np.full(len(layout.cards), MISSING, np.int32)

        def fill(start: int) -> None:
            part = codes[:, start : start + self._chunk]
            generator = np.random.default_rng([seed, start])
            part[:] = self.draw(layout.parents_first, row, np.empty(0), part.shape[1], generator)[0]

        map_threads(fill, range(0, count, self._chunk))
        return codes

    def weigh(
        self, variables: Sequence[int], row: Codes, soft: Floats, groups: list[list[int]], count: int, seed: int
    ) -> Tally | None:
        """Likelihood weighting: P(x | e) = Σ w [x] / Σ w. None where every sample has weight zero."""
        sizes = [math.prod(self.layout.cards[group].tolist()) for group in groups]
        strides = [np.array(group_strides(self.layout, group)) for group in groups]

        def tally(start: int) -> tuple[float, Floats]:
            generator = np.random.default_rng([seed, start])
            codes, log_weights = self.draw(variables, row, soft, min(self._chunk, count - start), generator)
            peak = max(float(log_weights.max()), -1e300)
            weights = np.exp(log_weights - peak)
            cells = [steps @ codes[group] for group, steps in zip(groups, strides, strict=True)]
            sums = [
                np.concatenate([np.bincount(cell, power, size) for cell, size in zip(cells, sizes, strict=True)])
                for power in (weights, weights**2)
            ]
            return peak, np.array(sums)

        starts, peak, sums = range(0, count, self._chunk), -1e300, np.zeros((2, sum(sizes)))
        powers, step = np.array([[1.0], [2.0]]), max((1 << 22) // sum(sizes), 2)
        for first in range(0, len(starts), step):
            for own_peak, own_sums in map_threads(tally, starts[first : first + step]):
                highest = max(peak, own_peak)
                sums = sums * np.exp(powers * (peak - highest)) + own_sums * np.exp(powers * (own_peak - highest))
                peak = highest
        total, squares = sums[:, : sizes[0]].sum(axis=1)
        if not total:
            return None
        shares = sums[0] / total
        errors = np.sqrt(np.maximum(sums[1] * (1 - 2 * shares) + shares**2 * squares, 0)) / total
        cuts = np.cumsum(sizes)[:-1]
        return Tally(np.split(shares, cuts), np.split(errors, cuts), float(total**2 / squares))


@inlined
def _uniform(stream: np.uint64, index: int) -> float:
    """SplitMix64. Each number follows from its index alone, so a loop over them vectorises."""
    bits = stream + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11))) * 2.0**-53


@kernel
def _draw(
    layout: Layout, values: Floats, cumulative: Floats, row: Codes, soft: Floats, order: Ints, stream: np.uint64,
    codes: Codes, log_weights: Floats,
) -> None:  # fmt: skip
    count = codes.shape[1]
    firsts, chances = np.empty(count, np.uint32), np.empty(count)
    for place in range(len(order)):
        variable = order[place]
        drawn, last = codes[variable], layout.cards[variable] - 1
        for at in range(count):
            chances[at] = _uniform(stream, place * count + at)
            firsts[at] = layout.table_starts[variable]
        for member in range(layout.starts[variable], layout.starts[variable + 1] - 1):
            parent, stride = codes[layout.members[member]], layout.strides[member]
            for at in range(count):
                firsts[at] += parent[at] * stride
        if row[variable] >= 0:
            for at in range(count):
                drawn[at] = row[variable]
                log_weights[at] += math.log(values[firsts[at] + row[variable]])
        elif last < _FEW_STATES:  # Comparing with every state beats a search that branches.
            for state in range(last):
                below = cumulative[state:]
                for at in range(count):
                    drawn[at] += chances[at] >= below[firsts[at]]
        else:
            for at in range(count):
                low, high = 0, last
                while low < high:
                    middle = (low + high) >> 1
                    if chances[at] >= cumulative[firsts[at] + middle]:
                        low = middle + 1
                    else:
                        high = middle
                drawn[at] = low
        if row[variable] == SOFT:
            for at in range(count):
                log_weights[at] += math.log(soft[layout.state_starts[variable] + drawn[at]])
