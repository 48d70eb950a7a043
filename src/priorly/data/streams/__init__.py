"""Tables that are too large to hold, read in batches from files, a LazyFrame or a Dask cluster."""

from priorly.data.streams.opening import may_be_large, opened
from priorly.data.streams.parts import Part
from priorly.data.streams.stream import Stream

__all__ = ["Part", "Stream", "may_be_large", "opened"]
