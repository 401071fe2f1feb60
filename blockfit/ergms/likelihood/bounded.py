"""A start for a model whose space bounds the degrees, where the pseudolikelihood is only a guide."""

from dataclasses import replace

import numpy as np

from blockfit.arrays import Flags, Floats
from blockfit.ergms.likelihood.ensemble import sweep_lengths
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.pseudolikelihood.regression import Solution, regress
from blockfit.ergms.pseudolikelihood.rows import Rows
from blockfit.ergms.sampler.chain import Chains, Sampler
from blockfit.ergms.sampler.walk import TIE_COUNT
from blockfit.errors import listing
from blockfit.inference.algebra import drop_aliased
from blockfit.progress import Progress
from blockfit.rng import derive_seed

_LEAST_MOVES = 500


def constant_terms(local: LocalModel, movable: Flags, seed: int, progress: Progress) -> dict[int, str]:
    """A note for each coefficient whose statistic, alone or with earlier ones, a free walk never changes."""
    sampler = Sampler(local, np.zeros(len(movable)), progress)
    n_steps = 24 + 3 * len(local.model.statistics)

    def squares(block: Block) -> Floats:
        chain = Chains(sampler, [block]).start([block.space.held_first(block.ties)], derive_seed(seed, block.index))
        moves = max(4 * int(sweep_lengths([block])[0]) // n_steps, _LEAST_MOVES)
        path = np.vstack([local.measure(block, block.ties, progress), chain.sample(n_steps, moves)[0, :, :TIE_COUNT]])
        steps = np.diff(path, axis=0)
        steps[np.abs(steps) < 1e-11 * np.abs(path).max(axis=0)] = 0
        return steps.T @ steps

    constant = drop_aliased(local.parameters.total_matrix(local.map(squares)), movable.copy())
    causes = {
        column: f"make it collinear with {listing(local.names[c] for c in others)}" if others else "hold it constant"
        for column, others in constant.items()
    }
    return {c: f"The constraints {cause}, so it cannot be estimated and is left out." for c, cause in causes.items()}


def regress_with_intercept(rows: Rows, names: list[str], start: Floats, free: Flags, progress: Progress) -> Solution:
    """As `regress`, beside an intercept that stands in for a fixed number of ties, and is then forgotten."""
    columns = np.pad(rows.columns + 1, [(0, 0), (0, 1)])
    rows = Rows(columns, np.pad(rows.values, [(0, 0), (0, 1)], constant_values=1), rows.tallies)
    found = regress(rows, ["the number of ties", *names], np.append(0, start), np.append(True, free), progress)
    return replace(
        found,
        **{name: getattr(found, name)[1:] for name in ("values", "free", "direction", "collinear")},
        covariance=found.covariance[1:, 1:],
        notes={column - 1: note for column, note in found.notes.items() if column},
    )
