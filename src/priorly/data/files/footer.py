"""Finding the totals and notes that stand below a table."""

import re
from collections.abc import Sequence

from priorly.base.errors import counted, notify, quoted
from priorly.data.files.column_types import reads_as

FOOTER_ROWS = 30
"""How many of the last rows are looked at."""

_TOTAL = re.compile(r"(?i:(?:grand )?totals?|sum|summe|gesamt|合 ?[计計]|总 ?计|總 ?計|总和|汇总) ?[:：]?")


def count_footer(name: str, rows: Sequence[Sequence[str]], width: int) -> int:
    """How many of the last rows, given as stripped strings with the empty ones, are not part of the table."""
    filled = [sum(map(bool, row)) for row in rows]
    end = len(rows)
    while end and not filled[end - 1]:
        end -= 1
    # A note is a lone word or sentence, parted from the table by an empty row where the table's own rows are not.
    notes = end
    while width > 1 and notes and (not filled[notes - 1] or _is_note(rows[notes - 1])):
        notes -= 1
    if 0 < notes < end and not filled[notes] and (notes == 1 or filled[notes - 2]):
        end = notes
    if end > 2 and _is_total(rows[end - 1], rows[: end - 1]):
        end -= 1
    skipped = [next(filter(None, row)) for row in rows[end:] if any(row)]
    if not skipped:
        return 0
    lines = counted(len(skipped), "line")
    notify(f"{name}: skipped {lines} of totals or notes below the table, from {quoted(skipped[0])}.")
    return len(rows) - end


def _is_note(row: Sequence[str]) -> bool:
    return not any(row[1:]) and reads_as(row[0]) == "word"


def _is_total(row: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """A word such as "Total" with nothing but numbers beside it, where no row above has that word."""
    word, *others = (column for column, cell in enumerate(row) if reads_as(cell) != "gap" or column == len(row) - 1)
    if not _TOTAL.fullmatch(row[word]) or any(_TOTAL.fullmatch(other[word]) for other in above if len(other) > word):
        return False
    return all(reads_as(row[column]) in ("number", "gap") for column in others)
