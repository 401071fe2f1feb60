"""Contrastive divergence: the coefficients at which short chains from the data leave the statistics unchanged.

For a reversible chain, the mean drift d of a short run changes with the coefficients by E[d d'] / 2. That matrix
gives both the Newton steps and the bread of a sandwich, whose filling is the drift's variance over simulated networks.
"""

from dataclasses import replace

import numpy as np

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.likelihood.start import Start
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution, linear
from blockfit.ergms.pseudolikelihood.rows import Rows
from blockfit.ergms.pseudolikelihood.sandwich import Errors
from blockfit.ergms.sampler.chain import Sampler
from blockfit.ergms.sampler.degeneracy import RESEMBLANCE
from blockfit.ergms.sampler.draws import ChainOptions, Draw, draw_blocks
from blockfit.ergms.sampler.steps import TIE_COUNT
from blockfit.errors import BlockfitError
from blockfit.inference.algebra import inverse, is_singular, sandwiched, solve
from blockfit.progress import Progress
from blockfit.rng import derive_seed

_MOST_ITERATIONS = 50
_RUNS_A_DRAW = 12


def fit_by_divergence(
    local: LocalModel, rows: Rows, start: Start, moves_a_tie: float, tolerance: float, seed: int, progress: Progress
) -> tuple[Solution, Floats]:
    """The estimate, whose `covariance` is the inverse of the bread, and its Monte Carlo errors."""
    estimate, free = replace(start.guess), start.guess.free
    observed_ties = [block.ties for block in local.blocks]
    runs, most_runs = max(128, 4 * len(local.model.statistics)), int(3 / tolerance**2)
    for iteration in range(_MOST_ITERATIONS):
        progress.report("contrastive divergence", 1 - 0.7**iteration, iteration=iteration)
        ends = _short_runs(
            local, estimate.values, observed_ties, moves_a_tie, runs, derive_seed(seed, iteration), progress
        )
        drifts = ends - start.observed[:, None]
        centred = drifts - drifts.mean(axis=1, keepdims=True)
        spread = local.total_matrix(centred.transpose(0, 2, 1) @ centred / runs)
        # Away from the solution the drift's own size would slow the steps, so they use its variance instead.
        slope = local.total_matrix(drifts.transpose(0, 2, 1) @ drifts / runs) / 2
        drift = local.total(drifts.mean(axis=1))
        near = drift @ solve(spread, drift, free) < max(0.25, 3 * free.sum() / runs)
        step = solve(slope if near else spread, -drift, free)
        estimate.values = estimate.values + step / max(1, np.abs(linear(rows, step)).max(initial=0) / 2)
        if near and runs >= most_runs and not is_singular(spread, free):
            estimate.covariance = inverse(slope, free)
            return estimate, np.sqrt(sandwiched(estimate.covariance, spread) / runs)
        runs = max(runs, most_runs) if near else runs
    raise BlockfitError("Contrastive divergence did not converge. Try method 'mple', or remove a dependent term.")


def divergence_errors(
    local: LocalModel, estimate: Solution, moves_a_tie: float, n_draws: int, seed: int, progress: Progress
) -> Errors:
    def moments(draw: Draw) -> NamedArrays:
        runs_seed = derive_seed(seed, "runs", draw.index)
        ends = _short_runs(local, estimate.values, draw.ties, moves_a_tie, _RUNS_A_DRAW, runs_seed, progress)
        return {"drifts": ends - draw.statistics[:, None]}

    draws = draw_blocks(local, estimate.values, n_draws, moments, ChainOptions(), seed, progress, RESEMBLANCE)
    drifts = np.stack([result["drifts"] for result in draws.results], axis=1)
    sums, each = drifts.sum(axis=2), drifts.reshape(len(drifts), n_draws * _RUNS_A_DRAW, -1)
    squares = each.transpose(0, 2, 1) @ each
    # Products of different runs from one network estimate the square of its mean drift without bias.
    filling = local.total_matrix(sums.transpose(0, 2, 1) @ sums - squares) / (
        n_draws * _RUNS_A_DRAW * (_RUNS_A_DRAW - 1)
    )
    bread = inverse(local.total_matrix(squares) / (2 * n_draws * _RUNS_A_DRAW), estimate.free)
    return Errors(sandwiched(bread, filling), np.full(len(bread), float(n_draws)), draws.warnings)


def _short_runs(
    local: LocalModel, values: Floats, ties: list[Ints], moves_a_tie: float, runs: int, seed: int, progress: Progress
) -> Floats:
    """The statistics at the end of each run, by block. The observed ties set the length of the runs."""
    sampler = Sampler(local, values, progress)

    def of_block(block: Block) -> Floats:
        chain = sampler.chain(block, ties[block.index], derive_seed(seed, block.index))
        return chain.sample(runs, int(moves_a_tie * max(len(block.ties), 8)) + 1, from_here=True)[:, :TIE_COUNT]

    return np.array(local.map(of_block))
