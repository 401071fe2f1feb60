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
from blockfit.nulls.moves import SWAPS_MADE, SWAPS_TRIED, TRIANGLES_MADE
from blockfit.nulls.spaces import Multigraph, Space
from blockfit.nulls.sums import sketches
from blockfit.progress import Progress
from blockfit.rng import stream

RESIDUAL_CORRELATION = 0.02  # what is left between one sample and the next
_MEASURABLE_CORRELATION = 0.15
_LEAST_SPACING = 128
_STUCK_AFTER = 1 << 23
_MOST_SWAPS = 4e9


@dataclass(frozen=True)
class Pilot:
    """Where the trial run ended, and what it found. It is `stuck` if no move ever changed the graph."""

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
    counters = chain.state.counters
    while True:
        if keep_components:
            chain.tune_window()
        looks = int(np.clip(2**22 / n_ties / chain.cost_of_swap(), 16, 256))
        n_buckets = min(2 << n_ties.bit_length(), 1024 if looks < 64 else 128)
        chain.advance(looks // 4 * stride)
        batches = chain.samples(looks + 1, stride)
        series = np.concatenate([sketches(batch, graph.directed, out, into, n_buckets) for batch in batches])
        tried = int(counters[SWAPS_TRIED])
        work = tried * chain.cost_of_swap()
        if (memory := _memory(series)) is not None:
            return Pilot(chain.graph, max(math.ceil(memory * stride), n_ties, _LEAST_SPACING), chain.window, tried)
        if not counters[SWAPS_MADE] + counters[TRIANGLES_MADE] and work > _STUCK_AFTER:
            return Pilot(graph, n_ties, chain.window, tried, stuck=True)
        if work > max(_MOST_SWAPS, 1000 * n_ties):
            raise BlockfitError(
                f"After {tried:,} swaps the chain over {space} still remembers where it was. Nearly complete graphs "
                "do this, as does `keep_components` on a large network with many leaves or small components. Choose "
                "another space, or set both `spacing` and `burn_in`."
            )
        stride *= 2


def _memory(series: Floats) -> float | None:
    """The looks after which the correlation is down to the residual one; None if the series is too short to tell.

    The mean squared change over a lag is in proportion to 1 less the correlation, and needs no estimate of the mean.
    """

    def change(lag: int) -> Floats:
        return np.square(series[lag:] - series[:-lag]).mean(axis=(0, 2))

    series = series[:, np.ptp(series, axis=0).max(axis=1) > 1e-12 * np.abs(series).max(axis=(0, 2))]
    plateau = np.mean([change(eighths * len(series) // 8) for eighths in (3, 4, 5)], axis=0)
    if not (len(plateau) and plateau.all()):
        return None
    for lag in range(1, max(4, len(series) // 16) + 1):
        correlation = float((1 - change(lag) / plateau).max())
        if correlation < _MEASURABLE_CORRELATION:
            return lag * math.log(RESIDUAL_CORRELATION) / math.log(max(correlation, RESIDUAL_CORRELATION))
    return None
