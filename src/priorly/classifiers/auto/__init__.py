"""AutoBayes. `design` chooses the members, `ensemble` holds them as one factor, and `mixing` weighs them."""

from priorly.classifiers.auto.classifier import AutoBayes

__all__ = ["AutoBayes"]
