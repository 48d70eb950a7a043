"""Telling one message from a table or a mailbox, where a file's name does not."""

import re
from itertools import chain, pairwise

from priorly.data.files.mail import MessageText
from priorly.data.files.options import ReadOptions
from priorly.data.files.source import Source

_SEPARATORS = ",\t;|"
_LINES_ASKED = 20
_OTHER_FORMATS = re.compile(
    rb'PAR1\x15|PK\x03\x04|(?:\xef\xbb\xbf)?\s*+(?:(?:%.*+\s*+)*+(?i:@relation)|\[?\s*+\{\s*+")'
)
_NEXT_MAIL = re.compile(rb"\nFrom [^\r\n]{1,200}\r?\n[\w-]{1,80}:")


def is_lone_message(source: Source, options: ReadOptions) -> bool:
    """Whether a file that is given to a model of one text column is a message, since nothing shows it to be a table.

    A table shows itself by its format, by a header that names the column, or by a class at one end of every line.
    """
    if options.text_column is None or options.header is not None or _OTHER_FORMATS.match(source.head):
        return False
    text = MessageText(source.head, False, options.encoding).text.casefold()
    lines = [line for line in text.splitlines() if line.strip()][:_LINES_ASKED]
    column, classes = options.text_column.casefold(), {label.casefold() for label in options.classes}
    known = {name.casefold() for name in options.expected}
    for separator in _SEPARATORS if lines else "":
        rows = [[cell.strip(' "') for cell in line.split(separator)] for line in lines]
        for at, row in enumerate(rows[:-1]):  # A title may stand above the header.
            # In a sentence such as "Text, or call me", a space follows the comma.
            plain = known.issuperset(row) or f"{separator} " not in lines[at]
            if column in row and plain and (at == 0 or len(row) > 1):
                return False
        labelled = any(all(len(row) > 1 and row[end] in classes for row in rows) for end in (0, -1))
        if labelled and (len(rows) > 1 or f"{separator} " not in lines[0]):
            return False
    return True


def has_several_mails(source: Source) -> bool:
    """A delivery program hands one message over with an mbox's first line, and may leave `From ` in its body."""
    chunks = pairwise(chain([b""], source.chunks()))
    return any(_NEXT_MAIL.search(before[-300:] + chunk) for before, chunk in chunks)
