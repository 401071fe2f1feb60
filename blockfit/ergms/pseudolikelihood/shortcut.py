"""What is done where continuous attributes give the pairs more distinct rows than memory holds.

Those attributes are finely rounded; and where even that leaves too many, the untied pairs are sampled and weighted.
"""

from typing import NamedTuple, Self

import numpy as np

from blockfit.arrays import Bits, Floats, Ints
from blockfit.compiled import lean_kernel
from blockfit.ergms.factors import Use
from blockfit.ergms.features import Features, profiles
from blockfit.ergms.pseudolikelihood.rows import (
    PAIRS,
    SAMPLING,
    TIES,
    Rows,
    RowTable,
    commit,
    draft_features,
    new_table,
)
from blockfit.network.network import Network
from blockfit.rng import below, stream

MOST_ROWS = 20_000_000
LEAST_SAMPLE = 4_000_000
STEPS_A_SPREAD = 64
_MOST_CLASSES = 4000
_LEAST_ROUNDED = 1_000_000  # pairs in one block; in fewer, rounding leaves most nodes distinct
_TRIALS = 100_000


class Shortcut(NamedTuple):
    """One untied pair in `stride` is sampled, unless rounding each variable to its `steps` lets all be counted."""

    stride: int = 1
    steps: Floats | None = None

    @classmethod
    def of(cls, features: Features, network: Network, pairs: Ints, n_ties: int) -> Self:
        """For blocks with so many pairs each, and so many ties in all. `features` are those of the whole network."""
        if pairs.sum() <= MOST_ROWS:
            return cls()
        tally = new_table(_TRIALS, features.width)
        _tally_random_pairs(features, _TRIALS, stream(0), tally)
        distinct = tally.slots[-1] if tally.slots[-1] < _TRIALS / 2 else np.inf
        if np.minimum(pairs, distinct).sum() <= MOST_ROWS:
            return cls()
        plain = cls(stride_for(pairs.sum(), n_ties))
        if pairs.max() < _LEAST_ROUNDED or not (steps := _steps(features, network)).any():
            return plain
        rounding = plain._replace(steps=steps)
        classes = profiles(rounding.rounded(features).node_values[:, steps > 0])[1]
        return rounding if len(classes) <= _MOST_CLASSES else plain

    def rounded(self, features: Features) -> Features:
        if self.steps is None:
            return features
        values, chosen = features.node_values.copy(), np.flatnonzero(self.steps)
        values[:, chosen] = np.rint(values[:, chosen] / self.steps[chosen]) * self.steps[chosen]
        return features._replace(node_values=values)

    def warnings(self, rows: Rows, where: str) -> list[str]:
        cause, warnings = f"The pairs {where} are too many and too varied to count exactly", []
        if self.steps is not None:
            warnings.append(
                f"{cause}, so continuous attributes were rounded to 1/{STEPS_A_SPREAD} of their spread or finer. That "
                "moves the estimates by far less than their errors."
            )
        pairs, ties, sampling = (rows.tallies[:, kind].sum() for kind in (PAIRS, TIES, SAMPLING))
        if sampling:
            warnings.append(
                f"{cause}, so about 1 in {sampling / (pairs - ties) + 1:,.0f} of those without a tie was sampled and "
                "weighted. The standard errors include that; any log-likelihood is approximate. Rounding continuous "
                "attributes would let all pairs be counted."
            )
        return warnings


def stride_for(pairs: int, n_ties: int) -> int:
    return max(1, int(pairs // max(LEAST_SAMPLE, 3 * n_ties)))


def _steps(features: Features, network: Network) -> Floats:
    """For each variable a power of two, on whose multiples sums and differences are exact; or 0, to leave it alone.

    The spread is the lesser of the nodes' quartile range and the median gap across a tie. The stronger an attribute's
    effect, the smaller that gap, so the error in a pair's log-odds stays about the same.
    """
    steps = np.zeros(features.node_values.shape[1])
    for variable in features.variables_of(Use.MAGNITUDE):
        values = features.node_values[:, variable]
        gaps = np.abs(values[network.sources] - values[network.targets])
        if len(gaps) and (spread := min(np.ptp(np.quantile(values, [0.25, 0.75])), np.median(gaps))) > 0:
            step = 2 ** np.floor(np.log2(spread / STEPS_A_SPREAD))
            steps[variable] = step * (len(np.unique(np.rint(values / step))) < len(np.unique(values)))
    return steps


@lean_kernel
def _tally_random_pairs(features: Features, trials: int, state: Bits, tally: RowTable) -> None:
    n_nodes = len(features.node_values)
    for _ in range(trials):
        draft_features(tally, features, below(state, n_nodes), below(state, n_nodes))
        commit(tally, 1.0, 0.0, 0.0)
