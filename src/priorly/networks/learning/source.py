"""The rows to learn from: their weights, and a pass over them in batches."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from priorly.base.arrays import Floats
from priorly.base.errors import InputError, unknown
from priorly.data.streams import Stream, opened
from priorly.data.tables import WEIGHT_COLUMN, Names, Table, as_table

Result = TypeVar("Result")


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
    """`consume(sample, batches)`. Unless wanted `whole`, a large input never lies in memory at once."""
    rows = opened(data)
    if isinstance(rows, Stream) and not whole:
        sample = rows.sample().table
        return rows.scan("Counting", lambda parts: consume(sample, (part.table for part in parts)))
    table = as_table(rows)
    return consume(table, [table])
