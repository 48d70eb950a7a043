"""Bayesian classification: naive Bayes, SPODE, TAN, AODE, Bayesian networks and EM."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from priorly.base.errors import ImpossibleEvidence, InputError, Notice

if TYPE_CHECKING:
    from priorly.data.files import read_table

__version__ = "0.1.0"

# Names load on first use, so that the command's help and a plain import do not wait for Numba or Polars.
_HOMES: dict[str, str] = {
    "read_table": "data.files",
}

__all__ = ["ImpossibleEvidence", "InputError", "Notice", "read_table"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'priorly' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"priorly.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
