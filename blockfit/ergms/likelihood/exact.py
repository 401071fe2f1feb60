"""The exact likelihood of blocks whose graphs have all been listed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.special import logsumexp

from blockfit.arrays import Flags, Floats
from blockfit.ergms.likelihood.enumeration import Support, enumerate_blocks
from blockfit.ergms.local import LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution, drop_collinear
from blockfit.errors import BlockfitError
from blockfit.inference.algebra import inverse
from blockfit.inference.newton import Expansion, NoMaximumError, maximise
from blockfit.progress import Meter, Progress
from blockfit.threads import parallel_map

_FAR_OUT = 15.0  # in log-odds: only an estimate beyond that may be on its way to infinity
_NO_MAXIMUM = "The MLE does not exist: the observed statistics lie on the edge of what is possible."


@dataclass(frozen=True)
class ExactModel:
    """`data` are the graphs of each block that agree with what was observed: just one, if all was."""

    local: LocalModel
    supports: list[Support]
    data: list[Support]

    @classmethod
    def of(cls, local: LocalModel, progress: Progress) -> Self:
        if local.is_partly_observed:
            return cls(local, enumerate_blocks(local, progress), enumerate_blocks(local.given(), progress))
        data = [Support(row[None], np.ones(1)) for row in local.observed(progress)]
        return cls(local, enumerate_blocks(local, progress), data)

    @cached_property
    def observed(self) -> Floats:
        """The formula's unscaled statistics, by block, in some graph that agrees with the data."""
        return np.array([support.statistics[0] for support in self.data])

    def chances(self, coefficients: Floats, supports: list[Support]) -> tuple[list[Floats], float]:
        """For each block, each distinct value's probability; and the log of their weight over that of `observed`."""
        chances, log_weight = [], 0.0
        canonical = self.local.parameters.canonical(coefficients)
        for own, support, observed in zip(canonical, supports, self.observed, strict=True):
            energies = support.statistics @ own - observed @ own
            weights = support.graphs * np.exp(energies - (top := energies.max()))
            chances.append(weights / (total := weights.sum()))
            log_weight += top + np.log(total)
        return chances, log_weight

    def moments(self, coefficients: Floats) -> Expansion:
        """The log-likelihood, its gradient, and the information."""
        every, parameters = self._cumulants(coefficients, self.supports), self.local.parameters
        given = self._cumulants(coefficients, self.data) if self.local.is_partly_observed else (0, self.observed, 0)
        information = parameters.total_matrix(every[2] - given[2])
        return Expansion(given[0] - every[0], parameters.total(given[1] - every[1]), information)

    def _cumulants(self, coefficients: Floats, supports: list[Support]) -> tuple[float, Floats, Floats]:
        chances, log_weight = self.chances(coefficients, supports)
        means = np.array([p @ support.statistics for p, support in zip(chances, supports, strict=True)])
        centred = (
            (s.statistics - mean) * np.sqrt(p)[:, None] for p, s, mean in zip(chances, supports, means, strict=True)
        )
        return log_weight, means, np.array([c.T @ c for c in centred])

    def fit(self, fixed: Floats, free: Flags, progress: Progress) -> Solution:
        """The MLE. If there is none, its `direction` is the proof: no graph lies further that way than the data."""
        covariance = self.local.parameters.total_matrix(self._cumulants(0 * fixed, self.supports)[2])
        covariance[np.abs(covariance) < 1e-16] = 0
        estimate, spreads = drop_collinear(covariance, self.local.names, fixed, free), np.sqrt(np.diag(covariance))

        def reach(step: Floats) -> float:
            return float(np.abs(step) @ spreads / len(self.supports) ** 0.5)

        try:
            summit = maximise(self._uphill, estimate.values, estimate.free, reach, progress)
        except NoMaximumError:
            summit = None
        if not summit or summit.ridge is not None or reach(summit.point - estimate.values) > _FAR_OUT:
            if self.local.is_partly_observed and (not summit or summit.ridge is not None):
                raise BlockfitError("The likelihood of the observed pairs has no maximum. Remove a term.")
            if not self.local.is_partly_observed:
                estimate.direction = self._way_out(estimate.free, spreads, progress)
            if estimate.direction.any():
                estimate.notes |= dict.fromkeys(np.flatnonzero(estimate.free).tolist(), _NO_MAXIMUM)
                return estimate
            summit = maximise(self._uphill, estimate.values, estimate.free, reach, progress, lambda _: False)
        estimate.values, estimate.log_likelihood = summit.point, summit.expansion.value
        estimate.covariance = inverse(summit.expansion.information, estimate.free)
        return estimate

    def _uphill(self, coefficients: Floats) -> Expansion:
        """With unobserved pairs the likelihood need not be concave, and Newton's step must climb all the same."""
        expansion = self.moments(coefficients)
        if not self.local.is_partly_observed:
            return expansion
        values, vectors = np.linalg.eigh(expansion.information)
        return expansion._replace(information=vectors * np.abs(values) @ vectors.T)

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
        chances = (
            self.chances(coefficients, self.supports)[0] if coefficients is not None else [None] * len(self.supports)
        )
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
