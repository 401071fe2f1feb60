"""A formula bound to a network."""

import functools
from dataclasses import dataclass, field, replace

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.arguments import arithmetic
from blockfit.ergms.space import EVERY_GRAPH, SampleSpace
from blockfit.ergms.statistics import Statistics
from blockfit.ergms.terms.definition import find_term
from blockfit.ergms.terms.nodes import Missing, Nodes
from blockfit.errors import InputError, listing
from blockfit.formula import Call, Expression, Name, Operation, parse, spelled
from blockfit.network.network import Network

__all__ = ["Missing", "Model", "build_model"]

_MISSING_EFFECTS = {"drop": "are left out", "never_match": "match no node on it", "level": "form a level of their own"}


@dataclass(frozen=True)
class Role:
    """What the operators around a term make of its statistic: `offset()` fixes it, `N()` scales it by block size."""

    offset: bool = False
    value: float = 0.0  # of an offset
    size_factor: Expression | None = None
    models_degrees: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Model:
    """The statistics of a formula, each with its role. `network` lacks any nodes that were dropped."""

    network: Network
    statistics: Statistics
    roles: list[Role]
    warnings: list[str] = field(default_factory=list)
    space: SampleSpace = EVERY_GRAPH

    @property
    def offsets(self) -> Flags:
        return np.array([role.offset for role in self.roles], bool)

    @property
    def offset_values(self) -> Floats:
        return np.array([role.value for role in self.roles], float)

    def with_offsets(self, values: list[float]) -> "Model":
        names = [name for name, role in zip(self.statistics.names, self.roles, strict=True) if role.offset]
        if len(names) != len(values):
            raise InputError(
                f"`offset_coefficients` needs one value for each offset in the formula ({listing(names) or 'none'}), "
                f"and has {len(values)}."
            )
        if max(map(abs, values), default=0) > 1e6:
            raise InputError("An offset's coefficient must lie within 1e6 of 0; -100 is enough to rule ties out.")
        given = iter(values)
        model = replace(self, roles=[replace(role, value=next(given)) if role.offset else role for role in self.roles])
        if any(model.roles[column].value < 0 for column in self.statistics.decays):
            raise InputError("A decay cannot be negative. In `offset_coefficients` it follows its term's coefficient.")
        return model

    @property
    def sized(self) -> Flags:
        return np.array([role.size_factor is not None for role in self.roles], bool)

    @property
    def match_codes(self) -> dict[str, Ints]:
        """The covariates of the nodematch terms, as a code for each node; -1 matches nothing."""
        matches = [factor for feature in self.statistics.features for factor in feature.matches]
        return {factor.name: factor.values.astype(np.int32) for factor in matches}

    def scales(self, block_sizes: Ints) -> Floats:
        """What each statistic is multiplied by in each block."""
        scales = np.ones((len(block_sizes), len(self.roles)))
        for column, role in enumerate(self.roles):
            if role.size_factor is not None:
                scales[:, column] = arithmetic(role.size_factor, {"n": block_sizes.astype(float)})
        for block, column in np.argwhere(~np.isfinite(scales))[:1]:
            name = self.statistics.names[column]
            raise InputError(f"'{name}' has no finite value in a block of {block_sizes[block]} nodes. Change it.")
        return scales


def build_model(
    network: Network, formula: str | Call | Operation | Name, missing: Missing = "refuse", blocks: str | None = None
) -> Model:
    """Read a formula against a network. `blocks` names an attribute that every node must also have."""
    nodes = Nodes.of(network, missing, _without_roles)
    if blocks is not None:
        nodes.attribute(blocks, allowed=["drop"])
    statistics, roles = _read(parse(formula) if isinstance(formula, str) else formula, nodes)
    warnings = [
        f"The {lacking.sum():,} nodes that lack '{name}' {_MISSING_EFFECTS[missing]}."
        for name, lacking in nodes.incomplete.items()
    ]
    if missing == "drop" and nodes.incomplete:
        complete = ~np.logical_or.reduce(list(nodes.incomplete.values()))
        model = build_model(network.keep_nodes(complete), formula)
        ties = network.n_edges - model.network.n_edges
        dropped = f"Dropping {(~complete).sum():,} nodes also dropped {ties:,} ties."
        return replace(model, warnings=[*model.warnings, *warnings, dropped])
    seen: set[str] = set()
    for name in statistics.names:
        if name in seen:
            raise InputError(f"The formula has the statistic '{name}' twice. Remove one.")
        seen.add(name)
    return Model(network, statistics, roles, network.simplification_warnings() + warnings, SampleSpace.of(network))


