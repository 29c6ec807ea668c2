"""Compiling loops with Numba, once for each install and processor."""

import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.registry import cpu_target

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
_PROCESSOR = cpu_target.target_context.codegen().magic_tuple()
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

HAS_AVX512 = "+avx512f" in _PROCESSOR[2].split(",")


def compiled(signature: str, liberties: Collection[str] = ()) -> Callable[[Function], Function]:
    """Compile a function that Python calls. It rounds just as it is written.

    Of LLVM's `liberties`, "contract" allows fused multiply-add and "reassoc" reorders sums, each in
    a way that is fixed for a processor.
    """
    options: dict[str, Any] = _OPTIONS | {"fastmath": set(liberties)}

    def compile_now(function: Function) -> Function:
        # Numba names its cache files after the function, and watches only that function's file. So
        # all else that decides the code goes into the name. Otherwise nodes with different
        # processors that compile at once could get each other's code.
        function.__qualname__ += f"_{zlib.crc32(repr((_OPTIONS, _SOURCES, _PROCESSOR)).encode()):x}"
        try:
            return cast(Function, njit(signature, cache=True, **options)(function))
        except Exception:
            # The cache is unwritable or unreadable. Any other error is raised again below.
            with suppress(Exception):
                njit(cache=True, **options)(function).recompile()  # Resets the cache.
            return cast(Function, njit(signature, **options)(function))

    return compile_now


def inner(function: Function) -> Function:
    """Mark a function that only compiled code calls. It is compiled and cached with its callers."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, njit(fastmath=False, **options)(function))
