"""Dealing rows into folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priorly.base.arrays import Ints
from priorly.base.errors import InputError, counted, notify, quoted
from priorly.classifiers.examples import Examples
from priorly.data.duplicates import find_copies
from priorly.data.tables import Names
from priorly.data.tables.table import factorized


def fold_numbers(examples: Examples, folds: Any, given_rows: int, kinds: Mapping[str, Names], seed: int) -> Ints:
    """Each row's fold, from 0, with no fold empty."""
    rows = examples.rows.table.rows
    if isinstance(folds, str) and folds.lower() == "loo":
        return np.arange(rows)
    if isinstance(folds, int | np.integer) and folds >= 2:
        return _stratified(examples, int(folds), kinds, seed)
    if isinstance(folds, str) or np.ndim(folds) != 1:
        raise InputError(f"folds is {quoted(folds)}. Give a number from 2 up, 'loo', or each row's fold number.")
    if len(folds) != given_rows:
        raise InputError(
            f"There are {counted(given_rows, 'row')} but {counted(len(folds), 'fold number')}. Give one a row."
        )
    given = np.asarray(folds) if examples.kept is None else np.asarray(folds)[examples.kept]
    names, numbers = np.unique(given.astype(str) if given.dtype == object else given, return_inverse=True)
    if len(names) < 2:
        raise InputError("All rows are in one fold, which leaves none to learn from. Give at least two.")
    return numbers


def _stratified(examples: Examples, folds: int, kinds: Mapping[str, Names], seed: int) -> Ints:
    """Each class's rows are shuffled and dealt in turn. Copies stay together, or they would test each other."""
    table, classes, _, _ = examples.rows
    own = np.arange(table.rows)
    measured = kinds.get("gaussian", ())[:1]
    all_differ = not kinds or (measured and len(factorized(table.numbers(measured).ravel())[0]) == table.rows)
    leaders = own if all_differ else find_copies(table, kinds, classes, np.ones(table.rows)).groups()
    dealt = np.flatnonzero(leaders == own)
    if len(dealt) < 2:
        dealt = leaders = own
    elif (copies := table.rows - len(dealt)) > table.rows // 100:
        notify(f"{counted(copies, 'row')} repeat another; each is kept in one fold with its copies.")
    dealt = np.random.default_rng(seed).permutation(dealt)
    dealt = dealt[np.argsort(classes[dealt].astype(np.int16), kind="stable")]
    numbers = np.empty(table.rows, np.int64)
    numbers[dealt] = np.arange(len(dealt)) % folds
    return numbers[leaders]
