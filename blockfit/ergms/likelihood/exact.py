"""The exact likelihood of blocks whose graphs have all been listed."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import logsumexp

from blockfit.arrays import Flags, Floats
from blockfit.ergms.likelihood.enumeration import Support
from blockfit.ergms.local import LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution, drop_collinear
from blockfit.errors import BlockfitError
from blockfit.inference.algebra import inverse, solve
from blockfit.progress import Meter, Progress
from blockfit.threads import parallel_map

_NO_MAXIMUM = "The MLE does not exist: the observed statistics lie on the edge of what is possible."


@dataclass(frozen=True)
class ExactModel:
    """`observed` holds the formula's unscaled statistics, by block."""

    local: LocalModel
    supports: list[Support]
    observed: Floats

    def chances(self, coefficients: Floats) -> tuple[list[Floats], float]:
        """For each block, the probability of each of its distinct values; and the log-likelihood."""
        chances, log_likelihood = [], 0.0
        for block, support, observed in zip(self.local.blocks, self.supports, self.observed, strict=True):
            energies = (support.statistics - observed) @ block.own(coefficients)
            weights = support.graphs * np.exp(energies - energies.max())
            chances.append(weights / weights.sum())
            log_likelihood -= energies.max() + np.log(weights.sum())
        return chances, log_likelihood

    def moments(self, coefficients: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, its gradient, and the covariance of the statistics."""
        chances, log_likelihood = self.chances(coefficients)
        means = np.array([p @ support.statistics for p, support in zip(chances, self.supports, strict=True)])
        centred = [
            (s.statistics - mean) * np.sqrt(p)[:, None]
            for p, s, mean in zip(chances, self.supports, means, strict=True)
        ]
        return (
            log_likelihood,
            self.local.total(self.observed - means),
            self.local.total_matrix([c.T @ c for c in centred]),
        )

    def fit(self, fixed: Floats, progress: Progress) -> Solution:
        """The MLE. If there is none, its `direction` is the proof: no graph lies further that way than the data."""
        covariance = self.moments(np.zeros(len(fixed)))[2]
        covariance[np.abs(covariance) < 1e-16] = 0
        estimate = drop_collinear(covariance, self.local.names, fixed, ~self.local.offsets)
        estimate.direction = self._way_out(estimate.free, np.sqrt(np.diag(covariance)), progress)
        if estimate.direction.any():
            estimate.notes |= dict.fromkeys(np.flatnonzero(estimate.free).tolist(), _NO_MAXIMUM)
            return estimate
        value, gradient, covariance = self.moments(estimate.values)
        for _ in range(200):
            progress.check()
            step = solve(covariance, gradient, estimate.free)
            if gradient @ step < 1e-16:
                estimate.log_likelihood, estimate.covariance = (
                    value,
                    inverse(covariance, estimate.free),
                )
                return estimate
            while (trial := self.moments(estimate.values + step))[0] < value - 1e-12:
                step /= 2
            estimate.values += step
            value, gradient, covariance = trial
        raise BlockfitError("The exact likelihood is too flat to maximise. Remove a term.")

    def _way_out(self, free: Flags, unit: Floats, progress: Progress) -> Floats:
        """A direction d with d . (s - observed) <= 0 for every graph, and < 0 for some; else 0. By cutting planes."""
        from scipy.optimize import linprog  # slow to import, and needed here alone

        direction, cuts = np.zeros(len(free)), list[Floats]()
        centre = self.local.total([s.statistics.mean(axis=0) for s in self.supports] - self.observed)
        while free.any():
            progress.check()
            matrix = np.reshape(cuts, (len(cuts), free.sum()))
            best = linprog(centre[free] / unit[free], matrix, np.zeros(len(cuts)), bounds=(-1, 1))
            if best.fun > -1e-6:
                break
            direction[free] = best.x / unit[free]
            known = len(cuts)
            for block, support, observed in zip(self.local.blocks, self.supports, self.observed, strict=True):
                heights = (support.statistics - observed) @ block.own(direction)
                if heights.max() > 1e-6:
                    cut = np.zeros(len(free))
                    cut[block.columns] = (support.statistics[heights.argmax()] - observed) * block.scales
                    cuts.append(cut[free] / unit[free])
            if len(cuts) == known:
                return direction / np.abs(direction).max()
        return np.zeros(len(free))

    def distribution(self, coefficients: Floats | None) -> pl.DataFrame:
        """Each block's distinct statistics, with their graphs and, given coefficients, their probability."""
        chances = self.chances(coefficients)[0] if coefficients is not None else [None] * len(self.supports)
        codes, labels = self.local.membership
        return pl.concat(
            pl.DataFrame(support.statistics * block.scales, self.local.model.statistics.names, orient="row").select(
                pl.lit(labels[codes[block.nodes[0]]]).alias("block"),
                pl.all().round_sig_figs(9),
                graphs=support.graphs.astype(np.int64),
                probability=pl.lit(probability, pl.Float64),
            )
            for block, support, probability in zip(self.local.blocks, self.supports, chances, strict=True)
        )

    def entropy(self, points: Floats, progress: Progress) -> Floats:
        """The entropy over graphs, in nats, at each row of coefficients. It is near 0 where the model degenerates."""
        meter = Meter(progress, "entropy", len(points))

        def at(some: Floats) -> Floats:
            meter.advance(len(some))
            total = np.zeros(len(some))
            for block, support in zip(self.local.blocks, self.supports, strict=True):
                energies = (some[:, block.columns] * block.scales) @ support.statistics.T
                log_chances = energies - logsumexp(energies, axis=1, b=support.graphs, keepdims=True)
                total -= (np.exp(log_chances) * log_chances) @ support.graphs
            return total

        calls = len(points) * sum(len(support.graphs) for support in self.supports) // 1_000_000 + 1
        return np.concatenate(parallel_map(at, np.array_split(points, min(calls, len(points)))))
