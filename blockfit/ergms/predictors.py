"""The linear model of `N()`: its columns, and their values in each block or network."""

import itertools

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.ergms.arguments import arithmetic
from blockfit.ergms.terms.nodes import Nodes
from blockfit.errors import InputError, listing
from blockfit.formula import Call, Expression, Name, Operation, spelled
from blockfit.network.levels import levels_of
from blockfit.network.network import Network

SIZE = "n"
_IS_LEVEL = "=="


def columns_of(predictors: Expression, nodes: Nodes) -> list[tuple[str, Expression]]:
    """Named as by R's `lm`. There is an intercept unless `- 1` or `0` removes it."""
    signed = [("+", predictors)]
    if isinstance(predictors, Operation) and predictors.operators[0] in "+-":
        signed = list(zip(("+", *predictors.operators), predictors.operands, strict=True))
    removals = [each for each in signed if each in (("-", 1.0), ("+", 0.0), ("+", Call("-", (1.0,))))]
    columns: list[tuple[str, Expression]] = [] if removals else [("1", 1.0)]
    spans_intercept = not removals
    for sign, part in signed:
        if sign == "+" and not isinstance(part, float | str) and (sign, part) not in removals:
            columns += _columns(part, nodes, every_level=not spans_intercept)
            spans_intercept |= _categorical(part, nodes) is not None
        elif (sign, part) not in [("+", 1.0), *removals]:
            raise InputError(f"In N(), wrap arithmetic such as '{sign}{spelled(part)}' in I(), as in ~I(1/n).")
    if not columns:
        raise InputError("The second formula of N() has no predictor. Write one, as in ~log(n) - 1.")
    return columns


def _columns(part: Expression, nodes: Nodes, every_level: bool = False) -> list[tuple[str, Expression]]:
    if isinstance(part, Operation):
        if set(part.operators) not in ({":"}, {"*"}) or len(part.operands) > 3:
            raise InputError(f"In N(), wrap arithmetic such as '{spelled(part)[:80]}' in I(), as in ~I(1/n).")
        parts = [_columns(operand, nodes) for operand in part.operands]
        orders = range(1 if part.operators[0] == "*" else len(parts), len(parts) + 1)
        subsets = (subset for order in orders for subset in itertools.combinations(parts, order))
        products = (zip(*chosen, strict=True) for subset in subsets for chosen in itertools.product(*subset))
        return [(":".join(names), Operation(each, (":",) * (len(each) - 1))) for names, each in products]
    if name := _categorical(part, nodes):
        labels = levels_of(nodes.attribute(name, allowed=["drop"])).labels[not every_level :]
        return [(f"{part}{label}", Call(_IS_LEVEL, (Name(name), label))) for label in labels]
    arithmetic(part, {name: np.ones(1) if name == SIZE else nodes.numbers(name)[:1] for name in _names_in(part)})
    return [(spelled(part), part)]


def _categorical(part: Expression, nodes: Nodes) -> str | None:
    match part:
        case Call("factor", (Name(name),), ()):
            return name
        case Name(name) if name != SIZE and nodes.network.attribute(name).dtype in (pl.String, pl.Boolean):
            return name
    return None


def _names_in(expression: Expression) -> set[str]:
    match expression:
        case Name(name):
            return {name}
        case Call(_, parts) | Operation(parts):
            return set().union(*map(_names_in, parts))
    return set()


def values_of(column: Expression, network: Network, blocks: Ints) -> Floats:
    """For each node, the column's value in its block."""
    match column:
        case Call("==", (Name(name), label)):
            codes, labels = levels_of(_constant(name, network, blocks))
            return 1.0 * (codes == labels.index(str(label)))
        case Operation(operands, operators) if set(operators) <= {":"}:
            return np.prod([values_of(operand, network, blocks) for operand in operands], axis=0)
    variables = {
        name: _constant(name, network, blocks).cast(pl.Float64).to_numpy() for name in _names_in(column) - {SIZE}
    }
    return np.broadcast_to(
        arithmetic(column, variables | {SIZE: np.bincount(blocks)[blocks].astype(float)}), len(blocks)
    )


def _constant(name: str, network: Network, blocks: Ints) -> pl.Series:
    values, examples = network.attribute(name), np.zeros(blocks.max() + 1, np.int64)
    examples[blocks] = np.arange(len(blocks))
    if (differs := values != values.gather(examples[blocks])).any():
        pair = [node := differs.arg_max() or 0, int(examples[blocks[node]])]
        raise InputError(
            f"N() takes attributes that are constant within each network or block, and '{name}' differs between the "
            f"nodes {listing(network.ids.gather(pair))}. Correct it, or use a term such as nodecov."
        )
    return values
