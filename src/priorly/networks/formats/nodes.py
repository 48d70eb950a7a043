"""What every reader finds in its file, and how that becomes a network."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from priorly.base.arrays import Floats
from priorly.base.errors import InputError, quoted, suggestion
from priorly.networks.formats.labels import restored
from priorly.networks.graph import Graph
from priorly.networks.layout import Layout, check_total_cells, table_cells
from priorly.networks.network import BayesianNetwork
from priorly.networks.tables import BadRow, checked_states, probabilities


class Fault(InputError):
    """A fault at a line of the file that is being read."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class Node:
    name: str
    line: int
    states: Sequence[str]
    properties: dict[str, str] = field(default_factory=dict)

    @cached_property
    def codes(self) -> dict[str, int]:
        return {state: code for code, state in enumerate(self.states)}


class Filled(NamedTuple):
    """A table, with the variable's state changing fastest and the first parent's slowest; and the line of a row."""

    values: Floats
    line_of: Callable[[int], int] | None = None


class Definition(NamedTuple):
    """`fill` takes the family's nodes, parents first. It is called only once the table's size is known to be sane."""

    name: str
    line: int
    parents: Sequence[str]
    fill: Callable[[list[Node]], Filled]


class Contents(NamedTuple):
    nodes: list[Node]
    definitions: list[Definition]


def unsupported(line: int, name: str, kind: str) -> Fault:
    return Fault(
        line,
        f"{quoted(name)} is a {kind[:40]} node, but only discrete chance nodes with plain tables can be modelled. "
        "Remove it, or turn it into one in the tool that wrote the file.",
    )


def numbers(line: int, name: str, words: Sequence[str], count: int) -> Floats:
    """So many numbers for the table of a variable."""
    try:
        values = np.array(words, np.float64)
    except ValueError:
        bad = next((word for word in words if not _is_number(word)), "")
        raise Fault(line, f"The table of {quoted(name)} holds {quoted(bad)}, which is no number. Mend it.") from None
    if len(words) != count:
        raise Fault(
            line, f"{quoted(name)} needs {count:,} numbers here, but has {len(words):,}. Give one for each state."
        )
    return values


def listed_table(line: int, words: Sequence[str], family: list[Node], variable_slowest: bool = False) -> Filled:
    """A table that is one list of numbers."""
    shape = [len(node.states) for node in family]
    values = numbers(line, family[-1].name, words, table_cells(family[-1].name, shape))
    return Filled(values.reshape(shape[-1], -1).T.ravel() if variable_slowest else values, lambda row: line)


def _is_number(word: str) -> bool:
    with suppress(ValueError):
        float(word)
        return True
    return False


def assembled(contents: Contents, are_weights: bool = False) -> BayesianNetwork:
    nodes, line = contents.nodes, 1
    if not nodes:
        raise InputError("There is no variable in this file. Give a network in BIF, XMLBIF, Hugin or GeNIe format.")
    try:
        positions: dict[str, int] = {}
        for node in nodes:
            line = node.line
            if not node.name.strip() or node.name in positions:
                raise InputError(f"The name {quoted(node.name)} is empty or taken. Give each variable its own name.")
            positions[node.name] = len(positions)
            checked_states(node.name, node.states)
        defined: dict[str, Definition] = {}
        cells = 0
        for definition in contents.definitions:
            line, name = definition.line, definition.name
            family = [*definition.parents, name]
            if (stranger := next((member for member in family if member not in positions), None)) is not None:
                raise InputError(f"The variable {quoted(stranger)} is not declared. {suggestion(stranger, positions)}")
            if defined.setdefault(name, definition) is not definition:
                raise InputError(f"{quoted(name)} has a second table here. Remove one.")
            cells += table_cells(name, [len(nodes[positions[member]].states) for member in family])
            check_total_cells(cells)
        real = []
        for node in nodes:
            line = node.line
            if node.name not in defined:
                raise InputError(f"{quoted(node.name)} has no table. Add one, or check that the file is not cut short.")
            real.append(restored(node.name, node.states, node.properties))
    except InputError as error:
        raise Fault(line, str(error)) from None
    definitions = [defined[node.name] for node in nodes]
    graph = Graph([each.name for each in real], [map(positions.__getitem__, each.parents) for each in definitions])
    states = [each.states for each in real]
    layout = Layout.of(graph, map(len, states))
    tables = [
        definition.fill([*(nodes[parent] for parent in parents), node])
        for node, definition, parents in zip(nodes, definitions, graph.parents, strict=True)
    ]
    try:
        values = probabilities(graph, layout, states, np.concatenate([each.values for each in tables]), are_weights)
    except BadRow as error:
        line_of = tables[error.variable].line_of
        raise Fault(line_of(error.row) if line_of else definitions[error.variable].line, str(error)) from None
    bins = {each.name: each.bins for each in real if each.bins is not None}
    return BayesianNetwork(graph, states, values, bins, layout=layout)
