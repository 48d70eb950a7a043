"""An exact, growing numbering of words and of pairs of words."""

import os
import unicodedata
from typing import Any

import numpy as np

from priorly.base.archive import State, require, stored_array
from priorly.base.arrays import Array, Bytes, Flags, Ints
from priorly.base.kernels import borrowing_kernel, inlined
from priorly.data.words.memory import AHEAD, eight_bytes, grown, prefetch
from priorly.data.words.tokens import PADDING, Tokens

UNKNOWN = -1
# The first ids are no words. Their meaning is the caller's, and they can be paired like words.
MARKERS = 32

# A term is one 64-bit key. A word of up to seven bytes is its length in the top byte, over the bytes themselves. A
# longer word is _LONG plus its place in the pool, which holds its length and then its bytes. A pair is PAIR and two
# ids of 31 bits. Keys are compared in full, so no two terms collide.
_LONG = 8 << 56
PAIR = 1 << 62
_ID = (1 << 31) - 1
# A slot of the hash table holds 32 bits of a term's hash, over its id.
_HALF, _LOW, _ONE = np.uint64(32), np.uint64(0xFFFFFFFF), np.uint64(1)


class Vocabulary:
    """Terms, numbered as they arrive. Its hash has a secret seed, so nobody can craft words that crowd one slot.

    >>> vocabulary = Vocabulary()
    >>> ids = vocabulary.word_ids(Tokens.given([["to", "be", "to"]]), grow=True)
    >>> (ids - MARKERS).tolist(), vocabulary.words(ids)
    ([0, 1, 0], ['to', 'be', 'to'])
    """

    def __init__(self) -> None:
        self.keys = np.zeros(2 * MARKERS, np.int64)
        self._pool = np.zeros(MARKERS, np.int64)
        self._slots = np.zeros(4 * MARKERS, np.uint64)
        self._used = np.array([MARKERS, 0], np.int64)  # Of the keys, and of the pool.
        self._seed = np.frombuffer(os.urandom(24), np.uint64) | np.uint64(1)

    def __len__(self) -> int:
        return int(self._used[0])

    def word_ids(self, tokens: Tokens, grow: bool) -> Ints:
        """Each token's id. A new word is added if `grow`, and is UNKNOWN otherwise. No token may be empty."""
        ids = np.empty(len(tokens.starts), np.int64)
        if grow:
            self._reserve(len(ids), len(tokens.text) // 4)
        text, starts, stops, _ = tokens
        _find_words(text, starts, stops, self.keys, self._pool, self._slots, self._used, self._seed, grow, ids)
        return ids

    def pair_ids(self, firsts: Ints, seconds: Ints, grow: bool) -> Ints:
        """The id of each pair of ids. It is UNKNOWN where either is."""
        terms: Ints = np.maximum(PAIR | firsts << 31 | seconds, UNKNOWN)
        self.resolve_pairs(terms, grow)
        return terms

    def resolve_pairs(self, terms: Ints, grow: bool) -> None:
        """Replace each `PAIR | first id << 31 | second id` by the pair's id. Other entries are ids already."""
        if grow:
            self._reserve(len(terms), 0)
        _find_pairs(terms, self.keys, self._slots, self._used, self._seed, grow)

    def ids_of(self, other: "Vocabulary", wanted: Flags, grow: bool) -> Ints:
        """This vocabulary's id for each wanted term of another."""
        words, pairs = other._split(wanted)
        ids = np.full(len(other), UNKNOWN, np.int64)
        ids[:MARKERS] = np.arange(MARKERS)
        ids[words] = self.word_ids(other._tokens(words), grow)
        firsts, seconds = ids[other.parts(pairs)]
        ids[pairs] = self.pair_ids(firsts, seconds, grow)
        return ids

    def is_pair(self, ids: Array) -> Flags:
        return self.keys[ids] >= PAIR

    def parts(self, pairs: Array) -> Ints:
        """The first ids of pairs, over their second ids."""
        keys = self.keys[pairs]
        return np.stack([keys >> 31 & _ID, keys & _ID])

    def words(self, ids: Array) -> list[str]:
        spellings = self._tokens(ids).spellings()
        return [unicodedata.normalize("NFC", spelling.decode(errors="replace")) for spelling in spellings]

    def in_order(self, wanted: Flags) -> Ints:
        """The markers, the wanted words by spelling, then the wanted pairs by their words: an order free of history."""
        words, pairs = self._split(wanted)
        spellings = self._tokens(words).spellings()
        singles = np.concatenate([np.arange(MARKERS), words[sorted(range(len(words)), key=spellings.__getitem__)]])
        first, second = self._ranks(singles)[self.parts(pairs)]
        return np.concatenate([singles, pairs[np.argsort(first << 31 | second)]])

    def to_state(self, order: Ints) -> State:
        """The terms that `in_order` listed, numbered by their place in that list."""
        paired = self.is_pair(order)
        words = self._tokens(order[~paired][MARKERS:])
        return {
            "words": np.frombuffer(b"".join(words.spellings()), np.uint8),
            "lengths": (words.stops - words.starts).astype(np.uint32),
            "pairs": self._ranks(order)[self.parts(order[paired])].astype(np.uint32),
        }

    @classmethod
    def from_state(cls, state: State) -> "Vocabulary":
        content = stored_array(state["words"], np.uint8, (None,)).tobytes()
        lengths = stored_array(state["lengths"], np.uint32, (None,), least=1).astype(np.int64)
        pairs = stored_array(state["pairs"], np.uint32, (2, None)).astype(np.int64)
        require(lengths.sum() == len(content) and (pairs < MARKERS + len(lengths)).all(), "vocabulary")
        vocabulary = cls()
        vocabulary.word_ids(Tokens.packed(content, lengths, np.array([0, len(lengths)])), grow=True)
        vocabulary.pair_ids(pairs[0], pairs[1], grow=True)
        require(len(vocabulary) == MARKERS + len(lengths) + pairs.shape[1], "vocabulary, with a term twice")
        return vocabulary

    def _split(self, wanted: Flags) -> tuple[Ints, Ints]:
        """The wanted words, with those of the wanted pairs; and those pairs."""
        paired = self.keys[: len(self)] >= PAIR
        words, pairs = wanted & ~paired, np.flatnonzero(wanted & paired)
        words[self.parts(pairs)] = True
        return MARKERS + np.flatnonzero(words[MARKERS:]), pairs

    def _ranks(self, order: Ints) -> Ints:
        ranks = np.zeros(len(self), np.int64)
        ranks[order] = np.arange(len(order))
        return ranks

    def _tokens(self, words: Array) -> Tokens:
        keys = self.keys[words]
        long = np.flatnonzero(keys >= _LONG)
        places = keys[long] - _LONG
        starts, lengths = 8 * np.arange(len(keys)), keys >> 56
        starts[long], lengths[long] = 8 * (len(keys) + places + 1), self._pool[places]
        text = np.concatenate([keys, self._pool[: self._used[1]], np.zeros(PADDING // 8, np.int64)]).view(np.uint8)
        return Tokens(text, starts, starts + lengths, np.array([0, len(keys)]))

    def _reserve(self, terms: int, chunks: int) -> None:
        size, pooled = self._used.tolist()
        if pooled + chunks + terms > len(self._pool):
            self._pool = grown(self._pool, pooled + chunks + terms, pooled)
        if size + terms > len(self.keys):
            self.keys = grown(self.keys, size + terms, size)
            slots = np.zeros(2 * len(self.keys), np.uint64)
            _rehash(self._slots, slots)
            self._slots = slots


@inlined
def _mixed(value: Any, first: Any, second: Any) -> Any:
    bits = np.uint64(value) * first
    bits = (bits ^ bits >> _HALF) * second
    return bits ^ bits >> _HALF


@inlined
def _first_bytes(eight: Any, count: int) -> int:
    spare = np.uint64(64 - 8 * min(count, 8))
    return np.int64(eight << spare >> spare)  # type: ignore[return-value]


@borrowing_kernel
def _find_words(
    text: Bytes, starts: Ints, stops: Ints, keys: Ints, pool: Ints, slots: Array, used: Ints, seed: Array, grow: bool,
    ids: Ints,
) -> None:  # fmt: skip
    mask, (salt, first, second) = np.uint64(len(slots) - 1), (seed[0], seed[1], seed[2])
    for token in range(len(ids)):
        start, stop = starts[token], stops[token]
        bits = salt * np.uint64(stop - start)
        while True:
            bits = _mixed(bits ^ np.uint64(_first_bytes(eight_bytes(text, start), stop - start)), first, second)
            start += 8
            if start >= stop:
                break
        ids[token] = bits & _LOW
    for token in range(len(ids)):
        prefetch(slots, np.uint64(ids[np.uint64(min(token + AHEAD, len(ids) - 1))]) & mask)
        start, stop, tag = starts[token], stops[token], np.uint64(ids[token])
        length, slot = stop - start, tag & mask
        key = length << 56 | _first_bytes(eight_bytes(text, start), length) if length < 8 else _LONG + used[1]
        while slots[slot]:
            if slots[slot] >> _HALF == tag:
                found = keys[slots[slot] & _LOW]
                if found == key:
                    break
                place = np.uint64(found - _LONG)
                if place < np.uint64(_LONG) and pool[place] == length:
                    at = start
                    while at < stop and pool[place + _ONE] == _first_bytes(eight_bytes(text, at), stop - at):
                        at, place = at + 8, place + _ONE
                    if at >= stop:
                        break
            slot = slot + _ONE & mask
        if grow and not slots[slot]:
            slots[slot], keys[used[0]] = tag << _HALF | np.uint64(used[0]), key
            used[0] += 1
            if length >= 8:
                pool[used[1]] = length
                for at in range(start, stop, 8):
                    used[1] += 1
                    pool[used[1]] = _first_bytes(eight_bytes(text, at), stop - at)
                used[1] += 1
        ids[token] = np.int64(slots[slot] & _LOW) - (slots[slot] == 0)


@borrowing_kernel
def _find_pairs(terms: Ints, keys: Ints, slots: Array, used: Ints, seed: Array, grow: bool) -> None:
    mask, (salt, first, second) = np.uint64(len(slots) - 1), (seed[0], seed[1], seed[2])
    for index in range(len(terms)):
        later = terms[np.uint64(min(index + 2 * AHEAD, len(terms) - 1))]
        if later >= PAIR:
            prefetch(slots, _mixed(np.uint64(later) ^ salt, first, second) & mask)
        key = terms[index]
        if key >= PAIR:
            tag = _mixed(np.uint64(key) ^ salt, first, second) & _LOW
            slot = tag & mask
            while slots[slot] and (slots[slot] >> _HALF != tag or keys[slots[slot] & _LOW] != key):
                slot = slot + _ONE & mask
            if grow and not slots[slot]:
                slots[slot], keys[used[0]] = tag << _HALF | np.uint64(used[0]), key
                used[0] += 1
            terms[index] = np.int64(slots[slot] & _LOW) - (slots[slot] == 0)


@borrowing_kernel
def _rehash(old: Array, slots: Array) -> None:
    mask = np.uint64(len(slots) - 1)
    for entry in old:
        if entry:
            slot = entry >> _HALF & mask
            while slots[slot]:
                slot = slot + _ONE & mask
            slots[slot] = entry
