"""Models that whole networks can be drawn from."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.blocks.recovery import BlockModel, draw_block_model
from blockfit.ergms.local import LocalModel
from blockfit.ergms.sampler.draws import ChainOptions, Draws
from blockfit.errors import InputError
from blockfit.network.gaps import unobserved_pairs
from blockfit.network.network import Network
from blockfit.network.pair_sets import PairSet
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed

Scope = Literal["full", "within"]
Use = Callable[[Ints, Floats], NamedArrays]
Predictor = Callable[[Ints, Ints], Floats]
BEHAVIORS, COUNTS = "behaviors", "counts"  # what a model with behaviors adds to the result of each draw


@dataclass(frozen=True)
class NetworkModel(ABC):
    """Draws are of the ties within blocks, and also of those between them if the scope is full."""

    network: Network
    blocks: Ints
    scope: Scope

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The model's statistics. Those between blocks begin with "between."."""

    @abstractmethod
    def observed_statistics(self, progress: Progress) -> Floats: ...

    @abstractmethod
    def draw(self, n_draws: int, use: Use, options: ChainOptions, seed: int, progress: Progress) -> Draws:
        """Call `use` with each draw's ties (int32, a row each, with any count last) and statistics."""

    @abstractmethod
    def predictor(self, progress: Progress) -> Predictor:
        """From distinct sources and targets (int32) to each tie's probability, given the rest of the network."""

    @property
    def warnings(self) -> list[str]:
        return []

    @property
    def reuse_note(self) -> str | None:
        """Where comparing draws with the data uses the data twice, beyond fitting the coefficients."""
        return None

    @property
    def likely_ties(self) -> float:
        """About how many ties a draw has."""
        return self.network.n_edges

    @property
    def layers(self) -> int:
        """How many copies of the nodes stand side by side, each with a network of its own."""
        return 1

    @property
    def memory_bytes(self) -> float:
        """What the model takes beyond its nodes and ties."""
        return 0

    @property
    def behaviors(self) -> list[str]:
        """The attributes that are drawn with the ties. A draw's BEHAVIORS have a row for each."""
        return []

    @property
    def families(self) -> dict[str, list[int]]:
        """The distributions of those that goodness of fit compares, which a draw's COUNTS have end to end."""
        return {}

    def observed_counts(self) -> Floats:
        return np.empty(0)

    @property
    def unobserved(self) -> PairSet | None:
        """The pairs that `imputing` draws."""
        return None

    def imputing(self) -> "NetworkModel":
        """The model given the observed pairs."""
        raise InputError("This model has no unobserved pairs to impute. Leave out `impute`.")

    @property
    def targets(self) -> dict[str, Floats] | None:
        """If the network's ties are no data: all the families of counts that are known, beside its statistics."""
        return None

    @property
    def networks(self) -> LocalModel | None:
        """If its blocks are networks of their own."""
        return None

    def without_loops(self) -> "NetworkModel":
        return self

    def observed_ties(self) -> Ints:
        counts = [] if self.network.counts is None else [self.network.counts]
        return self._in_scope(np.column_stack([self.network.sources, self.network.targets, *counts]))

    def _in_scope(self, ties: Ints) -> Ints:
        return ties if self.scope == "full" else ties[self.blocks[ties[:, 0]] == self.blocks[ties[:, 1]]]


@dataclass(frozen=True)
class IndependentModel(NetworkModel):
    """A model whose ties are independent, so that it needs no chain."""

    imputes: bool = field(default=False, kw_only=True)

    @cached_property
    def unobserved(self) -> PairSet | None:
        return unobserved_pairs(self.network)

    def imputing(self) -> NetworkModel:
        return replace(self, imputes=True) if self.unobserved else super().imputing()

    @abstractmethod
    def drawer(self, progress: Progress) -> Callable[[int], Ints]:
        """From a seed to a draw's ties."""

    @property
    def names(self) -> list[str]:
        return ["edges", "between.edges"] if self.scope == "full" and self.blocks.any() else ["edges"]

    def observed_statistics(self, progress: Progress) -> Floats:
        return self._measure(self.observed_ties())

    def draw(self, n_draws: int, use: Use, options: ChainOptions, seed: int, progress: Progress) -> Draws:
        drawn, meter = self.drawer(progress), Meter(progress, "simulating", n_draws)

        def one(index: int) -> NamedArrays:
            meter.advance()
            ties = self._in_scope(drawn(derive_seed(seed, index)))
            if self.imputes and self.unobserved:
                ties = np.concatenate([self.observed_ties(), ties[self.unobserved.has(ties)]])
            return use(ties, self._measure(ties))

        return Draws(progress.share("draws", n_draws, one), per_chain=1, spacings=np.empty(0, np.int64), warnings=[])

    def _measure(self, ties: Ints) -> Floats:
        within = (self.blocks[ties[:, 0]] == self.blocks[ties[:, 1]]).sum()
        return np.array([within, len(ties) - within], float)[: len(self.names)]


@dataclass(frozen=True)
class FittedBlockModel(IndependentModel):
    """A stochastic block model, built when it is needed. It has loops if each node's chance of one is given."""

    build: Callable[[Progress], BlockModel]
    loop_chances: Floats | None = None
    expected_ties: float = 0

    def __post_init__(self) -> None:
        if self.network.counts is not None:
            raise InputError("A block model of counts serves only to find blocks. Draw from a hergm with those blocks.")

    @property
    def likely_ties(self) -> float:
        return max(self.network.n_edges, self.expected_ties)

    def without_loops(self) -> NetworkModel:
        return replace(self, loop_chances=None)

    def drawer(self, progress: Progress) -> Callable[[int], Ints]:
        model = self.build(progress)

        def drawn(seed: int) -> Ints:
            ties = np.column_stack(draw_block_model(model, seed, progress))
            if self.loop_chances is None:
                return ties
            looped = np.flatnonzero(np.random.default_rng(seed).random(len(self.blocks)) < self.loop_chances)
            return np.vstack([ties, np.column_stack([looped, looped]).astype(np.int32)])

        return drawn

    def predictor(self, progress: Progress) -> Predictor:
        chances = self.build(progress).probabilities
        if not self.network.n_first:
            return chances
        return lambda sources, targets: chances(np.minimum(sources, targets), np.maximum(sources, targets))
