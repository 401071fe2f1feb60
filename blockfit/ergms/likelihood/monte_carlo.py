"""Maximum likelihood by stochastic approximation: the score is the observed statistics less the chains'."""

import numpy as np

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.jackknife import Errors, Jackknife
from blockfit.ergms.likelihood.ensemble import MOVES_A_TIE, Ensemble
from blockfit.ergms.likelihood.equations import ChainEquations
from blockfit.ergms.likelihood.start import Start
from blockfit.ergms.sampler.chain import Sampler
from blockfit.ergms.sampler.walk import PENALTY, TIE_COUNT
from blockfit.errors import BlockfitError
from blockfit.inference.approximation import Batch, Root, Slope
from blockfit.inference.mixing import longest_time
from blockfit.progress import Progress

_MOST_RECORDED = 20_000_000
_LEAST_MOVES = 100_000  # in a batch: fewer would cost no less


def draws_for_covariance(n_statistics: int, n_blocks: float) -> float:
    """Independent draws of each block that fix the information to about a tenth."""
    return max(50, 8 * n_statistics) / n_blocks


def effective_blocks(variances: Floats) -> Floats:
    """For each statistic, 1 over the sum of the blocks' squared shares in its variance."""
    return (variances.sum(axis=0) ** 2 + 1e-300) / ((variances**2).sum(axis=0) + 1e-300)


class Likelihood(ChainEquations):
    def __init__(self, start: Start, seed: int, progress: Progress) -> None:
        super().__init__([start], progress)
        self.start, self.ensemble = start, Ensemble(Sampler(self.tapered, start.guess.values, progress), seed)
        (n_blocks, width), n_chains = start.observed.shape, self.ensemble.n_chains
        moves = n_chains * MOVES_A_TIE * (self.local.n_free[1] + 8)
        self.least_size = int(max(8, 2 * width / n_blocks, min(_LEAST_MOVES / moves, 200)))
        self.most_size = max(_MOST_RECORDED // (n_chains * n_blocks * (width + 3)), self.least_size)

    def sample(self, point: Floats, size: int, burn_in: int) -> Batch:
        parameters, ensemble = self.local.parameters, self.ensemble
        records, ties = self._run(point, burn_in + size)
        records = records[:, :, burn_in:]
        self.watch(point, records, ties[0])
        self.point, self.penalties = point, records[..., PENALTY].sum(axis=1).mean(axis=0)
        ensemble.ties, self.acceptance_rate = ties, ensemble.acceptance_rate

        observed = self.start.observed_at(point, self.progress)
        gaps = observed[:, None, None] - records[..., :TIE_COUNT].transpose(1, 0, 2, 3)
        by_team = np.concatenate([parameters.total(gaps[team], team) for team in ensemble.teams])
        self.trace = -by_team.reshape(-1, ensemble.n_chains, size, self.width).sum(axis=0)
        differences = (gaps[:, ::2] - gaps[:, 1::2]).reshape(len(gaps), -1, gaps.shape[3])
        covariances = differences.transpose(0, 2, 1) @ differences / (2 * differences.shape[1])
        moments = {"covariances": covariances, "gaps": gaps.mean(axis=(1, 2))}
        time = longest_time((by_team[::2] - by_team[1::2])[..., self.free])
        return Batch(by_team * self.slopes(point) / ensemble.n_chains, moments, time)

    def slope(self, point: Floats, moments: NamedArrays, size: float) -> Slope:
        """A statistic may not vary in a few draws, so those lean a little on the pseudolikelihood's Hessian."""
        information = self.local.parameters.total_matrix(moments["covariances"])
        draws = size * len(self.local.blocks) * self.ensemble.n_chains
        lean = min(1, (4 * moments["gaps"].shape[1] / draws) ** 2)
        return self.slope_of(point, information + max(lean, 1e-6) * self.start.information)

    def shortfall(self, average: Batch, check: Batch) -> float:
        variances = np.diagonal(average.moments["covariances"], axis1=1, axis2=2)
        wanted = draws_for_covariance(variances.shape[1], np.median(effective_blocks(variances)))
        return wanted * average.time / (average.size * self.ensemble.n_chains)

    def draws(self, point: Floats, spacing: int) -> list[Ints]:
        if spacing:
            self.ensemble.ties = self._run(point, spacing)[1]
        return list(map(self.local.whole, self.ensemble.ties))

    def widened(self, errors: Errors, root: Root) -> Errors:
        parameters, moments = self.local.parameters, root.average.moments
        slopes = self.slopes(root.estimate)[parameters.columns]
        hessians = parameters.scaled(moments["covariances"]) * slopes[:, :, None] * slopes[:, None]
        scores = moments["gaps"] * parameters.scales * slopes
        return Jackknife.of_statistics(parameters, scores, hessians, errors.variances > 0).widen(errors)

    def check_exists(self, root: Root) -> None:
        """Raise if an error is wide because no draw lies beyond the data in some direction."""
        errors, rows = np.sqrt(np.diag(root.slope.covariance)), self.start.rows
        largest = np.zeros(self.width)
        np.maximum.at(largest, rows.columns, np.abs(rows.values))
        if (errors * largest).max() < 2:
            return
        from scipy.optimize import linprog  # slow to import, and rarely needed

        draws = np.unique(self.trace.reshape(-1, self.width), axis=0)[:, root.slope.free] * errors[root.slope.free]
        way_out = linprog(draws.mean(axis=0), draws, np.full(len(draws), 1e-9), bounds=(-1, 1))
        if len(draws) == 1 or (way_out.success and way_out.fun < -1e-4):
            name = self.local.names[np.argmax(np.where(self.local.dependent, errors * largest, 0))]
            raise BlockfitError(
                "The MLE does not seem to exist: the observed statistics lie on the edge of what is possible, and the "
                f"coefficient of '{name}' runs off. Remove that term; in a tiny network, method 'exact' gives a proof."
            )

    def state(self) -> NamedArrays:
        return super().state() | self.ensemble.state()

    def resume(self, state: NamedArrays) -> None:
        super().resume(state)
        self.ensemble.resume(state)

    def _run(self, point: Floats, size: int) -> tuple[Floats, list[list[Ints]]]:
        self.ensemble.sampler.retune(point, self.taper_share)
        return self.ensemble.run(size, f"sweeps {self.next_run()}", self.progress)
