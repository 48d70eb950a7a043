from collections import defaultdict
from itertools import combinations, permutations

from priorly.networks.graph import Graph
from priorly.networks.learning.comparison import compare_networks, compelled


def equivalence_classes(names):
    """All graphs, grouped by skeleton and unshielded colliders."""
    graphs = {
        frozenset(arcs)
        for order in permutations(names)
        for size in range(7)
        for arcs in combinations(combinations(order, 2), size)
    }
    classes = defaultdict(list)
    for arcs in graphs:
        skeleton = frozenset(map(frozenset, arcs))
        colliders = {(a, c, b) for a, c in arcs for b, d in arcs if c == d and a < b and {a, b} not in skeleton}
        classes[skeleton, frozenset(colliders)].append(sorted(arcs))
    return list(classes.values())


def test_an_arc_is_compelled_where_all_equivalent_graphs_share_it():
    classes = equivalence_classes("abcd")
    assert len(classes) == 185
    for graphs in classes:
        for arcs in graphs:
            expected = {arc: all(arc in other for other in graphs) for arc in arcs}
            assert compelled(Graph.from_arcs("abcd", arcs)) == expected


def test_the_distance_is_symmetric_and_zero_only_within_a_class():
    classes = equivalence_classes("abcd")
    assert all(compare_networks(graphs[0], graphs[-1]).distance == 0 for graphs in classes)
    for first, second in combinations([graphs[0] for graphs in classes[::3]], 2):
        assert compare_networks(first, second).distance == compare_networks(second, first).distance > 0
