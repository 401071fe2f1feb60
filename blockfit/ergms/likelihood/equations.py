"""What the simulated estimators' equations have in common: their coefficients' scales, bounds and trust region."""

from abc import abstractmethod
from itertools import pairwise

import numpy as np

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms import decays
from blockfit.ergms.jackknife import Errors
from blockfit.ergms.likelihood.ensemble import MOVES_A_TIE
from blockfit.ergms.likelihood.start import Start
from blockfit.ergms.local import LocalModel
from blockfit.ergms.parameters import USUAL_SPREAD
from blockfit.ergms.pseudolikelihood.regression import Solution, reach
from blockfit.ergms.sampler.degeneracy import MISFIT, NEVER_SETTLES, check_drift, check_stable, degeneracy
from blockfit.ergms.sampler.settling import MOST_MOVES_A_TIE
from blockfit.ergms.sampler.walk import TIE_COUNT
from blockfit.errors import BlockfitError
from blockfit.inference.algebra import inverse
from blockfit.inference.approximation import Batch, Equations, Root, Slope
from blockfit.progress import Progress

_BOLD_LOG_ODDS = 2.0


class ErgmEquations(Equations):
    """A point holds the coefficients of some parts end to end, and then any further parameters."""

    def __init__(self, starts: list[Start]) -> None:
        self.starts = starts
        bounds = np.cumsum([0, *(len(start.guess.values) for start in starts)]).tolist()
        self.spans, self.width = [slice(*span) for span in pairwise(bounds)], bounds[-1]
        self.decays = np.concatenate(
            [start.local.parameters.decays + first for start, first in zip(starts, bounds, strict=False)]
        )
        self.free = np.concatenate([start.guess.free for start in starts])
        self.decays_move = True

    def slopes(self, point: Floats) -> Floats:
        slopes = np.ones(len(point))
        slopes[self.decays] = point[self.decays - 1]
        return slopes

    def slope_of(self, point: Floats, information: Floats) -> Slope:
        """From the information of the tangent model. A decay that proves to be unidentified is held from then on."""
        information = information * np.outer(self.slopes(point), self.slopes(point))
        free = self.free.copy()
        free[self.decays] &= self.decays_move
        covariance = inverse(information, free)
        if free[self.decays].any():
            free = self.free = decays.identified(self.decays, covariance, free)
            covariance = inverse(information, free)
        return Slope(covariance, covariance, free)

    def target(self, point: Floats, score: Floats, slope: Slope) -> Floats:
        return decays.bounded(self.decays, super().target(point, score, slope), slope.covariance)

    def reach(self, point: Floats, step: Floats) -> float:
        linear = step * self.slopes(point)
        most = max(reach(start.rows, linear[span]) for start, span in zip(self.starts, self.spans, strict=True))
        return max(most / _BOLD_LOG_ODDS, np.abs(step[self.decays]).max(initial=0) / decays.BOLD_STEP)

    def covariance(self, root: Root) -> Floats:
        """Of the estimate, given any decays that ended at their bounds."""
        free = decays.inside_bounds(self.decays, root.estimate, root.slope.free)
        return inverse(inverse(root.slope.covariance, root.slope.free), free)

    def solution(self, root: Root, covariance: Floats) -> Solution:
        """Of all the parts' coefficients."""
        values, covariance = root.estimate[: self.width], covariance[: self.width, : self.width]
        offsets, collinear = np.hstack([[start.local.offsets, start.guess.collinear] for start in self.starts])
        free = np.diag(covariance) > 0
        notes = decays.held_notes(self.decays, values, free, offsets)
        for start, span in zip(self.starts, self.spans, strict=True):
            notes |= {span.start + column: note for column, note in start.guess.notes.items()}
        return Solution(values, free, covariance, np.zeros(self.width), collinear, notes=notes)

    def state(self) -> NamedArrays:
        return super().state() | {"free": self.free}

    def resume(self, state: NamedArrays) -> None:
        super().resume(state)
        self.free = state["free"]


class ChainEquations(ErgmEquations):
    """Likelihood equations, on chains that run on from batch to batch.

    Of the last batch they keep the `point`; the `trace[chain, sweep]` of statistics less the observed ones; and the
    taper's `penalties`. If `is_wary`, the first sign of instability is an error.
    """

    acceptance_rate = 0.0

    def __init__(self, starts: list[Start], progress: Progress) -> None:
        super().__init__(starts)
        self.progress, self.taper_share, self.is_wary, self.symptom = progress, 1.0, False, ""
        self.point, self.trace, self.penalties = np.empty(0), np.empty((0, 0, 0)), np.empty(0)
        local = starts[0].local
        self.tapered = local if local.parameters.taper else local.tapered(USUAL_SPREAD)
        self.longest_time = MOST_MOVES_A_TIE / MOVES_A_TIE * max(1, 5000 / (local.n_ties + 1))

    @property
    def local(self) -> LocalModel:
        """The part with dependent ties, as it is simulated now."""
        return self.tapered if self.taper_share else self.starts[0].local

    @abstractmethod
    def draws(self, point: Floats, spacing: int) -> list[Ints]:
        """Each chain's network after so many more sweeps."""

    def completed(self) -> list[list[Ints]]:
        """The data by part and block, with a draw of the unobserved ties."""
        return [[block.ties for block in start.local.blocks] for start in self.starts]

    @abstractmethod
    def widened(self, errors: Errors, root: Root) -> Errors:
        """Made to hold where blocks differ."""

    def first_point(self) -> Floats:
        return np.concatenate([start.guess.values for start in self.starts])

    def path_to(self, point: Floats) -> tuple[Floats, Floats]:
        """The dyad-independent origin, and for each coordinate the power of the way along at which it moves."""
        origin = np.zeros(len(point))
        origin[: self.width] = np.concatenate([start.independent.values for start in self.starts])
        origin[self.decays] = point[self.decays]
        # A coefficient near minus infinity has all its effect early on, so it sets out slowly.
        return origin, np.where(np.abs(point - origin) > 20, 4.0, 1.0)

    def watch(self, point: Floats, records: Floats, ties: list[Ints]) -> None:
        """Raise if the first part's chains (the first axis) have left the data, or if wary, seem about to."""
        local, values = self.local, point[self.spans[0]]
        check_drift(local, values, records.mean(axis=(0, 2)), MISFIT, self.progress)
        if self.is_wary:
            check_stable(local, values, records[..., TIE_COUNT], ties, self.progress)

    def failure(self, point: Floats, batch: Batch) -> BlockfitError:
        weights = self.local.parameters.canonical(point[self.spans[0]])
        return degeneracy(self.local, np.abs(weights * self.starts[0].observed).sum(axis=0), NEVER_SETTLES)

    def state(self) -> NamedArrays:
        return super().state() | {"point": self.point, "symptom": np.array(self.symptom)}

    def resume(self, state: NamedArrays) -> None:
        super().resume(state)
        self.point = state["point"]
