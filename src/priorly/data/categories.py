"""Turning a group of categorical columns into codes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priorly.base.archive import State, require
from priorly.base.arrays import Array, Codes, Floats
from priorly.base.errors import listed, notify_once, quoted
from priorly.base.kernels import kernel
from priorly.data.levels import MISSING, UNSEEN, Levels
from priorly.data.tables import Names, Table

_SPELLING_ROWS = 4096
_LOOKUP_CELLS = 1 << 22
_TILE = 64


class Categories:
    """The `Levels` of some columns. The user hears once for each column of unseen and of respelt values."""

    def __init__(self, names: Names, levels: list[Levels], told: set[object] | None = None) -> None:
        self.names, self.levels = names, levels
        self.told: set[object] = set() if told is None else told
        self._whole_numbers = np.full((len(names), 1), UNSEEN, np.int32)

    @classmethod
    def chosen(cls, table: Table, names: Names, exact: bool = False) -> "Categories":
        """Levels for the declared values, or else for those of a sample. Later values join when they are learned."""
        sample = table.spread(_SPELLING_ROWS)
        return cls(names, [chosen_levels(sample, name, exact) for name in names])

    @property
    def sizes(self) -> list[int]:
        return [len(levels.values) for levels in self.levels]

    def copy(self) -> "Categories":
        twin = Categories(self.names, [levels.copy() for levels in self.levels], self.told)
        twin._whole_numbers = self._whole_numbers.copy()
        return twin

    def codes(self, table: Table, learning: bool = False) -> Codes:
        """Codes of shape (columns, rows), with -1 for a missing cell. An unseen value is added, or else missing."""
        if (row := table.only_row(self.names)) is not None:
            try:
                return np.array([[levels.known[cell]] for levels, cell in zip(self.levels, row, strict=True)], np.int32)
            except (KeyError, TypeError):
                pass
        codes = np.empty((len(self.names), table.rows), np.int32)
        unresolved = np.ones(len(self.names), np.bool_)
        matrix = table.matrix(self.names)
        if matrix is not None and not _look_up(matrix, self._whole_numbers, codes, unresolved):
            return codes
        for column in np.flatnonzero(unresolved).tolist():
            cells, indices = table.distinct(self.names[column])
            found = self._find(column, table, cells, learning)
            if matrix is not None:
                self._remember(column, np.array(cells, np.float64), found)
            np.take(np.maximum(found, MISSING), indices, out=codes[column], mode="clip")
        return codes

    def to_state(self, kept: Sequence[Sequence[int]] | None = None) -> list[State]:
        """With `kept`, only these codes of each column are stored, and are numbered afresh."""
        return [levels.to_state(None if kept is None else kept[column]) for column, levels in enumerate(self.levels)]

    @classmethod
    def from_state(cls, names: Names, state: list[State]) -> "Categories":
        require(len(state) == len(names), "number of columns")
        return cls(names, [Levels.from_state(levels) for levels in state])

    def _find(self, column: int, table: Table, cells: Sequence[Any], learning: bool) -> Codes:
        name, levels = self.names[column], self.levels[column]
        if learning and levels.declared and (declared := table.declared(name)):
            levels.declared.update(code for code in levels.codes(declared, learning).tolist() if code >= 0)
        found = levels.codes(cells, learning)
        if levels.respelt:
            cell, value = levels.respelt
            advice = f"In column {quoted(name)}, case and padding are ignored: {quoted(cell)} is {quoted(value)}."
            notify_once(self.told, (name, "respelt"), advice)
        if not learning and (name, "unseen") not in self.told and (found == UNSEEN).any():
            unseen = listed(dict.fromkeys(str(cells[index]) for index in np.flatnonzero(found == UNSEEN).tolist()), 3)
            advice = f"Column {quoted(name)} holds {unseen}, unseen in training. An unseen value counts as missing."
            notify_once(self.told, (name, "unseen"), advice)
        return found

    def _remember(self, column: int, numbers: Floats, found: Codes) -> None:
        small = (numbers >= 0) & (numbers < _LOOKUP_CELLS // len(self.names)) & (numbers == np.floor(numbers))
        places, lookup = numbers[small].astype(np.intp), self._whole_numbers
        if (width := places.max(initial=0) + 1) > lookup.shape[1]:
            lookup = np.full((len(lookup), 2 * width), UNSEEN, np.int32)
            earlier = self._whole_numbers[:, : 2 * width]
            lookup[:, : earlier.shape[1]] = earlier
        lookup[column, places] = found[small]
        self._whole_numbers = lookup


def chosen_levels(table: Table, name: str, exact: bool = False) -> Levels:
    if (declared := table.declared(name)) is not None:
        return Levels.declaring(declared)
    if exact:
        return Levels(exact=True)
    cells, indices = table.distinct(name)
    return Levels.chosen(cells, np.bincount(indices, minlength=len(cells)).tolist())


@kernel
def _look_up(matrix: Array, lookup: Codes, codes: Codes, unresolved: Array) -> bool:
    """Code the small whole numbers that have been met before, and mark the columns that hold anything else."""
    rows, columns = matrix.shape
    for column in range(columns):
        unresolved[column] = False
    for first in range(0, rows, _TILE):
        for column in range(columns):
            lowest = np.int32(0)
            for row in range(np.uint64(first), np.uint64(min(first + _TILE, rows))):
                value = matrix[row, column]
                if 0 <= value < lookup.shape[1] and value == np.int64(value):
                    code = lookup[column, np.uint64(np.int64(value))]
                else:
                    code = np.int32(UNSEEN if value == value else MISSING)
                codes[column, row] = code
                lowest = min(lowest, code)
            unresolved[column] |= lowest == UNSEEN
    return bool(unresolved.any())
