import pytest

from priorly import InputError
from priorly.data.decoding import decode

CHINESE = "色泽,根蒂,好瓜\n青绿,蜷缩,是\n乌黑,稍蜷,否\n浅白,硬挺,否\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_the_encoding_is_guessed(encoding):
    assert decode(CHINESE.encode(encoding)) == CHINESE


def test_a_wrong_or_unknown_encoding_is_named():
    with pytest.raises(InputError, match="not utf-8 text"):
        decode(CHINESE.encode("gbk"), "utf-8")
    with pytest.raises(InputError, match="no encoding 'utf-9'"):
        decode(b"a", "utf-9")
