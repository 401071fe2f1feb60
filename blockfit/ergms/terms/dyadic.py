"""Dyad-independent terms of nodes' attributes: what a tie adds depends on its two nodes alone."""

from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.arrays import Ints
from blockfit.ergms.arguments import value_of
from blockfit.ergms.factors import Distance, InRange, Level, SourceLevel, Sum, TargetLevel
from blockfit.ergms.statistics import Feature, Statistics, check_size, joined, product, single
from blockfit.ergms.terms.choices import Choice, choose, chosen_places, ranks
from blockfit.ergms.terms.definition import Written, term
from blockfit.ergms.terms.nodes import Attribute, Nodes, each_of, name_of
from blockfit.ergms.terms.sides import BOTH_ENDS, Side, sided
from blockfit.errors import InputError
from blockfit.formula import Call, Name
from blockfit.network.levels import Levels, levels_of, r_text

dyadic_term, dyadic_sides = partial(term, independent=True), partial(sided, independent=True)
Direction = Literal["t-h", "tail-head", "b1-b2", "h-t", "head-tail", "b2-b1"]

_MOST_VALUES = 2000  # whose differences are listed


@dyadic_term()
def edges(nodes: Nodes) -> Statistics:
    """The number of ties."""
    return single("edges")


@dyadic_term()
def density(nodes: Nodes) -> Statistics:
    """The ties over the pairs."""
    return single("density", nodes.constant(1 / max(nodes.n_pairs, 1)))


@dyadic_term()
def meandeg(nodes: Nodes) -> Statistics:
    """The mean degree; if directed, the mean out-degree."""
    return single("meandeg", nodes.constant((1 if nodes.directed else 2) / max(nodes.members.sum(), 1)))


@dyadic_term(aliases=("match",), order="attr diff keep")
def nodematch(nodes: Nodes, attr: Attribute, diff: bool = False, *, levels: Choice = True) -> Statistics:
    """Ties between nodes that share a value (of each attribute, if several); one count a level with `diff=TRUE`."""
    match = Statistics([f"nodematch.{name_of(attr)}"], [nodes.matching(attr, levels)])
    if not diff:
        return match
    labels = nodes.levels(attr, levels, for_matching=True).labels
    by_level = _by_level(f"{match.names[0]}.", Levels(match.features[0].factors[0].values, labels), SourceLevel)
    return Statistics(by_level.names, match.times(by_level).features)


@dyadic_sides("nodefactor nodeifactor nodeofactor b1factor b2factor", "any", order="attr base")
def factor(side: Side, nodes: Nodes, attr: Attribute, *, levels: Choice = -1) -> Statistics:
    """For each level but the first, the ends of ties at nodes of that level."""
    return _by_level(f"{side.term}.{name_of(attr)}.", side.holders(nodes).levels(attr, levels), *side.ends)


@dyadic_sides("nodecov nodeicov nodeocov b1cov b2cov", "any", aliases=("nodemain",))
def covariate(side: Side, nodes: Nodes, attr: Attribute) -> Statistics:
    """The sum of the nodes' values over the ends of ties; one for each attribute, if several."""
    weights = [end in side.ends for end in BOTH_ENDS]
    return joined(
        single(f"{side.term}.{name_of(each)}", Sum(side.holders(nodes).numbers(each), *weights))
        for each in each_of(attr)
    )


@dyadic_term(order="attr base b1levels b2levels")
def nodemix(
    nodes: Nodes,
    attr: Attribute,
    *,
    levels: Choice = True,
    levels2: Choice = -1,
    b1levels: Choice = True,
    b2levels: Choice = True,
) -> Statistics:
    """For each pair of levels but the first, the ties between them. `levels2` chooses among the pairs; as a matrix of
    labels, it pools them."""
    if nodes.modes:
        rows, columns = nodes.of_mode(1).levels(attr, b1levels), nodes.of_mode(2).levels(attr, b2levels)
    else:
        rows = columns = nodes.levels(attr, levels)
    return _cells("{}.{}", rows, columns, nodes.directed, levels2).renamed(f"mix.{name_of(attr)}.".__add__)


