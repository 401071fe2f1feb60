"""Several chains in every block, which keep their state while the coefficients change."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.local import LocalModel
from blockfit.ergms.sampler.chain import Sampler, memory_of
from blockfit.ergms.sampler.degeneracy import MISFIT, check_drift
from blockfit.ergms.sampler.draws import CHAINS, pack_ties, unpack_ties
from blockfit.ergms.sampler.steps import TIE_COUNT
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.threads import parallel_map

_RECORDS_A_MEMORY = 2
_DISCARDED = 12


@dataclass(frozen=True)
class Sample:
    """`statistics[block, chain, draw]` holds the formula's unscaled statistics."""

    statistics: Floats
    acceptance_rate: float


@dataclass(frozen=True)
class Ensemble:
    """`ties[block * CHAINS + chain]` is a chain's state; `memories` is each block's autocorrelation time in moves."""

    ties: list[Ints]
    memories: Ints

    @classmethod
    def observed(cls, local: LocalModel) -> Self:
        ties = [block.ties for block in local.blocks for _ in range(CHAINS)]
        return cls(ties, np.array([10 * max(len(block.ties), 8) for block in local.blocks]))

    def sample(
        self, local: LocalModel, coefficients: Floats, draws: int, seed: int, progress: Progress, burn_in: bool = True
    ) -> tuple[Sample, Self]:
        """`draws` from each chain, and the ensemble afterwards, with its memories measured anew."""
        spacings = self.memories // _RECORDS_A_MEMORY + 1
        sampler = Sampler(local, coefficients, progress)

        def run(unit: tuple[int, int]) -> tuple[Floats, Ints, int, int]:
            index, number = unit
            chain = sampler.chain(local.blocks[index], self.ties[index * CHAINS + number], derive_seed(seed, *unit))
            chain.check_mixes(self.memories[index])
            records = chain.sample(burn_in * _DISCARDED + draws, int(spacings[index]))[-draws:]
            return records, chain.ties, chain.accepted, chain.moves

        units = itertools.product(range(len(local.blocks)), range(CHAINS))
        series, ties, accepted, moves = zip(*parallel_map(run, units), strict=True)
        records = np.reshape(series, (len(local.blocks), CHAINS, draws, -1))
        check_drift(local, coefficients, records.mean(axis=(1, 2)), MISFIT, progress)
        measured = np.array([memory_of(local, of_block) for of_block in records])
        sample = Sample(records[..., :TIE_COUNT], sum(accepted) / sum(moves))
        return sample, type(self)(list(ties), (spacings * measured.clip(max=4 * _RECORDS_A_MEMORY)).astype(np.int64))

    def to_arrays(self) -> NamedArrays:
        return pack_ties(self.ties) | {"memories": self.memories}

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> Self:
        return cls(unpack_ties(arrays), np.array(arrays["memories"]))
