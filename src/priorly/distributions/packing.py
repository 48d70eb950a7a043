"""Treating a few small columns as one, so that one look-up serves several families of two.

Three columns of three values make a pack of 27. Counting pairs of such packs, and then summing their tables down to
pairs of columns, takes a ninth of the steps. That pays only where rows far outnumber cells, so packs grow with them.
"""

import math
from itertools import pairwise

import numpy as np

from priorly.base.arrays import Codes, Floats, Ints
from priorly.base.kernels import kernel
from priorly.base.threads import map_threads
from priorly.distributions.families import NO_COLUMN, Families
from priorly.distributions.links import Links, joined_maps, strides_of

_ROWS_A_CELL = 16
_LARGEST_PACK = 81
_CELLS_AT_ONCE = 1 << 16
_SCORING_CELLS = 1 << 22


class _Packs:
    """Columns in packs of at most `limit` values, where a missing cell is a value too; larger ones stand alone."""

    def __init__(self, sizes: Ints, codes: Codes, limit: int) -> None:
        shifts = (codes.min(axis=1) < 0).astype(np.int64)
        radices = np.maximum(sizes + shifts, 1)
        self.pack_of, steps = np.empty_like(sizes), np.empty_like(sizes)
        self.sizes: list[int] = []
        for column in np.argsort(radices, kind="stable").tolist():
            if not self.sizes or self.sizes[-1] * radices[column] > limit:
                self.sizes.append(1)
            self.pack_of[column], steps[column] = len(self.sizes) - 1, self.sizes[-1]
            self.sizes[-1] *= int(radices[column])
        self.digits = [
            np.arange(self.sizes[pack]) // step % radix - shift
            for pack, step, radix, shift in zip(self.pack_of, steps, radices, shifts, strict=True)
        ]
        self.codes = np.zeros((len(self.sizes), codes.shape[1]), np.int32)
        _pack(codes, self.pack_of, steps, shifts, self.codes)


def count_pairs(pairs: Families, codes: Codes, labels: Codes, weights: Floats | None, counts: Floats) -> Floats:
    """What `pairs.count` gives, for families of at most two columns."""
    classes = counts.shape[1]
    limit = min(math.isqrt(len(labels) // (_ROWS_A_CELL * classes)), _LARGEST_PACK)
    if not _is_worth_packing(pairs, limit):
        return pairs.count(codes, labels, weights, counts)
    packs = _Packs(pairs.sizes, np.ascontiguousarray(codes), limit)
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
        links.push(packed.count(packs.codes, labels, shares, np.zeros((packed.cells, classes))), counts)

    parts = Families(members, packs.sizes).starts[:-1:4] * classes // _CELLS_AT_ONCE
    edges = [*(4 * np.unique(parts, return_index=True)[1]).tolist(), len(members)]
    map_threads(count_some, list(pairwise(edges)))
    return counts


def packed_for_scoring(
    pairs: Families, groups: Ints, tables: Floats, codes: Codes
) -> tuple[Families, Ints, Floats, Codes]:
    """Families, groups, tables and codes that give the same scores in fewer look-ups, by packing the children."""
    classes, largest = tables.shape[1], int(pairs.sizes.max(initial=0)) + 1
    limit = min(codes.shape[1] // (_ROWS_A_CELL * largest), _SCORING_CELLS // (len(pairs) * classes * largest))
    limit = min(limit, _LARGEST_PACK)
    if not _is_worth_packing(pairs, limit):
        return pairs, groups, tables, codes
    codes = np.ascontiguousarray(codes)
    parents, children = _Packs(pairs.sizes, codes, 0), _Packs(pairs.sizes, codes, limit)
    keys = np.column_stack(
        [
            np.repeat(np.arange(len(groups) - 1), np.diff(groups)),
            np.append(parents.pack_of, NO_COLUMN)[pairs.members[:, 0]],
            children.pack_of[pairs.members[:, 1]] + len(parents.sizes),
        ]
    )
    distinct, origins = _distinct(keys)
    packed = Families(distinct[:, 1:], parents.sizes + children.sizes)
    maps, starts = joined_maps(children.digits + parents.digits)
    columns = len(pairs.sizes)
    map_starts = np.column_stack([starts[columns:][pairs.members[:, 0]], starts[pairs.members[:, 1]]])
    links = Links(packed, pairs, origins, np.arange(len(pairs)), strides_of(pairs), map_starts, maps)
    packed_groups = np.searchsorted(distinct[:, 0], np.arange(len(groups)))
    packed_tables = links.pull(tables, np.zeros((packed.cells, classes)))
    return packed, packed_groups, packed_tables, np.concatenate([parents.codes, children.codes])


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
