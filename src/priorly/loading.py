"""Opening a saved model of any type."""

from functools import partial
from importlib import import_module
from typing import Any

from priorly.base.archive import State, read_archive
from priorly.base.atomic import FilePath

CLASSIFIERS = {
    "NaiveBayes": "classifiers.naive_bayes.NaiveBayes",
    "SPODE": "classifiers.spode.SPODE",
    "TAN": "classifiers.tan.TAN",
    "AODE": "classifiers.aode.AODE",
    "AutoBayes": "classifiers.auto.AutoBayes",
}
_NETWORKS = {"network": "networks.network.BayesianNetwork"}


def load(path: FilePath) -> Any:
    """The classifier or network that `save` wrote. The file holds data only, so opening it runs no code."""
    return _load(path, CLASSIFIERS | _NETWORKS)


def load_classifier(path: FilePath) -> Any:
    return _load(path, CLASSIFIERS)


def _load(path: FilePath, homes: dict[str, str]) -> Any:
    return read_archive(path, {name: partial(_built, home) for name, home in homes.items()})


def _built(home: str, state: State) -> Any:
    module, _, name = home.rpartition(".")
    return getattr(import_module(f"priorly.{module}"), name).from_state(state)
