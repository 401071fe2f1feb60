"""A hint to the compiler, which otherwise takes both ways of a branch to be equally common."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _seldom(typing_context: Any, condition: Any) -> Any:
    """`seldom(condition)`: the condition as it is. The usual way then keeps the registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flag = ir.IntType(1)
        expect = cgutils.get_or_insert_function(builder.module, ir.FunctionType(flag, [flag, flag]), "llvm.expect.i1")
        return builder.call(expect, [arguments[0], flag(0)])

    return types.boolean(types.boolean), generate


seldom: Any = intrinsic(_seldom)