def _read(expression: Expression, nodes: Nodes) -> tuple[Statistics, list[Role]]:
    match expression:
        case Operation(operands, operators) if set(operators) <= {"+"}:
            statistics, roles = Statistics(), list[Role]()
            for operand in operands:
                more, their_roles = _read(operand, nodes)
                statistics, roles = statistics + more, roles + their_roles
            return statistics, roles
        case Operation(operands, operators) if set(operators) in ({":"}, {"*"}) and len(operands) <= 10:
            parts = [_without_roles(operand, nodes) for operand in operands]
            combine = Statistics.times if operators[0] == ":" else lambda a, b: a + b + a.times(b)
            statistics = functools.reduce(combine, parts)
        case Call("offset", (inner,), ()):
            statistics, roles = _read(inner, nodes)
            return statistics.renamed("offset({})".format), [replace(role, offset=True) for role in roles]
        case Call("N"):
            return _by_size(expression, nodes)
        case Name(name):
            return _read(Call(name), nodes)
        case Call(name) if name not in ("-", "!", "~", "offset"):
            statistics = find_term(name).statistics(nodes, expression)
            if not statistics:
                raise InputError(f"'{expression}' leaves no level to count. Choose more levels, or remove the term.")
            return statistics, [Role(models_degrees=find_term(name).models_degrees)] * len(statistics)
        case _:
            raise InputError(
                f"'{spelled(expression)[:80]}' is not a term. Join terms by +, and interact them by : or *."
            )
    return statistics, [Role()] * len(statistics)


def _without_roles(expression: Expression, nodes: Nodes) -> Statistics:
    statistics, roles = _read(expression, nodes)
    if any(role != Role() for role in roles):
        raise InputError(f"In '{spelled(expression)[:80]}', put offset() outermost, then N(), then the rest.")
    return statistics


def _by_size(call: Call, nodes: Nodes) -> tuple[Statistics, list[Role]]:
    """`N(~terms, ~predictors)`: each term's coefficient is a linear model in functions of the block's size n."""
    given = dict(zip(("formula", "lm", "more"), call.arguments, strict=False)) | dict(call.keywords)
    match given.pop("formula", None), given.pop("lm", Call("~", (1.0,))):
        case Call("~", (terms,)), Call("~", (predictors,)) if not given:
            inner = _without_roles(terms, nodes)
            if inner.decays:
                raise InputError("A decay cannot be estimated inside N(). Give it fixed=TRUE.")
            statistics, roles = Statistics(), []
            for factor in _size_factors(predictors):
                arithmetic(factor, {"n": np.ones(1)})
                statistics += inner.renamed(f"N({spelled(factor)})~".__add__)
                roles += [Role(size_factor=factor)] * len(inner)
            return statistics, roles
    raise InputError("N takes two one-sided formulas, as in N(~edges, ~log(n) - 1). To fix it, wrap it in offset().")


def _size_factors(predictors: Expression) -> list[Expression]:
    """The columns of a linear model, which has an intercept unless `- 1` or `0` removes it."""
    signed = [("+", predictors)]
    if isinstance(predictors, Operation) and predictors.operators[0] in "+-":
        signed = list(zip(("+", *predictors.operators), predictors.operands, strict=True))
    factors: list[Expression] = [1.0]
    for sign, part in signed:
        if (sign, part) in (("-", 1.0), ("+", 0.0), ("+", Call("-", (1.0,)))):
            factors = [factor for factor in factors if factor != 1.0]
        elif sign == "+" and isinstance(part, Name | Call):
            factors.append(part)
        elif (sign, part) != ("+", 1.0):
            raise InputError(f"In N(), wrap arithmetic such as '{sign}{spelled(part)}' in I(), as in ~I(1/n).")
    if not factors:
        raise InputError("The second formula of N() has no predictor. Write one, as in ~log(n) - 1.")
    return factors
