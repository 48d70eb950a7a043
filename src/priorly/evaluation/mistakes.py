"""The rows that a test got most wrong, each kept with the model that judged it."""

import threading
from typing import Any, NamedTuple

import numpy as np

from priorly.base.arrays import Floats
from priorly.base.errors import quietly
from priorly.classifiers.explanations import Explanation, explain_row
from priorly.classifiers.tally import Tally
from priorly.data.levels import Levels
from priorly.data.tables import Table
from priorly.data.tables.columns import Columns, Row
from priorly.distributions.factor import Labelled

KEPT = 6

_lock = threading.Lock()


class Judged(NamedTuple):
    doubt: float  # 1 - (P(predicted) - P(true)): near 0 for a confident mistake, and 1 for a right answer.
    order: tuple[int, int]  # It breaks ties, whichever fold ends first. Naming the row would read its file again.
    truth: Any
    row: Table
    tally: Tally


class Mistake(NamedTuple):
    place: str
    truth: Any
    explanation: Explanation


class HardestRows:
    """Only a fold's own model can explain its answers, so the few models behind the worst answers outlive the test."""

    def __init__(self) -> None:
        self.rows: list[Judged] = []

    def offer(self, tally: Tally, rows: Labelled, proba: Floats, labels: Levels) -> None:
        """`proba` is what the tally gave these rows, with a column for each of `labels`. The tally must not change."""
        doubts = np.take_along_axis(proba, rows.classes[:, None], 1)[:, 0]
        kept = self.rows
        rivals = np.flatnonzero(doubts <= (kept[-1].doubt if len(kept) == KEPT else 1))
        if not len(rivals):
            return
        doubts = doubts[rivals] + (1 - np.asfortranarray(proba[rivals]).max(axis=1))
        worst = np.flatnonzero(doubts <= np.partition(doubts, min(KEPT, len(doubts)) - 1)[:KEPT].max())
        worst = worst[np.argsort(doubts[worst], kind="stable")[:KEPT]]
        offered = [
            Judged(
                doubt,
                (row, rows.table.rows),
                labels.values[rows.classes[row]],
                rows.table.part(slice(row, row + 1)),
                tally,
            )
            for doubt, row in zip(doubts[worst].tolist(), rivals[worst].tolist(), strict=True)
        ]
        with _lock:
            self.rows = sorted(self.rows + offered, key=lambda row: (row.doubt, row.order))[:KEPT]

    def mistakes(self) -> list[Mistake]:
        """Most confident first, each weighed against its true class if the model knew that one."""
        found = []
        for _, _, truth, row, tally in self.rows:
            if len(tally.labels) < 2:
                continue
            (cells,) = single_rows(row)
            with quietly():
                explanation = explain_row(tally, cells)
                if explanation.label == truth:
                    continue
                if truth != explanation.against and truth in explanation.probabilities:
                    explanation = explain_row(tally, cells, truth)
            found.append(Mistake(row.place(0), truth, explanation))
        return found


def single_rows(table: Table) -> list[Table]:
    """A frame's cells are fetched once, since an explanation would slice each of its columns several times."""
    if not isinstance(table, Columns):
        return [table.part(slice(row, row + 1)) for row in range(table.rows)]
    return [
        Row(dict(zip(table.names, cells, strict=True))) for cells in zip(*map(table.cells, table.names), strict=True)
    ]
