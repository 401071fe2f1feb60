"""A trial run that measures how many swaps make a chain forget where it was.

One statistic would need a long run to show its autocorrelation. Many random projections of the graph show theirs,
on average, in a short one. Some take all pairs alike, and some are weighted towards hubs, whose ties are the
slowest to change.
"""

import math
from dataclasses import dataclass

import numpy as np

from blockfit.arrays import Floats
from blockfit.errors import BlockfitError
from blockfit.nulls.chain import Chain
from blockfit.nulls.moves import SWAPS_TRIED
from blockfit.nulls.spaces import Multigraph, Space
from blockfit.nulls.sums import sketches
from blockfit.progress import Progress
from blockfit.rng import stream

RESIDUAL_CORRELATION = 0.02  # what is left between one sample and the next
_MEASURABLE_CORRELATION = 0.15
_LEAST_SPACING = 128
_STUCK_AFTER, _MOST_WORK = 4e6, 1e10  # in plain swaps


@dataclass(frozen=True)
class Pilot:
    """Where the trial run ended, and what it found. It is `stuck` if the graph never changed."""

    graph: Multigraph
    spacing: int
    window: int
    swaps: int
    stuck: bool = False


def run_pilot(graph: Multigraph, space: Space, keep_components: bool, seed: int, progress: Progress) -> Pilot:
    def tick(_: float) -> None:
        progress.report("measuring the chain's memory", 0, swaps_between_looks=stride)

    n_ties, stride = graph.n_ties, max(graph.n_ties, 16)
    if space.multi_edges and space.labels == "vertex" and not keep_components:
        # Heavy multi-edges take long to wear down under vertex labels, and no time under stub labels.
        loosened = Chain(graph, space.model_copy(update={"labels": "stub"}), 0, stream(seed, "loosen"), tick)
        next(loosened.samples(1, 4 * stride))
        graph = loosened.graph
    chain = Chain(graph, space, int(keep_components), stream(seed, "pilot"), tick)
    out, into = (degrees.astype(float) for degrees in graph.degrees)
    work = 0.0
    while True:
        if keep_components:
            chain.tune_window()
        looks = int(np.clip(2**22 / n_ties / chain.cost_of_swap(), 16, 256))
        work += 1.25 * looks * stride * chain.cost_of_swap()
        if work > max(_MOST_WORK, 1000 * n_ties):
            raise BlockfitError(
                f"The chain over {space} is too slow for its spacing to be measured. Nearly complete graphs do this, "
                "as does `keep_components` on a large network with many leaves or small components. Choose another "
                "space, or set both `spacing` and `burn_in`."
            )
        chain.advance(looks // 4 * stride)
        batches, n_buckets = chain.samples(looks + 1, stride), 1024 if looks < 64 else 128
        series = np.concatenate([sketches(batch, graph.directed, out, into, n_buckets) for batch in batches])
        varies = np.ptp(series, axis=0).max(axis=1) > 1e-12 * np.abs(series).max(axis=(0, 2))
        tried = int(chain.state.counters[SWAPS_TRIED])
        if not varies.any() and work > _STUCK_AFTER:
            return Pilot(graph, n_ties, chain.window, tried, stuck=True)
        if varies.any() and (memory := _memory(series[:, varies])):
            return Pilot(chain.graph, max(math.ceil(memory * stride), n_ties, _LEAST_SPACING), chain.window, tried)
        stride *= 2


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
