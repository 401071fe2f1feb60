"""R's constraints on a sample space, such as `~bd(maxout=5) + blocks("sex", levels2=2)`."""

import inspect
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from blockfit.arrays import Flags, Ints
from blockfit.ergms.arguments import value_of
from blockfit.ergms.factors import Use
from blockfit.ergms.features import log_odds, pack_features, profiles
from blockfit.ergms.model import Model, build_model, nodes_of
from blockfit.ergms.space import UNBOUNDED, Bounds, degrees_of
from blockfit.errors import InputError, listing, suggestion
from blockfit.formula import Call, Expression, Name, Operation, parse, spelled
from blockfit.network.network import Network
from blockfit.network.pair_sets import PairSet, check_kinds
from blockfit.schema import Common, Schema

_SENT, _RECEIVED = range(2)
_LEAST_AT_CAP, _LEAST_SHARE_AT_CAP = 8, 0.15


class ConstraintOptions(Schema):
    constraints: Common[str | None] = None
    """The networks that are possible, as in R: `~bd(maxout=5) + blocks("sex", levels2=2)`. Also `degrees`,
    `idegrees`, `odegrees`, `b1degrees`, `b2degrees`, `edges`, `blockdiag`, `fixedas` and `Dyads`."""


def constrained(model: Model, constraints: str | None, from_empty: bool = False) -> Model:
    """Whatever is fixed stays as it is in the model's network. Chains that start `from_empty` need no other ties."""
    network, space = model.network, model.space
    for rule in (_rule(call, network) for call in _calls(parse(constraints))) if constraints else ():
        if isinstance(rule, PairSet):
            space = space.restricted(rule, network.ties)
        else:
            space = replace(space, bounds=space.bounds & rule if space.bounds else rule)
    if bounds := space.bounds:
        if space.unobserved and (bounds.keeps_ties or bounds.least.any()):
            raise InputError(
                "With unobserved pairs the degrees are not known, so they cannot be fixed or bounded from below. Of "
                "the constraints on degrees, keep only `maxout` and `maxin`."
            )
        if (
            broken := bounds.broken_by(
                space.held if from_empty and not bounds.least.any() else network.ties, network.directed
            )
        ).any():
            raise InputError(
                f"The degrees of {broken.sum():,} nodes lie outside the bounds of `constraints`: "
                f"{listing(network.ids.filter(broken))}. Widen the bounds, or correct the ties."
            )
    return replace(model, space=space)


def cap_warnings(model: Model) -> list[str]:
    """Without a cap, the largest out-degree is a rare one."""
    counts = np.bincount(np.bincount(model.network.sources), minlength=1)
    is_common = counts[-1] >= max(_LEAST_AT_CAP, _LEAST_SHARE_AT_CAP * counts[1:].sum())
    if model.space.bounds or not model.network.directed or len(counts) < 3 or not is_common or model.space.layers:
        return []
    return [
        f"Of the {counts[1:].sum():,} senders, {counts[-1]:,} have exactly the largest out-degree, {len(counts) - 1}. "
        f'If they could name no more, set `constraints` to "~bd(maxout={len(counts) - 1})": this fit allows any number.'
    ]


def _calls(expression: Expression) -> list[Call]:
    match expression:
        case Operation(operands, operators) if set(operators) <= {"+"}:
            return [call for operand in operands for call in _calls(operand)]
        case Name(name):
            return [Call(name)]
        case Call():
            return [expression]
    raise InputError(
        f"'{spelled(expression)[:80]}' is no constraint. Join constraints by +, as in ~bd(maxout=5) + edges."
    )


def _rule(call: Call, network: Network) -> PairSet | Bounds:
    """The pairs that a constraint leaves free, or its bounds."""
    if call.name not in _CONSTRAINTS:
        raise InputError(f"There is no constraint '{call.name}'. {suggestion(call.name, _CONSTRAINTS)}")
    build = _CONSTRAINTS[call.name]
    try:
        given = inspect.signature(build).bind(network, *call.arguments, **dict(call.keywords))
    except TypeError as error:
        usage = ", ".join(list(inspect.signature(build).parameters)[1:]) or "none"
        raise InputError(f"The constraint '{call.name}': {error}. Its arguments are: {usage}.") from None
    return build(*given.args, **given.kwargs)


def _bd(
    network: Network,
    *,
    maxout: Expression | None = None,
    maxin: Expression | None = None,
    minout: Expression | None = None,
    minin: Expression | None = None,
) -> Bounds:
    least = np.array([_limit(network, each, 0) for each in (minout, minin)])
    most = np.array([_limit(network, each, UNBOUNDED) for each in (maxout, maxin)])
    return Bounds(least, most) if network.directed else Bounds(least, most) & Bounds(least[::-1], most[::-1])


def _limit(network: Network, given: Expression | None, otherwise: int) -> Ints:
    """A number, or an attribute with one for each node."""
    value = None if given is None or given == Name("NA") else value_of(given)
    limits = nodes_of(network).numbers(value) if isinstance(value, str) else otherwise if value is None else value
    if not isinstance(limits, int | float | np.ndarray) or np.shape(limits) not in ((), (network.n_nodes,)):
        raise InputError("A bound of bd() is one number, or the name of an attribute with a number for each node.")
    if not np.all((np.floor(limits) == limits) & (limits >= 0)):
        raise InputError("The bounds of bd() must be whole numbers of at least 0.")
    return np.broadcast_to(np.minimum(limits, UNBOUNDED), network.n_nodes).astype(np.int32)


