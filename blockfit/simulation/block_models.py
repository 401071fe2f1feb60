"""Stochastic block models to draw from: fitted, or given by their sizes and matrix."""

import numpy as np

from blockfit.blocks.sbm import Sbm, block_model_of
from blockfit.errors import InputError
from blockfit.network.network import Network
from blockfit.simulation.models import FittedBlockModel, Scope

MOST_NODES = 10_000_000


def fitted_block_model(sbm: Sbm, scope: Scope) -> FittedBlockModel:
    return FittedBlockModel(
        sbm.network,
        sbm.blocks,
        scope,
        lambda _: block_model_of(sbm.blocks, sbm.rates(), sbm.activity, sbm.network.is_oriented),
        sbm.loop_chances(),
    )


def given_block_model(
    sizes: list[int] | None, matrix: list[list[float]] | None, directed: bool, loops: bool, scope: Scope
) -> FittedBlockModel:
    if not sizes or not matrix or {len(matrix), *map(len, matrix)} != {len(sizes)}:
        raise InputError("Give `block_sizes`, and a `block_matrix` with a row and a column for each of those blocks.")
    if sum(sizes) > MOST_NODES:
        raise InputError(f"`block_sizes` add up to more than the limit of {MOST_NODES:,} nodes.")
    rates = np.array(matrix, float)
    if not directed and len(unequal := np.argwhere(rates != rates.T) + 1):
        raise InputError(
            f"`block_matrix` is not symmetric at row {unequal[0, 0]}, column {unequal[0, 1]}. "
            "Mend it, or set `directed`."
        )
    blocks = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    return FittedBlockModel(
        Network.from_ties(len(blocks), [], [], directed=directed),
        blocks,
        scope,
        lambda _: block_model_of(blocks, rates, np.ones((len(blocks), 2)), directed),
        rates.diagonal()[blocks] if loops else None,
        float(sizes @ rates @ sizes) / (2 - directed),
    )
