"""Coding numbers and categories alike, as one of 64 slots. Slot 0 is for a gap, and for a value without a slot."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from priorly.base.archive import State, require
from priorly.base.arrays import Array, Bytes, Codes, Floats, Ints
from priorly.data.bins import Binner, Bins
from priorly.data.duplicates import column_salts, scrambled
from priorly.data.levels import Levels
from priorly.data.tables import Names
from priorly.distributions.kinds import stored_names

SLOTS = 64


class Grid:
    """The first of `numbers` are cut by `bins`; the others are only read. `categories` have a slot for each level."""

    def __init__(self, numbers: Names, bins: Sequence[Bins], categories: Names, levels: Sequence[Levels]) -> None:
        self.numbers, self.bins, self.categories, self.levels = numbers, bins, categories, levels
        self.names = numbers[: len(bins)] + categories
        self.sizes: Ints = np.array([*map(len, bins), *map(len, levels)], np.int64) + 1

    def __len__(self) -> int:
        return len(self.names)

    def slots(self, numbers: Floats, category_slots: Bytes | None) -> Bytes:
        """Every column's slots, of shape (columns, rows)."""
        slots = np.empty((len(self), len(numbers)), np.uint8)
        if self.bins:
            cut = np.ascontiguousarray(numbers[:, : len(self.bins)])
            np.add(self._binner.codes(cut), 1, out=slots[: len(self.bins)], casting="unsafe")
        if category_slots is not None:
            slots[len(self.bins) :] = category_slots
        return slots

    def slots_of(self, category: int, values: Sequence[object]) -> Codes:
        return np.maximum(self.levels[category].codes(values) + 1, 0)

    def to_state(self) -> State:
        return {
            "numbers": list(self.numbers),
            "bins": [bins.to_state() for bins in self.bins],
            "categories": list(self.categories),
            "levels": [levels.to_state() for levels in self.levels],
        }

    @classmethod
    def from_state(cls, state: State) -> "Grid":
        bins, levels = list(map(Bins.from_state, state["bins"])), list(map(Levels.from_state, state["levels"]))
        grid = cls(stored_names(state["numbers"]), bins, stored_names(state["categories"]), levels)
        require(len(bins) <= len(grid.numbers) and len(levels) == len(grid.categories), "grid")
        require((grid.sizes <= SLOTS).all(), "grid")
        return grid

    @cached_property
    def _binner(self) -> Binner:
        return Binner(self.bins)


def lots(slots: Bytes) -> Array:
    """64 random bits for each row, which say from which choices it is kept away. Equal rows draw the same."""
    return scrambled(np.einsum("j,jr->r", column_salts(len(slots)), slots) + np.uint64(1))
