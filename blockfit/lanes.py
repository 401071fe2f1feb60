"""Eight numbers that a kernel treats as one value, which LLVM fits to the processor's vector instructions.

`+`, `-`, `*`, `abs`, `min` and `max` work lane by lane, also with a number. So do `<`, `>` and `==`, which give 1 or 0.
Rows are read and written LANES at a time with no check of their bounds, so make them with `aligned_zeros`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_item_pointer, get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from blockfit.arrays import Floats
from blockfit.compiled import inlined

LANES = 8
Lanes = Any

_REALS, _WORDS, _INTEGERS = (ir.VectorType(kind, LANES) for kind in (ir.DoubleType(), ir.IntType(64), ir.IntType(32)))
_LEAST_EXPONENT, _MOST_EXPONENT = -300.0, 600.0
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest whole number in the lowest bits
_SERIES = tuple(1 / math.factorial(power) for power in range(12))


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _REALS)


_LANES = _LanesType()


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned_zeros(n_rows: int, length: int, dtype: type = np.float64) -> Any:
    """Rows with lanes to spare past `length`. They start at a cache line and share none with another array."""
    width = padded(length) + LANES
    block: Any = np.zeros(n_rows * width + 4 * LANES, dtype)
    return block[-block.ctypes.data % 64 // block.itemsize :][: n_rows * width].reshape(n_rows, width)


def aligned_copy(rows: Any) -> Any:
    """Of an array that came from `aligned_zeros`."""
    copied = aligned_zeros(len(rows), rows.shape[1] - LANES, rows.dtype.type)
    copied[:] = rows
    return copied


def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    blank = ir.Constant(ir.VectorType(value.type, LANES), None)
    return builder.shuffle_vector(builder.insert_element(blank, value, ir.IntType(32)(0)), blank, _INTEGERS(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, *indices: Any) -> Any:
    return get_item_pointer(context, builder, kind, context.make_array(kind)(context, builder, array), indices)


def _read(builder: Any, address: Any, vector: Any) -> Any:
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=4)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)


def _at_places(builder: Any, row: Any, places: Any) -> Any:
    result = _REALS(None)
    for lane in map(ir.IntType(32), range(LANES)):
        entry = builder.load(builder.gep(row, [builder.extract_element(places, lane)]))
        result = builder.insert_element(result, entry, lane)
    return result


def _define(function: Callable[..., Any], generate: Callable[[Any, Any, Any], Any]) -> None:
    def lowered(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        reals = [each if kind == _LANES else context.cast(builder, each, kind, types.float64) for each, kind in pairs]
        return generate(builder, *(_spread(builder, each) for each in reals))

    type_callable(function)(lambda _: lambda first, second: _LANES if _LANES in (first, second) else None)
    for kinds in (_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES):
        lower_builtin(function, *kinds)(lowered)


_define(operator.add, lambda builder, a, b: builder.fadd(a, b))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_define(operator.lt, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<", a, b), _REALS))
_define(operator.gt, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _REALS))
_define(operator.eq, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("==", a, b), _REALS))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
type_callable(abs)(lambda _: lambda value: _LANES if value == _LANES else None)
lower_builtin(abs, _LANES)(lambda _, builder, __, arguments: _call(builder, "fabs.v8f64", _REALS, *arguments))


def _spread_number(typing_context: Any, number: Any) -> Any:
    """`spread(number)`: the same in each lane."""
    return _LANES(types.float64), lambda _, builder, __, arguments: _spread(builder, arguments[0])


def _counting(typing_context: Any, first: Any) -> Any:
    """`counting(first)`: first, first + 1, and so on."""
    steps = _REALS([float(lane) for lane in range(LANES)])
    return _LANES(types.float64), lambda _, builder, __, arguments: builder.fadd(_spread(builder, arguments[0]), steps)


def _lane(typing_context: Any, lanes: Any, place: Any) -> Any:
    """`lane(lanes, place)`: one of the numbers."""
    return types.float64(_LANES, types.int64), lambda _, builder, __, arguments: builder.extract_element(*arguments)


def _total(typing_context: Any, lanes: Any) -> Any:
    """`total(lanes)`: their sum, in a fixed order."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        for half in (4, 2, 1):
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, _INTEGERS([k ^ half for k in range(LANES)])))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(_LANES), generate


def _flags(typing_context: Any, lanes: Any) -> Any:
    """`flags(lanes)`: a bit for each that is not 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("!=", arguments[0], _REALS(None)), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(_LANES), generate


def _load(typing_context: Any, rows: Any, row: Any, at: Any) -> Any:
    """`load(rows, row, at)`: the entries of a row from `at` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _read(builder, _address(context, builder, rows, *arguments), _REALS)

    return _LANES(rows, types.int64, types.int64), generate


