"""Hugin's NET language. Its tables are weights, which need not sum to 1."""

import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from priorly.base.errors import quoted
from priorly.networks.formats.labels import IDENTIFIER, PREFIX, as_written, encoding_comment, rows_of
from priorly.networks.formats.nodes import Contents, Definition, Fault, Filled, Node, listed_table, unsupported
from priorly.networks.formats.scanning import blocks, line_at, without_comments
from priorly.networks.network import BayesianNetwork

OPENING = re.compile(r"(?:\s++|%[^\n]*+)*+(?:net|class|node|discrete|continuous|decision|utility|potential)\b")

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_COMMENTS = re.compile(rf"{_STRING}?|%[^\n]*+")
_VALUE = rf'(?:[^;{{}}"]++|{_STRING})*+'
_ATTRIBUTE = re.compile(rf"(\w++)\s*+=\s*+({_VALUE})(?:;|\Z)")
_BLOCK = re.compile(
    rf"class\s++\w++\s*+\{{|\}}|\w++\s*+=\s*+{_VALUE};"
    rf'|(?P<head>\w[^{{}}"]*+)\{{(?P<body>(?:[^{{}}"]++|{_STRING})*+)\}}'
)
_POTENTIAL = re.compile(r"potential\s*+\(\s*+([^\s|()]++)\s*+(?:\|([^|()]*+))?\)\s*+")
_ITEM = re.compile(rf'({_STRING})|([^\s(),"]++)')

_STATE_FORM = re.compile(r'(?!.*(?:["\\{};%]|  ))[!-~](?:[ -~]*[!-~])?')  # Other tools' readers trip over these signs.
_RESERVED = {
    "net", "class", "node", "discrete", "continuous", "decision", "utility", "function", "instance", "temporal",
    "potential", "data", "states", "experience", "fading",
}  # fmt: skip


def read(text: str) -> Contents:
    contents = Contents([], [])
    text = without_comments(text, _COMMENTS) if "%" in text else text
    for line, found in blocks(text, _BLOCK, "a net, node or potential block"):
        if found["head"] is None or (words := found["head"].split()) == ["net"]:
            continue
        attributes = _attributes(line_at(line, found, "body"), found["body"])
        if potential := _POTENTIAL.fullmatch(found["head"]):
            fill = partial(_table, attributes)
            contents.definitions.append(Definition(potential[1], line, (potential[2] or "").split(), fill))
        elif words[:-1] in (["node"], ["discrete", "node"]):
            contents.nodes.append(_node(line, words[-1], {key: value for key, (_, value) in attributes.items()}))
        elif kinds := [word for word in words[:2] if word in _RESERVED - {"discrete", "node", "potential", "net"}]:
            raise unsupported(
                line, words[1].rstrip(":") if kinds == ["instance"] and words[1:] else words[-1], kinds[0]
            )
        else:
            raise Fault(
                line,
                f"{quoted(found['head'].strip())} is neither `node name` nor `potential (name | parents)`. Mend it.",
            )
    return contents


def _attributes(line: int, body: str) -> dict[str, tuple[int, str]]:
    try:
        return {found[1]: (line + at - 1, found[2]) for at, found in blocks(body, _ATTRIBUTE, "`name = value;`")}
    except Fault as fault:
        raise Fault(line + fault.line - 1, str(fault)) from None


def _items(value: str) -> list[str]:
    return [re.sub(r'\\(["\\])', r"\1", string[1:-1]) if string else bare for string, bare in _ITEM.findall(value)]


def _node(line: int, name: str, attributes: dict[str, str]) -> Node:
    states, values = _items(attributes.get("states", "")), _items(attributes.get("state_values", ""))
    subtype = attributes.get("subtype", "").strip()
    if not any(states):  # Numbered, interval and Boolean nodes need no labels.
        if subtype == "boolean":
            states = ["false", "true"]
        elif values:
            states = [f"{low} - {high}" for low, high in pairwise(values)] if subtype == "interval" else values
        else:
            states = [str(place) for place in range(len(states))]
    return Node(
        name, line, states, {key: "".join(_items(own)) for key, own in attributes.items() if key.startswith(PREFIX)}
    )


def _table(attributes: dict[str, tuple[int, str]], family: list[Node]) -> Filled:
    if "data" not in attributes:
        if "model_data" in attributes:
            raise unsupported(attributes["model_data"][0], family[-1].name, "formula")
        return Filled(np.ones(math.prod(len(node.states) for node in family)))
    line, data = attributes["data"]
    return listed_table(line, data.replace("(", " ").replace(")", " ").replace(",", " ").split(), family)


def write(network: BayesianNetwork) -> Iterator[str]:
    variables = as_written(network, IDENTIFIER, _STATE_FORM, _RESERVED)
    yield from encoding_comment(network, "%")
    yield "net\n{\n}"
    for each in variables:
        states = " ".join(f'"{state}"' for state in each.states)
        yield f"node {each.name}\n{{\n  states = ( {states} );"
        if each.label != each.name:
            yield '  label = "{}";'.format(re.sub(r'["\\{}]', "_", each.label))
        yield from (f'  {key} = "{value}";' for key, value in each.properties.items())
        yield "}"
    for each in variables:
        given = f" | {' '.join(variables[parent].name for parent in each.parents)}" if each.parents else ""
        groups = [f"({row})" if each.parents else f"( {row} )" for row in rows_of(each.table)]
        for card in each.table.shape[-2::-1]:
            groups = [f"({''.join(groups[start : start + card])})" for start in range(0, len(groups), card)]
        yield f"potential ( {each.name}{given} )\n{{\n  data = {groups[0]}{' ' if each.parents else ''};\n}}"