def _kept(network: Network, which: Flags) -> Bounds:
    degrees = degrees_of(network.ties, network.n_nodes, network.directed)
    return Bounds(degrees * which, np.where(which, degrees, UNBOUNDED).astype(np.int32), keeps_ties=True)


def _one_side(side: int) -> Callable[[Network], Bounds]:
    def build(network: Network) -> Bounds:
        if not network.directed:
            raise InputError("`idegrees` and `odegrees` are for directed networks. Use `degrees` instead.")
        return _kept(network, np.arange(2)[:, None] == side)

    return build


def _one_mode(mode: int) -> Callable[[Network], Bounds]:
    def build(network: Network) -> Bounds:
        if not network.n_first:
            raise InputError("`b1degrees` and `b2degrees` are for two-mode networks. Use `degrees` instead.")
        return _kept(network, np.tile(network.modes == mode, (2, 1)))

    return build


def _blockdiag(network: Network, attr: Expression) -> PairSet:
    codes, labels = nodes_of(network).levels([_name(attr)])
    check_kinds(len(labels))
    return PairSet.of_kinds(codes, np.eye(len(labels), dtype=bool), network.directed)


def _blocks(
    network: Network, attr: Expression, levels: Expression | None = None, levels2: Expression | None = None
) -> PairSet:
    if levels2 is None:
        raise InputError('blocks() needs `levels2`, the pairs of levels to fix, as in blocks("sex", levels2=2).')
    chosen = (("levels", levels or Name("TRUE")), ("levels2", levels2))
    return ~_changing(network, Call("nodemix", (attr,), chosen))


def _fixedas(network: Network, present: Expression | None = None, absent: Expression | None = None) -> PairSet:
    if present is None and absent is None:
        raise InputError('fixedas() needs a column of the table of pairs, as in fixedas(absent="barred").')
    columns = [] if network.pairs is None else network.pairs.drop("source", "target").columns
    fixed = []
    for column, tied in [(_name(each), tied) for each, tied in ((present, True), (absent, False)) if each is not None]:
        if network.pairs is None or column not in columns:
            raise InputError(f"The table of pairs has no column '{column}'. {suggestion(column, columns)}")
        fixed.append(network.pairs.filter(pl.col(column) != 0).select("source", "target").to_numpy())
        if len(wrong := fixed[-1][network.holds(*fixed[-1].T) != tied]):
            raise InputError(
                f"{len(wrong):,} pairs of '{column}' are {'not ' * tied}tied, such as that of "
                f"{listing(network.ids.gather(wrong[0]))}. Correct the ties or the table of pairs."
            )
    return ~PairSet.of_pairs(network.n_nodes, np.concatenate(fixed), network.directed)


def _dyads(network: Network, fix: Expression | None = None, vary: Expression | None = None) -> PairSet:
    match fix, vary:
        case Call("~", (fixed,)), Call("~", (varied,)):
            return ~_changing(network, fixed) | _changing(network, varied)
        case Call("~", (fixed,)), None:
            return ~_changing(network, fixed)
        case None, Call("~", (varied,)):
            return _changing(network, varied)
    raise InputError('Dyads() takes one-sided formulas, as in Dyads(fix=~nodematch("class")) or Dyads(vary=~...).')


def _changing(network: Network, terms: Expression) -> PairSet:
    """The pairs whose tie changes any statistic of the terms."""
    statistics = build_model(
        network, terms if isinstance(terms, Call | Name | Operation) else spelled(terms)
    ).statistics
    if statistics.counts:
        name = statistics.names[statistics.counts[0].column]
        raise InputError(f"Dyads() takes dyad-independent terms, and '{name}' depends on other ties.")
    features = pack_features(statistics.features, network)
    weights = np.random.default_rng(0).uniform(1, 2, len(statistics))  # so that no two statistics cancel
    unlisted = features._replace(node_values=features.node_values.copy())
    unlisted.node_values[:, features.variables_of(Use.NODE_NUMBER)] = -1
    kinds, examples = profiles(unlisted.node_values)
    check_kinds(len(examples))
    table = log_odds(unlisted, weights, examples[np.indices((len(examples),) * 2).reshape(2, -1).T]) != 0
    listed = features.listed_pairs(network.directed)
    by_kinds = PairSet.of_kinds(kinds, table.reshape(len(examples), -1), network.directed)
    return by_kinds.having(listed, log_odds(features, weights, listed) != 0)


def _name(expression: Expression) -> str:
    if not isinstance(name := value_of(expression), str):
        raise InputError(f"In `constraints`, '{spelled(expression)[:80]}' must be a name in quotes.")
    return name


_CONSTRAINTS: dict[str, Callable[..., PairSet | Bounds]] = {
    "bd": _bd,
    "degrees": lambda network: _kept(network, np.ones((2, 1), bool)),
    "odegrees": _one_side(_SENT),
    "idegrees": _one_side(_RECEIVED),
    "b1degrees": _one_mode(0),
    "b2degrees": _one_mode(1),
    "edges": lambda network: replace(Bounds.none(network.n_nodes), keeps_ties=True),
    "blockdiag": _blockdiag,
    "blocks": _blocks,
    "fixedas": _fixedas,
    "Dyads": _dyads,
}
