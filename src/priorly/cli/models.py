"""From the command's options to a model and a target."""

import json
from collections import Counter
from typing import TYPE_CHECKING, Any

import priorly
from priorly.base.errors import InputError, counted, listed, notify, quoted, unknown
from priorly.cli.output import tell

if TYPE_CHECKING:
    from priorly.classifiers.classifier import Classifier
    from priorly.data.tables import Table

MODELS = {"auto": "AutoBayes", "nb": "NaiveBayes", "spode": "SPODE", "tan": "TAN", "aode": "AODE"}
MODEL_NAMES = "|".join(MODELS)
ALL_OTHERS = "*"
_REMARKS = ("notes", "remark", "remarks", "comment", "comments", "备注", "備註")


def model_types(names: list[str]) -> list[type["Classifier"]]:
    known = MODELS | {title.lower(): title for title in MODELS.values()}
    for name in names:
        if name.lower() not in known:
            raise unknown("model", name, MODELS)
    return [getattr(priorly, title) for title in dict.fromkeys(known[name.lower()] for name in names)]


def usual_model(use_unlabelled: bool, settings: list[str] | None) -> tuple[str, list[str] | None]:
    """The model where none is named, and the settings with the one that --use-unlabelled stands for."""
    return ("nb", ["use_unlabelled=true", *(settings or [])]) if use_unlabelled else ("auto", settings)


def new_models(names: list[str], columns: Any, alpha: float | None, settings: list[str] | None) -> list["Classifier"]:
    """Each model takes those of the options that it has."""
    options = dict(map(_option, settings or []))
    models = [model(columns=columns) for model in model_types(names)]
    known = [name for model in models for name in model.get_params()]
    for name in options:
        if name not in known or name == "columns":
            raise unknown("option of this model", name, [name for name in known if name != "columns"])
    if alpha is not None:
        options["alpha"] = alpha
        if not alpha >= 0:
            raise InputError(f"--alpha is {alpha}. Give a number from 0 up.")
        if "alpha" not in known:
            notify("AutoBayes sets its own smoothing, so --alpha is not used. Add --model nb to use it.")
    return [
        model.set_params(**{name: value for name, value in options.items() if name in model.get_params()})
        for model in models
    ]


def column_of(table: "Table", given: str) -> str:
    """A column by its name, or by its position from 1, or from the end if that is negative."""
    from priorly.classifiers.examples import column_name

    if given in table.names or not given.removeprefix("-").isdecimal():
        return column_name(table, given)
    if abs(position := int(given)) > len(table.names):
        raise InputError(f"There is no column {position}: the table has {len(table.names)}. Give a name or a position.")
    return table.names[position - 1 if position > 0 else position]


def target_of(table: "Table", given: str | None) -> str:
    from priorly.data.inference import is_free_text, marks_rows
    from priorly.data.tables import WEIGHT_COLUMN

    if given is not None:
        return column_of(table, given)
    if table.rows == 0:
        raise InputError("The table has no rows. Give at least one.")
    target, sentences, unfit = None, [], "free text"
    for name in reversed(table.names):
        if name == WEIGHT_COLUMN or (name.casefold() in _REMARKS and 2 * table.series(name).count() < table.rows):
            continue
        if is_free_text(table, name):
            sentences.append(name)
        elif marks_rows(table, name):
            unfit = "free text, an identifier or a time"
        else:
            target = name
            break
    target = next((name for name in sentences if _are_labels(table, name, target)), target)
    if target is None:
        raise InputError("No column holds labels. Name one with --target, or give the messages' class with --label.")
    tell(f"Target: {target} (the last column that is not {unfit}; --target chooses another)")
    return target


def _are_labels(table: "Table", name: str, rival: str | None) -> bool:
    """Whether a column's sentences are a few fixed answers, and not messages whose class the rival column gives."""
    sample = table.spread(2000)
    cells = sample.cells(name)
    answers = len(set(map(str, cells)))
    if len(table.names) < 2 or not 1 < answers <= len(cells) / 5:
        return False
    return rival is None or (
        answers <= 5 and len(set(map(str, zip(cells, sample.cells(rival), strict=True)))) > answers
    )


def given_columns(table: "Table", kinds: list[str] | None, ignored: list[str] | None) -> dict[str, Any] | None:
    """The `columns` option of a model."""
    columns: dict[str, Any] = {}
    for assignment in kinds or []:
        # A name and an option may both hold "=", so the first split that leaves a known column is taken.
        splits = [(assignment[:at], assignment[at + 1 :]) for at, sign in enumerate(assignment) if sign == "="]
        if not splits:
            raise InputError(f"--kind {quoted(assignment)} names no kind. Write COLUMN=KIND, as in age=binned.")
        name, kind = next((split for split in splits if split[0] in table.names), splits[0])
        if name == ALL_OTHERS and name not in table.names:
            columns = dict.fromkeys(table.names, _kind(kind)) | columns
        else:
            columns[column_of(table, name)] = _kind(kind)
    for names in ignored or []:
        for name in [names] if names in table.names else names.split(","):
            columns[column_of(table, name)] = "ignore"
    return columns or None


def _kind(text: str) -> Any:
    from priorly.distributions.kinds import as_kind

    name, *arguments = text.split(":")
    kind = as_kind(name)
    if kind is None or not arguments:
        return name.strip().lower()
    try:
        named = dict(_option(argument) for argument in arguments if "=" in argument)
        return type(kind)(*(_value(argument) for argument in arguments if "=" not in argument), **named)
    except TypeError as error:
        raise InputError(f"The kind {quoted(text)} has no such option. Its options: {listed(vars(kind))}.") from error


def _option(assignment: str) -> tuple[str, Any]:
    name, sign, value = assignment.partition("=")
    if not sign:
        raise InputError(f"{quoted(assignment)} sets no value. Write OPTION=VALUE, as in prior=uniform.")
    return name.strip().replace("-", "_"), _value(value)


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def kinds_summary(kinds: dict[str, str]) -> str:
    """Which kind each column took, on one line."""
    parts = []
    for kind, count in Counter(kinds.values()).items():
        names = [name for name in kinds if kinds[name] == kind]
        shown = ", ".join(names[:6]) + (", …" if count > 6 else "")
        parts.append(f"{count:,} {'left out' if kind == 'ignore' else kind} ({shown})")
    return "Columns: " + "; ".join(parts)


def model_summary(model: "Classifier") -> dict[str, Any]:
    if not model.__sklearn_is_fitted__():
        return {"model": type(model).__name__, "target": model.target_, "rows": 0, "classes": [], "kinds": {}}
    rows = float(model.class_count_.sum())
    return {
        "model": type(model).__name__,
        "target": model.target_,
        "rows": int(rows) if rows.is_integer() else rows,
        "classes": model.classes_.tolist(),
        "kinds": model.kinds_,
    }


def summary_line(summary: dict[str, Any]) -> str:
    classes = counted(len(summary["classes"]), "class", "classes")
    return f"{summary['model']} of {counted(summary['rows'], 'row')} in {classes}"
