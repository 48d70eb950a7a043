"""Each class's most telling words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priorly.base.errors import counted
from priorly.data.words.vocabulary import MARKERS
from priorly.distributions.factor import Section
from priorly.distributions.text.bags import DISTINCT, MASS, term_names
from priorly.distributions.text.statistics import TermStatistics

SHOWN = 10
_CANDIDATES = 30 * SHOWN


def telling_words(column: str, statistics: TermStatistics, classes: Sequence[Any]) -> Section:
    """Words by √(amount in the class) × ln(rate in the class / rate in the others).

    Of the pairs, only those of an unspaced script are listed, since they are its words.
    """
    vocabulary, mass = statistics.vocabulary, statistics.totals[MASS, 0]
    ids = MARKERS + np.flatnonzero(statistics.alive()[MARKERS:])
    paired = vocabulary.is_pair(ids)
    listed = ~paired
    listed[paired] = (vocabulary.parts(ids[paired]) >= MARKERS).all(axis=0)
    terms, owners, amounts = statistics.counts.entries(ids[listed])
    overall = np.bincount(terms, amounts, 1)[terms]
    # One mean occurrence, shared among the classes by their sizes, keeps a rare word from topping the list.
    smoothing = mass.sum() / max(statistics.totals[DISTINCT, 0].sum(), 1e-300)
    share = np.clip(mass / max(mass.sum(), 1e-300), 1e-12, 1 - 1e-12)[owners]
    ratio = (amounts / share + smoothing) / ((overall - amounts) / (1 - share) + smoothing)
    telling = np.sqrt(amounts) * np.log(ratio)
    order = np.lexsort((-telling, owners))
    order = order[telling[order] > 1e-9]
    rows = []
    for label, mine in zip(classes, np.split(order, owners[order].searchsorted(range(1, len(classes)))), strict=False):
        best = mine[:_CANDIDATES]
        names = term_names(terms[best], vocabulary)
        ranked = sorted(zip(-telling[best].round(6), names, vocabulary.is_pair(terms[best]), strict=True))
        words = [name for _, name, pair in ranked if not pair or " " not in name]
        rows.append([label, *(words + [""] * SHOWN)[:SHOWN]])
    note = f"{counted(int((~paired).sum()), 'word')} in all."
    return Section(f"{column}: the most telling words", ["class", *map(str, range(1, SHOWN + 1))], rows, note)
