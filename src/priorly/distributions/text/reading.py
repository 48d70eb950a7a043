"""How a text column's cells become tokens, a block at a time."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from priorly.base.errors import InputError, quoted
from priorly.data.levels import is_missing
from priorly.data.tables import Table
from priorly.data.words.stops import StopWords
from priorly.data.words.tokens import Tokens, tokenize

# A Series or a list of strings; or, for the user's own tokens, a list of lists. None is a missing cell.
Cells = pl.Series | Sequence[Any]

# A block's tokens and terms stay in the processor's cache, and the next block reuses their memory.
BLOCK_BYTES = 1 << 18
_FEW_ROWS = 32
_PLAIN = {str, type(None)}


class Reader:
    def __init__(self, column: str, symbols: bool, pretokenized: bool, stop_words: Sequence[str]) -> None:
        self._column, self._symbols, self._pretokenized, self._stop_words = column, symbols, pretokenized, stop_words

    def cells(self, table: Table) -> Cells:
        if self._pretokenized:
            return list(map(_own_tokens, table.cells(self._column)))
        if table.rows <= _FEW_ROWS and _PLAIN.issuperset(map(type, cells := table.cells(self._column))):
            return cells
        series = table.series(self._column)
        if series.dtype.base_type() in (pl.List, pl.Array):
            return list(map(_own_tokens, series.to_list()))
        if series.dtype in (pl.Struct, pl.Binary, pl.Object, pl.Duration):
            raise InputError(
                f"Column {quoted(self._column)} holds values of type {series.dtype}, not text. Convert them to strings."
            )
        return series.cast(pl.String)

    def tokens(self, cells: Cells) -> Tokens:
        if isinstance(cells, pl.Series) or list not in map(type, cells):
            tokens = tokenize(cells, self._symbols)
            return self._split_stops.removed(tokens) if self._stop_words else tokens
        tokens = Tokens.given([cell or () for cell in cells])
        return self._whole_stops.removed(tokens) if self._stop_words else tokens

    @cached_property
    def _split_stops(self) -> StopWords:
        return StopWords(tokenize(self._stop_words, self._symbols))

    @cached_property
    def _whole_stops(self) -> StopWords:
        return StopWords(Tokens.given([[word] for word in self._stop_words]))


def blocks(cells: Cells, row_bytes: int) -> list[slice]:
    """Runs of rows of about BLOCK_BYTES, where each row counts `row_bytes` beside its text."""
    if len(cells) == 1:
        return [slice(0, 1)]
    if isinstance(cells, pl.Series):
        sizes = cells.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
    else:
        sizes = np.array([len(cell or "") for cell in cells], np.int64)
    places = np.cumsum(sizes + row_bytes) // BLOCK_BYTES
    edges = [0, *(np.flatnonzero(places[1:] != places[:-1]) + 1).tolist(), len(cells)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _own_tokens(cell: Any) -> list[str] | None:
    if isinstance(cell, list | tuple | np.ndarray):
        return [str(token) for token in cell if not is_missing(token)]
    return None if is_missing(cell) else str(cell).split()
