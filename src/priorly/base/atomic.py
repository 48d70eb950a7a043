"""Writing a file so that a reader finds the old contents or the new, never a part."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from priorly.base.errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends well."""
    given = Path(path).expanduser()
    try:
        if given.exists() and not given.is_file():  # A device or a pipe must not be replaced.
            with given.open("wb") as file:
                yield file
        else:
            yield from _drafted(given.resolve())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _unwritable(path, error) from error


def check_writable(path: FilePath, sources: Iterable[FilePath] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or that is one of the work's own sources."""
    target = Path(path).expanduser()
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"{path} cannot be written. Name a file in a folder that exists.")
    if target.is_file() and any(Path(source).exists() and target.samefile(source) for source in sources):
        raise InputError(f"{path} is also an input, and would be lost. Write to another file.")


def _drafted(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: FilePath) -> Iterator[None]:
    """Hold off other processes that read, change and write the same file."""
    from filelock import FileLock

    target = Path(path).expanduser().resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        target.parent.stat()  # The lock would make a missing folder.
        lock.acquire()
    except OSError as error:
        raise _unwritable(path, error) from error
    try:
        yield
    finally:
        lock.release()


def _unwritable(path: FilePath, error: OSError) -> InputError:
    return InputError(
        f"{path} cannot be written: {error.strerror or error}. Check that its folder exists, is writable and has room."
    )
