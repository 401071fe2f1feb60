"""Godambe's sandwich for a pseudolikelihood estimate, from simulated networks."""

from collections.abc import Callable

import numpy as np

from blockfit.arrays import Floats, NamedArrays
from blockfit.ergms.jackknife import Errors
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.pseudolikelihood.design import Design, block_rows
from blockfit.ergms.pseudolikelihood.regression import Solution, evaluate
from blockfit.ergms.resemblance import MOST_DRAWS, Resemblance, outline
from blockfit.ergms.sampler.degeneracy import RESEMBLANCE
from blockfit.ergms.sampler.draws import ChainOptions, Draw, Draws, draw_blocks
from blockfit.progress import Progress
from blockfit.rng import derive_seed

GODAMBE = "Godambe's sandwich, from networks simulated at the estimate"


def godambe(
    local: LocalModel, design: Design, estimate: Solution, n_draws: int, seed: int, progress: Progress
) -> tuple[Errors, Resemblance]:
    """The inverse Hessian on both sides of the score's variance."""
    canonical = local.parameters.canonical(estimate.values)

    def scores(draw: Draw) -> NamedArrays:
        def of_block(block: Block) -> Floats:
            pairs_seed = derive_seed(seed, "pairs", draw.index, block.index)
            rows = block_rows(local, block, draw.ties[block.index], design.shortcut, pairs_seed, progress)
            return evaluate(rows, canonical[block.index]).gradient

        return {"scores": np.array(local.map(of_block))}

    draws, resemblance = simulated(local, estimate.values, n_draws, scores, seed, progress)
    by_block = np.stack([result["scores"] for result in draws.results], axis=1)
    # Blocks are independent, and each one's score has mean 0.
    spread = local.parameters.total_matrix(by_block.transpose(0, 2, 1) @ by_block / n_draws)
    covariance = estimate.covariance @ spread @ estimate.covariance
    return Errors(covariance, np.full(len(covariance), float(n_draws)), GODAMBE, draws.warnings), resemblance


def simulated(
    local: LocalModel, values: Floats, n_draws: int, use: Callable[[Draw], NamedArrays], seed: int, progress: Progress
) -> tuple[Draws, Resemblance]:
    """Draws for a sandwich, which must be near enough to the data to speak for them; and how near some are."""
    stride, network = max(1, n_draws // MOST_DRAWS), local.model.network

    def outlined(draw: Draw) -> NamedArrays:
        if draw.index % stride:
            return use(draw)
        return use(draw) | {"outline": outline(network, local.whole(draw.ties), progress)}

    draws = draw_blocks(local, values, n_draws, outlined, ChainOptions(), seed, progress, RESEMBLANCE)
    observed = outline(network, local.whole([block.ties for block in local.blocks]), progress)
    return draws, Resemblance(observed, np.array([result["outline"] for result in draws.results[::stride]]))
