"""Contrastive divergence: the coefficients at which short chains from the data leave the statistics unchanged.

For a reversible chain, the mean drift d of a short run changes with the coefficients by E[d d'] / 2. That matrix
gives both the Newton steps and the bread of a sandwich, whose filling is the drift's variance over simulated networks.
"""

import numpy as np

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.jackknife import Errors
from blockfit.ergms.likelihood.equations import ErgmEquations
from blockfit.ergms.likelihood.start import Start
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.pseudolikelihood.godambe import GODAMBE, simulated
from blockfit.ergms.pseudolikelihood.regression import Solution
from blockfit.ergms.resemblance import Resemblance
from blockfit.ergms.sampler.chain import Chains, Sampler
from blockfit.ergms.sampler.draws import Draw
from blockfit.ergms.sampler.walk import TIE_COUNT
from blockfit.errors import BlockfitError
from blockfit.inference.algebra import inverse, solve
from blockfit.inference.approximation import Batch, Slope
from blockfit.progress import Progress
from blockfit.rng import derive_seed

_RUNS_A_DRAW = 12
_NEAR = 0.3  # the share of the squared drift that is due to its mean


class Divergence(ErgmEquations):
    def __init__(self, start: Start, moves_a_tie: float, seed: int, progress: Progress) -> None:
        super().__init__([start])
        self._start, self._moves_a_tie, self._seed, self._progress = start, moves_a_tie, seed, progress
        self.least_size = max(64, 4 * start.observed.shape[1])

    def sample(self, point: Floats, size: int, burn_in: int) -> Batch:
        local, progress = self._start.local, self._progress
        ties = [block.space.held_first(block.ties) for block in local.blocks]
        ends = _short_runs(
            local, point, ties, self._moves_a_tie, size, derive_seed(self._seed, self.next_run()), progress
        )
        drifts = ends - self._start.observed_at(point, progress)[:, None]
        centred = drifts - drifts.mean(axis=1, keepdims=True)
        # Far from the root the drift's own size would slow the steps, so they use its variance instead.
        spread = local.parameters.total_matrix(centred.transpose(0, 2, 1) @ centred / size)
        squares = local.parameters.total_matrix(drifts.transpose(0, 2, 1) @ drifts / size)
        drift = local.parameters.total(drifts)
        is_near = drift.mean(axis=0) @ solve(squares, drift.mean(axis=0), self.free) <= _NEAR
        return Batch(-drift[None] * self.slopes(point), {"rate": squares / 2 if is_near else spread})

    def slope(self, point: Floats, moments: NamedArrays, size: float) -> Slope:
        return self.slope_of(point, moments["rate"] + self._start.information / size**2)

    def failure(self, point: Floats, batch: Batch) -> BlockfitError:
        return BlockfitError("Contrastive divergence did not converge. Try method 'mple', or remove a dependent term.")


def divergence_errors(
    local: LocalModel, estimate: Solution, moves_a_tie: float, n_draws: int, seed: int, progress: Progress
) -> tuple[Errors, Resemblance]:
    def moments(draw: Draw) -> NamedArrays:
        runs_seed = derive_seed(seed, "runs", draw.index)
        ends = _short_runs(local, estimate.values, draw.ties, moves_a_tie, _RUNS_A_DRAW, runs_seed, progress)
        return {"drifts": ends - draw.statistics[:, None]}

    draws, resemblance = simulated(local, estimate.values, n_draws, moments, seed, progress)
    drifts, total = np.stack([result["drifts"] for result in draws.results], axis=1), local.parameters.total_matrix
    sums, each = drifts.sum(axis=2), drifts.reshape(len(drifts), n_draws * _RUNS_A_DRAW, -1)
    squares = each.transpose(0, 2, 1) @ each
    # Products of different runs from one network estimate the square of its mean drift without bias.
    filling = total(sums.transpose(0, 2, 1) @ sums - squares) / (n_draws * _RUNS_A_DRAW * (_RUNS_A_DRAW - 1))
    bread = inverse(total(squares) / (2 * n_draws * _RUNS_A_DRAW), estimate.free)
    slopes = np.where(estimate.free, local.parameters.slopes(estimate.values), 1)
    covariance = bread @ filling @ bread / np.outer(slopes, slopes)
    return Errors(covariance, np.full(len(bread), float(n_draws)), GODAMBE, draws.warnings), resemblance


def _short_runs(
    local: LocalModel, values: Floats, ties: list[Ints], moves_a_tie: float, runs: int, seed: int, progress: Progress
) -> Floats:
    """The statistics at the end of each run, by block. The observed ties set the length of the runs."""
    sampler = Sampler(local, values, progress)

    def of_block(block: Block) -> Floats:
        chain = Chains(sampler, [block]).start([ties[block.index]], derive_seed(seed, block.index))
        return chain.sample(runs, int(moves_a_tie * max(len(block.ties), 8)) + 1, from_start=True)[0, :, :TIE_COUNT]

    return np.array(local.map(of_block))
