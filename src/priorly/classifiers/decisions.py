"""Choosing the action of least expected loss."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from priorly.base.arrays import Floats, Ints
from priorly.base.errors import InputError, listed, notify, quoted
from priorly.data.levels import Levels, spelling
from priorly.data.tables import Table, as_table, is_source
from priorly.data.tables.conversion import as_series


@dataclass(frozen=True)
class Loss:
    """What each action costs under each true class: `matrix` has the shape (classes, actions)."""

    actions: list[Any]
    matrix: Floats

    def best(self, probabilities: Floats) -> tuple[Ints, Floats]:
        """Each row's action of least risk, the earliest of equals, and that risk."""
        risks = probabilities @ self.matrix
        chosen = risks.argmin(axis=1)
        return chosen, risks[np.arange(len(risks)), chosen]

    def for_classes(self, labels: Levels) -> Ints:
        """The action of one who is sure of each class: the one of its name, or else the cheapest under it."""
        named = {labels.find(action): place for place, action in enumerate(self.actions)}
        return np.array([named.get(code, cheapest) for code, cheapest in enumerate(self.matrix.argmin(axis=1))])

    def decisions(self, probabilities: Floats) -> pl.DataFrame:
        chosen, risks = self.best(probabilities)
        return pl.DataFrame({"action": as_series("action", self.actions).gather(chosen), "risk": risks})


def read_loss(loss: Any, labels: Levels) -> Loss:
    """A loss given as `{true class: {action: loss}}`, as a table or file whose first column is the true class, or as
    a matrix with a row for each class in sorted order."""
    if isinstance(loss, Mapping):
        return _from_rows(loss, labels, "The loss")
    if is_source(loss):
        from priorly.data.files import ReadOptions

        return _from_rows(_table_rows(as_table(loss, ReadOptions(header=True)), labels), labels, f"The loss in {loss}")
    if hasattr(loss, "iloc") and all(labels.find(label) >= 0 for label in loss.index) and _all_numbers(loss):
        return _from_rows(loss.to_dict("index"), labels, "The loss")
    if hasattr(loss, "columns"):
        return _from_rows(_table_rows(as_table(loss), labels), labels, "The loss")
    matrix = as_table(loss)
    if matrix.named or matrix.rows != len(labels):
        raise InputError(f"The loss needs a row of numbers for each class, in the order {listed(labels.values, 12)}.")
    actions = labels.values if len(matrix.names) == len(labels) else list(range(len(matrix.names)))
    rows = [dict(zip(actions, row, strict=True)) for row in matrix.numbers(matrix.names).tolist()]
    return _from_rows(dict(zip(labels.values, rows, strict=True)), labels, "The loss")


def _all_numbers(frame: Any) -> bool:
    return all(dtype.kind in "iuf" for dtype in frame.dtypes)


def _table_rows(table: Table, labels: Levels) -> dict[Any, dict[Any, float]]:
    """The table has a row a class, or a row an action under classes that name its columns, or a row a pair of them."""
    first = next((name for name in table.names if _holds_classes(table, name, labels)), table.names[0])
    others = [name for name in table.names if name != first]
    keys = table.cells(first)
    if len(others) == 2 and len(set(keys)) < len(keys) and _are_pairs(keys, table.cells(others[0]), labels):
        rows: dict[Any, dict[Any, float]] = {key: {} for key in keys}
        for key, action, cost in zip(keys, table.cells(others[0]), table.numbers((others[1],))[:, 0], strict=True):
            rows[key][action] = cost
        return rows
    notes = [name for name in others if _holds_notes(table.cells(name))]
    if not (names := tuple(name for name in others if name not in notes)):
        raise InputError(f"The loss has no actions. {_layout(labels)}")
    if notes:
        notify(f"In the loss, {listed(notes)} holds no numbers, and is not taken for an action.")
    rows = {}
    for row, (key, costs) in enumerate(zip(keys, table.numbers(names).tolist(), strict=True)):
        if key in rows:
            raise table.fault(row, first, key, "as an earlier row does. Give each true class one row")
        rows[key] = dict(zip(names, costs, strict=True))
        for name in names:  # People leave the diagonal empty.
            if np.isnan(rows[key][name]) and labels.find(name) == labels.find(key) >= 0:
                rows[key][name] = 0.0
    are_actions = all(isinstance(key, str) and labels.find(key) < 0 for key in keys)
    if are_actions and set(map(labels.find, names)).issuperset(range(len(labels))):
        return {name: {key: rows[key][name] for key in keys} for name in names}
    return rows


def _holds_classes(table: Table, name: str, labels: Levels) -> bool:
    """Numbers in any column but the first are losses, even where they equal the classes."""
    may = name == table.names[0] or not table.holds_numbers(name)
    return may and set(map(labels.find, table.cells(name))).issuperset(range(len(labels)))


def _are_pairs(classes: Sequence[Any], actions: Sequence[Any], labels: Levels) -> bool:
    complete = len(set(zip(classes, actions, strict=True))) == len(classes) == len(set(classes)) * len(set(actions))
    return complete and all(isinstance(action, str) or labels.find(action) >= 0 for action in actions)


def _holds_notes(cells: Sequence[Any]) -> bool:
    written = [cell for cell in cells if cell is not None]
    return bool(written) and all(isinstance(cell, str) and not any(map(str.isdigit, cell)) for cell in written)


def _layout(labels: Levels) -> str:
    return (
        "Give a header such as class,accept,refuse, then a row for each class: "
        f"its name and the loss of each action, as in {spelling(labels.values[0])},0,5."
    )


def _from_rows(rows: Mapping[Any, Any], labels: Levels, what: str) -> Loss:
    by_code = {labels.find(label): row for label, row in rows.items()}
    if lacking := [label for code, label in enumerate(labels.values) if code not in by_code]:
        raise InputError(f"{what} lacks the true class {listed(lacking)}; it has {listed(rows)}. {_layout(labels)}")
    ordered = [by_code[code] for code in range(len(labels))]
    if not all(isinstance(row, Mapping) and row for row in ordered):
        raise InputError(f"{what} must map each true class to its losses, as in {{'spam': {{'keep': 1, 'drop': 0}}}}.")
    actions = list(dict.fromkeys(action for code, row in by_code.items() if code >= 0 for action in row))
    matrix = np.empty((len(labels), len(actions)))
    for code, row in enumerate(ordered):
        for place, action in enumerate(actions):
            cost = row.get(action)
            if not isinstance(cost, int | float | np.number) or not np.isfinite(cost):
                raise InputError(
                    f"{what} has no finite number for the action {quoted(action)} under the true class "
                    f"{quoted(labels.values[code])}. Give one, 0 if it costs nothing."
                )
            matrix[code, place] = cost
    return Loss(actions, matrix)
