"""Compiling loops with numba, and the few machine instructions that numba lacks.

Kernels allocate nothing: numpy does, and can use huge pages for it.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, ParamSpec, TypeVar

import numba
import numba.extending
import numpy as np
from llvmlite import ir
from numba.core import cgutils, config, types
from numpy.typing import NDArray

from raymr.kernels.kernel_cache import KernelCache

Array = NDArray[Any]
Out = Annotated[Array, "written by the kernel"]
P = ParamSpec("P")
R = TypeVar("R")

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
    def call(*arguments: Any) -> Any:
        return compiled(
            *(a if out else _frozen(a) for a, out in zip(arguments, written, strict=True))
        )

    return call  # type: ignore[return-value]


def _frozen(argument: Any) -> Any:
    """Fetched arrays are read-only. Making all inputs so saves compiling each mixture."""
    if isinstance(argument, tuple):
        return tuple(map(_frozen, argument))
    if isinstance(argument, np.ndarray) and argument.flags.writeable:
        argument = argument.view()
        argument.flags.writeable = False
    return argument


def _address(context: Any, builder: Any, array_type: Any, arguments: Any, width: int) -> Any:
    array, at = arguments[:2]
    struct = context.make_array(array_type)(context, builder, array)
    if width and config.BOUNDSCHECK:  # type: ignore[attr-defined]
        for index in (at, builder.add(at, WORD(width - 1))):
            cgutils.do_boundscheck(context, builder, index, struct.nitems)
    return builder.gep(struct.data, [at])


@intrinsic
def load_word(_: Any, data: Any, at: Any) -> Any:
    """The eight bytes from `data[at]` on, the first one lowest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, data, arguments, width=8)
        return builder.load(builder.bitcast(address, WORD.as_pointer()), align=1)

    return types.uint64(data, types.int64), emit


@intrinsic
def store_word(_: Any, data: Any, at: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, data, arguments, width=8)
        builder.store(arguments[2], builder.bitcast(address, WORD.as_pointer()), align=1)

    return types.void(data, types.int64, types.uint64), emit


@intrinsic
def find_bytes(_: Any, data: Any, at: Any, wanted: Any) -> Any:
    """A word whose bit i says that `data[at + i]` is in the tuple `wanted`, for 64 bytes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        address = _address(context, builder, data, arguments, width=64)
        loaded = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        found, lanes = None, ir.VectorType(ir.IntType(32), 64)(None)
        for byte, kind in zip(cgutils.unpack_tuple(builder, arguments[2]), wanted, strict=True):
            byte = context.cast(builder, byte, kind, types.uint8)
            one = builder.insert_element(vector(ir.Undefined), byte, ir.IntType(32)(0))
            equal = builder.icmp_unsigned("==", loaded, builder.shuffle_vector(one, one, lanes))
            found = equal if found is None else builder.or_(found, equal)
        return builder.bitcast(found, WORD)

    return types.uint64(data, types.int64, wanted), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start loading `array[at]` into the cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = cgutils.voidptr_t, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = _address(context, builder, array, arguments, width=0)
        builder.call(function, [builder.bitcast(address, pointer), flag(0), flag(3), flag(1)])

    return types.void(array, types.int64), emit


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), emit


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@intrinsic
def swap_bytes(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bswap(arguments[0])

    return types.uint64(types.uint64), emit


@intrinsic
def high_product(_: Any, left: Any, right: Any) -> Any:
    """The upper half of the 128-bit product of two unsigned words."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(word, wide) for word in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), WORD)

    return types.uint64(types.uint64, types.uint64), emit


@intrinsic
def scramble(_: Any, word: Any) -> Any:
    """A one-to-one hash of a word, in which every input bit moves every output bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        for _ in range(2):
            value = builder.xor(value, builder.lshr(value, WORD(32)))
            value = builder.mul(value, WORD(0xD6E8FEB86659FD93))
        return builder.xor(value, builder.lshr(value, WORD(32)))

    return types.uint64(types.uint64), emit
