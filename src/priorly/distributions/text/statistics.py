"""Everything that a text column has counted: it adds, subtracts and is stored."""

from copy import copy
from typing import Any

import numpy as np

from priorly.base.archive import State, require, stored_array
from priorly.base.arrays import Codes, Flags, Floats, Ints
from priorly.data.words.vocabulary import MARKERS, Vocabulary
from priorly.distributions.factor import aligned, subtracted
from priorly.distributions.text.bags import MASS, Bags
from priorly.distributions.text.counts import SIZE, Entries, TermCounts

_ONE_CLASS = np.zeros(1, np.int32)


class TermStatistics:
    """`counts` by term and class, and their `totals`. For limits, `reach` counts the texts that hold each term."""

    def __init__(self, groups: int, classes: int, limited: bool) -> None:
        self.vocabulary = Vocabulary()
        self.counts = TermCounts()
        self.reach = TermCounts() if limited else None
        self.totals = np.zeros((3, groups, classes))

    def blank(self) -> "TermStatistics":
        return TermStatistics(self.totals.shape[1], self.totals.shape[2], self.reach is not None)

    def alive(self) -> Flags:
        return self.counts.has(slice(len(self.vocabulary)))

    def add(self, bags: Bags, classes: Codes, weights: Floats, worth: int) -> None:
        self._cover()
        self.counts.add(bags.weighed(classes, weights, worth, self.totals))
        if self.reach is not None:
            amounts = np.repeat(weights, np.diff(bags.bounds[:: self.totals.shape[1]]))
            self.reach.add(Entries(bags.terms, np.zeros(len(amounts), np.int32), amounts))

    def merge(self, other: "TermStatistics", class_map: Codes) -> None:
        changes = self._translated(other, class_map, grow=True)
        self._cover()
        for layer, entries in changes:
            layer.add(entries)
        self.totals += aligned(other.totals, class_map, self.totals.shape[2])

    def holds(self, other: "TermStatistics", class_map: Codes) -> bool:
        """Whether the other's statistics can be subtracted."""
        return bool((self._totals_without(other, class_map) >= 0).all()) and all(
            (subtracted(layer.held(terms, classes), amounts) >= 0).all()
            for layer, (terms, classes, amounts) in self._translated(other, class_map, grow=False)
        )

    def subtract(self, other: "TermStatistics", class_map: Codes) -> None:
        for layer, (terms, classes, amounts) in self._translated(other, class_map, grow=False):
            held = layer.held(terms, classes)
            layer.add(Entries(terms[held > 0], classes[held > 0], (subtracted(held, amounts) - held)[held > 0]))
        self.totals = self._totals_without(other, class_map)
        if len(self.vocabulary) > 2 * (len(self.counts) + MARKERS):
            vars(self).update(vars(self._compacted()))

    def within(self, min_count: float, max_terms: int | None) -> "TermStatistics":
        """A view for scoring, of the terms that pass the limits. Ties go to words before pairs, then by spelling."""
        assert self.reach is not None
        terms = self.vocabulary.in_order(self.alive())
        reach = self.reach.held(terms, np.zeros(len(terms), np.int32)).round(9)
        order = np.argsort(-reach, kind="stable")[: np.count_nonzero((reach >= min_count) & (reach > 0))]
        entries = self.counts.entries(terms[order[:max_terms]])
        view = object.__new__(TermStatistics)
        view.vocabulary, view.counts, view.reach, view.totals = self.vocabulary, TermCounts(), None, copy(self.totals)
        view._cover()
        view.counts.add(entries)
        if view.totals.shape[1] == 1:
            view.totals[MASS] = np.bincount(entries.classes, entries.amounts, view.totals.shape[2])
        return view

    def to_state(self) -> State:
        order = self.vocabulary.in_order(self.alive())
        layers = []
        for layer in self._layers():
            _, classes, amounts = layer.entries(order)
            layers.append({"sizes": layer.rows[order, SIZE], "classes": classes, "amounts": amounts})
        return {"vocabulary": self.vocabulary.to_state(order), "counts": layers, "totals": self.totals.copy()}

    def restore(self, state: State) -> None:
        """Fill these blank statistics from what `to_state` gave."""
        self.vocabulary = Vocabulary.from_state(state["vocabulary"])
        self.totals = stored_array(state["totals"], np.float64, self.totals.shape, least=0).copy()
        self._cover()
        for layer, stored in zip(self._layers(), state["counts"], strict=True):
            sizes = stored_array(stored["sizes"], np.uint32, (len(self.vocabulary),))
            classes = stored_array(stored["classes"], np.int32, (int(sizes.sum()),), least=0)
            amounts = stored_array(stored["amounts"], np.float64, classes.shape, least=0)
            require((classes < (self.totals.shape[2] if layer is self.counts else 1)).all(), "classes of terms")
            layer.add(Entries(np.repeat(np.arange(len(sizes)), sizes), classes, amounts))

    def __getstate__(self) -> dict[str, Any]:
        """A forgotten word stays out of a pickle too."""
        forgotten = len(self.vocabulary) - MARKERS > np.count_nonzero(self.alive()[MARKERS:])
        return vars(self._compacted() if forgotten else self)

    def _compacted(self) -> "TermStatistics":
        compact = self.blank()
        compact.merge(self, np.arange(self.totals.shape[2], dtype=np.int32))
        return compact

    def _layers(self) -> list[TermCounts]:
        return [self.counts] if self.reach is None else [self.counts, self.reach]

    def _cover(self) -> None:
        for layer in self._layers():
            layer.cover(len(self.vocabulary))

    def _translated(self, other: "TermStatistics", class_map: Codes, grow: bool) -> list[tuple[TermCounts, Entries]]:
        """Each layer here, with the other's entries under the ids and classes that they have here."""
        alive = other.alive()
        ids: Ints = self.vocabulary.ids_of(other.vocabulary, alive, grow)
        changes = []
        for layer, theirs, places in zip(self._layers(), other._layers(), (class_map, _ONE_CLASS), strict=False):
            terms, classes, amounts = theirs.entries(np.flatnonzero(alive))
            entries = Entries(ids[terms], places.astype(np.int32)[classes], amounts)
            if (places < 0).any():
                kept = entries.classes >= 0
                entries = Entries(entries.terms[kept], entries.classes[kept], amounts[kept])
            changes.append((layer, entries))
        return changes

    def _totals_without(self, other: "TermStatistics", class_map: Codes) -> Floats:
        return subtracted(self.totals, aligned(other.totals, class_map, self.totals.shape[2]))
