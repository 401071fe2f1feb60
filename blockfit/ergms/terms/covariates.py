"""Terms of the network's table of pairs, to which a temporal model adds the wave before."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.arrays import Floats
from blockfit.ergms.expressions import evaluate
from blockfit.ergms.factors import InRange, PairValue, Sum
from blockfit.ergms.histograms import BOTH
from blockfit.ergms.statistics import Statistics, View, product, single
from blockfit.ergms.terms.definition import Written, term
from blockfit.ergms.terms.dyadic import dyadic_term
from blockfit.ergms.terms.nodes import Nodes
from blockfit.errors import InputError, suggestion
from blockfit.formula import Call, Expression, Name, Operation, spelled

KEPT_TWICE, RETURNED = "(kept, twice)", "(returned)"  # columns that a temporal model adds to the table of pairs
NEXT_WAVE = "(next wave)"  # and an attribute: the number of the wave that the node is on its way to

_MEMORIES = {"autoregression": (0.5, 0), "stability": (1, -1), "innovation": (-0.5, 1), "loss": (-0.5, 0)}


@dataclass(frozen=True)
class PairCovariate:
    """An expression on the table's columns: `elsewhere` at every pair, plus what is `listed`, which adds to `total`."""

    listed: PairValue
    elsewhere: float
    total: float

    @classmethod
    def of(cls, nodes: Nodes, expression: Expression) -> "PairCovariate":
        network = nodes.network
        if network.pairs is None:
            raise InputError(
                f"'{spelled(expression)[:80]}' needs a table of pairs, and this network has none. Upload one as the "
                "file `pairs`, or add another network as one."
            )
        is_complete = len(network.pairs) >= network.n_pairs

        def values(table: pl.DataFrame) -> Floats:
            def column(name: str) -> pl.Series:
                if name not in (known := table.columns[2:]):
                    raise InputError(f"The table of pairs has no column '{name}'. {suggestion(name, known)}")
                return table[name]

            table = table.select("source", "target", pl.exclude("source", "target"))
            found = evaluate(expression, column, is_complete).cast(pl.Float64, strict=False).to_numpy()
            return np.broadcast_to(found, len(table))

        elsewhere = 0.0 if is_complete else float(values(network.pairs.clear(1).fill_null(0))[0])
        if not (np.abs(np.append(given := values(network.pairs), elsewhere)) < 1e50).all():
            raise InputError(
                f"'{spelled(expression)[:80]}' is undefined or infinite for some pairs. A pair that the table lacks "
                "has 0, so write log(x + 1), for example, and not log(x)."
            )
        listed = given - elsewhere
        limit = max(np.abs(listed).max(initial=0), 2)
        factor = PairValue(np.arange(network.n_nodes), lambda table: values(table) - elsewhere, limit)
        return cls(factor, elsewhere, float(listed.sum()) + elsewhere * network.n_pairs)

    def statistic(self, name: str, nodes: Nodes) -> Statistics:
        rest = [product(nodes.constant(self.elsewhere))] if self.elsewhere else []
        return Statistics([name], [product(self.listed), *rest])

    def compared(self, sign: str, threshold: float) -> InRange:
        return InRange.of(self.listed, sign, threshold - self.elsewhere)


def column_of(x: Expression) -> Expression:
    """R also finds a covariate by a name in quotes, or as an attribute of the network."""
    match x:
        case str(name) | Operation((_, str(name)), ("%n%",)) | Call("get.network.attribute", (_, str(name))):
            return Name(name)
    return x


def _named(term: str, nodes: Nodes, x: Expression, attrname: str | None) -> tuple[str, PairCovariate]:
    """With an `attrname`, R takes a network's weights; of a matrix, it only names the coefficient."""
    x, columns = column_of(x), [] if nodes.network.pairs is None else nodes.network.pairs.columns
    source = next((Name(name) for name in (f"{x}.{attrname}", attrname) if name and name in columns), x)
    return f"{term}.{attrname or spelled(x, spaced=True)}", PairCovariate.of(nodes, source)


@dyadic_term()
def edgecov(nodes: Nodes, x: Written, attrname: str | None = None) -> Statistics:
    """The sum over ties of a column of the network's table of pairs, or of an expression on its columns. A pair that
    the table lacks has 0 in each."""
    name, covariate = _named("edgecov", nodes, x, attrname)
    return covariate.statistic(name, nodes)


