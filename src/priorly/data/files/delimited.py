"""CSV, TSV and their kin.

Polars parses the blocks. One that it refuses, or may have padded, goes through `Dialect.rows`, which reads stray quotes
and knows each row's line.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile
from operator import eq

import polars as pl

from priorly.base.errors import InputError, counted
from priorly.data.files import limits
from priorly.data.files.batch import Batch
from priorly.data.files.column_types import ColumnTypes
from priorly.data.files.dialect import LEAST_ROWS, Dialect, find_dialect, sample_rows
from priorly.data.files.footer import FOOTER_ROWS, count_footer
from priorly.data.files.header import find_header
from priorly.data.files.numbers import shows_decimal_comma
from priorly.data.files.options import ReadOptions
from priorly.data.files.reader import LineReader
from priorly.data.files.source import Source
from priorly.data.files.text_file import Block, TextFile

_HEAD_BYTES = 2**16
_STUDIED_BYTES = limits.MEGABYTE
_TINY_BYTES = 4096  # Split in less time than Polars needs to start.
_COMMENT_MARKS = ("#", "```", "\x1a")
_FOREIGN = {
    b"PK\x03\x04": "a zip archive",
    b"%PDF-": "a PDF document",
    b"BZh91AY": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a zstd archive",
    b"SQLite format": "a database",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}


class Delimited(LineReader):
    @classmethod
    def recognises(cls, source: Source, options: ReadOptions) -> bool:
        return True

    def __init__(self, source: Source, options: ReadOptions) -> None:
        _refuse_foreign(source)
        super().__init__(source, options)
        self.dialect, text = self._study_head()
        self.unfinished = self.dialect.ends_in_quotes
        lines, rows = [], []
        for line, cells in sample_rows(self.dialect, text):
            lines.append(line)
            rows.append(cells)
        header = find_header(source.name, rows, options)
        self.names = header.names
        data = rows[header.first_row :]
        names_are_values = any(any(map(eq, row, self.names)) for row in data if row != self.names)
        self.may_repeat_header = len(self.names) > 1 and self.names in rows[: header.first_row] and not names_are_values
        self.blank = {
            name
            for column, name in enumerate(self.names)
            if name in header.unnamed and not any(any(row[column : column + 1]) for row in data)
        }
        shown = shows_decimal_comma(cell for row in data[:50] for cell in row[:50])
        self.decimal_comma = bool(shown) if self.dialect.separator != ";" or shown is not None else _has_comma(data)
        self.has_line_breaks = any("\n" in cell for row in rows for cell in row)
        self._skip_lines(lines[header.first_row] if data else text.count("\n") + 1)
        self.footer_bytes: int | None = None
        # What earlier blocks have shown: the columns without padding, and those that Polars can parse as numbers.
        self.clean: set[str] | None = None
        self.narrowest: dict[str, float] = {}

    def batches(self, types: ColumnTypes, batch_bytes: int) -> Iterator[Batch]:
        if types.decimal_comma is None:
            types.decimal_comma = self.decimal_comma
        block = None
        first_size = None if self.clean is not None else _STUDIED_BYTES
        for block in self.body.blocks(batch_bytes, self.unfinished, first_size):
            block = self._tabbed(block)
            block = self._without_footer(block) if block.is_last else block
            frame = self._read_as_before(block, types)
            if frame is None:
                frame = self._read_afresh(block, types)
            yield Batch(self._named(frame), partial(self._place, block.start, block.stop, frame.height), block.done)
        if block is None:
            yield Batch(self._named(types.typed(self._frame_of([]))), partial(self._place, 0, 0, 0))

    def is_optional(self, column: str) -> bool:
        return column in self.blank

    def _parts(self, piece_bytes: int) -> list[TextFile]:
        if not self.has_line_breaks:
            return super()._parts(piece_bytes)
        # A quoted document may be longer than the window in which a cut looks for quotes.
        blocks = self.body.blocks(piece_bytes, self.unfinished)
        return [self.body.part(block.start, block.stop) for block in blocks] or [self.body]

    def _study_head(self) -> tuple[Dialect, str]:
        size, text = _HEAD_BYTES, ""
        while size <= limits.ROW_BYTES and (block := next(self.body.blocks(size, Dialect(",").ends_in_quotes), None)):
            text = self.body.text(block)
            if block.stop - block.start < size or len(text.strip().split("\n", LEAST_ROWS)) > LEAST_ROWS:
                break
            size *= 4
        first = text.partition("\n")[0].strip('\r"')
        if len(first) == len("sep=;") and first.startswith("sep=") and first[-1] in ",;|\t:^~":  # Excel's own hint.
            self._skip_lines(1)
            return Dialect(first[-1]), text.partition("\n")[2]
        dialect = find_dialect(text, self.source.suffix, self.options.expected)
        return dialect, dialect.tabbed(text)

    def _skip_lines(self, count: int) -> None:
        with self.body.source.open() as file:
            file.seek(self.body.start)
            for _ in range(count):
                file.readline()
            self.body.start = file.tell()

    def _tabbed(self, block: Block) -> Block:
        return (
            replace(block, data=self.dialect.tabbed(self.body.text(block)).encode()) if self.dialect.written else block
        )

    def _without_footer(self, block: Block) -> Block:
        if self.footer_bytes is None:
            lines = block.data[-_HEAD_BYTES:].split(b"\n")[len(block.data) > _HEAD_BYTES :][-FOOTER_ROWS:]
            # Lines of a quoted cell may look like anything.
            whole = list(takewhile(lambda line: line.count(b'"') % 2 == 0, reversed(lines)))[::-1]
            cells = (next(self.dialect.rows(line.decode(errors="replace")), (0, [""]))[1] for line in whole)
            count = count_footer(self.source.name, [[cell.strip() for cell in row] for row in cells], len(self.names))
            self.footer_bytes = len(b"\n".join(whole[len(whole) - count :]))
        return replace(block, data=block.data[: -self.footer_bytes]) if self.footer_bytes else block

    def _read_as_before(self, block: Block, types: ColumnTypes) -> pl.DataFrame | None:
        """The block with its plain numbers parsed by Polars, or None where it holds a surprise."""
        if self.clean is None:
            return None
        # Told of decimal commas, Polars still takes a point for one, though it may stand between thousands.
        has_commas = bool(types.decimal_comma) and self.dialect.separator != "," and b"." not in block.data
        spellings = ("integer", "1,5" if has_commas else "decimal")
        plain = {name for name in self.narrowest if types.spellings.get(name) in spellings}
        schema = {name: types.dtype(name) if name in plain else pl.String() for name in self.names}
        frame = self._parse(block, schema, has_commas)
        if frame is None or self._may_hide_rows(frame):
            return None
        # Polars drops the zero of 01234, which then shows as a number narrower than any before.
        wide = (name for name in plain if self.narrowest[name] > 1)
        if any(frame[name].lt(self.narrowest[name]).any() for name in wide):
            return None
        return types.typed(frame, self.clean)

    def _read_afresh(self, block: Block, types: ColumnTypes) -> pl.DataFrame:
        has_strays = self.dialect.has_stray_quotes(block.data)
        is_tiny = block.is_last and len(block.data) < _TINY_BYTES
        cells = None if has_strays or is_tiny else self._parse(block, dict.fromkeys(self.names, pl.String()))
        if cells is None or self._may_hide_rows(cells):
            cells = self._frame_of([row for _, row in self._checked_rows(block)])
        frame = types.typed(cells)
        if has_strays:
            self.clean = None
        elif not block.is_last:
            self._remember(cells, frame)
        return frame

    def _remember(self, cells: pl.DataFrame, typed: pl.DataFrame) -> None:
        lengths = cells.select(pl.all().str.len_bytes().sum()).row(0)
        stripped = cells.select(pl.all().str.strip_chars().str.len_bytes().sum()).row(0)
        clean = {name for name, one, other in zip(self.names, lengths, stripped, strict=True) if one == other}
        self.clean = clean if self.clean is None else clean & self.clean
        known, self.narrowest = self.narrowest, {}
        for name, written, column in zip(self.names, cells, typed, strict=True):
            if name in self.clean and column.dtype.is_numeric() and column.null_count() == written.null_count():
                least = column.min() if column.dtype.is_integer() else 0
                power = 10 ** (len(str(least)) - 1) if isinstance(least, int) and least > 0 else 0
                self.narrowest[name] = min(known.get(name, power), power)

    def _parse(self, block: Block, schema: dict[str, pl.DataType], decimal_comma: bool = False) -> pl.DataFrame | None:
        lines = block.data[::101].count(b"\n") * 101
        if lines * len(schema) > 4 * len(block.data) + 2**22:  # Padding so many short lines could fill the memory.
            return None
        try:
            frame = pl.read_csv(
                block.data,
                has_header=False,
                schema=schema,
                decimal_comma=decimal_comma,
                separator=self.dialect.separator,
                quote_char='"' if self.dialect.quotes else None,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):  # A lone quote among numbers panics.
            return None
        return None if frame[:, -1].has_nulls() and not self._is_rectangular(block, frame) else frame

    def _is_rectangular(self, block: Block, frame: pl.DataFrame) -> bool:
        """Polars refuses a long row but pads a short one, which shows as a separator too few."""
        import numpy as np

        separator = self.dialect.separator
        data = np.frombuffer(block.data, np.uint8)
        step = 2**18
        found = sum(int(np.count_nonzero(data[at : at + step] == ord(separator))) for at in range(0, len(data), step))
        if self.dialect.quotes and b'"' in block.data and pl.String in frame.dtypes:
            found -= sum(frame.select(pl.col(pl.String).str.count_matches(separator, literal=True).sum()).row(0))
        return found == frame.height * (frame.width - 1)

    def _may_hide_rows(self, frame: pl.DataFrame) -> bool:
        """Whether some rows are empty or repeat the header. `_checked_rows` skips them."""
        last = frame[self.names[-1]]
        if self.may_repeat_header and last.dtype == pl.String and (last == last.name).any():
            return True
        ends = {self.names[0], self.names[-1]}
        if not all(frame[name].has_nulls() or _has_blank(frame[name], name in (self.clean or ())) for name in ends):
            return False
        strings = pl.col(pl.String).str.strip_chars().replace("", None)
        return bool(frame.with_columns(strings).select(pl.all_horizontal(pl.all().is_null()).any()).item())

    def _checked_rows(self, block: Block) -> Iterator[tuple[int, list[str]]]:
        width = len(self.names)
        least = max((column + 1 for column, name in enumerate(self.names) if name not in self.blank), default=0)
        for line, cells in self.dialect.rows(self.body.text(block)):
            if not any(map(str.strip, cells)) or self._repeats_header(cells):
                continue
            if len(cells) != width:
                if cells[0].startswith(_COMMENT_MARKS) and (len(cells) == 1 or cells[0].startswith("# ")):
                    continue
                if len(cells) < least or any(map(str.strip, cells[width:])):
                    raise self._ragged(self.body.place(block.start, line), len(cells))
                cells = [*cells, *[""] * width][:width]
            yield line, cells

    def _repeats_header(self, cells: list[str]) -> bool:
        """As where files were joined end to end."""
        return (
            self.may_repeat_header
            and cells[-1].strip() == self.names[-1]
            and [cell.strip().lstrip("\ufeff") for cell in cells] == self.names
        )

    def _ragged(self, place: str, cells: int) -> InputError:
        mark = "tab" if self.dialect.separator == "\t" else repr(self.dialect.separator)
        mark = repr(self.dialect.written) if self.dialect.written else mark
        cure = (
            f"Write an empty cell for each missing value, with a {mark} before it, or delete the line."
            if cells < len(self.names)
            else f"Put double quotes around each cell that holds a {mark}."
        )
        return InputError(f"{place} has {counted(cells, 'cell')}, but the table has {len(self.names):,}. {cure}")

    def _frame_of(self, rows: list[list[str]]) -> pl.DataFrame:
        columns = zip(*rows, strict=True) if rows else [()] * len(self.names)
        named = zip(self.names, columns, strict=True)
        return pl.DataFrame([pl.Series(name, [cell or None for cell in cells], pl.String) for name, cells in named])

    def _named(self, frame: pl.DataFrame) -> pl.DataFrame:
        empty = {name for name in self.blank if frame[name].null_count() == frame.height}
        return pl.DataFrame([column for column in frame if column.name not in empty]) if empty else frame

    def _place(self, start: int, stop: int, height: int, row: int) -> str:
        ended_lines = self.body.lines_before(stop - 1) - self.body.lines_before(start) if height else 0
        if ended_lines + 1 == height:  # A line for each row.
            return self.body.place(start, row)
        rows = (
            line
            for block in self.body.part(start, stop).blocks(stop)
            for line, _ in self._checked_rows(self._tabbed(block))
        )
        return self.body.place(start, next(islice(rows, row, None), 0))


def _has_blank(column: pl.Series, is_clean: bool) -> bool:
    return column.dtype == pl.String and not is_clean and bool(column.str.strip_chars().eq("").any())


def _has_comma(rows: list[list[str]]) -> bool:
    return any("," in cell and cell[-1].isdigit() for row in rows for cell in row)


def _refuse_foreign(source: Source) -> None:
    kinds = [kind for start, kind in _FOREIGN.items() if source.head.startswith(start)]
    if source.head[257:262] == b"ustar":
        kinds.append("a tar archive")
    if kinds:
        cure = "Unpack it first." if kinds[0].endswith("archive") else "Save the table as CSV, xlsx or Parquet."
        raise InputError(f"{source.name} is {kinds[0]}, not a table. {cure}")
