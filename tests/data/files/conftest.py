import gzip

import pytest

from priorly import read_table


@pytest.fixture
def write(tmp_path):
    """Write a file and give its path. A name that ends in .gz is compressed."""

    def write(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode(encoding)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write


@pytest.fixture
def read(write):
    """Read a file with this content, as a dict of lists."""
    return lambda content, name="table.csv", **options: read_table(write(content, name), **options).to_dict(
        as_series=False
    )
