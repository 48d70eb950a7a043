"""Counting families, which are a variable and its parents, in complete coded rows."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from priorly.base.arrays import Array, Codes, Floats, Ints
from priorly.base.kernels import kernel
from priorly.base.threads import map_threads, thread_count

_BLOCK_WORDS = 512
_WORD_GROUP = 32  # Bit sets are padded to whole turns of the vectorised loop.
_BLOCK_ROWS = 4096
# One pass over the rows costs about as much as this many passes over a bit set.
_BIT_SETS_PER_SCAN = 600
_CELLS_AT_ONCE = 1 << 17
_WORDS_WORTH_A_THREAD = 1 << 20

Family = tuple[int, Sequence[int]]


class Tables(NamedTuple):
    """Table i is `counts[starts[i]:starts[i + 1]]`: a row of `widths[i]` counts for each configuration of parents."""

    counts: Floats
    starts: Ints
    widths: Ints


def padded(families: Sequence[Family]) -> Ints:
    """A row for each family: -1 as padding, the parents, and last the child."""
    width = max(len(parents) for _, parents in families)
    return np.array([(*[-1] * (width - len(parents)), *parents, child) for child, parents in families], np.int64)


class Counter:
    """Counts over `codes` (variables x rows, none missing). `weights` has one entry a row, or one for all rows."""

    def __init__(self, codes: Codes, sizes: Ints, weights: Floats | float = 1.0) -> None:
        self.codes = np.require(codes, np.int32, ["C", "W"])
        self.sizes = sizes
        self.weights = np.require(np.atleast_1d(weights), np.float64, ["C", "W"])
        self.rows = codes.shape[1]
        self.total = float(self.weights.sum()) * (self.rows if len(self.weights) == 1 else 1)
        self._first_state = np.concatenate(([0], np.cumsum(sizes)))
        self._bits = np.zeros((0, 0, 0), np.uint64)

    def index(self) -> None:
        """Keep a bit set of rows for each state, which pays once as many families as variables are counted."""
        no_larger_than_the_codes = self._first_state[-1] <= 32 * len(self.sizes)
        if self.rows and len(self.weights) == 1 and no_larger_than_the_codes:
            blocks = -(-self.rows // (64 * _BLOCK_WORDS))
            words = -(-self.rows // (64 * _WORD_GROUP * blocks)) * _WORD_GROUP
            self._bits = np.zeros((blocks, self._first_state[-1], words), np.uint64)
            _set_bits(self.codes, self._first_state, self._bits)

    def families(self, families: Sequence[Family]) -> Floats:
        """The tables of (child, parents) families, end to end."""
        members = padded(families)
        return self.toggled(members, np.arange(len(members)), members[:, -1].copy(), lambda tables: tables.counts)

    def toggled(self, members: Ints, sources: Ints, others: Ints, use: Callable[[Tables], Floats]) -> Floats:
        """What `use` makes of many tables, which it gets some at a time and on threads.

        Table i is that of the family `members[sources[i]]` with `others[i]` added as its first parent, or dropped if
        it is a parent, or as it is if that is the child. Tables of one family share work where they stand together.
        """
        starts, widths = np.zeros(len(others) + 1, np.int64), np.empty(len(others), np.int64)
        added = np.empty(len(others), np.int64)
        _lay_out(self.sizes, members, sources, others, starts, widths, added)

        def count(span: tuple[int, int]) -> Floats:
            first, stop = span
            part = starts[first : stop + 1] - starts[first]
            counts = np.zeros(part[-1])
            _count(
                self.codes, self.weights, self._bits, self._first_state, self.sizes, members, sources[first:stop],
                others[first:stop], added[first:stop], part, counts,
            )  # fmt: skip
            return use(Tables(counts, part, widths[first:stop]))

        cells = int(starts[-1])
        words = (cells * self.rows >> 6) if self._bits.size else 4 * len(others) * self.rows
        parts = max(cells // _CELLS_AT_ONCE + 1, min(words // _WORDS_WORTH_A_THREAD, 2 * thread_count()))
        if parts == 1:
            return count((0, len(others)))
        edges = np.unique(np.searchsorted(starts, np.arange(parts + 1) * cells // parts))
        return np.concatenate(map_threads(count, list(pairwise(edges.tolist()))))


@intrinsic  # type: ignore[untyped-decorator]
def _popcount(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@kernel
def _set_bits(codes: Codes, first_state: Ints, bits: Array) -> None:
    words = bits.shape[2]
    for variable in range(codes.shape[0]):
        for first in range(0, codes.shape[1] - 63, 64):
            block, word = divmod(first // 64, words)
            stretch = codes[variable, first : first + 64]
            for state in range(first_state[variable + 1] - first_state[variable]):
                found = np.uint64(0)
                for bit in range(64):
                    found |= np.uint64(stretch[bit] == state) << np.uint64(bit)
                bits[block, first_state[variable] + state, word] = found
        for row in range(codes.shape[1] // 64 * 64, codes.shape[1]):
            block, word = divmod(row // 64, words)
            bits[block, first_state[variable] + codes[variable, row], word] |= np.uint64(1) << np.uint64(row % 64)


@kernel
def _lay_out(sizes: Ints, members: Ints, sources: Ints, others: Ints, starts: Ints, widths: Ints, added: Ints) -> None:
    """Fill `starts`, `widths`, and `added` with the variable that joins the family or else -1."""
    for table in range(len(others)):
        other, child, cells = others[table], members[sources[table], -1], 1
        added[table], widths[table] = other, sizes[child]
        for place in range(members.shape[1]):
            member = members[sources[table], place]
            if member == other:
                added[table] = -1
            elif member >= 0:
                cells *= sizes[member]
        starts[table + 1] = starts[table] + cells * (sizes[other] if other == child or added[table] >= 0 else 1)


@kernel
def _count(
    codes: Codes, weights: Floats, bits: Array, first_state: Ints, sizes: Ints, members: Ints, sources: Ints,
    others: Ints, added: Ints, starts: Ints, counts: Floats,
) -> None:  # fmt: skip
    first = 0
    while first < len(sources):
        stop, padding, states, cells = first, 0, 0, 1
        while stop < len(sources) and sources[stop] == sources[first]:
            states += sizes[others[stop]] - 1
            stop += 1
        for member in members[sources[first]]:
            padding += member < 0
            cells *= 1 if member < 0 else sizes[member]
        family, own = members[sources[first], padding:], np.zeros(cells)
        if bits.size and cells * states <= _BIT_SETS_PER_SCAN * (stop - first):
            _count_bits(bits, first_state, weights[0], sizes, family, added[first:stop], starts[first:], own, counts)
        else:
            _count_rows(codes, weights, sizes, family, added[first:stop], starts[first:], own, counts)
        _sum_out(sizes, family, others[first:stop], starts[first:], own, counts)
        first = stop


@kernel
def _count_bits(
    bits: Array, first_state: Ints, weight: float, sizes: Ints, members: Ints, added: Ints, starts: Ints,
    own: Floats, counts: Floats,
) -> None:  # fmt: skip
    """Take the family's cells that have rows four at a time, so that each bit set is loaded a quarter as often."""
    words = bits.shape[2]
    rows, cells = np.empty((4, words), np.uint64), np.zeros(4, np.int64)
    totals, left = np.zeros(4), np.zeros(4)
    for block in range(bits.shape[0]):
        cell = 0
        while cell < len(own):
            taken = 0
            while taken < 4 and cell < len(own):
                cells[taken], rest, total = cell, cell, np.uint64(0)
                for word in range(words):
                    rows[taken, word] = ~np.uint64(0)
                for place in range(len(members) - 1, -1, -1):
                    rest, state = divmod(rest, int(sizes[members[place]]))
                    having = bits[block, first_state[members[place]] + state]
                    for word in range(words):
                        rows[taken, word] &= having[word]
                for word in range(words):
                    total += _popcount(rows[taken, word])
                totals[taken] = total
                own[cell] += total * weight
                taken, cell = taken + int(total > 0), cell + 1
            for slot in range(len(added)):
                if added[slot] < 0 or taken == 0:
                    continue
                target = starts[slot]
                for lane in range(4):
                    left[lane] = totals[lane]
                for bit_set in range(first_state[added[slot]], first_state[added[slot] + 1] - 1):
                    a = b = c = d = np.uint64(0)
                    for word in range(words):
                        mask = bits[block, bit_set, word]
                        a += _popcount(rows[0, word] & mask)
                        b += _popcount(rows[1, word] & mask)
                        c += _popcount(rows[2, word] & mask)
                        d += _popcount(rows[3, word] & mask)
                    for lane in range(taken):
                        found = a if lane == 0 else b if lane == 1 else c if lane == 2 else d
                        counts[target + cells[lane]] += found * weight
                        left[lane] -= found
                    target += len(own)
                for lane in range(taken):  # The last state has the rows that are left.
                    counts[target + cells[lane]] += left[lane] * weight


