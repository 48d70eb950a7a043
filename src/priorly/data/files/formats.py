"""The formats, in the order in which they are asked whether a file is theirs."""

from priorly.data.files.arff import Arff
from priorly.data.files.delimited import Delimited
from priorly.data.files.options import ReadOptions
from priorly.data.files.reader import Reader
from priorly.data.files.source import Source

FORMATS: list[type[Reader]] = [
    Arff,
    Delimited,
]


def open_reader(source: Source, options: ReadOptions) -> Reader:
    return next(reader for reader in FORMATS if reader.recognises(source, options))(source, options)
