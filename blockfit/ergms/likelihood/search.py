"""The course of a maximum-likelihood fit.

The chains start at the data, under a taper that keeps them there while the first steps mend a poor start. Unless it was
asked for, the taper then comes off. A fit that may choose puts it back if the plain model proves unstable.
"""

from blockfit.arrays import Floats
from blockfit.ergms.likelihood.equations import ChainEquations
from blockfit.errors import DegeneracyError
from blockfit.inference.approximation import Root, approach, approximate
from blockfit.progress import Progress

_PLAIN, _TAPERED = "maximum likelihood", "maximum likelihood, tapered"
_MOST_APPROACHES = 14
_PATIENCE_WITH_A_REMEDY = 3


def find_maximum(equations: ChainEquations, tolerance: float, may_taper: bool, progress: Progress) -> tuple[Root, str]:
    """The maximum; and, if the fit chose to taper, what went wrong without."""
    point, symptom = equations.first_point(), ""
    if resumed := progress.restore(_TAPERED):
        symptom = str(resumed["state.symptom"])
    elif not equations.starts[0].local.parameters.taper:
        if not progress.restore(_PLAIN):
            point = _approach(equations, point, "first steps", progress)
        try:
            equations.taper_share, equations.is_wary = 0.0, may_taper
            patience = {"patience": _PATIENCE_WITH_A_REMEDY} if may_taper else {}
            return approximate(equations, point, tolerance, _PLAIN, progress, **patience), ""
        except DegeneracyError as error:
            if not may_taper:
                raise
            point, symptom = equations.point, error.symptom
    equations.taper_share, equations.is_wary, equations.symptom = 1.0, False, symptom
    if not resumed:
        point = _approach(equations, point, "first steps, tapered", progress)
    return approximate(equations, point, tolerance, _TAPERED, progress), symptom


def _approach(equations: ChainEquations, point: Floats, stage: str, progress: Progress) -> Floats:
    equations.decays_move = False
    point = approach(equations, point, _MOST_APPROACHES, stage, progress)
    equations.decays_move = True
    return point
