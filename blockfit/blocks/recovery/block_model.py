"""The block model given the blocks: its rates, as a table and in a form that can be drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery.counts import tally
from blockfit.blocks.recovery.layout import lay_out
from blockfit.blocks.recovery.left_out import LeftOut, filled_in
from blockfit.blocks.recovery.memberships import Memberships
from blockfit.blocks.recovery.options import RecoveryOptions
from blockfit.blocks.recovery.patterns import pair_patterns
from blockfit.blocks.recovery.rates import fit_rates, tie_means
from blockfit.network.network import Network
from blockfit.progress import Progress


@dataclass(frozen=True)
class BlockModel:
    """Ties are independent: P(i to j) = min(1, `activity[i, 0]` * `activity[j, 1]` * `rates[cell, pattern]`).

    Cells are those of `counts`. `ties` are the observed ones, and `pairs` the sums of products of activities.
    """

    blocks: Ints
    n_blocks: int
    directed: bool
    general: bool
    covariates: Mapping[str, Ints]
    activity: Floats
    rates: Floats
    ties: Floats
    pairs: Floats

    def probabilities(self, sources: Ints, targets: Ints) -> Floats:
        first, second = self.blocks[sources], self.blocks[targets]
        cells = first * self.n_blocks + second if self.general else np.where(first == second, first, self.n_blocks)
        rates = self.rates[cells, pair_patterns(list(self.covariates.values()), sources, targets)]
        return np.minimum(1, self.activity[sources, 0] * self.activity[targets, 1] * rates)

    def table(self, labels: pl.Series) -> pl.DataFrame:
        """A row for each cell and pattern that has pairs. `from` and `to` are null in the cell between all blocks."""
        cells, patterns = np.nonzero(self.pairs > 0.25)
        sources, targets = np.divmod(cells, self.n_blocks) if self.general else (cells, cells)
        both_ways = np.where(self.directed | (sources == targets), 1, 2)
        labels = labels.extend_constant(None, 1)
        matches = {f"same_{name}": patterns >> bit & 1 == 1 for bit, name in enumerate(self.covariates)}
        table = pl.DataFrame({"from": labels.gather(sources), "to": labels.gather(targets), **matches}).with_columns(
            ties=np.rint(self.ties[cells, patterns] * both_ways).astype(np.int64),
            exposure=np.rint(self.pairs[cells, patterns] * both_ways),
            rate=self.rates[cells, patterns],
        )
        return table if self.directed else table.filter(sources <= targets)


def fit_block_model(
    network: Network,
    blocks: Ints,
    n_blocks: int,
    options: RecoveryOptions,
    covariates: Mapping[str, Ints],
    progress: Progress,
) -> BlockModel:
    codes: Sequence[Ints] = list(covariates.values())
    layout = lay_out(network, codes, options, progress, by_node=False)
    _, counts = tally(layout, Memberships.certain(blocks), n_blocks, progress)
    rates = tie_means(fit_rates(layout, counts, None, progress)[0].table(counts), layout)
    tied = counts.ties.sum(axis=1, keepdims=True) if options.covariate_effects == "shared" else counts.ties
    rates = np.where((tied > 0) & (counts.pairs > 0), rates, 0)
    activity = filled_in(layout.nodes.activity, LeftOut.of(network), blocks)
    seen = (values[:, : layout.n_seen] for values in (rates, counts.ties, counts.pairs))
    return BlockModel(blocks, n_blocks, network.is_oriented, layout.general, covariates, activity, *seen)
