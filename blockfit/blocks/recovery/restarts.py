"""Fit several starts, cross the best while they disagree, and keep the best of all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from blockfit.arrays import Ints, NamedArrays
from blockfit.blocks.recovery.agreement import adjusted_rand
from blockfit.blocks.recovery.ascent import Ascent, ascend
from blockfit.blocks.recovery.layout import Layout
from blockfit.blocks.recovery.memberships import Memberships
from blockfit.blocks.recovery.merging import Description
from blockfit.blocks.recovery.shares import share_term
from blockfit.blocks.recovery.starts import FEW_BLOCKS, RECIPES, Start
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.rng import derive_seed

STAGE = "recovering blocks"
AGREEMENT = 0.95  # the adjusted Rand index at which two fits agree, if their merits are close too
CLOSE_MERITS = 1e-4
KEPT_FITS = 4
MOST_AT_ONCE = 16
TIES_FOR_EIGHT_STARTS = 100_000
MOST_CROSSINGS = 6


class Fit(NamedTuple):
    """A finished ascent, packed. Its merit is its bound, less the description cost if it chose its own size."""

    merit: float
    blocks: Ints
    packed: NamedArrays


@dataclass
class Restarts:
    """The search for one network's blocks. `n_blocks` is None if each start chooses its own."""

    network: Network
    layout: Layout
    n_blocks: int | None
    seed: int
    progress: Progress
    best: list[Fit] = field(default_factory=list)
    bounds: list[float] = field(default_factory=list)
    _done: dict[int, float] = field(default_factory=dict)
    _fraction: float = 0.0
    _lock: Lock = field(default_factory=Lock)

    def search(self) -> tuple[Ascent, list[float]]:
        """The best fit, and the last bound of every fit."""
        options = self.layout.options
        while count := self._starts_wanted():
            self._fit_all([Start.blocks] * count)
        for _ in range(MOST_CROSSINGS if options.start_method == "multilevel" else 0):
            if len(self.best) < 2 or self._settled():
                break
            leader, *others = self.best
            self._fit_all([partial(Start.crossed, blocks=leader.blocks, others=other.blocks) for other in others])
            if self.best[0].merit - leader.merit <= CLOSE_MERITS * abs(leader.merit):
                break
        return Ascent.unpack(self.best[0].packed), self.bounds

    def run(self, index: int, n_planned: int, first: Callable[[], Ascent]) -> Ascent:
        """Take an ascent to its end, from its checkpoint if it has one."""
        name = f"start-{index}"
        ascent = first() if (saved := self.progress.restore(name)) is None else Ascent.unpack(saved)
        self._report(index, 0.5, n_planned)

        def after_iteration() -> None:
            self.progress.checkpoint(name, ascent.pack)
            iteration = len(ascent.moved)
            live = {"iteration": iteration, "lower_bound": ascent.bounds[-1], "nodes_moved": ascent.moved[-1]}
            self._report(index, 1 - 1 / (2 + iteration), n_planned, **live)

        ascend(self.layout, ascent, self.progress, after_iteration)
        return ascent

    def _report(self, index: int, done: float, n_planned: int, **live: float) -> None:
        """How many iterations and fits are to come is not known, so the fraction is a guess that never falls."""
        with self._lock:
            self._done[index] = done
            self._fraction = max(self._fraction, sum(self._done.values()) / n_planned)
            self.progress.report(STAGE, self._fraction, start=index + 1, **live)

    def _starts_wanted(self) -> int:
        options, done = self.layout.options, len(self.bounds)
        if options.restarts is not None:
            return min(options.restarts - done, MOST_AT_ONCE)
        if self.n_blocks == 1 or options.start_method == "attribute":
            return 1 - done
        if done == 0:
            return 2
        if done == 2:
            n_found = np.count_nonzero(np.bincount(self.best[0].blocks))
            doubtful = n_found <= FEW_BLOCKS and (self.layout.general or n_found != self.n_blocks)
            return 2 if doubtful or not self._settled() else 0
        return 4 if done == 4 and self.network.n_edges <= TIES_FOR_EIGHT_STARTS and not self._settled() else 0

    def _settled(self) -> bool:
        first, second = self.best[:2]
        close = first.merit - second.merit <= CLOSE_MERITS * abs(first.merit)
        return close and adjusted_rand(first.blocks, second.blocks) >= AGREEMENT

    def _fit_all(self, openings: Sequence[Callable[[Start], Ints]]) -> None:
        """Fit from the blocks that each opening gives."""
        done = len(self.bounds)
        n_planned = max(done + len(openings), self.layout.options.restarts or 0)

        def fit(piece: int) -> NamedArrays:
            index = done + piece
            random = np.random.default_rng(derive_seed(self.seed, "start", index))
            recipe = RECIPES[index % len(RECIPES)]

            def first() -> Ascent:
                start = Start(self.network, self.layout, self.n_blocks, recipe, random, self.progress)
                blocks = openings[piece](start)
                return Ascent(int(blocks.max()) + 1, Memberships.certain(blocks))

            return self.run(index, n_planned, first).pack()

        fits = self.progress.share(f"starts-{done}", len(openings), fit)
        self.bounds += [float(packed["bounds"][-1]) for packed in fits]
        self.best = sorted(self.best + [self._judged(packed) for packed in fits], key=lambda fit: -fit.merit)[
            :KEPT_FITS
        ]

    def _judged(self, packed: NamedArrays) -> Fit:
        merit, blocks = float(packed["bounds"][-1]), packed["blocks"][np.cumsum(packed["counts"]) - packed["counts"]]
        if self.n_blocks is None:
            sizes = np.asarray(np.bincount(packed["blocks"], packed["weights"], int(packed["n_blocks"][0])), float)
            description = Description(
                self.layout.n_nodes, self.network.n_edges, self.layout.general, self.network.directed
            )
            merit += xlogy(sizes, sizes / self.layout.n_nodes).sum() - share_term(sizes)
            merit -= description.cost(int(np.count_nonzero(sizes)))
        return Fit(merit, blocks, packed)
