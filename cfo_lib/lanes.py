"""`Lanes`: WIDTH numbers that a kernel treats as one, in the CPU's vector registers.

A compiler may vectorise a sum only by reordering it, which changes its last bits from one CPU to the next.
Here each lane is a separate probe or sample that does its own sum in the written order: fast, and portable.
Lanes mix with plain numbers under + - * /, and the functions below take either.
A `Block` is a C-contiguous array of shape (rows, WIDTH); each row is one value of lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from cfo_lib.compiled import Matrix, inline

WIDTH = 16
Lanes = Any
Block = Matrix

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDEX = ir.IntType(32)


def in_blocks(rows: Matrix) -> Block:
    """Lay an (n, d) array out as ceil(n / WIDTH) blocks of shape (d, WIDTH), padded with zeros."""
    padded = np.zeros((-(-len(rows) // WIDTH) * WIDTH, rows.shape[1]))
    padded[: len(rows)] = rows
    return np.ascontiguousarray(padded.reshape(len(padded) // WIDTH, WIDTH, rows.shape[1]).transpose(0, 2, 1))


@inline
def empty_block(n_rows: int) -> Block:
    """It begins on a cache line: lanes that straddle two take twice as long to load."""
    room = np.empty((n_rows + 1) * WIDTH)
    skip = -np.intp(room.ctypes.data) % 64 // 8
    return room[skip : skip + n_rows * WIDTH].reshape(n_rows, WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _widen(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))


def _lanewise(emit: Callable[..., Any]) -> Any:
    """A function for kernels, from one that emits its LLVM instructions."""

    def typed(context: Any, *kinds: Any) -> Any:
        kinds = tuple(kind if kind == _LANES else types.float64 for kind in kinds)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, *(_widen(builder, value) if _LANES in kinds else value for value in values))

        return (_LANES if _LANES in kinds else types.float64)(*kinds), generate

    by_arity = {
        1: lambda context, a: typed(context, a),
        2: lambda context, a, b: typed(context, a, b),
        4: lambda context, a, b, c, d: typed(context, a, b, c, d),
    }
    return intrinsic(by_arity[emit.__code__.co_argcount - 1])


def _define(symbols: tuple[Any, ...], emit: Callable[..., Any]) -> None:
    operation = _lanewise(emit)
    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(
            lambda a, b: (lambda a, b: operation(a, b)) if _LANES in (a, b) else None
        )


_define((operator.add, operator.iadd), lambda builder, a, b: builder.fadd(a, b))
_define((operator.sub, operator.isub), lambda builder, a, b: builder.fsub(a, b))
_define((operator.mul, operator.imul), lambda builder, a, b: builder.fmul(a, b))
_define((operator.truediv,), lambda builder, a, b: builder.fdiv(a, b))


def _integers(like: Any, value: int) -> Any:
    return (ir.VectorType(ir.IntType(64), WIDTH) if like.type == _VECTOR else ir.IntType(64))(value)


@_lanewise
def sqrt(builder: Any, x: Any) -> Any:
    name = f"llvm.sqrt.v{WIDTH}f64" if x.type == _VECTOR else "llvm.sqrt.f64"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, ir.FunctionType(x.type, [x.type]), name), [x]
    )


@_lanewise
def if_above(builder: Any, x: Any, threshold: Any, then: Any, otherwise: Any) -> Any:
    """`then` where x > threshold, else `otherwise`."""
    return builder.select(builder.fcmp_ordered(">", x, threshold), then, otherwise)


@_lanewise
def low_bits_as_exponent(builder: Any, x: Any) -> Any:
    """The float whose sign and exponent are the lowest 12 bits of x."""
    shift = _integers(x, 52)
    return builder.bitcast(builder.shl(builder.bitcast(x, shift.type), shift), x.type)


@_lanewise
def biased_exponent(builder: Any, x: Any) -> Any:
    """floor(log2 x) + 1023, for a positive, normal x."""
    shift = _integers(x, 52)
    return builder.uitofp(builder.lshr(builder.bitcast(x, shift.type), shift), x.type)


@intrinsic
def lanes(context: Any, number: Any) -> Any:
    """A number in every lane."""
    return _LANES(types.float64), lambda context, builder, signature, values: _widen(builder, values[0])


def _row(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    start = builder.gep(data, [builder.mul(values[1], values[1].type(WIDTH))])
    return builder.bitcast(start, _VECTOR.as_pointer())


@intrinsic
def load(context: Any, block: Any, row: Any) -> Any:
    """block[row], as lanes."""
    return _LANES(block, types.intp), lambda *call: call[1].load(_row(*call), align=8)


@intrinsic
def store(context: Any, block: Any, row: Any, value: Any) -> Any:
    """block[row] = value."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _row(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.none(block, types.intp, _LANES), generate


@intrinsic
def total(context: Any, value: Any) -> Any:
    """The sum of the lanes, by adding halves."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rest = values[0]
        while half := rest.type.count // 2:
            masks = (ir.VectorType(_INDEX, half)(list(range(start, start + half))) for start in (0, half))
            rest = builder.fadd(*(builder.shuffle_vector(rest, rest, mask) for mask in masks))
        return builder.extract_element(rest, _INDEX(0))

    return types.float64(_LANES), generate
