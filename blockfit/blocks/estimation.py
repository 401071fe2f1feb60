"""Fitting a hierarchical ERGM whose blocks are given."""

from dataclasses import dataclass, replace

from blockfit.blocks.between import BETWEEN, PREFIX, fit_between
from blockfit.blocks.hierarchy import SIZE_SLOPE, TINY_BLOCKS, Hierarchy
from blockfit.ergms.estimation import fit_as_written
from blockfit.ergms.estimation.mixed import fit_with_effects
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.fit import Fit
from blockfit.ergms.jackknife import Errors
from blockfit.ergms.options import FitOptions
from blockfit.ergms.results import PartOutcome, joined
from blockfit.inference.coefficients import Coefficient
from blockfit.progress import Live, Progress, Quiet
from blockfit.rng import derive_seed
from blockfit.threads import side_by_side

_JOINT = "The parts share one likelihood, which stands beside them."


@dataclass(frozen=True)
class HierarchicalFit:
    """`whole` has both parts' coefficients. Those between blocks come last, and have their prefix there."""

    whole: PartOutcome
    within: Fit
    between: Fit


def fit_hierarchy(hierarchy: Hierarchy, options: FitOptions, seed: int, progress: Progress) -> HierarchicalFit:
    parts = hierarchy.joint_parts
    where = "in the network" if hierarchy.is_between.any() else "within blocks"

    def fit_jointly() -> PartOutcome:
        live = Live(progress)
        problems = [Estimation(part, options, seed, live, where) for part in parts]
        if options.method == "auto":
            pairs = zip(parts[0].names, problems[0].mple.values.tolist(), strict=True)
            live.values["pseudolikelihood"] = {name: round(value, 4) for name, value in list(pairs)[-20:]}
        if not hierarchy.has_effects:
            return fit_as_written(problems[0])
        fit = fit_with_effects(problems, hierarchy.structure, hierarchy.model.network.ids, hierarchy.membership.labels)
        if hierarchy.has_tiny_blocks:
            fit.warnings.append(f"Node effects were asked for, but {TINY_BLOCKS}. Dependence may be overstated.")
        return fit

    if hierarchy.between is None or len(parts) > 1:
        return _split(hierarchy, fit_jointly())
    apart = Estimation(hierarchy.between, options, derive_seed(seed, "between"), Quiet(progress), BETWEEN)
    within, between = side_by_side(fit_jointly, lambda: fit_between(apart))
    whole = joined([within, replace(between, summary=between.summary.renamed(PREFIX.__add__))])
    return HierarchicalFit(whole, _without_slope(within.summary, hierarchy), between.summary)


def with_errors(fit: HierarchicalFit, hierarchy: Hierarchy, errors: Errors, clause: str) -> HierarchicalFit:
    """The same fit with wider errors, which the clause explains."""
    whole, n_between = fit.whole.with_errors(errors), len(fit.between.coefficients)
    rows = whole.summary.coefficients

    def part(before: Fit, coefficients: list[Coefficient]) -> Fit:
        return before.model_copy(
            update={"coefficients": coefficients, "std_error_method": before.std_error_method + clause}
        )

    within = _without_slope(part(fit.within, rows[: len(rows) - n_between]), hierarchy)
    between = part(fit.between, rows[len(rows) - n_between :]).renamed(lambda name: name.removeprefix(PREFIX))
    return HierarchicalFit(whole, within, between)


def _split(hierarchy: Hierarchy, whole: PartOutcome) -> HierarchicalFit:
    network, codes = hierarchy.model.network, hierarchy.membership.codes
    inside = whole.among(~hierarchy.is_between).summary
    outside = whole.among(hierarchy.is_between).summary.renamed(lambda name: name.removeprefix(PREFIX))
    space = hierarchy.model.space.between(codes).seen(network.ties)
    n_pairs, n_ties = space.n_free(network.n_nodes, network.directed), int(space.is_free(network.ties).sum())
    between = Fit(
        method=outside.method,
        coefficients=outside.coefficients,
        std_error_method=outside.std_error_method,
        log_likelihood_note=_JOINT,
        n_parameters=sum(row.std_error is not None for row in outside.coefficients),
        n_pairs=n_pairs,
        n_ties=n_ties,
    )
    counts = {name: getattr(inside, name) - getattr(between, name) for name in ("n_parameters", "n_pairs", "n_ties")}
    unset = dict.fromkeys(["log_likelihood", "log_likelihood_error", "aic", "bic"])
    within = inside.model_copy(update=counts | unset | {"log_likelihood_note": inside.log_likelihood_note or _JOINT})
    return HierarchicalFit(whole, _without_slope(within, hierarchy), between)


def _without_slope(within: Fit, hierarchy: Hierarchy) -> Fit:
    """The slope belongs to the blocks' effects, and not to the formula."""
    *rows, last = within.coefficients
    if last.term != SIZE_SLOPE or not within.effects:
        return within
    effects = within.effects.model_copy(
        update={"size_slope": last, "typical_size": replace(hierarchy, has_effects=True).typical_size}
    )
    return within.model_copy(update={"coefficients": rows, "effects": effects})
