import random
import unicodedata

import pytest

from priorly.data.words.stops import StopWords
from priorly.data.words.tokens import Tokens, tokenize


def documents(tokens):
    words = [unicodedata.normalize("NFC", word.decode()) for word in tokens.spellings()]
    return [words[start:stop] for start, stop in zip(tokens.bounds, tokens.bounds[1:], strict=False)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("免费领取大奖", "免 费 领 取 大 奖"),
        ("猫 和 狗", "猫 和 狗"),
        ("मुफ़्त इनाम जीतें", "मुफ़्त इनाम जीतें"),
        ("ＦＲＥＥ　ｉPhone１５！", "free iphone15 !"),
        ("Straße STRASSE ΟΔΟΣ οδος", "strasse strasse οδοσ οδοσ"),
        ("caf\u00e9 cafe\u0301", "café café"),
        ("ｶﾞｲﾄﾞです", "ガ イ ド で す"),
        ("ฟรีวันนี้ ๑๒", "ฟ รี วั น นี้ ๑๒"),
        ("무료 상품", "무료 상품"),
        ("买iPhone送100元", "买 iphone 送 100 元"),
        ("vi\u200bag\u00adra\ufeff", "viagra"),
        ("❤️❤ 𝐅𝐑𝐄𝐄", "❤ ❤ free"),
        ("a\x00b\r\nc\u00a0d\ufffde", "a b c d e"),
        ("vie\u0302\u0323t vie\u0323\u0302t", "việt việt"),
        ("half\ud83d", "half"),
    ],
)
def test_any_script(text, expected):
    assert documents(tokenize([text])) == [unicodedata.normalize("NFC", expected).split()]


def test_symbols_can_be_left_out():
    assert documents(tokenize(["Win $5, now！≠ ok"], symbols=False)) == [["win", "5", "now", "ok"]]


def test_gaps_and_edges():
    texts = [None, "ab", "cd", "", " ", "é", "\u0301x", None]
    expected = [[], ["ab"], ["cd"], [], [], ["é"], ["x"], []]
    assert documents(tokenize(texts)) == expected
    assert documents(tokenize([None])) == [[]]
    assert documents(tokenize([])) == []


def test_folding_equals_the_standard_library():
    rng = random.Random(0)
    letters = [chr(code) for code in range(0x20000) if unicodedata.category(chr(code))[0] in "LN"]
    # A mark after a space is dropped, and the Greek iota subscript is a mark that folds to a letter.
    letters = [letter for letter in letters if not {" ", "\u0345"} & set(unicodedata.normalize("NFKD", letter))]
    marks = [chr(code) for code in range(0x300, 0x340)]
    texts = ["x" + "".join(rng.choices(letters, k=3) + rng.choices(marks, k=4)) for _ in range(2000)]
    for text, tokens in zip(texts, documents(tokenize(texts)), strict=True):
        folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
        assert unicodedata.normalize("NFKD", "".join(tokens)) == folded


def test_huge_words_runs_of_marks_and_expansions():
    assert documents(tokenize(["A" * 1_000_000])) == [["a" * 1_000_000]]
    assert [len(word) for word in tokenize(["a" + "\u0301\u0323" * 200_000]).spellings()] == [800_001]
    assert len(tokenize(["ﷺ " * 10_000]).starts) == 40_000


def test_stop_words_go_only_where_they_are_whole():
    stops = StopWords(tokenize(["THE", "don't", "我们", "", "a b c"]))
    texts = ["the theory", "I don't, Don", "我们和我", "们 a b", "c a b c", ""]
    expected = [["theory"], ["i", ",", "don"], ["和", "我"], ["们", "a", "b"], ["c"], []]
    assert documents(stops.removed(tokenize(texts))) == expected


def test_given_tokens_stay_as_they_are():
    assert documents(Tokens.given([["New York", "大奖"], [], ["A"]])) == [["New York", "大奖"], [], ["A"]]
