"""A vector of 16 numbers as a numba type.

These are LLVM's portable vectors: one register with AVX-512, two with AVX2, four with NEON or SSE. Every
operation is exactly rounded, so all processors give the same result. Vectors live in the rows of arrays of
shape (n, LANES), and combine with + - * / and >.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_ELEMENTS = {types.float32: ir.FloatType(), types.int32: ir.IntType(32), types.boolean: ir.IntType(1)}


class Vector(types.Type):
    """LANES values of float32, int32 or boolean."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.llvm = ir.VectorType(_ELEMENTS[dtype], LANES)
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def _row_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    row = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(array.shape, 0))
    first = builder.gep(array.data, [builder.mul(row, row.type(LANES))])
    return builder.bitcast(first, Vector(kind.dtype).llvm.as_pointer())


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """The vector in `array[row]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, args), align=4)

    return Vector(array.dtype)(array, row), emit


@intrinsic
def store(typing: Any, array: Any, row: Any, vector: Any) -> Any:
    """Write a vector to `array[row]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_pointer(context, builder, signature, args), align=4)

    return types.none(array, row, Vector(array.dtype)), emit


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """A vector with this float32 or int32 in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = ir.Constant(signature.return_type.llvm, ir.Undefined)
        first = builder.insert_element(empty, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.Constant(Vector(types.int32).llvm, None))

    return Vector(number)(number), emit


@intrinsic
def to_float(typing: Any, vector: Any) -> Any:
    """The same numbers as float32."""
    floats = Vector(types.float32)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[0] if vector == floats else builder.sitofp(args[0], floats.llvm)

    return floats(vector), emit


@intrinsic
def where(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """Choose lane by lane, as numpy.where does."""
    return yes(condition, yes, no), lambda context, builder, signature, args: builder.select(*args)


def _define(symbol: Callable[..., Any], dtype: Any, result: Any, instruction: Callable[..., Any]) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return Vector(result)(a, b), lambda context, builder, signature, args: instruction(builder, *args)

    @overload(symbol, jit_options={"forceinline": True, "no_cfunc_wrapper": True})
    def choose(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202  (must match the lambda's)
        return (lambda a, b: apply(a, b)) if a == b == Vector(dtype) else None


_define(operator.add, types.int32, types.int32, ir.IRBuilder.add)
_define(operator.add, types.float32, types.float32, ir.IRBuilder.fadd)
_define(operator.sub, types.float32, types.float32, ir.IRBuilder.fsub)
_define(operator.mul, types.float32, types.float32, ir.IRBuilder.fmul)
_define(operator.truediv, types.float32, types.float32, ir.IRBuilder.fdiv)
_define(operator.gt, types.float32, types.boolean, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
