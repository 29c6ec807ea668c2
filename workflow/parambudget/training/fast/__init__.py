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
    """Compile a function with Numba. It may use fused multiply-add, but NaN stays NaN.

    With `vector_sums` it may also reorder sums, in a way that is fixed for each processor.
    """
    liberties = ["contract", "reassoc"] if vector_sums else ["contract"]
    options: dict[str, Any] = _OPTIONS | {"fastmath": set(liberties)}

    def compile_now(function: Function) -> Function:
        # Numba names its cache files after the function, so the options and the processor go into
        # that name. Otherwise new options would be ignored, and nodes with different processors
        # that compile at once could get each other's code.
        processor = cpu_target.target_context.codegen().magic_tuple()
        function.__qualname__ += f"_{zlib.crc32(repr((_OPTIONS, liberties, processor)).encode()):x}"
        try:
            return cast(Function, njit(signature, cache=True, **options)(function))
        except Exception:
            # The cache is unwritable or unreadable. Any other error is raised again below.
            with suppress(Exception):
                njit(cache=True, **options)(function).recompile()  # Resets the cache.
            return cast(Function, njit(signature, **options)(function))

    return compile_now
