"""A vector of eight doubles for kernels, with `+`, `-`, `*`, loads and stores.

Left to itself, LLVM vectorises a row of 50 values as 32 at speed and 18 one by one. Explicit vectors
with a masked tail run any width at full speed, and LLVM maps them onto whatever the processor has.
A vector runs along an array's last axis, from an index given as a number or as a pair.
A pair may also index a list of addresses, which then stands for a matrix of doubles whose lines lie apart.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from logitkit._support.arrays import Array

LANES = 8

_I32 = ir.IntType(32)
_I64 = ir.IntType(64)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
# Whether a vector is one register, as with AVX-512. Masks are then free, and there is room for twice as many.
ONE_REGISTER = config.CPU_NAME is None and "+avx512f" in binding.get_host_cpu_features().flatten()


def aligned_zeros(*shape: int) -> Array:
    """Starting on a cache line. A vector that straddles two is slow to store, and slower to load again."""
    room = np.zeros(math.prod(shape) + LANES)
    first = -room.ctypes.data // 8 % LANES
    return room[first : first + math.prod(shape)].reshape(shape)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("logitkit.Vector")


_VECTOR = _Vector()


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(operation, _Vector, _Vector)(
        lambda _, builder, __, args: getattr(builder, instruction)(*args, flags=["contract"])
    )


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    first = builder.insert_element(empty, value, _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, LANES), None))


def _lane_numbers() -> Any:
    return ir.Constant(ir.VectorType(_I64, LANES), list(range(LANES)))


def _alternate_lanes(builder: Any, left: Any, right: Any, parity: int) -> Any:
    pick = ir.Constant(ir.VectorType(_I32, LANES), list(range(parity, 2 * LANES, 2)))
    return builder.shuffle_vector(left, right, pick)


def _locate(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any]:
    """A pointer to the item that the first two arguments name, and the step in bytes to its neighbour."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    index = cgutils.unpack_tuple(builder, args[1]) if isinstance(index_type, types.BaseTuple) else [args[1]]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index[: array_type.ndim])
    if len(index) > array_type.ndim:
        return builder.gep(builder.inttoptr(builder.load(pointer), ir.DoubleType().as_pointer()), index[1:]), _I64(8)
    return pointer, builder.extract_value(array.strides, array_type.ndim - 1)


def _item_type(array: Any, index: Any) -> Any:
    return types.float64 if isinstance(index, types.BaseTuple) and len(index) > array.ndim else array.dtype


def _masked(builder: Any, count: Any, access: Callable[[Any], Any]) -> None:
    """Emit `access(mask)` for the first `count` lanes. Where masks are slow, whole vectors skip them."""
    mask = builder.icmp_signed("<", _lane_numbers(), _repeat(builder, count))
    if ONE_REGISTER:
        access(mask)
        return
    with builder.if_else(builder.icmp_signed(">=", count, _I64(LANES)), likely=True) as (whole, part):
        with whole:
            access(ir.Constant(mask.type, [1] * LANES))
        with part:
            access(mask)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _VECTOR(types.float64), lambda _, builder, __, args: _repeat(builder, args[0])


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        value = args[0]
        for distance in (4, 2, 1):
            pick = ir.Constant(ir.VectorType(_I32, LANES), [lane ^ distance for lane in range(LANES)])
            value = builder.fadd(value, builder.shuffle_vector(value, value, pick))
        return builder.extract_element(value, _I32(0))

    return types.float64(_VECTOR), emit


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sums of four vectors' lanes, as the first four lanes of one."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        def add_neighbours(left: Any, right: Any) -> Any:
            return builder.fadd(*(_alternate_lanes(builder, left, right, parity) for parity in (0, 1)))

        pairs = add_neighbours(add_neighbours(*args[:2]), add_neighbours(*args[2:]))
        return add_neighbours(pairs, pairs)

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR, _VECTOR), emit


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """One number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_locate(context, builder, signature, args)[0])

    return _item_type(array, index)(array, index), emit


@intrinsic
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """Up to `count` numbers of any type and stride, as doubles. Further lanes are zero."""
    dtype = _item_type(array, index)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, step = _locate(context, builder, signature, args)
        kind = ir.VectorType(context.get_data_type(dtype), LANES)
        suffix = f"v{LANES}{kind.element.intrinsic_name}"
        slot = cgutils.alloca_once(builder, kind)
        zeros = ir.Constant(kind, None)

        def read(name: str, source: Any) -> None:
            _masked(
                builder,
                args[2],
                lambda mask: builder.store(_call(builder, name, kind, source, _I32(1), mask, zeros), slot),
            )

        packed = cgutils.true_bit if array.layout == "C" else builder.icmp_signed("==", step, _I64(dtype.bitwidth // 8))
        with builder.if_else(packed, likely=True) as (adjacent, scattered):
            with adjacent:
                read(f"llvm.masked.load.{suffix}.p0", pointer)
            with scattered:
                steps = builder.mul(_lane_numbers(), _repeat(builder, step))
                addresses = builder.add(_repeat(builder, builder.ptrtoint(pointer, _I64)), steps)
                pointers = builder.inttoptr(addresses, ir.VectorType(pointer.type, LANES))
                read(f"llvm.masked.gather.{suffix}.v{LANES}p0", pointers)
        if isinstance(dtype, types.Float):
            return builder.fpext(builder.load(slot), _DOUBLES)
        return (builder.sitofp if dtype.signed else builder.uitofp)(builder.load(slot), _DOUBLES)

    return _VECTOR(array, index, types.int64), emit


@intrinsic
def store(_: Any, array: Any, index: Any, count: Any, vector: Any) -> Any:
    """Write up to `count` lanes to adjacent floats of either width."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, _ = _locate(context, builder, signature, args)
        value = builder.fptrunc(args[3], ir.VectorType(context.get_data_type(array.dtype), LANES))
        name = f"llvm.masked.store.v{LANES}{value.type.element.intrinsic_name}.p0"
        _masked(builder, args[2], lambda mask: _call(builder, name, ir.VoidType(), value, pointer, _I32(1), mask))

    return types.void(array, index, types.int64, _VECTOR), emit


@intrinsic
def store_transposed(_: Any, array: Any, index: Any, square: Any) -> Any:
    """Write the first eight rows and columns of `square` as columns and rows. Both are C-ordered doubles."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def rows(position: int, first: Any = None) -> list[Any]:
            matrix = context.make_array(signature.args[position])(context, builder, args[position])
            steps = (builder.mul(builder.extract_value(matrix.shape, 1), _I64(k)) for k in range(LANES))
            return [builder.bitcast(builder.gep(first or matrix.data, [step]), _DOUBLES.as_pointer()) for step in steps]

        vectors = [builder.load(row, align=8) for row in rows(2)]
        for _ in range(3):
            pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
            vectors = [_alternate_lanes(builder, a, b, parity) for parity in (0, 1) for a, b in pairs]
        for vector, row in zip(vectors, rows(0, _locate(context, builder, signature, args)[0]), strict=True):
            builder.store(vector, row, align=8)

    return types.void(array, index, square), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` into cache. Harmless past the end of the array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.bitcast(_locate(context, builder, signature, args)[0], cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _I32(0), _I32(2), _I32(1))

    return types.void(array, index), emit
