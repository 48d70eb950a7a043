"""Choosing the shapes of the context trees."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from priorly.base.arrays import Array, Bytes, Codes, Floats, Ints
from priorly.base.kernels import inlined, summing_kernel
from priorly.base.threads import map_threads
from priorly.classifiers.auto.grid import SLOTS, Grid, lots
from priorly.classifiers.auto.trees import TREES_A_ROUND, Trees, strangers

# The trees are held to this many counts, by stopping their growth.
CELL_BUDGET = 1 << 22

_DEEPEST = 40
_FEW_ROWS = 2000
# A growing node. Its rows are a run of `rows`. _SPENT has a bit for each of 64 columns that is constant there.
_COLUMN, _MASK, _LEFT, _START, _STOP, _DEPTH, _SPENT = range(7)


def grown_trees(grid: Grid, slots: Bytes, labels: Codes, weights: Floats, classes: int) -> Trees:
    """Trees that split by Gini impurity on the best of d^0.7 random columns, each on three quarters of the rows."""
    rounds, row_lots, tries = 8 if len(labels) <= _FEW_ROWS else 4, lots(slots), round(len(grid) ** 0.7)
    most = max(3, min(2 * len(labels), CELL_BUDGET // (rounds * TREES_A_ROUND * classes)))

    def grow_round(turn: int) -> list[Ints]:
        kept_from, trees = strangers(row_lots, turn), []
        for tree in range(TREES_A_ROUND):
            rows, nodes = np.flatnonzero(kept_from != tree).astype(np.uint32), np.empty((most, 7), np.int64)
            seed = turn * TREES_A_ROUND + tree
            size = _grow(slots, len(grid.bins), labels, weights, classes, rows, tries, seed, nodes)
            trees.append(nodes[:size, :3].copy())
        return trees

    trees = [tree for some in map_threads(grow_round, range(rounds)) for tree in some]
    sizes = np.array([len(tree) for tree in trees])
    columns, masks, left = np.concatenate(trees).T
    left = left + np.repeat(np.cumsum(sizes) - sizes, sizes)
    return Trees(grid, sizes, columns.astype(np.int32), masks.copy(), left.astype(np.int32), classes)


@inlined
def _next(state: int) -> int:
    return state * 6364136223846793005 + 1442695040888963407


@summing_kernel
def _grow(
    slots: Bytes, numbers: int, labels: Codes, weights: Floats, classes: int, rows: Array, tries: int,
    state: int, nodes: Ints,
) -> int:  # fmt: skip
    """Fill `nodes` level by level, and return how many there are. Within a node, only its own classes are numbered."""
    counts, mass, rates = np.zeros((SLOTS, classes)), np.zeros(SLOTS), np.zeros(SLOTS)
    whole, below, row_weights = np.zeros(classes), np.zeros(classes), np.zeros(len(rows))
    local, present = np.empty(classes, np.uint32), np.empty(SLOTS + 1, np.uint32)
    candidates, row_labels = np.empty(len(slots), np.uint32), np.empty(len(rows), np.uint32)
    for column in range(len(slots)):
        candidates[column] = column
    nodes[0, _START], nodes[0, _STOP], nodes[0, _DEPTH], nodes[0, _SPENT] = 0, len(rows), 0, 0
    node, size = -1, 1
    while node + 1 < size:
        node += 1
        start, stop = np.uint64(nodes[node, _START]), np.uint64(nodes[node, _STOP])
        nodes[node, _COLUMN], nodes[node, _MASK], nodes[node, _LEFT] = 0, 0, node
        for label in range(classes):
            below[label] = 0.0
        for place in range(start, stop):
            below[np.uint32(labels[rows[place]])] += weights[rows[place]]
        kinds, total = 0, 0.0
        for label in range(classes):
            local[label], whole[kinds] = kinds, below[label]
            kinds, total = kinds + (below[label] > 0), total + below[label]
        if kinds < 2 or size + 2 > len(nodes) or nodes[node, _DEPTH] == _DEEPEST:
            continue
        for place in range(start, stop):
            row_labels[place], row_weights[place] = local[np.uint32(labels[rows[place]])], weights[rows[place]]

        best, tried = 0.0, 0
        for turn in range(len(slots)):
            state = _next(state)
            pick = turn + np.int64((state >> 33 & 0x7FFFFFFF) * (len(slots) - turn) >> 31)
            column = candidates[pick]
            candidates[pick], candidates[turn] = candidates[turn], column
            if column < 64 and nodes[node, _SPENT] >> column & 1:
                continue
            asked, occupied, used = slots[column], 0, 0
            for place in range(start, stop):
                slot = asked[rows[place]]
                counts[slot, row_labels[place]] += row_weights[place]
                occupied |= 1 << slot
            while occupied:
                present[used], occupied, used = trailing_zeros(occupied), occupied & (occupied - 1), used + 1
            if used == 1 and column < 64:
                nodes[node, _SPENT] |= 1 << column
            # Categories are ordered by their share of one class, drawn by its weight. A gap goes first or last.
            state = _next(state)
            draw, drawn = (state >> 33 & 0x7FFFFFFF) / 2**31 * total, 0
            while drawn < kinds - 1 and draw >= whole[drawn]:
                draw, drawn = draw - whole[drawn], drawn + 1
            for index in range(used):
                value, weight = present[index], 0.0
                for label in range(kinds):
                    weight += counts[value, label]
                rate = counts[value, drawn] / weight if column >= numbers else value or SLOTS * (state >> 32 & 1)
                mass[value], at = weight, index
                while at and rates[at - 1] > rate:
                    rates[at], present[at], at = rates[at - 1], present[at - 1], at - 1
                rates[at], present[at] = rate, value

            for label in range(kinds):
                below[label] = 0.0
            cut, weight, lighter = -1, 0.0, False
            for index in range(used - 1):
                value, squares, others = present[index], 0.0, 0.0
                weight += mass[value]
                for label in range(kinds):
                    below[label] += counts[value, label]
                    squares += below[label] * below[label]
                    others += (whole[label] - below[label]) * (whole[label] - below[label])
                purity = squares / weight + others / (total - weight)
                if purity > best * (1 + 1e-10):
                    best, cut, lighter = purity, index, weight < total / 2
            if cut >= 0:
                # A slot that no row here has goes with its neighbours, or else to the heavier side.
                low, high, mask = np.int64(present[cut]), np.int64(present[cut + 1]), -np.int64(lighter)
                if column < numbers:
                    mask = (-2 << ((low + high - 1) >> 1)) | lighter if low and high else -np.int64(low == 0)
                for index in range(used):
                    bit = 1 << np.int64(present[index])
                    mask = mask | bit if index > cut else mask & ~bit
                nodes[node, _COLUMN], nodes[node, _MASK], nodes[node, _LEFT] = column, mask, size
            for index in range(used):
                for label in range(kinds):
                    counts[present[index], label] = 0.0
            tried += used > 1
            if tried == tries:
                break

        if nodes[node, _LEFT] == size:
            middle, asked, mask = start, slots[nodes[node, _COLUMN]], nodes[node, _MASK]
            for place in range(start, stop):
                row = rows[place]
                rows[place], rows[middle] = rows[middle], row
                middle += np.uint64(~mask >> asked[row] & 1)
            nodes[size, _START], nodes[size, _STOP] = start, middle
            nodes[size + 1, _START], nodes[size + 1, _STOP] = middle, stop
            nodes[size, _DEPTH] = nodes[size + 1, _DEPTH] = nodes[node, _DEPTH] + 1
            nodes[size, _SPENT] = nodes[size + 1, _SPENT] = nodes[node, _SPENT]
            size += 2
    return size
