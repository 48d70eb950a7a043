"""From tokens to each text's distinct terms, with their counts."""

import os
from typing import NamedTuple

import numpy as np

from priorly.base.arrays import Array, Bytes, Codes, Floats, Ints
from priorly.base.kernels import borrowing_kernel, kernel
from priorly.data.words.characters import is_unspaced
from priorly.data.words.tokens import Tokens
from priorly.data.words.vocabulary import MARKERS, PAIR, UNKNOWN, Vocabulary
from priorly.distributions.text.counts import SIZE, Entries, TermCounts

# What a term that occurs n times in a text is worth: n, 1, or 1 + ln n.
COUNTED, ONCE, DAMPED = range(3)
GROUPS = ("words", "pairs", "opening")
OPENING_TOKENS = 30
# The vocabulary's markers. Marker DIGITS + n stands for any number of n digits.
EDGE, OPENING, DIGITS = 0, 1, 1
MOST_DIGITS = 20
# The planes of a factor's totals, each of groups by classes.
MASS, DISTINCT, TEXTS = range(3)

_UNIT = float(1 << 20)
_SECRET = int.from_bytes(os.urandom(8), "little") >> 2 | 1 << 62 | 1


class Bags(NamedTuple):
    """Bag b holds the terms from `bounds[b]` to `bounds[b + 1]`. A text has one bag for each group, in a row."""

    bounds: Ints
    terms: Ints
    values: Floats

    def weighed(self, classes: Codes, weights: Floats, worth: int, totals: Floats) -> Entries:
        """What the texts add to their classes' statistics. Their sums are added to `totals`."""
        entries = Entries(self.terms, np.empty(len(self.terms), np.int32), np.empty(len(self.terms)))
        _weigh(self.bounds, self.values, classes, weights, worth == DAMPED, totals, entries.classes, entries.amounts)
        return entries

    def singly(self, groups: int) -> "Bags":
        """One text's terms, each as a text of its own."""
        sizes = np.zeros((len(self.terms), groups), np.int64)
        sizes[np.arange(len(sizes)), np.repeat(np.arange(groups), np.diff(self.bounds))] = 1
        return Bags(np.concatenate([[0], np.cumsum(sizes)]), self.terms, self.values)


def word_bags(tokens: Tokens, vocabulary: Vocabulary, worth: int, grow: bool) -> Bags:
    return _bags(vocabulary.word_ids(tokens, grow), tokens.bounds.copy(), worth)


def group_bags(tokens: Tokens, vocabulary: Vocabulary, counts: TermCounts, grow: bool) -> Bags:
    """The three GROUPS: tokens and the lengths of numbers; adjacent pairs, both edges included; the first tokens."""
    words, texts = vocabulary.word_ids(tokens, grow), len(tokens.bounds) - 1
    terms, bounds = np.empty(4 * len(words) + texts, np.int64), np.empty(len(GROUPS) * texts + 1, np.int64)
    terms = terms[: _list_terms(*tokens, words, counts.rows, grow, terms, bounds)]
    vocabulary.resolve_pairs(terms, grow)
    return _bags(terms, bounds, DAMPED)


def term_names(terms: Ints, vocabulary: Vocabulary) -> list[str]:
    """How the user sees terms. A word at an edge or in the opening is just that word."""
    paired = vocabulary.is_pair(terms)
    parts = np.stack([np.full(len(terms), EDGE), terms])
    parts[:, paired] = vocabulary.parts(terms[paired])
    ids, places = np.unique(parts, return_inverse=True)
    shapes = [f"(any {marker - DIGITS}-digit number)" * (marker > DIGITS) for marker in ids[ids < MARKERS].tolist()]
    names = shapes + vocabulary.words(ids[ids >= MARKERS])
    firsts, seconds = places.reshape(2, -1).tolist()
    return [_joined(names[first], names[second]) for first, second in zip(firsts, seconds, strict=True)]


def _joined(first: str, second: str) -> str:
    unspaced = is_unspaced(first) and is_unspaced(second)
    return first + second if unspaced or not first or not second else f"{first} {second}"


