"""Models that whole networks can be drawn from."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.blocks.between import BetweenModel
from blockfit.blocks.recovery import BlockModel, draw_block_model
from blockfit.ergms.conditional import ConditionalOdds
from blockfit.ergms.features import log_odds
from blockfit.ergms.local import LocalModel
from blockfit.ergms.sampler.degeneracy import MISFIT
from blockfit.ergms.sampler.draws import ChainOptions, Draw, Draws, draw_blocks
from blockfit.ergms.sampler.independent import IndependentTies
from blockfit.network.network import Network
from blockfit.network.pairs import pair_count
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed

Scope = Literal["full", "within"]
Use = Callable[[Ints, Floats], NamedArrays]
Predictor = Callable[[Ints, Ints], Floats]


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
        """Call `use` with each draw's ties (int32, a row each) and statistics."""

    @abstractmethod
    def predictor(self, progress: Progress) -> Predictor:
        """From distinct sources and targets (int32) to each tie's probability, given the rest of the network."""

    @property
    def warnings(self) -> list[str]:
        return []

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

    def without_loops(self) -> "NetworkModel":
        return self

    def observed_ties(self) -> Ints:
        return self._in_scope(np.column_stack([self.network.sources, self.network.targets]))

    def _in_scope(self, ties: Ints) -> Ints:
        return ties if self.scope == "full" else ties[self.blocks[ties[:, 0]] == self.blocks[ties[:, 1]]]


@dataclass(frozen=True)
class LocalErgm(NetworkModel):
    """A hierarchical ERGM; or, without a part between blocks, a plain one or the within part alone."""

    local: LocalModel
    coefficients: Floats
    between: BetweenModel | None
    between_coefficients: Floats
    fitted: bool

    @property
    def names(self) -> list[str]:
        return self.local.names + [
            f"between.{name}" for name in (self.between.statistics.names if self.between else [])
        ]

    @property
    def warnings(self) -> list[str]:
        return self.local.model.warnings

    @property
    def likely_ties(self) -> float:
        """The observed ties; or, for given coefficients, at least what the `edges` terms alone would give."""
        network = self.network
        if self.fitted:
            return network.n_edges
        intercepts = dict(zip(self.names, [*self.coefficients, *self.between_coefficients], strict=True))
        within = int(self.local.pairs.sum())
        pairs = {"edges": within, "between.edges": pair_count(network.n_nodes, network.directed) - within}
        guess = sum(count * expit(intercepts.get(name, -np.inf)) for name, count in pairs.items())
        # Other terms may well thin out what the intercept suggests.
        return max(network.n_edges, guess if len(intercepts) <= 2 else min(guess, 50 * network.n_nodes))

    def predictor(self, progress: Progress) -> Predictor:
        within = ConditionalOdds(self.local, self.coefficients, progress)

        def predict(sources: Ints, targets: Ints) -> Floats:
            pairs, inside = np.column_stack([sources, targets]), self.blocks[sources] == self.blocks[targets]
            odds = np.full(len(pairs), -np.inf)
            odds[inside] = within.log_odds(pairs[inside])
            if self.between:
                odds[~inside] = log_odds(self.between.features, self.between_coefficients, pairs[~inside])
            return expit(odds)

        return predict

    def observed_statistics(self, progress: Progress) -> Floats:
        within = self.local.total(self.local.observed(progress))
        return np.concatenate([within, self.between.measure(self.between.ties)]) if self.between else within

    def draw(self, n_draws: int, use: Use, options: ChainOptions, seed: int, progress: Progress) -> Draws:
        local, independent = self.local, None
        if self.between:
            features = self.between.statistics.features
            independent = IndependentTies(
                self.network, features, self.between_coefficients, self.between.blocks, self.between.restriction
            )
        members = [block.nodes.astype(np.int32) for block in local.blocks]

        def completed(draw: Draw) -> NamedArrays:
            parts = [nodes[ties] for nodes, ties in zip(members, draw.ties, strict=True)]
            statistics = local.total(draw.statistics)
            if self.between and independent:
                parts.append(independent.draw(derive_seed(seed, "between", draw.index), progress))
                statistics = np.concatenate([statistics, self.between.measure(parts[-1])])
            return use(np.concatenate([np.empty((0, 2), np.int32), *parts]), statistics)

        most_drift = MISFIT if self.fitted else None
        return draw_blocks(local, self.coefficients, n_draws, completed, options, seed, progress, most_drift)


@dataclass(frozen=True)
class IndependentModel(NetworkModel):
    """A model whose ties are independent, so that it needs no chain."""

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
        return self.build(progress).probabilities
