"""One table from one or more files, in batches or whole."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Self, TypeVar

import polars as pl

from priorly.base.atomic import FilePath
from priorly.base.errors import notify, quoted
from priorly.base.threads import thread_count
from priorly.data.files import limits
from priorly.data.files.batch import Batch, Place, gathered, joined
from priorly.data.files.column_types import ColumnTypes
from priorly.data.files.dates import AMBIGUOUS
from priorly.data.files.formats import open_reader
from priorly.data.files.json_lines import JsonLines
from priorly.data.files.layout import Layout
from priorly.data.files.messages import Messages
from priorly.data.files.options import ReadOptions
from priorly.data.files.reader import Reader
from priorly.data.files.source import find_sources

Result = TypeVar("Result")
Sources = FilePath | Iterable[FilePath]

BATCH_BYTES = 16 * limits.MEGABYTE


class _Retyped(BaseException):
    """Passes through a consumer of batches, whatever it catches, to say that it must start again."""


@dataclass
class _Doubt:
    cell: str
    place: Place
    row: int
    is_told: bool = False


class TableStream:
    """A table that is read in batches, as often as needed. It can be pickled."""

    def __init__(self, sources: Sources, options: ReadOptions | None = None, batch_bytes: int = BATCH_BYTES) -> None:
        options = options or ReadOptions()
        self.batch_bytes = batch_bytes
        self._readers = [open_reader(source, options) for source in find_sources(sources)]
        self._types = ColumnTypes(frozenset(options.as_text))
        self._layout = Layout()
        self._doubted: dict[str, _Doubt] = {}

    @property
    def name(self) -> str:
        names = list(dict.fromkeys(reader.source.name for reader in self._readers))
        return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"

    @property
    def lists_messages(self) -> bool:
        """Whether the rows are the messages of a folder, a mailbox or several files, which only their places name."""
        messages = [reader for reader in self._readers if isinstance(reader, Messages)]
        return len(messages) == len(self._readers) and (len(messages) > 1 or messages[0].is_collection)

    @property
    def size(self) -> int:
        """The stored bytes."""
        return sum(reader.size for reader in self._readers)

    @property
    def schema(self) -> dict[str, pl.DataType]:
        """The columns and their types, as far as the rows read so far have shown them."""
        return dict(self._layout.dtypes)

    @property
    def may_gain_columns(self) -> bool:
        """Whether a late row may have a column that the first ones lack."""
        return any(isinstance(reader, JsonLines) for reader in self._readers)

    @property
    def typing(self) -> object:
        """What changes whenever the rows read so far would now be read otherwise."""
        return self.schema, self._types.meanings()

    def batches(self) -> Iterator[Batch]:
        """One pass, of at least one batch. A later batch may have a wider type, or a column more, than an earlier."""
        yield from self._gathered(self._ahead(self._pass()))
        self._tell_doubts()

    def scan(self, consume: Callable[[Iterator[Batch]], Result]) -> Result:
        """`consume(batches)`, in which every batch has the same columns and types.

        Where a type changes late, the call is abandoned and made again, so it must start from nothing each time.
        """
        while True:
            try:
                return consume(self._gathered(self._steady_batches()))
            except _Retyped:
                continue

    def read(self) -> Batch:
        """The whole table."""
        return self.scan(self._collected)

    def pieces(self, piece_bytes: int) -> list[Self]:
        """Streams that together give the same rows in order, each reading only its own bytes.

        A gzipped file or a workbook is one piece. Each piece starts from the types known here; see `adopt`.
        """
        return [self._over([piece]) for reader in self._readers for piece in reader.cut(piece_bytes)]

    def adopt(self, piece: "TableStream") -> None:
        """Learn the types that a piece has met. Where this changes `schema`, the other pieces need reading again."""
        self._types.adopt(piece._types)
        self._layout.adopt(piece._layout, piece._readers[0], self._types)

    def _pass(self) -> Iterator[Batch]:
        done, total = 0, self.size
        for reader in self._readers:
            for batch in reader.batches(self._types, self.batch_bytes):
                frame = self._layout.arranged(batch.frame, reader, self._types)
                for name, (row, cell) in self._types.doubts.items():
                    if name not in self._doubted or self._doubted[name].cell != cell:
                        self._doubted[name] = _Doubt(cell, batch.place, row)
                yield Batch(frame, batch.place, done + min(batch.done, reader.size), total)
            done += reader.size

    def _tell_doubts(self) -> None:
        """Only after a whole pass, since a later row may settle the order of day and month."""
        for name, doubt in self._doubted.items():
            spelling = self._types.spellings[name]
            if doubt.is_told or self._types.dtype(name) != pl.String or name not in self._types.doubts:
                continue
            doubt.is_told = True
            cause = (
                "may have the day or the month first, and no other date tells. Write the year first, as in 2024-03-05"
                if spelling == AMBIGUOUS
                else "is unlike its numbers or dates. If that is a slip, correct the cell or leave it empty"
            )
            notify(
                f"{doubt.place(doubt.row)}: column {quoted(name)} is read as text, since {quoted(doubt.cell)} {cause}."
            )

    def _gathered(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        return gathered(batches, self.batch_bytes // 16) if len(self._readers) > 1 else batches

    def _ahead(self, items: Iterator[Result]) -> Iterator[Result]:
        """The next item is made on another thread while the caller works on this one."""
        if self.size < self.batch_bytes // 4 or thread_count() == 1:
            yield from items
            return
        with ThreadPoolExecutor(1, "priorly-reader") as reader:
            coming = reader.submit(next, items, None)
            while (item := coming.result()) is not None:
                coming = reader.submit(next, items, None)
                yield item

    def _over(self, readers: list[Reader]) -> Self:
        piece = copy(self)
        piece._readers, piece._types, piece._layout = readers, deepcopy(self._types), deepcopy(self._layout)
        return piece

    def _steady_batches(self) -> Iterator[Batch]:
        batches, first = self._ahead((batch, self.typing) for batch in self._pass()), None
        for batch, state in batches:
            if state != (first := first or state):
                for _ in batches:  # Meeting every other change now saves a pass for each.
                    pass
                raise _Retyped
            yield batch
        self._tell_doubts()

    def _collected(self, batches: Iterator[Batch]) -> Batch:
        kept, cells = [], 0
        for batch in batches:
            kept.append(batch)
            cells += batch.frame.height * batch.frame.width
            for reader in self._readers if cells > limits.SPARSE_CELLS else ():
                reader.check_fits_memory(cells)
        return joined(kept)


def read_table(
    source: Sources,
    *,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    label: str | None = None,
) -> pl.DataFrame:
    """Read CSV, TSV, ARFF, Parquet, xlsx or JSON Lines, gzipped or not, or a folder or mailbox of messages.

    `source` is a path, a glob, a list of them, or "-" for standard input. The separator, the `header`, the `encoding`
    and the columns' types are found from the contents, and missing cells are null. `sheet` picks a workbook's sheet by
    name or by number from 1. A folder with a subfolder for each class gives the columns `text` and `label`; for a
    mailbox or a folder of one class, give the `label`.

    >>> path = getfixture("tmp_path") / "prices.csv"
    >>> _ = path.write_text("item;price;since\\ntea;1,50;31.01.2024\\nrye;?;01.02.2024\\n")
    >>> read_table(path).rows()
    [('tea', 1.5, datetime.date(2024, 1, 31)), ('rye', None, datetime.date(2024, 2, 1))]
    """
    return TableStream(source, ReadOptions(header, encoding, sheet, label)).read().frame
