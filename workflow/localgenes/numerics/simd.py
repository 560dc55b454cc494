"""Short vectors for Numba kernels.

Numba's loop vectorizer cannot hold a row in registers across a sparse loop, and its
scalar tails dominate on arrays of a few hundred items. A `Vector` is an LLVM vector of
`LANES` items, which LLVM maps to whatever the processor has (AVX-512, AVX2, NEON).
Operators work lane by lane, integers wrap, and a scalar operand is broadcast.
Loads and stores are unchecked: allocate with `padded`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

LANES = 32
_CACHE_LINE = 64


def padded(length: int, dtype: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line and fill a whole number of vectors."""
    size = -(-length // LANES) * LANES * np.dtype(dtype).itemsize
    buffer = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE
    return buffer[start : start + size].view(dtype)


class Vector(types.Type):
    """Numba's type for `LANES` numbers or booleans."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        item = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(item, LANES))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    empty = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    scalar = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array, index = signature.args[:2]
    data = context.make_array(array)(context, builder, args[0]).data
    item = builder.gep(data, [context.cast(builder, args[1], index, types.intp)])
    return builder.bitcast(item, context.get_value_type(Vector(array.dtype)).as_pointer())


@intrinsic
def load(_typing: Any, array: Any, start: Any) -> Any:
    """The vector at flat position `start` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return Vector(array.dtype)(array, start), emit


@intrinsic
def store(_typing: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write `vector` at flat position `start` of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.void(array, start, Vector(array.dtype)), emit


@intrinsic
def prefetch(_typing: Any, array: Any, start: Any) -> Any:
    """Ask for the vector at `start` to be brought into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        word = cgutils.int32_t
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [first.type], ir.FunctionType(ir.VoidType(), [first.type, *[word] * 3])
        )
        for offset in range(0, LANES * array.dtype.bitwidth // 8, _CACHE_LINE):
            builder.call(hint, [builder.gep(first, [word(offset)]), word(0), word(3), word(1)])

    return types.void(array, start), emit


@intrinsic
def splat(_typing: Any, like: Any, scalar: Any) -> Any:
    """`scalar` in every lane, with the item type of the array `like`."""
    vector = Vector(like.dtype)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _as_vector(context, builder, args[1], scalar, vector)

    return vector(like, scalar), emit


@intrinsic
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """As `numpy.where`, for two vectors."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(*args)

    return chosen(mask, chosen, chosen), emit


@intrinsic
def smallest(_typing: Any, vector: Any) -> Any:
    """The least lane of a vector of signed integers."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        item = args[0].type.element
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(item, [args[0].type]),
            f"llvm.vector.reduce.smin.v{LANES}{item}",
        )
        return builder.call(reduce, args)

    return vector.dtype(vector), emit


@intrinsic
def total(_typing: Any, vector: Any) -> Any:
    """The sum of the lanes of a vector of floats, added pairwise."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        value, count = args[0], LANES
        while count > 1:
            count //= 2
            lanes = ir.VectorType(ir.IntType(32), count)
            low = builder.shuffle_vector(value, value, lanes(list(range(count))))
            high = builder.shuffle_vector(value, value, lanes(list(range(count, 2 * count))))
            value = builder.fadd(low, high)
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@intrinsic
def first_true(_typing: Any, mask: Any) -> Any:
    """The first lane that is true, or `LANES` if none is."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        lane = builder.cttz(builder.bitcast(args[0], ir.IntType(LANES)), cgutils.false_bit)
        return builder.zext(lane, context.get_value_type(types.intp))

    return types.intp(mask), emit


@intrinsic
def count_bits(_typing: Any, word: Any) -> Any:
    """The number of set bits in a 64-bit integer."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(word), emit


def _define(operation: Callable[..., Any], name: str) -> None:
    """Give vectors a binary operator; `name` is an LLVM instruction or a comparison sign."""
    compares = not name[0].isalpha()

    @type_callable(operation)
    def _result_type(_context: Any) -> Any:
        def typer(left: Any, right: Any) -> Vector | None:
            if isinstance(left, Vector) and (left == right or isinstance(right, types.Number)):
                return Vector(types.boolean) if compares else left
            return None

        return typer

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Number)
    def _emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, other = signature.args
        left, right = args[0], _as_vector(context, builder, args[1], other, vector)
        if isinstance(vector.dtype, types.Float):
            if compares:
                return builder.fcmp_ordered(name, left, right)
            return getattr(builder, "f" + name)(left, right, flags=["contract"])
        if compares:
            compare = builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned
            return compare(name, left, right)
        return getattr(builder, name)(left, right)


for _operation, _name in {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.and_: "and_",
    operator.lt: "<",
    operator.le: "<=",
    operator.ge: ">=",
    operator.eq: "==",
}.items():
    _define(_operation, _name)
