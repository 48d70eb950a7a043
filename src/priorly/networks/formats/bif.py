"""BIF, as bnlearn writes it (a labelled row for each state of the parents) and as JavaBayes does (one `table`)."""

import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from priorly.base.arrays import Floats
from priorly.base.errors import quoted, suggestion
from priorly.networks.formats.labels import as_written, encoding_comment, rows_of
from priorly.networks.formats.nodes import Contents, Definition, Fault, Filled, Node, listed_table, numbers, unsupported
from priorly.networks.formats.scanning import blocks, line_at, without_comments
from priorly.networks.network import BayesianNetwork
from priorly.networks.tables import condition

_STRING = r'"[^"\n]*+"'
_PLAIN = rf'(?:[^{{}}"]++|{_STRING})*+'
_COMMENTS = re.compile(rf"{_STRING}|(?<!:)//[^\n]*+|/\*.*?(?:\*/|\Z)", re.DOTALL)
_BLOCK = re.compile(rf"(?i:(network|variable|probability))\b({_PLAIN})\{{({_PLAIN}(?:\{{{_PLAIN}\}}{_PLAIN})*+)\}};?")
_TYPE = re.compile(
    rf"{_STRING}|\btype\s++(\w++)\s*+(?:\[\s*+(\d{{1,18}})\s*+\])?\s*+(?:\{{({_PLAIN})\}})?", re.IGNORECASE
)
_PROPERTY = re.compile(r'property\s++(priorly_\w++)\s*+=\s*+"([^"\n]*+)"')
_STATEMENT = re.compile(rf'((?:[^;"]++|{_STRING})*+)(?:;|\Z)')
_KEYWORD = re.compile(r"\s*+(?i:(table|default|property)\b)?")
_WORD = re.compile(r'"([^"\n]*+)"|([^\s,|"]++)')

_NAME_FORM = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
_STATE_FORM = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*|-?[0-9]+|[0-9]+[A-DF-Za-df-z_][A-Za-z0-9_]*")
_RESERVED = {"network", "variable", "probability", "property", "type", "discrete", "default", "table"}

_RowsByLabel = dict[str, int]


def read(text: str) -> Contents:
    if "//" in text or "/*" in text:
        text = without_comments(text, _COMMENTS)
    contents = Contents([], [])
    known_rows: dict[tuple[tuple[str, ...], ...], _RowsByLabel] = {}
    for line, found in blocks(text, _BLOCK, "a network, variable or probability block"):
        kind, head, body = found[1].lower(), found[2].strip(), found[3]
        if kind == "variable":
            contents.nodes.append(_node(line, head.strip('"'), body))
        elif kind == "probability":
            if not (head.startswith("(") and head.endswith(")") and (family := _family(head[1:-1]))):
                raise Fault(line, f"{quoted(head)} names no family. Write it as ( variable | parent, parent ).")
            fill = partial(_table, line_at(line, found, 3), body, known_rows)
            contents.definitions.append(Definition(family[0], line, family[1:], fill))
    return contents


def _words(text: str) -> list[str]:
    """Names with commas between them may hold spaces; others stand in quotes if they do."""
    if '"' in text:
        return [inside or bare for inside, bare in _WORD.findall(text)]
    return [word for part in text.split(",") if (word := part.strip())] if "," in text else text.split()


def _family(head: str) -> list[str]:
    variable, bar, parents = head.partition("|")
    return [variable.strip(), *_words(parents)] if bar and '"' not in head else _words(head)


def _node(line: int, name: str, body: str) -> Node:
    declared = next((found for found in _TYPE.finditer(body) if found[1]), None)
    if declared and declared[1].lower() != "discrete":
        raise unsupported(line, name, declared[1])
    if declared is None or declared[3] is None:
        raise Fault(line, f"{quoted(name)} has no states. Declare them as: type discrete [ 2 ] {{ yes, no }};")
    states = [declared[3].strip().strip('"')] if declared[2] == "1" and "," not in declared[3] else _words(declared[3])
    if declared[2] and int(declared[2]) != len(states):
        raise Fault(line, f"{quoted(name)} declares {declared[2]} states, but lists {len(states)}. Make the two agree.")
    return Node(name, line, tuple(states), dict(_PROPERTY.findall(body)) if "priorly_" in body else {})


