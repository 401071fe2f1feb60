"""What the models of change have in common: they run forward from a wave."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.dynamic.panel import Panel
from blockfit.ergms.sampler.draws import CHAINS, TIES_A_CHAIN, ChainOptions, Draws, bundle, unbundle
from blockfit.network.pairs import among
from blockfit.progress import Meter, Progress, Quiet
from blockfit.rng import derive_seed
from blockfit.simulation.models import BEHAVIORS, COUNTS, NetworkModel, Predictor, Use
from blockfit.threads import parallel_map

CHANGES = ["formed", "kept", "dissolved"]
State = Any  # what changes from wave to wave: the ties, unless a model also follows more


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

    @property
    def networks(self) -> Ints:
        """Each node's, where there are several with no ties between them."""
        return np.zeros(self.panel.n_nodes, np.int32)

    @property
    def behaviors(self) -> list[str]:
        """The attributes that change with the ties."""
        return []

    @property
    def families(self) -> dict[str, list[int]]:
        """What the `counts` count, end to end."""
        return {}

    def start(self, wave: int) -> State:
        """Where the transition from this wave began; from the last, where a forecast begins."""
        return self.panel.ties(wave, self.panel.staying(wave))

    def end(self, wave: int) -> State:
        return self.panel.transition(wave)[1]

    def seen(self, wave: int, before: State, after: State) -> tuple[Ints, Ints]:
        """The ties at the two ends of a transition, as far as the data would show them."""
        return before, after

    def values(self, state: State) -> Floats:
        """A row for each behavior."""
        return np.empty((0, self.panel.n_nodes))

    def counts(self, wave: int, before: State, after: State) -> Floats:
        return np.empty(0)

    def measure(self, wave: int, before: State, after: State, progress: Progress) -> Floats:
        return np.empty(0)

    @abstractmethod
    def step(self, wave: int, start: State, run: Run, /) -> list[State]:
        """Draws of the wave that follows, were this wave to be so."""

    @abstractmethod
    def predictor(self, progress: Progress) -> Predictor:
        """The probabilities of ties in the wave after the last."""

    def forecast(self, steps: int, run: Run) -> list[tuple[State, State]]:
        """Draws of the waves `steps` - 1 and `steps` after the last."""
        last = len(self.panel) - 1
        start = self.start(last)

        def go_on(numbered: tuple[int, State]) -> tuple[State, State]:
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
            ties = _side_by_side([dynamics.seen(wave, *ends)[1] for wave, ends in _observed(dynamics).items()], panel)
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
        return self._measure(_observed(self.dynamics), progress)[1]

    @property
    def behaviors(self) -> list[str]:
        return self.dynamics.behaviors

    @property
    def families(self) -> dict[str, list[int]]:
        return self.dynamics.families

    def observed_counts(self) -> Floats:
        return self._counts(_observed(self.dynamics))

    def draw(self, n_draws: int, use: Use, options: ChainOptions, seed: int, progress: Progress) -> Draws:
        panel, quiet, meter = self.dynamics.panel, Quiet(progress), Meter(progress, "simulating", n_draws)
        per_batch = max(1, min(math.ceil(n_draws / CHAINS), TIES_A_CHAIN // (self.network.n_edges + 1)))

        def batch(number: int) -> NamedArrays:
            run = Run(min(per_batch, n_draws - number * per_batch), derive_seed(seed, number), options, quiet)
            if self.steps:
                transitions = {len(panel) - 1: self.dynamics.forecast(self.steps, run)}
            else:
                starts = {wave: self.dynamics.start(wave) for wave in range(len(panel) - 1)}
                transitions = {
                    wave: [(start, after) for after in self.dynamics.step(wave, start, run.part(wave))]
                    for wave, start in starts.items()
                }

            def used(place: int) -> NamedArrays:
                meter.advance()
                drawn = {wave: of_wave[place] for wave, of_wave in transitions.items()}
                result = use(*self._measure(drawn, quiet))
                if not self.behaviors:
                    return result
                if self.steps:
                    return result | {BEHAVIORS: self.dynamics.values(drawn[len(panel) - 1][1])}
                return result | {COUNTS: self._counts(drawn)}

            return bundle(parallel_map(used, range(run.count)))

        results = unbundle(progress.share("batches", math.ceil(n_draws / per_batch), batch))
        return Draws(results, per_batch, np.empty(0, np.int64), [])

    def _measure(self, transitions: dict[int, tuple[State, State]], progress: Progress) -> tuple[Ints, Floats]:
        """The ties that they end with, side by side, and their statistics."""
        seen = [self.dynamics.seen(wave, *ends) for wave, ends in transitions.items()]
        own = np.sum([self.dynamics.measure(wave, *ends, progress) for wave, ends in transitions.items()], axis=0)
        turnover = np.sum([changes(*ends) for ends in seen], axis=0)
        return _side_by_side([after for _, after in seen], self.dynamics.panel), np.append(own, turnover)

    def _counts(self, transitions: dict[int, tuple[State, State]]) -> Floats:
        return np.sum([self.dynamics.counts(wave, *ends) for wave, ends in transitions.items()], axis=0)


def _observed(dynamics: Dynamics) -> dict[int, tuple[State, State]]:
    return {wave: (dynamics.start(wave), dynamics.end(wave)) for wave in range(len(dynamics.panel) - 1)}


def _side_by_side(waves: list[Ints], panel: Panel) -> Ints:
    return np.concatenate([ties + np.int32(place * panel.n_nodes) for place, ties in enumerate(waves)])
