"""Products of matrices whose entries are vectors, so one product for each lane.

The loops are emitted as LLVM's instructions, which keeps a tile of sums in registers. Each sum is
taken in the order of its terms, so no result depends on the tiles.
"""

from collections.abc import Iterator, Sequence
from itertools import product as pairs
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from parambudget.training.fast.buffer import Floats
from parambudget.training.fast.compiling import HAS_AVX512, inner
from parambudget.training.fast.vectors import IN_LLVM, first_vector, of_llvm

# The sides of the tiles. The smaller ones fill the edges. AVX-512 has 32 registers, others have 16.
_HEIGHTS = (4, 1)
_WIDTHS = (6, 4, 2, 1) if HAS_AVX512 else (3, 2, 1)

# An array, the place of the first entry, and the steps between rows and between columns.
Matrix = tuple[Floats, int, int, int]


class _Matrix:
    """A `Matrix` as the emitter sees it."""

    def __init__(self, context: Any, builder: ir.IRBuilder, kind: Any, value: ir.Value) -> None:
        array, *numbers = cgutils.unpack_tuple(builder, value)
        start, self._down, self._across = numbers
        self._builder = builder
        self._first = builder.gep(first_vector(context, builder, kind[0], array), [start])

    def address(self, row: ir.Value, column: ir.Value) -> ir.Value:
        builder = self._builder
        steps = builder.add(builder.mul(row, self._down), builder.mul(column, self._across))
        return builder.gep(self._first, [steps])

    def entry(self, row: ir.Value, column: ir.Value) -> ir.Value:
        return self._builder.load(self.address(row, column), align=4)


@inner
def product(
    sides: tuple[int, int, int], left: Matrix, right: Matrix, start: Matrix, out: Matrix
) -> None:
    """out ← left · right + start. `sides` are the rows, the terms of a sum, and the columns."""
    _emit_product(sides, left, right, start, out)  # type: ignore[call-arg]


@intrinsic
def _emit_product(_: Any, sides: Any, left: Any, right: Any, start: Any, out: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, given: Any) -> None:
        height, terms, width = cgutils.unpack_tuple(builder, given[0])
        kinds = zip(signature.args[1:], given[1:], strict=True)
        matrices = [_Matrix(context, builder, *each) for each in kinds]
        for columns in _strips(builder, width, _WIDTHS):
            for rows in _strips(builder, height, _HEIGHTS):
                _tile(builder, rows, columns, terms, *matrices)

    return types.void(sides, left, right, start, out), generate


def _strips(builder: ir.IRBuilder, count: ir.Value, sizes: Sequence[int]) -> Iterator[list[Any]]:
    """Emit a loop over strips of each size in turn, and yield a strip's positions inside it."""
    begin = count.type(0)
    for size in map(count.type, sizes):
        end = builder.sub(count, builder.srem(builder.sub(count, begin), size))
        with cgutils.for_range_slice(builder, begin, end, size) as (first, _):
            yield [builder.add(first, count.type(n)) for n in range(size.constant)]
        begin = end


def _tile(
    builder: ir.IRBuilder,
    rows: list[ir.Value],
    columns: list[ir.Value],
    terms: ir.Value,
    *matrices: _Matrix,
) -> None:
    left, right, start, out = matrices
    sums = {place: cgutils.alloca_once(builder, IN_LLVM) for place in pairs(rows, columns)}
    for place, total in sums.items():
        builder.store(start.entry(*place), total)
    with cgutils.for_range(builder, terms) as term:
        # In this order, the sums and factors of the largest tile just fit into the registers.
        of_columns = {column: right.entry(term.index, column) for column in columns}
        for row in rows:
            factor = left.entry(row, term.index)
            for column in columns:
                total = sums[row, column]
                more = of_llvm("fmuladd")(builder, factor, of_columns[column], builder.load(total))
                builder.store(more, total)
    for place, total in sums.items():
        builder.store(builder.load(total), out.address(*place), align=4)
