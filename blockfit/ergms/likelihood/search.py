"""The course of a maximum-likelihood fit.

The chains start at the data, under a taper that keeps them there while the first steps mend a poor start. Unless it was
asked for, the taper fades as the steps grow shorter. A fit that may choose puts it back if the plain model proves
unstable.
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
        try:
            if not progress.restore(_PLAIN):
                point = _approach(equations, point, "first steps", progress, fades=True)
            equations.taper_share, equations.is_wary = 0.0, may_taper
            patience = {"patience": _PATIENCE_WITH_A_REMEDY} if may_taper else {}
            return approximate(equations, point, tolerance, _PLAIN, progress, **patience), ""
        except DegeneracyError as error:
            if not may_taper:
                raise
            point, symptom = equations.point if len(equations.point) else point, error.symptom
    equations.taper_share, equations.is_wary, equations.symptom = 1.0, False, symptom
    if not resumed:
        point = _approach(equations, point, "first steps, tapered", progress, fades=False)
    return approximate(equations, point, tolerance, _TAPERED, progress), symptom


def _approach(equations: ChainEquations, start: Floats, stage: str, progress: Progress, *, fades: bool) -> Floats:
    equations.decays_move, points = False, []
    for point, boldness in approach(equations, start, _MOST_APPROACHES, stage, progress):
        points.append(point)
        equations.taper_share = min(boldness**2, equations.taper_share) if fades else 1
    equations.decays_move = True
    return points[-1]
