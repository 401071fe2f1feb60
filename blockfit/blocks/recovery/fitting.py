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
from blockfit.blocks.recovery.layout import Layout
from blockfit.blocks.recovery.memberships import Memberships
from blockfit.blocks.recovery.rates import log_prior, prior_ties
from blockfit.blocks.recovery.shares import fit_shares
from blockfit.blocks.recovery.starts.merging import Description
from blockfit.blocks.recovery.starts.start import RECIPES, Start
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.rng import derive_seed

STAGE = "recovering blocks"
KEPT_FITS = 4
HOPEFUL_ITERATIONS = 10  # a fit is given up if so many more like its last would leave it behind an earlier one


class Candidate(NamedTuple):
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
    best: list[Candidate] = field(default_factory=list)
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

            ascent = self._fit(index, lambda: Ascent(int(blocks().max()) + 1, Memberships.certain(blocks())))
            return ascent.pack() | {"merit": np.array([self._merit(ascent)]), "likeliest": ascent.blocks}

        pieces = self.progress.share(f"starts-{n_done}", len(openings), fit_piece)
        fits = [Candidate(float(packed["merit"][0]), packed["likeliest"], packed) for packed in pieces]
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

        ascend(self.layout, ascent, self.progress, after_iteration, self._hopeless)
        return ascent

    def _report(self, index: int, done: float, **live: float) -> None:
        """How many iterations and fits are to come is not known, so the fraction is a guess that never falls."""
        with self._lock:
            self._done[index] = done
            self._fraction = max(self._fraction, sum(self._done.values()) / self._n_planned)
            self.progress.report(STAGE, self._fraction, start=index + 1, **live)

    def _hopeless(self, ascent: Ascent) -> bool:
        """`best` holds only the fits of earlier rounds, so this does not depend on which thread is ahead."""
        if not self.best or len(ascent.bounds) < 3:
            return False
        return self._merit(ascent) + HOPEFUL_ITERATIONS * (ascent.bounds[-1] - ascent.bounds[-2]) < self.best[0].merit

    def _merit(self, ascent: Ascent) -> float:
        """The priors depend on the number of blocks, so they have no part in choosing that."""
        if self.n_blocks is not None:
            return ascent.bounds[-1]
        assert ascent.rates is not None
        n_nodes, sizes = self.layout.n_nodes, ascent.memberships.sizes(ascent.n_blocks)
        merit = ascent.bounds[-1] - log_prior(ascent.rates, prior_ties(self.layout))
        merit += xlogy(sizes, sizes / n_nodes).sum() - fit_shares(sizes).bound
        description = Description(n_nodes, self.network.n_edges, self.layout.general, self.network.directed)
        return merit - description.cost(ascent.n_blocks)
