"""Streams whose pieces are summed by Dask's workers.

Every task is a pure function of its inputs, so Dask can run one again after losing a worker, and it counts once.
"""

import itertools
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from priorly.base import progress
from priorly.base.arrays import Array
from priorly.base.errors import InputError, collected_notices, notify
from priorly.data.files import TableStream
from priorly.data.files.limits import MEGABYTE
from priorly.data.streams.local import FileStream, counting_rows, parts_of
from priorly.data.streams.parts import PIECE_ROWS, Part, Summed, added
from priorly.data.streams.stream import Result, Stream
from priorly.data.tables import Table, as_table, frame_table

_PIECE_BYTES = 128 * MEGABYTE
_PIECES_A_THREAD = 4
_BRANCHES = 4
_HEAD_ROWS = 20_000
_SECONDS_BETWEEN_LOOKS = 0.02
_LOOKS_BETWEEN_ROLL_CALLS = 100
# Workers that meet one oddity in different cells word it differently.
_MOST_NOTICES = 5


@dataclass
class _Outcome:
    """What some pieces came to. An error is a result like any other, so that the input's first fault is named."""

    total: Any = None
    rows: int = 0
    error: InputError | None = None
    notices: list[str] = field(default_factory=list)
    retyped: list[TableStream] = field(default_factory=list)  # The pieces that met a type or a column not yet known.

    def result(self) -> Any:
        if self.error is not None:
            raise self.error
        for message in self.notices:
            notify(message)
        return self.total


def _summed(empty: bytes, parts: Iterator[Part]) -> _Outcome:
    outcome = _Outcome()

    def counted(part: Part) -> Part:
        outcome.rows += part.table.rows
        return part

    with collected_notices() as outcome.notices:
        try:
            outcome.total = added(pickle.loads(empty), map(counted, parts))
        except InputError as error:
            outcome.error = error
    return outcome


def _combined(*outcomes: _Outcome) -> _Outcome:
    joint = _Outcome(
        error=next((outcome.error for outcome in outcomes if outcome.error), None),
        notices=list(dict.fromkeys(notice for outcome in outcomes for notice in outcome.notices))[:_MOST_NOTICES],
        retyped=[piece for outcome in outcomes for piece in outcome.retyped],
    )
    if joint.error is None and not joint.retyped:
        joint.total = deepcopy(outcomes[0].total)
        for outcome in outcomes[1:]:
            joint.total.combine(outcome.total)
    return joint


def _tree(outcomes: Sequence[Any]) -> Any:
    from dask import delayed

    while len(outcomes) > 1:
        outcomes = [delayed(_combined)(*outcomes[at : at + _BRANCHES]) for at in range(0, len(outcomes), _BRANCHES)]
    return outcomes[0]


