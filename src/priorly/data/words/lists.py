"""Telling texts, and lists of their tokens, from the rows of a table."""

from itertools import chain
from typing import Any

from priorly.data.tables.columns import Columns

TOKEN_COLUMN = "tokens"


def without_index(data: Any, column: str) -> Any:
    """A pandas Series of a model's only column holds one text a row, unless its index names that column."""
    if hasattr(data, "iloc") and data.ndim == 1 and column not in data.index:
        return data.reset_index(drop=True)
    return data


def token_column(data: Any, name: str, single: bool) -> Any:
    """Lists of strings as one column of tokens; anything else as it is.

    Lists of one length are a table's rows if a cell holds a space, or if that length is 1 and not `single`.

    >>> token_column([["a", "b"], ["c"]], "words", False).names, token_column([["a b", "c"]], "words", False)
    (('words',), [['a b', 'c']])
    """
    is_series = hasattr(data, "to_list") and len(getattr(data, "shape", ())) == 1
    if not (is_series or isinstance(data, list | tuple)) or not len(data):
        return data
    if not all(isinstance(row, list | tuple) for row in (data.head(1).to_list() if is_series else data)):
        return data
    rows = [row if isinstance(row, list | tuple) else () for row in (data.to_list() if is_series else data)]
    if not all(isinstance(cell, str) for cell in chain.from_iterable(rows)):
        return data
    regular = not is_series and len(set(map(len, rows))) == 1
    if regular and ((len(rows[0]) == 1 and not single) or any(" " in cell for cell in chain.from_iterable(rows))):
        return data
    return Columns((name,), [list(map(list, rows))], len(rows))
