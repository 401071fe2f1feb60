"""Well-spaced draws of all blocks together."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.sampler.chain import FixedEffects, Sampler, pack_graphs, unpack_graphs
from blockfit.ergms.sampler.degeneracy import check_drift, metastability
from blockfit.ergms.sampler.settling import settle
from blockfit.ergms.sampler.walk import TIE_COUNT
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed
from blockfit.schema import Schema
from blockfit.threads import parallel_map

CHAINS = 4
TIES_A_CHAIN = 25_000_000  # a chain holds all its draws until it is done, so many large draws take more chains
_SPACING_IN_TIMES = 1.5  # leaves a correlation of about 0.05 between draws
_MOST_GROUPS = 16


class ChainOptions(Schema):
    start: Literal["observed", "empty"] = "observed"
    """The network that the chains start from."""
    burn_in: int | None = Field(default=None, ge=0, le=10**11)
    """Proposals in each block before the first draw. By default, many times the block's autocorrelation time."""
    spacing: int | None = Field(default=None, ge=1, le=10**10)
    """Proposals in each block between draws. By default, 1.5 times the block's measured autocorrelation time."""


@dataclass(frozen=True)
class Draw:
    """For each block, its ties and the formula's unscaled statistics."""

    index: int
    ties: list[Ints]
    statistics: Floats


@dataclass(frozen=True)
class Draws:
    """`results` has what was made of each draw, in order. The first `per_chain` come from one chain, and so on."""

    results: list[NamedArrays]
    per_chain: int
    spacings: Ints
    warnings: list[str]

    def series(self, values: Floats) -> Floats:
        """Values by draw as chains by draws, without the last chain if it is a short one."""
        chains = len(values) // self.per_chain
        return values[: chains * self.per_chain].reshape(chains, self.per_chain, -1)


def bundle(results: list[NamedArrays]) -> NamedArrays:
    """Several draws' results as one piece of shared work."""
    return {f"{place}/{name}": array for place, result in enumerate(results) for name, array in result.items()}


def unbundle(pieces: list[NamedArrays]) -> list[NamedArrays]:
    results: dict[tuple[int, int], NamedArrays] = {}
    for number, piece in enumerate(pieces):
        for key, array in piece.items():
            place, name = key.split("/")
            results.setdefault((number, int(place)), {})[name] = array
    return [results[key] for key in sorted(results)]


def draw_blocks(
    local: LocalModel,
    coefficients: Floats,
    n_draws: int,
    use: Callable[[Draw], NamedArrays],
    options: ChainOptions,
    seed: int,
    progress: Progress,
    most_drift: float | None,
    effects: FixedEffects | None = None,
    sampler_type: type[Sampler] = Sampler,
) -> Draws:
    """Call `use` on each of `n_draws` draws. See `check_drift` for `most_drift`."""
    sampler = sampler_type(local, coefficients, progress, effects)
    starts, spacings = _prepare(local, sampler, options, seed, progress, most_drift)
    n_ties = max(sum(map(len, starts)), local.n_ties, 1)
    per_chain = max(1, min(math.ceil(n_draws / CHAINS), TIES_A_CHAIN // n_ties))
    width = len(local.model.statistics) - TIE_COUNT
    meter = Meter(progress, "simulating", n_draws * (2 if local.blocks else 1))

    def run_chain(number: int) -> NamedArrays:
        indices = range(number * per_chain, min((number + 1) * per_chain, n_draws))

        def of_block(block: Block) -> list[tuple[Floats, Ints]]:
            chain = sampler.chains([block]).start(
                [starts[block.index]], derive_seed(seed, "chain", number, block.index)
            )
            if options.burn_in:
                chain.sample(1, options.burn_in)
            meter.advance(len(indices) / len(local.blocks))
            return [(chain.sample(1, int(spacings[block.index]))[0, 0], chain.ties[0]) for _ in indices]

        by_block = local.map(of_block)
        records = np.reshape([[record for record, _ in drawn] for drawn in by_block], (-1, len(indices), width))
        if most_drift and options.burn_in is None:
            check_drift(local, coefficients, records.mean(axis=1), most_drift, progress)

        def used(place: int) -> NamedArrays:
            meter.advance()
            draw = Draw(indices[place], [drawn[place][1] for drawn in by_block], records[:, place, :TIE_COUNT])
            if draw.index < n_draws - 1:
                return use(draw)
            return use(draw) | {"warnings": np.array(metastability(local, coefficients, draw.ties, progress), str)}

        return bundle(parallel_map(used, range(len(indices))))

    results = unbundle(progress.share("chains", math.ceil(n_draws / per_chain), run_chain))
    return Draws(results, per_chain, spacings, results[-1].pop("warnings").tolist())


def _prepare(
    local: LocalModel,
    sampler: Sampler,
    options: ChainOptions,
    seed: int,
    progress: Progress,
    most_drift: float | None,
) -> tuple[list[Ints], Ints]:
    """For each block, the ties that its chains start from, and the moves between their draws."""
    starts = [
        block.space.held_first(block.ties) if options.start == "observed" else block.space.held
        for block in local.blocks
    ]
    if not starts or (options.burn_in is not None and options.spacing is not None):
        return starts, np.full(len(starts), options.spacing or 0)
    groups = np.array_split(np.arange(len(starts)), min(len(starts), _MOST_GROUPS))
    meter = Meter(progress, "burn-in", len(starts))

    def settled(index: int) -> tuple[int, Ints]:
        meter.advance()
        chain = sampler.chains([local.blocks[index]]).start([starts[index]], derive_seed(seed, index))
        return settle(chain, most_drift if options.start == "observed" else None), chain.ties[0]

    def settle_group(number: int) -> NamedArrays:
        times, ties = zip(*parallel_map(settled, groups[number].tolist()), strict=True)
        return pack_graphs(list(ties)) | {"times": np.array(times)}

    pieces = progress.share("burn-in", len(groups), settle_group)
    spacings = np.ceil(_SPACING_IN_TIMES * np.concatenate([piece["times"] for piece in pieces])).astype(np.int64)
    if options.burn_in is None:
        starts = [ties for piece in pieces for ties in unpack_graphs(piece)]
    return starts, spacings if options.spacing is None else np.full(len(starts), options.spacing)
