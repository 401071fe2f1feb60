"""Running a block's chain until its start is forgotten, and measuring how long that takes."""

import numpy as np

from blockfit.arrays import Floats
from blockfit.ergms.local import LocalModel
from blockfit.ergms.sampler.chain import Chains
from blockfit.ergms.sampler.degeneracy import NEVER_SETTLES
from blockfit.ergms.sampler.walk import FINGERPRINT, TIE_COUNT
from blockfit.inference.mixing import autocorrelation_time

MOST_MOVES_A_TIE = 1_000  # a chain whose autocorrelation time is longer is hopping between modes
_DRAWS_A_LEG = 16


def settle(chain: Chains, most_drift: float | None = None) -> int:
    """The autocorrelation time, in moves, of a chain in one block. See `check_drift` for `most_drift`.

    Errors in that time average out over many blocks, and a large block is dear, so those get a shorter look.
    """
    (block,), local = chain.blocks, chain.sampler.local
    briefly, guard = len(local.blocks) >= 20 or len(block.ties) > 20_000, chain.sampler.guard(block)
    legs, longest, moves_a_tie = (4, 4, 4) if briefly else (16, 6, 2)
    spacing, n_ties = 0, len(chain.ties[0])
    while True:
        spacing, records = max(2 * spacing, moves_a_tie * max(n_ties - len(block.space.held), 8)), []
        for _ in range(legs):
            records.append(chain.sample(_DRAWS_A_LEG, spacing)[0])
            if most_drift:
                guard.check_drift(chain.ties[0], records[-1][:, TIE_COUNT].mean() - len(block.ties), most_drift)
        time, n_ties = _longest_time(local, np.vstack(records)[None]), int(records[-1][-1, TIE_COUNT])
        if time <= longest:
            return int(spacing * time)
        if spacing * time > MOST_MOVES_A_TIE * max(n_ties, len(block.ties), 5000):
            raise guard.error(chain.ties[0], NEVER_SETTLES)


def _longest_time(local: LocalModel, series: Floats) -> float:
    """In records, of the statistics and of the ties themselves.

    Among very many statistics the longest is mostly noise, so there the slowest twentieth is passed over.
    """
    times = autocorrelation_time(series)
    watched = [*np.flatnonzero(local.model.statistics.dependent), TIE_COUNT, FINGERPRINT]
    return float(max(1, times[watched].max(), np.quantile(times, 0.95, method="higher")))
