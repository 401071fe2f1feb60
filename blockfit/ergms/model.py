"""A formula bound to a network."""

import functools
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.predictors import columns_of, values_of
from blockfit.ergms.space import EVERY_GRAPH, SampleSpace
from blockfit.ergms.statistics import Statistics
from blockfit.ergms.terms.definition import find_term
from blockfit.ergms.terms.nodes import Missing, Nodes
from blockfit.ergms.valued.reference import Reference
from blockfit.errors import InputError, listing
from blockfit.formula import Call, Expression, Name, Operation, parse, spelled
from blockfit.network.levels import levels_of
from blockfit.network.network import Network

__all__ = ["Missing", "Model", "build_model"]

Offset = float | Literal["-Inf", "Inf"]

_FOR_INFINITY = {False: 1e6, True: 100.0}  # by whether the term is dependent, and so counts whole things
_MISSING_EFFECTS = {"drop": "are left out", "never_match": "match no node on it", "level": "form a level of their own"}


@dataclass(frozen=True)
class Role:
    """What the operators around a term make of its statistic: `offset()` fixes it, `N()` scales it in each block."""

    offset: bool = False
    value: float = 0.0  # of an offset
    size_factor: Expression | None = None
    is_infinite: bool = False  # an offset, whose value is then only far out
    models_degrees: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Model:
    """The statistics of a formula, each with its role. `network` lacks any nodes that were dropped."""

    network: Network
    statistics: Statistics
    roles: list[Role]
    warnings: list[str] = field(default_factory=list)
    space: SampleSpace = EVERY_GRAPH
    targets: Floats | None = None  # of the statistics, which then stand in for the network's ties

    @property
    def offsets(self) -> Flags:
        return np.array([role.offset for role in self.roles], bool)

    @property
    def offset_values(self) -> Floats:
        return np.array([role.value for role in self.roles], float)

    def with_offsets(self, values: list[Offset]) -> "Model":
        names = [name for name, role in zip(self.statistics.names, self.roles, strict=True) if role.offset]
        if len(names) != len(values):
            raise InputError(
                f"`offset_coefficients` needs one value for each offset in the formula ({listing(names) or 'none'}), "
                f"and has {len(values)}."
            )
        if any(abs(value) > 1e6 for value in values if not isinstance(value, str)):
            raise InputError('An offset\'s coefficient must lie within 1e6 of 0. To rule ties out, give "-Inf".')
        roles, dependent = self.roles.copy(), self.statistics.dependent
        for column, value in zip(np.flatnonzero(self.offsets), values, strict=True):
            if isinstance(value, str):
                far = _FOR_INFINITY[dependent[column]] * (-1 if value == "-Inf" else 1)
                roles[column] = replace(roles[column], value=far, is_infinite=True)
            else:
                roles[column] = replace(roles[column], value=value)
        model = replace(self, roles=roles)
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

    def scales(self, blocks: Ints, nodes: Ints) -> Floats:
        """What each statistic is multiplied by in the block of each of these nodes."""
        scales = np.ones((len(nodes), len(self.roles)))
        for factor in {role.size_factor for role in self.roles if role.size_factor is not None}:
            columns = [role.size_factor == factor for role in self.roles]
            scales[:, columns] = values_of(factor, self.network, blocks)[nodes, None]
        for row, column in np.argwhere(~np.isfinite(scales))[:1]:
            name, size = self.statistics.names[column], (blocks == blocks[nodes[row]]).sum()
            raise InputError(f"'{name}' has no finite value in a block of {size} nodes. Change it.")
        return scales

    def with_targets(self, targets: Floats) -> "Model":
        """One for each statistic that is no offset."""
        if self.statistics.decays or self.sized.any():
            raise InputError("A fit to `target_stats` takes no N(), and its decays need fixed=TRUE.")
        every = np.zeros(len(self.roles))
        every[~self.offsets] = targets
        every[list(self.statistics.constants)] -= list(self.statistics.constants.values())
        return replace(self, targets=every)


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


def nodes_of(network: Network) -> Nodes:
    """For reading attributes as terms do."""
    return Nodes.of(network, "refuse", _without_roles)


def with_reference(model: Model, reference: str | None) -> Model:
    """A model of counts needs one, in a space that leaves every pair free; any other model takes none."""
    network, space = model.network, model.space
    if network.counts is None:
        if reference not in (None, "Bernoulli", "~Bernoulli"):
            raise InputError("A `reference` is for a model of counts. Give `response` too, or leave it out.")
        return model
    if reference is None:
        raise InputError("A model of counts needs a `reference`: Poisson, Geometric, Binomial(n) or DiscUnif(a, b).")
    if space.bounds or space.unobserved or space.n_free(network.n_nodes, network.directed) < network.n_pairs:
        raise InputError("A model of counts cannot allow for constraints, or for unobserved or structural pairs.")
    return replace(model, space=replace(space, reference=Reference.of(reference, network)))


def as_networks(model: Model, attribute: str) -> Model:
    """With each value of the attribute as a network of its own."""
    network, layers = model.network, levels_of(model.network.attribute(attribute))
    if len(crossing := network.ties[layers.codes[network.sources] != layers.codes[network.targets]]):
        raise InputError(
            f"{len(crossing):,} ties join different values of '{attribute}', such as that of "
            f"{listing(network.ids.gather(crossing[0]))}, so these are not separate networks. Fit a `hergm` with "
            "them as `blocks`, or remove those ties."
        )
    return replace(model, space=replace(model.space, layers=layers))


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
            term = find_term(name, of_counts=nodes.network.counts is not None)
            statistics = term.statistics(nodes, expression)
            if not statistics:
                raise InputError(f"'{expression}' leaves no level to count. Choose more levels, or remove the term.")
            return statistics, [Role(models_degrees=term.models_degrees)] * len(statistics)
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
    """`N(~terms, ~predictors)`: each term's coefficient is a linear model in the block's size n and its attributes."""
    given = dict(zip(("formula", "lm", "more"), call.arguments, strict=False)) | dict(call.keywords)
    match given.pop("formula", None), given.pop("lm", Call("~", (1.0,))):
        case Call("~", (terms,)), Call("~", (predictors,)) if not given:
            inner = _without_roles(terms, nodes)
            if inner.decays:
                raise InputError("A decay cannot be estimated inside N(). Give it fixed=TRUE.")
            statistics, roles = Statistics(), []
            for name, factor in columns_of(predictors, nodes):
                statistics += inner.renamed(f"N({name})~".__add__)
                roles += [Role(size_factor=factor)] * len(inner)
            return statistics, roles
    raise InputError("N takes two one-sided formulas, as in N(~edges, ~log(n) - 1). To fix it, wrap it in offset().")
