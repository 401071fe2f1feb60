"""Terms that make ties depend on each other. Each weights a histogram of degrees, dyads or shared partners."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field
from scipy.special import comb, xlog1py

from blockfit.arrays import Floats
from blockfit.ergms.arguments import as_list
from blockfit.ergms.histograms import Degrees, Dyads, PairPartners, TiePartners
from blockfit.ergms.statistics import CurvedWeight, Statistics, Weight, counted
from blockfit.ergms.terms.definition import term
from blockfit.ergms.terms.nodes import Nodes
from blockfit.errors import InputError
from blockfit.network.graph import EITHER, IN, OUT
from blockfit.network.levels import r_text

Weights = list[tuple[str, Weight]]
Vector = (BeforeValidator(as_list), Field(min_length=1, max_length=200))
Values = Annotated[list[Annotated[int, Field(ge=0, le=10**9)]], *Vector]
Sizes = Annotated[list[Annotated[int, Field(ge=1, le=20)]], *Vector]
Limits = Annotated[list[Annotated[float, Field(ge=0)]], *Vector]
Decay = Annotated[float, Field(ge=0, le=50)]
PartnerType = Literal["OTP", "ITP", "OSP", "ISP"]

PARTNER_SIDES = {"OTP": (OUT, IN), "ITP": (IN, OUT), "OSP": (OUT, OUT), "ISP": (IN, IN)}
DEGREES = OUT_DEGREES = Degrees((OUT, OUT))
IN_DEGREES = Degrees((IN, IN))
TOTAL_DEGREES = Degrees((EITHER, EITHER))
DYADS = Dyads()
TRANSITIVE = TiePartners(PARTNER_SIDES["OTP"])
CYCLIC = TiePartners(PARTNER_SIDES["ITP"])
TWO_PATHS = PairPartners(PARTNER_SIDES["OTP"])


@term("directed")
def mutual(nodes: Nodes) -> Statistics:
    """Pairs tied in both directions."""
    return counted(DYADS, [("mutual", lambda arcs: arcs == 2)])


@term("directed")
def asymmetric(nodes: Nodes) -> Statistics:
    """Pairs tied in one direction only."""
    return counted(DYADS, [("asymmetric", lambda arcs: arcs == 1)])


@term(aliases=("triangles",))
def triangle(nodes: Nodes) -> Statistics:
    """Triangles; if directed, transitive plus cyclic triples. Often degenerate in simulation: prefer gwesp."""
    if not nodes.directed:
        return counted(TRANSITIVE, [("triangle", lambda k: k / 3)])
    return Statistics(["triangle"], counts=ttriple(nodes).counts + ctriple(nodes).counts)


@term("directed", instead="triangle", aliases=("ttriad",))
def ttriple(nodes: Nodes) -> Statistics:
    """Transitive triples: i -> k -> j with i -> j."""
    return counted(TRANSITIVE, [("ttriple", lambda k: k)])


@term("directed", instead="triangle", aliases=("ctriad",))
def ctriple(nodes: Nodes) -> Statistics:
    """Cyclic triples: i -> j -> k -> i."""
    return counted(CYCLIC, [("ctriple", lambda k: k / 3)])


@term()
def transitiveties(nodes: Nodes) -> Statistics:
    """Ties i -> j with at least one path i -> k -> j."""
    return counted(TRANSITIVE, [("transitiveties", lambda k: k > 0)])


@term()
def cyclicalties(nodes: Nodes) -> Statistics:
    """Ties i -> j with at least one path j -> k -> i."""
    return counted(CYCLIC if nodes.directed else TRANSITIVE, [("cyclicalties", lambda k: k > 0)])


@term()
def twopath(nodes: Nodes) -> Statistics:
    """Paths i -> k -> j with i and j distinct."""
    return counted(TWO_PATHS, [("twopath", lambda k: k)]) if nodes.directed else counted(DEGREES, [("twopath", _pairs)])


@term()
def cycle(nodes: Nodes, k: Sizes) -> Statistics:
    """Cycles of length `k`: 3 or 4, or if directed 2 or 3."""
    four_cycles = counted(TWO_PATHS, [("", lambda partners: _pairs(partners) / 2)])
    known = {2: mutual(nodes), 3: ctriple(nodes)} if nodes.directed else {3: triangle(nodes), 4: four_cycles}
    if set(k) - known.keys():
        raise InputError(f"In a network like this one, cycle counts lengths {min(known)} and {max(known)} only.")
    return sum((Statistics([f"cycle{length}"], counts=known[length].counts) for length in k), Statistics())


@term("undirected", instead="istar or ostar", models_degrees=True)
def kstar(nodes: Nodes, k: Sizes) -> Statistics:
    """Stars of `k` ties. Often degenerate in simulation: prefer gwdegree."""
    return counted(DEGREES, _stars("kstar", k))


@term("directed", instead="kstar", models_degrees=True)
def istar(nodes: Nodes, k: Sizes) -> Statistics:
    """Stars of `k` ties into one node."""
    return counted(IN_DEGREES, _stars("istar", k))


@term("directed", instead="kstar", models_degrees=True)
def ostar(nodes: Nodes, k: Sizes) -> Statistics:
    """Stars of `k` ties out of one node."""
    return counted(OUT_DEGREES, _stars("ostar", k))


@term("undirected", instead="idegree or odegree")
def degree(nodes: Nodes, d: Values) -> Statistics:
    """Nodes of degree `d`."""
    return counted(DEGREES, _exactly("degree", d))


@term("directed", instead="degree")
def idegree(nodes: Nodes, d: Values) -> Statistics:
    """Nodes of in-degree `d`."""
    return counted(IN_DEGREES, _exactly("idegree", d))


@term("directed", instead="degree")
def odegree(nodes: Nodes, d: Values) -> Statistics:
    """Nodes of out-degree `d`."""
    return counted(OUT_DEGREES, _exactly("odegree", d))


@term("undirected", instead="idegrange or odegrange")
def degrange(nodes: Nodes, from_: Limits, to: Limits | float = math.inf) -> Statistics:
    """Nodes whose degree is at least `from` and below `to`."""
    return counted(DEGREES, _ranges("deg", from_, as_list(to)))


@term("directed", instead="degrange")
def idegrange(nodes: Nodes, from_: Limits, to: Limits | float = math.inf) -> Statistics:
    """Nodes whose in-degree is at least `from` and below `to`."""
    return counted(IN_DEGREES, _ranges("ideg", from_, as_list(to)))


@term("directed", instead="degrange")
def odegrange(nodes: Nodes, from_: Limits, to: Limits | float = math.inf) -> Statistics:
    """Nodes whose out-degree is at least `from` and below `to`."""
    return counted(OUT_DEGREES, _ranges("odeg", from_, as_list(to)))


@term()
def isolates(nodes: Nodes) -> Statistics:
    """Nodes without ties."""
    return counted(TOTAL_DEGREES if nodes.directed else DEGREES, [("isolates", lambda k: k == 0)])


@term("undirected", instead="idegrange(2) or odegrange(2)")
def concurrent(nodes: Nodes) -> Statistics:
    """Nodes with two ties or more."""
    return counted(DEGREES, [("concurrent", lambda k: k >= 2)])


@term("undirected")
def concurrentties(nodes: Nodes) -> Statistics:
    """Each node's ties beyond its first."""
    return counted(DEGREES, [("concurrentties", lambda k: np.maximum(k - 1, 0))])


