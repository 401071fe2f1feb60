"""The regression of a local model: every block's rows, under the model's coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from blockfit.arrays import Floats, Ints
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.pseudolikelihood.pairs import PairCounter
from blockfit.ergms.pseudolikelihood.regression import Solution, linear, moments
from blockfit.ergms.pseudolikelihood.rows import SAMPLING, Rows, empty_rows, stack
from blockfit.ergms.pseudolikelihood.shortcut import Shortcut
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed


@dataclass(frozen=True)
class Design:
    """Block b has the rows from `starts[b]` to `starts[b + 1]`."""

    rows: Rows
    starts: Ints
    shortcut: Shortcut


def build_design(local: LocalModel, seed: int, progress: Progress) -> Design:
    shortcut = Shortcut.of(local.features, local.model.network, local.pairs, local.n_ties)
    meter = Meter(progress, "change statistics", local.pairs.sum())

    def rows_of(block: Block) -> Rows:
        meter.advance(local.pairs[block.index])
        its_seed = derive_seed(seed, "pairs", block.index)
        return local.parameters.pooled(block.index, block_rows(local, block, block.ties, shortcut, its_seed, progress))

    parts = local.map(rows_of) or [empty_rows(0, 1)]
    return Design(stack(parts), np.cumsum([0, *(part.size for part in parts)]), shortcut)


def block_rows(local: LocalModel, block: Block, ties: Ints, shortcut: Shortcut, seed: int, progress: Progress) -> Rows:
    """The rows of a block's observed pairs, were it to have these ties, under the formula's unscaled statistics."""
    graph, counts = local.graph(block, ties)
    features = local.features.among(block.nodes)
    return PairCounter(graph, ties, features, counts, shortcut, seed, progress, block.space.seen(ties)).rows()


def likelihood_covariance(rows: Rows, estimate: Solution) -> Floats:
    """The covariance where pairs are independent: the inverse Hessian, plus the variance that sampling added."""
    if not rows.tallies[:, SAMPLING].any():
        return estimate.covariance
    variances = rows.tallies[:, SAMPLING] * expit(linear(rows, estimate.values)) ** 2
    added = moments(rows, np.zeros(rows.size), variances, len(estimate.values))[1]
    return estimate.covariance + estimate.covariance @ (added @ estimate.covariance)
