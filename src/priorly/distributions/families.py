"""Counting and scoring a column given its parents and the class.

Codes have the shape (columns, rows), with -1 for a missing cell. Every other code lies below its column's size, and
every label below the number of classes: the kernels rely on it.
"""

import math
from collections.abc import Sequence

import numpy as np

from priorly.base.archive import require
from priorly.base.arrays import Array, Codes, Floats, Ints
from priorly.base.kernels import inlined, kernel
from priorly.base.threads import map_blocks

NO_COLUMN = -1

_TILE = 512
_LOOKUPS_A_THREAD = 100_000
_FEW_CLASSES = 8


class Families:
    """Where the tables of some families lie in one flat array of shape (cells, classes).

    A family lists a column's parents and then the column itself, which varies fastest. Its table ends in one gap
    cell, which stands for the rows in which any of its columns is missing.

    >>> families = Families([[0], [0, 1]], sizes=[2, 3])
    >>> counts = families.count(np.int32([[0, 1, 1], [2, 0, -1]]), np.int32([0, 0, 0]), None, np.zeros((10, 1)))
    >>> families.table(counts, 1)[..., 0].tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """

    def __init__(self, members: Sequence[Sequence[int]] | Ints, sizes: Sequence[int] | Ints) -> None:
        if not isinstance(members, np.ndarray):
            width = max(map(len, members), default=1)
            padded = [[NO_COLUMN] * (width - len(family)) + list(family) for family in members]
            members = np.array(padded, np.int64).reshape(-1, width)
        self.members: Ints = np.ascontiguousarray(members, np.int64)
        self.sizes: Ints = np.array(sizes, np.int64)
        require(((self.members >= NO_COLUMN) & (self.members < len(self.sizes))).all(), "family")
        self.shapes: Ints = np.append(self.sizes, 1)[self.members]
        self.starts: Ints = np.concatenate([[0], np.cumsum(self.shapes.prod(axis=1) + 1)])
        self.gaps: Ints = self.starts[1:] - 1
        self.cells = int(self.starts[-1])

    def __len__(self) -> int:
        return len(self.members)

    def table(self, flat: Array, family: int) -> Array:
        """A view of one family's table, with the axes: its parents, its column, the class."""
        shape = self.shapes[family, self.members[family] != NO_COLUMN]
        return flat[self.starts[family] : self.gaps[family]].reshape(*shape, flat.shape[1])

    def locate(self, codes: Codes) -> Ints:
        """The cell of each family and row."""
        cells = np.empty((len(self), codes.shape[1]), np.int64)
        _locate_all(self._checked(codes), self.members, self.shapes, self.starts, cells)
        return cells

    def count(self, codes: Codes, labels: Codes, weights: Floats | None, counts: Floats) -> Floats:
        """Add the rows to `counts`, which is returned. Gap cells stay at zero."""
        codes, rows = self._checked(codes, counts), len(labels)
        shares = np.ones(rows) if weights is None else weights
        require(codes.shape[1] == len(shares) == rows, "number of rows")

        def count_some(first: int, last: int) -> None:
            members, shapes, starts = self.members[first:last], self.shapes[first:last], self.starts[first : last + 1]
            _count(codes, labels, shares, members, shapes, starts, counts)

        map_blocks(count_some, len(self), _LOOKUPS_A_THREAD // max(rows, 1) + 1)
        return counts

    def score(self, codes: Codes, tables: Floats, out: Floats, groups: Ints | None = None) -> Floats:
        """Add each row's cells of `tables` to `out`, of shape (rows, classes), which is returned.

        With `groups`, families groups[g] to groups[g + 1] are summed apart, and the shape is (groups, rows, classes).
        """
        codes, rows = self._checked(codes, tables), codes.shape[1]
        sums, bounds = (out[None], np.array([0, len(self)])) if groups is None else (out, groups)
        require(sums.shape == (len(bounds) - 1, rows, tables.shape[1]) and sums.flags.c_contiguous, "scores")
        map_blocks(
            lambda start, stop: _score(
                codes, self.members, self.shapes, self.starts, bounds, tables, sums, start, stop
            ),
            rows,
            _LOOKUPS_A_THREAD // max(len(self), 1) + 1,
        )
        return out

    def conditionals(self, counts: Floats, alpha: float) -> Floats:
        """P(column | parents, class) = (count + alpha) / (the context's count + alpha V), and 1 in the gap cells."""
        tables = np.empty_like(counts)
        _normalise(counts, self.shapes, self.starts, float(alpha), tables)
        return tables

    def mutual_information(self, counts: Floats) -> Floats:
        """I(column; its parents | class) of each family, in nats and unsmoothed."""
        information = np.zeros(len(self))
        _inform(counts, self.shapes, self.starts, information)
        return information

    def _checked(self, codes: Codes, flat: Floats | None = None) -> Codes:
        require(len(codes) == len(self.sizes), "number of columns")
        require(flat is None or (len(flat) == self.cells and flat.flags.c_contiguous), "tables")
        return np.ascontiguousarray(codes, np.int32)


@inlined
def _locate(codes: Codes, members: Ints, shapes: Ints, starts: Ints, family: int, first: int, cells: Array) -> None:
    """Fill `cells` with the places, within one family's table, of the rows from `first` on."""
    gap = np.uint32(starts[family + 1] - starts[family] - 1)
    for row in range(len(cells)):
        cells[row] = 0
    for place in range(members.shape[1]):
        if members[family, place] != NO_COLUMN:
            column, size = codes[members[family, place], first:], np.int32(shapes[family, place])
            for row in range(len(cells)):
                cell = np.int32(cells[row])
                cells[row] = np.int32(cell * size + column[row]) if (cell | column[row]) >= 0 else np.int32(-1)
    for row in range(len(cells)):
        cells[row] = min(cells[row], gap)


@kernel
def _locate_all(codes: Codes, members: Ints, shapes: Ints, starts: Ints, found: Ints) -> None:
    cells = np.empty(codes.shape[1], np.uint32)
    for family in range(len(members)):
        _locate(codes, members, shapes, starts, family, 0, cells)
        for row in range(len(cells)):
            found[family, row] = starts[family] + cells[row]


@kernel
def _count(
    codes: Codes, labels: Codes, weights: Floats, members: Ints, shapes: Ints, starts: Ints, counts: Floats
) -> None:
    tile = np.empty((4, _TILE), np.uint32)
    for family in range(0, len(members), 4):
        together = min(4, len(members) - family)
        for first in range(0, len(labels), _TILE):
            rows = min(_TILE, len(labels) - first)
            for lane in range(together):
                _locate(codes, members, shapes, starts, family + lane, first, tile[lane, :rows])
            tile_labels, tile_weights = labels[first:], weights[first:]
            if together == 4:  # Neighbouring rows often share a cell; four tables at once hide the wait for it.
                a, b = np.uint64(starts[family]), np.uint64(starts[family + 1])
                c, d = np.uint64(starts[family + 2]), np.uint64(starts[family + 3])
                for row in range(rows):
                    label, weight = np.uint32(tile_labels[row]), tile_weights[row]
                    counts[a + tile[0, row], label] += weight
                    counts[b + tile[1, row], label] += weight
                    counts[c + tile[2, row], label] += weight
                    counts[d + tile[3, row], label] += weight
            else:
                for lane in range(together):
                    for row in range(rows):
                        counts[starts[family + lane] + tile[lane, row], tile_labels[row]] += tile_weights[row]
    for family in range(len(members)):
        for each in range(counts.shape[1]):
            counts[starts[family + 1] - 1, each] = 0.0


@kernel
def _score(
    codes: Codes, members: Ints, shapes: Ints, starts: Ints, groups: Ints, tables: Floats, sums: Floats,
    start: int, stop: int,
) -> None:  # fmt: skip
    tile, classes = np.empty((4, _TILE), np.uint32), tables.shape[1]
    for group in range(len(groups) - 1):
        for first in range(start, stop, _TILE):
            rows = min(_TILE, stop - first)
            out = sums[group, first:]
            for family in range(groups[group], groups[group + 1], 4):
                together = min(4, groups[group + 1] - family)
                for lane in range(together):
                    _locate(codes, members, shapes, starts, family + lane, first, tile[lane, :rows])
                if together < 4:
                    for lane in range(together):
                        for row in range(rows):
                            place = np.uint64(starts[family + lane] + tile[lane, row])
                            for label in range(classes):
                                out[row, label] += tables[place, label]
                    continue
                a, b = np.uint64(starts[family]), np.uint64(starts[family + 1])
                c, d = np.uint64(starts[family + 2]), np.uint64(starts[family + 3])
                if classes < _FEW_CLASSES:  # An inner loop over so few would cost more than its additions.
                    for label in range(classes):
                        for row in range(rows):
                            out[row, label] += (tables[a + tile[0, row], label] + tables[b + tile[1, row], label]) + (
                                tables[c + tile[2, row], label] + tables[d + tile[3, row], label]
                            )
                    continue
                for row in range(rows):
                    p, q, r, s = a + tile[0, row], b + tile[1, row], c + tile[2, row], d + tile[3, row]
                    for label in range(classes):
                        out[row, label] += (tables[p, label] + tables[q, label]) + (tables[r, label] + tables[s, label])


@kernel
def _normalise(counts: Floats, shapes: Ints, starts: Ints, alpha: float, tables: Floats) -> None:
    for family in range(len(shapes)):
        size, gap = shapes[family, -1], starts[family + 1] - 1
        for label in range(counts.shape[1]):
            tables[gap, label] = 1.0
        for context in range(starts[family], gap, max(size, 1)):
            for label in range(counts.shape[1]):
                total = alpha * size
                for cell in range(context, context + size):
                    total += counts[cell, label]
                for cell in range(context, context + size):
                    tables[cell, label] = (counts[cell, label] + alpha) / total if total > 0 else 1 / size


@kernel
def _inform(counts: Floats, shapes: Ints, starts: Ints, information: Floats) -> None:
    for family in range(len(shapes)):
        size, first, gap = shapes[family, -1], starts[family], starts[family + 1] - 1
        margin, summed, total = np.empty(size), 0.0, 0.0
        for label in range(counts.shape[1]):
            in_class = 0.0
            for value in range(size):
                margin[value] = 0.0
                for context in range(first, gap, size):
                    margin[value] += counts[context + value, label]
                in_class += margin[value]
            total += in_class
            for context in range(first, gap, max(size, 1)):
                in_context = 0.0
                for value in range(size):
                    in_context += counts[context + value, label]
                for value in range(size):
                    count = counts[context + value, label]
                    if count > 0:
                        summed += count * math.log(count / in_context * (in_class / margin[value]))
        information[family] = max(summed / total, 0.0) if total > 0 else 0.0
