"""Standard errors of a pseudolikelihood estimate that hold when ties depend on each other."""

from dataclasses import dataclass, field

import numpy as np

from blockfit.arrays import Flags, Floats, NamedArrays
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.pseudolikelihood.design import Design, block_rows
from blockfit.ergms.pseudolikelihood.regression import Solution, evaluate, evaluate_blocks
from blockfit.ergms.sampler.degeneracy import RESEMBLANCE
from blockfit.ergms.sampler.draws import ChainOptions, Draw, draw_blocks
from blockfit.inference.algebra import sandwiched
from blockfit.progress import Progress
from blockfit.rng import derive_seed

_MOST_ENTRIES = 3e7  # a model wider than this allows has terms for single nodes, which blocks do not share


@dataclass(frozen=True)
class Errors:
    """Each coefficient's variance (NaN if it has none) and the degrees of freedom of its t distribution."""

    variances: Floats
    degrees_of_freedom: Floats
    warnings: list[str] = field(default_factory=list)


def jackknife(local: LocalModel, design: Design, estimate: Solution, progress: Progress) -> Errors:
    """Leave out each block in turn, and take one Newton step from the estimate.

    A coefficient's effective number of blocks is 1 over the sum of their squared shares in its information; less 1,
    that is its degrees of freedom. Coefficients that are specific to a block are profiled out, and get no error.
    """
    specific = np.bincount(local.statistic_of)[local.statistic_of] > 1
    shared, n_blocks = estimate.free & ~specific, len(local.blocks)
    errors = Errors(np.full(len(shared), np.nan), np.zeros(len(shared)))
    if n_blocks < 2 or not shared.any() or n_blocks * len(local.model.statistics) ** 2 > _MOST_ENTRIES:
        return errors
    scores, hessians = _profiled(local, design, estimate, specific, progress)
    unit, ridge = np.sqrt(np.diag(hessians.sum(axis=0))), 1e-11 * np.eye(shared.sum())
    each = hessians / np.outer(unit, unit)
    with_all = np.linalg.inv(each.sum(axis=0) + ridge)
    without = np.linalg.inv(each.sum(axis=0) - each + ridge)
    shifts = (without @ (scores / unit)[..., None])[..., 0] / unit
    shares = np.einsum("ji,bji->bi", with_all, each @ with_all) / np.diag(with_all)
    # A coefficient that one block alone identifies would seem not to move when any block is left out.
    alone = np.diagonal(without, axis1=1, axis2=2).max(axis=0) > 1e5 * np.diag(with_all)
    errors.variances[shared] = np.where(alone, np.nan, (n_blocks - 1) * shifts.var(axis=0))
    errors.degrees_of_freedom[shared] = np.where(alone, 0, np.maximum(1 / (shares**2).sum(axis=0) - 1, 1))
    return errors


def _profiled(
    local: LocalModel, design: Design, estimate: Solution, specific: Flags, progress: Progress
) -> tuple[Floats, Floats]:
    """Each block's score and Hessian for the shared coefficients, with its own at their best."""
    scores, hessians = evaluate_blocks(design.rows, design.starts, estimate.values, local.statistic_of, progress)
    own = (estimate.free & specific)[np.array([block.columns for block in local.blocks])]
    if own.any():
        of_own = np.where(own[:, :, None] & own[:, None], hessians, np.eye(own.shape[1]))
        hessians = hessians - hessians @ np.linalg.solve(of_own, hessians * own[:, :, None])
    shared = local.statistic_of[estimate.free & ~specific]
    return scores[:, shared], hessians[:, shared][:, :, shared]


def godambe(
    local: LocalModel, design: Design, estimate: Solution, n_draws: int, seed: int, progress: Progress
) -> Errors:
    """The inverse Hessian on both sides of the score's variance over networks simulated from the estimate."""

    def scores(draw: Draw) -> NamedArrays:
        def of_block(block: Block) -> Floats:
            pairs_seed = derive_seed(seed, "pairs", draw.index, block.index)
            rows = block_rows(local, block, draw.ties[block.index], design.shortcut, pairs_seed, progress)
            return evaluate(rows, block.own(estimate.values))[1]

        return {"scores": np.array(local.map(of_block))}

    draws = draw_blocks(local, estimate.values, n_draws, scores, ChainOptions(), seed, progress, RESEMBLANCE)
    by_block = np.stack([result["scores"] for result in draws.results], axis=1)
    # Blocks are independent, and each one's score has mean 0.
    spread = local.total_matrix(by_block.transpose(0, 2, 1) @ by_block / n_draws)
    variances = sandwiched(estimate.covariance, spread)
    return Errors(variances, np.full(len(variances), float(n_draws)), draws.warnings)
