"""The declarations at the top of an ARFF file."""

import re
from dataclasses import dataclass

import polars as pl

from priorly.base.errors import InputError, quoted
from priorly.data.files import limits
from priorly.data.files.header import distinct_names
from priorly.data.files.text_file import TextFile

# As in Weka, both commas and spaces separate values, and % starts a comment.
TOKEN = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}]|%.*|[^\s,{}%]+"""

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_DATE = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"},  # noqa: PIE800
    **{"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "m": "%M", "ss": "%S", "s": "%S"},  # noqa: PIE800
    **{"SSS": "%3f", "a": "%p", "EEE": "%a", "EEEE": "%A", "Z": "%z", "X": "%#z", "XXX": "%#z", "DDD": "%j"},  # noqa: PIE800
}
# Polars wants a whole date and a whole time, so what a format leaves out is added to it and to each cell.
_DEFAULTS = [("Yy", "%Y", "1970"), ("mbBj", "%m", "1"), ("dj", "%d", "1"), ("HI", "%H", "0"), ("M", "%M", "0")]


@dataclass(frozen=True)
class Attribute:
    name: str
    dtype: pl.DataType
    date_format: str = ""

    def parse(self, cells: pl.Series) -> pl.Series:
        """The values, with null for each cell that is none."""
        if not self.dtype.is_temporal():
            return cells.cast(self.dtype, strict=False)
        codes = set(re.findall("%(.)", self.date_format))
        missing = [(code, value) for given, code, value in _DEFAULTS if codes.isdisjoint(given)]
        whole = self.date_format + "".join(f" {code}" for code, _ in missing)
        try:
            moments = (cells + "".join(f" {value}" for _, value in missing)).str.to_datetime(whole, strict=False)
        except pl.exceptions.PolarsError:
            return cells.clear(len(cells)).cast(self.dtype)
        return moments.dt.replace_time_zone(None).cast(self.dtype)

    def zero(self) -> pl.Series:
        """What a sparse row means by leaving the attribute out."""
        if isinstance(self.dtype, pl.Enum):
            return self.dtype.categories.head(1).extend_constant(None, 1).cast(self.dtype)
        return pl.Series([""]) if self.dtype == pl.String else pl.Series([0]).cast(self.dtype)


def unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def read_attributes(file: TextFile) -> list[Attribute]:
    """The declared columns. The file's start moves past them, to the first row."""
    declarations: list[tuple[int, list[str]]] = []
    start = file.start
    for number, (line, end) in enumerate(file.lines()):
        tokens = [token for token in re.findall(TOKEN, line) if not token.startswith("%")]
        keyword = tokens[0].lower() if tokens else ""
        if number > limits.HEADER_LINES:
            raise InputError(f"{file.name} has no @data in its first {number - 1:,} lines. Check that it is ARFF.")
        if keyword == "@data":
            file.start = end
            break
        if keyword == "@attribute":
            declarations.append((number, tokens[1:]))
            limits.check_columns(file.name, len(declarations))
        elif declarations and "{" in declarations[-1][1][:2] and declarations[-1][1][-1] != "}":
            declarations[-1][1].extend(tokens)
        elif tokens and keyword not in ("@relation", "@end"):
            raise InputError(
                f"{file.place(start, number)} starts with {quoted(tokens[0])}, where an ARFF file has @relation, "
                "@attribute or @data. Start a comment with %, or name the file .csv if it is one."
            )
    if not declarations or file.start == start:
        raise InputError(f"{file.name} holds no table. An ARFF file needs @attribute lines, and then @data and rows.")
    names = distinct_names([unquoted(tokens[0]) if tokens else "" for _, tokens in declarations])
    attributes = []
    for name, (number, tokens) in zip(names, declarations, strict=True):
        try:
            attributes.append(_attribute(name, tokens[1:]))
        except InputError as error:
            raise InputError(f"{file.place(start, number)}: {quoted(name)} {error}") from None
    return attributes


def _attribute(name: str, tokens: list[str]) -> Attribute:
    kind = tokens[0].lower().partition("[")[0] if tokens else ""
    if kind in ("numeric", "real", "integer"):
        return Attribute(name, pl.Float64())
    if kind == "string":
        return Attribute(name, pl.String())
    if kind == "date":
        date_format = _strftime(" ".join(map(unquoted, tokens[1:])) or "yyyy-MM-dd'T'HH:mm:ss")
        return Attribute(name, pl.Datetime("us") if re.search("%[HIMS]", date_format) else pl.Date(), date_format)
    if kind == "{":
        if tokens[-1] != "}":
            raise InputError("has a list of values that is not closed. End it with }.")
        # A bare ? in a row is a gap even where the header lists it.
        return Attribute(name, pl.Enum([*dict.fromkeys(unquoted(token) for token in tokens[1:-1] if token != "?")]))
    raise InputError(
        f"has the type {quoted(kind)}, which cannot be read. Use numeric, string, date or a list such as {{a, b}}, "
        "and put quotes around a name that holds a space."
    )


def _strftime(java: str) -> str:
    def translated(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0].strip("'").replace("%", "%%")
        if match[0] not in _JAVA_DATE:
            raise InputError(f"has {quoted(match[0])} in its date format. Use a format such as yyyy-MM-dd HH:mm:ss.")
        return _JAVA_DATE[match[0]]

    return re.sub(r"([A-Za-z])\1*|'[^']*'|%", translated, java)
