"""Effects as a kernel has them: short programs, whose each instruction works out a row, with a lane for each option."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined
from blockfit.lanes import LANES, fill, load, look_up, pick_out, store


class Op(IntEnum):
    """Those before EGO are inputs, which the caller fills in. Those from SUM on first form a weighted sum."""

    LINKS, PAIR, OTHER_WAVE, OPTION, TOTAL, DISTANCE = range(6)
    EGO, ALTER, PRODUCT, CURRENT = range(6, 10)
    SUM, MAGNITUDE, POSITIVE, ZERO, WEIGHT = range(10, 15)


# The programs, in order. Then each dependent variable has two: see `rate_program` and `behavior_program`.
GAINS, OWN_GAINS, LIKING, POPULARITY, STATISTICS, LOSSES = range(6)
_FIRST_RATE = 6

# The rows that no instruction writes. The inputs follow, of which GAINS' first says whether the alter is tied.
UTILITIES, WEIGHTS, SIGNED_WEIGHTS, FIRST_INPUT = range(4)
LISTED = -1  # in place of the first of consecutive alters
UNCHANGED = 1  # the lane of a behavior as it is, which CURRENT spreads to all

INSTRUCTION = np.dtype(
    [(name, "u4") for name in ("op", "row", "a", "b", "detail", "side")]
    + [(name, "f8") for name in ("constant", "x", "y")]
)
OUTPUT = np.dtype([("row", "u4"), ("column", "u4")])
SPAN = np.dtype([(name, "i8") for name in ("inputs", "start", "end", "first_output", "n_outputs")])


class Programs(NamedTuple):
    """Each has a span of the `code` and of the `outputs`. An output's column is that of its coefficient.

    An instruction's weighted sum is `constant + x * rows[a] + y * rows[b]`. Its `detail` is a row of the actors'
    values, or of `weights`, which has a table for each function of a count.
    """

    code: np.ndarray
    outputs: np.ndarray
    spans: np.ndarray
    weights: Floats


def rate_programs(n_variables: int) -> range:
    return range(_FIRST_RATE, _FIRST_RATE + 2 * n_variables, 2)


@inlined
def rate_program(variable: int) -> int:
    return _FIRST_RATE + 2 * variable


@inlined
def behavior_program(variable: int) -> int:
    return _FIRST_RATE + 2 * variable + 1


@inlined
def n_outputs(programs: Programs, program: int) -> int:
    return programs.spans[np.uint64(program)].n_outputs


@inlined
def output(programs: Programs, program: int, k: int) -> tuple[np.uint32, np.uint32]:
    """Its row and its column."""
    found = programs.outputs[np.uint64(programs.spans[np.uint64(program)].first_output + k)]
    return found.row, found.column


@inlined
def execute(
    programs: Programs, program: int, rows: Floats, values: Floats, actor: int, alters: Ints, first: int, size: int
) -> None:
    """For `size` alters: those from `first` on, or else the LISTED ones."""
    span, most_count = programs.spans[np.uint64(program)], programs.weights.shape[1] - 1
    for place in range(span.start, span.end):
        step = programs.code[np.uint64(place)]
        op, row, a, b, detail = step.op, step.row, step.a, step.b, step.detail
        constant, x, y = step.constant, step.x, step.y
        if (op == Op.EGO) | (op == Op.CURRENT):
            fill(rows, row, size, values[detail, np.uint64(actor)] if op == Op.EGO else rows[a, UNCHANGED])
        elif op == Op.ALTER and first == LISTED:
            for at in range(0, size, LANES):
                store(rows, row, at, pick_out(values, detail, alters, at))
        elif op == Op.ALTER:
            for at in range(0, size, LANES):
                store(rows, row, at, load(values, detail, first + at))
        elif op == Op.PRODUCT:
            for at in range(0, size, LANES):
                store(rows, row, at, load(rows, a, at) * load(rows, b, at))
        else:
            for at in range(0, size, LANES):
                result = constant + x * load(rows, a, at) + y * load(rows, b, at)
                if op == Op.MAGNITUDE:
                    result = abs(result)
                elif op == Op.POSITIVE:
                    result = result > 0.0
                elif op == Op.ZERO:
                    result = result == 0.0
                elif op == Op.WEIGHT:
                    result = look_up(programs.weights, detail, min(max(result, 0.0), most_count))
                store(rows, row, at, result)


@inlined
def add_up_utilities(programs: Programs, program: int, rows: Floats, coefficients: Floats, size: int) -> None:
    fill(rows, UTILITIES, size, 0.0)
    for k in range(n_outputs(programs, program)):
        row, column = output(programs, program, k)
        coefficient = coefficients[column]
        for at in range(0, size, LANES):
            store(rows, UTILITIES, at, load(rows, UTILITIES, at) + coefficient * load(rows, row, at))


@inlined
def clear_inputs(programs: Programs, program: int, rows: Floats, size: int) -> None:
    span = programs.spans[np.uint64(program)]
    for place in range(span.inputs, span.start):
        fill(rows, programs.code[np.uint64(place)].row, size, 0.0)
