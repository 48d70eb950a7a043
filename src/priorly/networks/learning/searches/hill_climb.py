"""Hill climbing: add, drop or turn the one arc that gains most, until none gains."""

import numpy as np

from priorly.base import progress
from priorly.base.arrays import Array, Floats, Ints
from priorly.base.kernels import inlined, kernel
from priorly.networks.learning.constraints import Parents
from priorly.networks.learning.landscape import Landscape


def hill_climb(landscape: Landscape, start: list[Parents], random: np.random.Generator) -> list[Parents]:
    """Of moves that gain equally, the first is taken: an arc points from the earlier column to the later."""
    size = landscape.variables
    graph = list(start)
    gains, best_gain = np.empty((size, size)), np.empty(size)
    parents, degree = np.zeros((size, size), np.int64), np.zeros(size, np.int64)
    ancestors = np.zeros((size, -(-size // 64)), np.uint64)
    changed = list(range(size))
    with progress.task("Hill climbing") as advance:
        while True:
            for child, scores in zip(changed, landscape.around([(c, graph[c]) for c in changed]), strict=True):
                gains[child] = scores - scores[child]
                best_gain[child] = gains[child].max()
                degree[child] = len(graph[child])
                parents[child, : degree[child]] = graph[child]
            _find_ancestors(parents, degree, ancestors)
            child, other, turn = _best_move(gains, best_gain, parents, degree, ancestors, landscape.tolerance)
            if child < 0:
                return graph
            graph[child] = tuple(sorted({*graph[child]} ^ {other}))
            changed = [child]
            if turn:
                graph[other] = tuple(sorted((*graph[other], child)))
                changed.append(other)
            advance()


@inlined
def _has(sets: Array, owner: int, member: int) -> bool:
    return (sets[owner, member >> 6] >> np.uint64(member & 63)) & np.uint64(1) != 0  # type: ignore[no-any-return]


@kernel
def _find_ancestors(parents: Array, degree: Ints, ancestors: Array) -> None:
    """Fill a bit set for each variable, depth first."""
    size = len(degree)
    visited, path = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for variable in range(size):
        for word in range(ancestors.shape[1]):
            ancestors[variable, word] = 0
    for variable in range(size):
        depth, path[0] = 0, variable
        while depth >= 0:
            child = path[depth]
            if visited[child] == degree[child]:
                depth -= 1
                continue
            parent = parents[child, visited[child]]
            if visited[parent] < degree[parent]:
                depth += 1
                path[depth] = parent
                continue
            for word in range(ancestors.shape[1]):
                ancestors[child, word] |= ancestors[parent, word]
            ancestors[child, parent >> 6] |= np.uint64(1) << np.uint64(parent & 63)
            visited[child] += 1


@kernel
def _best_move(
    gains: Floats, best_gain: Floats, parents: Array, degree: Ints, ancestors: Array, tolerance: float
) -> tuple[int, int, bool]:
    """The child and the parent to add or drop, and whether the dropped arc comes back turned; -1 where none gains."""
    size = len(degree)
    bar, move = tolerance, (-1, -1, False)
    for child in range(size - 1, -1, -1):
        if best_gain[child] > bar:
            for other in range(size):
                if gains[child, other] > bar and not _has(ancestors, other, child):
                    bar, move = gains[child, other] + tolerance, (child, other, False)
    for child in range(size):
        for place in range(degree[child]):
            parent = parents[child, place]
            gain = gains[child, parent] + gains[parent, child]
            if gain > bar:
                another_path = False
                for sibling in range(degree[child]):
                    another_path |= _has(ancestors, parents[child, sibling], parent)
                if not another_path:
                    bar, move = gain + tolerance, (child, parent, True)
    return move
