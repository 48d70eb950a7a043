"""Choosing the order in which variables are eliminated, so that the tables along the way stay small."""

import math

import numpy as np

from priorly.base.arrays import Flags, Floats, Ints
from priorly.base.kernels import borrowing_kernel, kernel
from priorly.networks.layout import Layout

MAX_WIDTH = 62
MAX_TRIES = 24

_HOPELESS_CELLS = 1e12
_CELLS_A_TRY = 1500  # For each variable: another try is made only while it costs a small share of the arithmetic.
_FILL, _WEIGHTED_FILL, _SIZE = 0, 1, 2


def find_order(layout: Layout, families: Flags, free: Flags, together: Ints, tries: int) -> Ints:
    """The best of several greedy orders of the `free` variables, which `families` and `together` link."""
    count = int(np.count_nonzero(free))
    best, least = np.flatnonzero(free), math.inf
    for attempt in range(tries):
        order = np.empty(count, np.int64)
        noise = np.zeros(len(free)) if attempt < 3 else np.random.default_rng(attempt).random(len(free))
        rule = (_WEIGHTED_FILL, _FILL, _SIZE)[attempt if attempt < 3 else attempt % 2]
        cells = _greedy(layout.cards, layout.starts, layout.members, families, free, together, rule, noise, order)
        if cells <= least:
            best, least = order, cells
        if least < _CELLS_A_TRY * (count + 20) * (attempt + 1) or (attempt >= 2 and least > _HOPELESS_CELLS):
            break
    return best


# The graph's rows, each with a number for every variable. The fill is the weight of the pairs of its neighbours that
# have no edge; it is kept current edge by edge, so that a hub costs no more than its edges.
_WEIGHT, _LOG_CARD, _AROUND, _LOG_SIZE, _FILLS, _DEGREE, _GONE, _STALE, _SCORE = range(9)
# The links' rows. Edges are a hash set of keys, and each variable's neighbours are a linked list.
_KEY, _NEIGHBOUR, _NEXT, _HEAD, _CHANGED, _TREE = range(6)


@kernel
def _greedy(
    cards: Ints, starts: Ints, members: Ints, families: Flags, free: Flags, together: Ints, rule: int, noise: Floats,
    order: Ints,
) -> float:  # fmt: skip
    """Always eliminate the variable of least score. Fills `order`, and gives the cells of all its tables."""
    count = len(cards)
    room = 64
    while room < count * 2 + 2 or room < len(order) * MAX_WIDTH * 2:
        room *= 2
    graph, links = np.zeros((9, count + 1)), np.empty((6, room), np.int64)
    used = np.zeros(2, np.int64)  # List entries, and changed variables.
    for slot in range(room):
        links[_KEY, slot] = -1
    graph[_SCORE, count] = np.inf  # A stand-in that loses every match of the tournament.
    for variable in range(count):
        links[_HEAD, variable], links[_TREE, variable], links[_TREE, count + variable] = -1, count, variable
        graph[_SCORE, variable] = np.inf
        if free[variable]:
            graph[_WEIGHT, variable] = cards[variable] if rule == _WEIGHTED_FILL else 1
            graph[_LOG_CARD, variable] = graph[_LOG_SIZE, variable] = math.log(cards[variable])
            _touch(graph, links, used, variable)

    fits = _join(graph, links, used, free, together)
    for variable in range(count):
        if families[variable] and fits:
            fits = _join(graph, links, used, free, members[starts[variable] : starts[variable + 1]])

    cells, placed, around = 0.0, 0, np.empty(count, np.int64)
    while fits and placed < len(order):
        _rescore(graph, links, used, rule, noise)
        variable = links[_TREE, 1]
        if graph[_DEGREE, variable] >= MAX_WIDTH:
            break
        width, entry = 0, links[_HEAD, variable]
        while entry >= 0:
            if not graph[_GONE, links[_NEIGHBOUR, entry]]:
                around[width] = links[_NEIGHBOUR, entry]
                width += 1
            entry = links[_NEXT, entry]
        fits = _join(graph, links, used, free, around[:width])
        weight = graph[_WEIGHT, variable]
        for place in range(width):
            other = around[place]
            graph[_AROUND, other] -= weight
            graph[_FILLS, other] -= weight * (graph[_AROUND, other] - graph[_AROUND, variable] + graph[_WEIGHT, other])
            graph[_LOG_SIZE, other] -= graph[_LOG_CARD, variable]
            graph[_DEGREE, other] -= 1
            _touch(graph, links, used, other)
        graph[_GONE, variable] = 1
        _touch(graph, links, used, variable)
        cells += math.exp(graph[_LOG_SIZE, variable])
        order[placed] = variable
        placed += 1
    for variable in range(count):
        if free[variable] and not graph[_GONE, variable]:
            order[placed], cells = variable, np.inf
            placed += 1
    return cells


