"""Where the likelihood-based estimators start, and which coefficients they may move."""

from dataclasses import dataclass, replace

import numpy as np

from blockfit.arrays import Floats
from blockfit.ergms.local import LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution, regress
from blockfit.ergms.pseudolikelihood.rows import Rows
from blockfit.progress import Progress

FORBIDDING = -50.0
_AT_MINIMUM = "Its observed statistic is 0, the least possible, so its estimate is minus infinity."


@dataclass(frozen=True)
class Start:
    """`independent` is the exact MLE with every dependent coefficient at 0. `observed` is by block, and unscaled."""

    guess: Solution
    independent: Solution
    observed: Floats


def find_start(local: LocalModel, rows: Rows, mple: Solution, progress: Progress) -> Start:
    """An infinite MPLE is an infinite MLE only if dyad-independent terms separate, or a count is at its minimum."""
    observed = local.observed(progress)
    dependent, movable = local.dependent, ~local.offsets & ~mple.collinear
    fixed = np.where(local.offsets, mple.values, 0.0)
    independent = regress(rows, local.names, np.where(dependent, 0.0, fixed), movable & ~dependent, progress)
    at_minimum = movable & dependent & (mple.direction < 0) & (np.abs(observed).sum(axis=0) == 0)[local.statistic_of]
    at_minimum &= ~local.model.sized[local.statistic_of]
    notes = {c: note for c, note in mple.notes.items() if mple.collinear[c]} | independent.notes
    notes |= dict.fromkeys(np.flatnonzero(at_minimum).tolist(), _AT_MINIMUM)
    fixed[at_minimum] = FORBIDDING
    free = independent.free | (movable & dependent & ~at_minimum)

    guess = regress(rows, local.names, fixed, movable & ~at_minimum, progress) if at_minimum.any() else mple
    if (guess.free != free).any() or not guess.notes.keys() <= notes.keys():
        guess = replace(independent, values=np.where(dependent, fixed, independent.values))
    return Start(replace(guess, free=free, collinear=mple.collinear, notes=notes), independent, observed)
