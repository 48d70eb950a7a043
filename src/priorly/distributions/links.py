"""Carrying counts from one layout of families to another: when values come and go, or columns change places."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from priorly.base.arrays import Array, Floats, Ints
from priorly.base.kernels import kernel
from priorly.distributions.families import NO_COLUMN, Families


@dataclass(frozen=True)
class Links:
    """For each link, how the cells of a source family map to those of a target family.

    `origins` and `ends` name the two families. The value v of the source's m-th member becomes
    `maps[map_starts[link, m] + v]`, and moves `strides[link, m]` cells in the target; -1 leads to the gap cell.
    """

    source: Families
    target: Families
    origins: Ints
    ends: Ints
    strides: Ints
    map_starts: Ints
    maps: Ints

    def push(self, values: Floats, into: Floats) -> Floats:
        """Add each source cell's count to its target cell."""
        self._carry(values, into, False)
        return into

    def pull(self, values: Floats, into: Floats) -> Floats:
        """Add to each source cell the value of its target cell."""
        self._carry(into, values, True)
        return into

    def _carry(self, sources: Floats, targets: Floats, backward: bool) -> None:
        _carry(
            self.source.shapes, self.source.starts, self.target.starts, self.origins, self.ends,
            self.strides, self.map_starts, self.maps, sources, targets, backward,
        )  # fmt: skip


def strides_of(families: Families) -> Ints:
    """How many cells a step in each member's value moves."""
    strides = np.ones_like(families.shapes)
    strides[:, :-1] = np.cumprod(families.shapes[:, :0:-1], axis=1)[:, ::-1]
    return strides


def joined_maps(maps: Sequence[Array]) -> tuple[Ints, Ints]:
    """Each column's map in one array, and where each starts. A last one, for `NO_COLUMN`, keeps its only value."""
    return np.concatenate([*maps, [0]]).astype(np.int64), np.cumsum([0, *map(len, maps)])


def regrown(counts: Floats, source: Families, target: Families) -> Floats:
    """The counts of some families, in a layout of the same families that has room for more values.

    >>> regrown(np.array([[5.0], [7.0], [0.0]]), Families([[0]], [2]), Families([[0]], [3])).T
    array([[5., 7., 0., 0.]])
    """
    each, own_codes = np.arange(len(source)), [np.arange(size) for size in source.sizes]
    links = linked(source, each, target, each, own_codes, np.arange(len(source.sizes)))
    return links.push(counts, np.zeros((target.cells, counts.shape[1])))


def linked(source: Families, origins: Ints, target: Families, ends: Ints, maps: Sequence[Array], places: Ints) -> Links:
    """Links between families that list the same columns in any order. Source column j is target column places[j].

    `maps` gives each source column's new codes, with -1 for a value to drop.
    """
    flat, starts = joined_maps(maps)
    members = source.members[origins]
    placed, strides = np.append(places, NO_COLUMN)[members], np.zeros_like(members)
    for column, stride in zip(target.members[ends].T, strides_of(target)[ends].T, strict=True):
        strides += (placed == column[:, None]) * stride[:, None]
    return Links(source, target, origins, ends, strides, starts[members], flat)


@kernel
def _carry(
    shapes: Ints, starts: Ints, target_starts: Ints, origins: Ints, ends: Ints, strides: Ints, map_starts: Ints,
    maps: Ints, sources: Floats, targets: Floats, backward: bool,
) -> None:  # fmt: skip
    last = shapes.shape[1] - 1
    for link in range(len(origins)):
        origin, gap = origins[link], target_starts[ends[link] + 1] - 1
        size, stride, own_map = shapes[origin, last], strides[link, last], map_starts[link, last]
        for context in range((starts[origin + 1] - 1 - starts[origin]) // max(size, 1)):
            rest, base, known = context, target_starts[ends[link]], True
            for place in range(last - 1, -1, -1):
                code = maps[map_starts[link, place] + rest % shapes[origin, place]]
                rest //= shapes[origin, place]
                base += code * strides[link, place]
                known &= code >= 0
            for value in range(size):
                code = maps[np.uint64(own_map + value)]
                source = np.uint64(starts[origin] + context * size + value)
                target = np.uint64(base + code * stride if known and code >= 0 else gap)
                if backward:
                    for label in range(sources.shape[1]):
                        sources[source, label] += targets[target, label]
                elif known and code >= 0:
                    for label in range(sources.shape[1]):
                        targets[target, label] += sources[source, label]
        if backward:
            for label in range(sources.shape[1]):
                sources[starts[origin + 1] - 1, label] += targets[gap, label]
