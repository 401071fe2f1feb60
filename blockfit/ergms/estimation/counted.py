"""Maximum likelihood for counts: exactly where they are independent, and else by the usual search, from there."""

from dataclasses import dataclass, replace

import numpy as np

from blockfit.arrays import Floats
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.estimation.simulated import maximum_of, with_log_likelihood
from blockfit.ergms.jackknife import Errors
from blockfit.ergms.likelihood.monte_carlo import Likelihood
from blockfit.ergms.likelihood.start import Start
from blockfit.ergms.model import Model
from blockfit.ergms.options import FitOptions
from blockfit.ergms.pseudolikelihood.design import build_design
from blockfit.ergms.pseudolikelihood.rows import Rows, stack
from blockfit.ergms.results import INFORMATION, Finding
from blockfit.ergms.valued.chain import CountSampler
from blockfit.ergms.valued.independent import IndependentCounts
from blockfit.errors import InputError

_GUESSED_SHARE = 0.1  # of its ties, that tell of a dependent term


@dataclass(frozen=True)
class _CountStart(Start):
    """Its `rows` only say how bold a step is."""

    rough_information: Floats

    @property
    def information(self) -> Floats:
        return self.rough_information


def check_counted(model: Model, options: FitOptions) -> None:
    if options.node_effects or options.taper:
        raise InputError("Counts are fitted without `node_effects` and `taper`. For unequal degrees, use nodecovar.")
    if model.targets is not None:
        raise InputError("A model of counts cannot be fitted to `target_stats`.")
    if options.estimator != "mle" and model.statistics.dependent.any():
        raise InputError(f"Method '{options.method}' cannot fit dependent counts. Use method 'mle'.")


def by_counts(problem: Estimation) -> Finding:
    local, progress, dependent = problem.local, problem.progress, problem.local.dependent
    assert local.model.space.reference
    reference, observed = local.model.space.reference, local.observed(progress)
    pairs = local.with_ties([np.ascontiguousarray(block.ties[:, :2]) for block in local.blocks])
    design, totals = build_design(pairs, problem.seed, progress), local.parameters.total(observed)
    top = reference.top(max((int(block.ties[:, 2].max(initial=0)) for block in local.blocks), default=0))
    counts = IndependentCounts(local, reference, design.rows, totals, top, progress)
    progress.report("likelihood", 0)
    independent, information = counts.fit(problem.first * ~dependent, problem.movable & ~dependent)
    warnings = design.shortcut.warnings(design.rows, problem.where)
    if not dependent.any() or not local.n_ties:
        independent.notes |= dict.fromkeys(np.flatnonzero(dependent).tolist(), "There are no ties to estimate it from.")
        errors = Errors.normal(independent.covariance, INFORMATION)
        return Finding("mle", independent, errors, (independent.log_likelihood, 0), warnings=warnings)

    sizes = np.maximum(np.abs(totals) / counts.counts.sum(), 0.3) * dependent
    alone, width = np.flatnonzero(dependent).astype(np.int32), max(design.rows.columns.shape[1], 1)
    own = Rows(
        np.repeat(alone[:, None], width, 1), np.repeat(sizes[alone, None] / width, width, 1), np.zeros((len(alone), 3))
    )
    values, free = (
        np.where(dependent, problem.first, independent.values),
        independent.free | problem.movable & dependent,
    )
    information += np.diag(_GUESSED_SHARE * local.n_ties * sizes**2)
    rows = stack([counts.scaled_rows, own]) if design.rows.columns.size else own
    start = _CountStart(local, rows, replace(independent, values=values, free=free), independent, observed, information)
    problem = replace(problem, options=problem.options.model_copy(update={"taper": False}))
    equations = Likelihood(start, problem.seed, progress, CountSampler)
    root, finding = maximum_of(equations, problem)
    equations.check_exists(root)
    return with_log_likelihood(replace(finding, warnings=finding.warnings + warnings), equations, root, problem)
