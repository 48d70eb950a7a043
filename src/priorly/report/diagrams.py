"""What a drawing shows of a network, or of a classifier's structure."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from priorly.base.errors import InputError, notify
from priorly.data.levels import spelling
from priorly.networks.network import BayesianNetwork, Given

if TYPE_CHECKING:
    from priorly.classifiers.classifier import Classifier
    from priorly.classifiers.conversion import NetworkClassifier

MOST_STATES = 8


class Node(NamedTuple):
    name: str
    bars: list[tuple[str, float]]
    evidence: str = ""  # What was given, in words.
    note: str = ""
    is_class: bool = False


class Diagram(NamedTuple):
    nodes: list[Node]
    arcs: list[tuple[int, int]]
    sampled: bool = False

    def is_faint(self, arc: tuple[int, int]) -> bool:
        """A class points to every column, which would hide the arcs that tell something."""
        return self.nodes[arc[0]].is_class and len(self.arcs) >= len(self.nodes)


def posteriors(network: BayesianNetwork, evidence: Given = None, target: str | None = None) -> Diagram:
    from priorly.networks.inference.exact import TooLarge

    try:
        marginals, sampled = network.marginals(evidence), False
    except TooLarge:
        notify("The network is too entangled for exact posteriors, so the bars are estimated from samples.")
        marginals, sampled = network.marginals(evidence, "weighting"), True
    given = evidence or {}
    nodes = [
        Node(name, _bars(shares), _told(given.get(name)), is_class=name == target) for name, shares in marginals.items()
    ]
    return Diagram(
        nodes, [(parent, child) for child, family in enumerate(network.graph.parents) for parent in family], sampled
    )


def structure(model: "Classifier") -> Diagram:
    """The class and the columns, each with its kind."""
    from priorly.distributions.dependence.discrete import TreeFactor

    _drawable(model)
    nodes = [Node(model.target_ or "label", [], note="the class", is_class=True)]
    nodes += [Node(name, [], note=kind) for name, kind in model.kinds_.items() if kind != "ignore"]
    places = {node.name: place for place, node in enumerate(nodes)}
    arcs = [(0, place) for place in range(1, len(nodes))]
    for factor in model._learned().factors:
        if isinstance(factor, TreeFactor):
            arcs += [(places[each.parent], places[each.name]) for each in factor.conditionals() if each.parent]
    return Diagram(nodes, arcs)


def of_classifier(model: "Classifier", evidence: Given = None) -> Diagram:
    """With posterior bars where the model is a network, and else its bare structure."""
    bare = structure(model)
    if not evidence and any(node.note not in ("categorical", "binned") for node in bare.nodes[1:]):
        return bare
    network = as_network(model)
    return posteriors(network, evidence, network.variables[0])


def as_network(model: "Classifier") -> BayesianNetwork:
    return _drawable(model).to_network()


def _drawable(model: "Classifier") -> "NetworkClassifier":
    from priorly.classifiers.conversion import NetworkClassifier

    if not isinstance(model, NetworkClassifier):
        raise InputError(
            f"{type(model).__name__} mixes many structures, so there is no one graph to draw. "
            "Draw a TAN, SPODE or NaiveBayes, or see this model's report: priorly show MODEL --report FILE.html"
        )
    return model


def _bars(shares: Mapping[Any, float]) -> list[tuple[str, float]]:
    bars = [(str(state), share) for state, share in shares.items()]
    if len(bars) <= MOST_STATES:
        return bars
    likeliest = np.argsort([-share for _, share in bars], kind="stable").tolist()
    kept, rest = sorted(likeliest[: MOST_STATES - 1]), likeliest[MOST_STATES - 1 :]
    return [*(bars[place] for place in kept), (f"({len(rest):,} others)", sum(bars[place][1] for place in rest))]


def _told(given: Any) -> str:
    if isinstance(given, Mapping) or np.ndim(given):
        return "soft evidence"
    return f"given: {given}" if spelling(given) else ""
