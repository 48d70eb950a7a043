"""Deciding whether an input is held in memory or read in batches."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from priorly.data.streams.stream import Stream
from priorly.data.tables import Table, as_table, frame_table, is_source

if TYPE_CHECKING:
    from priorly.data.files import Batch, ReadOptions

# An input is held whole while it takes at most so many batches' bytes on disk, and so many in memory.
_STORED_BATCHES = 4
_HELD_BATCHES = 12


def may_be_large(data: Any) -> bool:
    """Whether the data are yet to be read or computed."""
    if isinstance(data, Table | np.ndarray):
        return False
    return is_source(data) or isinstance(data, Stream | pl.LazyFrame) or _is_dask(data) or hasattr(type(data), "pieces")


def opened(data: Any, options: "ReadOptions | None" = None) -> Table | Stream:
    """A stream of large files, of a large LazyFrame or of a Dask DataFrame; a table of anything else."""
    if not may_be_large(data):
        return as_table(data)
    if isinstance(data, Stream):
        return data
    if _is_dask(data):
        from priorly.data.streams.cluster import DaskStream

        return DaskStream(data)
    from priorly.data.files.stream import BATCH_BYTES, TableStream
    from priorly.data.streams.local import FileStream, LazyStream

    if isinstance(data, pl.LazyFrame):
        lazy = LazyStream(data)
        return _held(lazy.batches(), BATCH_BYTES) or lazy
    files = data if isinstance(data, TableStream) else TableStream(data, options)
    is_small = files.size <= _STORED_BATCHES * files.batch_bytes
    return (files.scan(lambda batches: _held(batches, files.batch_bytes)) if is_small else None) or FileStream(files)


def _is_dask(data: Any) -> bool:
    return hasattr(type(data), "map_partitions")


def _held(batches: Iterable["Batch"], batch_bytes: int) -> Table | None:
    from priorly.data.files.batch import joined

    kept, size = [], 0.0
    for batch in batches:
        kept.append(batch)
        if (size := size + batch.frame.estimated_size()) > _HELD_BATCHES * batch_bytes:
            return None
    whole = joined(kept)
    return frame_table(whole.frame, whole.place)
