"""Errors that allow for the blocks having been recovered.

Recoveries may end in different optima, and within one a node with few ties may belong to several blocks. Putting each
such node in its likeliest block is not neutral: it sends the ties that best suit the model between blocks there.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.blocks.between import PREFIX
from blockfit.blocks.estimation import HierarchicalFit, with_errors
from blockfit.blocks.hierarchy import Hierarchy
from blockfit.blocks.recovery import Clustering
from blockfit.blocks.recovery.agreement import adjusted_rand
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.options import FitOptions
from blockfit.network.levels import Levels
from blockfit.progress import Progress, Quiet
from blockfit.rng import derive_seed

FEW_RECOVERIES, _MANY_RECOVERIES = 3, 9
_AGREEMENT = 0.97  # the adjusted Rand index at which few will do
_LARGE = 1_000_000  # ties, at which few must do
_SOFTENING = 0.5  # mean-field probabilities are too sure; at this power, draws err as planted recoveries do
_FOR_BLOCKS = ", plus the variation between recoveries of the blocks"


def recover_often(recover: Callable[[int, Progress], Clustering], progress: Progress) -> list[Clustering]:
    """Recoveries by number, with the one first that agrees best with the others."""
    found = [recover(0, progress)]
    for count in (FEW_RECOVERIES, _MANY_RECOVERIES):
        while len(found) < count:
            progress.report("other recoveries", len(found) / count)
            found.append(recover(len(found), Quiet(progress)))
        best, agreement = _most_central([each.blocks for each in found])
        if agreement >= _AGREEMENT or found[0].network.n_edges > _LARGE:
            break
    return [found.pop(best), *found]


def allow_for_blocks(
    fit: HierarchicalFit,
    hierarchy: Hierarchy,
    recoveries: list[Clustering],
    options: FitOptions,
    seed: int,
    progress: Progress,
) -> HierarchicalFit:
    """Add to each variance the mean square by which other plausible blocks move its pseudolikelihood estimate, which
    is quick to get. They are drawn from the recoveries' membership probabilities."""
    names, model, fitted = [row.term for row in fit.whole.summary.coefficients], hierarchy.model, recoveries[0].blocks
    unbounded = replace(model, space=replace(model.space, bounds=None))
    count = FEW_RECOVERIES if model.network.n_edges > _LARGE else _MANY_RECOVERIES
    others = [_drawn(recoveries[k % len(recoveries)], derive_seed(seed, "blocks", k)) for k in range(count)]
    if not (others := [blocks for blocks in others if adjusted_rand(blocks, fitted) < 1]):
        return fit

    def estimates(number: int, blocks: Ints) -> Floats:
        progress.report("other blocks", number / (len(others) + 1))
        labels, codes = np.unique(blocks, return_inverse=True)
        other, found = Hierarchy(unbounded, Levels(codes.astype(np.int32), list(map(str, labels)))), dict[str, float]()
        for prefix, part in (("", other.inside), (PREFIX, other.between)):
            assert part
            mple = Estimation(part, options, 0, Quiet(progress), "").mple
            found |= {prefix + part.names[column]: mple.values[column] for column in mple.reported}
        return np.array([found.get(name, np.nan) for name in names])

    table = np.array(list(itertools.starmap(estimates, enumerate([fitted, *others]))))
    moves = np.nan_to_num(table[1:] - table[0])
    squares = moves.T @ moves / count
    return with_errors(fit, hierarchy, fit.whole.errors.plus(np.diag(squares), squares, count, ""), _FOR_BLOCKS)


def _drawn(clustering: Clustering, seed: int) -> Ints:
    counts, blocks, weights = clustering.memberships
    lasts, totals = np.cumsum(counts) - 1, np.cumsum(weights**_SOFTENING)
    spots = totals[lasts] - np.random.default_rng(seed).random(len(counts)) * np.diff(totals[lasts], prepend=0)
    return blocks[np.searchsorted(totals, spots).clip(lasts - counts + 1, lasts)]


def _most_central(partitions: Sequence[Ints]) -> tuple[int, float]:
    """The partition that agrees best with the others, and the least that any agrees with it."""
    agreements = np.eye(len(partitions))
    for a, b in itertools.combinations(range(len(partitions)), 2):
        agreements[a, b] = agreements[b, a] = adjusted_rand(partitions[a], partitions[b])
    best = int(agreements.sum(axis=1).argmax())
    return best, float(agreements[best].min())
