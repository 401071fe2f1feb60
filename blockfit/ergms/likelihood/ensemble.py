"""Pairs of chains in every block, which keep their state while the coefficients change.

The two chains of a pair have the same coefficients, so their difference shows the statistics' covariance, even while
both are still on their way somewhere.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.local import Block
from blockfit.ergms.sampler.chain import Chains, Sampler, pack_graphs, unpack_graphs
from blockfit.progress import Progress
from blockfit.rng import derive_seed

MOVES_A_TIE = 4  # in a sweep
_LEAST_TEAMS, _TIES_A_TEAM = 4, 100_000


def sweep_lengths(blocks: Sequence[Block]) -> Ints:
    return np.array([MOVES_A_TIE * max(len(block.ties) - len(block.space.held), 8) for block in blocks])


def imputing_lengths(given: Sequence[Block], whole: Sequence[Block]) -> Ints:
    """Moves that close two-paths start from any tie, and so meet unobserved pairs only now and then."""
    return np.sqrt(sweep_lengths(given) * sweep_lengths(whole)).astype(int)


def teams_of(blocks: Sequence[Block], least: int) -> list[slice]:
    """Runs of blocks with about equal work."""
    work = np.cumsum(sweep_lengths(blocks))
    count = max(least, work[-1] // (MOVES_A_TIE * _TIES_A_TEAM))
    cuts = np.unique([0, *np.abs(work[:, None] * count / work[-1] - np.arange(1, count + 1)).argmin(axis=0) + 1])
    return list(itertools.starmap(slice, itertools.pairwise(cuts.tolist())))


class Ensemble:
    """`ties[chain][block]` is all its state: each run starts afresh from there, on whichever worker takes a piece.

    One on the unobserved pairs runs `beside` one on all pairs, chain for chain.
    """

    def __init__(self, sampler: Sampler, seed: int, beside: "Ensemble | None" = None) -> None:
        self.sampler, self._seed, blocks = sampler, seed, sampler.local.blocks
        self.teams, self._spacings = teams_of(blocks, _LEAST_TEAMS), sweep_lengths(blocks)
        self.n_chains = 4 if len(self.teams) == 1 and sampler.local.n_ties < 5_000 else 2
        if beside:
            self.teams, self.n_chains = beside.teams, beside.n_chains
            self._spacings = imputing_lengths(blocks, beside.sampler.local.blocks)
        self.ties = [[block.space.held_first(block.ties) for block in blocks]] * self.n_chains
        self._chains: dict[int, Chains] = {}
        self.acceptance_rate = 0.0

    def run(self, size: int, name: str, progress: Progress) -> tuple[Floats, list[list[Ints]]]:
        """Records by chain, block and sweep; and the ties at the end, for the caller to keep if it likes them."""

        def piece(number: int) -> NamedArrays:
            team, chain = self.teams[number // self.n_chains], number % self.n_chains
            if number not in self._chains:
                self._chains[number] = self.sampler.chains(self.sampler.local.blocks[team])
            chains = self._chains[number].start(self.ties[chain][team], derive_seed(self._seed, name, number))
            records = chains.sample(size, self._spacings[team])
            return {"records": records, "moves": np.array([chains.accepted, chains.moves]), **pack_graphs(chains.ties)}

        pieces = progress.share(name, self.n_chains * len(self.teams), piece)
        self.acceptance_rate = float(np.divide(*np.sum([piece["moves"] for piece in pieces], axis=0)))
        by_chain = [pieces[chain :: self.n_chains] for chain in range(self.n_chains)]
        records = np.array([np.concatenate([piece["records"] for piece in own]) for own in by_chain])
        return records, [[ties for piece in own for ties in unpack_graphs(piece)] for own in by_chain]

    def state(self) -> NamedArrays:
        return pack_graphs([ties for chain in self.ties for ties in chain])

    def resume(self, state: NamedArrays) -> None:
        ties, n_blocks = unpack_graphs(state), len(self._spacings)
        self.ties = [ties[first : first + n_blocks] for first in range(0, len(ties), n_blocks)]
