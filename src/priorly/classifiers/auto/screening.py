"""Choosing the columns of a very wide table that deserve the costly members."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from priorly.base.arrays import Codes, Floats, Ints
from priorly.data.categories import Categories
from priorly.data.tables import Names
from priorly.distributions.factor import Labelled

_SHUFFLES = 4
_CATEGORY_GROUPS = 16
_BLOCK_CELLS = 1 << 20


class _Cells(NamedTuple):
    """Some columns' cells that count: for each its row, and its column × `groups` + the group of its value."""

    rows: Ints
    places: Ints
    columns: int
    groups: int


def telling_columns(rows: Labelled, numbers: Names, categories: Categories | None, counts: Names) -> list[str]:
    """The columns that depend on the class more than any column does on shuffled classes, the strongest first.

    Taking the best of many columns would make noise look like knowledge. Of pure noise, this seldom takes any.
    """
    generator = np.random.default_rng(0)
    labellings = [rows.classes, *(generator.permutation(rows.classes) for _ in range(_SHUFFLES))]
    shares = np.bincount(rows.classes, minlength=rows.class_count) / len(rows.classes)
    found = [
        [_surprise(cells, labels, shares) for labels in labellings]
        for cells in _coarse_cells(rows, numbers, categories, counts)
    ]
    real, *shuffled = np.concatenate(found, axis=1)
    names = (*numbers, *(categories.names if categories else ()), *counts)
    return [names[column] for column in np.argsort(-real, kind="stable")[: np.sum(real > np.max(shuffled))]]


def _coarse_cells(rows: Labelled, numbers: Names, categories: Categories | None, counts: Names) -> Iterator[_Cells]:
    """A number's quartile or gap; a category; and of counts, only the cells that are not zero."""
    table, step = rows.table, max(1, _BLOCK_CELLS // max(rows.table.rows, _CATEGORY_GROUPS * rows.class_count))
    for start in range(0, len(numbers), step):
        block = table.numbers(numbers[start : start + step]).T
        places = np.maximum(np.sum(block == block, axis=1, keepdims=True) - 1, 0) * np.arange(1, 4) // 4
        cuts = np.take_along_axis(np.sort(block, axis=1), places, axis=1)
        yield _dense(np.where(block == block, (block > cuts.T[:, :, None]).sum(axis=0), 4), 5)
    if categories:
        codes = categories.codes(table)
        for start in range(0, len(codes), step):
            yield _dense(codes[start : start + step] % _CATEGORY_GROUPS, _CATEGORY_GROUPS)
    if counts:
        starts, columns, values = table.counts(counts)
        row = np.repeat(np.arange(table.rows), np.diff(starts))
        yield _Cells(row[values > 0], columns[values > 0].astype(np.int64), len(counts), 1)


def _dense(values: Codes, groups: int) -> _Cells:
    columns, rows = values.shape
    places = values + groups * np.arange(columns)[:, None]
    return _Cells(np.tile(np.arange(rows), columns), places.ravel(), columns, groups)


def _surprise(cells: _Cells, labels: Codes, shares: Floats) -> Floats:
    """Each column's G statistic, in deviations above its degrees of freedom."""
    classes = len(shares)
    counts = np.bincount(cells.places * classes + labels[cells.rows], minlength=cells.columns * cells.groups * classes)
    filled = np.flatnonzero(counts)
    place, label = np.divmod(filled, classes)
    totals = np.bincount(place, counts[filled], cells.columns * cells.groups)
    terms = 2 * counts[filled] * np.log(counts[filled] / (totals[place] * shares[label]))
    freedom = np.maximum((totals.reshape(cells.columns, -1) > 0).sum(axis=1) - 1, 1) * max(classes - 1, 1)
    surprise: Floats = (np.bincount(place // cells.groups, terms, cells.columns) - freedom) / np.sqrt(2 * freedom)
    return surprise