def _store(typing_context: Any, rows: Any, row: Any, at: Any, lanes: Any) -> Any:
    """`store(rows, row, at, lanes)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, rows, *arguments[:3]), _REALS.as_pointer())
        builder.store(arguments[3], address, align=8)
        return context.get_dummy_value()

    return types.void(rows, types.int64, types.int64, _LANES), generate


def _pick_out(typing_context: Any, rows: Any, row: Any, places: Any, at: Any) -> Any:
    """`pick_out(rows, row, places, at)`: the entries of a row at the int32 `places` from `at` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = _address(context, builder, rows, *arguments[:2], ir.IntType(64)(0))
        return _at_places(builder, start, _read(builder, _address(context, builder, places, *arguments[2:]), _INTEGERS))

    return _LANES(rows, types.int64, places, types.int64), generate


def _look_up(typing_context: Any, rows: Any, row: Any, places: Any) -> Any:
    """`look_up(rows, row, places)`: the entries of a row at places that are lanes themselves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = _address(context, builder, rows, *arguments[:2], ir.IntType(64)(0))
        return _at_places(builder, start, builder.fptosi(arguments[2], _INTEGERS))

    return _LANES(rows, types.int64, _LANES), generate


def _shared_bits(typing_context: Any, words: Any, row: Any, at: Any, mask: Any) -> Any:
    """`shared_bits(words, row, at, mask)`: how many of the mask's bits each word of a row has, from `at` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = _read(builder, _address(context, builder, words, *arguments[:3]), _WORDS)
        counts = _call(builder, "ctpop.v8i64", _WORDS, builder.and_(loaded, _spread(builder, arguments[3])))
        return builder.sitofp(builder.trunc(counts, _INTEGERS), _REALS)

    return _LANES(words, types.int64, types.int64, types.uint64), generate


def _doubled(typing_context: Any, lanes: Any, times: Any) -> Any:
    """`doubled(lanes, times)`: each as many times as the lowest bits of `times` say."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits, exponents = (builder.bitcast(each, _WORDS) for each in arguments)
        return builder.bitcast(builder.add(bits, builder.shl(exponents, _WORDS([52] * LANES))), _REALS)

    return _LANES(_LANES, _LANES), generate


spread: Any = intrinsic(_spread_number)
counting: Any = intrinsic(_counting)
lane: Any = intrinsic(_lane)
total: Any = intrinsic(_total)
flags: Any = intrinsic(_flags)
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
pick_out: Any = intrinsic(_pick_out)
look_up: Any = intrinsic(_look_up)
shared_bits: Any = intrinsic(_shared_bits)
doubled: Any = intrinsic(_doubled)


@inlined
def exp(powers: Lanes) -> Lanes:
    """To 13 digits. It is 0 below -300 and grows no more above 600, so that sums and products stay in range."""
    bounded = min(max(powers, _LEAST_EXPONENT), _MOST_EXPONENT)
    rounded = bounded * math.log2(math.e) + _ROUNDER
    x = bounded - (rounded - _ROUNDER) * math.log(2.0)
    square, c = x * x, _SERIES
    fourth = square * square
    low, middle = c[0] + x + square * (c[2] + c[3] * x), c[4] + c[5] * x + square * (c[6] + c[7] * x)
    series = low + fourth * (middle + fourth * (c[8] + c[9] * x + square * (c[10] + c[11] * x)))
    return doubled(series, rounded) * (spread(_LEAST_EXPONENT) < bounded)


@inlined
def fill(rows: Floats, row: int, size: int, value: float) -> None:
    for at in range(0, size, LANES):
        store(rows, row, at, spread(value))


@inlined
def row_product(rows: Floats, row: int, others: Floats, other: int | np.uint32, size: int) -> float:
    """The dot product of two rows, over the lanes that hold their first `size` entries."""
    sums = spread(0.0)
    for at in range(0, size, LANES):
        sums = sums + load(rows, row, at) * load(others, other, at)
    return total(sums)


@inlined
def weighted_place(rows: Floats, row: int, size: int, sums: Lanes, left: float) -> int:
    """The place among a row's positive weights at which `left` is used up, lane by lane. `sums` are the lanes'."""
    chosen, before, spent = 0, 0.0, 0.0
    for place in range(LANES):
        reached = (spent <= left) & (lane(sums, place) > 0)
        chosen, before, spent = place if reached else chosen, spent if reached else before, spent + lane(sums, place)
    first = chosen
    for at in range(0, size, LANES):
        weight = max(rows[np.uint64(row), np.uint64(at + first)], 0.0)
        chosen, before = at + first if (before <= left) & (weight > 0) else chosen, before + weight
    return chosen
