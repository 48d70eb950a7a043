"""Comparing graphs by equivalence class: by what data could tell apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from priorly.base.errors import InputError, quoted
from priorly.networks.graph import Graph

if TYPE_CHECKING:
    from priorly.networks.network import BayesianNetwork

ANY = "*"

Arc = tuple[str, str]
Arcs: TypeAlias = "Iterable[Sequence[str]] | BayesianNetwork"


@dataclass(frozen=True)
class Comparison:
    """`missing` arcs are in the reference alone, `extra` ones in the graph alone, and `turned` ones are in both, but
    their equivalence classes direct them differently. The `distance` (structural Hamming distance) counts all three.
    """

    missing: list[Arc]
    extra: list[Arc]
    turned: list[Arc]

    @property
    def distance(self) -> int:
        return len(self.missing) + len(self.extra) + len(self.turned)


def compare_networks(network: Arcs, reference: Arcs) -> Comparison:
    """How two networks, or lists of arcs, differ. Graphs that state the same independences have distance 0.

    >>> compare_networks([("a", "b"), ("b", "c")], [("c", "b"), ("b", "a")]).distance
    0
    >>> compare_networks([("a", "b"), ("b", "c")], [("a", "b"), ("c", "b"), ("c", "d")])
    Comparison(missing=[('c', 'd')], extra=[], turned=[('a', 'b'), ('b', 'c')])
    """
    ours, theirs = (compelled(_graph_of(arcs)) for arcs in (network, reference))

    def absent(arcs: Iterable[Arc], other: dict[Arc, bool]) -> list[Arc]:
        return [arc for arc in arcs if arc not in other and arc[::-1] not in other]

    extra = absent(ours, theirs)
    same = [
        arc for arc, fixed in ours.items() if theirs.get(arc) is fixed or not (fixed or theirs.get(arc[::-1], True))
    ]
    settled = {*extra, *same}
    return Comparison(absent(theirs, ours), extra, [arc for arc in ours if arc not in settled])


def compelled(graph: Graph) -> dict[Arc, bool]:
    """For each arc, whether every equivalent graph directs it alike (Chickering's labelling)."""
    rank = {variable: place for place, variable in enumerate(graph.order)}
    fixed: dict[int, set[int]] = {}
    for child in graph.order:
        parents = set(graph.parents[child])
        fixed[child] = parents
        if parents:
            last = max(parents, key=rank.__getitem__)
            if fixed[last] <= parents and parents - {last} <= set(graph.parents[last]):
                fixed[child] = fixed[last]
    return {
        (graph.names[parent], name): parent in fixed[child]
        for child, name in enumerate(graph.names)
        for parent in graph.parents[child]
    }


def listed_arcs(arcs: Arcs) -> list[Sequence[str]]:
    """The arcs of a network, or the given ones, checked to be pairs. A number stands for the name that it spells."""
    given = getattr(arcs, "arcs", arcs)
    pairs: list[Any] = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    for arc in pairs:
        if isinstance(arc, str) or not hasattr(arc, "__len__") or len(arc) != 2:
            raise InputError(f"{quoted(arc)} is not an arc. Give a list of (parent, child) pairs.")
    return [(str(parent), str(child)) for parent, child in pairs]


def spelt_out(arcs: Iterable[Sequence[str]], names: Sequence[str]) -> list[Sequence[str]]:
    """The arcs, with * replaced by each other one of `names`, unless it is a name itself."""

    def meant(name: str) -> Sequence[str]:
        return names if name == ANY and ANY not in names else (name,)

    return [
        (a, b) for parent, child in arcs for a in meant(parent) for b in meant(child) if a != b or a == parent == child
    ]


def _graph_of(arcs: Arcs) -> Graph:
    pairs = listed_arcs(arcs)
    return Graph.from_arcs(dict.fromkeys(name for arc in pairs for name in arc), pairs)
