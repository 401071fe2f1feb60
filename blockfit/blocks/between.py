"""The part of a hierarchical ERGM between blocks, where ties are independent."""

from dataclasses import replace

import numpy as np

from blockfit.ergms.estimation import check_offsets
from blockfit.ergms.estimation.counted import by_counts
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.estimation.pseudo import independent_finding
from blockfit.ergms.model import Model, Role
from blockfit.ergms.parameters import BlockTerms, block_specific
from blockfit.ergms.results import PartOutcome, report
from blockfit.ergms.statistics import Statistics, single
from blockfit.ergms.terms.dyadic import mixing
from blockfit.network.levels import Levels

BETWEEN = "between blocks"
PREFIX = "between."  # of its coefficients' names, where they stand beside those within blocks


def between_model(model: Model, membership: Levels, block_terms: BlockTerms) -> Model:
    """The formula's dyad-independent terms outside N(); `edges` is added if only N() has it, or if there are none."""
    formula, space = model.statistics, model.space.between(membership.codes)
    kept = ~formula.dependent & ~model.sized
    intercepts = np.isin(np.arange(len(formula)), [each.columns for each in formula.features if not each.factors])
    adds_edges = not (intercepts & kept).any() and (intercepts.any() or not kept.any())
    added = single("edges") if adds_edges else Statistics()

    specific = block_specific(model, block_terms)
    if specific.any():
        pairs = mixing("block", Levels(space.groups, membership.labels), model.network.directed)
        pairs = pairs.select(~np.isin(np.arange(len(pairs)), np.diag(pairs.features[0].columns)))
        for column in np.flatnonzero(specific).tolist():
            term = formula.select(np.arange(len(formula)) == column)
            added += pairs if term.names == ["edges"] else pairs.times(term)
    shared = kept & ~specific
    roles = [Role()] * len(added) + [role for role, is_shared in zip(model.roles, shared, strict=True) if is_shared]
    return Model(model.network, added + formula.select(shared), roles, space=space)


def fit_between(problem: Estimation) -> PartOutcome:
    """Exactly, without effects."""
    local, (pairs, ties) = problem.local, problem.local.n_free
    check_offsets(local, problem.progress)
    estimator = by_counts if local.model.space.reference else independent_finding
    finding, whole_part = replace(estimator(problem), method="mle"), None
    if not pairs:
        whole_part = "There is only one block, so there are no pairs between blocks."
    elif not ties and not local.offsets.all():
        whole_part = "There are no ties between blocks, so the fitted probability of one is 0."
    if whole_part:
        finding.solution.notes = dict.fromkeys(np.flatnonzero(~local.offsets).tolist(), whole_part)
    outcome = report([local], finding, BETWEEN)
    outcome.summary.check_note = None
    outcome.warnings = [whole_part] if whole_part else outcome.warnings
    if estimator is independent_finding:
        outcome.warnings += problem.design.shortcut.warnings(problem.design.rows, BETWEEN)
    return outcome
