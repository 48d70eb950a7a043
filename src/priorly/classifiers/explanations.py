"""Why one class was preferred to another."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from priorly.base.atomic import FilePath
from priorly.base.errors import InputError, quoted, unknown
from priorly.classifiers.posteriors import to_log_probabilities
from priorly.classifiers.tally import Tally
from priorly.data.levels import spelling
from priorly.data.tables import Table
from priorly.distributions.factor import Term

PRIOR = "prior"


@dataclass(frozen=True)
class Explanation:
    """`terms` has the columns term, value and weight: the prior first, then by falling size. The weights are in nats,
    and sum to ln(P(label) / P(against)). A word's value is its column, and `texts` holds the row's text in each."""

    label: Any
    against: Any
    probabilities: dict[Any, float]
    terms: pl.DataFrame
    texts: dict[str, str]

    def report(self, path: FilePath) -> None:
        """Write an HTML page with a waterfall from the prior to the posterior, and any text shaded by its weights."""
        from priorly.report.explanations import write_explanation

        write_explanation(self, path)

    def _repr_html_(self) -> str:
        from priorly.report.explanations import explanation_for_notebook

        return explanation_for_notebook(self)


def explain_row(tally: Tally, row: Table, against: Any = None) -> Explanation:
    labels = tally.labels.values
    if row.rows != 1:
        raise InputError(f"An explanation is of one row, and this table has {row.rows:,}. Pick one.")
    if len(labels) < 2:
        raise InputError(f"The model knows only the class {quoted(labels[0])}. Learn rows of another to compare with.")
    log_posterior = tally.scores(row, to_log_probabilities)[0]
    best, rival = np.argsort(-log_posterior, kind="stable")[:2].tolist()
    if against is not None:
        rival = tally.labels.find(against)
        if rival < 0:
            raise unknown("class", against, labels)
        if rival == best:
            raise InputError(f"{quoted(against)} is the predicted class. Name another to weigh it against.")
    log_prior = tally.log_prior()
    terms = [Term(PRIOR, None, log_prior), *(term for factor in tally.factors for term in factor.terms(row, log_prior))]
    weights = [float(term.scores[best] - term.scores[rival]) for term in terms]
    order = [0, *sorted(range(1, len(terms)), key=lambda index: -abs(weights[index]))]
    frame = pl.DataFrame(
        [(terms[index].name, spelling(terms[index].value) or None, weights[index]) for index in order],
        {"term": pl.String, "value": pl.String, "weight": pl.Float64},
        orient="row",
    )
    probabilities = dict(zip(labels, np.exp(log_posterior).tolist(), strict=True))
    columns = [name for factor in tally.factors for name, kind in factor.kinds().items() if kind == "text"]
    texts = {spelling(name): _text(row.cells(name)[0]) for name in columns}
    return Explanation(labels[best], labels[rival], probabilities, frame, texts)


def _text(cell: Any) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return " ".join(map(spelling, cell))
    return cell if isinstance(cell, str) else spelling(cell)
