"""What the method `auto` fits, and why."""

from dataclasses import replace

from blockfit.blocks.estimation import HierarchicalFit, fit_hierarchy
from blockfit.blocks.hierarchy import TINY_BLOCKS, Hierarchy
from blockfit.ergms.effects.likelihood import MOST_COEFFICIENTS
from blockfit.ergms.options import FitOptions
from blockfit.errors import BlockfitError, DegeneracyError, InputError
from blockfit.progress import Named, Progress

_TIGHT_SPREAD = 1.0
_AS_WRITTEN = "Maximum likelihood without node effects"


def fit_automatically(
    hierarchy: Hierarchy, options: FitOptions, seed: int, progress: Progress
) -> tuple[HierarchicalFit, str]:
    """The fit, and a sentence on what it is."""
    obstacle = _why_no_effects(replace(hierarchy, has_effects=True), options)
    chosen = options.model_copy(update={"node_effects": not obstacle})
    reason = (
        f"{_AS_WRITTEN}, because {obstacle}."
        if obstacle
        else (
            "Maximum likelihood with random effects of nodes and blocks, integrated out, so that unequal degrees and "
            "densities are not taken for dependence."
        )
    )
    try:
        fit = _fit_stably(replace(hierarchy, has_effects=not obstacle), chosen, seed, progress)
    except BlockfitError as error:
        space = hierarchy.model.space  # in which the pseudolikelihood may be no estimator
        if (
            isinstance(error, InputError)
            or options.node_effects
            or options.taper is not None
            or space.unobserved
            or space.bounds
            or space.reference
        ):
            raise
        plain = options.model_copy(update={"method": "mple", "node_effects": False})
        fit = fit_hierarchy(hierarchy, plain, seed, Named(progress, "instead"))
        reason = f"Maximum pseudolikelihood without node effects, because maximum likelihood failed. {error}"
        fit.whole.warnings.insert(0, reason)
    return fit, f"{reason} {fit.within.taper}" if fit.within.taper else reason


def _fit_stably(hierarchy: Hierarchy, options: FitOptions, seed: int, progress: Progress) -> HierarchicalFit:
    """The fit tapers an unstable model by itself, but at the usual spread one may still hop between modes."""
    try:
        return fit_hierarchy(hierarchy, options, seed, progress)
    except DegeneracyError:
        if options.taper is not None:
            raise
    return fit_hierarchy(hierarchy, options.model_copy(update={"taper": _TIGHT_SPREAD}), seed, Named(progress, "tight"))


def _why_no_effects(hierarchy: Hierarchy, options: FitOptions) -> str:
    model, (pairs, ties) = hierarchy.model, hierarchy.inside.n_free
    if options.node_effects is False:
        return "they were refused"
    if model.space.reference:
        return "the ties are counts"
    if not 0 < ties < pairs:
        return "no pair within a block is tied, or every one is"
    if options.node_effects:
        return ""
    if model.space.keeps_ties:
        return "the constraints fix the degrees or the number of ties"
    if terms := [name for name, role in zip(model.statistics.names, model.roles, strict=True) if role.models_degrees]:
        return f"the term '{terms[0]}' already models the degrees"
    if hierarchy.has_tiny_blocks:
        return TINY_BLOCKS
    if sum(len(part.names) for part in hierarchy.joint_parts) > MOST_COEFFICIENTS:
        return f"they can be fitted beside at most {MOST_COEFFICIENTS} coefficients"
    return ""
