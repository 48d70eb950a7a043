"""The commands that keep a filter up to date: correct and recalibrate."""

from typing import Annotated

import typer

from priorly.base.errors import InputError, quoted, unknown
from priorly.cli import options as shared
from priorly.cli.learn import change_file, changing
from priorly.cli.options import open_data
from priorly.cli.output import about


def correct(
    model: shared.ModelFile,
    messages: Annotated[
        list[str], typer.Argument(metavar="MESSAGE...", help="Files, folders or mailboxes, or - for standard input.")
    ],
    was: Annotated[str, typer.Option(metavar="CLASS", help="The class that they were learned as.")],
    label: Annotated[str, typer.Option(metavar="CLASS", help="Their right class.")],
    encoding: shared.Encoding = None,
    json: shared.Json = False,
) -> None:
    """Forget messages as one class and learn them as another, in place."""
    from priorly.data.levels import Levels
    from priorly.data.streams.local import FileStream

    with changing(model, json) as learner:
        classes = Levels(learner.classes_.tolist())
        for name in (was, label) if len(classes) > 1 else (was,):
            if classes.find(name) < 0:
                raise unknown("class", name, classes.values)
        stream = open_data(messages, encoding=encoding, label=label, base=learner.read_options())
        with about(stream.name):
            table = FileStream(stream).whole()
            learner.partial_fit(table, [label] * table.rows)
            try:
                learner.forget(table, [was] * table.rows)
            except InputError as error:
                which = "This message was not" if table.rows == 1 else "Not all of these messages were"
                raise InputError(
                    f"{which} learned as {quoted(was)}, so nothing was changed. "
                    f"To learn a new message, use: priorly update MODEL MESSAGE --label {label}"
                ) from error


def recalibrate(
    model: shared.ModelFile,
    data: shared.ManyData,
    target: shared.Target = None,
    header: shared.Header = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    label: shared.Label = None,
    json: shared.Json = False,
) -> None:
    """Fit a model's mixing weights again on fresh rows, in place. The rows are not learned."""
    change_file(model, "recalibrate", data, target, (header, encoding, sheet, label), json)
