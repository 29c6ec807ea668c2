"""The fast engine: one run on one CPU thread, with NumPy and a few compiled loops."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.registry import cpu_target

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy"}


def compiled(signature: str, vector_sums: bool = False) -> Callable[[Function], Function]:
    """Compile a loop in which multiplications and additions may fuse, and NaN stays NaN.

    Only with `vector_sums` is a sum reordered, in a way that is fixed for each processor.
    """
    liberties = ["contract", *["reassoc"] * vector_sums]
    options: dict[str, Any] = _OPTIONS | {"fastmath": set(liberties)}

    def compile_now(function: Function) -> Function:
        # Numba names its cache files by the function, and would miss new options. Nodes with
        # different processors that compile at once could also get each other's code.
        processor = cpu_target.target_context.codegen().magic_tuple()
        function.__qualname__ += f"_{zlib.crc32(repr((_OPTIONS, liberties, processor)).encode()):x}"
        try:
            return cast(Function, njit(signature, cache=True, **options)(function))
        except Exception:
            # The cache has no place to go, or is unreadable. A true fault comes up again below.
            with suppress(Exception):
                njit(cache=True, **options)(function).recompile()  # empties it for the next job
            return cast(Function, njit(signature, **options)(function))

    return compile_now
