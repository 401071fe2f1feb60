"""Samples from a space: the chains, their spacing, and how well they mixed."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.inference.mixing import effective_size, r_hat
from blockfit.nulls.moves import SWAPS_MADE, SWAPS_TRIED, TRIANGLES_MADE
from blockfit.nulls.pilot import Pilot, run_pilot, without_pilot
from blockfit.nulls.spaces import Multigraph, Space
from blockfit.nulls.sums import end_scores, product_sums
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed, stream
from blockfit.schema import Schema

Summarise = Callable[[Iterator[Ints]], NamedArrays]

_BURN_IN_SPACINGS = 3
_MOST_ATTEMPTS = 3
_LEAST_TO_JUDGE = 8


class SwapOptions(Schema):
    keep_components: bool = False
    """Admit only graphs with as many connected components as the network (weak ones, if it is directed)."""
    spacing: int | None = Field(default=None, ge=1, le=10**12)
    """The swaps tried between samples. By default, as many as leave a measured autocorrelation of 0.02."""
    burn_in: int | None = Field(default=None, ge=0, le=10**13)
    """The swaps that each chain tries first. With `spacing`, it replaces the trial run that measures both."""


class SwapMixing(Schema):
    """How the samples were drawn, and how independent they are."""

    method: Literal["stub_matching", "swaps"]
    """Stub matching is exact, and has no swaps to count."""
    chains: int
    trial_swaps: int
    """The swaps of the trial run, from whose end all chains start."""
    burn_in: int
    spacing: int
    acceptance: float | None
    """The share of the swaps tried that changed the graph."""
    triangle_moves: int
    """Directed triangles reversed, or triangles exchanged with three loops."""
    effective_sample_size: float | None
    """The lesser for degree assortativity and for assortativity by a random attribute. Null for a few samples."""
    r_hat: float | None
    """The greater for the same two. It is near 1 when the chains agree."""


@dataclass(frozen=True)
class Sampled:
    """`parts` has each chain's summary, of `sizes` samples."""

    parts: list[NamedArrays]
    sizes: list[int]
    mixing: SwapMixing
    warnings: list[str]

    def joined(self, name: str) -> np.ndarray:
        return np.concatenate([part[name] for part in self.parts])

    def trace(self) -> pl.DataFrame:
        """The two statistics by which mixing is judged; 0 where one is undefined."""
        by_degree, by_chance = self.joined("watched").T
        columns = {
            "chain": np.repeat(np.arange(len(self.sizes)) + 1, self.sizes),
            "sample": np.arange(len(by_degree)) + 1,
        }
        return pl.DataFrame(columns | {"degree_assortativity": by_degree, "random_assortativity": by_chance})

    def by_chain(self, name: str) -> Floats | None:
        """Chains by samples by quantities, or None if there are too few to judge their mixing."""
        length = min(self.sizes)
        return np.array([part[name][:length] for part in self.parts]) if length >= _LEAST_TO_JUDGE else None


def clearly_correlated(effective: float | None, n_samples: int) -> bool:
    """Whether an effective sample size is lower than chance would make that of independent samples."""
    return effective is not None and n_samples > effective * (1.1 + 14 / math.sqrt(n_samples))


def chain_count(n_samples: int) -> int:
    return min(n_samples, 2 if n_samples < 100 else 4 if n_samples < 1000 else 8)


def relabelled(samples: Ints, graph: Multigraph, random: np.random.Generator) -> Ints:
    """Each sample with its nodes of equal degrees shuffled, which keeps its chance and its components.

    Windows of swaps would take very long to exchange nodes between dense components.
    """
    out, into = graph.degrees
    classes = np.unique(out << 32 | into, return_inverse=True)[1] << 32
    names = np.empty((len(samples), graph.n_nodes), np.int32)
    names[:, np.argsort(classes, kind="stable")] = np.argsort(classes | random.integers(1 << 32, size=names.shape))
    return names[np.arange(len(samples))[:, None, None], samples]


