"""Which columns and words a model leans on."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from priorly.base.errors import quietly
from priorly.classifiers.auto.ensemble import Ensemble
from priorly.classifiers.auto.plain import Wrapper
from priorly.classifiers.explanations import explain_row
from priorly.classifiers.tally import Tally
from priorly.distributions.factor import Factor, Labelled
from priorly.distributions.text.factor import TextFactor
from priorly.distributions.text.telling import telling_words
from priorly.evaluation.mistakes import single_rows

_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 120, 12, 4000
# A value that rules a class out weighs infinitely much; in a mean it counts as odds of a billion to one.
_HEAVIEST = 20.0


def column_weights(tally: Tally, rows: Labelled) -> dict[str, float]:
    """How many nats each column moves the odds of a row's two likeliest classes, either way: a sample's mean."""
    totals = Counter[str]()
    columns = {name for factor in tally.factors for name in factor.columns}
    if len(columns) < 2 or len(tally.labels) < 2:
        return {}
    table, _, weights, _ = rows.sample(min(max(_MOST_CELLS // len(columns), _LEAST_ROWS), _MOST_ROWS))
    for row, share in zip(single_rows(table), (weights / weights.sum()).tolist(), strict=True):
        with quietly():
            explanation = explain_row(tally, row)
        sums: dict[str, float] = {}
        for term, value, weight in explanation.terms.rows()[1:]:
            column = value if value in explanation.texts else term
            sums[column] = sums.get(column, 0.0) + weight
        sizes = np.minimum(np.abs(np.nan_to_num(list(sums.values()))), _HEAVIEST)
        totals.update(dict(zip(sums, (share * sizes).tolist(), strict=True)))
    return {name: weight for name, weight in totals.most_common() if name in columns}


def words_by_class(tally: Tally) -> dict[str, dict[Any, list[str]]]:
    """For each text column, each class's most telling words, the best first."""
    found = {}
    for factor in inner_factors(tally):
        if isinstance(factor, TextFactor):
            rows = telling_words(factor.columns[0], factor.used(), tally.labels.values).rows
            found[factor.columns[0]] = {label: list(filter(None, words)) for label, *words in rows}
    return found


def inner_factors(tally: Tally) -> Iterator[Factor[Any]]:
    """The factors, and those within AutoBayes."""
    for factor in tally.factors:
        yield factor
        if isinstance(factor, Ensemble):
            yield from (member.factor for member in factor.members if isinstance(member, Wrapper))
