"""Columns that give the answer away."""

from collections.abc import Mapping

import numpy as np

from priorly.base.arrays import Codes, Floats, Ints
from priorly.data.levels import spelling
from priorly.data.tables import Table
from priorly.distributions.factor import Labelled

LEAST_ACCURACY = 0.98
LEAST_SHARE_MENDED = 0.9  # Of the mistakes of always naming the most frequent class.

_UNORDERED = ("categorical", "text")
_UNCHECKED = ("ignore", "multinomial")
_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 2000, 100, 100_000
_MOST_SUSPECTS = 12
_LEAST_MISTAKES = 5  # Fewer than these can all be mended by luck.
_ROWS_A_RULE = 20


def likely_leaks(rows: Labelled, kinds: Mapping[str, str]) -> dict[str, float]:
    """The columns that alone predict a sample's classes almost perfectly, each with its leave-one-out accuracy."""
    numeric = tuple(name for name, kind in kinds.items() if kind not in _UNORDERED + _UNCHECKED)
    unordered = tuple(name for name, kind in kinds.items() if kind in _UNORDERED)
    names = numeric + unordered
    size = min(rows.table.rows, _MOST_ROWS, max(_MOST_CELLS // max(len(names), 1), _LEAST_ROWS))
    # Shuffled, so that a file sorted by class does not look ordered wherever a column's values tie.
    table, classes, _, _ = rows.part(np.random.default_rng(0).choice(rows.table.rows, size, replace=False))
    plain_mistakes = size - np.bincount(classes).max()
    if not names:
        return {}
    keys = np.vstack([*([table.numbers(numeric).T] if numeric else []), *(_keys(table, name) for name in unordered)])
    orders = np.argsort(keys, axis=1, kind="stable")
    changes = np.count_nonzero(np.diff(classes[orders]), axis=1)
    leaks = {}
    for column in np.argsort(changes, kind="stable")[:_MOST_SUSPECTS].tolist():
        order = orders[column]
        mistakes = _mistakes(keys[column, order], classes[order], ordered=column < len(numeric))
        if is_almost_perfect(mistakes, plain_mistakes, size):
            leaks[names[column]] = 1 - mistakes / size
    return leaks


def is_almost_perfect(mistakes: float, plain_mistakes: float, rows: float) -> bool:
    """`plain_mistakes` are those of always naming the most frequent class."""
    most = min((1 - LEAST_ACCURACY) * rows, (1 - LEAST_SHARE_MENDED) * plain_mistakes)
    return plain_mistakes >= _LEAST_MISTAKES and mistakes <= most


def _keys(table: Table, name: str) -> Floats:
    cells = table.cells(name)
    if not {str, int, bool, type(None)}.issuperset(map(type, cells)):
        cells = list(map(spelling, cells))
    numbers = {cell: number for number, cell in enumerate(cells)}
    return np.fromiter(map(numbers.__getitem__, cells), np.float64, len(cells))


def _mistakes(keys: Floats, classes: Codes, ordered: bool) -> int:
    """Each row is predicted by the others of its value, a gap being a value. The keys are sorted.

    A number that occurs once goes by its nearer neighbour, and such a category by the others that occur once.
    """
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    alone = sizes[groups] == 1
    if not ordered:
        groups = np.unique(np.where(alone, -1, groups), return_inverse=True)[1]
    present = np.unique(classes)
    classes = present.searchsorted(classes).astype(np.int32)
    shape = (groups.max() + 1, len(present))
    counts = np.bincount(groups * len(present) + classes, minlength=shape[0] * shape[1]).reshape(shape)
    rule = counts.argmax(axis=1)
    # Rows that merely repeat make any fine-grained column look perfect, but its rule is then as long as the table.
    if (np.count_nonzero(np.diff(rule)) if ordered else len(rule)) > max(4 * len(present), len(keys) / _ROWS_A_RULE):
        return len(keys)
    others = counts[groups]
    others[np.arange(len(keys)), classes] -= 1
    predicted = others.argmax(axis=1)
    if ordered:
        predicted[alone] = rule[groups[_nearer_neighbours(keys)[alone]]]
    return int(np.count_nonzero(predicted != classes))


def _nearer_neighbours(keys: Floats) -> Ints:
    gaps = np.nan_to_num(np.diff(keys), nan=np.inf)
    return np.arange(len(keys)) + np.where(np.append(gaps, np.inf) < np.append(np.inf, gaps), 1, -1)
