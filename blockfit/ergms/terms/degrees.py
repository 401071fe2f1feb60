"""Terms of the nodes' degrees, and of who their neighbours are."""

import math
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from blockfit.arrays import Flags
from blockfit.ergms.arguments import as_list
from blockfit.ergms.histograms import DegreeProducts, IsolatedTies, Ranges, Trails
from blockfit.ergms.statistics import Count, Statistics, View, counted, joined, of_each_node, real_counts
from blockfit.ergms.terms import weights
from blockfit.ergms.terms.choices import Choice, chosen_places
from blockfit.ergms.terms.definition import term
from blockfit.ergms.terms.nodes import Attribute, Nodes, name_of, with_ends
from blockfit.ergms.terms.sides import Side, sided
from blockfit.ergms.terms.weights import Decay, Limits, Sizes, Values, Weights
from blockfit.errors import InputError
from blockfit.network.graph import IN, OUT
from blockfit.network.levels import r_text

_TRAILS = {"RRR": (IN, OUT), "RRL": (IN, IN), "LRR": (OUT, OUT), "LRL": (OUT, IN)}
_FEW_VALUES = 8


@sided("kstar istar ostar b1star b2star", models_degrees=True)
def star(side: Side, nodes: Nodes, k: Sizes, attr: Attribute = None, levels: Choice = True) -> Statistics:
    """Stars of `k` ties; with `attr`, of nodes of one level. Often degenerate in simulation: prefer gwdegree."""
    every = _weighted(side, nodes, weights.stars(side.term, k))
    return every if attr is None else _alike(every, nodes, attr, levels, ".")


@sided("degree idegree odegree b1degree b2degree")
def degree(
    side: Side, nodes: Nodes, d: Values, by: Attribute = None, homophily: bool = False, levels: Choice = True
) -> Statistics:
    """Nodes of degree `d`: for each level of `by`, or with `homophily` in ties to their own level."""
    each = weights.exactly(side.term if by is None else f"{side.prefix}deg", d)
    return _grouped(side, nodes, each, by, levels, homophily, glue=".")


@sided("degrange idegrange odegrange b1degrange b2degrange")
def degree_range(
    side: Side,
    nodes: Nodes,
    from_: Limits,
    to: Limits | float = math.inf,
    by: Attribute = None,
    homophily: bool = False,
    levels: Choice = True,
) -> Statistics:
    """Nodes whose degree is at least `from` and below `to`."""
    return _grouped(side, nodes, weights.ranges(f"{side.prefix}deg", from_, as_list(to)), by, levels, homophily)


@sided("- - - b1mindegree b2mindegree")
def least_degree(side: Side, nodes: Nodes, d: Values) -> Statistics:
    """Nodes of degree `d` or more."""
    return _weighted(side, nodes, [(f"{side.prefix}mindeg{least}", partial(np.less_equal, least)) for least in d])


@term()
def isolates(nodes: Nodes) -> Statistics:
    """Nodes without ties."""
    return _weighted(Side("", ""), nodes, [("isolates", lambda k: k == 0)])


@sided("concurrent - - b1concurrent b2concurrent")
def concurrent(side: Side, nodes: Nodes, by: Attribute = None, levels: Choice = True) -> Statistics:
    """Nodes with two ties or more."""
    return _grouped(side, nodes, [(side.term, lambda k: k >= 2)], by, levels)


@sided("concurrentties")
def concurrent_ties(side: Side, nodes: Nodes, by: Attribute = None, levels: Choice = True) -> Statistics:
    """Each node's ties beyond its first."""
    return _grouped(side, nodes, [(side.term, lambda k: np.maximum(k - 1, 0))], by, levels)


@sided(
    "degree1.5 idegree1.5 odegree1.5",
    aliases=("degreepopularity", "idegreepopularity", "odegreepopularity"),
    models_degrees=True,
)
def popularity(side: Side, nodes: Nodes) -> Statistics:
    """The sum of the degrees to the power 1.5."""
    return _weighted(side, nodes, [(side.term, lambda k: k**1.5)])


@sided("gwdegree gwidegree gwodegree gwb1degree gwb2degree", models_degrees=True, order="decay fixed attr cutoff")
def geometric_degrees(
    side: Side, nodes: Nodes, decay: Decay = 0.5, fixed: bool = False, attr: Attribute = None, *, levels: Choice = True
) -> Statistics:
    """Geometrically weighted degrees, for each level of any `attr`. Without `fixed=TRUE`, the decay is estimated."""
    short = side.term.removesuffix("ree")
    if attr is None:
        return _weighted(side, nodes, weights.geometric(short if fixed else side.term, decay, fixed))
    if not fixed:
        raise InputError(f"With `attr`, {side.term} needs fixed=TRUE.")
    each: Weights = [(f"{short}{r_text(float(decay))}", partial(weights.geometric_weight, decay))]
    return _grouped(side, nodes, each, attr, levels, glue=".")


