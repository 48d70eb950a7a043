"""What a format supplies."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from typing import Self

from priorly.data.files.batch import Batch
from priorly.data.files.column_types import ColumnTypes
from priorly.data.files.options import ReadOptions
from priorly.data.files.source import Source
from priorly.data.files.text_file import TextFile, Unfinished


class Reader(ABC):
    """One source in one format. It holds no open file, so that it can be sent to another process."""

    declares_types = False
    """Whether the file states its columns' types, so that `ColumnTypes` has no say in them."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source = source
        self.options = options

    @classmethod
    @abstractmethod
    def recognises(cls, source: Source, options: ReadOptions) -> bool: ...

    @abstractmethod
    def batches(self, types: ColumnTypes, batch_bytes: int) -> Iterator[Batch]:
        """At least one batch, which may have no rows. `done` counts up to `size`."""

    @property
    def size(self) -> int:
        return self.source.size

    def cut(self, piece_bytes: int) -> list[Self]:
        """Readers that together give the same rows, in order."""
        return [self]

    def is_optional(self, column: str) -> bool:
        """Whether the other files of a table may lack this column, or this one a column of theirs."""
        return False

    def check_fits_memory(self, cells: int) -> None:  # noqa: B027
        """Refuse to hold so many cells at once, where the file's size gives no warning of them."""


class LineReader(Reader):
    """A format that has a line, or a few, for each row."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self.body = TextFile(source, options.encoding)
        self.unfinished: Unfinished | None = None

    @property
    def size(self) -> int:
        return self.body.size

    def cut(self, piece_bytes: int) -> list[Self]:
        return [self] if self.body.source.is_gzipped else [self._over(part) for part in self._parts(piece_bytes)]

    def _over(self, body: TextFile) -> Self:
        piece = copy(self)
        piece.body = body
        return piece

    def _parts(self, piece_bytes: int) -> list[TextFile]:
        return self.body.cut(piece_bytes, self.unfinished)
