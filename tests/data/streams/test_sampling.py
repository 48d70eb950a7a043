import gzip

import numpy as np
import polars as pl
import pytest

from priorly.data.files import TableStream
from priorly.data.streams import Stream, opened, sampling
from priorly.data.streams.local import LazyStream
from priorly.data.tables import Table
from tests.streams import streamed

NUMBERED = pl.DataFrame({"row": np.arange(20_000), "word": [f"w{row}" for row in range(20_000)]})


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_a_sample_is_bounded_uniform_and_in_order(tmp_path, small_sample, suffix):
    table, positions, _ = streamed(NUMBERED, tmp_path / f"t{suffix}").sample()
    assert table.cells("row") == positions.tolist() == sorted(set(positions.tolist()))
    assert (table.rows, table.thinning) == (800, 25)
    tenths = np.bincount(positions // 2000)
    assert ((tenths - 80) ** 2 / 80).sum() < 27.9  # The 0.999 quantile of chi-square with 9 degrees of freedom.


def test_a_sample_does_not_depend_on_the_batches(tmp_path, small_sample):
    from_file, lazy = streamed(NUMBERED, tmp_path / "t.csv").sample(), LazyStream(NUMBERED.lazy()).sample()
    assert from_file.table.cells("word") == lazy.table.cells("word")
    assert lazy.table.place(5) == f"row {lazy.positions[5] + 1}"
    assert from_file.table.place(790).endswith(f"t.csv, line {from_file.positions[790] + 2}")


def test_long_rows_are_bounded_by_their_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_BYTES", 192_000)
    long = pl.DataFrame({"row": np.arange(5000), "word": ["x" * 92] * 5000})
    assert 900 <= streamed(long, tmp_path / "t.csv").sample().table.rows <= 1000


def test_a_short_input_is_its_own_sample(tmp_path):
    sample = streamed(NUMBERED, tmp_path / "t.csv").sample()
    assert sample.is_whole
    assert sample.table.cells("row") == list(range(20_000))


def test_only_large_inputs_are_streamed(tmp_path):
    NUMBERED.write_csv(path := tmp_path / "t.csv")
    assert isinstance(opened(path), Table)
    assert isinstance(opened(NUMBERED.lazy()), Table)
    assert opened(NUMBERED.lazy().head(0)).names == ("row", "word")
    assert isinstance(opened(TableStream(path, batch_bytes=16_000)), Stream)


def test_a_small_file_that_unpacks_far_is_streamed(tmp_path):
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 100_000))
    assert isinstance(opened(TableStream(path, batch_bytes=16_000)), Stream)