def _table(
    line: int, body: str, known_rows: dict[tuple[tuple[str, ...], ...], _RowsByLabel], family: list[Node]
) -> Filled:
    *parents, node = family
    statements = _STATEMENT.findall(body) if '"' in body else body.split(";")
    by_label = known_rows.setdefault(tuple(tuple(parent.states) for parent in parents), {})
    card, count = len(node.states), math.prod(len(parent.states) for parent in parents)

    def line_of(place: int) -> int:
        own = statements[place]
        return line + "".join(statements[:place]).count("\n") + own.count("\n", 0, len(own) - len(own.lstrip()))

    places: dict[int, int] = {}
    rest: dict[str, int] = {}
    texts = []
    for place, statement in enumerate(statements):
        label, _, text = statement.rpartition(")")
        if (row := by_label.get(label)) is None:
            keyword = _KEYWORD.match(statement)
            assert keyword is not None
            if keyword[1] or keyword.end() == len(statement):
                if keyword[1] and keyword[1].lower() != "property":
                    if rest:
                        raise Fault(line_of(place), f"{quoted(node.name)} has a second table or default. Remove one.")
                    rest[keyword[1].lower()], statements[place] = place, statement.replace(keyword[1], "", 1)
                continue
            try:
                row = by_label[label] = _row(label.strip(), parents)
            except ValueError as error:
                raise Fault(line_of(place), f"In the table of {quoted(node.name)}, {error}") from None
        if places.setdefault(row, place) != place:
            raise Fault(line_of(place), f"{quoted(node.name)} has a second row{_given(parents, row)}. Remove one.")
        texts.append(text)

    table = np.empty((count, card))
    if rest:
        ((word, place),) = rest.items()
        words = statements[place].replace(",", " ").split()
        table[:] = listed_table(line_of(place), words, family if word == "table" else [node], True).values.reshape(
            -1, card
        )
    elif len(places) < count:
        absent = _given(parents, next(row for row in range(count) if row not in places))
        raise Fault(line, f"{quoted(node.name)} has no row{absent}. Add it, or a `default` row.")
    if places:
        if (rows := _regular_rows(texts, card)) is None:
            each = zip(places.values(), texts, strict=True)
            rows = np.array(
                [numbers(line_of(at), node.name, text.replace(",", " ").split(), card) for at, text in each]
            )
        table[list(places)] = rows
    return Filled(table.ravel(), lambda row: line_of(places[row] if row in places else next(iter(rest.values()))))


def _regular_rows(texts: list[str], card: int) -> Floats | None:
    """All rows' numbers in one conversion; None where some row has a fault, which is then looked for row by row."""
    words = " ; ".join(texts).replace(",", " ").split()
    if len(words) != len(texts) * (card + 1) - 1:
        return None
    del words[card :: card + 1]
    try:
        return np.array(words, np.float64).reshape(-1, card)
    except ValueError:
        return None


def _row(label: str, parents: list[Node]) -> int:
    if not label.startswith("("):
        raise ValueError("a row starts neither with its parents' states in brackets nor with `table`. Mend it.")
    inside = label[1:].strip()
    states = [inside] if len(parents) == 1 and inside in parents[0].codes else _words(inside)
    if len(states) != len(parents):
        raise ValueError(
            f"the row {quoted(label + ')')} does not name one state for each of {len(parents)} parents. "
            "Mend it, or add the ; that ends the row before."
        )
    row = 0
    for state, parent in zip(states, parents, strict=True):
        if state not in parent.codes:
            raise ValueError(f"{quoted(parent.name)} has no state {quoted(state)}. {suggestion(state, parent.states)}")
        row = row * len(parent.states) + parent.codes[state]
    return row


def _given(parents: list[Node], row: int) -> str:
    return condition([parent.name for parent in parents], [parent.states for parent in parents], row)


def write(network: BayesianNetwork) -> Iterator[str]:
    variables = as_written(network, _NAME_FORM, _STATE_FORM, _RESERVED)
    yield from encoding_comment(network, "//")
    yield "network unknown {\n}"
    for each in variables:
        yield f"variable {each.name} {{\n  type discrete [ {len(each.states)} ] {{ {', '.join(each.states)} }};"
        yield from (f'  property {key} = "{value}";' for key, value in each.properties.items())
        yield "}"
    for each in variables:
        parents = [variables[parent] for parent in each.parents]
        given = f" | {', '.join(parent.name for parent in parents)}" if parents else ""
        yield f"probability ( {each.name}{given} ) {{"
        # The first parent changes fastest, since bnlearn takes rows by position.
        rows = rows_of(each.table.transpose(*range(len(parents) - 1, -1, -1), len(parents)), ", ")
        for states, row in zip(product(*(parent.states for parent in parents[::-1])), rows, strict=True):
            yield f"  ({', '.join(states[::-1])}) {row};" if parents else f"  table {row};"
        yield "}"
