"""Checking the options that fitting by EM takes, and saying when its limit on steps was too low."""

import math
from numbers import Integral, Real
from typing import Any

from priorly.base.em import Trace
from priorly.base.errors import InputError, counted, notify, quoted


def tell_if_unfinished(trace: Trace | None) -> None:
    if trace is not None and not trace.converged:
        notify(
            f"EM stopped after {counted(len(trace.objective) - 1, 'step')}, with its objective still rising by "
            f"{trace.objective[-1] - trace.objective[-2]:.2g} a step. To go further, fit with a higher max_steps."
        )


def check_number(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} is {quoted(value)}. Give a number from 0.")


def check_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {quoted(value)}. Give a whole number from {least}.")
