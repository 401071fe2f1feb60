"""The exact likelihood of blocks whose graphs have all been listed."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import logsumexp

from blockfit.arrays import Flags, Floats
from blockfit.ergms.likelihood.enumeration import Support
from blockfit.ergms.local import LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution, drop_collinear
from blockfit.inference.algebra import inverse
from blockfit.inference.newton import Expansion, maximise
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
        canonical = self.local.parameters.canonical(coefficients)
        for own, support, observed in zip(canonical, self.supports, self.observed, strict=True):
            energies = (support.statistics - observed) @ own
            weights = support.graphs * np.exp(energies - energies.max())
            chances.append(weights / weights.sum())
            log_likelihood -= energies.max() + np.log(weights.sum())
        return chances, log_likelihood

    def moments(self, coefficients: Floats) -> Expansion:
        """The log-likelihood, its gradient, and the covariance of the statistics."""
        chances, log_likelihood = self.chances(coefficients)
        means = np.array([p @ support.statistics for p, support in zip(chances, self.supports, strict=True)])
        centred = [
            (s.statistics - mean) * np.sqrt(p)[:, None]
            for p, s, mean in zip(chances, self.supports, means, strict=True)
        ]
        return Expansion(
            log_likelihood,
            self.local.parameters.total(self.observed - means),
            self.local.parameters.total_matrix([c.T @ c for c in centred]),
        )

    def fit(self, fixed: Floats, free: Flags, progress: Progress) -> Solution:
        """The MLE. If there is none, its `direction` is the proof: no graph lies further that way than the data."""
        covariance = self.moments(np.zeros(len(fixed)))[2]
        covariance[np.abs(covariance) < 1e-16] = 0
        estimate = drop_collinear(covariance, self.local.names, fixed, free)
        estimate.direction = self._way_out(estimate.free, np.sqrt(np.diag(covariance)), progress)
        if estimate.direction.any():
            estimate.notes |= dict.fromkeys(np.flatnonzero(estimate.free).tolist(), _NO_MAXIMUM)
            return estimate
        spreads = np.sqrt(np.diag(covariance))
        summit = maximise(
            self.moments, estimate.values, estimate.free, lambda step: np.abs(step) @ spreads, progress, lambda _: False
        )
        estimate.values, estimate.log_likelihood = summit.point, summit.expansion.value
        estimate.covariance = inverse(summit.expansion.information, estimate.free)
        return estimate

    def _way_out(self, free: Flags, unit: Floats, progress: Progress) -> Floats:
        """A direction d with d . (s - observed) <= 0 for every graph, and < 0 for some; else 0. By cutting planes."""
        from scipy.optimize import linprog  # slow to import, and needed here alone

        direction, cuts = np.zeros(len(free)), list[Floats]()
        centre = self.local.parameters.total([s.statistics.mean(axis=0) for s in self.supports] - self.observed)
        while free.any():
            progress.check()
            matrix = np.reshape(cuts, (len(cuts), free.sum()))
            best = linprog(centre[free] / unit[free], matrix, np.zeros(len(cuts)), bounds=(-1, 1))
            if best.fun > -1e-6:
                break
            direction[free] = best.x / unit[free]
            known = len(cuts)
            for block, own in enumerate(self.local.parameters.canonical(direction)):
                gaps = self.supports[block].statistics - self.observed[block]
                heights = gaps @ own
                if heights.max() > 1e-6:
                    cut = self.local.parameters.total([gaps[heights.argmax()]], slice(block, block + 1))
                    cuts.append(cut[free] / unit[free])
            if len(cuts) == known:
                return direction / np.abs(direction).max()
        return np.zeros(len(free))

    def distribution(self, coefficients: Floats | None) -> pl.DataFrame:
        """Each block's distinct statistics, with their graphs and, given coefficients, their probability."""
        chances = self.chances(coefficients)[0] if coefficients is not None else [None] * len(self.supports)
        names, scales = self.local.model.statistics.names, self.local.parameters.scales
        return pl.concat(
            pl.DataFrame(support.statistics * scales[block.index], names, orient="row").select(
                pl.lit(self.local.label(block)).alias("block"),
                pl.all().round_sig_figs(9),
                graphs=support.graphs.astype(np.int64),
                probability=pl.lit(probability, pl.Float64),
            )
            for block, support, probability in zip(self.local.blocks, self.supports, chances, strict=True)
        )

    def entropy(self, points: Floats, progress: Progress) -> Floats:
        """The entropy over graphs, in nats, at each row of coefficients. It is near 0 where the model degenerates."""
        meter, parameters = Meter(progress, "entropy", len(points)), self.local.parameters

        def at(some: Floats) -> Floats:
            meter.advance(len(some))
            total = np.zeros(len(some))
            for columns, scales, support in zip(parameters.columns, parameters.scales, self.supports, strict=True):
                energies = (some[:, columns] * scales) @ support.statistics.T
                log_chances = energies - logsumexp(energies, axis=1, b=support.graphs, keepdims=True)
                total -= (np.exp(log_chances) * log_chances) @ support.graphs
            return total

        calls = len(points) * sum(len(support.graphs) for support in self.supports) // 1_000_000 + 1
        return np.concatenate(parallel_map(at, np.array_split(points, min(calls, len(points)))))