@borrowing_kernel
def _touch(graph: Floats, links: Ints, used: Ints, variable: int) -> None:
    if not graph[_STALE, variable]:
        graph[_STALE, variable], links[_CHANGED, used[1]] = 1, variable
        used[1] += 1


@borrowing_kernel
def _rescore(graph: Floats, links: Ints, used: Ints, rule: int, noise: Floats) -> None:
    """Bring the changed variables' scores up to date, in a tournament tree whose root is the least."""
    for place in range(used[1]):
        variable = links[_CHANGED, place]
        fill, size = graph[_FILLS, variable], graph[_LOG_SIZE, variable]
        score = (size if fill else 0.0) if rule == _SIZE else fill * (1 + 0.5 * noise[variable]) + size / 64
        graph[_SCORE, variable], graph[_STALE, variable] = np.inf if graph[_GONE, variable] else score, 0
        node = (len(noise) + variable) >> 1
        while node:
            left, right = links[_TREE, 2 * node], links[_TREE, 2 * node + 1]
            links[_TREE, node] = left if graph[_SCORE, left] <= graph[_SCORE, right] else right
            node >>= 1
    used[1] = 0


@borrowing_kernel
def _slot(links: Ints, first: int, second: int) -> int:
    """Where an edge's key stands in the hash set, or the empty place where it would."""
    key = (first << 32) + second if first < second else (second << 32) + first
    slot = ((key * 0x5851F42D4C957F2D) >> 33) & (links.shape[1] - 1)
    while links[_KEY, slot] >= 0 and links[_KEY, slot] != key:
        slot = (slot + 1) & (links.shape[1] - 1)
    return int(slot)


@borrowing_kernel
def _join(graph: Floats, links: Ints, used: Ints, free: Flags, group: Ints) -> bool:
    """Link every pair of a group's free variables. False where the graph has grown too dense to be of use."""
    for place in range(len(group)):
        for before in range(place):
            first, second = group[place], group[before]
            if not (free[first] and free[second]):
                continue
            slot = _slot(links, first, second)
            if links[_KEY, slot] >= 0:
                continue
            if used[0] + 2 > links.shape[1]:
                return False
            if graph[_DEGREE, first] > graph[_DEGREE, second]:
                first, second = second, first
            shared, entry = 0.0, links[_HEAD, first]
            while entry >= 0:
                other = links[_NEIGHBOUR, entry]
                if not graph[_GONE, other] and links[_KEY, _slot(links, other, second)] >= 0:
                    shared += graph[_WEIGHT, other]
                    graph[_FILLS, other] -= graph[_WEIGHT, first] * graph[_WEIGHT, second]
                    _touch(graph, links, used, other)
                entry = links[_NEXT, entry]
            links[_KEY, slot] = (first << 32) + second if first < second else (second << 32) + first
            for _ in range(2):
                graph[_FILLS, first] += graph[_WEIGHT, second] * (graph[_AROUND, first] - shared)
                graph[_AROUND, first] += graph[_WEIGHT, second]
                graph[_LOG_SIZE, first] += graph[_LOG_CARD, second]
                graph[_DEGREE, first] += 1
                links[_NEIGHBOUR, used[0]], links[_NEXT, used[0]] = second, links[_HEAD, first]
                links[_HEAD, first] = used[0]
                used[0] += 1
                _touch(graph, links, used, first)
                first, second = second, first
    return True
