"""Treating a few small columns as one, so that one look-up serves several families of two.

Three columns of three values make a pack of 27. Counting pairs of such packs, and then summing their tables down to
pairs of columns, takes a ninth of the steps. That pays only where rows far outnumber cells, so packs grow with them.
"""

import math
from itertools import pairwise

import numpy as np

from priorly.base.arrays import Codes, Flags, Floats, Ints
from priorly.base.kernels import kernel
from priorly.base.threads import map_threads
from priorly.distributions.families import NO_COLUMN, Families
from priorly.distributions.links import Links, joined_maps, strides_of

_ROWS_A_CELL = 8
_LARGEST_PACK = 81
_CELLS_AT_ONCE = 1 << 16
_SCORING_CELLS = 1 << 23


class _Packs:
    """Columns in packs of at most `limit` values; larger ones stand alone. With `gaps`, missing is a value too."""

    def __init__(self, sizes: Ints, gaps: Flags, limit: int) -> None:
        self._shifts = gaps.astype(np.int64)
        radices = np.maximum(sizes + self._shifts, 1)
        self.pack_of, self._steps = np.empty_like(sizes), np.empty_like(sizes)
        self.sizes: list[int] = []
        for column in np.argsort(radices, kind="stable").tolist():
            if not self.sizes or self.sizes[-1] * radices[column] > limit:
                self.sizes.append(1)
            self.pack_of[column], self._steps[column] = len(self.sizes) - 1, self.sizes[-1]
            self.sizes[-1] *= int(radices[column])
        self.digits = [
            np.arange(self.sizes[pack]) // step % radix - shift
            for pack, step, radix, shift in zip(self.pack_of, self._steps, radices, self._shifts, strict=True)
        ]

    def codes(self, codes: Codes) -> Codes:
        packed = np.zeros((len(self.sizes), codes.shape[1]), np.int32)
        _pack(np.ascontiguousarray(codes), self.pack_of, self._steps, self._shifts, packed)
        return packed


def count_pairs(pairs: Families, codes: Codes, labels: Codes, weights: Floats | None, counts: Floats) -> Floats:
    """What `pairs.count` gives, for families of at most two columns."""
    classes = counts.shape[1]
    limit = min(math.isqrt(len(labels) // (_ROWS_A_CELL * classes)), _LARGEST_PACK)
    if not _is_worth_packing(pairs, limit):
        return pairs.count(codes, labels, weights, counts)
    packs = _Packs(pairs.sizes, codes.min(axis=1) < 0, limit)
    packed_codes = packs.codes(codes)
    members, origins = _distinct(np.append(packs.pack_of, NO_COLUMN)[pairs.members])
    maps, map_starts = joined_maps(packs.digits)
    strides, order = strides_of(pairs), np.argsort(origins, kind="stable")
    firsts = np.searchsorted(origins[order], np.arange(len(members) + 1))
    shares = np.ones(len(labels)) if weights is None else weights

    def count_some(span: tuple[int, int]) -> None:
        packed, ends = Families(members[slice(*span)], packs.sizes), order[firsts[span[0]] : firsts[span[1]]]
        links = Links(
            packed, pairs, origins[ends] - span[0], ends, strides[ends], map_starts[pairs.members[ends]], maps
        )
        links.push(packed.count(packed_codes, labels, shares, np.zeros((packed.cells, classes))), counts)

    parts = Families(members, packs.sizes).starts[:-1:4] * classes // _CELLS_AT_ONCE
    edges = [*(4 * np.unique(parts, return_index=True)[1]).tolist(), len(members)]
    map_threads(count_some, list(pairwise(edges)))
    return counts


class PackedScorer:
    """What `pairs.score` gives for groups of families, in fewer look-ups: a parent's children are packed."""

    def __init__(self, pairs: Families, groups: Ints, tables: Floats) -> None:
        self._pairs, self._groups, self._tables = pairs, groups, tables
        self._packs: _Packs | None = None
        columns, classes = len(pairs.sizes), tables.shape[1]
        parent_values = int(pairs.shapes[:, 0].sum()) + len(pairs)
        limit = min(_SCORING_CELLS // (parent_values * classes), _LARGEST_PACK)
        if int(np.sort(pairs.sizes + 1)[:2].prod()) > limit:
            return
        self._packs = packs = _Packs(pairs.sizes, np.ones(columns, np.bool_), limit)
        parents, children = pairs.members.T
        group_of = np.repeat(np.arange(len(groups) - 1), np.diff(groups))
        distinct, origins = _distinct(np.column_stack([group_of, parents, packs.pack_of[children] + columns]))
        self._pairs = Families(distinct[:, 1:], [*pairs.sizes, *packs.sizes])
        self._groups = np.searchsorted(distinct[:, 0], np.arange(len(groups)))
        maps, starts = joined_maps([*packs.digits, np.arange(pairs.sizes.max() + 1)])
        map_starts = np.column_stack([np.full(len(pairs), starts[columns]), starts[children]])
        links = Links(self._pairs, pairs, origins, np.arange(len(pairs)), strides_of(pairs), map_starts, maps)
        self._tables = links.pull(tables, np.zeros((self._pairs.cells, classes)))

    def score(self, codes: Codes, out: Floats) -> Floats:
        if self._packs is not None:
            codes = np.concatenate([codes, self._packs.codes(codes)])
        return self._pairs.score(codes, self._tables, out, self._groups)


def _is_worth_packing(pairs: Families, limit: int) -> bool:
    """Whether the families outnumber the columns, since packing itself reads each once, and two columns fit a pack."""
    return limit >= 4 and len(pairs) > 2 * len(pairs.sizes) and int(np.sort(pairs.sizes)[:2].prod()) <= limit


def _distinct(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct rows in order, and each row's place among them."""
    numbers = np.ravel_multi_index(tuple(keys.T + 1), tuple(keys.max(axis=0) + 2))
    _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    return keys[firsts], places


@kernel
def _pack(codes: Codes, pack_of: Ints, steps: Ints, shifts: Ints, packed: Codes) -> None:
    for column in range(len(codes)):
        source, target = codes[column], packed[pack_of[column]]
        step, shift = np.int32(steps[column]), np.int32(shifts[column])
        for row in range(len(source)):
            target[row] += (source[row] + shift) * step
