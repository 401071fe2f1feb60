"""Runs of the process from one wave to the next, and their statistics."""

import math

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined, lean_kernel
from blockfit.dynamic.saom.effects import N_STRUCTURAL, Effects, attribute_gain, structural_shares
from blockfit.dynamic.saom.ministeps import MEMO_BITS, Run, ministep
from blockfit.dynamic.saom.neighbourhood import Neighbourhood, empty, gather, links_to
from blockfit.dynamic.saom.strangers import find_profiles, weigh_strangers
from blockfit.network.graph import Graph, build_graph, degree, holds, neighbour, ties_of
from blockfit.progress import Progress
from blockfit.rng import stream

_ALTERS_A_CALL = 1 << 22
_MARGIN = 256  # NumPy packs smaller arrays together, and two threads would then write to one cache line


class Period:
    """Starts from `ties` among the actors of `effects`.

    Its statistics are the number of pairs that have changed, and then the effects' totals.
    """

    def __init__(self, ties: Ints, effects: Effects) -> None:
        self.n_actors, self.ties, self.effects = len(effects.values), ties, effects
        self.start, self.profiles = build_graph(self.n_actors, ties, directed=True), find_profiles(effects)
        self.width, self.columns = 1 + N_STRUCTURAL + len(effects.kinds), np.append(0, 1 + effects.columns)

    def measure(self, ties: Ints) -> Floats:
        statistics, graph = np.zeros(self.width), build_graph(self.n_actors, ties, directed=True)
        _measure(graph, self.start, self.effects, self.effects.neighbourhood(self.n_actors + 1), statistics)
        return statistics[self.columns]


class Process:
    """A period at given parameters: the log of its rate, and then the effects' coefficients. Threads may share it."""

    def __init__(self, period: Period, parameters: Floats, progress: Progress) -> None:
        self._period, self._progress = period, progress
        self._expected_steps, self._coefficients = math.exp(parameters[0]) * period.n_actors, np.zeros(period.width - 1)
        self._coefficients[period.effects.columns] = parameters[1:]
        self._strangers = weigh_strangers(period.start, period.effects, period.profiles, self._coefficients, progress)

    def simulate(self, count: int, seed: int) -> tuple[Floats, Floats, Graph]:
        """Each run's statistics and score, and the last run's graph."""
        period, room = self._period, self._period.n_actors + _MARGIN
        steps = np.random.default_rng(seed).poisson(self._expected_steps, count)
        statistics, scores = np.zeros((2, count, period.width))
        scores[:, 0] = steps - self._expected_steps
        spare = 8 * (len(period.ties) + int(steps.max())) + 24 * period.n_actors
        run = Run(
            build_graph(period.n_actors, period.ties, True, spare),
            period.effects,
            self._coefficients,
            period.effects.neighbourhood(room),
            self._strangers.private(),
            np.zeros(room),
            np.zeros(period.width + _MARGIN),
            np.full((1 << MEMO_BITS, 2), np.nan),
            stream(seed),
        )
        number = step = 0
        while number < count:
            self._progress.check()
            number, step = _advance(run, period.start, self._strangers.trees, steps, number, step, statistics, scores)
        return statistics[:, period.columns], scores[:, period.columns], run.graph

    def draw(self, seed: int) -> Ints:
        return ties_of(self.simulate(1, seed)[2])


@lean_kernel
def _advance(
    run: Run, start: Graph, trees: Floats, steps: Ints, number: int, step: int, statistics: Floats, scores: Floats
) -> tuple[int, int]:
    """Go on for a while from this step of the run of this number, and return where to go on from."""
    graph, weighed = run.graph, 0
    while number < len(steps) and weighed < _ALTERS_A_CALL:
        if step == 0:
            _copy(start.bits.reshape(-1), graph.bits.reshape(-1))
            _copy(start.lists.reshape(-1), graph.lists.reshape(-1))
            _copy(start.neighbours, graph.neighbours)
            if run.strangers.changes:
                _copy(trees.reshape(-1), run.strangers.trees.reshape(-1))
        if step < steps[number]:
            weighed += ministep(run, scores[number, 1:])
            step += 1
        else:
            _measure(graph, start, run.effects, run.near, statistics[number])
            number, step, weighed = number + 1, 0, weighed + graph.n_nodes
    return number, step


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for place in range(len(source)):
        target[place] = source[place]


@lean_kernel
def _measure(graph: Graph, start: Graph, effects: Effects, near: Neighbourhood, statistics: Floats) -> None:
    for actor in range(graph.n_nodes):
        size = gather(graph, near, actor, False)
        statistics[0] += degree(start, actor)
        for place in range(degree(graph, actor)):
            alter = neighbour(graph, actor, place)
            statistics[0] += 1 - 2 * holds(start, actor, alter)
            shares = structural_shares(graph, actor, alter, links_to(near, alter))
            for k in range(N_STRUCTURAL):
                statistics[1 + k] += shares[k]
            for k in range(len(effects.kinds)):
                statistics[1 + N_STRUCTURAL + k] += attribute_gain(effects, k, actor, alter)
        empty(near, size)
