import random

import numpy as np
import pytest

from priorly.data.words.tokens import Tokens
from priorly.data.words.vocabulary import MARKERS, UNKNOWN, Vocabulary


def ids(vocabulary, words, grow=True):
    return vocabulary.word_ids(Tokens.given([words]), grow)


def everything(vocabulary):
    return np.ones(len(vocabulary), bool)


def test_numbering_equals_a_dict_while_it_grows():
    rng, vocabulary, truth = random.Random(0), Vocabulary(), {}
    for size in (1, 10, 100, 5000, 20000):
        stems = rng.choices(["", "a" * 7, "a" * 14], k=size)
        words = [stem + "".join(rng.choices("a\0猫", k=rng.randint(1, 9))) for stem in stems]
        assert ids(vocabulary, words, grow=False).tolist() == [truth.get(word, UNKNOWN) for word in words]
        assert ids(vocabulary, words).tolist() == [truth.setdefault(word, MARKERS + len(truth)) for word in words]
    assert vocabulary.words(np.array(list(truth.values()))) == list(truth)


def test_pairs_keep_their_order_and_need_both_words():
    vocabulary = Vocabulary()
    a, b = ids(vocabulary, ["a", "b"])
    pairs = vocabulary.pair_ids(np.array([a, b, a, UNKNOWN, a]), np.array([b, a, b, a, UNKNOWN]), grow=True)
    assert pairs.tolist() == [b + 1, b + 2, b + 1, UNKNOWN, UNKNOWN]
    assert vocabulary.parts(pairs[:2]).tolist() == [[a, b], [b, a]]


def test_each_vocabulary_places_words_by_its_own_secret():
    first, second = Vocabulary(), Vocabulary()
    for vocabulary in (first, second):
        ids(vocabulary, [f"{'x' * 8 * (number % 2)}{number}" for number in range(1000)])
    taken = first._slots > 0
    assert (first._slots[taken] == second._slots[taken]).mean() < 0.1


def stored(text):
    vocabulary = Vocabulary()
    for sentence in text:
        words = ids(vocabulary, sentence.split())
        vocabulary.pair_ids(words[:-1], words[1:], grow=True)
    return vocabulary.to_state(vocabulary.in_order(everything(vocabulary)))


def test_the_stored_form_hides_the_order_of_arrival():
    sentences = ["meet me at the lighthouse", "the lighthouse keeper is at sea"]
    state, other = stored(sentences), stored(sentences[::-1])
    assert all(np.array_equal(state[name], other[name]) for name in state)
    assert Vocabulary.from_state(state).words(np.arange(MARKERS, MARKERS + 4)) == ["at", "is", "keeper", "lighthouse"]


@pytest.mark.parametrize("name", ["words", "lengths", "pairs"])
def test_damaged_state_is_refused(name):
    state = stored(["a b c"])
    state[name] = np.full_like(state[name], 99)
    with pytest.raises(ValueError, match="vocabulary"):
        Vocabulary.from_state(state)
