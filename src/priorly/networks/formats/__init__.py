"""Networks in files: BIF, XMLBIF, Hugin's NET, GeNIe's XDSL, and the model file."""

import gzip
import os
import re
import zlib
from pathlib import Path

from priorly.base.archive import read_archive, write_archive
from priorly.base.atomic import FilePath, replacing
from priorly.base.errors import InputError, quoted
from priorly.data.decoding import decode
from priorly.networks.formats import bif, hugin, xdsl, xmlbif
from priorly.networks.formats.elements import parse_xml
from priorly.networks.formats.nodes import Fault, assembled
from priorly.networks.network import ARCHIVE_TYPE, BayesianNetwork

MAX_FILE_BYTES = 256 << 20

_MODEL_SUFFIX = ".priorly"
_WRITERS = {
    ".bif": bif.write,
    ".xml": xmlbif.write,
    ".bifxml": xmlbif.write,
    ".xmlbif": xmlbif.write,
    ".net": hugin.write,
    ".xdsl": xdsl.write,
}
_XML_READERS = {"bif": xmlbif.read, "smile": xdsl.read}
_DECLARED_ENCODING = re.compile(rb"""(?i)(?:<\?xml|//|%)[^\n>]{0,100}encoding=["']([\w.-]+)["']""")


def read_network(path: FilePath, encoding: str | None = None) -> BayesianNetwork:
    """Open a BIF, XMLBIF, Hugin, GeNIe or model file, gzipped or not. Its contents say which, not its suffix."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{quoted(path)} is not a path. Give the path of a network file.")
    data = _contents(path)
    if data.startswith(b"PK\x03\x04"):
        return read_archive(path, {ARCHIVE_TYPE: BayesianNetwork.from_state})
    try:
        declared = _DECLARED_ENCODING.match(data)
        text = decode(data, encoding or ("ascii" if data.isascii() else declared and declared[1].decode()))
        return parse_network(text)
    except Fault as fault:
        raise InputError(f"{path}, line {fault.line}: {fault}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_network(text: str) -> BayesianNetwork:
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    if re.match(r"\s*<", text):
        root = parse_xml(text)
        if root.tag not in _XML_READERS:
            raise Fault(root.line, f"This XML is a {quoted(root.tag)}, not a network. Give an XMLBIF or XDSL file.")
        return assembled(_XML_READERS[root.tag](root))
    if hugin.OPENING.match(text):
        return assembled(hugin.read(text), are_weights=True)
    return assembled(bif.read(text))


def check_suffix(path: FilePath) -> str:
    """The suffix that chooses the format of a file to write."""
    name = Path(path).name.lower()
    suffix = "." + name.removesuffix(".gz").rpartition(".")[2]
    if suffix not in _WRITERS and not name.endswith(_MODEL_SUFFIX):
        raise InputError(
            f"{path} has no suffix of a network format. End its name in {', '.join(_WRITERS)} or {_MODEL_SUFFIX}."
        )
    return suffix


def write_network(network: BayesianNetwork, path: FilePath) -> None:
    suffix = check_suffix(path)
    if suffix == _MODEL_SUFFIX:
        write_archive(path, ARCHIVE_TYPE, network.to_state())
        return
    data = bytearray()
    for line in _WRITERS[suffix](network):
        data += f"{line}\n".encode()
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"{path} would pass the limit of {MAX_FILE_BYTES >> 20} MB. Save as {_MODEL_SUFFIX}.")
    with replacing(path) as file:
        file.write(gzip.compress(data, 6, mtime=0) if str(path).lower().endswith(".gz") else data)


def _contents(path: FilePath) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            if file.peek(4).startswith(b"PK\x03\x04"):
                return file.read(4)
            data = (gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file).read(
                MAX_FILE_BYTES + 1
            )
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged or cut-off gzip file ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check the path.") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} passes the limit of {MAX_FILE_BYTES >> 20} MB for a network. Check that it is one.")
    return data
