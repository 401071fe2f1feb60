"""Where the likelihood-based estimators start, and which coefficients they may move."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blockfit.arrays import Flags, Floats
from blockfit.ergms.local import LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution, evaluate
from blockfit.ergms.pseudolikelihood.rows import Rows
from blockfit.inference.algebra import dense
from blockfit.progress import Progress

Regress = Callable[[Rows, list[str], Floats, Flags, Progress], Solution]

FORBIDDING = -50.0
_AT_MINIMUM = "Its observed statistic is 0, the least possible, so its estimate is minus infinity."


@dataclass(frozen=True)
class Start:
    """`independent` is the exact MLE with every dependent coefficient at 0. `observed` is by block, and unscaled.
    It and the pseudolikelihood's `rows` are at the decays of the `guess`."""

    local: LocalModel
    rows: Rows
    guess: Solution
    independent: Solution
    observed: Floats

    @cached_property
    def information(self) -> Floats:
        """The pseudolikelihood's."""
        return dense(evaluate(self.rows, self.local.parameters.linear(self.guess.values)).information)

    def observed_at(self, values: Floats, progress: Progress) -> Floats:
        decays = self.local.parameters.decays
        unmoved = (values[decays] == self.guess.values[decays]).all()
        return self.observed if unmoved else self.local.tangent(values).observed(progress)


def find_start(
    local: LocalModel, first: Floats, rows: Rows, mple: Solution, regress: Regress, progress: Progress
) -> Start:
    """`first` holds the offsets and the decays, at which `rows` and `mple` are.

    An infinite MPLE is an infinite MLE only if dyad-independent terms separate, or a count is at its minimum.
    """
    observed, parameters = local.tangent(first).observed(progress), local.parameters
    if local.model.targets is not None:
        independent = replace(mple, values=mple.values * ~local.dependent)
        # Only a chain that starts with a positive coefficient proposes to close triangles.
        guess = replace(mple, values=mple.values + 1e-3 * (mple.free & local.dependent))
        return Start(local, rows, guess, independent, observed)
    dependent, movable = local.dependent, ~local.offsets & ~mple.collinear
    movable[parameters.decays] = False
    fixed = parameters.linear(first)
    independent = regress(rows, local.names, np.where(dependent, 0.0, fixed), movable & ~dependent, progress)
    is_zero = (np.abs(observed).sum(axis=0) == 0) & ~local.model.sized
    at_minimum = movable & dependent & (mple.direction < 0) & is_zero[parameters.statistic_of]
    notes = {c: note for c, note in mple.notes.items() if mple.collinear[c]} | independent.notes
    notes |= dict.fromkeys(np.flatnonzero(at_minimum).tolist(), _AT_MINIMUM)
    fixed[at_minimum] = FORBIDDING
    free = independent.free | (movable & dependent & ~at_minimum)

    guess = regress(rows, local.names, fixed, movable & ~at_minimum, progress) if at_minimum.any() else mple
    values = guess.values.copy()
    if (guess.free != free).any() or not guess.notes.keys() <= notes.keys():
        values = np.where(dependent, fixed, independent.values)
    values[parameters.decays] = first[parameters.decays]
    free[parameters.decays] = free[parameters.decays - 1] & ~local.offsets[parameters.decays]
    return Start(
        local,
        rows,
        replace(guess, values=values, free=free, collinear=mple.collinear, notes=notes),
        independent,
        observed,
    )