class DaskStream(Stream):
    """A Dask DataFrame, computed by the current scheduler: a `Client` if there is one, or else local threads."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame if frame.ndim == 2 else frame.to_frame("text")

    def scan(self, title: str, consume: Callable[[Iterator[Part]], Result]) -> Result:
        count = self._frame.npartitions
        return consume(_partition(each.compute(), at, count) for at, each in enumerate(self._frame.to_delayed()))

    def whole(self) -> Table:
        return as_table(self._frame.compute())

    def place(self, position: int) -> str:
        return _partition_place(*divmod(position, PIECE_ROWS))

    def head(self) -> Table:
        return _partition(self._frame.to_delayed()[0].head(_HEAD_ROWS).compute(), 0).table

    def total(self, title: str, start: Callable[[Table], Summed]) -> Summed:
        from dask import delayed

        empty, partitions = delayed(pickle.dumps(start(self.head()))), self._frame.to_delayed()
        outcomes = [delayed(_sum_partition)(empty, each, at, len(partitions)) for at, each in enumerate(partitions)]
        total: Summed = _tree(outcomes).compute().result()
        return total

    def mapped(self, answer: Callable[[Table], Array], empty: Array) -> Any:
        """A lazy Dask array, with a chunk for each partition. It keeps the model as it is now."""
        from dask import array, delayed

        frozen, shape = delayed(pickle.dumps(answer)), (float("nan"), *empty.shape[1:])
        chunks = [delayed(_answer_partition)(frozen, each, at) for at, each in enumerate(self._frame.to_delayed())]
        return array.concatenate([array.from_delayed(chunk, shape, meta=empty) for chunk in chunks])

    def joined(self, column: Any, role: str) -> Any:
        if not hasattr(type(column), "map_partitions"):
            return column
        column = column[column.columns[0]] if column.ndim == 2 and len(column.columns) == 1 else column
        name = role if column.name is None else str(column.name)
        if name in self._frame.columns and self._frame[name]._name == column._name:
            return name
        while name in self._frame.columns:
            name += "_"
        self._frame, self._sample = self._frame.assign(**{name: column}), None
        return name


def _partition_place(partition: int, row: int) -> str:
    return f"partition {partition}, row {row + 1}"


def _partition(frame: Any, number: int, count: int = 0) -> Part:
    table = as_table(frame)
    table.place = partial(_partition_place, number)
    return Part(table, frame, number * PIECE_ROWS, table.rows * count)


def _sum_partition(empty: bytes, frame: Any, number: int, count: int) -> _Outcome:
    return _summed(empty, iter([_partition(frame, number, count)]))


def _answer_partition(answer: bytes, frame: Any, number: int) -> Any:
    return pickle.loads(answer)(_partition(frame, number).table)


class ClusterFiles(FileStream):
    """Files that the workers of a `distributed.Client` read for themselves, under the same paths."""

    def __init__(self, files: TableStream, client: Any) -> None:
        super().__init__(files)
        self._client = client
        threads = max(sum(client.nthreads().values()), 1)
        self._piece_bytes = min(
            max(files.size // (_PIECES_A_THREAD * threads) + 1, files.batch_bytes // 16), _PIECE_BYTES
        )

    def head(self) -> Table:
        while True:  # The reader runs ahead, and may have widened a type by the time that it stops.
            batch = next(self.files.batches())
            if dict(batch.frame.schema) == self.files.schema:
                return frame_table(batch.frame, batch.place)

    def place(self, position: int) -> str:
        number, row = divmod(position, PIECE_ROWS)
        parts = parts_of(self.files.pieces(self._piece_bytes)[number].batches())
        return next(part.table.place(row - part.first) for part in parts if row < part.first + part.table.rows)

    def total(self, title: str, start: Callable[[Table], Summed]) -> Summed:
        notices = []
        while (outcome := self._attempt(title, pickle.dumps(start(self.head())))).retyped:
            notices += outcome.notices
            for piece in outcome.retyped:
                self.files.adopt(piece)
        outcome.notices = list(dict.fromkeys(notices + outcome.notices))
        total: Summed = outcome.result()
        return total

    def _attempt(self, title: str, empty: bytes) -> _Outcome:
        from dask import delayed

        size, shared, runs = self.files.size, delayed(empty), self._runs()
        outcomes = [delayed(_sum_pieces)(shared, pickle.dumps(run), size) for run in runs]
        root, *counts = self._client.compute([_tree(outcomes), *(outcome.rows for outcome in outcomes)])
        waiting = {count: sum(piece.size for _, piece in run) for count, run in zip(counts, runs, strict=True)}
        with counting_rows(title, size) as passed:
            for look in itertools.count(1):
                if root.done():
                    break
                time.sleep(_SECONDS_BETWEEN_LOOKS)
                if done := [count for count in waiting if count.done()]:
                    passed(sum(self._client.gather(done)), sum(map(waiting.pop, done)))
                elif look % _LOOKS_BETWEEN_ROLL_CALLS == 0 and not self._client.nthreads():
                    progress.remark("The cluster has lost all its workers. The work goes on when one joins.")
        outcome: _Outcome = root.result()
        return outcome

    def _runs(self) -> list[list[tuple[int, TableStream]]]:
        """The numbered pieces of each task. Small files share one."""
        runs: list[list[tuple[int, TableStream]]] = []
        room = 0
        for number, piece in enumerate(self.files.pieces(self._piece_bytes)):
            if piece.size > room or not runs:
                runs.append([])
                room = self._piece_bytes
            runs[-1].append((number, piece))
            room -= piece.size
        return runs


def _sum_pieces(empty: bytes, run: bytes, size: int) -> _Outcome:
    retyped = []

    def parts() -> Iterator[Part]:
        for number, piece in pickle.loads(run):
            known, batches = piece.typing, piece.batches()
            for part in parts_of(batches, number * PIECE_ROWS, size):
                if piece.typing != known:
                    break
                yield part
            for _ in batches:  # Meeting every other change now saves a pass for each.
                pass
            if piece.typing != known:
                retyped.append(piece)

    outcome = _summed(empty, parts())
    outcome.retyped = retyped
    if outcome.error is not None and isinstance(outcome.error.__cause__, FileNotFoundError):
        outcome.error = InputError("A worker cannot find the data. Every worker must see the files at the same path.")
    return outcome
