"""Fit several starts, and keep the best."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from blockfit.arrays import Ints, NamedArrays
from blockfit.blocks.recovery.agreement import adjusted_rand
from blockfit.blocks.recovery.ascent import Ascent, ascend
from blockfit.blocks.recovery.layout import Layout
from blockfit.blocks.recovery.memberships import Memberships
from blockfit.blocks.recovery.merging import description_cost
from blockfit.blocks.recovery.starts import Start
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.rng import derive_seed

STAGE = "recovering blocks"
MOST_DEFAULT_STARTS = 16
TIES_FOR_ALL_STARTS = 400_000
AGREEMENT = 0.97


@dataclass(frozen=True)
class Restarts:
    """The search for one network's blocks. `n_blocks` is None if each start chooses its own."""

    network: Network
    layout: Layout
    n_blocks: int | None
    seed: int
    progress: Progress

    def search(self) -> tuple[Ascent, list[float]]:
        """The best fit, and every start's last bound."""
        options = self.layout.options
        fixed = options.restarts or (1 if self.n_blocks == 1 or options.start_method == "attribute" else None)
        most = fixed or int(np.clip(TIES_FOR_ALL_STARTS // self.network.n_edges // 2 * 2, 2, MOST_DEFAULT_STARTS))
        best: list[NamedArrays] = []
        bounds: list[float] = []
        while len(bounds) < most and (fixed or len(best) < 2 or adjusted_rand(*map(_likeliest, best)) < AGREEMENT):
            done = len(bounds)
            count = min(most - done, MOST_DEFAULT_STARTS if fixed else max(done, 2))
            fits = self.progress.share(f"starts-{done}", count, partial(self._fit, done, most))
            bounds += [float(fit["bounds"][-1]) for fit in fits]
            best = sorted(best + fits, key=self._merit, reverse=True)[:2]
        return Ascent.unpack(best[0]), bounds

    def run(self, index: int, n_starts: int, first: Callable[[], Ascent]) -> Ascent:
        """Take an ascent to its end, from its checkpoint if it has one."""
        name, options = f"start-{index}", self.layout.options
        self.progress.report(STAGE, index / n_starts, start=index + 1)
        ascent = first() if (saved := self.progress.restore(name)) is None else Ascent.unpack(saved)

        def after_iteration() -> None:
            self.progress.checkpoint(name, ascent.pack)
            live = {"start": index + 1, "iteration": len(ascent.moved), "nodes_moved": ascent.moved[-1]}
            done = len(ascent.moved) / min(len(ascent.moved) + 5, options.max_iterations)
            self.progress.report(STAGE, (index + done) / n_starts, lower_bound=ascent.bounds[-1], **live)

        ascend(self.layout, ascent, self.progress, after_iteration)
        return ascent

    def _fit(self, done: int, n_starts: int, piece: int) -> NamedArrays:
        index = done + piece

        def first() -> Ascent:
            random = np.random.default_rng(derive_seed(self.seed, "start", index))
            blocks = Start(self.network, self.layout, self.n_blocks, index, random, self.progress).blocks()
            return Ascent(int(blocks.max()) + 1, Memberships.certain(blocks))

        return self.run(index, n_starts, first).pack()

    def _merit(self, fit: NamedArrays) -> float:
        """The bound, less the description cost if the starts choose their numbers of blocks."""
        if self.n_blocks is not None:
            return float(fit["bounds"][-1])
        n_blocks = len(np.unique(fit["blocks"]))
        n_cells = n_blocks + (n_blocks > 1)
        if self.layout.general:
            n_cells = n_blocks**2 if self.network.directed else n_blocks * (n_blocks + 1) // 2
        return float(fit["bounds"][-1]) - description_cost(n_blocks, n_cells, self.layout.n_nodes, self.network.n_edges)


def _likeliest(fit: NamedArrays) -> Ints:
    return fit["blocks"][np.cumsum(fit["counts"]) - fit["counts"]]
