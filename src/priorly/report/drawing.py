"""A diagram as SVG, HTML or DOT. Graphviz places boxes and arcs, and never sees the user's text."""

import re
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from rich.cells import cell_len

from priorly.base.atomic import FilePath
from priorly.base.errors import InputError, counted
from priorly.networks.network import BayesianNetwork
from priorly.report.diagrams import Diagram, Node, posteriors
from priorly.report.rendering import filled, for_notebook, shortened, write_page, write_text

SUFFIXES = (".svg", ".html", ".htm", ".dot", ".gv")
MAX_VARIABLES = 2000
MAX_ARCS = 4000

_MOST_VARIABLES_IN_A_NOTEBOOK = 300
_POINTS_AN_INCH = 72
_HEAD, _LINE, _PADDING, _BAR, _FIGURE, _MARGIN = 24, 16, 8, 44, 44, 12
_LONGEST_NAME, _LONGEST_STATE = 32, 22
_WIDE = 1100
_MANY_ARCS = 500

_lock = threading.Lock()  # Graphviz keeps global state.


class Box(NamedTuple):
    node: Node
    left: float
    top: float
    width: float
    height: float


class Layout(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    paths: list[tuple[str, bool]]  # Each arc's SVG path, and whether it is faint.


def check_suffix(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path} has no suffix of a drawing. End its name in .svg, .html or .dot.")
    return suffix


def write_drawing(diagram: Diagram, path: FilePath, title: str | None = None) -> None:
    suffix = check_suffix(path)
    if suffix == ".svg":
        write_text(path, svg(diagram))
    elif suffix in (".dot", ".gv"):
        write_text(path, dot(diagram))
    else:
        title = title or "Bayesian network"
        body = filled("network.html", title=title, diagram=diagram, drawing=svg(diagram, True), listed=_listed(diagram))
        write_page(path, title, body, wide=True)


def _listed(diagram: Diagram) -> list[tuple[int, Node, list[int]]]:
    """Each variable's place, node and parents, by name: a phone cannot show a large drawing legibly."""
    variables = [(place, node, list[int]()) for place, node in enumerate(diagram.nodes)]
    for parent, child in diagram.arcs:
        variables[child][2].append(parent)
    return sorted(
        variables, key=lambda each: re.sub(r"\d+", lambda digits: digits[0].zfill(9), each[1].name.casefold())
    )


def network_for_notebook(network: BayesianNetwork) -> str | None:
    """None for a network so large that showing it unasked would hold up the notebook."""
    if len(network.variables) > _MOST_VARIABLES_IN_A_NOTEBOOK or len(network.arcs) > _MANY_ARCS:
        return None
    diagram = posteriors(network)
    return for_notebook(filled("network.html", title=None, diagram=diagram, drawing=svg(diagram)))


def dot(diagram: Diagram) -> str:
    """Nodes go by number, and their text is in HTML-like labels, where Graphviz would still expand a backslash."""
    return str(filled("network.dot", diagram=diagram)).replace("\\", "\\\\")


def svg(diagram: Diagram, linked: bool = False) -> Markup:
    sizes = {"head": _HEAD, "line": _LINE, "padding": _PADDING, "bar": _BAR, "figure": _FIGURE}
    longest = {"longest_name": _LONGEST_NAME, "longest_state": _LONGEST_STATE}
    return filled("network.svg", layout=laid_out(diagram), linked=linked, margin=_MARGIN, **sizes, **longest)


def laid_out(diagram: Diagram) -> Layout:
    """In layers from the top down, or from left to right where a flat and wide network gets narrower by it."""
    if len(diagram.nodes) > MAX_VARIABLES or len(diagram.arcs) > MAX_ARCS:
        raise InputError(
            f"A drawing of {counted(len(diagram.nodes), 'variable')} and {counted(len(diagram.arcs), 'arc')} passes "
            f"the limit of {MAX_VARIABLES:,} and {MAX_ARCS:,}. Write a .dot file, and open that in a graph viewer."
        )
    layout = _layers(diagram, "TB")
    if layout.width > max(_WIDE, 2.5 * layout.height):
        return min(layout, _layers(diagram, "LR"), key=lambda each: each.width)
    return layout


def _layers(diagram: Diagram, direction: str) -> Layout:
    from pygraphviz import AGraph

    sizes = list(map(_size, diagram.nodes))
    # On a large graph, polishing the layout would take minutes.
    effort = {"nslimit": 1, "nslimit1": 2, "mclimit": 0.1, "splines": "line"} if len(diagram.arcs) > _MANY_ARCS else {}
    with _lock, AGraph(directed=True, rankdir=direction, nodesep=0.22, ranksep=0.6, **effort) as graph:
        graph.node_attr.update(shape="box", label="", fixedsize="true")
        for place, (across, down) in enumerate(sizes):
            graph.add_node(place, width=across / _POINTS_AN_INCH, height=down / _POINTS_AN_INCH)
        for arc in diagram.arcs:
            graph.add_edge(*arc, weight=1 if diagram.is_faint(arc) else 4)
        graph.layout("dot")
        centres = _points(" ".join(graph.get_node(place).attr["pos"] for place in range(len(sizes))))
        routes = [graph.get_edge(*arc).attr["pos"] for arc in diagram.arcs]
        _, _, width, height = map(float, graph.graph_attr["bb"].split(","))
    boxes = [
        Box(node, round(x - across / 2), round(height - y - down / 2), across, down)
        for node, (x, y), (across, down) in zip(diagram.nodes, centres, sizes, strict=True)
    ]
    paths = [(_path(route, height), diagram.is_faint(arc)) for arc, route in zip(diagram.arcs, routes, strict=True)]
    return Layout(round(width), round(height), boxes, paths)


def _points(text: str) -> list[list[float]]:
    points: list[list[float]] = np.array([point.split(",") for point in text.split()], np.float64).tolist()
    return points


def _path(route: str, height: float) -> str:
    """From Graphviz's spline: the arrow's tip, then the start and the control points, with y upward."""
    tip, start, *controls = (f"{x:.1f} {height - y:.1f}" for x, y in _points(route.removeprefix("e,")))
    return f"M{start}C{' '.join(controls)}L{tip}"


def _size(node: Node) -> tuple[int, int]:
    states = [_width(shortened(state, _LONGEST_STATE), 11) + _BAR + _FIGURE + 6 for state, _ in node.bars]
    remarks = [_width(shortened(text, _LONGEST_NAME), 11) for text in (node.evidence, node.note) if text]
    width = max(_width(shortened(node.name, _LONGEST_NAME), 13), *states, *remarks, 48)
    return round(width) + 2 * _PADDING, _HEAD + _LINE * (len(states) + len(remarks)) + 7


def _width(text: str, size: float) -> float:
    """The reader's font is not known, so this errs on the wide side."""
    return size * sum(
        1.02 if cell_len(each) > 1 or each in "MWmw%@…" else 0.76 if each.isupper() else 0.62 for each in text
    )
