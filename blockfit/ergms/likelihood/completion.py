"""Ties to start from where the data give none: for unobserved pairs, or for a fit to target statistics."""

import numpy as np
import polars as pl

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.likelihood.ensemble import MOVES_A_TIE, teams_of
from blockfit.ergms.local import LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution, drop_collinear, evaluate, moments, reach
from blockfit.ergms.pseudolikelihood.rows import PAIRS, TIES, Rows
from blockfit.ergms.sampler.chain import Chains, Sampler
from blockfit.ergms.sampler.walk import TIE_COUNT
from blockfit.errors import InputError, listing
from blockfit.inference.algebra import inverse, solve
from blockfit.inference.newton import Expansion, NoMaximumError, maximise
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.threads import parallel_map

IMPUTED_TIES = "imputed_ties"
_MOST_LEGS = 30
_IMPOSSIBLE = "No network has these `target_stats`, or they lie on the edge of what is possible. Check {}."


def draw_free_ties(local: LocalModel, values: Floats, seed: int, progress: Progress) -> list[Ints]:
    """Each block's ties after its chain has run until their number stopped growing."""
    sampler = Sampler(local, values, progress)

    def of_team(team: slice) -> list[Ints]:
        blocks = local.blocks[team]
        starts = [block.space.held_first(block.ties) for block in blocks]
        chains = Chains(sampler, blocks).start(starts, derive_seed(seed, team.start))
        held = np.array([len(block.space.held) for block in blocks])
        free = np.array(list(map(len, starts))) - held
        for _ in range(_MOST_LEGS):
            before, moves = free.sum(), 3 * MOVES_A_TIE * np.maximum(free, 16)
            free = chains.sample(1, moves)[:, 0, TIE_COUNT].astype(int) - held
            if free.sum() <= 1.02 * before:
                break
        return chains.ties

    return [ties for team in parallel_map(of_team, teams_of(local.blocks, 2)) for ties in team]


def imputed_table(parts: list[LocalModel]) -> dict[str, pl.DataFrame]:
    """The ties of the parts' blocks that are no data, if there can be any."""
    network, model = parts[0].model.network, parts[0].model
    if not model.space.unobserved and model.targets is None:
        return {}
    ties = np.concatenate([part.whole([block.ties for block in part.blocks]) for part in parts])
    sources, targets = ties[~network.holds(*ties.T)].T
    return {IMPUTED_TIES: pl.DataFrame({"source": network.ids.gather(sources), "target": network.ids.gather(targets)})}


def fit_to_targets(
    local: LocalModel, rows: Rows, targets: Floats, fixed: Floats, movable: Flags, progress: Progress
) -> Solution:
    """The exact fit of the dyad-independent terms. The dependent ones stay as they are in `fixed`, or at 0."""
    size, (pairs, ties) = len(fixed), rows.tallies[:, [PAIRS, TIES]].T
    sums, gram = moments(rows, np.ones(rows.size), np.ones(rows.size), size)
    estimate = drop_collinear(gram, local.names, fixed, movable)
    free, linear = estimate.free & ~local.dependent, ~local.dependent
    lacking = linear * (targets - moments(rows, ties.copy(), ties.copy(), size)[0])

    def expand(values: Floats) -> Expansion:
        value, gradient, information = evaluate(rows, values)
        return Expansion(value + float(lacking @ values), gradient + lacking, information)

    first = linear * estimate.values
    first += solve(gram, np.log(local.model.network.n_nodes / pairs.sum()) * sums, free)
    try:
        summit = maximise(expand, first, free, lambda step: reach(rows, step), progress)
    except NoMaximumError:
        raise InputError(_IMPOSSIBLE.format(listing(np.array(local.names)[free]))) from None
    if summit.ridge is not None:
        moves = np.abs(summit.ridge) * np.sqrt(gram.diagonal())
        raise InputError(_IMPOSSIBLE.format(listing(np.array(local.names)[moves > 0.01 * moves.max()])))
    estimate.values, estimate.log_likelihood = np.where(linear, summit.point, estimate.values), summit.expansion.value
    estimate.covariance = inverse(summit.expansion.information, free)
    return estimate
