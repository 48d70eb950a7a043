"""Files in, typed Polars frames out."""

from priorly.data.files.batch import WEIGHT, Batch
from priorly.data.files.column_types import parse_dates, parse_numbers
from priorly.data.files.options import ReadOptions
from priorly.data.files.stream import TableStream, read_table

__all__ = ["WEIGHT", "Batch", "ReadOptions", "TableStream", "parse_dates", "parse_numbers", "read_table"]
