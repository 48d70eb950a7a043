"""The register of column kinds. A kind's file is imported only when a model needs it."""

from importlib import import_module
from typing import Any

from priorly.base.archive import State, require
from priorly.base.errors import unknown
from priorly.data.inference import IGNORE
from priorly.data.tables import Names
from priorly.distributions.factor import Factor, Kind

KINDS = (
    "categorical",
    "gaussian",
    "lognormal",
    "poisson",
    "binned",
    "bernoulli",
    "multinomial",
    "text",
)


def as_kind(kind: object) -> Kind | None:
    """The kind that a user gave, by name or as an object. None leaves the column out."""
    if isinstance(kind, Kind):
        return kind
    if isinstance(kind, type) and issubclass(kind, Kind):
        return kind()
    name = str(kind).strip().lower()
    if name == IGNORE:
        return None
    if name not in KINDS:
        raise unknown("column kind", kind, [*KINDS, IGNORE])
    import_module(f"{__package__}.{name}")
    return Kind.types[name]()


def factor_state(factor: Factor[Any]) -> State:
    return {"type": factor.tag, "columns": list(factor.columns), "state": factor.to_state()}


def stored_factor(stored: State, classes: int) -> Factor[Any]:
    """A factor's tag is its kind's name, perhaps followed by a slash and more, unless a classifier imports it."""
    if (kind := stored["type"].partition("/")[0]) in KINDS:
        as_kind(kind)
    return Factor.types[stored["type"]].from_state(stored["state"], stored_names(stored["columns"]), classes)


def stored_names(names: object) -> Names:
    if not isinstance(names, list) or not set(map(type, names)) <= {str}:
        raise ValueError("bad column names")
    require(len(set(names)) == len(names), "column names")
    return tuple(names)
