"""The fast engine: one run on one CPU thread, with NumPy and a few compiled loops."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Multiplications and additions may fuse, but no sum is reordered, and NaN stays NaN.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}


def compiled(signature: str) -> Callable[[Function], Function]:
    def compile_now(function: Function) -> Function:
        # Numba's cache goes by the function's name and its own file, and would miss new options.
        function.__qualname__ += f"_{zlib.crc32(repr(_OPTIONS).encode()):x}"
        try:
            return cast(Function, njit(signature, cache=True, **_OPTIONS)(function))
        except Exception:
            # The cache has no place to go, or is unreadable. A true fault comes up again below.
            with suppress(Exception):
                njit(cache=True, **_OPTIONS)(function).recompile()  # empties it for the next job
            return cast(Function, njit(signature, **_OPTIONS)(function))

    return compile_now