@sided("altkstar", models_degrees=True)
def alternating_stars(
    side: Side, nodes: Nodes, lambda_: Annotated[float, Field(ge=0.5, le=1000)], fixed: bool = False
) -> Statistics:
    """Stars of all sizes, with alternating signs and weights that fall by `lambda`. It needs `fixed=TRUE`."""
    if not fixed:
        raise InputError("altkstar needs fixed=TRUE. Beside edges, gwdegree is the same model and estimates its decay.")
    name = f"altkstar.{r_text(lambda_)}"
    return _weighted(side, nodes, [(name, lambda k: lambda_**2 * ((1 - 1 / lambda_) ** k - 1) + lambda_ * k)])


@term(aliases=("threepath",), order="keep")
def threetrail(nodes: Nodes, *, levels: Choice = True) -> Statistics:
    """Walks along three distinct ties; if directed, by their directions: RRR, RRL, LRR and LRL."""
    if not nodes.directed:
        return counted(Trails(), [("threetrail", np.positive)])
    kinds = [list(_TRAILS)[place] for place in chosen_places(list(_TRAILS), levels)]
    return joined(counted(Trails(_TRAILS[kind]), [(f"threetrail.{kind}", np.positive)]) for kind in kinds)


@term("undirected")
def isolatededges(nodes: Nodes) -> Statistics:
    """Ties whose nodes have no other."""
    return counted(IsolatedTies(), [("isolatededges", np.positive)])


@term("undirected")
def degcor(nodes: Nodes) -> Statistics:
    """The correlation of the degrees at the two ends of a tie; 0 where that is undefined."""
    return Statistics(["degcor"], counts=real_counts(DegreeProducts(detail=1), 1))


@term("undirected")
def degcrossprod(nodes: Nodes) -> Statistics:
    """The mean over ties of the product of their nodes' degrees."""
    return Statistics(["degcrossprod"], counts=real_counts(DegreeProducts(), nodes.network.n_nodes**2))


@sided("nodefactordistinct nodeifactordistinct nodeofactordistinct b1factordistinct b2factordistinct", "any")
def distinct_levels(side: Side, nodes: Nodes, attr: Attribute, levels: Choice = True) -> Statistics:
    """The sum over nodes of the number of levels among their neighbours."""
    groups = side.partners(nodes).each_level(attr, levels).values()
    counts = [count for flags in groups for count in _reaching(side, nodes, flags, 1)]
    return Statistics([f"{side.term}.{name_of(attr)}"] * bool(counts), counts=counts)


@sided("nodecovrange nodeicovrange nodeocovrange b1covrange b2covrange", "any")
def value_range(side: Side, nodes: Nodes, attr: Attribute) -> Statistics:
    """The sum over nodes of the range of their neighbours' values. If directed, nodecovrange adds both sides'."""
    partners, name = side.partners(nodes), f"{side.term}.{name_of(attr)}"
    if nodes.directed and not side.prefix:
        both = [value_range(Side("", end), nodes, attr) for end in "io"]
        return Statistics([name], counts=both[0].counts + both[1].counts)
    values = partners.numbers(attr)
    distinct = np.unique(values[partners.members])
    if not 1 < len(distinct) <= _FEW_VALUES:
        view = View(members=side.view(nodes).members, values=of_each_node(values))
        return Statistics([name], counts=real_counts(Ranges((side.direction(nodes),) * 2), 2 * abs(values).max(), view))
    # A range spans a gap if there are neighbours on both its sides. In this form, distant pairs need no visit.
    counts = _reaching(side, nodes, partners.members, distinct[0] - distinct[-1])
    for low, gap in zip(distinct, np.diff(distinct), strict=False):
        for flags in (values <= low, values > low):
            counts += _reaching(side, nodes, partners.members & flags, gap)
    return Statistics([name], counts=counts)


def _reaching(side: Side, nodes: Nodes, flags: Flags, weight: float) -> list[Count]:
    """Counts that add the weight for each node with a flagged neighbour."""
    if side.mode:
        views = [replace(side.view(nodes), keeps=with_ends(flags, 1))]
    elif side.prefix:
        of_source = of_each_node(flags)
        views = [View(of_source if side.prefix == "i" else of_source.reversed())]
    else:
        views = [View(with_ends(flags, 1), of_each_node(~flags)), View(with_ends(flags, 2))]
    return [Count(side.degrees(nodes), weights.any_at_all, sign=weight, view=view) for view in views]


def _weighted(side: Side, nodes: Nodes, each: Weights) -> Statistics:
    return counted(side.degrees(nodes), each, side.view(nodes))


def _grouped(
    side: Side, nodes: Nodes, each: Weights, by: Attribute, levels: Choice, homophily: bool = False, glue: str = ""
) -> Statistics:
    if by is None:
        return _weighted(side, nodes, each)
    if homophily:
        return _alike(_weighted(side, nodes, each), nodes, by, levels, ".homophily.")
    return joined(
        counted(
            side.degrees(nodes),
            [(f"{name}.{name_of(by)}{glue}{label}", weight) for name, weight in each],
            View(members=of_each_node(flags)),
        )
        for label, flags in side.holders(nodes).each_level(by, levels).items()
    )


def _alike(every: Statistics, nodes: Nodes, attr: Attribute, levels: Choice, glue: str) -> Statistics:
    return every.seen_in(View(nodes.matching(attr, levels))).renamed(lambda name: f"{name}{glue}{name_of(attr)}")
