"""Chains on counts, which estimation and simulation drive just as they do those on binary ties."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.sampler.chain import Chains, Sampler
from blockfit.ergms.sampler.degeneracy import MISFIT, MOST_TIES
from blockfit.ergms.sampler.walk import TIE_COUNT
from blockfit.ergms.valued.steps import ACCEPTED, CLOCK, Moves, advance
from blockfit.ergms.valued.tally import Forms, Tally
from blockfit.errors import DegeneracyError
from blockfit.network.network import MOST_COUNT
from blockfit.progress import Progress
from blockfit.rng import stream

_MOVES_A_CALL = 1 << 16
_SMOOTHING = 0.1  # the share of new counts that do not follow the observed ones


class CountSampler(Sampler):
    def __init__(self, local: LocalModel, values: Floats, progress: Progress, effects: Any = None) -> None:
        super().__init__(local, values, progress)
        assert local.model.space.reference
        self.reference, counts = (
            local.model.space.reference,
            np.concatenate([block.ties[:, 2] for block in local.blocks] or [np.empty(0, int)]),
        )
        self.largest = int(counts.max(initial=self.reference.low))
        seen = np.bincount(counts.astype(int), minlength=int(min(self.largest + 8, self.reference.high)) + 1)
        smooth = np.append(0, 1 / np.arange(1, len(seen)))
        chances = seen + (_SMOOTHING * len(counts) + 1) * smooth / smooth.sum()
        self._chances = chances / chances.sum()
        self._ladder = np.cumsum(self._chances)
        self._up_to = cache(lambda top: (Forms.of(local.model.statistics, top), self.reference.log_weights(top)))
        self._features = cache(lambda block: local.features.among(block.nodes))

    def chains(self, blocks: Sequence[Block]) -> Chains:
        return CountChains(self, blocks)

    def tallied(self, block: Block, ties: Ints) -> tuple[Tally, Moves]:
        local, largest = self.local, int(ties[:, 2].max(initial=self.largest))
        most_ties = max(MISFIT * local.n_ties, 30 * len(block.nodes)) if local.dependent.any() else MOST_TIES / 4
        if largest > MOST_COUNT or len(ties) > max(most_ties, 1e6):
            raise DegeneracyError(
                f"The model is degenerate: a simulated network has {len(ties):,} ties, with counts up to {largest:,}. "
                "Use terms that grow more slowly, such as those with 'min', or a reference with an upper bound."
            )
        forms, log_reference = self._up_to(top := self.reference.top(largest))
        safe, widest = top if top == self.reference.high else top // 2, max(2, self.largest // 2)
        moves = Moves(
            log_reference, self._chances, self._ladder, widest, safe, local.n_first(block), block.space.groups
        )
        return Tally.of(self._features(block), forms, local.directed, ties, self.progress), moves


class CountChains(Chains):
    sampler: CountSampler

    def __init__(self, sampler: CountSampler, blocks: Sequence[Block]) -> None:
        self.sampler, self.blocks = sampler, blocks

    @property
    def ties(self) -> list[Ints]:
        return [tally.held for tally, _ in self._states]

    @property
    def accepted(self) -> int:
        return int(self._counters[ACCEPTED])

    def start(self, ties: Sequence[Ints], seed: int) -> Self:
        # An empty start has no column of counts.
        each = [its_ties if len(its_ties) else np.empty((0, 3), np.int32) for its_ties in ties]
        self._states = list(map(self.sampler.tallied, self.blocks, each))
        self._random, self._counters, self.moves = stream(seed, "counts"), np.zeros(2, np.int64), 0
        return self

    def sample(self, draws: int, spacings: Ints | int, **_: Any) -> Floats:
        records = np.zeros((len(self.blocks), draws, self.sampler.coefficients.shape[1] - TIE_COUNT))
        counters = self._counters
        for place, spacing in enumerate(np.full(len(self.blocks), spacings).tolist()):
            block, counters[CLOCK] = self.blocks[place], 0
            coefficients = self.sampler.coefficients[block.index]
            while counters[CLOCK] < draws * spacing:
                self.sampler.progress.check()
                (tally, moves), stop = self._states[place], min(int(counters[CLOCK]) + _MOVES_A_CALL, draws * spacing)
                if not advance(tally, moves, coefficients, self._random, counters, stop, spacing, records[place]):
                    self._states[place] = self.sampler.tallied(block, tally.held)
            self.moves += draws * spacing
        return records
