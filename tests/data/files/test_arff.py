import gzip
import io
from datetime import date, datetime

import polars as pl
import pytest

from priorly import InputError, read_table
from priorly.data.files import TableStream, limits
from tests.shared import shared

HEADER = """% a comment
@RELATION test
@attribute 'the size' integer [0,5]
@attribute colour { red, 'light blue', ?,
    '?'} % the last is a value
@attribute note string
@data
"""


def test_values_quotes_gaps_and_weights(write):
    rows = "1, 'light blue' , 'it\\'s 50%,\\nno {2}'\n\n% skipped\n?,?,? % none\n2\t'?'\t\"x\", {2.5}\n"
    table = read_table(write(HEADER + rows, "t.arff"))
    assert table.schema["colour"] == pl.Enum(["red", "light blue", "?"])
    assert table.columns == ["the size", "colour", "note", "__weight__"]
    assert table.rows() == [(1, "light blue", "it's 50%,\nno {2}", 1), (None, None, None, 1), (2, "?", "x", 2.5)]


def test_sparse_rows_leave_out_zeros_and_first_values(write):
    table = read_table(write(HEADER + "{0 3, 2 'a b'}\n{}\n{1 '?', 0 ?}, {4}\n5,?,c\n{1 ?}\n", "t.arff"))
    assert table.rows() == [
        *((3, "red", "a b", 1), (0, "red", "", 1), (None, "?", "", 4), (5, None, "c", 1), (0, None, "", 1))
    ]


def test_dates(write):
    header = "@relation r\n@attribute a date\n@attribute b date 'dd MMM yyyy'\n@attribute c date yyyy-MM\n@data\n"
    table = read_table(write(header + "2024-03-05T10:20:30,'05 Mar 2024',2024-03\n?,?,?\n", "unnamed"))
    assert table.rows() == [(datetime(2024, 3, 5, 10, 20, 30), date(2024, 3, 5), date(2024, 3, 1)), (None,) * 3]


def test_a_weight_that_comes_late_and_files_with_other_values(write):
    first = write(HEADER + "1,red,a\n" * 50 + "1,red,a,{3}\n", "a.arff")
    second = write(HEADER.replace("red", "green") + "1,green,a\n", "b.arff")
    table = TableStream([first, second], batch_bytes=64).read().frame
    assert table["__weight__"].to_list() == [1] * 50 + [3, 1]
    assert table["colour"].dtype == pl.Enum(["red", "light blue", "?", "green"])


def test_no_rows(write):
    assert read_table(write(HEADER, "t.arff")).shape == (0, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,red,a\n\n1,red\n", "line 10 has 2 values, but the header declares 3"),
        (HEADER + "1,Red,a\n", "line 8 has 'Red' for 'colour', .* Did you mean 'red'"),
        (HEADER + "one,red,a\n", "line 8 has 'one' for 'the size', which is not a number"),
        (HEADER + "{0 1}\n{0 x}\n", "line 9 has 'x'"),
        (HEADER + "{3 1}\n", "line 8 has the index '3'. Indices run from 0 to 2"),
        (HEADER + "{-1 1}\n", "index '-1'"),
        (HEADER + "{0 1, 0 2}\n", "index 0 twice"),
        (HEADER + "{0 1\n", "not a sparse row"),
        (HEADER.replace("string", "relational"), "line 6: 'note' has the type 'relational'"),
        (HEADER.replace("@data", ""), "holds no table"),
        ("a,b\n1,2\n", "line 1 starts with 'a'"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(text, "t.arff"))


def test_a_sparse_file_too_large_to_hold_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "SPARSE_CELLS", 20)
    path = write(HEADER + "{}\n" * 10, "t.arff")
    assert sum(batch.frame.height for batch in TableStream(path).batches()) == 10
    with pytest.raises(InputError, match="over 20 cells"):
        read_table(path)


@pytest.mark.parametrize("name", ["iris.arff", "vote.arff", "labor.arff", "hypothyroid.arff.gz"])
def test_the_cells_equal_scipys(name):
    from scipy.io import arff

    path = shared(f"tables/{name}")
    text = gzip.decompress(path.read_bytes()).decode() if name.endswith(".gz") else path.read_text()
    theirs, _ = arff.loadarff(io.StringIO(text))

    def plain(cell):
        return None if cell == b"?" or cell != cell else cell.decode() if isinstance(cell, bytes) else cell

    assert read_table(path).rows() == [tuple(map(plain, row)) for row in theirs.tolist()]