@term("undirected", name="degree1.5", instead="idegree1.5 or odegree1.5", models_degrees=True)
def degree_popularity(nodes: Nodes) -> Statistics:
    """The sum of the degrees to the power 1.5."""
    return counted(DEGREES, [("degree1.5", lambda k: k**1.5)])


@term("directed", name="idegree1.5", instead="degree1.5", models_degrees=True)
def in_degree_popularity(nodes: Nodes) -> Statistics:
    """The sum of the in-degrees to the power 1.5."""
    return counted(IN_DEGREES, [("idegree1.5", lambda k: k**1.5)])


@term("directed", name="odegree1.5", instead="degree1.5", models_degrees=True)
def out_degree_popularity(nodes: Nodes) -> Statistics:
    """The sum of the out-degrees to the power 1.5."""
    return counted(OUT_DEGREES, [("odegree1.5", lambda k: k**1.5)])


@term("undirected", instead="gwidegree or gwodegree", models_degrees=True)
def gwdegree(nodes: Nodes, decay: Decay = 0.5, fixed: bool = False) -> Statistics:
    """Geometrically weighted degrees. Without `fixed=TRUE`, the decay is estimated."""
    return counted(DEGREES, _geometric("gwdeg" if fixed else "gwdegree", decay, fixed))


@term("directed", instead="gwdegree", models_degrees=True)
def gwidegree(nodes: Nodes, decay: Decay = 0.5, fixed: bool = False) -> Statistics:
    """Geometrically weighted in-degrees. Without `fixed=TRUE`, the decay is estimated."""
    return counted(IN_DEGREES, _geometric("gwideg" if fixed else "gwidegree", decay, fixed))


@term("directed", instead="gwdegree", models_degrees=True)
def gwodegree(nodes: Nodes, decay: Decay = 0.5, fixed: bool = False) -> Statistics:
    """Geometrically weighted out-degrees. Without `fixed=TRUE`, the decay is estimated."""
    return counted(OUT_DEGREES, _geometric("gwodeg" if fixed else "gwodegree", decay, fixed))


