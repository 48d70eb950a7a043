"""How the library speaks to its user: errors, notices, and the wording that they share."""

import difflib
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_quiet = ContextVar("quiet", default=False)
_collected = ContextVar[list[str] | None]("collected", default=None)


class InputError(ValueError):
    """A fault in the user's input. The message names the place and the cure."""


class ImpossibleEvidence(InputError):
    """Evidence that has probability zero."""


class Notice(UserWarning):
    """Something that was inferred, skipped or left out, and that the user may want to override."""


def notify(message: str) -> None:
    """Raise a Notice that points at the user's line, not at the library's."""
    if _quiet.get():
        return
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__package__", "") and _is_ours(frame.f_globals):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, Notice, stacklevel=level)


def notify_once(told: set[object], topic: object, message: str) -> None:
    """Raise a Notice unless its topic is in `told`, which it joins."""
    if topic not in told and not _quiet.get():
        told.add(topic)
        notify(message)


@contextmanager
def quietly() -> Iterator[None]:
    """Raise no notices, as while fitting the models that only serve cross-validation."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


@contextmanager
def collected_notices() -> Iterator[list[str]]:
    """Gather the notices in place of raising them, as on a worker, where no user would see them."""
    token = _collected.set(messages := list[str]())
    try:
        yield messages
    finally:
        _collected.reset(token)


def _is_ours(module: dict[str, object]) -> bool:
    return str(module["__package__"]).partition(".")[0] == "priorly"


def quoted(value: object, width: int = 60) -> str:
    """A user's value as a message shows it: short, and with control codes escaped."""
    text = repr(str(value)) if isinstance(value, str) else str(value)
    return text if len(text) <= width else f"{text[: width - 1]}…"


def listed(values: Iterable[object], most: int = 6) -> str:
    """Values for a message.

    >>> listed("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    items = list(values)
    shown = ", ".join(quoted(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(number: float, noun: str, plural: str | None = None) -> str:
    """A number with its noun.

    >>> counted(1, "row"), counted(1200, "class", "classes")
    ('1 row', '1,200 classes')
    """
    return f"{number:,.10g} {noun if number == 1 else plural or noun + 's'}"


def suggestion(name: object, known: Iterable[object]) -> str:
    """The sentence that follows an unknown name: the nearest known one, or else the choices.

    >>> suggestion("Outlok", ["outlook", "windy"])
    "Did you mean 'outlook'?"
    """
    choices = list(known)
    folded = {str(choice).casefold(): choice for choice in choices}
    close = difflib.get_close_matches(str(name).casefold()[:200], folded, n=1, cutoff=0.5)
    if close:
        return f"Did you mean {quoted(folded[close[0]])}?"
    return f"Choose from {listed(choices, 12)}." if choices else "There is none."


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones."""
    return InputError(f"There is no {what} {quoted(name)}. {suggestion(name, known)}")
