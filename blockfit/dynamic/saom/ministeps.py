"""One period of the process: at random times an actor may toggle one of its ties, chosen by a multinomial logit."""

import math
from dataclasses import dataclass

import numpy as np

from blockfit.arrays import Bits, Floats, Ints
from blockfit.bits import dot
from blockfit.compiled import inlined, lean_kernel
from blockfit.dynamic.saom.effects import Effects, write_contributions
from blockfit.ergm.graph import Graph, add_tie, build_graph, degree, holds, neighbour, remove_tie, ties_of
from blockfit.progress import Progress
from blockfit.rng import below, stream, uniform

_CHOICES_A_CALL = 1 << 23


@dataclass(frozen=True)
class Period:
    """Starts from `ties` among `n_actors`. Its parameters are the log of the rate and then the effects' coefficients;
    its statistics, the number of pairs that have changed and then the effects' totals."""

    n_actors: int
    ties: Ints
    effects: Effects

    def measure(self, ties: Ints) -> Floats:
        statistics = np.zeros(1 + len(self.effects.kinds))
        graph, start = (build_graph(self.n_actors, each, directed=True) for each in (ties, self.ties))
        _measure(graph, start, self.effects, *self._workspace(), statistics)
        return statistics

    def simulate(self, parameters: Floats, count: int, seed: int, progress: Progress) -> tuple[Floats, Floats, Graph]:
        """Each run's statistics and score, and the last run's graph."""
        expected = math.exp(parameters[0]) * self.n_actors
        steps = np.random.default_rng(seed).poisson(expected, count)
        statistics, scores = np.zeros((2, count, len(parameters)))
        scores[:, 0] = steps - expected
        spare = 8 * (len(self.ties) + int(steps.max())) + 24 * self.n_actors
        start, graph = (build_graph(self.n_actors, self.ties, True, spare) for _ in range(2))
        cursor, state, workspace = np.zeros(2, np.int64), stream(seed), self._workspace()
        while cursor[0] < count:
            progress.check()
            _run(
                start, graph, self.effects, parameters[1:].copy(), steps, cursor, state, *workspace, statistics, scores
            )
        return statistics, scores, graph

    def draw(self, parameters: Floats, seed: int, progress: Progress) -> Ints:
        return ties_of(self.simulate(parameters, 1, seed, progress)[2])

    def _workspace(self) -> tuple[Ints, Floats]:
        return np.zeros(self.n_actors, np.int32), np.zeros((len(self.effects.kinds) + 1, self.n_actors))


@lean_kernel
def _run(
    start: Graph,
    graph: Graph,
    effects: Effects,
    coefficients: Floats,
    steps: Ints,
    cursor: Ints,
    state: Bits,
    paths: Ints,
    rows: Floats,
    statistics: Floats,
    scores: Floats,
) -> None:
    """Go on for a while from `cursor`, which holds a run and the steps that it has made."""
    for _ in range(_CHOICES_A_CALL // graph.n_nodes + 1):
        run = cursor[0]
        if run == len(steps):
            return
        if cursor[1] == 0:
            _copy(start.bits.reshape(-1), graph.bits.reshape(-1), start.bits.size)
            _copy(start.lists.reshape(-1), graph.lists.reshape(-1), start.lists.size)
            _copy(start.neighbours, graph.neighbours, start.neighbours[0] + 0)
        if cursor[1] < steps[run]:
            _ministep(graph, effects, coefficients, state, paths, rows, scores[run])
            cursor[1] += 1
        else:
            _measure(graph, start, effects, paths, rows, statistics[run])
            cursor[0], cursor[1] = run + 1, 0


@inlined
def _copy(source: np.ndarray, target: np.ndarray, length: int) -> None:
    for place in range(length):
        target[place] = source[place]


@inlined
def _ministep(
    graph: Graph, effects: Effects, coefficients: Floats, state: Bits, paths: Ints, rows: Floats, score: Floats
) -> None:
    """Choosing oneself stands for changing nothing."""
    n, i, weights = graph.n_nodes, below(state, graph.n_nodes), rows[len(coefficients)]
    write_contributions(graph, effects, i, True, paths, rows)
    for j in range(n):
        weights[j] = 0
    for k in range(len(coefficients)):
        row, coefficient = rows[k], coefficients[k]
        row[i] = 0
        for place in range(degree(graph, i)):
            row[neighbour(graph, i, place)] *= -1
        for j in range(n):
            weights[j] += coefficient * row[j]
    total = 0.0
    for j in range(n):
        weights[j] = math.exp(min(weights[j], 600.0))
        total += weights[j]
    chosen, left = 0, uniform(state) * total - weights[0]
    while left >= 0 and chosen < n - 1:
        chosen += 1
        left -= weights[chosen]
    for k in range(len(coefficients)):
        score[1 + k] += rows[k, chosen] - dot(rows[k], weights) / total
    if chosen != i and holds(graph, i, chosen):
        remove_tie(graph, i, chosen)
    elif chosen != i:
        add_tie(graph, i, chosen)


@lean_kernel
def _measure(graph: Graph, start: Graph, effects: Effects, paths: Ints, rows: Floats, statistics: Floats) -> None:
    for i in range(graph.n_nodes):
        write_contributions(graph, effects, i, False, paths, rows)
        statistics[0] += degree(start, i)
        for place in range(degree(graph, i)):
            j = neighbour(graph, i, place)
            statistics[0] += 1 - 2 * holds(start, i, j)
            for k in range(len(effects.kinds)):
                statistics[1 + k] += rows[k, j]