@dyadic_term()
def mm(nodes: Nodes, attrs: Written, levels: Written = None, levels2: Choice = -1) -> Statistics:
    """The cells of a mixing matrix but the first, as in `mm(sex ~ race)`; or its margins, as in `mm(sex ~ .)`."""

    def both(given: Any) -> list[Any]:
        return list(given.arguments) if isinstance(given, Call) and given.name == "~" else [given]

    written, choices = both(attrs), [each if each is None else value_of(each) for each in both(levels)]
    parts, names = [], []
    for mode, each, choice in zip((1, 2), written * 2, choices * 2, strict=False):
        holders, attr = nodes.of_mode(mode), Call("~", (each,))
        if not isinstance(attrs, Call) or attrs.name != "~" or isinstance(each, str):
            attr = value_of(each)
        is_margin = each == Name(".")
        parts.append(Levels(holders.members - np.int32(1), [""]) if is_margin else holders.levels(attr, choice))
        names.append("." if is_margin else f"{name_of(attr)}=")
        parts[-1] = parts[-1]._replace(labels=[names[-1] + label for label in parts[-1].labels])
    is_square = names[0] == names[1] and not nodes.modes and len(choices) == 1
    return _cells("mm[{},{}]", parts[0], parts[0 if is_square else 1], nodes.directed, levels2)


@dyadic_term()
def attrcov(nodes: Nodes, attr: Attribute, mat: Any) -> Statistics:
    """The sum over ties of the entry of `mat` for the levels of their two nodes."""
    rows, columns = [nodes.of_mode(mode).levels(attr) for mode in (1, 2)]
    shape = len(rows.labels), len(columns.labels)
    nodes.check_levels(shape[0], name_of(attr))
    if not isinstance(mat, np.ndarray) or mat.shape != shape or mat.dtype != float or not np.isfinite(mat).all():
        raise InputError(f"attrcov needs a matrix of numbers with {shape[0]} rows and {shape[1]} columns here.")
    if not (nodes.directed or nodes.modes or (mat == mat.T).all()):
        raise InputError("In an undirected network, the matrix of attrcov must be symmetric.")
    features = [
        Feature(
            (SourceLevel(rows.codes), Sum(np.append(row, 0)[columns.codes], 0, 1)), ranks(np.array([place]), shape[0])
        )
        for place, row in enumerate(mat)
    ]
    return Statistics([f"attrcov.{name_of(attr)}"], features + [each.reversed() for each in features if nodes.modes])


@dyadic_term()
def absdiff(nodes: Nodes, attr: Attribute, pow: Annotated[float, Field(gt=0, le=3)] = 1) -> Statistics:
    """The sum over ties of the distance between the two nodes' values, to the power `pow`."""
    return single(f"absdiff{_power(pow)}.{name_of(attr)}", Distance(nodes.numbers(attr), pow))


@dyadic_term(order="attr base")
def absdiffcat(nodes: Nodes, attr: Attribute, *, levels: Choice = True) -> Statistics:
    """For each distance between two nodes' values but 0, the ties at that distance."""
    values = nodes.numbers(attr)
    distinct = np.unique(values[nodes.members])[:_MOST_VALUES]
    distances = np.unique(np.abs(distinct[:, None] - distinct))[1:]
    nodes.check_levels(len(distances), f"the distance in {name_of(attr)}")
    return joined(
        single(f"absdiff.{name_of(attr)}.{r_text(distance)}", InRange.of(Distance(values, 1), "==", distance))
        for distance in distances[chosen_places(list(map(r_text, distances.tolist())), levels)].tolist()
    )


@dyadic_term()
def smalldiff(nodes: Nodes, attr: Attribute, cutoff: float) -> Statistics:
    """Ties whose nodes' values differ by at most `cutoff`."""
    near = InRange.of(Distance(nodes.numbers(attr), 1), "<=", cutoff)
    return single(f"smalldiff.{name_of(attr)}{r_text(cutoff)}", near)


@dyadic_term()
def diff(
    nodes: Nodes,
    attr: Attribute,
    pow: Annotated[float, Field(ge=0, le=3)] = 1,
    dir: Direction = "t-h",
    sign_action: Literal["identity", "abs", "posonly", "negonly"] = "identity",
) -> Statistics:
    """The sum over ties of the sender's value less the receiver's, to the power `pow`; with 0, of its sign."""
    values, sign = nodes.numbers(attr), 1 if dir in ("t-h", "tail-head", "b1-b2") else -1
    words = [sign_action] * (sign_action != "identity") + [dir] * (sign_action != "abs")
    name = ".".join([f"diff{_power(pow)}", *words, name_of(attr)])
    of_negative = 1 if sign_action == "abs" else 0 if sign_action == "posonly" else (-1) ** pow if pow else -1
    if isinstance(of_negative, complex):
        raise InputError('diff takes a fractional `pow` only with sign.action "abs" or "posonly".')
    weights = {">": float(sign_action != "negonly"), "<": of_negative}
    if not (nodes.directed or nodes.modes or weights[">"] == of_negative):
        raise InputError("In an undirected network this diff would depend on the order of the nodes. Use absdiff.")
    gap = Sum(values * np.where(nodes.modes[0], sign, -sign), 1, 1) if nodes.modes else Sum(values, sign, -sign)
    if pow == 1 and sign_action == "identity":
        return single(name, gap)
    size = Distance(values, pow)
    parts = [
        product(size, InRange.of(gap, side, 0), nodes.constant(weight)) for side, weight in weights.items() if weight
    ]
    return Statistics([name], parts)


