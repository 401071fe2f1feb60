"""Maximum likelihood by stochastic approximation: the score is the observed statistics less the chains'.

Where pairs are unobserved, a second ensemble draws them given the others (Handcock and Gile 2010). Its statistics stand
in for the observed ones, and their covariance is the information that is missing.
"""

import math

import numpy as np
from scipy import linalg

from blockfit.arrays import Flags, Floats, Ints, NamedArrays
from blockfit.ergms.jackknife import Errors, Jackknife
from blockfit.ergms.likelihood.ensemble import MOVES_A_TIE, Ensemble
from blockfit.ergms.likelihood.equations import ChainEquations
from blockfit.ergms.likelihood.start import Start
from blockfit.ergms.sampler.chain import Sampler
from blockfit.ergms.sampler.walk import PENALTY, TIE_COUNT
from blockfit.errors import BlockfitError
from blockfit.inference.approximation import Batch, Root, Slope, prefixed, unprefixed
from blockfit.inference.mixing import longest_time
from blockfit.progress import Progress
from blockfit.rng import derive_seed

_MOST_RECORDED = 20_000_000
_MOST_MISSING = 0.98  # of the information in any direction: beyond that, noise could leave none
_LEAST_MOVES = 100_000  # in a batch: fewer would cost no less


def draws_for_covariance(n_statistics: int, n_blocks: float) -> float:
    """Independent draws of each block that fix the information to about a tenth."""
    return max(50, 8 * n_statistics) / n_blocks


def effective_blocks(variances: Floats) -> Floats:
    """For each statistic, 1 over the sum of the blocks' squared shares in its variance."""
    return (variances.sum(axis=0) ** 2 + 1e-300) / ((variances**2).sum(axis=0) + 1e-300)


def missing_shares(complete: Floats, missing: Floats, free: Flags, n_draws: float = math.inf) -> tuple[Floats, Floats]:
    """The share of the complete information that is missing in each principal direction; and that which is left.

    Few draws could put a share near 1 by chance, and the next step far off, so they are not believed that far.
    """
    most = np.clip(1 - 3 * math.sqrt(free.sum() / n_draws), 0.5, _MOST_MISSING)
    part, left = np.ix_(free, free), complete.copy()
    ridged = complete[part] + 1e-9 * np.diag(np.diag(complete[part]) + 1e-30)
    shares, axes = linalg.eigh(missing[part], ridged)
    shares, duals = shares.clip(0, most), ridged @ axes
    left[part] = duals * (1 - shares) @ duals.T
    return shares, left


def draws_for_difference(complete: Floats, missing: Floats, free: Flags) -> float:
    """How many times more draws the information needs as a difference, whose noise is that of both parts."""
    share = min(missing_shares(complete, missing, free)[0].max(initial=0), 0.9)
    return (1 + share**2) / (1 - share) ** 2


def _paired_covariances(records: Floats) -> Floats:
    """By block, from statistics by chain, block and sweep."""
    differences = (records[::2] - records[1::2]).swapaxes(0, 1).reshape(records.shape[1], -1, records.shape[3])
    return differences.mT @ differences / (2 * differences.shape[1])


