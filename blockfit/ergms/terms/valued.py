"""The terms of a model of counts (Krivitsky 2012)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import gammaln

from blockfit.arrays import Floats
from blockfit.ergms.arguments import as_list, value_of
from blockfit.ergms.statistics import Statistics, joined, single
from blockfit.ergms.terms import covariates, dyadic
from blockfit.ergms.terms.closure import PARTNER_SIDES
from blockfit.ergms.terms.definition import OF_COUNTS, TERMS, Term, term
from blockfit.ergms.terms.nodes import Nodes
from blockfit.ergms.terms.sides import Side, sided
from blockfit.ergms.terms.weights import Vector
from blockfit.ergms.valued.forms import NONZERO, SUM, Form, Join, Kind
from blockfit.errors import InputError
from blockfit.formula import Call
from blockfit.network.levels import r_text

valued_term = partial(term, of_counts=True)
count_term = partial(valued_term, independent=True)
Numbers = Annotated[list[float], *Vector]
Strength = Literal["min", "geomean"]
Combination = Literal["max", "sum"]

_FORMS = {"sum": SUM, "nonzero": NONZERO}
_BINARY_ONLY = "edges", "density", "meandeg"


@count_term(name="sum")
def total(nodes: Nodes, pow: Annotated[float, Field(gt=0, le=3)] = 1) -> Statistics:
    """The sum of the counts, each to the power `pow`."""
    return _formed(single("sum"), SUM) if pow == 1 else _of_pairs(f"sum{r_text(pow)}", nodes, lambda y: y**pow)


@count_term(aliases=("edges",))
def nonzero(nodes: Nodes) -> Statistics:
    """The pairs whose count is not 0."""
    return _formed(single("nonzero"), NONZERO)


@count_term(name="CMP")
def dispersion(nodes: Nodes) -> Statistics:
    """The sum of the logs of the counts' factorials, which makes a Poisson reference Conway-Maxwell-Poisson."""
    return _of_pairs("CMP", nodes, lambda y: gammaln(y + 1))


def _comparison(name: str, holds: Callable[[float, Floats], np.ndarray]) -> None:
    @count_term(name=name)
    def compared(nodes: Nodes, threshold: Numbers | float = 0) -> Statistics:
        """The pairs whose count compares so with the `threshold`."""
        return joined(_of_pairs(f"{name}.{r_text(each)}", nodes, partial(holds, each)) for each in as_list(threshold))


_comparison("atleast", np.less_equal)
_comparison("atmost", np.greater_equal)
_comparison("greaterthan", np.less)
_comparison("smallerthan", np.greater)


@count_term()
def equalto(nodes: Nodes, value: float = 0, tolerance: float = 0) -> Statistics:
    """The pairs whose count is within `tolerance` of the `value`."""
    return _of_pairs(f"equalto.{r_text(value)}.pm.{r_text(tolerance)}", nodes, lambda y: abs(y - value) <= tolerance)


@count_term()
def ininterval(
    nodes: Nodes,
    lower: float = -math.inf,
    upper: float = math.inf,
    open: Literal["()", "(]", "[)", "[]"] | tuple[bool, bool] = "()",
) -> Statistics:
    """The pairs whose count lies from `lower` to `upper`."""
    left, right = open if isinstance(open, str) else ("[("[open[0]], "])"[open[1]])
    above, below = np.greater if left == "(" else np.greater_equal, np.less if right == ")" else np.less_equal
    name = f"ininterval{left}{lower:g},{upper:g}{right}"
    return _of_pairs(name.replace("inf", "Inf"), nodes, lambda y: above(y, lower) & below(y, upper))


@valued_term("directed")
def mutual(nodes: Nodes, form: Literal["min", "nabsdiff", "product", "geometric"] = "min") -> Statistics:
    """Over pairs, the lesser of their two counts; minus their difference; their product; or its root."""
    name, join = ("geom.mean", Join.GEOMEAN) if form == "geometric" else (form, Join[form.upper()])
    return _formed(Statistics([f"mutual.{name}"]), Form(np.positive, Kind.MUTUAL, (join,)))


@sided("nodecovar nodeicovar nodeocovar", of_counts=True)
def node_covariance(
    side: Side, nodes: Nodes, center: bool = False, transform: Literal["identity", "sqrt"] = "identity"
) -> Statistics:
    """The products of each two counts at a node, over n - 2; as in R, twice that if directed. With `center`, counts
    are taken from their mean, after any `transform`."""
    if nodes.modes:
        raise InputError("nodecovar is for networks of one mode. Use b1sociality or b2sociality.")
    form = Form(np.sqrt if transform == "sqrt" else np.positive, Kind.COVARIANCE, (side.direction(nodes), center))
    return _formed(Statistics([side.term]), form)


@valued_term("undirected")
def nodesqrtcovar(nodes: Nodes, center: bool = True) -> Statistics:
    """The former name of nodecovar with `transform="sqrt"`."""
    return node_covariance(Side("nodecovar", ""), nodes, center, "sqrt")


def _closure(name: str, type_: str) -> None:
    @valued_term(name=name)
    def closing(
        nodes: Nodes, twopath: Strength = "min", combine: Combination = "max", affect: Strength = "min"
    ) -> Statistics:
        """Over ties, `affect` of the count and the strength of the two-paths that close it: `twopath` along each, and
        `combine` across them."""
        settings = (*PARTNER_SIDES[type_], *(Join[each.upper()] for each in (twopath, combine, affect)))
        return _formed(Statistics([f"{name}.{twopath}.{combine}.{affect}"]), Form(np.positive, Kind.CLOSURE, settings))


_closure("transitiveweights", "OTP")
_closure("cyclicalweights", "ITP")


@dataclass(frozen=True)
class _WithForm(Term):
    """A dyad-independent term of binary ties, which its further argument `form` weights by the counts, or does not."""

    def statistics(self, nodes: Nodes, call: Call) -> Statistics:
        others = dict(call.keywords)
        form = value_of(others.pop("form", "sum"))
        if not isinstance(form, str) or form not in _FORMS:
            raise InputError(f'The `form` of \'{self.name}\' is "sum" or "nonzero".')
        binary = super().statistics(nodes, replace(call, keywords=tuple(others.items())))
        stem = {"absdiffcat": "absdiff", "nodemix": "mix"}.get(self.name, self.name)
        told = stem if (stem, form) == ("mix", "sum") else f"{stem}.{form}"
        return _formed(binary.renamed(lambda name: told + name.removeprefix(stem)), _FORMS[form])


for _name, _term in TERMS.items():
    _module = getattr(_term.build, "func", _term.build).__module__
    if (_module == dyadic.__name__ and _name not in _BINARY_ONLY) or _term.build is covariates.edgecov:
        OF_COUNTS[_name] = _WithForm(**{field: getattr(_term, field) for field in Term.__dataclass_fields__})


def _of_pairs(name: str, nodes: Nodes, of_count: Callable[[Floats], np.ndarray]) -> Statistics:
    at_zero = float(of_count(np.zeros(1))[0])
    return replace(_formed(single(name), Form(of_count)), constants={0: nodes.n_pairs * at_zero} if at_zero else {})


def _formed(statistics: Statistics, form: Form) -> Statistics:
    return replace(statistics, forms=dict.fromkeys(range(len(statistics)), form))
