"""Calls from a storage kernel to a loss by its address, so that either is compiled without the other."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_DOUBLES = types.CPointer(types.float64)

# (rows, margin in and residual out, curvature out, y, weight, offset) -> the rows' loss.
LOSS_SIGNATURE = types.float64(types.int64, *[_DOUBLES] * 5)


@intrinsic
def call_loss(
    _: Any, loss: Any, start: Any, count: Any, margin: Any, curvature: Any, y: Any, weight: Any, offset: Any
) -> Any:
    """Apply the loss at address `loss` to `count` rows: all of `margin`, and the others from `start`.

    An empty array reaches the loss as a null pointer.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = ir.DoubleType().as_pointer()

        def locate(position: int, first: Any) -> Any:
            array = context.make_array(signature.args[position])(context, builder, args[position])
            empty = cgutils.is_scalar_zero(builder, array.nitems)
            return builder.select(empty, pointer(None), builder.gep(array.data, [first]))

        arrays = [locate(3, args[1].type(0)), *(locate(position, args[1]) for position in range(4, 8))]
        function = ir.FunctionType(ir.DoubleType(), [args[2].type, *[pointer] * 5])
        return builder.call(builder.inttoptr(args[0], function.as_pointer()), [args[2], *arrays])

    return types.float64(types.int64, types.int64, types.int64, margin, curvature, y, weight, offset), emit


@intrinsic
def call_fortran(_: Any, routine: Any, addresses: Any) -> Any:
    """Call the routine at an address, such as one of LAPACK's, with a tuple of the addresses of its arguments."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> None:
        pointers = [builder.inttoptr(each, cgutils.voidptr_t) for each in cgutils.unpack_tuple(builder, args[1])]
        function = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(builder.inttoptr(args[0], function.as_pointer()), pointers)

    return types.void(types.int64, addresses), emit


@intrinsic
def is_given(_: Any, pointer: Any) -> Any:
    """Whether a pointer is not null."""
    return types.boolean(pointer), lambda _, builder, __, args: cgutils.is_not_null(builder, args[0])


@intrinsic
def add_loosely(_: Any, a: Any, b: Any) -> Any:
    """`a + b`, in a sum that the compiler may reorder and so vectorise."""
    return a(a, a), lambda _, builder, __, args: builder.fadd(*args, flags=["reassoc", "contract"])


@intrinsic
def bits_of(_: Any, value: Any) -> Any:
    return types.uint64(types.float64), lambda _, builder, __, args: builder.bitcast(args[0], ir.IntType(64))


@intrinsic
def power_of_two(_: Any, shifted: Any) -> Any:
    """2**k, given the double `k + 1023 + 1.5 * 2**52`, whose low bits are the wanted exponent field."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(64))
        return builder.bitcast(builder.shl(bits, bits.type(52)), ir.DoubleType())

    return types.float64(types.float64), emit
