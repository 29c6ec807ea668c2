"""Compiling a loop with Numba, which brings its own compiler."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Multiplications and additions may fuse, but no sum is reordered, and NaN stays NaN.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}


def compiled(signature: str) -> Callable[[Function], Function]:
    def compile_now(function: Function) -> Function:
        try:
            return cast(Function, njit(signature, cache=True, **_OPTIONS)(function))
        except Exception:
            # The cache has no place to go, or is damaged. A true fault comes up again here.
            return cast(Function, njit(signature, **_OPTIONS)(function))

    return compile_now
