"""Some rows of a table, and where they came from."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import polars as pl

WEIGHT = "__weight__"

Place = Callable[[int], str]


@dataclass(frozen=True)
class Batch:
    frame: pl.DataFrame
    place: Place
    """Where a row, counted from 0 in this batch, stands: "loans.csv, line 123". It may read the file again."""

    done: int = 0
    """The stored bytes that have been read so far, of `total`."""

    total: int = 0


def joined(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    starts = [0, *accumulate(batch.frame.height for batch in batches[:-1])]
    place = partial(_place_among, starts, [batch.place for batch in batches])
    return Batch(pl.concat(batch.frame for batch in batches), place, batches[-1].done, batches[-1].total)


def _place_among(starts: list[int], places: list[Place], row: int) -> str:
    index = bisect_right(starts, row) - 1
    return places[index](row - starts[index])


def numbered(prefix: str, numbers: Sequence[int] | pl.Series) -> Place:
    """The places of rows whose line or row numbers are known."""
    return partial(_place_numbered, prefix, numbers)


def _place_numbered(prefix: str, numbers: Sequence[int] | pl.Series, row: int) -> str:
    return f"{prefix} {numbers[row]}"


def gathered(batches: Iterable[Batch], least_bytes: int) -> Iterator[Batch]:
    """The batches, with runs of small ones joined, as from a thousand files of one message each."""
    run: list[Batch] = []
    held = 0.0
    for batch in batches:
        if run and batch.frame.schema != run[0].frame.schema:
            yield joined(run)
            run, held = [], 0
        run.append(batch)
        held += batch.frame.estimated_size()
        if held >= least_bytes:
            yield joined(run)
            run, held = [], 0
    if run:
        yield joined(run)
