"""Small tables that are read as large ones are."""

import numpy as np
import polars as pl

from priorly.data.files import TableStream
from priorly.data.streams.local import FileStream

WORDS = {"a": "win cash prize now free offer", "b": "lunch meeting notes now team offer", "c": "ship order parcel free"}


def mixed(rows=4000, seed=0, text=False):
    random = np.random.default_rng(seed)
    classes = random.integers(3, size=rows)
    labels = np.array(list(WORDS))[classes].tolist()
    columns = {
        "size": pl.Series((random.normal(size=rows) + classes).round(5)).scatter(np.arange(0, rows, 17), None),
        "count": random.poisson(3 + classes),
        "colour": np.array(["red", "green", "blue", "grey"])[(random.integers(2, size=rows) + classes) % 4],
    }
    if text:
        pool = " ".join(WORDS.values()).split()
        columns["note"] = [" ".join([*random.choice(WORDS[c].split(), 2), *random.choice(pool, 5)]) for c in labels]
    return pl.DataFrame(columns | {"label": labels})


def streamed(frame, path, options=None):
    """The frame as a file, read in batches of some hundred rows."""
    {".csv": frame.write_csv, ".jsonl": frame.write_ndjson, ".parquet": frame.write_parquet}[path.suffix](path)
    return FileStream(TableStream(path, options, batch_bytes=16_000))


def assert_alike(model, other, frame):
    assert model.classes_.tolist() == other.classes_.tolist()
    assert model.kinds_ == other.kinds_
    np.testing.assert_allclose(model.class_count_, other.class_count_)
    np.testing.assert_allclose(model.predict_proba(frame), other.predict_proba(frame), rtol=0, atol=1e-9)