@kernel
def _count_rows(
    codes: Codes, weights: Floats, sizes: Ints, members: Ints, added: Ints, starts: Ints, own: Floats, counts: Floats
) -> None:
    cells = len(own)
    cell, weight = np.empty(_BLOCK_ROWS, np.int64), np.empty(_BLOCK_ROWS, np.float64)
    for first in range(0, codes.shape[1], _BLOCK_ROWS):
        rows = min(_BLOCK_ROWS, codes.shape[1] - first)
        for row in range(rows):
            cell[row] = 0
            weight[row] = weights[first + row if len(weights) > 1 else 0]
        for member in members:
            column, size = codes[member, first:], sizes[member]
            for row in range(rows):
                cell[row] = cell[row] * size + column[row]
        for row in range(rows):
            own[np.uint64(cell[row])] += weight[row]
        for slot in range(len(added)):
            if added[slot] >= 0:
                column, table = codes[added[slot], first:], counts[starts[slot] :]
                for row in range(rows):
                    table[np.uint64(column[row] * cells + cell[row])] += weight[row]


@kernel
def _sum_out(sizes: Ints, members: Ints, others: Ints, starts: Ints, own: Floats, counts: Floats) -> None:
    """The tables that need no counting: the family's own, and those with one parent fewer."""
    inner = len(own)
    for member in members:
        size = 1 if member == members[-1] else sizes[member]
        inner //= size
        for slot in range(len(others)):
            if others[slot] == member:
                for cell in range(len(own)):
                    counts[starts[slot] + cell // (inner * size) * inner + cell % inner] += own[cell]
