"""Small networks, and the truth about them by enumeration."""

import numpy as np

from priorly.networks.network import BayesianNetwork


def random_network(seed, size=7, zeros=0.25, most_parents=3):
    """Variables are declared in another order than the arcs run, and a few have one state."""
    generator = np.random.default_rng(seed)
    names = [f"v{number}" for number in generator.permutation(size)]
    cards = dict(zip(names, generator.choice([1, 2, 3, 4], size, p=[0.08, 0.52, 0.3, 0.1]), strict=True))
    parents, tables = {}, {}
    for place, name in enumerate(names):
        count = generator.integers(min(place, most_parents) + 1)
        parents[name] = [names[parent] for parent in generator.permutation(place)[:count]]
        table = generator.random([cards[member] for member in (*parents[name], name)]) + 0.05
        if generator.random() < 0.6:
            table *= (generator.random(table.shape) >= zeros) | (table == table.max(axis=-1, keepdims=True))
        tables[name] = table / table.sum(axis=-1, keepdims=True)
    states = {name: [f"s{code}" for code in range(cards[name])] for name in sorted(names)}
    return BayesianNetwork.from_tables(states, parents, tables)


def random_evidence(net, seed, soft=0.15):
    generator, evidence = np.random.default_rng(seed), {}
    for name in net.variables:
        states, chance = net.states(name), generator.random()
        if chance < 0.3:
            evidence[name] = states[generator.integers(len(states))]
        elif chance < 0.3 + soft:
            weights = generator.permutation([3.0, *generator.choice([0, 0.2, 0.7], len(states) - 1)])
            evidence[name] = dict(zip(states, weights, strict=True))
    return evidence


def joint(net, evidence=None):
    """P(all variables, evidence), with an axis for each variable."""
    names, operands = net.variables, []
    for name in names:
        operands += [net.cpt(name), [names.index(member) for member in (*net.parents(name), name)]]
    for name, value in (evidence or {}).items():
        weights = value if isinstance(value, dict) else {value: 1.0}
        operands += [np.array([weights.get(state, 0.0) for state in net.states(name)]), [names.index(name)]]
    return np.einsum(*operands, range(len(names)))


def posterior(net, names, evidence=None):
    table = np.einsum(joint(net, evidence), range(len(net.variables)), [net.variables.index(name) for name in names])
    return table / table.sum()


def binary(parents, tables):
    return BayesianNetwork.from_tables({name: ["0", "1"] for name in tables}, parents, tables)


def copy_network():
    return binary({"B": ["A"], "C": ["B"]}, {"A": [0.7, 0.3], "B": np.eye(2), "C": [[0.9, 0.1], [0.2, 0.8]]})


def grid(side):
    generator, parents, tables = np.random.default_rng(0), {}, {}
    for row, column in np.ndindex(side, side):
        name = f"g{row}_{column}"
        parents[name] = [f"g{up}_{left}" for up, left in ((row - 1, column), (row, column - 1)) if min(up, left) >= 0]
        tables[name] = generator.dirichlet([4, 4], [2] * len(parents[name]))
    return binary(parents, tables)


def agrum_table(peer, family):
    """A pyAgrum network's table, with the axes in the order of `family`."""
    table = peer.cpt(family[-1])
    return table.toarray().transpose([table.names[::-1].index(name) for name in family])