@dyadic_term()
def hamming(nodes: Nodes, x: Written, cov: Written = None, attrname: str | None = None) -> Statistics:
    """The pairs that are tied here or in `x`, but not in both; each weighted by `cov`, if that is given."""
    name, weight = f"hamming.{spelled(column_of(x), spaced=True)}", 1.0 if cov is None else column_of(cov)
    tied = Operation((column_of(x), 0.0), ("!=",))
    change = Operation((weight, Operation((1.0, tied, tied), ("-", "-"))), ("*",))
    name += "" if cov is None else f".wt.{attrname or spelled(weight, spaced=True)}"
    statistic = PairCovariate.of(nodes, change).statistic(name, nodes)
    return replace(statistic, constants={0: PairCovariate.of(nodes, Operation((weight, tied), ("*",))).total})


@term()
def dyadcov(nodes: Nodes, x: Written, attrname: str | None = None) -> Statistics:
    """If undirected, edgecov. Else three sums of the covariate's upper triangle: over mutual pairs, over pairs tied
    only from the later node to the earlier (R's `utri`), and over those tied only the other way."""
    name, covariate = _named("dyadcov", nodes, x, attrname)
    upper = covariate.statistic(name, nodes)
    if not nodes.directed:
        return upper
    order, lower = Sum(np.arange(nodes.network.n_nodes), 1, -1), [each.reversed() for each in upper.features]
    parts = upper.seen_in(View(symmetry=BOTH))
    for features, sign in ((lower, ">"), (upper.features, "<")):
        parts += Statistics([name], features).seen_in(View(product(InRange.of(order, sign, 0))))
    names = [f"{name}.{state}" for state in ("mutual", "utri", "ltri")]
    return parts.combined(names, np.array([[1, 0, 0], [-1, 1, 0], [-1, 0, 1]]), nodes.network.n_nodes)


@dyadic_term()
def stability(nodes: Nodes) -> Statistics:
    """In an unseparated `tergm`: ties kept less ties formed; up to a constant, the pairs that stay as they were."""
    return memory(nodes).renamed(lambda _: "stability")


@dyadic_term()
def memory(
    nodes: Nodes,
    type: Literal["autoregression", "stability", "innovation", "loss"] = "stability",
    lag: Annotated[int, Field(ge=1, le=1)] = 1,
) -> Statistics:
    """As in btergm, in an unseparated `tergm`: `stability`; the ties kept (`autoregression`); those formed
    (`innovation`); or, up to a constant, those lost."""
    _check_last_wave(nodes, KEPT_TWICE)
    slope, intercept = map(float, _MEMORIES[type])
    covariate = Operation((Operation((slope, Name(KEPT_TWICE)), ("*",)), intercept), ("+",))
    return PairCovariate.of(nodes, covariate).statistic("edgecov.memory[[i]]", nodes)


@dyadic_term("directed")
def delrecip(nodes: Nodes) -> Statistics:
    """In an unseparated `tergm`: ties i -> j that return a tie j -> i of the wave before."""
    _check_last_wave(nodes, RETURNED)
    return PairCovariate.of(nodes, Name(RETURNED)).statistic("delrecip", nodes)


@dyadic_term()
def timecov(
    nodes: Nodes, x: Written = None, minimum: float = 1, maximum: float = math.inf, transform: Written = None
) -> Statistics:
    """As in btergm, in a `tergm`: the ties, or edgecov of `x`, times the later wave's number t; or times a `transform`
    such as `function(t) t^2`. It is 0 unless t is from `minimum` to `maximum`."""
    if NEXT_WAVE not in nodes.network.attributes:
        raise InputError("timecov needs waves: use it in a tergm.")
    times = nodes.network.attributes[NEXT_WAVE]
    match transform:
        case Call("function", (Name(variable), body)):
            trend = replace(nodes, network=replace(nodes.network, attributes={variable: times})).numbers(
                Call("~", (body,))
            )
        case None:
            trend = nodes.numbers(NEXT_WAVE)
        case _:
            raise InputError("The `transform` of timecov is a function of the wave's number, as in function(t) t^2.")
    trend = trend * times.is_between(minimum, maximum).to_numpy()
    each = single("") if x in (None, Name("NULL")) else edgecov(nodes, x)
    return each.times(single("", Sum(trend, 0.5, 0.5))).renamed(lambda _: f"edgecov.timecov{next(nodes.serial)}[[i]]")


def _check_last_wave(nodes: Nodes, column: str) -> None:
    if nodes.network.pairs is None or column not in nodes.network.pairs:
        raise InputError(
            "stability, memory and delrecip need the wave before: use them in a tergm, outside Form and Persist."
        )
