"""A trial run that measures how many swaps make a chain forget where it was.

One statistic would need a long run to show its autocorrelation. Many random projections of the graph show theirs,
on average, in a short one. Some take all pairs alike, and some are weighted towards hubs, whose ties are the
slowest to change.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from blockfit.arrays import Bits, Floats
from blockfit.errors import BlockfitError
from blockfit.nulls.chain import Branches, SwapChain, Tick
from blockfit.nulls.components.chain import KeepingChain, Tuning
from blockfit.nulls.moves import SWAPS_TRIED
from blockfit.nulls.spaces import Multigraph, Space
from blockfit.nulls.sums import sketcher
from blockfit.progress import Progress
from blockfit.rng import stream

RESIDUAL_CORRELATION = 0.02  # what is left between one sample and the next
_MEASURABLE_CORRELATION = 0.15
_LEAST_SPACING, _SETTLING_SWEEPS = 128, 16
_STUCK_AFTER, _MOST_WORK = 4e6, 1e10  # in plain swaps


@dataclass(frozen=True)
class Pilot:
    """Where the trial run ended, and what it found. It is `stuck` if the graph never changed."""

    branches: Branches
    spacing: int = 0
    swaps: int = 0
    stuck: bool = False


def without_pilot(graph: Multigraph, space: Space, keep_components: bool, seed: int, progress: Progress) -> Pilot:
    """For chains whose spacing is known."""
    if not keep_components:
        return Pilot(partial(SwapChain, graph, space))
    chain = KeepingChain(graph, space, stream(seed), lambda _: progress.check(), Tuning())
    chain.tune()
    return Pilot(chain.branches())


def run_pilot(graph: Multigraph, space: Space, keep_components: bool, seed: int, progress: Progress) -> Pilot:
    def tick(_: float) -> None:
        progress.report("measuring the chain's memory", 0, swaps_between_looks=stride)

    n_ties, stride = graph.n_ties, max(graph.n_ties, 16)
    budget, random = _Budget(space, max(_MOST_WORK, 1000 * n_ties)), stream(seed, "pilot")
    if keep_components:
        chain: SwapChain = _settled(KeepingChain(graph, space, random, tick, Tuning()), stride, budget)
    elif space.multi_edges and space.labels == "vertex":
        chain = SwapChain(_loosened(graph, space, stream(seed, "loosen"), tick), space, random, tick)
    else:
        chain = SwapChain(graph, space, random, tick)
    sketch = sketcher(graph)
    while True:
        looks = int(np.clip(2**22 / n_ties / chain.cost_of_swap(), 16, 256))
        budget.spend(1.25 * looks * stride * chain.cost_of_swap())
        chain.advance(looks // 4 * stride)
        batches, n_buckets = chain.samples(looks + 1, stride), 1024 if looks < 64 else 128
        series = np.concatenate([sketch(batch, n_buckets) for batch in batches])
        varies = np.ptp(series, axis=0).max(axis=1) > 1e-12 * np.abs(series).max(axis=(0, 2))
        tried = int(chain.state.counters[SWAPS_TRIED])
        if not varies.any() and budget.spent > _STUCK_AFTER:
            return Pilot(chain.branches(), n_ties, tried, stuck=True)
        if varies.any() and (memory := _memory(series[:, varies])):
            return Pilot(chain.branches(), max(math.ceil(memory * stride), n_ties, _LEAST_SPACING), tried)
        stride *= 2
        chain.tune()


@dataclass
class _Budget:
    """In plain swaps."""

    space: Space
    most: float
    spent: float = 0

    def spend(self, work: float) -> None:
        self.spent += work
        if self.spent > self.most:
            raise BlockfitError(
                f"The chain over {self.space} is too slow for its spacing to be measured. Nearly complete graphs do "
                "this, as does `keep_components` with several large components or with hardly any cycles. Choose "
                "another space, or set both `spacing` and `burn_in`."
            )


def _loosened(graph: Multigraph, space: Space, random: Bits, tick: Tick) -> Multigraph:
    """Heavy multi-edges take long to wear down under vertex labels, and no time under stub labels."""
    chain = SwapChain(graph, space.model_copy(update={"labels": "stub"}), random, tick)
    next(chain.samples(1, 4 * max(graph.n_ties, 16)))
    return chain.graph


def _settled(chain: KeepingChain, sweep: int, budget: _Budget) -> KeepingChain:
    """Real small components are denser than typical ones, and wear down long after the rest is shuffled. So the chain
    runs on, ever longer, until the stubs outside the largest component stop drifting one way."""
    outside, drift, n_swaps = chain.smaller_components().sum(), 0, _SETTLING_SWEEPS * sweep
    chain.tune()
    while outside:
        budget.spend(n_swaps * chain.cost_of_swap())
        chain.advance(n_swaps)
        chain.tune()
        change = chain.smaller_components().sum() - outside
        if change == 0 or change * drift < 0:
            break
        outside, drift, n_swaps = outside + change, change, 2 * n_swaps
    return chain


def _memory(series: Floats) -> float | None:
    """The looks after which the correlation is down to the residual one; None if the series is too short to tell.

    The mean squared change over a lag is in proportion to 1 less the correlation, and needs no estimate of the mean.
    """

    def change(lag: int) -> Floats:
        return np.square(series[lag:] - series[:-lag]).mean(axis=(0, 2))

    plateau = np.mean([change(eighths * len(series) // 8) for eighths in (3, 4, 5)], axis=0)
    if not plateau.all():
        return None
    for lag in range(1, max(4, len(series) // 16) + 1):
        correlation = float((1 - change(lag) / plateau).max())
        if correlation < _MEASURABLE_CORRELATION:
            return lag * math.log(RESIDUAL_CORRELATION) / math.log(max(correlation, RESIDUAL_CORRELATION))
    return None
