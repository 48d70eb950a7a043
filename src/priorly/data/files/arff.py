"""Weka's ARFF: the declarations are read by `arff_header`, and the rows here."""

import re
from collections.abc import Iterator
from functools import partial

import polars as pl

from priorly.base.errors import InputError, counted, quoted, suggestion
from priorly.data.files import limits
from priorly.data.files.arff_header import TOKEN, Attribute, read_attributes, unquoted
from priorly.data.files.batch import WEIGHT, Batch
from priorly.data.files.column_types import ColumnTypes
from priorly.data.files.options import ReadOptions
from priorly.data.files.reader import LineReader
from priorly.data.files.source import Source
from priorly.data.files.text_file import Block

_BATCH_CELLS = 2**24
_CLOSING_WEIGHT = r"^(.*[^\s,])[\s,]*\{\s*([^\s{},'\"]+)\s*\}\s*(?:%.*)?$"


class _Fault(Exception):
    """What is wrong with a row, and the row's index."""


class Arff(LineReader):
    declares_types = True

    @classmethod
    def recognises(cls, source: Source, options: ReadOptions) -> bool:
        return source.suffix == ".arff" or bool(re.match(rb"(?:\xef\xbb\xbf)?(?:\s|%.*+)*+(?i:@relation)", source.head))

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self.attributes = read_attributes(self.body)
        self.is_sparse = False

    def is_optional(self, column: str) -> bool:
        return column == WEIGHT

    def check_fits_memory(self, cells: int) -> None:
        if self.is_sparse:
            limits.check_sparse(self.source.name, cells)

    def batches(self, types: ColumnTypes, batch_bytes: int) -> Iterator[Batch]:
        most_rows, is_empty = max(_BATCH_CELLS // len(self.attributes), 1), True
        for block in self.body.blocks(min(batch_bytes, 4 * limits.MEGABYTE)):
            for rows in self._rows(block).iter_slices(most_rows):
                place = partial(self._place, block.start, rows["line"])
                try:
                    frame = self._table(rows["text"])
                except _Fault as fault:
                    raise InputError(f"{place(fault.args[1])} {fault.args[0]}") from None
                is_empty = False
                yield Batch(frame, place, block.done)
        if is_empty:
            yield Batch(self._table(pl.Series([], dtype=pl.String)), lambda row: self.source.name)

    def _place(self, start: int, lines: pl.Series, row: int) -> str:
        return self.body.place(start, lines[row])

    def _rows(self, block: Block) -> pl.DataFrame:
        lines = pl.Series("text", self.body.text(block).split("\n")).str.strip_chars()
        return lines.to_frame().with_row_index("line").filter(pl.col("text").str.contains("^[\\s,]*[^%\\s,\x1a]"))

    def _table(self, rows: pl.Series) -> pl.DataFrame:
        weights = []
        if rows.str.contains("}", literal=True).any():
            parts = rows.str.extract_groups(_CLOSING_WEIGHT).struct.unnest()
            if parts["2"].count():
                rows = parts["1"].fill_null(rows)
                weights = [_parsed(Attribute(WEIGHT, pl.Float64()), parts["2"].fill_null("1").replace("?", "1"))]
        tokens = _tokens(rows)
        is_sparse = rows.str.starts_with("{")
        if is_sparse.any():
            self.is_sparse = True
            return pl.DataFrame([*self._scattered(rows, tokens, is_sparse), *weights])
        width = len(self.attributes)
        self._check_widths(tokens.list.len())
        cells = _bare(tokens.explode()) if len(rows) else rows
        columns = (_parsed(each, cells.gather_every(width, at)) for at, each in enumerate(self.attributes))
        return pl.DataFrame([*columns, *weights])

    def _check_widths(self, counts: pl.Series) -> None:
        width = len(self.attributes)
        if (row := _first(counts != width)) is not None:
            raise _Fault(
                f"has {counted(counts[row], 'value')}, but the header declares {width:,}. "
                "Write ? for a missing value, and put quotes around one that holds a space or a comma.",
                row,
            )

    def _scattered(self, rows: pl.Series, tokens: pl.Series, is_sparse: pl.Series) -> list[pl.Series]:
        """The columns of rows such as {0 1.5, 7 red}, in which a value that is left out is zero or the first one."""
        import numpy as np

        cells = self._cells(tokens, is_sparse)
        cells = cells.with_columns(_bare(cells["value"]))
        is_number = np.array([attribute.dtype == pl.Float64 for attribute in self.attributes])
        among_numbers = pl.Series(is_number[cells["column"].to_numpy()])
        numbers = cells.filter(among_numbers)
        values = numbers["value"].cast(pl.Float64, strict=False)
        if (bad := _first(values.is_null() & numbers["value"].is_not_null())) is not None:
            row, column, value = numbers.row(bad)
            raise _Fault(_misfit(self.attributes[column], value), row)
        matrix = np.zeros((len(self.attributes), len(tokens)))
        matrix[numbers["column"].to_numpy(), numbers["row"].to_numpy()] = values.to_numpy()
        has_gaps = np.isnan(matrix).sum(axis=1)
        others = cells.filter(~among_numbers).partition_by("column", as_dict=True)
        columns = []
        for index, attribute in enumerate(self.attributes):
            if is_number[index]:
                columns.append(pl.Series(attribute.name, matrix[index], nan_to_null=bool(has_gaps[index])))
                continue
            given = others.get((index,), cells.clear())
            column = _parsed(attribute, rows.clear(len(rows)).scatter(given["row"], given["value"]))
            is_written = pl.repeat(False, len(rows), eager=True).scatter(given["row"], True)
            columns.append(column.zip_with(is_written, attribute.zero().new_from_index(0, len(rows))))
        return columns

    def _cells(self, tokens: pl.Series, is_sparse: pl.Series) -> pl.DataFrame:
        """The row, the column and the value of each cell that is written."""
        width, counts = len(self.attributes), tokens.list.len()
        self._check_widths(counts.set(is_sparse, width))
        if (row := _first(is_sparse & ((counts % 2 == 1) | (tokens.list.last() != "}")))) is not None:
            raise _Fault("is not a sparse row. Write pairs of an index and a value, as in {0 1.5, 7 red}.", row)
        rows = pl.DataFrame({"value": tokens}).with_row_index("row")
        inner = pl.col("value").list.slice(1, pl.col("value").list.len() - 2)
        pairs = rows.filter(is_sparse & (counts > 2)).with_columns(inner).explode("value")
        written = pairs["value"].gather_every(2)
        indices = written.cast(pl.Int64, strict=False)
        cells = pairs.gather_every(2, 1).select("row", indices.alias("column"), "value")
        if (bad := _first(~indices.is_between(0, width - 1).fill_null(False))) is not None:
            raise _Fault(f"has the index {quoted(written[bad])}. Indices run from 0 to {width - 1}.", cells["row"][bad])
        if (
            bad := _first(
                ~cells.select(pl.col("row") * pl.lit(width, pl.Int64) + indices).to_series().is_first_distinct()
            )
        ) is not None:
            raise _Fault(f"has the index {indices[bad]} twice. Keep one of its values.", cells["row"][bad])
        dense = rows.filter(~is_sparse).explode("value")
        return pl.concat([cells, dense.select("row", (pl.int_range(pl.len()) % width).alias("column"), "value")])


def _first(flags: pl.Series) -> int | None:
    return int(flags.arg_true()[0]) if flags.any() else None


def _tokens(rows: pl.Series) -> pl.Series:
    tokens = rows.str.extract_all(TOKEN)
    if rows.str.contains("%", literal=True).any():
        return tokens.list.filter(~pl.element().str.starts_with("%"))
    return tokens


def _bare(tokens: pl.Series) -> pl.Series:
    """The tokens without their quotes. A bare ? is a missing cell, and a quoted one a value."""
    special = tokens.filter(tokens.str.starts_with("'") | tokens.str.starts_with('"') | (tokens == "?")).unique()
    if special.is_empty():
        return tokens
    return tokens.replace(
        special, pl.Series([None if token == "?" else unquoted(token) for token in special], dtype=pl.String)
    )


def _parsed(attribute: Attribute, cells: pl.Series) -> pl.Series:
    values = attribute.parse(cells).alias(attribute.name)
    if values.null_count() > cells.null_count():
        row = (values.is_null() & cells.is_not_null()).arg_true()[0]
        raise _Fault(_misfit(attribute, cells[row]), row)
    return values.fill_nan(None) if values.dtype.is_float() and values.is_nan().any() else values


def _misfit(attribute: Attribute, value: str) -> str:
    start = f"has {quoted(value)} for {quoted(attribute.name)}"
    if isinstance(attribute.dtype, pl.Enum):
        return f"{start}, which the header does not declare. {suggestion(value, attribute.dtype.categories)}"
    if attribute.dtype.is_temporal():
        return f"{start}, which is not a date in the declared format. Correct it, or write ? for a missing value."
    return f"{start}, which is not a number. Correct it, or write ? for a missing value."
