"""Fit starts side by side, with checkpoints and reports, and keep the best fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from threading import Lock
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from blockfit.arrays import Ints, NamedArrays
from blockfit.blocks.recovery.ascent import Ascent, ascend, washed_out
from blockfit.blocks.recovery.labels import group_sums
from blockfit.blocks.recovery.layout import Layout
from blockfit.blocks.recovery.memberships import Memberships
from blockfit.blocks.recovery.shares import share_term
from blockfit.blocks.recovery.starts.merging import Description
from blockfit.blocks.recovery.starts.start import RECIPES, Start
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.rng import derive_seed

STAGE = "recovering blocks"
KEPT_FITS = 4


class Fit(NamedTuple):
    """A finished ascent, packed. Its merit is its bound, less the description cost if it chose its own size."""

    merit: float
    blocks: Ints
    packed: NamedArrays

    @property
    def n_found(self) -> int:
        return int(np.count_nonzero(np.bincount(self.blocks)))


@dataclass
class Fitter:
    """`n_blocks` is None if each start chooses its own. `bounds` holds the last bound of every fit so far."""

    network: Network
    layout: Layout
    n_blocks: int | None
    seed: int
    progress: Progress
    best: list[Fit] = field(default_factory=list)
    bounds: list[float] = field(default_factory=list)
    _n_planned: int = 1
    _done: dict[int, float] = field(default_factory=dict)
    _fraction: float = 0.0
    _lock: Lock = field(default_factory=Lock)

    def fit_all(self, openings: Sequence[Callable[[Start], Ints]]) -> None:
        """Fit from the blocks that each opening gives."""
        n_done = len(self.bounds)
        self._n_planned = max(n_done + len(openings), self.layout.options.restarts or 0)

        def fit_piece(piece: int) -> NamedArrays:
            index = n_done + piece
            random, recipe = (
                np.random.default_rng(derive_seed(self.seed, "start", index)),
                RECIPES[index % len(RECIPES)],
            )

            @cache
            def blocks() -> Ints:
                return openings[piece](Start(self.network, self.layout, self.n_blocks, recipe, random, self.progress))

            return self._fit(index, lambda: Ascent(int(blocks().max()) + 1, Memberships.certain(blocks()))).pack()

        fits = [self._judged(packed) for packed in self.progress.share(f"starts-{n_done}", len(openings), fit_piece)]
        self.bounds += [float(fit.packed["bounds"][-1]) for fit in fits]
        self.best = sorted(self.best + fits, key=lambda fit: -fit.merit)[:KEPT_FITS]

    def go_on(self, first: Callable[[], Ascent]) -> Ascent:
        """Continue an earlier fit. It never falls back on hard memberships, whose bound would be lower."""
        return self._ascend("continued", 0, first)

    def _fit(self, index: int, first: Callable[[], Ascent]) -> Ascent:
        """Fit from the first memberships. If they wash out, fit hard ones instead, or one block if that may be."""
        ascent = self._ascend(f"start-{index}", index, first)
        if not washed_out(self.layout, ascent, self.progress):
            return ascent

        def fallback() -> Ascent:
            if self.n_blocks is None:
                return Ascent(1, Memberships.certain(np.zeros(self.layout.n_nodes, np.int32)))
            return Ascent(ascent.n_blocks, Memberships.certain(first().blocks), hard=True)

        return self._ascend(f"fallback-{index}", index, fallback)

    def _ascend(self, name: str, index: int, first: Callable[[], Ascent]) -> Ascent:
        """Take an ascent to its end, from its checkpoint if it has one."""
        ascent = first() if (saved := self.progress.restore(name)) is None else Ascent.unpack(saved)
        self._report(index, 0.5)

        def after_iteration() -> None:
            self.progress.checkpoint(name, ascent.pack)
            iteration = len(ascent.moved)
            live = {"iteration": iteration, "lower_bound": ascent.bounds[-1], "nodes_moved": ascent.moved[-1]}
            self._report(index, 1 - 1 / (2 + iteration), **live)

        ascend(self.layout, ascent, self.progress, after_iteration)
        return ascent

    def _report(self, index: int, done: float, **live: float) -> None:
        """How many iterations and fits are to come is not known, so the fraction is a guess that never falls."""
        with self._lock:
            self._done[index] = done
            self._fraction = max(self._fraction, sum(self._done.values()) / self._n_planned)
            self.progress.report(STAGE, self._fraction, start=index + 1, **live)

    def _judged(self, packed: NamedArrays) -> Fit:
        merit, blocks = float(packed["bounds"][-1]), packed["blocks"][np.cumsum(packed["counts"]) - packed["counts"]]
        if self.n_blocks is None:
            # The prior on the shares depends on their number, so it has no part in choosing that.
            sizes = group_sums(packed["blocks"], packed["weights"], int(packed["n_blocks"][0]))
            merit += xlogy(sizes, sizes / len(blocks)).sum() - share_term(sizes)
            description = Description(len(blocks), self.network.n_edges, self.layout.general, self.network.directed)
            merit -= description.cost(len(sizes))
        return Fit(merit, blocks, packed)
