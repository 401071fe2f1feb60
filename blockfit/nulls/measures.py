"""The statistics that a null test compares. Each maps a batch of samples to a row of values for each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.ergms.model import Model
from blockfit.ergms.summary import tie_counter
from blockfit.errors import InputError
from blockfit.network.levels import levels_of
from blockfit.network.network import simple_ties
from blockfit.network.triads import count_triangles
from blockfit.nulls.spaces import Multigraph
from blockfit.nulls.sums import end_scores, match_counts, product_sums
from blockfit.progress import Progress

_TIES_MEASURED = 5


@dataclass(frozen=True)
class Measure:
    names: list[str]
    of: Callable[[Ints, Progress], Floats]
    magnitudes: Callable[[Progress], Floats] = lambda _: np.ones(1)
    """For each statistic, roughly its terms added without their signs, which is what its rounding grows with."""


def degree_assortativity(graph: Multigraph) -> Measure:
    """If directed, of the source's out-degree with the target's in-degree."""
    return _correlation("degree_assortativity", graph, *graph.degrees)


def numeric_assortativity(graph: Multigraph, name: str, values: pl.Series) -> Measure:
    if values.dtype == pl.String or not values.cast(pl.Float64).is_finite().all():
        raise InputError(f"The attribute '{name}' does not hold finite numbers. Name it in `assortativity_by` instead.")
    numbers = values.cast(pl.Float64).to_numpy()
    numbers = np.ldexp(numbers, -np.frexp(np.abs(numbers).max())[1])  # at most 1, so that no sum overflows
    return _correlation(f"numeric_assortativity.{name}", graph, numbers, numbers)


def categorical_assortativity(graph: Multigraph, name: str, values: pl.Series) -> Measure:
    """Modularity over its greatest possible value."""
    codes, chance = _chance_of_match(graph, values)
    if chance > 1 - 1e-12:
        raise InputError(f"Assortativity by '{name}' is undefined: all nodes with ties have one value. Leave it out.")
    return Measure(
        [f"assortativity.{name}"],
        lambda samples, _: (match_counts(samples, codes) / graph.n_ties - chance) / (1 - chance),
    )


def partition_modularity(graph: Multigraph, name: str, values: pl.Series) -> Measure:
    """The share of ties within groups, less the sum over groups of their shares of sources times that of targets."""
    codes, chance = _chance_of_match(graph, values)
    return Measure([f"modularity.{name}"], lambda samples, _: match_counts(samples, codes) / graph.n_ties - chance)


def transitivity(graph: Multigraph) -> Measure:
    """The share of two-paths that are closed, in the simple undirected graph that underlies each sample."""
    ranks = np.argsort(np.argsort(np.add(*graph.degrees), kind="stable")).astype(np.int32)

    def of_sample(ties: Ints, progress: Progress) -> float:
        lower, upper = simple_ties(ranks.take(ties[:, 0]), ranks.take(ties[:, 1]), directed=False)
        triangles = count_triangles(graph.n_nodes, lower, upper, np.ones(len(lower), np.int8), progress)[1, 1, 1]
        degrees = np.bincount(lower, minlength=graph.n_nodes) + np.bincount(upper, minlength=graph.n_nodes)
        return 6 * triangles / max(degrees @ (degrees - 1), 1)

    return Measure(["transitivity"], _one_by_one(of_sample))


def formula_statistics(model: Model) -> Measure:
    """For samples that are simple graphs."""
    count, directed = tie_counter(model), model.network.directed

    def of_sample(ties: Ints, progress: Progress) -> Floats:
        return count(np.column_stack(simple_ties(ties[:, 0], ties[:, 1], directed)), progress)

    def magnitudes(progress: Progress) -> Floats:
        ties = np.column_stack([model.network.sources, model.network.targets])
        alone = [count(tie[None], progress) for tie in ties[:: 1 + len(ties) // _TIES_MEASURED]]
        return len(ties) * np.abs(alone - count(ties[:0], progress)).mean(axis=0)

    return Measure(model.statistics.names, _one_by_one(of_sample), magnitudes)


def _one_by_one(of_sample: Callable[[Ints, Progress], Floats | float]) -> Callable[[Ints, Progress], Floats]:
    return lambda samples, progress: np.array([of_sample(ties, progress) for ties in samples])


def _correlation(name: str, graph: Multigraph, of_source: np.ndarray, of_target: np.ndarray) -> Measure:
    sending, receiving = end_scores(graph, of_source, of_target)
    if not (sending.any() and receiving.any()):
        raise InputError(f"'{name}' is undefined, since the ties' ends all have one value. Ask for other statistics.")
    return Measure([name], lambda samples, _: product_sums(samples, sending, receiving))


def _chance_of_match(graph: Multigraph, values: pl.Series) -> tuple[Ints, float]:
    codes = levels_of(values).codes
    out, into = (np.bincount(codes, ends) / ends.sum() for ends in graph.degrees)
    return codes, float((out * into).sum())
