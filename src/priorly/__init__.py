"""Bayesian classification: naive Bayes, SPODE, TAN, AODE, Bayesian networks and EM."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from priorly.base.errors import ImpossibleEvidence, InputError, Notice

if TYPE_CHECKING:
    from priorly.classifiers.aode import AODE
    from priorly.classifiers.auto import AutoBayes
    from priorly.classifiers.mixture import fit_mixture
    from priorly.classifiers.naive_bayes import NaiveBayes
    from priorly.classifiers.spode import SPODE
    from priorly.classifiers.tan import TAN
    from priorly.data.files import read_table
    from priorly.distributions.binned import Binned
    from priorly.distributions.categorical import Categorical
    from priorly.distributions.gaussian import Gaussian
    from priorly.distributions.text import Text
    from priorly.evaluation.validation import cross_validate, evaluate
    from priorly.loading import load
    from priorly.networks.formats import read_network
    from priorly.networks.learning.comparison import compare_networks
    from priorly.networks.learning.discovery import arc_confidence, learn_network
    from priorly.networks.learning.fitting import fit_network, score_network
    from priorly.networks.network import BayesianNetwork

__version__ = "0.1.0"

# Names load on first use, so that the command's help and a plain import do not wait for Numba or Polars.
_HOMES: dict[str, str] = {
    "fit_mixture": "classifiers.mixture",
    "evaluate": "evaluation.validation",
    "cross_validate": "evaluation.validation",
    "AutoBayes": "classifiers.auto",
    "Binned": "distributions.binned",
    "AODE": "classifiers.aode",
    "TAN": "classifiers.tan",
    "SPODE": "classifiers.spode",
    "NaiveBayes": "classifiers.naive_bayes",
    "Categorical": "distributions.categorical",
    "Gaussian": "distributions.gaussian",
    "load": "loading",
    "Text": "distributions.text",
    "BayesianNetwork": "networks.network",
    "read_network": "networks.formats",
    "fit_network": "networks.learning.fitting",
    "score_network": "networks.learning.fitting",
    "learn_network": "networks.learning.discovery",
    "arc_confidence": "networks.learning.discovery",
    "compare_networks": "networks.learning.comparison",
    "read_table": "data.files",
}

__all__ = [
    "AODE",
    "SPODE",
    "TAN",
    "AutoBayes",
    "BayesianNetwork",
    "Binned",
    "Categorical",
    "Gaussian",
    "ImpossibleEvidence",
    "InputError",
    "NaiveBayes",
    "Notice",
    "Text",
    "arc_confidence",
    "compare_networks",
    "cross_validate",
    "evaluate",
    "fit_mixture",
    "fit_network",
    "learn_network",
    "load",
    "read_network",
    "read_table",
    "score_network",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'priorly' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"priorly.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
