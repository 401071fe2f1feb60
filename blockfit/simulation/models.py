"""Models that whole networks can be drawn from."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.blocks.between import BetweenModel
from blockfit.blocks.recovery import Clustering, draw_block_model
from blockfit.ergm.local import LocalModel
from blockfit.ergm.sampler.degeneracy import MISFIT
from blockfit.ergm.sampler.draws import ChainOptions, Draw, Draws, draw_blocks
from blockfit.ergm.sampler.independent import IndependentTies
from blockfit.network.network import Network
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed

Scope = Literal["full", "within"]
Use = Callable[[Ints, Floats], NamedArrays]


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

    @property
    def warnings(self) -> list[str]:
        return []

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

    def observed_statistics(self, progress: Progress) -> Floats:
        within = self.local.total(self.local.observed(progress))
        return np.concatenate([within, self.between.measure(self.between.ties)]) if self.between else within

    def draw(self, n_draws: int, use: Use, options: ChainOptions, seed: int, progress: Progress) -> Draws:
        local, independent = self.local, None
        if self.between:
            features = self.between.statistics.features
            independent = IndependentTies(self.network, features, self.between_coefficients, self.blocks)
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
class FittedBlockModel(NetworkModel):
    """The stochastic block model behind recovered blocks. Its ties are independent, so it needs no chain."""

    clustering: Clustering

    @property
    def names(self) -> list[str]:
        return ["edges", "between.edges"] if self.scope == "full" else ["edges"]

    def observed_statistics(self, progress: Progress) -> Floats:
        return self._measure(self.observed_ties())

    def draw(self, n_draws: int, use: Use, options: ChainOptions, seed: int, progress: Progress) -> Draws:
        model, meter = self.clustering.block_model(progress), Meter(progress, "simulating", n_draws)

        def one(index: int) -> NamedArrays:
            meter.advance()
            ties = self._in_scope(np.column_stack(draw_block_model(model, derive_seed(seed, index), progress)))
            return use(ties, self._measure(ties))

        return Draws(progress.share("draws", n_draws, one), per_chain=1, spacings=np.empty(0, np.int64), warnings=[])

    def _measure(self, ties: Ints) -> Floats:
        within = (self.blocks[ties[:, 0]] == self.blocks[ties[:, 1]]).sum()
        return np.array([within, len(ties) - within], float)[: len(self.names)]
