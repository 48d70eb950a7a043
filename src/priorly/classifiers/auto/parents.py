"""Choosing the chains: how coarsely each sees a column, and which parents it gives it."""

import numpy as np

from priorly.base.arrays import Bytes, Codes, Floats, Ints
from priorly.base.kernels import borrowing_kernel, kernel
from priorly.base.threads import map_threads
from priorly.classifiers.auto.chains import CHAINS, MOST_PARENTS, Chains, halves, taught_by
from priorly.classifiers.auto.grid import SLOTS, Grid
from priorly.data.bins import Bins

BINS = 4
LARGEST_TABLE = 2048
# Nor has a table more cells, over all classes, than this many for each row.
CELLS_A_ROW = 8
# The chains' tables are held to about twice this many counts, by giving columns fewer parents.
CELL_BUDGET = 5 << 20

_GOLDEN = 0.618034
_PAIR_BUDGET = 1 << 25
_MOST_ROWS = 6000


def naive_chain(grid: Grid, coarse: list[Bins], filled: Floats, classes: int) -> Chains:
    """Naive Bayes over the grid's numbers, cut at some of its edges. `filled` is the weight in each column and slot."""
    groups = np.zeros((1, len(coarse), SLOTS), np.int64)
    for column, (fine, bins) in enumerate(zip(grid.bins, coarse, strict=True)):
        groups[0, column, 1 : len(fine) + 1] = 1 + np.searchsorted(bins.edges, np.append(fine.edges, np.inf))
    return Chains(grid, _numbered(groups, filled[: len(coarse)]), np.full((1, len(coarse), MOST_PARENTS), -1), classes)


def chosen_chains(grid: Grid, slots: Bytes, labels: Codes, weights: Floats, filled: Floats, classes: int) -> Chains:
    """Chains in random orders and their reverses, whose parents fall by I(column; parent | class).

    Each chain cuts a number into quarters that are shifted by another amount, so their mean is smooth.
    """
    generator, columns, numbers = np.random.default_rng(0), len(grid), len(grid.bins)
    groups = np.tile(np.arange(SLOTS), (CHAINS, columns, 1))
    present = filled[:numbers, 1:]
    ranks = (np.cumsum(present, axis=1) - present / 2) / np.maximum(present.sum(axis=1, keepdims=True), 1e-300)
    shifts = (generator.random(numbers) + _GOLDEN * np.arange(CHAINS)[:, None]) % 1
    groups[:, :numbers, 1:] = 1 + np.floor(BINS * ranks + shifts[:, :, None])
    values = _numbered(groups, filled)
    sizes = values.max(axis=2).astype(np.int64)

    sample = slice(min(_MOST_ROWS, 2 * _PAIR_BUDGET // columns**2))
    coded, half = np.take_along_axis(values[0], slots[:, sample], axis=1), halves(slots[:, sample])
    information = map_threads(
        lambda own: _information(coded.take(own, 1), sizes[0] + 1, labels[own], weights[own], classes),
        [np.flatnonzero(half == side) for side in range(2)],
    )
    largest = int(
        min(LARGEST_TABLE, CELLS_A_ROW * weights.sum() / classes, CELL_BUDGET // (CHAINS * columns * classes))
    )
    parents = np.full((CHAINS, columns, MOST_PARENTS), -1)
    rankings = [np.argsort(-pairs.round(12), axis=1, kind="stable") for pairs in information]
    for chain in range(0, CHAINS, 2):
        places = generator.permutation(columns)
        _take_parents(places, rankings[taught_by(chain)], sizes[chain], largest, parents[chain])
        _take_parents(-places, rankings[taught_by(chain + 1)], sizes[chain + 1], largest, parents[chain + 1])
    return Chains(grid, values, parents, classes)


def _numbered(groups: Ints, filled: Floats) -> Bytes:
    """For each chain and column, number from 1 the groups of slots that hold rows. The others become 0."""
    places = groups + SLOTS * np.arange(groups.size // SLOTS).reshape(*groups.shape[:2], 1)
    used = np.bincount(places.ravel(), np.broadcast_to(filled, groups.shape).ravel(), groups.size) > 0
    numbers: Bytes = (np.cumsum(used.reshape(-1, SLOTS), axis=1).ravel() * used)[places].astype(np.uint8)
    return numbers


def _information(coded: Bytes, sizes: Ints, labels: Codes, weights: Floats, classes: int) -> Floats:
    """I(i; j | class) of every pair, up to a constant."""
    order, entropies = np.argsort(labels, kind="stable"), np.zeros((len(coded), len(coded)))
    bounds = np.concatenate([[0], np.cumsum(np.bincount(labels, minlength=classes))])
    _joint_entropies(coded.take(order, 1), sizes, bounds, weights[order], entropies)
    entropies += np.tril(entropies, -1).T
    information: Floats = entropies.diagonal()[:, None] + entropies.diagonal() - entropies
    return information / max(weights.sum(), 1)


@kernel
def _joint_entropies(coded: Bytes, sizes: Ints, bounds: Ints, weights: Floats, out: Floats) -> None:
    """n H(i, j, class) less a constant, plus half a nat for each occupied cell, which removes most of the bias."""
    counts, occupied = np.zeros((SLOTS + 1) ** 2), np.empty((SLOTS + 1) ** 2 + 1, np.uint32)
    for i in range(len(coded)):
        for j in range(i + 1):
            first, second, size, entropy = coded[i], coded[j], np.uint32(sizes[j]), 0.0
            for label in range(len(bounds) - 1):
                used = np.uint64(0)
                for row in range(np.uint64(bounds[label]), np.uint64(bounds[label + 1])):
                    cell = np.uint32(first[row] * size + second[row])
                    occupied[used] = cell
                    used += np.uint64(counts[cell] == 0)
                    counts[cell] += weights[row]
                for place in range(used):
                    count = counts[occupied[place]]
                    entropy += 0.5 if count == 1 else 0.5 - count * np.log(count)
                    counts[occupied[place]] = 0.0
            out[i, j] = entropy


@borrowing_kernel
def _take_parents(places: Ints, rankings: Ints, sizes: Ints, largest: int, parents: Ints) -> None:
    for column in range(len(places)):
        cells, taken = sizes[column], 0
        for other in rankings[column]:
            fits = sizes[column] > 1 and sizes[other] > 1 and cells * sizes[other] <= largest
            if fits and places[other] < places[column] and taken < MOST_PARENTS:
                parents[column, taken] = other
                cells, taken = cells * sizes[other], taken + 1
