"""Standard errors from how much the blocks disagree, for any estimator that has a score and a Hessian in each block."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from blockfit.arrays import Flags, Floats
from blockfit.ergms.parameters import Parameterisation

JACKKNIFE = "a jackknife over blocks, with t quantiles"
WIDENED = ", widened where the blocks disagree by more than it allows"
LEAST_BLOCKS = 2.5  # effective ones; fewer say next to nothing about how blocks differ
MOST_ENTRIES = 3e7  # a model wider than this allows has terms for single nodes, which blocks do not share


def with_variances(covariance: Floats, variances: Floats) -> Floats:
    """With the same correlations."""
    scales = np.sqrt(variances / np.maximum(np.diag(covariance), 1e-300))
    return covariance * np.outer(scales, scales)


@dataclass(frozen=True)
class Errors:
    """A coefficient without an error has the variance 0. Each has the degrees of freedom of its t distribution."""

    covariance: Floats
    degrees_of_freedom: Floats
    method: str
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def normal(cls, covariance: Floats, method: str) -> Self:
        return cls(covariance, np.full(len(covariance), np.inf), method)

    @property
    def variances(self) -> Floats:
        return np.diag(self.covariance)

    def plus(self, variances: Floats, like: Floats, degrees_of_freedom: Floats | float, clause: str) -> Self:
        """With a further, independent source of error, correlated `like` a covariance matrix. The degrees of freedom
        are Satterthwaite's."""
        variances = np.where(self.variances > 0, variances, 0)
        if not variances.any():
            return self
        with np.errstate(divide="ignore", invalid="ignore"):
            parts = self.variances**2 / self.degrees_of_freedom + variances**2 / np.maximum(degrees_of_freedom, 1)
            freedom = np.where(variances > 0, (self.variances + variances) ** 2 / parts, self.degrees_of_freedom)
        covariance = self.covariance + with_variances(like, variances)
        method = self.method if clause in self.method else self.method + clause
        return replace(self, covariance=covariance, degrees_of_freedom=freedom, method=method)

    def among(self, chosen: Flags | slice) -> Self:
        covariance = self.covariance[chosen][:, chosen]
        return replace(self, covariance=covariance, degrees_of_freedom=self.degrees_of_freedom[chosen])


@dataclass(frozen=True)
class Jackknife:
    """The `shifts` of the estimate when each block is left out, by one Newton step.

    A coefficient's effective number of `blocks` is 1 over the sum of their squared shares in its information.
    `excess` is by how much the shifts put its variance above the `naive` one, of the Hessians.
    """

    shifts: Floats
    blocks: Floats
    naive: Floats
    excess: Floats

    @classmethod
    def of(cls, scores: Floats, hessians: Floats, places: np.ndarray, width: int) -> Self:
        """From each block's score and Hessian for the coefficients at `places`."""
        found = cls(np.zeros((len(scores), width)), np.ones(width), np.zeros(width), np.zeros(width))
        if len(scores) < 2 or not len(places):
            return found
        unit, ridge = np.sqrt(np.diag(hessians.sum(axis=0))) + 1e-150, 1e-11 * np.eye(len(places))
        each = hessians / np.outer(unit, unit)
        with_all, without = (np.linalg.inv(each.sum(axis=0) - less + ridge) for less in (0, each))
        pulls = scores / unit - each @ with_all @ (scores / unit).sum(axis=0)
        shifts = (without @ pulls[..., None])[..., 0]
        shares = np.einsum("ji,bji->bi", with_all, each @ with_all) / np.diag(with_all)
        expected = np.diagonal(without, axis1=1, axis2=2) - np.diag(with_all)
        # A coefficient that one block alone identifies would seem not to move when any block is left out.
        shared = expected.max(axis=0) < 1e5 * np.diag(with_all)
        ratios = (shares * shifts**2 / np.maximum(expected, 1e-9 * np.diag(with_all))).sum(axis=0)
        found.shifts[:, places] = shifts * shared / unit
        found.blocks[places] = np.where(shared, 1 / (shares**2).sum(axis=0), 1)
        found.naive[places] = np.diag(with_all) / unit**2
        found.excess[places] = (ratios - 1).clip(0) * found.naive[places]
        return found

    @classmethod
    def of_statistics(cls, parameters: Parameterisation, scores: Floats, hessians: Floats, free: Flags) -> Self:
        """From scores and Hessians by the formula's statistics. A block's own coefficients are profiled out."""
        own = (free & parameters.specific)[parameters.columns]
        if own.any():
            of_own = np.where(own[:, :, None] & own[:, None], hessians, np.eye(own.shape[1]))
            eliminating = hessians @ np.linalg.pinv(of_own) * own[:, None]
            scores, hessians = scores - (eliminating @ scores[..., None])[..., 0], hessians - eliminating @ hessians
        places = np.flatnonzero(free & ~parameters.specific)
        shared = parameters.statistic_of[places]
        return cls.of(scores[:, shared], hessians[:, shared][:, :, shared], places, len(free))

    def errors(self) -> Errors:
        centred = self.shifts - self.shifts.mean(axis=0)
        freedom = np.where(self.blocks > 1, np.maximum(self.blocks - 1, 1), 0)
        return Errors(centred.T @ centred * (1 - 1 / len(centred)), freedom, JACKKNIFE)

    def widen(self, errors: Errors) -> Errors:
        """Errors that assume one model for all blocks, made to hold where blocks differ. More may follow these."""
        more = len(errors.variances) - len(self.blocks)
        excess = np.pad(self.excess * (self.blocks >= LEAST_BLOCKS), (0, more))
        like = np.pad(self.shifts.T @ self.shifts, (0, more))
        return errors.plus(excess, like, np.pad(self.blocks - 1, (0, more)), WIDENED)
