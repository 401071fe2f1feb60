"""Rates of the form left_i . right_j: their values at given pairs, and draws whose cost follows what is drawn."""

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.bits import dot, prefetch
from blockfit.chunks import chunks
from blockfit.compiled import lean_kernel
from blockfit.network.network import simple_ties
from blockfit.progress import Progress

_NEARLY_CERTAIN = 1 - 1e-6


def pair_rates(left: Floats, right: Floats, sources: Ints, targets: Ints, progress: Progress) -> Floats:
    rates = np.empty(len(sources))
    left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
    sources, targets = (np.require(end, np.int32, ["C", "W"]) for end in (sources, targets))
    for first, last in chunks(len(rates), len(rates) * (1 + left.shape[1] / 16), progress):
        _write_rates(left, right, sources[first:last], targets[first:last], rates[first:last])
    return rates


@lean_kernel
def _write_rates(left: Floats, right: Floats, sources: Ints, targets: Ints, rates: Floats) -> None:
    for pair in range(len(rates)):
        soon = targets[min(pair + 4, len(rates) - 1)] * right.shape[1]
        for entry in range(0, right.shape[1], 8):
            prefetch(right, soon + entry)
        rates[pair] = dot(left[sources[pair]], right[targets[pair]])


def draw_events(left: Floats, right: Floats, random: np.random.Generator, progress: Progress) -> tuple[Ints, Ints]:
    """Each pair (i, j) appears Poisson(left_i . right_j) times."""
    sources, targets = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    for sending, receiving in zip(left.T, right.T, strict=True):
        progress.check()
        if (total := receiving.sum()) > 0:
            sources.append(np.repeat(np.arange(len(left), dtype=np.int32), random.poisson(sending * total)))
            received = random.multinomial(len(sources[-1]), receiving / total)
            targets.append(random.permutation(np.repeat(np.arange(len(right), dtype=np.int32), received)))
    return np.concatenate(sources), np.concatenate(targets)


def draw_ties(left: Floats, right: Floats, directed: bool, seed: int, progress: Progress) -> Ints:
    """Each pair is tied with probability min(1, left_i . right_j).

    Events at `boost` times that rate reach a pair at least so often, and thinning the pairs reached makes it exact.
    """
    random = np.random.default_rng(seed)
    greatest = np.clip(left.max() * right.sum(axis=1).max(), 1e-9, _NEARLY_CERTAIN)
    boost = -np.log1p(-greatest) / greatest
    sources, targets = draw_events(boost * left, right, random, progress)
    ordered = directed | (sources < targets)
    sources, targets = simple_ties(sources[ordered], targets[ordered], directed)
    rates = pair_rates(left, right, sources, targets, progress)
    kept = random.random(len(rates)) * -np.expm1(-boost * rates) < rates
    return np.column_stack([sources[kept], targets[kept]])
