import gc
import io
import pickle
import sys
import tempfile
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from priorly import InputError, read_table
from priorly.data.files import TableStream, limits


@pytest.fixture
def late(write):
    """A stream whose column x has one kind of cell for many batches, and then others."""

    def late(usual, *last, name="table.csv"):
        cells = [usual] * 300 + [*last]
        return TableStream(write("n,x\n" + "".join(f"{n},{x}\n" for n, x in enumerate(cells)), name), batch_bytes=500)

    return late


@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz"])
@pytest.mark.parametrize(
    ("usual", "last", "values"),
    [
        ("7", "2.5", [7.0, 2.5]),
        ("7", "many", ["7", "many"]),
        ("7", "NA", [7, None]),
        ("7", "8 ", [7, 8]),
        ("1.50", "many", ["1.50", "many"]),
        ("1.5", "NaN", [1.5, None]),
        ("90210", "01234", ["90210", "01234"]),
        ("90210", "1234", [90210, 1234]),
        ("", "3", [None, 3]),
        ("NA", "EU", ["NA", "EU"]),
        ("red", "?", ["red", None]),
        ("true", "1", ["true", "1"]),
        ("01/02/2024", "02/13/2024", [date(2024, 1, 2), date(2024, 2, 13)]),
        ('"1,234"', '"1,5"', [1.234, 1.5]),
    ],
)
def test_a_late_change_reaches_the_first_row(late, name, usual, last, values):
    cells = late(usual, last, name=name).read().frame["x"]
    assert [(type(cell), cell) for cell in cells[[0, -1]]] == [(type(value), value) for value in values]


def test_a_scan_starts_again_only_where_it_must(late):
    def passes(stream):
        seen = []
        stream.scan(lambda batches: seen.append(set()) or seen[-1].update(batch.frame["x"].dtype for batch in batches))
        return seen

    assert passes(late("7", "8")) == [{pl.Int64}]
    assert passes(late("7", "2.5", *["1"] * 200, "many")) == [{pl.Int64}, {pl.String}]


@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz"])
def test_places_and_progress(late, name):
    stream = late("7", '"a\nb"\n', "c", name=name)
    batches = list(stream.batches())
    assert len(batches) > 2
    assert [batch.done for batch in batches] == sorted(batch.done for batch in batches)
    assert batches[-1].done == batches[-1].total
    whole = stream.read()
    assert [whole.place(row).split(", ")[-1] for row in (0, 300, 301)] == ["line 2", "line 302", "line 305"]
    with pytest.raises(InputError, match=f"{name}, line 303 has 1 cell"):
        late("7", "8\n9", *["7"] * 100, name=name).read()


def test_several_files(write, tmp_path):
    write("a,b\n1,x\n", "1.csv")
    write("b;a\ny;2,5\n", "2.csv")
    write("a,b\n", "3.csv")
    assert read_table(tmp_path / "*.csv").rows() == [(1.0, "x"), (2.5, "y")]
    with pytest.raises(InputError, match=r"4.csv differ from those of .*1.csv: it lacks 'b' and adds 'c'"):
        read_table([tmp_path / "1.csv", write("a,c\n1,2\n", "4.csv")])


def test_what_is_no_file_is_named(write, tmp_path):
    write("a\n1\n", "loans.csv")
    for source, message in [
        (tmp_path / "loan.csv", "Did you mean 'loans.csv'"),
        (tmp_path / "*.tsv", "There is no file"),
        ("x" * 5000, "There is no file"),
        ("", "There is no file"),
        ([], "list of files is empty"),
        (7, "not from int"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(source)


def test_standard_input_is_read_twice_and_leaves_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"x\n" + b"1\n" * 200 + b"many\n")))
    batch = TableStream("-", batch_bytes=100).read()
    assert (batch.frame["x"][0], batch.place(200)) == ("1", "standard input, line 202")
    del batch
    gc.collect()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("writer", ["csv", "ndjson", "parquet"])
def test_pieces_travel_and_give_every_row_once(tmp_path, writer):
    table = pl.DataFrame({"n": range(400), "text": [f'say "{n}",\nthen go' for n in range(400)]})
    getattr(table, f"write_{writer}")(path := tmp_path / f"table.{writer}")
    pieces = TableStream(path).pieces(path.stat().st_size // 5)
    assert len(pieces) >= 4
    batches = [pickle.loads(pickle.dumps(piece)).read() for piece in pieces]
    assert_frame_equal(pl.concat(batch.frame for batch in batches), table)
    assert batches[-1].place(batches[-1].frame.height - 1).split()[-1] == ("800" if writer == "csv" else "400")


def test_what_one_piece_learns_reaches_the_others(late):
    stream = late("7", "many")
    for piece in stream.pieces(700):
        piece.read()
        stream.adopt(piece)
    assert stream.schema == {"n": pl.Int64, "x": pl.String}
    assert stream.pieces(700)[0].read().frame["x"][0] == "7"


def test_limits(write, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 10_000)
    with pytest.raises(InputError, match="unpacks to over 500 times its size"):
        read_table(write("a,b\n" + "1,1\n" * 10**6, "bomb.csv.gz"))
    with pytest.raises(InputError, match="has 200,001 columns"):
        read_table(write("a," * limits.COLUMNS + "b\n"))
    monkeypatch.setattr(limits, "ROW_BYTES", 2**17)
    with pytest.raises(InputError, match="line 2 is longer than the limit"):
        read_table(write("a\n" + "x" * 2**19))


@pytest.mark.parametrize(("last", "value"), [("2,25", 2.25), ("1.234", 1234), ("1.234,5", 1234.5)])
def test_decimal_commas_throughout_a_long_file(write, last, value):
    cells = TableStream(write("n;x\n" + "1;0,5\n" * 300 + f"1;{last}\n"), batch_bytes=500).read().frame["x"]
    assert cells.to_list() == [0.5] * 300 + [value]


def test_a_file_cut_off_after_an_opening_quote(write):
    assert TableStream(write("n,x\n" + "1,2\n" * 300 + '1,"'), batch_bytes=500).read().frame["x"][-1] == '"'