def _bags(terms: Ints, bounds: Ints, worth: int) -> Bags:
    values = np.empty(len(terms))
    size = _merge_repeats(terms, bounds, worth, _SECRET, values)
    return Bags(bounds, terms[:size], values[:size])


@borrowing_kernel
def _list_terms(
    text: Bytes, starts: Ints, stops: Ints, texts: Ints, words: Ints, rows: Array, grow: bool, terms: Ints, bounds: Ints
) -> int:
    size = bounds[0] = 0
    for document in range(len(texts) - 1):
        first, last = texts[document], texts[document + 1]
        # A text without a known word says nothing, whatever the lengths of its numbers.
        known = first
        while not grow and known < last and (words[known] == UNKNOWN or rows[words[known], SIZE] == 0):
            known += 1
        last = first if known == last else last
        for token in range(first, last):
            terms[size] = words[token]
            size += 1
            at = starts[token]
            while at < stops[token] and 48 <= text[at] <= 57:
                at += 1
            if at == stops[token]:
                terms[size] = DIGITS + min(at - starts[token], MOST_DIGITS)
                size += 1
        bounds[3 * document + 1] = size
        before = EDGE
        for token in range(first, last + (last > first)):
            word = words[token] if token < last else EDGE
            terms[size] = max(PAIR | before << 31 | word, UNKNOWN)
            size, before = size + 1, word
        bounds[3 * document + 2] = size
        for token in range(first, min(last, first + OPENING_TOKENS)):
            terms[size] = max(PAIR | OPENING << 31 | words[token], UNKNOWN)
            size += 1
        bounds[3 * document + 3] = size
    return size


@kernel
def _merge_repeats(terms: Ints, bounds: Ints, worth: int, secret: int, values: Floats) -> int:
    """Keep each bag's known terms once, in place, with what they are worth. Returns how many are left."""
    bits = 4
    for bag in range(len(bounds) - 1):
        while 1 << bits < 4 * (bounds[bag + 1] - bounds[bag]):
            bits += 1
    # A slot holds a place in `terms` plus one. Places before the bag's own are stale, so nothing needs clearing.
    slots, shift, mask = np.zeros(1 << bits, np.int32), np.uint64(64 - bits), np.uint64((1 << bits) - 1)
    size = start = 0
    for bag in range(1, len(bounds)):
        first = size
        for index in range(start, bounds[bag]):
            term = terms[np.uint64(index)]
            if term == UNKNOWN:
                continue
            slot = np.uint64(term) * np.uint64(secret)
            slot = (slot ^ slot >> np.uint64(32)) * np.uint64(secret) >> shift
            while slots[slot] > first and terms[np.uint64(slots[slot] - 1)] != term:
                slot = slot + np.uint64(1) & mask
            if slots[slot] > first:
                values[np.uint64(slots[slot] - 1)] += worth != ONCE
            else:
                terms[np.uint64(size)], values[np.uint64(size)], slots[slot] = term, 1.0, size + 1
                size += 1
        if worth == DAMPED:
            for index in range(first, size):
                if values[index] > 1:
                    values[index] = 1 + np.log(values[index])
        start, bounds[bag] = bounds[bag], size
    return size


@borrowing_kernel
def _weigh(
    bounds: Ints, values: Floats, classes: Codes, weights: Floats, unit: bool, totals: Floats, owners: Codes,
    amounts: Floats,
) -> None:  # fmt: skip
    """With `unit`, a bag is scaled to a fixed length and rounded, since whole numbers are forgotten exactly."""
    groups = totals.shape[1]
    for text in range(len(classes)):
        for group in range(groups):
            start, stop = np.uint64(bounds[text * groups + group]), np.uint64(bounds[text * groups + group + 1])
            owner, weight, squares, mass = classes[text], weights[text], 0.0, 0.0
            for index in range(start, stop if unit else start):
                squares += values[index] * values[index]
            scale = _UNIT / np.sqrt(squares)
            for index in range(start, stop):
                amounts[index] = weight * (np.rint(scale * values[index]) if unit else values[index])
                owners[index] = owner
                mass += amounts[index]
            totals[MASS, group, owner] += mass
            totals[DISTINCT, group, owner] += weight * (stop - start)
            totals[TEXTS, group, owner] += weight
