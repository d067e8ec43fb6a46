"""A vector of sixteen float32 lanes for Numba kernels.

LLVM will not keep a small array in registers across a loop over a sparse row, which costs the linear kernels most of
their speed. This type is a plain LLVM vector, which every processor runs at the widest width that it has.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

from sortwell.native.matrix import Array

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_PLACES = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(result: Any, emit: Callable[..., Any], *given: Any) -> Any:
    """Type an operation. Numbers among its arguments are spread over all lanes, and an array and index is a pointer."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments, typed = [], iter(zip(signature.args, values, strict=True))
        for kind, value in typed:
            if isinstance(kind, types.Array):
                index_kind, index = next(typed)
                data = context.make_array(kind)(context, builder, value).data
                start = builder.gep(data, [context.cast(builder, index, index_kind, types.intp)])
                arguments.append(builder.bitcast(start, _VECTOR.as_pointer()))
            elif kind == _lanes:
                arguments.append(value)
            else:
                number = context.cast(builder, value, kind, types.float32)
                first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
                arguments.append(builder.shuffle_vector(first, first, _PLACES(None)))
        made = emit(builder, *arguments)
        return context.get_dummy_value() if result == types.void else made

    return result(*given), generate


def _llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32"), arguments
    )


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _typed(definition: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(definition)  # type: ignore[no-any-return]


@_typed
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return _operation(_lanes, lambda builder, vector: vector, number)


@_typed
def load(_: Any, array: Any, start: Any) -> Any:
    """Sixteen elements of a contiguous float32 array, from a flat index. Bounds are not checked."""
    return _operation(_lanes, lambda builder, pointer: builder.load(pointer, align=4, typ=_VECTOR), array, start)


@_typed
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    return _operation(types.void, lambda builder, to, value: builder.store(value, to, align=4), array, start, vector)


@_typed
def prefetch(_: Any, array: Any, start: Any) -> Any:
    """Start fetching this element's cache line, to be read soon. Any array will do, and an index past its end."""

    def emit(builder: Any, pointer: Any) -> None:
        arguments = [pointer, *map(ir.IntType(32), (0, 3, 1))]  # To read, to keep near, and data.
        signature = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0"), arguments)

    return _operation(types.void, emit, array, start)


@_typed
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _operation(_lanes, lambda builder, *abc: _llvm(builder, "fmuladd", _VECTOR, *abc), a, b, c)


@_typed
def largest(_: Any, vector: Any) -> Any:
    """Halving the vector four times is much quicker than LLVM's own reduction, which looks out for NaN."""

    def emit(builder: Any, tops: Any) -> Any:
        for half in (8, 4, 2, 1):
            other = builder.shuffle_vector(tops, tops, _PLACES([lane ^ half for lane in range(LANES)]))
            tops = _larger(builder, tops, other)
        return builder.extract_element(tops, ir.IntType(32)(0))

    return _operation(types.float32, emit, vector)


@_typed
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _operation(_lanes, _larger, a, b)


@_typed
def above(_: Any, a: Any, b: Any) -> Any:
    """A number with bit `k` set where lane `k` of a is greater than that of b."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered(">", x, y), ir.IntType(LANES)), ir.IntType(64))

    return _operation(types.int64, emit, a, b)


def padded(count: int) -> int:
    """Rounded up to whole vectors."""
    return -(-count // LANES) * LANES


def aligned_zeros(rows: int, lanes: int = LANES) -> Array:
    """A float32 array whose rows start on cache lines, so that a vector never straddles two."""
    room = np.zeros(rows * lanes + LANES, np.float32)
    skip = -room.ctypes.data % (4 * LANES) // 4
    return room[skip : skip + rows * lanes].reshape(rows, lanes)
