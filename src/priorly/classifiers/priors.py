"""The probability of each class before any column is seen."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from priorly.base.arrays import Floats
from priorly.base.errors import InputError, quoted, suggestion, unknown
from priorly.data.levels import Levels

_NAMED = ("smoothed", "empirical", "uniform")


class Prior:
    """(n_c + alpha) / (n + alpha K), or the same without alpha, or uniform, or as given."""

    def __init__(self, prior: Any, alpha: Any) -> None:
        if not isinstance(alpha, Real) or not 0 <= float(alpha) < math.inf:
            raise InputError(f"alpha is {alpha!r}. Give a number from 0 up.")
        self.alpha = float(alpha)
        self.rule = dict(prior) if isinstance(prior, Mapping) else prior
        self.smoothing = self.alpha if isinstance(prior, str) and prior == "smoothed" else 0.0
        if isinstance(prior, Mapping):
            if not all(isinstance(share, Real) and 0 < float(share) <= 1 for share in prior.values()):
                raise InputError(f"The prior is {quoted(prior)}. Give each class a probability above 0.")
            if abs(sum(prior.values()) - 1) > 0.011:
                raise InputError(f"The prior's probabilities sum to {sum(prior.values()):g}. Make them sum to 1.")
        elif not isinstance(prior, str) or prior not in _NAMED:
            raise unknown("prior", prior, [*_NAMED, "{label: probability}"])

    def fixed_shares(self, labels: Levels) -> Floats | None:
        """The classes' shares, where they do not follow from the rows."""
        if not isinstance(self.rule, dict):
            return np.ones(len(labels)) if self.rule == "uniform" else None
        shares = {labels.find(label): share for label, share in self.rule.items()}
        for code, label in enumerate(labels.values):
            if code not in shares:
                raise InputError(f"The prior lacks the class {quoted(label)}. Add it. {suggestion(label, self.rule)}")
        return np.array([shares[code] for code in range(len(labels))], np.float64)
