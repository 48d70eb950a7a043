from functools import cache
from itertools import combinations, permutations

import numpy as np
import pytest

from priorly import InputError
from priorly.networks.graph import Graph
from priorly.networks.learning.constraints import Constraints
from priorly.networks.learning.counting import Counter, Tables
from priorly.networks.learning.landscape import Landscape
from priorly.networks.learning.scores import SCORES, make_score
from priorly.networks.learning.searches import SEARCHES
from tests.networks.learning.samples import draw, random_tables

NAMES = "abcdefgh"


def searched(seed, search, score="bic", variables=6, **demands):
    """The graph found, and a function that scores any family."""
    random = np.random.default_rng(seed)
    sizes, graph, tables = random_tables(random, variables)
    shuffled = random.permutation(variables)
    counter = Counter(draw(random, graph, tables, 3000)[shuffled], sizes[shuffled])
    constraints = Constraints.of(NAMES[:variables], **demands)
    scorer = make_score(score, 3000)
    found = SEARCHES[search](Landscape(counter, scorer, constraints), constraints.required, random)

    @cache
    def family_score(child, parents):
        counts = counter.families([(child, parents)])
        return scorer(Tables(counts, np.array([0, len(counts)]), counter.sizes[[child]]))[0]

    return found, family_score


def total(family_score, graph):
    return sum(family_score(child, tuple(sorted(parents))) for child, parents in enumerate(graph))


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("search", SEARCHES)
def test_no_single_change_improves_the_result(search, score):
    found, family_score = searched(1, search, score)
    for parent, child in permutations(range(6), 2):
        for turn in {False, parent in found[child]}:
            graph = [set(parents) for parents in found]
            graph[child] ^= {parent}
            graph[parent] |= {child} if turn else set()
            try:
                Graph(NAMES[:6], graph)
            except InputError:
                continue
            assert total(family_score, graph) <= total(family_score, found) + 1e-6


def test_the_order_search_reaches_the_optimum_where_hill_climbing_stops_short():
    def optimum(family_score):
        @cache
        def best(members):
            options = [-np.inf if members else 0.0]
            for last in members:
                rest = tuple(member for member in members if member != last)
                own = max(family_score(last, parents) for size in range(4) for parents in combinations(rest, size))
                options.append(best(rest) + own)
            return max(options)

        return best(tuple(range(7)))

    reached = dict.fromkeys(SEARCHES, 0)
    for seed in range(12):
        for search in SEARCHES:
            found, family_score = searched(seed, search, variables=7)
            reached[search] += total(family_score, found) > optimum(family_score) - 1e-6
    assert reached["order"] >= 11
    assert reached["hill-climb"] <= 8


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("search", SEARCHES)
def test_constraints_hold(search, seed):
    required = [("a", "b"), ("b", "c"), ("h", "c")]
    free = Graph(NAMES, searched(seed, search, variables=8)[0]).arcs
    forbidden = [arc for arc in free[::2] if arc not in required]
    found, _ = searched(seed, search, "aic", 8, required=required, forbidden=forbidden, max_parents=2)
    arcs = set(Graph(NAMES, found).arcs)
    assert arcs > set(required)
    assert not arcs & set(forbidden)
    assert max(map(len, found)) == 2


@pytest.mark.parametrize(
    ("demands", "message"),
    [
        ({"required": [("rain", "wet"), ("wet", "rain")]}, "cycle"),
        ({"required": [("rain", "wet")], "forbidden": [("rain", "wet")]}, "both required and forbidden"),
        ({"required": [("rain", "wet")], "max_parents": 0}, "1 required parent"),
        ({"required": [("rian", "wet")]}, "Did you mean 'rain'"),
        ({"forbidden": [("rain", "Wet")]}, "Did you mean 'wet'"),
        ({"max_parents": -1}, "whole number"),
    ],
)
def test_impossible_constraints_are_refused(demands, message):
    with pytest.raises(InputError, match=message):
        Constraints.of(["rain", "wet"], **demands)
