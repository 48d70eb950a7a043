"""The model file's container: a ZIP archive of one JSON document and plain numeric arrays."""

import json
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from priorly.base.arrays import Array
from priorly.base.atomic import FilePath, replacing
from priorly.base.errors import InputError

FORMAT = "priorly"
VERSION = 1
MAX_BYTES = 8 << 30
MAX_DOCUMENT_BYTES = 512 << 20

_DOCUMENT = "model.json"
_ARRAY_KEY = "$array"
_ARRAY_TYPES = {"|b1", "|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f4", "<f8"}
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, LookupError, TypeError, ValueError, AttributeError,
    ArithmeticError, RuntimeError,
)  # fmt: skip

Model = TypeVar("Model")
State = dict[str, Any]


def require(condition: object, what: str) -> None:
    """Check one fact about stored state, before a kernel relies on it."""
    if not condition:
        raise ValueError(f"bad {what}")


def stored_array(value: object, dtype: type, shape: tuple[int | None, ...], least: float | None = None) -> Array:
    """A stored array, checked to be finite, of this type and shape (None is any length), and not below `least`."""
    if not isinstance(value, np.ndarray) or value.dtype != dtype or value.ndim != len(shape):
        raise ValueError("bad array type")
    require(all(wanted in (None, found) for wanted, found in zip(shape, value.shape, strict=True)), "array shape")
    require(np.isfinite(value).all() and (least is None or (value >= least).all()), "array values")
    return value


def write_archive(path: FilePath, model_type: str, state: State) -> None:
    """Save JSON-like state, in which NumPy arrays may stand anywhere."""
    arrays: list[Array] = []

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise InputError(f"A value of type {type(value).__name__} cannot be saved. Convert it to text or a number.")
        arrays.append(np.ascontiguousarray(value, value.dtype.newbyteorder("<")))
        return {_ARRAY_KEY: len(arrays) - 1, "dtype": arrays[-1].dtype.str, "shape": value.shape}

    document = json.dumps({"format": FORMAT, "version": VERSION, "type": model_type, "state": state}, default=set_aside)
    if len(document) > MAX_DOCUMENT_BYTES or sum(array.nbytes for array in arrays) + len(document) > MAX_BYTES:
        raise InputError(f"The model passes the file limit of {MAX_BYTES >> 30} GB. Leave out its largest columns.")
    members = {_DOCUMENT: memoryview(document.encode())}
    members |= {f"arrays/{index}": array.reshape(-1).view(np.uint8).data for index, array in enumerate(arrays)}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def read_archive(path: FilePath, builders: Mapping[str, Callable[[State], Model]]) -> Model:
    """Open a model file, and hand its state to the builder of its type. Whatever that trips over counts as damage."""
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check the path.") from error
    with file:
        foreign = InputError(f"{path} is not a priorly model file. Make one with `priorly train` or `model.save`.")
        if file.read(2) != b"PK":
            raise foreign
        try:
            with zipfile.ZipFile(file) as archive:
                document = _read_document(archive) if _DOCUMENT in archive.namelist() else {}
            if document.get("format") == FORMAT and document["version"] <= VERSION and document["type"] in builders:
                return builders[document["type"]](document["state"])
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged ({error!s:.100}). Restore a copy, or train again.") from error
    if document.get("format") != FORMAT:
        raise foreign
    if document["version"] > VERSION:
        raise InputError(
            f"{path} has format version {document['version']}, newer than the {VERSION} that this release reads. "
            "Upgrade priorly."
        )
    raise InputError(f"{path} holds a model of type {document['type']!r:.40}. This needs {' or '.join(builders)}.")


def _read_document(archive: zipfile.ZipFile) -> State:
    require(sum(member.file_size for member in archive.infolist()) <= MAX_BYTES, "size, past the limit")
    require(archive.getinfo(_DOCUMENT).file_size <= MAX_DOCUMENT_BYTES, "size, past the limit")
    unread = set(archive.namelist())

    def content(name: str) -> bytes:
        unread.remove(name)  # Once each, or a small file could name one large array many times.
        member = archive.getinfo(name)
        require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "compression")
        with archive.open(member) as stream:
            return stream.read(member.file_size)

    def with_array(node: State) -> object:
        if node.keys() != {_ARRAY_KEY, "dtype", "shape"}:
            return node
        require(node["dtype"] in _ARRAY_TYPES, "array type")
        flat = np.frombuffer(content(f"arrays/{node[_ARRAY_KEY]}"), node["dtype"])
        require(flat.size == math.prod(node["shape"]), "array shape")
        return flat.astype(flat.dtype.newbyteorder("=")).reshape(node["shape"])

    document: State = json.loads(content(_DOCUMENT), object_hook=with_array)
    return document
