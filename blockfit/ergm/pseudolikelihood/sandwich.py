"""Standard errors of a pseudolikelihood estimate that hold when ties depend on each other."""

from dataclasses import dataclass, field

import numpy as np

from blockfit.arrays import Floats, NamedArrays
from blockfit.ergm.local import Block, LocalModel
from blockfit.ergm.pseudolikelihood.design import Design, block_rows
from blockfit.ergm.pseudolikelihood.regression import Estimate, evaluate, solve
from blockfit.ergm.sampler.degeneracy import RESEMBLANCE
from blockfit.ergm.sampler.draws import ChainOptions, Draw, draw_blocks
from blockfit.progress import Progress
from blockfit.rng import derive_seed


@dataclass(frozen=True)
class Errors:
    """Each coefficient's variance (NaN if it has none) and the degrees of freedom of its t distribution."""

    variances: Floats
    degrees_of_freedom: Floats
    warnings: list[str] = field(default_factory=list)


def jackknife(design: Design, estimate: Estimate, specific: np.ndarray, progress: Progress) -> Errors:
    """Leave out each block in turn, and take one Newton step from the estimate.

    A coefficient's effective number of blocks is 1 over the sum of their squared shares in its information; less 1,
    that is its degrees of freedom. Coefficients that are `specific` to a block are profiled out, and get no error.
    """
    shared = estimate.free & ~specific
    scores, hessians = [], []
    for index in range(len(design.starts) - 1):
        progress.check()
        rows = design.of_block(index)
        columns = np.union1d(np.flatnonzero(shared), rows.columns) if specific.any() else np.arange(len(shared))
        rows = (
            rows._replace(columns=np.searchsorted(columns, rows.columns).astype(np.int32)) if specific.any() else rows
        )
        _, score, hessian = evaluate(rows, estimate.values[columns])
        if (own := (estimate.free & specific)[columns]).any():
            hessian = hessian - hessian @ solve(hessian, hessian, own)
        scores.append(score[shared[columns]])
        hessians.append(hessian[shared[columns]][:, shared[columns]])

    errors = Errors(np.full(len(shared), np.nan), np.zeros(len(shared)))
    if len(scores) > 1 and shared.any():
        unit = np.sqrt(np.diag(np.sum(hessians, axis=0)))
        each = np.array(hessians) / np.outer(unit, unit)
        total = each.sum(axis=0)
        inverse = np.linalg.inv(total)
        shares = np.einsum("ji,bji->bi", inverse, each @ inverse) / np.diag(inverse)
        rest = total - each + 1e-11 * np.eye(len(unit))
        shifts = np.linalg.solve(rest, (np.array(scores) / unit)[..., None])[..., 0] / unit
        # A coefficient that one block alone identifies does not move when any block is left out.
        alone = np.diagonal(np.linalg.inv(rest), axis1=1, axis2=2).max(axis=0) > 1e5 * np.diag(inverse)
        variances = (len(scores) - 1) * shifts.var(axis=0)
        errors.variances[shared] = np.where(alone, np.nan, variances)
        errors.degrees_of_freedom[shared] = np.where(alone, 0, np.maximum(1 / (shares**2).sum(axis=0) - 1, 1))
    return errors


def godambe(
    local: LocalModel, design: Design, estimate: Estimate, n_draws: int, seed: int, progress: Progress
) -> Errors:
    """The inverse Hessian on both sides of the score's variance over networks simulated from the estimate."""

    def scores(draw: Draw) -> NamedArrays:
        def of_block(block: Block) -> Floats:
            pairs_seed = derive_seed(seed, "pairs", draw.index, block.index)
            rows = block_rows(local, block, draw.ties[block.index], design.stride, pairs_seed, progress)
            return evaluate(rows, block.own(estimate.values))[1]

        return {"scores": np.array(local.map(of_block))}

    draws = draw_blocks(local, estimate.values, n_draws, scores, ChainOptions(), seed, progress, RESEMBLANCE)
    by_block = np.stack([result["scores"] for result in draws.results], axis=1)
    # Blocks are independent, and each one's score has mean 0.
    spread = local.total_matrix(by_block.transpose(0, 2, 1) @ by_block / n_draws)
    variances = np.einsum("ij,ji->i", estimate.covariance @ spread, estimate.covariance)
    return Errors(variances, np.full(len(variances), float(n_draws)), draws.warnings)
