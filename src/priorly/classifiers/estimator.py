"""What scikit-learn asks of an estimator, without importing it, and the same options in a model file."""

import dataclasses
import inspect
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any, Self

import numpy as np

from priorly.base.errors import InputError, unknown
from priorly.data.levels import restored_value, stored_value
from priorly.distributions.factor import Kind
from priorly.distributions.kinds import as_kind


class Estimator:
    """The constructor of a subclass only stores its arguments, under their own names."""

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, str]:
        return {name: repr(parameter.default) for name, parameter in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change options. They take effect at the next `fit`."""
        for name, value in params.items():
            if name not in self._defaults():
                raise unknown(f"{type(self).__name__} option", name, self._defaults())
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = (f"{name}={value!r}" for name, value in self.get_params().items() if repr(value) != defaults[name])
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(sparse=True, allow_nan=True, string=True),
        )


class NotFitted(InputError, AttributeError):
    """A model was asked for what only learning gives it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return NotFitted, self.args


def not_fitted(model: object) -> NotFitted:
    """Where scikit-learn is in use, the error is also its NotFittedError."""
    exceptions = sys.modules.get("sklearn.exceptions")
    error = _also(exceptions.NotFittedError) if exceptions else NotFitted
    return error(f"This {type(model).__name__} is not fitted: it has learned no rows. Call `fit` first.")


@cache
def _also(other: type) -> type[NotFitted]:
    return type("NotFitted", (NotFitted, other), {})


def stored_option(value: Any) -> Any:
    if isinstance(value, Kind):
        options = {field.name: stored_option(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"kind": value.name, "options": options}
    if isinstance(value, type) and issubclass(value, Kind):
        return value.name
    if isinstance(value, Mapping):
        return {"pairs": [[stored_option(key), stored_option(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return [stored_option(item) for item in (sorted(value) if isinstance(value, set | frozenset) else value)]
    if callable(value):
        raise InputError("A function cannot be saved in a model file. Apply it to the column first.")
    return stored_value(value.item() if isinstance(value, np.generic) else value)


def restored_option(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(restored_option, stored))
    if isinstance(stored, dict) and "pairs" in stored:
        return {restored_option(key): restored_option(item) for key, item in stored["pairs"]}
    if isinstance(stored, dict) and "kind" in stored:
        kind: Any = type(as_kind(stored["kind"]))
        return kind(**{name: restored_option(option) for name, option in stored["options"].items()})
    return restored_value(stored)
