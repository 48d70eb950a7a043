"""One file or folder to read: its name, its bytes, and a copy on disk where it can be read only once."""

import gzip
import os
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from glob import glob
from pathlib import Path
from typing import IO, cast

from priorly.base.atomic import FilePath
from priorly.base.errors import InputError, quoted, suggestion
from priorly.data.files import limits

TABLE_SUFFIXES = (".csv", ".tsv", ".arff", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".jsonl", ".ndjson")

_HEAD_BYTES = 2**16
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__", "_success", "_metadata", "_common_metadata")


class Source:
    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self.label: str | None = None  # From CLASS=PATH.
        self.path = path.absolute()
        self.is_folder = path.is_dir()
        self.suffix = _suffix(name)
        self.is_gzipped, self.size = False, 0
        if not self.is_folder:
            with self.open() as file:
                self.size = os.fstat(file.fileno()).st_size
                self.is_gzipped = file.read(2) == b"\x1f\x8b"

    @cached_property
    def head(self) -> bytes:
        return b"" if self.is_folder else self.beginning(_HEAD_BYTES)

    def forget_head(self) -> None:
        """Thousands of files must not each keep theirs."""
        vars(self).pop("head", None)

    @classmethod
    def spooled(cls, name: str, chunks: Iterable[bytes]) -> "Source":
        """A source over a temporary file, which lasts as long as the source does."""
        with _reading(name):
            handle, temporary = tempfile.mkstemp(prefix="priorly-")
            path = Path(temporary)
            try:
                with os.fdopen(handle, "wb") as file:
                    file.writelines(chunks)
                source = cls(name, path)
            except BaseException:
                path.unlink()
                raise
        weakref.finalize(source, path.unlink, missing_ok=True)
        return source

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The contents, unpacked."""
        with _reading(self.name), (gzip.open if self.is_gzipped else open)(self.path, "rb") as file:
            yield cast(IO[bytes], file)

    def progress(self, file: IO[bytes]) -> int:
        """The stored bytes that an open file has passed. A file that has unpacked too far is refused here."""
        if not self.is_gzipped:
            return file.tell()
        stored = os.lseek(file.fileno(), 0, os.SEEK_CUR)
        limits.check_expansion(self.name, stored, file.tell())
        return stored

    def beginning(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size)

    def chunks(self) -> Iterator[bytes]:
        with self.open() as file:
            for chunk in _chunks(file):
                self.progress(file)
                yield chunk

    def unpacked(self) -> "Source":
        """The same contents in a file that allows seeking."""
        return Source.spooled(self.name, self.chunks()) if self.is_gzipped else self


def _suffix(name: str) -> str:
    return os.path.splitext(name.lower().removesuffix(".gz"))[1]  # noqa: PTH122


def visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    """A folder's contents by name, without hidden files and those that systems leave behind."""
    with _reading(str(folder)), os.scandir(folder) as entries:
        shown = (each for each in entries if not each.name.startswith((".", "~$")))
        return sorted((each for each in shown if each.name.lower() not in _SYSTEM_FILES), key=lambda each: each.name)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, limits.MEGABYTE), b"")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged or incomplete gzip file. Copy or compress it again.") from error
    except OSError as error:
        raise InputError(
            f"{name} cannot be read: {error.strerror or error}. Check its permissions, and that the disk has room."
        ) from error


def find_sources(given: FilePath | Iterable[FilePath]) -> list[Source]:
    """The sources that paths, globs and "-" stand for. Each may follow its messages' class, as in spam=junk.mbox."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    if not items:
        raise InputError("The list of files is empty. Name at least one.")
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise InputError(f"A table is read from a path or a list of paths, not from {type(item).__name__}.")
    return [source for item in items for source in _sources_named(os.fspath(item))]


def _sources_named(name: str) -> list[Source]:
    if name == "-":
        return [Source.spooled("standard input", _chunks(sys.stdin.buffer))]
    # os.path answers False where pathlib raises, as for a name that is too long to be a path.
    expanded = os.path.expanduser(name)  # noqa: PTH111
    if os.path.exists(expanded):  # noqa: PTH110
        return _table_parts(name, Path(expanded)) or [_source_at(name, Path(expanded))]
    if "\0" not in name and (matches := sorted(glob(expanded, recursive=True))):  # noqa: PTH207
        return [_source_at(match, Path(match)) for match in matches]
    label, _, path = name.partition("=")
    if label and path and os.sep not in label:
        sources = _sources_named(path)
        for source in sources:
            source.label = label
        return sources
    raise InputError(f"There is no file {quoted(name, 200)}. {_cure(Path(expanded))}")


def _table_parts(name: str, path: Path) -> list[Source]:
    """The files of a folder that holds one table in parts, as Spark and Dask write it."""
    entries = visible_entries(path) if path.is_dir() else []
    if not all(entry.is_file() and _suffix(entry.name) in TABLE_SUFFIXES for entry in entries):
        return []
    return [Source(str(Path(name, entry.name)), Path(entry)) for entry in entries]


def _source_at(name: str, path: Path) -> Source:
    if path.is_file() or path.is_dir():
        return Source(name, path)
    with _reading(name), path.open("rb") as pipe:
        return Source.spooled(name, _chunks(pipe))


def _cure(missing: Path) -> str:
    try:
        nearest = suggestion(missing.name, (path.name for path in missing.parent.iterdir()))
    except (OSError, ValueError):
        nearest = ""
    return (
        nearest if nearest.startswith("Did you mean") else "Check the name and the folder; an address is not fetched."
    )
