"""Sums over the ties of each of a batch of samples, which is an array of samples by ties by their two ends."""

from collections.abc import Callable

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import lean_kernel
from blockfit.nulls.spaces import Multigraph
from blockfit.nulls.tally import pair_key
from blockfit.rng import scramble


def end_scores(graph: Multigraph, of_source: np.ndarray, of_target: np.ndarray) -> list[Floats]:
    """Scores whose `product_sums` are Pearson's correlation over the ties, or 0s for an end that never varies.

    The degrees fix the means and variances, so the scores serve for every sample.
    """
    scores = []
    for values, ends in zip((of_source, of_target), graph.degrees, strict=True):
        spread = np.ptp(values[ends > 0])
        centred = np.where(ends > 0, values - np.average(values, weights=ends), 0) / (spread or np.inf)
        scores.append(centred / np.sqrt(graph.n_ties * np.average(centred**2, weights=ends)) if spread else centred)
    return scores


def product_sums(samples: Ints, of_source: Floats, of_target: Floats) -> Floats:
    """The sum of `of_source[i] * of_target[j]` over ties i, j."""
    totals = np.zeros(len(samples))
    _add_products(samples, of_source, of_target, totals)
    return totals


def match_counts(samples: Ints, codes: Ints) -> Floats:
    """The number of ties whose ends have the same code."""
    totals = np.zeros(len(samples))
    _add_matches(samples, codes, totals)
    return totals


def sketcher(graph: Multigraph) -> Callable[[Ints, int], Floats]:
    """A function of samples and of a power of two of buckets: random projections, by sample, family and bucket.

    Each pair has a random bucket and a random mark, of mean 0. Its ties add the mark there in the first family, and
    the mark times their ends' degrees in the second. In the third, each node adds its partners' log degrees to its
    bucket, times its own degree.
    """
    sending, receiving = (np.column_stack([ends, np.log1p(ends)]).astype(np.float32) for ends in graph.degrees)
    receiving = receiving if graph.directed else sending

    def sketch(samples: Ints, n_buckets: int) -> Floats:
        totals = np.zeros((len(samples), 3, n_buckets))
        _add_sketches(samples, graph.directed, sending, receiving, totals)
        return totals

    return sketch


@lean_kernel
def add_class_ties(samples: Ints, source_classes: Ints, target_classes: Ints, totals: Floats) -> None:
    """Add the ties of all samples to a table by the classes of their ends."""
    for sample in range(len(samples)):
        for tie in range(samples.shape[1]):
            totals[source_classes[samples[sample, tie, 0]], target_classes[samples[sample, tie, 1]]] += 1


@lean_kernel
def _add_products(samples: Ints, of_source: Floats, of_target: Floats, totals: Floats) -> None:
    for sample in range(len(samples)):
        total = 0.0
        for tie in range(samples.shape[1]):
            total += of_source[np.uint32(samples[sample, tie, 0])] * of_target[np.uint32(samples[sample, tie, 1])]
        totals[sample] = total


@lean_kernel
def _add_matches(samples: Ints, codes: Ints, totals: Floats) -> None:
    for sample in range(len(samples)):
        total = 0
        for tie in range(samples.shape[1]):
            total += codes[np.uint32(samples[sample, tie, 0])] == codes[np.uint32(samples[sample, tie, 1])]
        totals[sample] = total


@lean_kernel
def _add_sketches(samples: Ints, directed: bool, sending: np.ndarray, receiving: np.ndarray, totals: Floats) -> None:
    """The rows of `sending` and `receiving` have a node's degree and its logarithm."""
    last = totals.shape[2] - 1
    for sample in range(len(samples)):
        for tie in range(samples.shape[1]):
            source, target = samples[sample, tie, 0], samples[sample, tie, 1]
            bits = scramble(np.uint64(pair_key(source, target, directed)))
            bucket = bits >> np.uint64(32) & np.uint64(last)
            mark = np.int64(bits & np.uint64(0xFFFF)) - 0x7FFF - 0.5
            totals[sample, 0, bucket] += mark
            out, into = sending[np.uint32(source)], receiving[np.uint32(target)]
            totals[sample, 1, bucket] += mark * out[0] * into[0]
            totals[sample, 2, source & last] += np.float64(out[0]) * into[1]
            totals[sample, 2, target & last] += np.float64(into[0]) * out[1]
