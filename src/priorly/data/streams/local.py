"""Streams that this process reads: files, and a Polars LazyFrame."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager

import polars as pl

from priorly.base import progress
from priorly.data.files import Batch, TableStream
from priorly.data.files.batch import Place, gathered, numbered
from priorly.data.files.stream import BATCH_BYTES
from priorly.data.streams.parts import Part
from priorly.data.streams.stream import Result, Stream
from priorly.data.tables import Table, frame_table
from priorly.data.tables.table import numbered_row

_LAZY_ROWS = 1 << 14


@contextmanager
def counting_rows(title: str, total: float | None) -> Iterator[Callable[[int, float], None]]:
    """Progress in rows and rows a second. It is told of so many more rows, and so many more steps of the `total`."""
    started, count = time.perf_counter(), 0

    def passed(rows: int, steps: float) -> None:
        nonlocal count
        count += rows
        advance(steps, f"{count:,} rows, {count / (time.perf_counter() - started + 1e-9):,.0f} a second")

    with progress.task(title, total) as advance:
        yield passed


def parts_of(batches: Iterable[Batch], first: int = 0, size: int = 0) -> Iterator[Part]:
    """The batches of one piece, whose first row has the given position, of an input of `size` bytes."""
    rows = 0
    for batch in batches:
        start, rows = first + rows, rows + batch.frame.height
        yield Part(frame_table(batch.frame, batch.place), batch.frame, start, batch.done and rows * size / batch.done)


def shown(title: str, batches: Iterable[Batch], size: int) -> Generator[Batch, None, None]:
    with counting_rows(title, size) as passed:
        done = 0
        for batch in batches:
            yield batch
            passed(batch.frame.height, batch.done - done)
            done = batch.done


class FileStream(Stream):
    def __init__(self, files: TableStream) -> None:
        self.files, self.may_gain_columns = files, files.may_gain_columns
        self._places: dict[int, Place] = {}  # By each batch's first row. They spare parsing all rows before it.

    def scan(self, title: str, consume: Callable[[Iterator[Part]], Result]) -> Result:
        size = self.files.size

        def consume_batches(batches: Iterator[Batch]) -> Result:
            # Closing ends the progress bar at once, however the consumer ends.
            with closing(shown(title, batches, size)) as passing:
                return consume(map(self._noted, parts_of(passing, 0, size)))

        return self.files.scan(consume_batches)

    def whole(self) -> Table:
        batch = self.files.read()
        return frame_table(batch.frame, batch.place)

    def place(self, position: int) -> str:
        first = max(first for first in self._places if first <= position)
        return self._places[first](position - first)

    def _noted(self, part: Part) -> Part:
        self._places[part.first] = part.table.place
        return part


class LazyStream(Stream):
    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame = frame

    def scan(self, title: str, consume: Callable[[Iterator[Part]], Result]) -> Result:
        return consume(parts_of(self.batches()))

    def whole(self) -> Table:
        return frame_table(self._frame.collect())

    def place(self, position: int) -> str:
        return numbered_row(position)

    def batches(self) -> Iterator[Batch]:
        """Short runs of rows are joined by their size, since a row may hold a number or a book."""
        return gathered(self._runs(), BATCH_BYTES)

    def _runs(self) -> Iterator[Batch]:
        done = 0
        for frame in self._frame.collect_batches(chunk_size=_LAZY_ROWS):
            yield Batch(frame, numbered("row", range(done + 1, done + 1 + frame.height)))
            done += frame.height
        if not done:
            yield Batch(self._frame.clear().collect(), numbered_row)
