"""One view of every kind of table that users bring."""

from priorly.data.tables.adapters import as_table, frame_table, is_source
from priorly.data.tables.table import WEIGHT_COLUMN, Counts, Names, Table

__all__ = ["WEIGHT_COLUMN", "Counts", "Names", "Table", "as_table", "frame_table", "is_source"]
