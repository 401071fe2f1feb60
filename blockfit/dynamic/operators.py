"""The operators of a temporal formula, and the parts that they make. Each part is an ERGM on one network.

`Form` counts its terms in the union of two waves, `Persist` in their intersection, `Diss` likewise with the sign
reversed, `Change` in the pairs that differ, and `Cross` in the later wave, where terms without an operator count too.
"""

from dataclasses import replace

import numpy as np

from blockfit.ergms.factors import InRange
from blockfit.ergms.model import Missing, Model, build_model
from blockfit.ergms.statistics import Statistics, View, joined, product
from blockfit.errors import InputError, listing
from blockfit.formula import Call, Expression, Operation
from blockfit.network.network import Network

FORM, PERSIST, DISS, CHANGE, CROSS, UNSEPARATED = "Form", "Persist", "Diss", "Change", "Cross", ""
_OPERATORS = FORM, PERSIST, DISS, CHANGE, CROSS

# What a pair's tie in a part's network adds to that in an operator's: if the earlier wave lacks the tie, and if not.
_SLOPES = {
    FORM: {FORM: (1, 1)},
    PERSIST: {PERSIST: (1, 1), DISS: (-1, -1)},
    CHANGE: {FORM: (1, 0), PERSIST: (0, -1), DISS: (0, 1), CHANGE: (1, 1), CROSS: (1, -1), UNSEPARATED: (1, -1)},
    UNSEPARATED: {FORM: (1, 0), PERSIST: (0, 1), DISS: (0, -1), CHANGE: (1, -1), CROSS: (1, 1), UNSEPARATED: (1, 1)},
}

Terms = list[tuple[str, Operation]]  # each with its operator


def split(formula: Expression) -> Terms:
    is_sum = isinstance(formula, Operation) and set(formula.operators) == {"+"}
    found: dict[str, list[Expression]] = {}
    for term in formula.operands if is_sum and isinstance(formula, Operation) else [formula]:
        match term:
            case Call(operator, (Call("~", (terms,)),), ()) if operator in _OPERATORS:
                found.setdefault(operator, []).append(terms)
            case Call(operator) if operator in _OPERATORS:
                raise InputError(f"{operator} takes one formula and nothing else, as in {operator}(~edges + mutual).")
            case _:
                found.setdefault(UNSEPARATED, []).append(term)
    if found.keys() <= {FORM} or found.keys() <= {PERSIST, DISS}:
        raise InputError(
            "A separable formula has both parts, as in Form(~edges + mutual) + Persist(~edges): one alone would leave "
            "the other pairs to the toss of a coin."
        )
    return [(operator, Operation(tuple(terms), ("+",) * (len(terms) - 1))) for operator, terms in found.items()]


def is_separable(terms: Terms) -> bool:
    return all(operator in (FORM, PERSIST, DISS) for operator, _ in terms)


def build_parts(terms: Terms, nodes: Network, missing: Missing) -> dict[str, Model]:
    """Unless they are separable, the `nodes` must have the earlier wave in their table of pairs."""
    models = {operator: build_model(nodes, own, missing) for operator, own in terms}
    whole = CHANGE if CHANGE in models and (len(models) == 1 or models[CHANGE].statistics.counts) else UNSEPARATED
    parts = {}
    for part in (FORM, PERSIST) if is_separable(terms) else (whole,):
        own = {operator: model for operator, model in models.items() if operator in _SLOPES[part]}
        parts[part] = replace(
            next(iter(own.values())),
            statistics=joined(_counted_in(part, operator, model) for operator, model in own.items()),
            roles=[role for model in own.values() for role in model.roles],
            warnings=[warning for model in own.values() for warning in model.warnings],
        )
    return parts


def _counted_in(part: str, operator: str, model: Model) -> Statistics:
    """An operator's statistics, up to constants, as statistics of the part's network."""
    statistics, (if_untied, if_tied), n_nodes = model.statistics, _SLOPES[part][operator], model.network.n_nodes
    names = [f"{operator}~{name}" if operator else name for name in statistics.names]
    if if_untied != if_tied:
        earlier = build_model(model.network, "edges + stability").statistics
        if part == UNSEPARATED and not if_untied:
            (kept,) = (feature.factors[0] for feature in earlier.features if feature.is_listed)
            statistics = replace(statistics, constants={}).seen_in(View(product(InRange.of(kept, ">", 0))))
        elif statistics.counts:
            dependent = listing(np.array(names)[statistics.dependent])
            raise InputError(
                f"In this formula {dependent} cannot depend on other ties. Dependent terms may stand in Form, Persist "
                "and Diss if there is no other; or in Cross, Persist and Diss; or in Change alone."
            )
        else:
            weights = np.array([[if_tied + if_untied, if_tied - if_untied]]) / 2
            return replace(statistics.times(earlier.combined([""], weights, n_nodes)), names=names)
    if if_tied < 0:
        return statistics.combined(names, -np.eye(len(names)), n_nodes)
    return replace(statistics, names=names)
