"""The rules for estimating decays, which every estimator follows."""

from collections.abc import Callable

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.local import LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution
from blockfit.errors import BlockfitError

LEAST_DECAY, MOST_DECAY = 0.0, 6.0
BOLD_STEP = 0.3
_SAFE_STARTS = 0.2, 1.0  # beyond these, the weights say little about which way the decay should go
_MOST_ERROR = 1.5
_MOST_ROUNDS = 200


def first_values(local: LocalModel) -> Floats:
    """The offsets' coefficients, with a start for each decay that is to be estimated."""
    values, decays = local.model.offset_values[local.parameters.statistic_of], local.parameters.decays
    starts = np.clip(list(local.model.statistics.decays.values()), *_SAFE_STARTS)
    values[decays] = np.where(local.offsets[decays], values[decays], starts)
    return values


def identified(decays: Ints, covariance: Floats, free: Flags) -> Flags:
    """The free coefficients, less the decays about which the data say next to nothing."""
    kept = free.copy()
    kept[decays] &= free[decays - 1] & (np.diag(covariance)[decays] < _MOST_ERROR**2)
    return kept


def bounded(decays: Ints, target: Floats, covariance: Floats) -> Floats:
    """The nearest point, in standard errors, at which the decays are within their bounds."""
    beyond = decays[
        ((target[decays] < LEAST_DECAY) | (target[decays] > MOST_DECAY)) & (np.diag(covariance)[decays] > 0)
    ]
    limits = target[beyond].clip(LEAST_DECAY, MOST_DECAY)
    nearest = target - covariance[:, beyond] @ np.linalg.solve(
        covariance[np.ix_(beyond, beyond)], target[beyond] - limits
    )
    nearest[beyond] = limits
    return nearest


def inside_bounds(decays: Ints, values: Floats, free: Flags) -> Flags:
    kept = free.copy()
    kept[decays] &= (values[decays] > LEAST_DECAY + 1e-9) & (values[decays] < MOST_DECAY - 1e-9)
    return kept


def held_notes(decays: Ints, values: Floats, free: Flags, offsets: Flags) -> dict[int, str]:
    """Why each decay that is not free has no estimate."""
    notes = {}
    for decay in decays[~free[decays] & ~offsets[decays]].tolist():
        cause = "The data do not identify it: the term has little effect, or few counts lie where decays differ"
        if not LEAST_DECAY + 1e-9 < values[decay] < MOST_DECAY - 1e-9:
            cause = f"The likelihood is highest at the end of its range, from {LEAST_DECAY:g} to {MOST_DECAY:g}"
        notes[decay] = f"{cause}. It is held at {values[decay]:.2f}, and the other errors are conditional on that."
    return notes


def fit_by_tangents(
    local: LocalModel, fit_linear: Callable[[LocalModel, Flags], Solution]
) -> tuple[Floats, Solution, dict[int, str]]:
    """Gauss-Newton steps: on the tangent model, a decay's coefficient is its step times that of its term.

    Returns all the values; the last solution, in which the decays' coefficients are about 0; and notes on held decays.
    """
    decays, values, free = local.parameters.decays, first_values(local), ~local.offsets
    last_steps, damping = np.zeros(len(decays)), 1.0
    for _ in range(_MOST_ROUNDS):
        solution = fit_linear(local.tangent(values), free)
        found = solution.values.copy()
        found[decays] = values[decays]
        if not free[decays].any():
            break
        slopes = local.parameters.slopes(found) + 1e-300
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            steps = np.where(free[decays], solution.values[decays] / slopes[decays], 0)
            kept = identified(
                decays, solution.covariance / np.outer(slopes, slopes), np.isin(range(len(free)), solution.reported)
            )
        kept = inside_bounds(decays, values + 1e-6 * np.bincount(decays, np.sign(steps), len(free)), kept)
        if (free[decays] & ~kept[decays]).any():
            free[decays] &= kept[decays]
        elif np.abs(steps).max() < 1e-7:
            break
        else:
            damping, last_steps = damping * (0.7 if steps @ last_steps < 0 else 1), steps
            moved = values[decays] + damping * steps.clip(-BOLD_STEP, BOLD_STEP)
            values[decays] = np.where(free[decays], moved.clip(LEAST_DECAY, MOST_DECAY), values[decays])
    else:
        raise BlockfitError("The decays did not converge. Fix one of them with fixed=TRUE.")
    return found, solution, held_notes(decays, found, free, local.offsets)
