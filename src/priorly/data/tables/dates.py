"""Dates that an export has turned into numbers."""

import polars as pl

from priorly.base.errors import notify_once, quoted
from priorly.data.tables.conversion import MICROSECONDS_A_DAY, parsed_text
from priorly.data.tables.table import Table

_EITHER_ORDER = r"^(0?[1-9]|1[0-2])[-/](0?[1-9]|1[0-2])[-/][0-9]{2}"
_SPREADSHEET_1970, _SPREADSHEET_2100 = 25_569, 73_051
_CURE = "Write dates as in 2024-03-25"


def restored_dates(table: Table, name: str, told: set[object]) -> pl.Series | None:
    """The dates of a column that should hold them, where it has numbers such as 20240325 or a spreadsheet's 45376."""
    cells = table.series(name)
    if cells.dtype.is_temporal() or cells.null_count() == len(cells):
        return None
    if cells.dtype == pl.String and cells.str.contains(_EITHER_ORDER).all() and parsed_text(cells) is None:
        row = cells.is_not_null().arg_true()[0]
        raise table.fault(row, name, cells[row], f"whose day or month may be first. {_CURE}")
    if not cells.dtype.is_numeric():
        return None
    days = cells.cast(pl.Float64).fill_nan(None)
    packed = days.cast(pl.Int64, strict=False).cast(pl.String).str.extract("^([0-9]{8})$")
    counted_on = days.set(~days.is_between(_SPREADSHEET_1970, _SPREADSHEET_2100), None) - _SPREADSHEET_1970
    dates = (counted_on * MICROSECONDS_A_DAY).cast(pl.Int64).cast(pl.Datetime("us"))
    dates = dates.fill_null(packed.str.to_datetime("%Y%m%d", time_unit="us", strict=False))
    if len(wrong := (dates.is_null() & days.is_not_null()).arg_true()):
        raise table.fault(wrong[0], name, cells[wrong[0]], f"where a date belongs. {_CURE}")
    for row in dates.is_not_null().arg_true()[:1]:
        example = f"{cells[row]} is {dates[row]:%Y-%m-%d}"
        notify_once(told, (name, "dates"), f"The numbers in column {quoted(name)} are dates: {example}.")
    return dates


def packed_dates(table: Table, name: str) -> pl.Series | None:
    """Numbers such as 20240325, where a column that should hold them has dates."""
    cells = table.series(name)
    return cells.dt.strftime("%Y%m%d").cast(pl.Int64) if cells.dtype in (pl.Date, pl.Datetime) else None
