"""Filling templates, in which the user's text always stays text, and writing the result."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.cells import cell_len, set_cell_size

import priorly
from priorly.base.atomic import FilePath, replacing
from priorly.base.errors import counted
from priorly.base.terminal import cell_text

# What XML forbids or UTF-8 cannot hold, and what would turn the text around it backwards.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]")


def filled(template: str, **values: Any) -> Markup:
    return Markup(_UNSHOWABLE.sub("\ufffd", _environment().get_template(template).render(values)))


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_page(path: FilePath, title: str, body: Markup, wide: bool = False) -> None:
    write_text(path, filled("page.html", title=title, body=body, wide=wide, version=priorly.__version__))


def for_notebook(body: Markup) -> str:
    return str(filled("notebook.html", body=body))


def file_title(source: str) -> str:
    """A page is passed on, so it names a file, or a place in one, without the folders that it lies in."""
    return Path(source).name or source


def shortened(value: Any, width: int = 40) -> str:
    """At most so wide, where a Chinese character counts double."""
    text = str(value)[: 4 * width]
    return text if cell_len(text) <= width else f"{set_cell_size(text, width - 1).rstrip()}…"


def percent(share: float | None, digits: int = 1) -> str:
    """A share that is neither 0 nor 1 never rounds to either.

    >>> percent(0.1234), percent(0.99999), percent(1e-9), percent(1.0)
    ('12.3%', '>99.9%', '<0.1%', '100%')
    """
    least = 10 ** -(digits + 2)
    if share is None:
        return "–"
    if share in (0, 1):
        return f"{share:.0%}"
    if share < least / 2:
        return f"<{least:.{digits}%}"
    return f">{1 - least:.{digits}%}" if share >= 1 - least / 2 else f"{share:.{digits}%}"


def chance(probability: float) -> str:
    """No model is certain, though its probability may round to 0 or 1."""
    return percent(min(max(probability, 1e-9), 1 - 1e-9))


def signed(weight: float) -> str:
    return "?" if weight != weight else f"{weight:+z.2f}".replace("-", "−").replace("inf", "∞")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("priorly.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "cell": cell_text,
        "chance": chance,
        "counted": counted,
        "percent": percent,
        "place": file_title,
        "shortened": shortened,
        "signed": signed,
        "span": lambda share: f"{100 * share:.1f}%",
    }
    environment.globals["zip"] = zip
    return environment
