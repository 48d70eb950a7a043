"""GeNIe's XDSL.

In GeNIe's tables the last parent changes fastest; pyAgrum reads and writes the same format with the first parent
fastest. Files that pyAgrum wrote say so, and are read its way. Files written here hold the parents a second time, in
reverse, inside a processing instruction: XML parsers skip that up to its `?>`, but pyAgrum's stops skipping at the
first `>`, and takes the first list of parents that it meets. So both tools find the right tables.
"""

import re
from collections.abc import Iterator
from functools import partial
from html import escape

import numpy as np

from priorly.base.errors import quoted, suggestion
from priorly.networks.formats.elements import Element
from priorly.networks.formats.labels import IDENTIFIER, as_written, rows_of
from priorly.networks.formats.nodes import Contents, Definition, Fault, Filled, Node, listed_table, unsupported
from priorly.networks.layout import table_cells
from priorly.networks.network import BayesianNetwork

_STATE_FORM = re.compile(r"[^\W\d_]\w*|[0-9]+")


def read(root: Element) -> Contents:
    contents = Contents([], [])
    sketch = next((genie for each in root.all("extensions") for genie in each.all("genie")), root)
    tool = sketch.attributes.get("app", "").lower()
    for node in root.one("nodes").children:
        name = node.attributes.get("id", "")
        if node.tag not in ("cpt", "deterministic"):
            raise unsupported(node.line, name, {"equation": "continuous", "mau": "utility"}.get(node.tag, node.tag))
        if "dynamic" in node.attributes:
            raise unsupported(node.line, name, "temporal")
        states = [state.attributes.get("id", "") for state in node.all("state")]
        properties = {each.attributes.get("id", ""): each.text for each in node.all("property")}
        contents.nodes.append(Node(name, node.line, states, properties))
        parents = [parent for each in node.all("parents") for parent in each.text.split()]
        table = node.one("probabilities" if node.tag == "cpt" else "resultingstates")
        fill = partial(listed_table if node.tag == "cpt" else _outcomes, table.line, table.text.split())
        contents.definitions.append(Definition(name, node.line, parents[::-1] if "agrum" in tool else parents, fill))
    if tool == "priorly":  # The tables had to be written parents first, but the drawing keeps the user's order.
        places = {node.attributes.get("id"): place for place, node in enumerate(sketch.children)}
        contents.nodes.sort(key=lambda node: places.get(node.name, len(places)))
    return contents


def _outcomes(line: int, states: list[str], family: list[Node]) -> Filled:
    """A deterministic node's table, from its state in each row."""
    node = family[-1]
    rows = table_cells(node.name, [len(parent.states) for parent in family[:-1]])
    if len(states) != rows:
        raise Fault(
            line, f"{quoted(node.name)} needs {rows:,} resulting states, but has {len(states):,}. Mend the list."
        )
    if (stranger := next((state for state in states if state not in node.codes), None)) is not None:
        raise Fault(line, f"{quoted(node.name)} has no state {quoted(stranger)}. {suggestion(stranger, node.states)}")
    table = np.zeros((rows, len(node.states)))
    table[np.arange(rows), [node.codes[state] for state in states]] = 1
    return Filled(table.ravel())


def write(network: BayesianNetwork) -> Iterator[str]:
    variables = as_written(network, IDENTIFIER, _STATE_FORM)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<smile version="1.0" id="network" numsamples="10000">\n  <nodes>'
    for each in (variables[variable] for variable in network.graph.order):  # GeNIe wants parents first.
        yield f'    <cpt id="{each.name}">'
        yield from (f'      <state id="{state}" />' for state in each.states)
        parents = [variables[parent].name for parent in each.parents]
        if len(parents) > 1:
            yield f"      <?pyagrum ><parents>{' '.join(parents[::-1])}</parents><?end ?>"
        if parents:
            yield f"      <parents>{' '.join(parents)}</parents>"
        yield f"      <probabilities>{' '.join(rows_of(each.table))}</probabilities>"
        yield from (f'      <property id="{key}">{escape(value)}</property>' for key, value in each.properties.items())
        yield "    </cpt>"
    yield '  </nodes>\n  <extensions>\n    <genie version="1.0" app="priorly" name="network">'
    for each, (left, top) in zip(variables, _places(network), strict=True):
        yield f'      <node id="{each.name}">\n        <name>{escape(each.label)}</name>'
        yield '        <interior color="e5f6f7" />\n        <outline color="000080" />'
        yield '        <font color="000000" name="Arial" size="8" />'
        yield f"        <position>{left} {top} {left + 100} {top + 40}</position>\n      </node>"
    yield "    </genie>\n  </extensions>\n</smile>"


def _places(network: BayesianNetwork) -> list[tuple[int, int]]:
    """Each variable a row below its lowest parent, so that GeNIe does not pile them up."""
    depths, widths = [0] * len(network.graph.names), [0] * len(network.graph.names)
    for variable in network.graph.order:
        depths[variable] = max((depths[parent] + 1 for parent in network.graph.parents[variable]), default=0)
    places = []
    for depth in depths:
        places.append((20 + 130 * widths[depth], 20 + 90 * depth))
        widths[depth] += 1
    return places
