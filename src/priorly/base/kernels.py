"""The one way in which functions are compiled.

A kernel calls only functions of its own file: Numba's cache does not notice a change in another one. Kernels check
no bounds, so every index that comes from a user or a file is validated before it gets here.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from priorly.base import progress

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on the first call, free of the GIL, and keep the result on disk."""
    return _compiled(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they vectorise. NaN and infinity keep their meaning."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def borrowing_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, so that it skips reference counts and compiles faster."""
    return _compiled(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A small helper of kernels, pasted into each, since a call that passes arrays costs reference counts."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # No folder is writable: every process compiles for itself.
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("priorly."):
            progress.remark("Compiling for this machine. It takes some seconds, and later runs skip it.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
