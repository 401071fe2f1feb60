"""Terms of returned ties, shared partners, triads and cycles."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from blockfit.ergms.arguments import as_list
from blockfit.ergms.histograms import BOTH, Cycles, Degrees, Dyads, PairPartners, TiePartners, Triads
from blockfit.ergms.statistics import Count, Statistics, View, counted, joined, product
from blockfit.ergms.terms import weights
from blockfit.ergms.terms.choices import Choice, chosen_places
from blockfit.ergms.terms.covariates import PairCovariate, column_of
from blockfit.ergms.terms.definition import Written, term
from blockfit.ergms.terms.nodes import Attribute, Nodes, name_of, with_ends
from blockfit.ergms.terms.weights import Decay, Values, Vector, Weights
from blockfit.errors import InputError
from blockfit.formula import spelled
from blockfit.network.graph import EITHER, IN, OUT
from blockfit.network.triads import TRIAD_TYPES

PartnerType = Literal["OTP", "ITP", "RTP", "OSP", "ISP"]
Lengths = Annotated[list[Annotated[int, Field(ge=2, le=8)]], *Vector]

PARTNER_SIDES = {"OTP": (OUT, IN), "ITP": (IN, OUT), "RTP": (BOTH, BOTH), "OSP": (OUT, OUT), "ISP": (IN, IN)}
DEGREES = Degrees((OUT, OUT))
TRANSITIVE = TiePartners(PARTNER_SIDES["OTP"])
CYCLIC = TiePartners(PARTNER_SIDES["ITP"])
TWO_PATHS = PairPartners(PARTNER_SIDES["OTP"])
_UNDIRECTED_TRIADS = {"0": "003", "1": "102", "2": "201", "3": "300"}


@term("directed", order="same by diff keep")
def mutual(
    nodes: Nodes, same: Attribute = None, by: Attribute = None, diff: bool = False, *, levels: Choice = True
) -> Statistics:
    """Pairs tied in both directions: those that share a level of `same`; or, for each level of `by`, their nodes."""
    every = counted(Dyads(), [("mutual.same" if diff and same else "mutual", lambda arcs: arcs == 2)])
    if by is None or same is not None:
        return _inside_levels(every, nodes, same, diff, levels)
    return joined(
        Statistics(
            [f"mutual.by.{name_of(by)}.{label}"],
            counts=[replace(every.counts[0], view=View(with_ends(flags, least))) for least in (1, 2)],
        )
        for label, flags in nodes.each_level(by, levels).items()
    )


@term("directed", order="attr diff keep")
def asymmetric(nodes: Nodes, attr: Attribute = None, diff: bool = False, *, levels: Choice = True) -> Statistics:
    """Pairs tied in one direction only."""
    return _inside_levels(counted(Dyads(), [("asymmetric", lambda arcs: arcs == 1)]), nodes, attr, diff, levels)


@term(aliases=("triangles",))
def triangle(nodes: Nodes, attr: Attribute = None, diff: bool = False, levels: Choice = True) -> Statistics:
    """Triangles; if directed, transitive plus cyclic triples. Often degenerate in simulation: prefer gwesp."""
    counts = ttriple(nodes).counts + ctriple(nodes).counts if nodes.directed else [Count(TRANSITIVE, lambda k: k / 3)]
    return _inside_levels(Statistics(["triangle"], counts=counts), nodes, attr, diff, levels)


@term()
def localtriangle(nodes: Nodes, x: Written) -> Statistics:
    """Triangles among pairs whose covariate `x` is not 0."""
    near = View(product(PairCovariate.of(nodes, column_of(x)).compared("!=", 0)))
    return triangle(nodes).seen_in(near).renamed(lambda _: f"localtriangle.{spelled(column_of(x), spaced=True)}")


@term("directed", instead="triangle", aliases=("ttriad",))
def ttriple(nodes: Nodes, attr: Attribute = None, diff: bool = False, levels: Choice = True) -> Statistics:
    """Transitive triples: i -> k -> j with i -> j."""
    return _inside_levels(counted(TRANSITIVE, [("ttriple", np.positive)]), nodes, attr, diff, levels)


@term("directed", instead="triangle", aliases=("ctriad",))
def ctriple(nodes: Nodes, attr: Attribute = None, diff: bool = False, levels: Choice = True) -> Statistics:
    """Cyclic triples: i -> j -> k -> i."""
    return _inside_levels(counted(CYCLIC, [("ctriple", lambda k: k / 3)]), nodes, attr, diff, levels)


@term()
def transitiveties(nodes: Nodes, attr: Attribute = None, levels: Choice = True) -> Statistics:
    """Ties i -> j with at least one path i -> k -> j."""
    return _inside_levels(counted(TRANSITIVE, [("transitiveties", weights.any_at_all)]), nodes, attr, False, levels)


@term()
def cyclicalties(nodes: Nodes, attr: Attribute = None, levels: Choice = True) -> Statistics:
    """Ties i -> j with at least one path j -> k -> i."""
    every = counted(CYCLIC if nodes.directed else TRANSITIVE, [("cyclicalties", weights.any_at_all)])
    return _inside_levels(every, nodes, attr, False, levels)


@term()
def twopath(nodes: Nodes) -> Statistics:
    """Paths i -> k -> j with i and j distinct."""
    if nodes.directed:
        return counted(TWO_PATHS, [("twopath", np.positive)])
    return counted(DEGREES, [("twopath", weights.pairs)])


@term("directed", instead="kstar(2)")
def m2star(nodes: Nodes) -> Statistics:
    """Mixed two-stars, which are the same as twopath."""
    return twopath(nodes).renamed(lambda _: "m2star")


@term("undirected")
def opentriad(nodes: Nodes) -> Statistics:
    """Two-paths that no tie closes."""
    return Statistics(["opentriad"], counts=[*twopath(nodes).counts, Count(TRANSITIVE, np.negative)])


@term()
def cycle(nodes: Nodes, k: Lengths, semi: bool = False) -> Statistics:
    """Cycles of `k` ties, up to 8; with `semi`, whatever their directions."""
    if semi and nodes.directed:
        return cycle(replace(nodes, directed=False), k).seen_in(View(symmetry=EITHER)).renamed("semi".__add__)
    if 2 in k and not nodes.directed:
        raise InputError("Without directions, a cycle has at least 3 ties.")
    four_cycles = counted(TWO_PATHS, [("", lambda partners: weights.pairs(partners) / 2)])
    quick = {2: mutual(nodes), 3: ctriple(nodes)} if nodes.directed else {3: triangle(nodes), 4: four_cycles}
    each = (quick.get(length) or counted(Cycles(detail=length), [("", np.positive)]) for length in k)
    return replace(joined(each), names=[f"cycle{length}" for length in k])


@term()
def triadcensus(nodes: Nodes, levels: Choice = None) -> Statistics:
    """Triads of each type but the empty one. `levels` names types, such as "030T", or numbers them from 0."""
    types = dict(zip(TRIAD_TYPES, TRIAD_TYPES, strict=True)) if nodes.directed else _UNDIRECTED_TRIADS
    wanted = [each + 1 if isinstance(each, float) else each for each in as_list(-1 if levels is None else levels)]
    labels = [list(types)[place] for place in chosen_places(list(types), wanted)]
    return joined(_triads(f"triadcensus.{label}", types[label]) for label in labels)


@term()
def balance(nodes: Nodes) -> Statistics:
    """Triads of the types 102 and 300."""
    return _triads("balance", "102", "300")


@term("directed", instead="triangle")
def transitive(nodes: Nodes) -> Statistics:
    """Triads of the types 030T, 120D, 120U and 300."""
    return _triads("transitive", "030T", "120D", "120U", "300")


@term("directed", instead="opentriad")
def intransitive(nodes: Nodes) -> Statistics:
    """Triads of the types 021C, 030C, 111D, 111U and 201."""
    return _triads("intransitive", "021C", "030C", "111D", "111U", "201")


@term("directed", instead="triangle")
def simmelian(nodes: Nodes) -> Statistics:
    """Triads with all six ties."""
    return _triads("simmelian", "300")


@term("directed")
def nearsimmelian(nodes: Nodes) -> Statistics:
    """Triads with five of the six ties."""
    return _triads("nearsimmelian", "210")


@term("directed", instead="transitiveties")
def simmelianties(nodes: Nodes) -> Statistics:
    """Ties in at least one triad with all six ties."""
    return counted(TRANSITIVE, [("simmelianties", lambda k: 2 * (k > 0))], View(symmetry=BOTH))


@term(aliases=("desp",))
def esp(nodes: Nodes, d: Values, type: PartnerType = "OTP") -> Statistics:
    """Ties whose nodes have `d` shared partners."""
    return _partners("esp", nodes, type, partial(weights.exactly, values=d))


@term(aliases=("ddsp",))
def dsp(nodes: Nodes, d: Values, type: PartnerType = "OTP") -> Statistics:
    """Pairs, tied or not, with `d` shared partners."""
    return _partners("dsp", nodes, type, partial(weights.exactly, values=d))


@term(aliases=("dnsp",))
def nsp(nodes: Nodes, d: Values, type: PartnerType = "OTP") -> Statistics:
    """Untied pairs with `d` shared partners."""
    return _partners("nsp", nodes, type, partial(weights.exactly, values=d))


@term(aliases=("dgwesp",), order="decay fixed cutoff")
def gwesp(nodes: Nodes, decay: Decay = 0.5, fixed: bool = False, *, type: PartnerType = "OTP") -> Statistics:
    """Geometrically weighted shared partners of ties. Without `fixed=TRUE`, the decay is estimated."""
    return _partners("gwesp", nodes, type, partial(weights.geometric, decay=decay, fixed=fixed))


@term(aliases=("dgwdsp",), order="decay fixed cutoff")
def gwdsp(nodes: Nodes, decay: Decay = 0.5, fixed: bool = False, *, type: PartnerType = "OTP") -> Statistics:
    """Geometrically weighted shared partners of all pairs. Without `fixed=TRUE`, the decay is estimated."""
    return _partners("gwdsp", nodes, type, partial(weights.geometric, decay=decay, fixed=fixed))


@term(aliases=("dgwnsp",), order="decay fixed cutoff")
def gwnsp(nodes: Nodes, decay: Decay = 0.5, fixed: bool = False, *, type: PartnerType = "OTP") -> Statistics:
    """Geometrically weighted shared partners of untied pairs. Without `fixed=TRUE`, the decay is estimated."""
    return _partners("gwnsp", nodes, type, partial(weights.geometric, decay=decay, fixed=fixed))


def _partners(name: str, nodes: Nodes, type_: str, weighting: Callable[[str], Weights]) -> Statistics:
    """Ties for esp, all pairs for dsp, and their difference for nsp."""
    sides = PARTNER_SIDES[type_ if nodes.directed else "OTP"]
    each = weighting(f"{name}.{type_}" if nodes.directed else name)
    ties, pairs = (counted(kind(sides), each) for kind in (TiePartners, PairPartners))
    if not name.endswith("nsp"):
        return ties if name.endswith("esp") else pairs
    less_ties = [replace(count, sign=-1) for count in ties.counts]
    return Statistics(pairs.names, counts=pairs.counts + less_ties)


def _triads(name: str, *types: str) -> Statistics:
    return counted(Triads(detail=sum(1 << TRIAD_TYPES.index(each) for each in types)), [(name, np.positive)])


def _inside_levels(every: Statistics, nodes: Nodes, attr: Attribute, diff: bool, levels: Choice) -> Statistics:
    """Among nodes of one level of any attribute: in all levels together, or with `diff` in each."""
    if attr is None:
        return every
    name = f"{every.names[0]}.{name_of(attr)}"
    if not diff:
        return replace(every.seen_in(View(nodes.matching(attr, levels))), names=[name])
    return joined(
        replace(every.seen_in(View(with_ends(flags, 2))), names=[f"{name}.{label}"])
        for label, flags in nodes.each_level(attr, levels, for_matching=True).items()
    )
