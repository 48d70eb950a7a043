"""Tables as aligned plain text, in which the user's own text can never act on the terminal."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_WIDEST_CELL = 56


class Section(NamedTuple):
    """One table of a description."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""


def printable(text: str) -> str:
    r"""The text with its control codes escaped.

    >>> print(printable("a\x1b[2J\n好"))
    a\x1b[2J\n好
    """
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:,.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"
    text = "" if value is None else printable(str(value))
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 1]}…"


def render(section: Section, most: int | None = None) -> str:
    """The first column is aligned left, and so is any other that holds words. Wide characters count double."""
    from rich.cells import cell_len

    shown = section.rows[:most]
    cells = [[cell_text(value) for value in row] for row in ([section.header] if section.header else []) + list(shown)]
    columns = range(len(cells[0]) if cells else 0)
    widths = [max(cell_len(row[column]) for row in cells) for column in columns]
    left = [column == 0 or not all(_is_figure(row[column]) for row in shown) for column in columns]
    lines = [printable(section.title)] if section.title else []
    for row in cells:
        gaps = [" " * (width - cell_len(text)) for width, text in zip(widths, row, strict=True)]
        padded = (text + gap if on_left else gap + text for text, gap, on_left in zip(row, gaps, left, strict=True))
        lines.append(("  " + "  ".join(padded)).rstrip())
    if len(shown) < len(section.rows):
        lines.append(f"  … and {len(section.rows) - len(shown):,} more")
    return "\n".join([*lines, f"  {printable(section.note)}"] if section.note else lines)


def _is_figure(value: Any) -> bool:
    return not isinstance(value, str) or not any(map(str.isalpha, value))
