"""What the user, or a trained model, knows about a file beforehand."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    header: bool | None = None
    """Whether the table starts with its column names. None: found from the cells."""

    encoding: str | None = None

    sheet: str | int | None = None
    """A workbook's sheet, by name or by number from 1. None: the first that holds cells."""

    label: str | None = None
    """The class of every message in a mailbox, a folder or a message file."""

    as_text: Collection[str] = ()
    """Columns whose cells are never read as numbers, booleans or dates. Padding and gaps are treated as elsewhere,
    and a type that the file declares, as ARFF and Parquet do, stands."""

    expected: Sequence[str] = ()
    """The columns of the table that a model learned from, in order, left-out ones too."""

    expected_target: str | None = None
    """That table's target. It is taken to have stood last, unless `expected` holds it."""

    text_column: str | None = None
    """The model's only input, where that is a text. A file is then one message, unless it shows itself a table."""

    classes: Collection[str] = ()
    """That model's labels, as they are spelt."""
