"""A classifier as a Bayesian network."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from priorly.base.atomic import FilePath
from priorly.base.errors import InputError, quoted
from priorly.classifiers.classifier import Classifier
from priorly.data.bins import Bins
from priorly.distributions.categorical import CategoricalFactor
from priorly.distributions.dependence.discrete import TreeFactor
from priorly.distributions.dependence.estimate import Conditional

if TYPE_CHECKING:
    from priorly.networks.network import BayesianNetwork


class NetworkClassifier(Classifier):
    """A classifier in which each column has the class as a parent, and at most one other."""

    def draw(self, path: FilePath, evidence: Mapping[str, Any] | None = None) -> None:
        """Write the structure as .svg, .html or .dot, with posterior bars if `to_network` can make it a network."""
        from priorly.report.diagrams import of_classifier
        from priorly.report.drawing import write_drawing

        with self._lock:
            write_drawing(of_classifier(self, evidence), path, type(self).__name__)

    def to_network(self) -> "BayesianNetwork":
        """The same model as a network, in which the class is the variable named after the target, or "label".

        Every column must be categorical or binned. One in which no row has a value is no variable.
        """
        from priorly.networks.network import BayesianNetwork

        with self._lock:
            tally, inputs = self._learned(), self._inputs
            log_prior, found, bins = tally.log_prior(), list[Conditional](), dict[str, Bins]()
            for factor in tally.factors:
                if isinstance(factor, TreeFactor):
                    found += factor.conditionals()
                    log_prior, bins = factor.prior(log_prior), bins | factor.pairs.coder.bins
                elif isinstance(factor, CategoricalFactor):
                    found += (
                        Conditional(name, None, *factor.column_tables(j)) for j, name in enumerate(factor.columns)
                    )
                else:
                    name, kind = next(iter(factor.kinds().items()))
                    raise InputError(
                        f"Column {quoted(name)} is {kind}, and a network holds only categories. "
                        'Fit the model with the kind "binned", "categorical" or "ignore" for it.'
                    )
        target = inputs.target or "label"
        while target in inputs.used:
            target += "_"
        by_name = {each.name: each for each in found if each.values}
        columns = [by_name[name] for name in inputs.used if name in by_name]
        return BayesianNetwork.from_tables(
            states={target: tally.labels.values} | {each.name: each.values for each in columns},
            parents={each.name: [target] if each.parent is None else [target, each.parent] for each in columns},
            tables={target: np.exp(log_prior)}
            | {each.name: np.moveaxis(each.probabilities, -1, 0) for each in columns},
            bins={name: bins[name] for name in by_name if name in bins},
        )
