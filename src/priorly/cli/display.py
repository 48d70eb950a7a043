"""Progress on standard error: a bar on a terminal, and an occasional line elsewhere."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from priorly.base.progress import Advance
from priorly.cli.output import tell

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BEFORE_A_BAR = 0.7
_SECONDS_BETWEEN_LINES = 5


class TerminalDisplay:
    """Shows only the outermost task, and only once it has lasted a while."""

    def __init__(self) -> None:
        self._busy = threading.Lock()
        self._said: set[str] = set()

    def remark(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            tell(message)

    @contextmanager
    def task(self, title: str, total: float | None) -> Iterator[Advance]:
        if not self._busy.acquire(blocking=False):
            yield lambda steps=1, detail="": None
            return
        task = _Task(title, total)
        try:
            yield task.advance
        finally:
            task.close()
            self._busy.release()


class _Task:
    def __init__(self, title: str, total: float | None) -> None:
        self._title, self._total, self._done = title, total, 0.0
        self._started = self._last_line = time.monotonic()
        self._bar: Progress | None = None
        self._lock = threading.Lock()

    def advance(self, steps: float = 1, detail: str = "") -> None:
        with self._lock:
            self._done += steps
            now = time.monotonic()
            if sys.stderr.isatty():
                if now - self._started > _SECONDS_BEFORE_A_BAR:
                    self._bar = bar = self._bar or self._open_bar()
                    bar.update(bar.task_ids[0], completed=self._done, detail=self._status(detail, now))
            elif now - self._last_line > _SECONDS_BETWEEN_LINES:
                self._last_line = now
                tell(f"{self._title}: {self._status(detail, now)}")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _status(self, detail: str, now: float) -> str:
        if not self._total or not self._done:
            return detail
        left = (now - self._started) * max(self._total - self._done, 0) / self._done
        return ", ".join(filter(None, [f"{self._done / self._total:.0%}", detail, f"{left:,.0f} s left"]))

    def _open_bar(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(20),
            TextColumn("{task.fields[detail]}", markup=False),
        )
        bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        bar.add_task(self._title, total=self._total, detail="")
        bar.start()
        return bar
