"""Operators: terms that count other terms in a part of the network, or add them up."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.arguments import Verbatim, as_list, value_of
from blockfit.ergms.expressions import COMPARISONS
from blockfit.ergms.factors import InRange, Level, Match, SourceLevel, Sum, TargetLevel
from blockfit.ergms.histograms import BOTH
from blockfit.ergms.statistics import Feature, Statistics, View, joined, of_each_node, product
from blockfit.ergms.terms.choices import chosen_places
from blockfit.ergms.terms.covariates import PairCovariate, column_of
from blockfit.ergms.terms.definition import Written, term
from blockfit.ergms.terms.nodes import Attribute, Nodes, name_of, with_ends
from blockfit.errors import InputError
from blockfit.formula import Call, Expression, Operation, label_of, spelled
from blockfit.network.graph import EITHER

_RULES = {"max": "weak", "min": "strong"}
_MOST_KINDS = 2000  # of nodes, in a filter that is tabulated


@term(name="F")
def filtered(nodes: Nodes, formula: Written, filter: Written) -> Statistics:
    """The terms, in the ties for which a dyad-independent `filter` is not 0, or passes a comparison:
    `F(~triangle, ~absdiff("grade") <= 1)`."""
    test = _right_side(filter, "F")
    return _seen(nodes, formula, View(_passing(test, nodes)), f"F({label_of(test)})")


@term(name="NodematchFilter")
def among_matches(nodes: Nodes, formula: Written, attrname: Attribute) -> Statistics:
    """The terms, in the ties between nodes of one level."""
    return _seen(nodes, formula, View(nodes.matching(attrname)), f"NodematchFilter({name_of(attrname)})")


@term(name="S")
def subgraph(nodes: Nodes, formula: Written, attrs: Written) -> Statistics:
    """The terms, among some nodes: `S(~edges, ~grade <= 9)`. Two sets, as in `(grade == 7) ~ (grade == 8)`, give the
    two-mode network of the ties from the first to the second."""
    _right_side(attrs, "S", sides=2)
    first, second = (_flagged(attrs.arguments[1 - mode], nodes.of_mode(mode)) for mode in (1, 2))
    name, members = f"S({','.join(map(label_of, attrs.arguments))})", first | second
    if nodes.modes or (first == second).all():
        return _seen(nodes.among(members), formula, View(with_ends(members, 2), of_each_node(members)), name)
    if (first & second).any():
        raise InputError("The two sets of S must be the same, or share no node.")
    across = product(Sum(first, 1, 0), Sum(second, 0, 1))
    if not nodes.directed:
        across = with_ends(first, 1).times(with_ends(second, 1))
    inner = replace(nodes.among(members), directed=False, modes=(first, second))
    return _seen(inner, formula, View(across, of_each_node(members), symmetry=EITHER * nodes.directed), name, True)


@term("directed", name="Symmetrize")
def symmetrized(
    nodes: Nodes, formula: Written, rule: Literal["weak", "strong", "upper", "lower", "max", "min"] = "weak"
) -> Statistics:
    """The terms, in the undirected network with a tie where there is one either way (`weak`), both ways (`strong`),
    from the earlier node (`upper`), or from the later (`lower`)."""
    name, keeps = _RULES.get(rule, rule), None
    if name in ("upper", "lower"):
        order = Sum(np.arange(nodes.network.n_nodes), 1, -1)
        keeps = product(InRange.of(order, "<" if name == "upper" else ">", 0))
    view = View(keeps, symmetry=BOTH if name == "strong" else EITHER)
    return _seen(replace(nodes, directed=False), formula, view, f"Symmetrize({name})", keeps is not None)


@term(name="Sum")
def summed(nodes: Nodes, formulas: Written, label: Any) -> Statistics:
    """The sum of some formulas' statistics, place by place. A left side weights them: with numbers, a matrix, `"sum"`
    or `"mean"`, as in `Sum(list(2 ~ edges, "sum" ~ nodefactor("sex")), "mine")`."""
    listed: Any = formulas.arguments if isinstance(formulas, Call) and formulas.name in ("c", "list") else [formulas]
    parts = [nodes.read(_right_side(each, "Sum", sides=2), nodes) for each in listed]
    matrices = [_weights(each.arguments[:-1], len(part)) for each, part in zip(listed, parts, strict=True)]
    if len({len(matrix) for matrix in matrices}) != 1:
        raise InputError("Each formula of Sum must give the same number of statistics.")
    names, size = label.values if isinstance(label, Verbatim) else as_list(label), len(matrices[0])
    if len(names) not in (1, size) or not all(isinstance(name, str) for name in names):
        raise InputError(f"The `label` of Sum is one name in quotes, or {size} of them.")
    names = names if len(names) == size else [f"{names[0]}{place + 1}" for place in range(size)]
    total = joined(parts).combined(names, np.hstack(matrices), nodes.network.n_nodes)
    return total if isinstance(label, Verbatim) else total.renamed("Sum~".__add__)


def _seen(nodes: Nodes, formula: Expression, view: View, name: str, is_one_way: bool = False) -> Statistics:
    inner = nodes.read(_right_side(formula, name), nodes)
    return inner.seen_in(view, is_one_way).renamed(f"{name}~".__add__)


def _right_side(formula: Expression, operator: str, sides: int = 1) -> Expression:
    if not (isinstance(formula, Call) and formula.name == "~" and len(formula.arguments) <= sides):
        raise InputError(f"{operator} takes a formula such as ~edges, and '{spelled(formula)[:80]}' is none.")
    return formula.arguments[-1]


def _weights(left_side: tuple[Expression, ...], size: int) -> Floats:
    given = value_of(left_side[0]) if left_side else 1.0
    if isinstance(given, str) and given in ("sum", "mean"):
        return np.full((1, size), 1 if given == "sum" else 1 / size)
    if all(isinstance(each, float) for each in as_list(given)) and len(as_list(given)) in (1, size):
        given = np.diag(np.resize(as_list(given), size))
    if not (
        isinstance(given, np.ndarray) and given.dtype == float and given.shape[1] == size and abs(given).max() < 1e50
    ):
        raise InputError(f'A left side in Sum is "sum", "mean", one number, {size} of them, or a matrix as wide.')
    return given


def _flagged(expression: Expression, nodes: Nodes) -> Flags:
    """Nodes are chosen by a condition, or by their places."""
    match expression:
        case float() | Call("c" | "-") | Operation(_, (":",)):
            places = np.flatnonzero(nodes.members)
            return np.isin(
                np.arange(len(nodes.members)), places[chosen_places([""] * len(places), value_of(expression))]
            )
    values = nodes.numbers(Call("~", (expression,)))
    if not np.isin(values, (0, 1)).all():
        raise InputError(f"'{spelled(expression)[:80]}' must be true or false for each node, as in ~grade <= 9.")
    return values == 1


def _passing(test: Expression, nodes: Nodes) -> Feature:
    """1 for the pairs that pass."""
    sign, threshold = "!=", 0.0
    match test:
        case Call("!", (inner,)):
            test, sign = inner, "=="
        case Operation((inner, right), (operator,)) if operator in COMPARISONS:
            test, sign, threshold = inner, operator, value_of(right)
    statistic = nodes.read(test, nodes)
    if len(statistic) != 1 or statistic.counts or statistic.constants or not isinstance(threshold, float):
        raise InputError("The filter of F is a dyad-independent term with one statistic, maybe compared with a number.")
    features = statistic.features
    if nodes.directed != nodes.network.directed and any(feature.is_listed for feature in features):
        raise InputError("A covariate of directed pairs cannot filter undirected ties. Put F outermost.")
    match test:
        case Call("edgecov", (x,), ()) if len(features) > 1:
            return product(PairCovariate.of(nodes, column_of(x)).compared(sign, threshold))
    if len(features) == 1 and len(features[0].factors) == 1 and not features[0].levels:
        return product(InRange.of(features[0].factors[0], sign, threshold))
    if all(isinstance(factor, Level | Match) for feature in features for factor in feature.factors):
        kinds, table = _tabulated(features, nodes)
        return Feature((SourceLevel(kinds), TargetLevel(kinds)), COMPARISONS[sign](table, threshold) - 1)
    if len(features) == 1 and (sign, threshold) == ("!=", 0):
        nonzero = [f if isinstance(f, Level | InRange) else InRange.of(f, "!=", 0) for f in features[0].factors]
        return Feature(tuple(nonzero), features[0].columns)
    raise InputError(f"'{spelled(test)[:80]}' is too involved for a filter. Use one F inside another, or edgecov.")


def _tabulated(features: list[Feature], nodes: Nodes) -> tuple[Ints, Floats]:
    """Kinds of nodes, and the sum of features of levels and matches for each two kinds."""
    values = [nodes.members, *(factor.values for feature in features for factor in feature.factors)]
    _, examples, kinds = np.unique(np.column_stack(values), axis=0, return_index=True, return_inverse=True)
    if len(examples) > _MOST_KINDS:
        raise InputError(f"The filter tells {len(examples):,} kinds of nodes apart; the limit is {_MOST_KINDS:,}.")
    table = np.zeros((len(examples),) * 2)
    for feature in features:
        codes = [
            level.values[examples[:, None] if isinstance(level, SourceLevel) else examples] for level in feature.levels
        ]
        counts = np.pad(feature.columns + 1, (0, 1))[tuple(codes)] > 0 if codes else np.True_
        for own in (match.values[examples] for match in feature.matches):
            counts = counts & (own[:, None] == own) & (own >= 0)
        table += counts
    return kinds.ravel(), table
