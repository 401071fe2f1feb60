"""What the models of change have in common: they run forward from a wave."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.dynamic.panel import Panel
from blockfit.ergms.sampler.draws import CHAINS, TIES_A_CHAIN, ChainOptions, Draws, bundle, unbundle
from blockfit.network.pairs import among
from blockfit.progress import Meter, Progress, Quiet
from blockfit.rng import derive_seed
from blockfit.simulation.models import NetworkModel, Predictor, Use
from blockfit.threads import parallel_map

CHANGES = ["formed", "kept", "dissolved"]


def changes(before: Ints, after: Ints) -> list[int]:
    kept = int(among(after, before).sum())
    return [len(after) - kept, kept, len(before) - kept]


@dataclass(frozen=True)
class Run:
    """How to draw: `count` times, with this seed."""

    count: int
    seed: int
    options: ChainOptions
    progress: Progress

    def part(self, *place: int | str, count: int | None = None) -> "Run":
        return replace(self, seed=derive_seed(self.seed, *place), count=count or self.count)


class Dynamics(ABC):
    """A fitted model of change. Ties are int32 rows of the panel's nodes, among those that stay after `wave`."""

    panel: Panel

    @property
    def names(self) -> list[str]:
        """The model's own statistics of a transition."""
        return []

    def measure(self, wave: int, before: Ints, after: Ints, progress: Progress) -> Floats:
        return np.empty(0)

    @abstractmethod
    def step(self, wave: int, ties: Ints, run: Run) -> list[Ints]:
        """Draws of the wave that follows, were this wave to have these ties."""

    @abstractmethod
    def predictor(self, progress: Progress) -> Predictor:
        """The probabilities of ties in the wave after the last."""

    def forecast(self, steps: int, run: Run) -> list[tuple[Ints, Ints]]:
        """Draws of the waves `steps` - 1 and `steps` after the last."""
        last = len(self.panel) - 1
        start = self.panel.ties(last)

        def go_on(numbered: tuple[int, Ints]) -> tuple[Ints, Ints]:
            before, (number, after) = start, numbered
            for step in range(1, steps):
                before, after = after, self.step(last, after, run.part(number, step, count=1))[0]
            return before, after

        return parallel_map(go_on, enumerate(self.step(last, start, run)))


@dataclass(frozen=True)
class TemporalModel(NetworkModel):
    """With `steps`, the wave that many after the last. With none, all observed waves but the first, side by side, each
    drawn from the observed one before it."""

    dynamics: Dynamics
    steps: int

    @classmethod
    def of(cls, dynamics: Dynamics, steps: int) -> "TemporalModel":
        panel = dynamics.panel
        network = panel.waves[-1]
        if not steps:
            ties = _side_by_side([panel.transition(wave)[1] for wave in range(len(panel) - 1)], panel.n_nodes)
            ids, sources, targets = pl.concat([network.ids] * (len(panel) - 1)), ties[:, 0].copy(), ties[:, 1].copy()
            network = replace(network, ids=ids, sources=sources, targets=targets, attributes={}, pairs=None)
        return cls(network, np.zeros(network.n_nodes, np.int32), "full", dynamics, steps)

    @property
    def layers(self) -> int:
        return self.network.n_nodes // self.dynamics.panel.n_nodes

    @property
    def names(self) -> list[str]:
        return [*self.dynamics.names, *CHANGES]

    @property
    def warnings(self) -> list[str]:
        return self.dynamics.panel.warnings

    def predictor(self, progress: Progress) -> Predictor:
        present, predict = self.dynamics.panel.present[-1], self.dynamics.predictor(progress)

        def of_present(sources: Ints, targets: Ints) -> Floats:
            chances, here = np.zeros(len(sources)), present[sources] & present[targets]
            chances[here] = predict(sources[here], targets[here])
            return chances

        return of_present

    def observed_statistics(self, progress: Progress) -> Floats:
        panel = self.dynamics.panel
        return np.sum(
            [self._measure(wave, *panel.transition(wave), progress) for wave in range(len(panel) - 1)], axis=0
        )

    def draw(self, n_draws: int, use: Use, options: ChainOptions, seed: int, progress: Progress) -> Draws:
        panel, quiet, meter = self.dynamics.panel, Quiet(progress), Meter(progress, "simulating", n_draws)
        per_batch = max(1, min(math.ceil(n_draws / CHAINS), TIES_A_CHAIN // (self.network.n_edges + 1)))

        def batch(number: int) -> NamedArrays:
            run = Run(min(per_batch, n_draws - number * per_batch), derive_seed(seed, number), options, quiet)
            if self.steps:
                transitions = {len(panel) - 1: self.dynamics.forecast(self.steps, run)}
            else:
                starts = {wave: panel.transition(wave)[0] for wave in range(len(panel) - 1)}
                transitions = {
                    wave: [(start, after) for after in self.dynamics.step(wave, start, run.part(wave))]
                    for wave, start in starts.items()
                }

            def used(place: int) -> NamedArrays:
                meter.advance()
                drawn = {wave: of_wave[place] for wave, of_wave in transitions.items()}
                statistics = np.sum([self._measure(wave, *ends, quiet) for wave, ends in drawn.items()], axis=0)
                return use(_side_by_side([after for _, after in drawn.values()], panel.n_nodes), statistics)

            return bundle(parallel_map(used, range(run.count)))

        results = unbundle(progress.share("batches", math.ceil(n_draws / per_batch), batch))
        return Draws(results, per_batch, np.empty(0, np.int64), [])

    def _measure(self, wave: int, before: Ints, after: Ints, progress: Progress) -> Floats:
        return np.append(self.dynamics.measure(wave, before, after, progress), changes(before, after))


def _side_by_side(waves: list[Ints], n_nodes: int) -> Ints:
    return np.concatenate([ties + np.int32(place * n_nodes) for place, ties in enumerate(waves)])
