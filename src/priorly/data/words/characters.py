"""What each character folds to, and its part in a word, as tables that the tokenizer reads.

The tables are filled as characters are met, since all of Unicode would take a second in every process.
"""

import threading
import unicodedata
from collections.abc import Iterable

import numpy as np

SPACE, LETTER, UNSPACED, SYMBOL, MARK = range(5)

_UNSPACED_SCRIPTS = (
    "CJK ", "IDEOGRAPHIC ", "HIRAGANA ", "KATAKANA", "BOPOMOFO ", "YI ", "THAI ", "LAO ", "KHMER ", "MYANMAR ", "TAI ",
    "NEW TAI ", "JAVANESE ", "BALINESE ",
)  # fmt: skip
_CODE_POINTS = 0x110000
_MOST_PIECES = 1 << 17  # Beyond one for each character. Hangul syllables, which split in three, take a quarter.


class Characters:
    """A character folds to `pieces[entry >> 5:][:entry & 31]`, where `entry = entries[code point]` is 0 until filled.

    A piece is a character too: its UTF-8 in the low four bytes, then its length, its role and its combining class.
    """

    def __init__(self) -> None:
        self.entries = np.zeros(_CODE_POINTS, np.int32)
        self.pieces = np.zeros(_CODE_POINTS + _MOST_PIECES, np.int64)
        self._used = 1
        self._lock = threading.Lock()
        self.fill(range(128))  # So piece 1 + code is the ASCII character's.

    def fill(self, code_points: Iterable[int]) -> None:
        with self._lock:
            for code_point in code_points:
                if not self.entries[code_point]:
                    pieces = [_piece(character) for character in _folded(chr(code_point))]
                    self.pieces[self._used : self._used + len(pieces)] = pieces
                    self.entries[code_point] = self._used << 5 | len(pieces)
                    self._used += len(pieces)


def is_unspaced(token: str) -> bool:
    """Whether the token is of a script that puts no spaces between words."""
    return bool(token) and _role(token[0]) == UNSPACED


def _folded(character: str) -> str:
    """Without case, width or invisible characters. Decomposed, because that form needs no look at the neighbours."""
    if unicodedata.category(character) == "Cf" or "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return ""
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())


def _piece(character: str) -> int:
    utf8 = character.encode()
    return (
        int.from_bytes(utf8, "little")
        | len(utf8) << 32
        | _role(character) << 40
        | unicodedata.combining(character) << 48
    )


def _role(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "Z" or category == "Cc" or character == "\N{REPLACEMENT CHARACTER}":
        return SPACE
    if category[0] == "M":
        return MARK
    if category[0] not in "LN":
        return SYMBOL
    return UNSPACED if category != "Nd" and unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS) else LETTER


CHARACTERS = Characters()
