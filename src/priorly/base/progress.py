"""Progress of long work. The library reports here, and is silent until a display is installed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol


class Advance(Protocol):
    def __call__(self, steps: float = 1, detail: str = "") -> None:
        """Move on by so many steps; the detail, such as a row count and a rate, replaces the last one."""


class Display(Protocol):
    def task(self, title: str, total: float | None) -> AbstractContextManager[Advance]: ...

    def remark(self, message: str) -> None: ...


_displays: list[Display] = []


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    _displays.append(display)
    try:
        yield
    finally:
        _displays.remove(display)


@contextmanager
def task(title: str, total: float | None = None) -> Iterator[Advance]:
    """A piece of work of `total` steps, or of unknown length."""
    if _displays:
        with _displays[-1].task(title, total) as advance:
            yield advance
    else:
        yield lambda steps=1, detail="": None


def remark(message: str) -> None:
    """Say why the user is waiting."""
    if _displays:
        _displays[-1].remark(message)
