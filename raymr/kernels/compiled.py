"""Compiling loops with numba, and the few machine instructions that numba lacks.

Kernels allocate nothing: numpy does, and can use huge pages for it.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ParamSpec, TypeVar

import numba
import numba.extending
import numpy as np
from llvmlite import ir
from numba.core import cgutils, config, types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numpy.typing import NDArray

from raymr.kernels.kernel_cache import KernelCache

Array = NDArray[Any]
Out = Annotated[Array, "written by the kernel"]
P = ParamSpec("P")
R = TypeVar("R")

Values = Sequence[ir.Value]
# An intrinsic gives its signature, and a function that emits its instructions.
Lowering = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Values], object]]

WORD = ir.IntType(64)
CACHE_LINE = 64  # bytes

# numba's own annotations lack `_nrt`, and count an intrinsic's typing context as an argument.
njit: Any = functools.partial(numba.njit, _nrt=False, error_model="numpy")
intrinsic: Any = numba.extending.intrinsic


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only kernels call."""
    return njit(forceinline=True)(function)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a loop that Python calls. It may write only to arguments annotated `Out`."""
    compiled = njit(nogil=True)(function)
    compiled._cache = KernelCache(function)
    parameters = inspect.signature(function).parameters.values()
    written = [parameter.annotation in (Out, Out | None) for parameter in parameters]

    @functools.wraps(function)
    def call(*arguments: object) -> object:
        return compiled(
            *(a if out else _read_only(a) for a, out in zip(arguments, written, strict=True))
        )

    return call  # type: ignore[return-value]


def _read_only(argument: object) -> object:
    """Fetched arrays are read-only. Making all inputs so saves compiling each mixture."""
    if isinstance(argument, tuple):
        return tuple(map(_read_only, argument))
    if isinstance(argument, np.ndarray) and argument.flags.writeable:
        argument = argument.view()
        argument.flags.writeable = False
    return argument


def _address(
    context: BaseContext,
    builder: ir.IRBuilder,
    array_type: types.Type,
    arguments: Values,
    width: int,
) -> ir.Value:
    array, at = arguments[:2]
    struct = context.make_array(array_type)(context, builder, array)
    if width and config.BOUNDSCHECK:  # type: ignore[attr-defined]
        for index in (at, builder.add(at, WORD(width - 1))):
            cgutils.do_boundscheck(context, builder, index, struct.nitems)
    return builder.gep(struct.data, [at])


@intrinsic
def load_word(_: object, data: types.Type, at: types.Type) -> Lowering:
    """The eight bytes from `data[at]` on, the first one lowest."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Values
    ) -> ir.Value:
        address = _address(context, builder, data, arguments, width=8)
        return builder.load(builder.bitcast(address, WORD.as_pointer()), align=1)

    return types.uint64(data, types.int64), emit


@intrinsic
def store_word(_: object, data: types.Type, at: types.Type, word: types.Type) -> Lowering:
    def emit(context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Values) -> None:
        address = _address(context, builder, data, arguments, width=8)
        builder.store(arguments[2], builder.bitcast(address, WORD.as_pointer()), align=1)

    return types.void(data, types.int64, types.uint64), emit


@intrinsic
def find_bytes(
    _: object, data: types.Type, at: types.Type, wanted: types.Tuple | types.UniTuple
) -> Lowering:
    """A word whose bit i says that `data[at + i]` is in the tuple `wanted`, for 64 bytes."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Values
    ) -> ir.Value:
        vector = ir.VectorType(ir.IntType(8), 64)
        address = _address(context, builder, data, arguments, width=64)
        loaded = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        found = None
        lanes = ir.VectorType(ir.IntType(32), 64)(None)
        kinds = wanted.types
        for byte, kind in zip(cgutils.unpack_tuple(builder, arguments[2]), kinds, strict=True):
            byte = context.cast(builder, byte, kind, types.uint8)
            one = builder.insert_element(vector(ir.Undefined), byte, ir.IntType(32)(0))
            equal = builder.icmp_unsigned("==", loaded, builder.shuffle_vector(one, one, lanes))
            found = equal if found is None else builder.or_(found, equal)
        return builder.bitcast(found, WORD)

    return types.uint64(data, types.int64, wanted), emit


@intrinsic
def prefetch(_: object, array: types.Type, at: types.Type) -> Lowering:
    """Start loading `array[at]` into the cache. Any index is safe."""

    def emit(context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Values) -> None:
        pointer = cgutils.voidptr_t
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = _address(context, builder, array, arguments, width=0)
        builder.call(function, [builder.bitcast(address, pointer), flag(0), flag(3), flag(1)])

    return types.void(array, types.int64), emit


@intrinsic
def trailing_zeros(_: object, word: types.Type) -> Lowering:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Values
    ) -> ir.Value:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), emit


@intrinsic
def count_ones(_: object, word: types.Type) -> Lowering:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Values
    ) -> ir.Value:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@intrinsic
def swap_bytes(_: object, word: types.Type) -> Lowering:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Values
    ) -> ir.Value:
        return builder.bswap(arguments[0])

    return types.uint64(types.uint64), emit


@intrinsic
def high_product(_: object, left: types.Type, right: types.Type) -> Lowering:
    """The upper half of the 128-bit product of two unsigned words."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Values
    ) -> ir.Value:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(word, wide) for word in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), WORD)

    return types.uint64(types.uint64, types.uint64), emit


@intrinsic
def scramble(_: object, word: types.Type) -> Lowering:
    """A one-to-one hash of a word, in which every input bit moves every output bit."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Values
    ) -> ir.Value:
        value = arguments[0]
        for _round in range(2):
            value = builder.xor(value, builder.lshr(value, WORD(32)))
            value = builder.mul(value, WORD(0xD6E8FEB86659FD93))
        return builder.xor(value, builder.lshr(value, WORD(32)))

    return types.uint64(types.uint64), emit