@term(aliases=("desp",))
def esp(nodes: Nodes, d: Values, type: PartnerType = "OTP") -> Statistics:
    """Ties whose nodes have `d` shared partners."""
    return _partners("esp", nodes, type, partial(_exactly, values=d))


@term(aliases=("ddsp",))
def dsp(nodes: Nodes, d: Values, type: PartnerType = "OTP") -> Statistics:
    """Pairs, tied or not, with `d` shared partners."""
    return _partners("dsp", nodes, type, partial(_exactly, values=d))


@term(aliases=("dnsp",))
def nsp(nodes: Nodes, d: Values, type: PartnerType = "OTP") -> Statistics:
    """Untied pairs with `d` shared partners."""
    return _partners("nsp", nodes, type, partial(_exactly, values=d))


@term(aliases=("dgwesp",))
def gwesp(nodes: Nodes, decay: Decay = 0.5, fixed: bool = False, *, type: PartnerType = "OTP") -> Statistics:
    """Geometrically weighted shared partners of ties. Without `fixed=TRUE`, the decay is estimated."""
    return _partners("gwesp", nodes, type, partial(_geometric, decay=decay, fixed=fixed))


@term(aliases=("dgwdsp",))
def gwdsp(nodes: Nodes, decay: Decay = 0.5, fixed: bool = False, *, type: PartnerType = "OTP") -> Statistics:
    """Geometrically weighted shared partners of all pairs. Without `fixed=TRUE`, the decay is estimated."""
    return _partners("gwdsp", nodes, type, partial(_geometric, decay=decay, fixed=fixed))


@term(aliases=("dgwnsp",))
def gwnsp(nodes: Nodes, decay: Decay = 0.5, fixed: bool = False, *, type: PartnerType = "OTP") -> Statistics:
    """Geometrically weighted shared partners of untied pairs. Without `fixed=TRUE`, the decay is estimated."""
    return _partners("gwnsp", nodes, type, partial(_geometric, decay=decay, fixed=fixed))


def _partners(name: str, nodes: Nodes, type_: str, weighting: Callable[[str], Weights]) -> Statistics:
    """Ties for esp, all pairs for dsp, and their difference for nsp."""
    sides = PARTNER_SIDES[type_ if nodes.directed else "OTP"]
    weights = weighting(f"{name}.{type_}" if nodes.directed else name)
    ties, pairs = (counted(kind(sides), weights) for kind in (TiePartners, PairPartners))
    if not name.endswith("nsp"):
        return ties if name.endswith("esp") else pairs
    less_ties = [replace(count, sign=-1) for count in ties.counts]
    return Statistics(pairs.names, counts=pairs.counts + less_ties)


def _pairs(k: Floats) -> Floats:
    return k * (k - 1) / 2


def _exactly(name: str, values: list[int]) -> Weights:
    return [(f"{name}{value}", partial(np.equal, value)) for value in values]


def _stars(name: str, sizes: list[int]) -> Weights:
    def stars(size: int, degrees: Floats) -> Floats:
        return np.rint(comb(degrees, size))

    return [(f"{name}{size}", partial(stars, size)) for size in sizes]


def _ranges(name: str, starts: list[float], ends: list[float]) -> Weights:
    def inside(start: float, end: float, degrees: Floats) -> np.ndarray:
        return (start <= degrees) & (degrees < end)

    if len(starts) != len(ends) and 1 not in (len(starts), len(ends)):
        raise InputError("A degree range needs as many values of `to` as of `from`, or a single one of either.")
    spans = np.column_stack(np.broadcast_arrays(starts, ends)).tolist()
    if not all(start < end for start, end in spans):
        raise InputError("A degree range needs `from` below `to`.")
    return [(f"{name}{a:g}" + ("+" if math.isinf(b) else f"to{b:g}"), partial(inside, a, b)) for a, b in spans]


def _geometric(name: str, decay: float, fixed: bool) -> Weights:
    if fixed:
        return [(f"{name}.fixed.{r_text(float(decay))}", partial(_geometric_weight, decay))]
    return [
        (name, CurvedWeight(_geometric_weight, decay, is_derivative=False)),
        (f"{name}.decay", CurvedWeight(_geometric_derivative, decay, is_derivative=True)),
    ]


def _geometric_weight(decay: float, k: Floats) -> Floats:
    """e^decay (1 - (1 - e^-decay)^k), with which each further tie or partner counts less."""
    return -np.exp(decay) * np.expm1(xlog1py(k, -np.exp(-decay)))


def _geometric_derivative(decay: float, k: Floats) -> Floats:
    return np.where(k > 1, _geometric_weight(decay, k) - k * (-np.expm1(-decay)) ** np.maximum(k - 1, 0), 0)
