"""A uniform sample of bounded size, drawn in one pass, on one machine or on many."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from priorly.base.arrays import Flags, Floats, Ints
from priorly.data.duplicates import scrambled
from priorly.data.streams.parts import Part
from priorly.data.tables import Table, as_table

SAMPLE_ROWS = 200_000
SAMPLE_BYTES = 32 << 20

_FEWEST_ROWS = 2000


class Sample(NamedTuple):
    table: Table
    positions: Ints
    is_whole: bool


class Draw:
    """Each row has a key that follows from its position, and the rows whose keys are under a falling cutoff stay."""

    def __init__(self, required: str | None = None) -> None:
        """Only the rows that have a value in the `required` column are drawn from."""
        self._required = required
        self._cutoff, self._seen, self._bytes = 1.0, 0, 0
        self._frames: list[Any] = []
        self._positions: list[Ints] = []

    def add(self, part: Part) -> None:
        rows, positions = part.table.rows, part.positions()
        if rows and part.likely_rows and not self._required:  # This spares copying rows that would soon be dropped.
            self._cutoff = min(self._cutoff, max(2 * SAMPLE_ROWS / part.likely_rows, _FEWEST_ROWS / rows))
        picked = _keys(positions) < self._cutoff
        if self._required:
            present = part.table.series(self._required).is_not_null().to_numpy()
            rows, picked = int(present.sum()), picked & present
        self._seen += rows
        if picked.any() or not self._frames:
            self._keep(_taken(part.frame, picked), positions[picked])
            self._thin_if_full()

    def combine(self, other: Self) -> None:
        self._cutoff = min(self._cutoff, other._cutoff)
        self._seen += other._seen
        self._bytes += other._bytes
        self._frames += other._frames
        self._positions += other._positions
        self._thin_if_full()

    def finished(self, place: Callable[[int], str]) -> Sample:
        """The rows in the input's order. `place` names a position."""
        self._thin()
        table, positions = as_table(self._frames[0]), self._positions[0]
        table.place = lambda row: place(int(positions[row]))
        table.thinning = self._seen / table.rows if table.rows else 1
        return Sample(table, positions, table.rows == self._seen and not self._required)

    def _keep(self, frame: Any, positions: Ints) -> None:
        self._frames.append(frame)
        self._positions.append(positions)
        self._bytes += int(
            frame.estimated_size() if isinstance(frame, pl.DataFrame) else frame.memory_usage(deep=True).sum()
        )

    def _room(self) -> int:
        held = sum(map(len, self._positions))
        return min(SAMPLE_ROWS, max(SAMPLE_BYTES * (held + 1) // (self._bytes + 1), _FEWEST_ROWS // 4))

    def _thin_if_full(self) -> None:
        if sum(map(len, self._positions)) > 2.2 * self._room():
            self._thin()

    def _thin(self) -> None:
        positions, room = np.concatenate(self._positions), self._room()
        keys = _keys(positions)
        if len(keys) > room:
            self._cutoff = min(self._cutoff, float(np.partition(keys, room)[room]))
        staying = keys < self._cutoff
        frame = _taken(_stacked(self._frames), staying)
        self._frames, self._positions, self._bytes = [], [], 0
        self._keep(frame, positions[staying])


def _keys(positions: Ints) -> Floats:
    """Uniform in [0, 1)."""
    bits = scrambled(positions.view(np.uint64) + np.uint64(1)) >> np.uint64(11)
    return np.asarray(bits.view(np.int64) * 2.0**-53, np.float64)


def _taken(frame: Any, rows: Flags) -> Any:
    if not isinstance(frame, pl.DataFrame):
        return frame.loc[rows]
    # Without a copy, the strings that stay would keep all of their batch's text in memory.
    return pl.DataFrame.deserialize(frame.filter(rows).serialize()) if frame.width else frame


def _stacked(frames: list[Any]) -> Any:
    if isinstance(frames[0], pl.DataFrame):
        return pl.concat(frames)
    from dask.dataframe.dispatch import concat  # Unlike pandas's, it unites the partitions' categories.

    return concat(frames, ignore_index=True)
