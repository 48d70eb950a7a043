"""Splitting texts into tokens, over their UTF-8 bytes."""

from collections.abc import Sequence, Sized
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from priorly.base.arrays import Bytes, Codes, Flags, Ints
from priorly.base.kernels import borrowing_kernel, inlined, kernel
from priorly.data.words.characters import CHARACTERS, LETTER, MARK, SPACE, SYMBOL

# The vocabulary reads eight bytes at a time, and so past a token's end.
PADDING = 8
# Unicode's own bound on a run of marks that is put in order, which keeps the time linear.
_MOST_MARKS = 30


class Tokens(NamedTuple):
    """Token i is `text[starts[i]:stops[i]]`, and document d has the tokens from `bounds[d]` to `bounds[d + 1]`."""

    text: Bytes
    starts: Ints
    stops: Ints
    bounds: Ints

    @classmethod
    def packed(cls, content: bytes, lengths: Ints, bounds: Ints) -> "Tokens":
        """Tokens of these lengths, which lie end to end."""
        stops = np.cumsum(lengths, dtype=np.int64)
        return cls(np.frombuffer(bytearray(content + bytes(PADDING)), np.uint8), stops - lengths, stops, bounds)

    @classmethod
    def given(cls, documents: Sequence[Sequence[str]]) -> "Tokens":
        """The user's own tokens, as they are. Empty ones are dropped."""
        content, ends = _utf8([token for document in documents for token in document])
        tokens = cls.packed(content, np.diff(ends), _ends(documents))
        return tokens.only(tokens.stops > tokens.starts)

    def only(self, kept: Flags) -> "Tokens":
        before = np.concatenate([[0], np.cumsum(kept)])
        return Tokens(self.text, self.starts[kept], self.stops[kept], before[self.bounds])

    def spellings(self) -> list[bytes]:
        content = self.text.tobytes()
        return [content[start:stop] for start, stop in zip(self.starts.tolist(), self.stops.tolist(), strict=True)]


def tokenize(texts: Sequence[str | None], symbols: bool = True) -> Tokens:
    """Fold case and width, and split. A missing text has no tokens.

    A token is a run of letters and digits, one character of an unspaced script, or (with `symbols`) any other
    character that is no space. Combining marks stay with what they follow.

    >>> [token.decode() for token in tokenize(["ＷＩＮ $5 大奖!"]).spellings()]
    ['win', '$', '5', '大', '奖', '!']
    """
    content, ends = _utf8(texts)
    size = len(content)
    if not content.isascii():
        size, unmet = _survey(content, CHARACTERS.entries, CHARACTERS.pieces, codes := np.empty(size, np.int32))
        if unmet:
            CHARACTERS.fill(np.unique(codes[:unmet]).tolist())
            size, _ = _survey(content, CHARACTERS.entries, CHARACTERS.pieces, codes)
    text, starts = np.empty(size + PADDING, np.uint8), np.empty(size + 1, np.int64)
    count = _split(content, ends, CHARACTERS.entries, CHARACTERS.pieces, symbols, text, starts)
    return Tokens(text, starts[:count], starts[1 : count + 1], ends)


def _utf8(texts: Sequence[Any]) -> tuple[bytes, Ints]:
    """The texts end to end, and 0 followed by the end of each."""
    try:
        parts = list(map(str.encode, texts))
    except (TypeError, UnicodeEncodeError):  # A missing text, or half of a surrogate pair.
        parts = [text.encode(errors="ignore") if text else b"" for text in texts]
    return b"".join(parts), _ends(parts)


def _ends(parts: Sequence[Sized]) -> Ints:
    return np.fromiter(accumulate(map(len, parts), initial=0), np.int64, len(parts) + 1)


@inlined
def _decoded(content: bytes, at: int) -> tuple[int, int]:
    """The code point of several bytes that starts here, and the place after it. Python vouches for them."""
    lead = content[at]
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & (0x7F >> length)
    for following in range(at + 1, at + length):
        code = code << 6 | content[following] & 0x3F
    return code, at + length


@borrowing_kernel
def _survey(content: bytes, entries: Codes, pieces: Ints, unmet: Codes) -> tuple[int, int]:
    """The most bytes that the folded text takes, and how many code points the tables lack (listed in `unmet`)."""
    size = count = at = 0
    while at < len(content):
        if content[at] < 0x80:
            size, at = size + 1, at + 1
            continue
        code, at = _decoded(content, at)
        entry = entries[code]
        if entry == 0:
            unmet[count] = code
            count += 1
        for index in range(entry >> 5, (entry >> 5) + (entry & 31)):
            size += pieces[index] >> 32 & 7
    return size, count


@kernel
def _split(content: bytes, ends: Ints, entries: Codes, pieces: Ints, symbols: bool, text: Bytes, starts: Ints) -> int:
    """Write the folded tokens end to end, and turn `ends` from bytes to tokens. Returns the number of tokens."""
    marks = np.empty(_MOST_MARKS, np.int64)
    hidden = SPACE if symbols else SYMBOL
    size = count = at = 0
    for document in range(1, len(ends)):
        before, run, marks_end, end = SPACE, 0, -1, ends[document]
        while at < end:
            while at < end and content[np.uint64(at)] < 0x80:
                # Free of branches, because the processor cannot guess where a word ends.
                piece = pieces[np.uint64(1 + content[np.uint64(at)])]
                role = piece >> 40 & 7
                shown = (role != SPACE) & (role != hidden)
                text[np.uint64(size)], starts[np.uint64(count)] = piece, size
                count += shown & ((role != LETTER) | (before != LETTER))
                size, at, before = size + shown, at + 1, role * shown
            if at == end:
                break
            code, at = _decoded(content, at)
            for index in range(entries[code] >> 5, (entries[code] >> 5) + (entries[code] & 31)):
                piece = pieces[index]
                role = piece >> 40 & 7
                if role in (SPACE, hidden) or (role == MARK and before == SPACE):
                    before = SPACE
                    continue
                first = last = 0
                if role == MARK:
                    # Marks that differ only in the order of typing are the same word.
                    first = last = run if marks_end == size and run < _MOST_MARKS else 0
                    while first and 0 < piece >> 48 < marks[first - 1] >> 48:
                        marks[first] = marks[first - 1]
                        size -= marks[first] >> 32 & 7
                        first -= 1
                else:
                    starts[count] = size
                    count += role != LETTER or before != LETTER
                    before = role
                marks[first] = piece
                for place in range(first, last + 1):
                    for byte in range(4):
                        text[np.uint64(size + byte)] = marks[place] >> 8 * byte
                    size += marks[place] >> 32 & 7
                run, marks_end = last + 1, size if role == MARK else -1
        ends[document] = count
    starts[count] = size
    return count
