"""Variational EM: alternate sweeps over the nodes with fits of the rates, until the lower bound stops rising."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from blockfit.arrays import Ints, NamedArrays
from blockfit.blocks.recovery.counts import Counts, count_cells
from blockfit.blocks.recovery.layout import Layout
from blockfit.blocks.recovery.masses import Masses, gather_masses
from blockfit.blocks.recovery.memberships import Memberships
from blockfit.blocks.recovery.rates import Rates, fit_rates
from blockfit.blocks.recovery.sweep import sweep
from blockfit.progress import Progress


@dataclass
class Ascent:
    """All that a run needs to go on. `bounds` starts with that of the first memberships, and `moved` does not.

    `trace` holds rows of iteration, node and block, if they are asked for.
    """

    n_blocks: int
    memberships: Memberships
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
            "bounds": np.array(self.bounds),
            "moved": np.array(self.moved, np.int64),
            "trace": self.trace,
        }

    @classmethod
    def unpack(cls, saved: NamedArrays) -> Self:
        memberships = Memberships.from_rows(saved["counts"], saved["blocks"], saved["weights"])
        rates = Rates(saved["base"], saved["effects"])
        history = saved["bounds"].tolist(), saved["moved"].tolist(), saved["trace"]
        return cls(int(saved["n_blocks"][0]), memberships, rates, *history)


def ascend(layout: Layout, ascent: Ascent, progress: Progress, after_iteration: Callable[[], None]) -> None:
    """Run an ascent on to its end."""
    options = layout.options
    masses, counts = tally(layout, ascent.memberships, ascent.n_blocks, progress)
    blocks = ascent.blocks
    if ascent.rates is None:
        ascent.rates, bound = fit_rates(layout, counts, None, progress)
        ascent.bounds.append(bound)
        if options.trace_blocks:
            _trace(ascent, np.arange(len(blocks)), blocks)
    while len(ascent.moved) < options.max_iterations and not ascent.converged(options.tolerance):
        sweep(layout, ascent.memberships, masses, counts, ascent.rates.table(counts), progress)
        del masses
        masses, counts = tally(layout, ascent.memberships, ascent.n_blocks, progress)
        ascent.rates, bound = fit_rates(layout, counts, ascent.rates, progress)
        only_rounding = math.isclose(bound, ascent.bounds[-1], rel_tol=1e-13, abs_tol=1e-11 * layout.ties.sum())
        ascent.bounds.append(ascent.bounds[-1] if only_rounding else bound)
        before, blocks = blocks, ascent.blocks
        movers = np.flatnonzero(blocks != before)
        ascent.moved.append(len(movers))
        if options.trace_blocks:
            _trace(ascent, movers, blocks)
        after_iteration()


def tally(layout: Layout, memberships: Memberships, n_blocks: int, progress: Progress) -> tuple[Masses, Counts]:
    masses = gather_masses(layout, memberships, n_blocks, progress)
    return masses, count_cells(layout, memberships, masses, progress)


def _trace(ascent: Ascent, nodes: Ints, blocks: Ints) -> None:
    rows = np.column_stack([np.full(len(nodes), len(ascent.moved)), nodes, blocks[nodes]])
    ascent.trace = np.vstack([ascent.trace, rows], dtype=np.int32)