@dyadic_term("undirected", instead="sender and receiver", models_degrees=True, order="attr base levels")
def sociality(members: Nodes, attr: Attribute = None, *, levels: Choice = True, nodes: Choice = -1) -> Statistics:
    """For each node but the first, its degree; with `attr`, in ties to its own level. Named by the node's id."""
    each = of_single_nodes(Side("sociality", ""), members, nodes=nodes)
    if attr is None:
        return each
    matching = members.matching(attr, levels)
    return Statistics([f"{name}.{name_of(attr)}" for name in each.names], [f.times(matching) for f in each.features])


@dyadic_sides("- receiver sender b1sociality b2sociality", models_degrees=True, order="base")
def of_single_nodes(side: Side, members: Nodes, *, nodes: Choice = -1) -> Statistics:
    """For each node but the first, its ties. Named by the node's id."""
    ids, holders = members.network.ids, side.holders(members).members
    labels = ids.filter(holders).unique(maintain_order=True)  # a temporal model has each node once a wave
    if np.isscalar(nodes) and nodes in (-1, True):  # before a label is made for each of millions
        check_size(len(labels) - 1)
    codes = ids.replace_strict(labels, np.arange(len(labels)), default=-1).to_numpy()
    return _by_level(side.term, choose(Levels(codes, labels.to_list()), nodes), *side.ends)


def mixing(name: str, levels: Levels, directed: bool) -> Statistics:
    """The ties between each pair of levels."""
    return _cells("{}.{}", levels, levels, directed, True).renamed(f"mix.{name}.".__add__)


def _cells(template: str, rows: Levels, columns: Levels, directed: bool, choice: Choice) -> Statistics:
    """Chosen cells of a mixing matrix, in R's order: column by column, and only the upper half of a symmetric one."""
    shape, is_symmetric = (len(rows.labels), len(columns.labels)), rows is columns and not directed
    check_size(shape[0] * (shape[0] + 1) // 2 if is_symmetric else shape[0] * shape[1])
    cells = np.array([(a, b) for b in range(shape[1]) for a in range(b + 1 if is_symmetric else shape[0])], int)
    cells, places = cells.reshape(-1, 2), np.empty(shape, np.int64)
    names = [template.format(rows.labels[a], columns.labels[b]) for a, b in cells]
    statistic_of, names = _pooled(names, cells, shape, choice)
    places[tuple(cells.T[::-1] if is_symmetric else cells.T)] = places[tuple(cells.T)] = statistic_of
    feature = Feature((SourceLevel(rows.codes), TargetLevel(columns.codes)), places)
    return Statistics(names, [feature] if directed or is_symmetric else [feature, feature.reversed()])


def _pooled(names: list[str], cells: Ints, shape: tuple[int, int], choice: Choice) -> Levels:
    if isinstance(choice, np.ndarray):
        if choice.shape != shape:
            raise InputError(f"As a matrix, `levels2` needs {shape[0]} rows and {shape[1]} columns here.")
        if choice.dtype != bool:
            return levels_of(pl.Series(choice[tuple(cells.T)]).cast(pl.String).replace("", None).str.strip_suffix(".0"))
        choice = choice[tuple(cells.T)].tolist()
    chosen = chosen_places(names, choice)
    return Levels(ranks(chosen, len(names)), [names[place] for place in chosen])


def _power(power: float) -> str:
    return "" if power == 1 else r_text(power)


def _by_level(prefix: str, levels: Levels, *ends: type[Level]) -> Statistics:
    check_size(len(levels.labels))
    features = [Feature((end(levels.codes),), np.arange(len(levels.labels))) for end in ends]
    return Statistics([prefix + label for label in levels.labels], features)
