"""The rows to learn from: their weights, and a pass over them in batches."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
import polars as pl

from priorly.base import progress
from priorly.base.arrays import Floats
from priorly.base.errors import InputError, unknown
from priorly.data.bins import SAMPLE_ROWS
from priorly.data.tables import WEIGHT_COLUMN, Names, Table, as_table, frame_table, is_source

Result = TypeVar("Result")

_BATCH_ROWS = 1 << 17


def weighed(table: Table, sample_weight: Any) -> tuple[Table, Names, Floats | None]:
    """The rows that have weight, the columns that are not weights, and the weights unless all are 1."""
    if sample_weight is None and WEIGHT_COLUMN in table.names:
        sample_weight = WEIGHT_COLUMN
    column = sample_weight if isinstance(sample_weight, str) else None
    names = tuple(name for name in table.names if name not in (column, WEIGHT_COLUMN))
    if sample_weight is None:
        return table, names, None
    if column is not None and column not in table.names:
        raise unknown("column", column, table.names)
    try:
        weights = np.array(sample_weight if column is None else table.numbers((column,)).ravel(), np.float64)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError("sample_weight holds something other than numbers. Give a number for each row.") from error
    if weights.shape != (table.rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}. Give one for each of the {table.rows:,} rows.")
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise InputError(f"The weight of {table.place(int(bad[0]))} is {weights[bad[0]]}. Give a number from 0.")
    if not weights.all():
        table, weights = table.part(np.flatnonzero(weights)), weights[weights > 0]
    return table, names, None if (weights == 1).all() else weights


def require_rows(table: Table) -> None:
    if not table.rows:
        raise InputError("The table has no rows to learn from. Give at least one, with a weight above 0.")


def scan(data: Any, consume: Callable[[Table, Iterable[Table]], Result], whole: bool = False) -> Result:
    """`consume(sample, batches)`. Unless wanted `whole`, large files and lazy frames never lie in memory at once."""
    if isinstance(data, pl.LazyFrame) and not whole:
        rows = data.select(pl.len()).collect(engine="streaming").item()
        if rows > _BATCH_ROWS:
            drawn = pl.int_range(pl.len()).hash(0) % rows < SAMPLE_ROWS
            return consume(frame_table(data.filter(drawn).collect(engine="streaming")), _lazy_batches(data, rows))
    elif is_source(data) or hasattr(data, "scan"):
        from priorly.data.files import TableStream

        stream = data if isinstance(data, TableStream) else TableStream(data)
        if stream.size > stream.batch_bytes // 4 and not whole:

            def consume_batches(batches: Iterable[Any]) -> Result:
                sample = stream.sample(SAMPLE_ROWS)
                return consume(frame_table(sample.frame, sample.place), _file_batches(batches, stream.size))

            return stream.scan(consume_batches)
        batch = stream.read()
        data = frame_table(batch.frame, batch.place)
    table = as_table(data)
    return consume(table, [table])


def _file_batches(batches: Iterable[Any], size: int) -> Iterable[Table]:
    with progress.task("Counting", size) as advance:
        done = rows = 0
        for batch in batches:
            yield frame_table(batch.frame, batch.place)
            rows += batch.frame.height
            advance(batch.done - done, f"{rows:,} rows")
            done = batch.done


def _lazy_batches(data: pl.LazyFrame, rows: int) -> Iterable[Table]:
    with progress.task("Counting", rows) as advance:
        done = 0
        for frame in data.collect_batches(chunk_size=_BATCH_ROWS):
            yield frame_table(frame, lambda row, first=done: f"row {first + row + 1}")  # type: ignore[misc]
            done += frame.height
            advance(frame.height)
