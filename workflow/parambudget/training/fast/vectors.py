"""A vector of float32 values for compiled code, which LLVM maps to any processor's registers.

Every operation treats each lane by itself, and rounds as IEEE 754 says. A number stands for the
vector that has it in all lanes.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from parambudget.training.fast.capacity import MOST_LANES
from parambudget.training.fast.compiling import HAS_AVX512, inner

LANES = MOST_LANES if HAS_AVX512 else MOST_LANES // 2
IN_LLVM = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(ir.IntType(32), LANES)

Vector = Any  # It exists in compiled code only.


class _VectorType(types.Type):
    def __init__(self, element: ir.Type) -> None:
        self.in_llvm = ir.VectorType(element, LANES)
        super().__init__(str(self.in_llvm))


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, vector.in_llvm)  # type: ignore[no-untyped-call]


_VECTOR, _MASK = _VectorType(ir.FloatType()), _VectorType(ir.IntType(1))


def _lanewise(
    emit: Callable[..., ir.Value], result: _VectorType = _VECTOR, name: Any = None
) -> Any:
    """Make a function for compiled code from one that emits its instructions.

    With an operator as its `name`, extend that operator to vectors.
    """

    def only_in_compiled_code(*_: Any) -> None:
        raise NotImplementedError

    def typed(a: Any, b: Any = None, c: Any = None) -> _VectorType | None:
        return result if not name or _VECTOR in (a, b) else None

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, given: Any) -> ir.Value:
        operands = []
        for value, kind in zip(given, signature.args, strict=True):
            if isinstance(kind, _VectorType):
                operands.append(value)
            else:
                operands.append(_spread(builder, context.cast(builder, value, kind, types.float32)))
        return emit(builder, *operands)

    function = name or only_in_compiled_code
    type_callable(function)(lambda _: typed)
    pairs = [(_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)]
    for operands in pairs if name else [(types.VarArg(types.Any),)]:
        lower_builtin(function, *operands)(generate)
    return function


def _spread(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    first = builder.insert_element(IN_LLVM(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _WORDS(None))


def of_llvm(name: str) -> Callable[..., ir.Value]:
    """Emit a call of one of LLVM's own functions."""

    def emit(builder: ir.IRBuilder, *operands: ir.Value) -> ir.Value:
        kind = ir.FunctionType(IN_LLVM, [IN_LLVM] * len(operands))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, operands)

    return emit


for _emit, *_operators in (
    (ir.IRBuilder.fadd, operator.add, operator.iadd),
    (ir.IRBuilder.fsub, operator.sub, operator.isub),
    (ir.IRBuilder.fmul, operator.mul, operator.imul),
    (ir.IRBuilder.fdiv, operator.truediv, operator.itruediv),
):
    for _operator in _operators:
        _lanewise(_emit, _VECTOR, _operator)
_lanewise(lambda builder, a, b: builder.fcmp_ordered("<", a, b), _MASK, operator.lt)
_lanewise(lambda builder, a, b: builder.fcmp_ordered("<=", a, b), _MASK, operator.le)

vector = _lanewise(lambda _, number: number)
# Never store its result over one of its choices: LLVM makes that a masked store, which is slow on
# AMD's processors.
where = _lanewise(ir.IRBuilder.select)
magnitude = _lanewise(of_llvm("fabs"))
root = _lanewise(of_llvm("sqrt"))
# a · b + c, rounded once on any processor that can.
fused = _lanewise(of_llvm("fmuladd"))
_low_bits_as_exponent = _lanewise(
    lambda builder, x: builder.bitcast(builder.shl(builder.bitcast(x, _WORDS), _WORDS(23)), IN_LLVM)
)


def first_vector(context: Any, builder: ir.IRBuilder, kind: Any, array: ir.Value) -> ir.Value:
    """Emit the address of an array's first vector. Its values must lie side by side."""
    assert kind.layout == "C"
    assert kind.dtype == types.float32
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(data, IN_LLVM.as_pointer())


def _load(_: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, given: Any) -> ir.Value:
        first = first_vector(context, builder, array, given[0])
        return builder.load(builder.gep(first, [given[1]]), align=4)

    return _VECTOR(array, types.intp), generate


def _store(_: Any, array: Any, position: Any, value: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, given: Any) -> None:
        first = first_vector(context, builder, array, given[0])
        builder.store(given[2], builder.gep(first, [given[1]]), align=4)

    return types.void(array, types.intp, _VECTOR), generate


# load(array, position) and store(array, position, vector). Positions are counted in vectors.
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)

# Adding this rounds a float32 to a whole number, and leaves its biased exponent in the low bits.
_ROUNDER = 1.5 * 2**23 + 127
_LOG_2 = math.log(2)
_LOG_2_HEAD = 0.693359375  # It has so few bits that its multiples are exact.
_TAYLOR = tuple(1 / math.factorial(power) for power in range(7, 0, -1))


@inner
def exp_in_parts(x: Vector) -> tuple[Vector, Vector]:
    """A power of two and a small excess, with exp(x) = power · (1 + excess), for |x| < 87."""
    rounded = fused(x, 1 / _LOG_2, _ROUNDER)
    doublings = rounded - _ROUNDER
    rest = fused(doublings, _LOG_2_HEAD - _LOG_2, fused(doublings, -_LOG_2_HEAD, x))
    series = vector(0)
    for coefficient in _TAYLOR:
        series = fused(series, rest, coefficient)
    return _low_bits_as_exponent(rounded), series * rest
