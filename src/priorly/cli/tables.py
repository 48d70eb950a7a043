"""Writing tables, a batch at a time, so that a spreadsheet runs nothing that they hold."""

import gzip
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from priorly.base.atomic import replacing
from priorly.base.errors import InputError

Write = Callable[[pl.DataFrame], None]

_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^\s*([=+\-@]+|[+\-](\d[\d.,]*|[.,]\d+)([eE][+\-]?\d+)?%?)\s*$"
_UNWRITABLE = (".xlsx", ".xls", ".arff")


@contextmanager
def table_writer(path: str | None) -> Iterator[Write]:
    """CSV on standard output, or a file that appears whole: .tsv, .jsonl, .parquet, or else CSV; .gz compresses."""
    name = (path or "").lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in _UNWRITABLE:
        raise InputError(f"{path}: {suffix} files are not written. End the name in .csv, .tsv, .jsonl or .parquet.")
    with ExitStack() as stack:
        file: Any = sys.stdout.buffer if path is None or path == "-" else stack.enter_context(replacing(path))
        if name.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0))
        if suffix == ".parquet":
            yield from _parquet_writer(file, Path(stack.enter_context(TemporaryDirectory())))
        else:
            yield _text_writer(file, suffix)


def _text_writer(file: Any, suffix: str) -> Write:
    is_first = True

    def write(frame: pl.DataFrame) -> None:
        nonlocal is_first
        buffer = BytesIO()  # Written by Python, so that a closed pipe or a full disk raises Python's own error.
        if suffix in (".jsonl", ".ndjson"):
            frame.write_ndjson(buffer)
        else:
            _inert(frame).write_csv(buffer, include_header=is_first, separator="\t" if suffix == ".tsv" else ",")
        file.write(buffer.getbuffer())
        is_first = False

    return write


def _parquet_writer(file: Any, folder: Path) -> Iterator[Write]:
    parts: list[Path] = []

    def write(frame: pl.DataFrame) -> None:
        parts.append(folder / f"{len(parts)}.arrow")
        frame.write_ipc(parts[-1])

    yield write
    pl.concat([pl.scan_ipc(part) for part in parts], how="vertical_relaxed").sink_parquet(file)


def inert_text(text: str) -> str:
    r"""The text with its control codes escaped, and a quote mark before what a spreadsheet would take for a formula.

    >>> [inert_text(text) for text in ("=1+1", "-1.5", "+", "<=50K", "a\x1b")]
    ["'=1+1", '-1.5', '+', '<=50K', 'a\\x1b']
    """
    text = re.sub(_CONTROL, lambda found: ascii(found[0])[1:-1], text)
    return f"'{text}" if re.match(_FORMULA, text) and not re.match(_HARMLESS, text) else text


def _inert(frame: pl.DataFrame) -> pl.DataFrame:
    columns = []
    for column in frame.get_columns():
        if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):
            column = pl.Series(column.name, [None if cell is None else str(cell) for cell in column.to_list()])
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            cells = column.dtype.categories if isinstance(column.dtype, pl.Enum) else column.cast(pl.String)
            if suspects := cells.filter(cells.str.contains(f"{_FORMULA}|{_CONTROL}")).unique().to_list():
                column = column.cast(pl.String).replace(suspects, [inert_text(cell) for cell in suspects])
        columns.append(column.alias(inert_text(column.name)))
    return pl.DataFrame(columns)
