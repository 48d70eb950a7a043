"""Sparse, growing statistics of terms by classes."""

from typing import NamedTuple

import numpy as np

from priorly.base.arrays import Array, Codes, Flags, Floats, Ints
from priorly.base.kernels import borrowing_kernel
from priorly.data.words.memory import AHEAD, grown, prefetch

START, SIZE, ROOM = range(3)


class Entries(NamedTuple):
    """An amount for each of some terms in a class."""

    terms: Ints
    classes: Codes
    amounts: Floats


class TermCounts:
    """Term t has `rows[t, SIZE]` classes, in order, in `classes` from `rows[t, START]`; `amounts` lies beside that.

    Most terms occur in one class only. A term that outgrows its room moves to the end, with twice as much.
    """

    def __init__(self) -> None:
        self.rows = np.zeros((64, 3), np.uint32)
        self.classes = np.zeros(64, np.int32)
        self.amounts = np.zeros(64)
        self._tally = np.zeros(2, np.int64)

    def __len__(self) -> int:
        """How many terms have an amount."""
        return int(self._tally[1])

    def cover(self, terms: int) -> None:
        """Make room for the ids below this."""
        if terms > len(self.rows):
            self.rows = grown(self.rows, terms, len(self.rows))

    def add(self, entries: Entries) -> None:
        """Add amounts, of either sign, to terms that are covered. An amount that falls to zero is removed."""
        done = 0
        while (done := _add(*entries, done, self.rows, self.classes, self.amounts, self._tally)) < len(entries.terms):
            used, least = int(self._tally[0]), len(self.classes) + 1
            if least > 1 << 32:
                raise MemoryError("A text column cannot hold more than four billion counts.")
            self.classes, self.amounts = grown(self.classes, least, used), grown(self.amounts, least, used)

    def held(self, terms: Ints, classes: Codes) -> Floats:
        """The amount of each term in the class beside it; 0 for a negative id."""
        amounts = np.zeros(len(terms))
        _look_up(terms, classes, self.rows, self.classes, self.amounts, amounts)
        return amounts

    def entries(self, terms: Ints) -> Entries:
        """All the amounts of these terms, in their order."""
        starts, sizes = (self.rows[terms, part].astype(np.int64) for part in (START, SIZE))
        places = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
        places += np.arange(len(places))
        return Entries(np.repeat(terms, sizes), self.classes[places], self.amounts[places])

    def has(self, terms: Ints | slice) -> Flags:
        return self.rows[terms, SIZE] > 0


@borrowing_kernel
def _add(
    terms: Ints, owners: Codes, added: Floats, done: int, rows: Array, classes: Codes, amounts: Floats, tally: Ints
) -> int:
    """Go on from entry `done` until the room runs out, and return the next entry. `tally` is (room used, terms)."""
    last = len(terms) - 1
    for entry in range(done, len(terms)):
        prefetch(rows, 3 * terms[min(entry + 2 * AHEAD, last)])
        soon = rows[np.uint64(terms[min(entry + AHEAD, last)]), START]
        prefetch(classes, soon)
        prefetch(amounts, soon)
        term, owner = np.uint64(terms[entry]), owners[entry]
        start, size = np.int64(rows[term, START]), np.int64(rows[term, SIZE])
        # Classes are distinct and in order, so none lies past its own number; in a common term it lies just there.
        place = min(size, owner + 1)
        while place and classes[np.uint64(start + place - 1)] > owner:
            place -= 1
        if place and classes[np.uint64(start + place - 1)] == owner:
            amounts[np.uint64(start + place - 1)] += added[entry]
            if amounts[np.uint64(start + place - 1)] <= 0:
                for at in range(start + place, start + size):
                    classes[at - 1], amounts[at - 1] = classes[at], amounts[at]
                rows[term, SIZE] = size - 1
                tally[1] -= size == 1
        elif added[entry] > 0:
            if size == rows[term, ROOM]:
                end, room = tally[0], max(2 * size, 1)
                if end + room > len(classes):
                    return entry
                for at in range(size):
                    classes[end + at], amounts[end + at] = classes[start + at], amounts[start + at]
                start = end
                rows[term, START], rows[term, ROOM], tally[0] = end, room, end + room
            for at in range(start + size, start + place, -1):
                classes[at], amounts[at] = classes[at - 1], amounts[at - 1]
            classes[start + place], amounts[start + place], rows[term, SIZE] = owner, added[entry], size + 1
            tally[1] += size == 0
    return len(terms)


@borrowing_kernel
def _look_up(terms: Ints, owners: Codes, rows: Array, classes: Codes, amounts: Floats, out: Floats) -> None:
    for entry in range(len(terms)):
        if terms[entry] >= 0:
            start = np.int64(rows[terms[entry], START])
            at = start + min(rows[terms[entry], SIZE], owners[entry] + 1) - 1
            while at >= start and classes[at] > owners[entry]:
                at -= 1
            if at >= start and classes[at] == owners[entry]:
                out[entry] = amounts[at]