class Likelihood(ChainEquations):
    def __init__(self, start: Start, seed: int, progress: Progress, sampler_type: type[Sampler] = Sampler) -> None:
        super().__init__([start], progress)
        self.start, self.ensemble = start, Ensemble(sampler_type(self.tapered, start.guess.values, progress), seed)
        self.imputing: Ensemble | None = None
        if start.local.is_partly_observed:
            sampler = Sampler(self.tapered.given(), start.guess.values, progress)
            self.imputing = Ensemble(sampler, derive_seed(seed, "given"), self.ensemble)
        (n_blocks, width), n_chains = start.observed.shape, self.ensemble.n_chains
        moves = n_chains * MOVES_A_TIE * (self.local.n_ties + 8)
        self.least_size = int(max(8, 2 * width / n_blocks, min(_LEAST_MOVES / moves, 200)))
        if self.imputing:  # the score has more noise and less information, and a stray step may end in degeneracy
            self.least_size = max(self.least_size, min(4 * self.least_size, 4 * _LEAST_MOVES // moves, 200))
        self.most_size = max(_MOST_RECORDED // (n_chains * n_blocks * (width + 3)), self.least_size)

    def sample(self, point: Floats, size: int, burn_in: int) -> Batch:
        parameters, ensemble = self.local.parameters, self.ensemble
        records, ties = self._run(ensemble, point, burn_in + size)
        records = records[:, :, burn_in:]
        self.watch(point, records, ties[0])
        penalties, moments = records[..., PENALTY], {"covariances": _paired_covariances(records[..., :TIE_COUNT])}
        if self.imputing:
            given, self.imputing.ties = self._run(self.imputing, point, burn_in + size)
            observed, penalties = given[:, :, burn_in:, :TIE_COUNT], penalties - given[:, :, burn_in:, PENALTY]
            moments["missing"] = _paired_covariances(observed)
        else:
            observed = self.start.observed_at(point, self.progress)[:, None]
        self.point, self.penalties = point, penalties.sum(axis=1).mean(axis=0)
        ensemble.ties, self.acceptance_rate = ties, ensemble.acceptance_rate

        gaps = (observed - records[..., :TIE_COUNT]).swapaxes(0, 1)
        by_team = np.concatenate([parameters.total(gaps[team], team) for team in ensemble.teams])
        self.trace = -by_team.reshape(-1, ensemble.n_chains, size, self.width).sum(axis=0)
        moments["gaps"] = gaps.mean(axis=(1, 2))
        time = longest_time((by_team[::2] - by_team[1::2])[..., self.free])
        return Batch(by_team * self.slopes(point) / ensemble.n_chains, moments, time)

    def slope(self, point: Floats, moments: NamedArrays, size: float) -> Slope:
        """A statistic may not vary in a few draws, so those lean a little on the pseudolikelihood's Hessian."""
        information = self.local.parameters.total_matrix(moments["covariances"])
        draws = size * len(self.local.blocks) * self.ensemble.n_chains
        lean = min(1, (4 * moments["gaps"].shape[1] / draws) ** 2)
        information += max(lean, 1e-6) * self.start.information
        if self.imputing:
            missing = self.local.parameters.total_matrix(moments["missing"])
            information = missing_shares(information, missing, self.free, draws)[1]
        return self.slope_of(point, information)

    def shortfall(self, average: Batch, check: Batch) -> float:
        variances = np.diagonal(average.moments["covariances"], axis1=1, axis2=2)
        wanted = draws_for_covariance(variances.shape[1], np.median(effective_blocks(variances)))
        if self.imputing:
            total, moments = self.local.parameters.total_matrix, average.moments
            wanted *= draws_for_difference(total(moments["covariances"]), total(moments["missing"]), self.free)
        return wanted * average.time / (average.size * self.ensemble.n_chains)

    def draws(self, point: Floats, spacing: int) -> list[Ints]:
        if spacing:
            self.ensemble.ties = self._run(self.ensemble, point, spacing)[1]
        return list(map(self.local.whole, self.ensemble.ties))

    def completed(self) -> list[list[Ints]]:
        return [self.imputing.ties[0]] if self.imputing else super().completed()

    def widened(self, errors: Errors, root: Root) -> Errors:
        parameters, moments = self.local.parameters, root.average.moments
        slopes = self.slopes(root.estimate)[parameters.columns]
        hessians = (
            parameters.scaled(moments["covariances"] - moments.get("missing", 0)) * slopes[:, :, None] * slopes[:, None]
        )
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
        imputed = prefixed("given", self.imputing.state()) if self.imputing else {}
        return super().state() | self.ensemble.state() | imputed

    def resume(self, state: NamedArrays) -> None:
        super().resume(state)
        self.ensemble.resume(state)
        if self.imputing:
            self.imputing.resume(unprefixed("given", state))

    def _run(self, ensemble: Ensemble, point: Floats, size: int) -> tuple[Floats, list[list[Ints]]]:
        ensemble.sampler.retune(point, self.taper_share)
        return ensemble.run(size, f"sweeps {self.next_run()}", self.progress)
