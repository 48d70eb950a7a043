"""Leaving out stop words."""

import numpy as np

from priorly.data.words.tokens import Tokens
from priorly.data.words.vocabulary import UNKNOWN, Vocabulary


class StopWords:
    """Words to leave out. One that splits into several tokens, as `don't` and `我们` do, goes only where it is whole.

    >>> from priorly.data.words.tokens import tokenize
    >>> stops = StopWords(tokenize(["the", "我们"]))
    >>> [token.decode() for token in stops.removed(tokenize(["The end", "我们 我"])).spellings()]
    ['end', '我']
    """

    def __init__(self, phrases: Tokens) -> None:
        # A phrase is the pair of its beginning and its last token, so the vocabulary serves as a trie.
        self._trie = Vocabulary()
        words = self._trie.word_ids(phrases, grow=True)
        lengths = np.diff(phrases.bounds)
        starts, lengths = phrases.bounds[:-1][lengths > 0], lengths[lengths > 0]
        nodes = words[starts]
        for depth in range(1, lengths.max(initial=0)):
            longer = lengths > depth
            nodes[longer] = self._trie.pair_ids(nodes[longer], words[starts[longer] + depth], grow=True)
        self._whole = np.zeros(len(self._trie), np.bool_)
        self._whole[nodes] = True

    def removed(self, tokens: Tokens) -> Tokens:
        words = np.append(self._trie.word_ids(tokens, grow=False), UNKNOWN)
        kept = np.ones(len(tokens.starts), np.bool_)
        following = words.copy()
        following[tokens.bounds] = UNKNOWN  # No phrase runs on into the next document.
        starts = np.flatnonzero(words != UNKNOWN)
        nodes, length = words[starts], 1
        while len(starts):
            kept[starts[self._whole[nodes], None] + np.arange(length)] = False
            nodes = self._trie.pair_ids(nodes, following[starts + length], grow=False)
            starts, nodes, length = starts[nodes != UNKNOWN], nodes[nodes != UNKNOWN], length + 1
        return tokens.only(kept)
