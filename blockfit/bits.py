"""Bit counts, searches and dot products for kernels, as vector instructions that LLVM fits to the processor.

A plain loop would be compiled for long arrays, and on the few words of a node it would spend most of its time starting.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_item_pointer, get_or_insert_function
from numba.extending import intrinsic

from blockfit.arrays import Floats
from blockfit.compiled import inlined

WORDS_AT_ONCE = 4
ENTRIES_AT_ONCE = 16


def _popcount(typing_context: Any, word: Any) -> Any:
    """`popcount(word)`: the number of set bits."""
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def _common_bits(typing_context: Any, rows: Any, first: Any, second: Any, word: Any) -> Any:
    """`common_bits(rows, first, second, word)`: the bits that two rows share in WORDS_AT_ONCE words from `word` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(64), WORDS_AT_ONCE)
        one, other = (_load(context, builder, rows, arguments[0], [at, arguments[3]], vector) for at in arguments[1:3])
        count, total = (
            get_or_insert_function(builder.module, ir.FunctionType(result, [vector]), f"llvm.{name}.v{vector.count}i64")
            for name, result in (("ctpop", vector), ("vector.reduce.add", vector.element))
        )
        return builder.call(total, [builder.call(count, [builder.and_(one, other)])])

    return types.int64(rows, types.int64, types.int64, types.int64), generate


def _matches(typing_context: Any, entries: Any, start: Any, value: Any) -> Any:
    """`matches(entries, start, value)`: a bit for each of ENTRIES_AT_ONCE int32s from `start` on that is `value`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), ENTRIES_AT_ONCE)
        zeros = ir.Constant(vector, None)
        first_only = builder.insert_element(zeros, arguments[2], vector.element(0))
        loaded = _load(context, builder, entries, arguments[0], [arguments[1]], vector)
        equal = builder.icmp_signed("==", loaded, builder.shuffle_vector(first_only, zeros, zeros))
        return builder.zext(builder.bitcast(equal, ir.IntType(vector.count)), ir.IntType(64))

    return types.int64(entries, types.int64, types.int32), generate


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)`: start to bring an entry into the cache, for writing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        entry = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        address, word = builder.bitcast(entry, ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *map(word, (1, 3, 1))])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


def _load(context: Any, builder: Any, array_type: Any, array: Any, indices: Any, vector: Any) -> Any:
    first = get_item_pointer(
        context, builder, array_type, context.make_array(array_type)(context, builder, array), indices
    )
    return builder.load(builder.bitcast(first, vector.as_pointer()), align=vector.element.width // 8)


popcount: Any = intrinsic(_popcount)
common_bits: Any = intrinsic(_common_bits)
matches: Any = intrinsic(_matches)
prefetch: Any = intrinsic(_prefetch)


@inlined
def lowest_bit(word: np.uint64) -> int:
    """The place of the lowest set bit; 64 if there is none."""
    return popcount(~word & (word - np.uint64(1)))


@inlined
def dot(first: Floats, second: Floats) -> float:
    """In four running sums, which the processor overlaps."""
    a = b = c = d = 0.0
    whole = len(first) // 4
    for quarter in range(whole):
        k = 4 * quarter
        a, b = a + first[k] * second[k], b + first[k + 1] * second[k + 1]
        c, d = c + first[k + 2] * second[k + 2], d + first[k + 3] * second[k + 3]
    for k in range(4 * whole, len(first)):
        a += first[k] * second[k]
    return (a + b) + (c + d)