def sample_space(
    graph: Multigraph,
    space: Space,
    options: SwapOptions,
    n_samples: int,
    summarise: Summarise,
    seed: int,
    progress: Progress,
) -> Sampled:
    """`summarise` is given each chain's batches of samples as they are drawn, and no sample is kept."""
    seed = derive_seed(seed, str(space))
    exact = space.by_stub_matching and not options.keep_components
    begin = run_pilot if not exact and None in (options.spacing, options.burn_in) else without_pilot
    pilot = begin(graph, space, options.keep_components, seed, progress)

    needed = pilot.spacing
    for attempt in range(_MOST_ATTEMPTS):
        spacing = options.spacing or needed
        burn_in = _BURN_IN_SPACINGS * needed if options.burn_in is None else options.burn_in
        lengths = (0, 0) if exact else (burn_in, spacing)
        plan = _Plan(graph, space, pilot, options.keep_components, *lengths, derive_seed(seed, attempt))
        sampled = plan.run(n_samples, summarise, progress)
        effective = sampled.mixing.effective_sample_size
        if exact or options.spacing or effective is None or not clearly_correlated(effective, n_samples):
            break
        needed = math.ceil(needed * min(2 * n_samples / effective, 16))
    if not exact and clearly_correlated(effective, n_samples):
        sampled.warnings.append(
            f"The {n_samples:,} samples of {space} are worth only {effective:,.0f} independent ones. Raise `spacing` "
            f"well above {spacing:,}."
        )
    if pilot.stuck or (sampled.mixing.acceptance == 0 and not sampled.mixing.triangle_moves):
        sampled.warnings.append(
            f"No move changed the graph, so all samples have one shape. Among {space} it is the only one with these "
            "degrees, or the others are too hard to reach."
        )
    return sampled


@dataclass(frozen=True)
class _Plan:
    graph: Multigraph
    space: Space
    pilot: Pilot
    relabels: bool
    burn_in: int
    spacing: int
    seed: int

    def run(self, n_samples: int, summarise: Summarise, progress: Progress) -> Sampled:
        graph, n_chains = self.graph, chain_count(n_samples)
        sizes = [len(range(number, n_samples, n_chains)) for number in range(n_chains)]
        meter = Meter(progress, f"sampling {self.space}", n_chains * self.burn_in + n_samples * max(self.spacing, 1))
        arbitrary = np.random.default_rng(self.seed).standard_normal(graph.n_nodes)
        scores = end_scores(graph, *graph.degrees), end_scores(graph, arbitrary, arbitrary)

        def run_chain(number: int) -> NamedArrays:
            progress.check()
            chain = self.pilot.branches(stream(self.seed, number), meter.advance)
            chain.advance(self.burn_in)
            watched, random = [], np.random.default_rng(derive_seed(self.seed, "labels", number))

            def batches() -> Iterator[Ints]:
                for drawn in chain.samples(sizes[number], self.spacing):
                    batch = relabelled(drawn, graph, random) if self.relabels else drawn
                    watched.append([product_sums(batch, *ends) for ends in scores])
                    progress.check()
                    yield batch

            return summarise(batches()) | {"watched": np.hstack(watched).T, "counters": chain.state.counters}

        parts = progress.share(f"chains-{self.seed}", n_chains, run_chain)
        counters = np.sum([part["counters"] for part in parts], axis=0)
        mixing = SwapMixing(
            method="swaps" if self.spacing else "stub_matching",
            chains=n_chains,
            trial_swaps=self.pilot.swaps,
            burn_in=self.burn_in,
            spacing=self.spacing,
            acceptance=counters[SWAPS_MADE] / counters[SWAPS_TRIED] if counters[SWAPS_TRIED] else None,
            triangle_moves=counters[TRIANGLES_MADE],
            effective_sample_size=None,
            r_hat=None,
        )
        sampled = Sampled(parts, sizes, mixing, [])
        if (series := sampled.by_chain("watched")) is not None:
            series = series.round(12)  # a correlation of 0 varies by rounding alone
            mixing.effective_sample_size, mixing.r_hat = float(effective_size(series).min()), float(r_hat(series).max())
        return sampled
