"""Variational EM: alternate sweeps over the nodes with fits of the rates, until the lower bound stops rising."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import xlogy

from blockfit.arrays import Ints, NamedArrays
from blockfit.blocks.recovery.counts import CellCounts, tally
from blockfit.blocks.recovery.labels import group_sums
from blockfit.blocks.recovery.layout import Layout
from blockfit.blocks.recovery.masses import Masses
from blockfit.blocks.recovery.memberships import SLOTS, Memberships
from blockfit.blocks.recovery.rates import Rates, fit_rates, prior_ties
from blockfit.blocks.recovery.shares import fit_shares
from blockfit.blocks.recovery.sweep import sweep
from blockfit.progress import Progress


@dataclass
class Ascent:
    """All that a run needs to go on. `bounds` starts with that of the first memberships, and `moved` does not.

    If it is `hard`, each node is in one block for certain, and the blocks' shares are equal.
    `trace` holds rows of iteration, node and block, if they are asked for.
    """

    n_blocks: int
    memberships: Memberships
    hard: bool = False
    rates: Rates | None = None
    bounds: list[float] = field(default_factory=list)
    moved: list[int] = field(default_factory=list)
    trace: Ints = field(default_factory=lambda: np.empty((0, 3), np.int32))

    @property
    def blocks(self) -> Ints:
        """Each node's likeliest block."""
        return self.memberships.blocks[:, 0].copy()

    def converged(self, tolerance: float) -> bool:
        return len(self.bounds) > 1 and self.bounds[-1] - self.bounds[-2] <= tolerance * abs(self.bounds[-2])

    def pack(self) -> NamedArrays:
        assert self.rates is not None
        return {
            **dict(zip(("counts", "blocks", "weights"), self.memberships.rows(), strict=True)),
            **self.rates._asdict(),
            "n_blocks": np.array([self.n_blocks]),
            "hard": np.array([self.hard]),
            "bounds": np.array(self.bounds),
            "moved": np.array(self.moved, np.int64),
            "trace": self.trace,
        }

    @classmethod
    def unpack(cls, saved: NamedArrays) -> Self:
        memberships = Memberships.from_rows(saved["counts"], saved["blocks"], saved["weights"])
        rates = Rates(saved["base"], saved["effects"])
        history = saved["bounds"].tolist(), saved["moved"].tolist(), saved["trace"]
        return cls(int(saved["n_blocks"][0]), memberships, bool(saved["hard"][0]), rates, *history)


def ascend(
    layout: Layout,
    ascent: Ascent,
    progress: Progress,
    after_iteration: Callable[[], None],
    hopeless: Callable[[Ascent], bool] = lambda _: False,
) -> None:
    """Run an ascent on to its end, or until it is hopeless."""
    options, prior = layout.options, prior_ties(layout)

    def count() -> tuple[Masses, CellCounts]:
        masses, counts = tally(layout, ascent.memberships, ascent.n_blocks, progress)
        equal_sizes = np.full(ascent.n_blocks, layout.n_nodes / ascent.n_blocks)
        return masses, counts._replace(block_sizes=equal_sizes) if ascent.hard else counts

    masses, counts = count()
    blocks = ascent.blocks
    if ascent.rates is None:
        ascent.rates, bound = fit_rates(layout, counts, None, progress, prior)
        ascent.bounds.append(bound)
        if options.trace_blocks:
            _trace(ascent, np.arange(len(blocks)), blocks)
    while not (len(ascent.moved) >= options.max_iterations or ascent.converged(options.tolerance) or hopeless(ascent)):
        slots = 1 if ascent.hard else SLOTS
        sweep(layout, ascent.memberships, slots, masses, counts, ascent.rates.table(counts), progress)
        del masses
        masses, counts = count()
        ascent.rates, bound = fit_rates(layout, counts, ascent.rates, progress, prior)
        only_rounding = math.isclose(bound, ascent.bounds[-1], rel_tol=1e-13, abs_tol=1e-11 * layout.ties.sum())
        ascent.bounds.append(ascent.bounds[-1] if only_rounding else bound)
        before, blocks = blocks, ascent.blocks
        movers = np.flatnonzero(blocks != before)
        ascent.moved.append(len(movers))
        if options.trace_blocks:
            _trace(ascent, movers, blocks)
        after_iteration()


def washed_out(layout: Layout, ascent: Ascent, progress: Progress) -> bool:
    """Whether the memberships have come to explain next to nothing of the ties, as when all nodes' are the same."""
    pairs = np.maximum(layout.seen_pairs(layout.pairs, layout.gap_totals), layout.ties)
    pooled = CellCounts(layout.ties[None], pairs[None], np.array([True]), np.array([float(layout.n_nodes)]), 0.0)
    _, blocks, weights = ascent.memberships.rows()
    entropy, sizes = -xlogy(weights, weights).sum(), group_sums(blocks, weights, ascent.n_blocks)
    explained = ascent.bounds[-1] - entropy - fit_shares(sizes).bound - fit_rates(layout, pooled, None, progress)[1]
    return ascent.n_blocks > 1 and explained < 1 + entropy / 20


def _trace(ascent: Ascent, nodes: Ints, blocks: Ints) -> None:
    rows = np.column_stack([np.full(len(nodes), len(ascent.moved)), nodes, blocks[nodes]])
    ascent.trace = np.vstack([ascent.trace, rows], dtype=np.int32)
