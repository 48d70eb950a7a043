"""Free text as a kind of column: the textbook models, and a calibrated default."""

from priorly.distributions.text.kind import Text

__all__ = ["Text"]
