"""Bit counting for kernels, as single instructions."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from blockfit.compiled import inlined


def _popcount(typing_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


popcount: Any = intrinsic(_popcount)


@inlined
def lowest_bit(word: np.uint64) -> int:
    """The place of the lowest set bit."""
    return popcount(~word & (word - np.uint64(1)))
