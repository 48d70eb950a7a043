"""Reading a page as a browser would, and a table whose every name is awkward."""

from html.parser import HTMLParser

import numpy as np
import polars as pl

SCRIPT = "<script>alert(1)</script>"
QUOTES = 'a"b\' onload="x &amp; \\N\\'
DOLLARS = "$\\frac{1}{$ {{ 7*7 }}"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.figures, self.text, self._open = [], set(), {}, "", None
        self.feed(source if isinstance(source, str) else source.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)
        self._open = tag, dict(attributes).get("data-figure")

    def handle_data(self, data):
        tag, figure = self._open or (None, None)
        self.text += data * (tag != "style")
        if figure:
            self.figures.setdefault(figure, data)

    @property
    def is_inert(self):
        return not {"script", "img", "iframe"} & set(self.tags) and not any(a.startswith("on") for a in self.attributes)


def awkward_table(classes=2, rows=240):
    """The target is 类别."""
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=rows)
    hint = np.where(rng.random((3, rows)) < 0.7, truth, rng.integers(classes, size=(3, rows)))
    names = [SCRIPT, QUOTES, DOLLARS, *(f"类{number}" for number in range(classes))]
    fillers = rng.choice(["the", "a", "好", "of", "you", "now", "see", "me"], (rows, 6))
    return pl.DataFrame(
        {
            SCRIPT: [names[code] if code or row % 3 else None for row, code in enumerate(hint[0])],
            QUOTES: hint[1] + rng.normal(size=rows),
            DOLLARS: [f"{' '.join(words)} word{code} {SCRIPT}" for words, code in zip(fillers, hint[2], strict=True)],
            "类别": [names[code] for code in truth],
        }
    )
