"""The sampler of drifting memberships: Langevin dynamics with momentum, in the splitting BAOAB.

A pair with probability p adds y (log p + c p) - p - c p^2 / 2 to the log-likelihood. That weighs its residual by
(1 + c p) / p, close to Bernoulli's 1 / (p (1 - p)). It is unbiased at any density, and its sum has a closed form.
"""

import math
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blockfit.arrays import Bits, Floats, Ints, NamedArrays
from blockfit.bits import dot, prefetch
from blockfit.chunks import chunks
from blockfit.compiled import lean_kernel
from blockfit.dynamic.panel import Panel
from blockfit.mixed.chain import Chain
from blockfit.mixed.pairs import pair_rates
from blockfit.mixed.priors import factor_shape
from blockfit.mixed.ties import degrees_by_role
from blockfit.mixed.variates import normal
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.rng import stream
from blockfit.threads import parallel_map

DRIFTS = 0.01, 10.0
_SPREADS = 0.1, 30.0
_FIRST_DRIFT, _FIRST_SPREAD = 0.7, 2.5
_STEPS = 4
_MEMORY = 0.97  # the share of the positions' momentum that a step keeps
_SHORT_MEMORY = 0.6  # that of B and the factors, which would swing against each other; and of all, while they cool
_GREATEST_KICK = 8.0  # in standard deviations, which only a start far from the posterior reaches
_LEAST_LOG = -50.0
_MOST_DRAWS, _POSITIONS_IN_DRAWS = 24, 2e7
_COOLING_SWEEPS = 8
_SWEEPS, _DRIFT, _SPREAD, _SHAPE = range(4)
_LEAST_THREADED = 20_000


class Slopes(NamedTuple):
    """A wave's log-likelihood, with its gradients by the positions, by B and by the logarithms of the factors.

    `loads` are the nodes' expected ties sent and received, and `pairs` those by community, with factors and without.
    """

    value: Floats
    by_positions: Floats
    by_matrix: Floats
    by_factors: Floats
    loads: Floats
    pairs: Floats


class Kept(NamedTuple):
    """Posterior means. `positions` are centred over the communities, and `levels` are the switches and the shape."""

    memberships: Floats
    positions: Floats
    squares: Floats
    factors: Floats
    levels: Floats


def sweep_work(panel: Panel, width: int) -> float:
    n_ties = sum(wave.n_edges for wave in panel.waves)
    return _STEPS * ((8 + width) * n_ties + 70.0 * len(panel) * panel.n_nodes * width + 1e5 * (1 + len(panel)))


def draw_count(n_positions: int) -> int:
    """Of all positions, that are kept for forecasts."""
    return int(np.clip(_POSITIONS_IN_DRAWS / n_positions, 2, _MOST_DRAWS))


class PathChain(Chain):
    """Its `rates` are B's rows and then the drift. B moves by its square roots, and the factors by their logarithms."""

    def __init__(
        self, panel: Panel, blocks: Ints, width: int, drift: float | None, corrected: bool, progress: Progress
    ) -> None:
        self._panel, self._drift, self._progress = panel, drift, progress
        random = np.random.default_rng(0)
        self._positions = random.normal(0, drift or _FIRST_DRIFT, (len(panel), panel.n_nodes, width))
        self._positions[0], start = 0, np.eye(width)[blocks]
        self._positions[:] = self._positions.cumsum(axis=0) / 2 + (3 + np.log(width)) * (start - 1 / width)
        self.work = sweep_work(panel, width)
        self._memberships, self._centre = np.empty_like(self._positions), np.zeros(width)
        self._levels = np.array([0, drift or _FIRST_DRIFT, _FIRST_SPREAD, 1.0 * corrected])

        degrees, shares = np.array([degrees_by_role(wave) for wave in panel.waves]), panel.present.mean(axis=0)[:, None]
        self._degrees = degrees.sum(axis=0)
        self._logs = corrected * np.log((self._degrees + 1) / (self._degrees.mean() * shares / shares.mean() + 1))
        ties, sizes = np.zeros((width, width)), panel.present @ start
        for wave in panel.waves:
            np.add.at(ties, (blocks[wave.sources], blocks[wave.targets]), 1)
        ties, pairs = ties if panel.directed else ties + ties.T, sizes.T @ sizes - np.diag(sizes.sum(axis=0))
        matrix = (ties + 0.1) / (pairs + 1)
        self._roots, self._scales, usual = np.sqrt(matrix), np.ones_like(matrix), np.average(matrix, weights=ties)
        self._crowding = 1 / (1 - min(usual, 0.75))
        self._prior_pairs = np.where(np.eye(width), 1, pairs.sum() / ties.sum() / 2)
        self._stiffness = 1 + self._crowding * usual
        self._curvatures = self._stiffness / 5 * (degrees.sum(axis=2).max(axis=0) + 1)
        self._momenta = [np.zeros_like(each) for each in (self._positions, self._roots, self._logs)]
        memberships, positions, squares = np.zeros((3, *self._positions.shape))
        self.draws = np.zeros((draw_count(positions.size), *positions.shape), np.float32)
        self.kept = Kept(memberships, positions, squares, np.ones_like(self._logs), np.zeros(2))

    def sweep(self, seed: int) -> float:
        random, state, levels = np.random.default_rng(seed), stream(seed), self._levels
        levels[_SWEEPS] += 1
        cooling = levels[_SWEEPS] <= _COOLING_SWEEPS
        for _ in range(_STEPS):
            slopes = self._step(_SHORT_MEMORY if cooling else _MEMORY, random, state)
            if levels[_SHAPE]:
                self._follow_shape(slopes.loads)
            if not cooling:
                self._draw_walk(random)
        self._scales[:] = (slopes.pairs[0] + self._prior_pairs) / (slopes.pairs[1] + self._prior_pairs)
        return float(slopes.value)

    def rates(self) -> Floats:
        """B is on the scale on which each community's factors have a mean of 1."""
        return np.append(self._roots**2 * self._symmetric(self._scales), self._levels[_DRIFT])

    def keep(self, weight: float) -> None:
        present, largest, factors = self._panel.present, self._memberships.argmax(axis=2), np.exp(self._logs)
        switches = ((largest[1:] != largest[:-1]) & present[1:] & present[:-1]).sum()
        weights, centred = self._memberships.sum(axis=0), self._centred(self._positions)
        usual = weights.T @ factors / (weights.sum(axis=0)[:, None] + 1e-300)
        factors /= np.where(weights.any(axis=1)[:, None], weights @ usual / present.sum(axis=0).clip(1)[:, None], 1)
        draws = self._memberships, centred, centred**2, factors, np.array([switches, self._levels[_SHAPE]])
        for mean, draw in zip(self.kept, draws, strict=True):
            self._progress.check()
            mean += weight * (draw - mean)
        self.draws[np.random.default_rng(int(self._levels[_SWEEPS])).random(len(self.draws)) < weight] = centred

    def state(self) -> NamedArrays:
        own: list[NDArray[Any]] = [
            self._positions,
            self._roots,
            self._logs,
            self._centre,
            self._levels,
            *self._momenta,
            *self.kept,
            self.draws,
        ]
        return {f"array {number}": array for number, array in enumerate(own)}

    @property
    def n_switches(self) -> float:
        return float(self.kept.levels[0])

    @property
    def degree_shape(self) -> float | None:
        return float(self.kept.levels[1]) or None

    def chances(self, wave: int, sources: Ints, targets: Ints) -> Floats:
        """The pairs' probabilities at the present draw."""
        memberships, factors = self._memberships[wave], np.exp(self._logs)
        left = memberships * factors[:, :1] @ self._roots**2
        return pair_rates(left, memberships * factors[:, -1:], sources, targets, self._progress)

    @staticmethod
    def _centred(positions: Floats) -> Floats:
        return positions - np.einsum("...k->...", positions)[..., None] / positions.shape[-1]

    def _symmetric(self, matrix: Floats) -> Floats:
        return matrix if self._panel.directed else np.triu(matrix) + np.triu(matrix, 1).T

    def _step(self, memory: float, random: np.random.Generator, state: Bits) -> Slopes:
        """Each mass is about the greatest curvature that its coordinate can meet, so steps have a length of 1."""
        panel, levels, matrix, factors = self._panel, self._levels, self._roots**2 + 1e-100, np.exp(self._logs)

        def of_wave(wave: int) -> Slopes:
            self._progress.check()
            _write_memberships(self._positions[wave], panel.present[wave] * 1.0, self._memberships[wave])
            return wave_slopes(panel.waves[wave], self._memberships[wave], matrix, factors, self._crowding)

        threaded = self._positions[0].size >= _LEAST_THREADED
        waves = parallel_map(of_wave, range(len(panel))) if threaded else list(map(of_wave, range(len(panel))))
        total = Slopes(*(reduce(np.add, parts) for parts in zip(*waves, strict=True)))
        precisions = np.array([levels[_SPREAD] ** -2] + [levels[_DRIFT] ** -2] * (len(panel) - 1))
        paths = self._positions, self._momenta[0], np.array([wave.by_positions for wave in waves]), self._curvatures
        scratch = np.empty((3, len(panel)))
        for first, last in chunks(panel.n_nodes, self._positions.size, self._progress):
            _move_paths(*paths, first, last, precisions, self._centre, memory, scratch, state)

        def move(values: Floats, momenta: Floats, gradient: Floats, masses: Floats) -> None:
            kicked = momenta + np.clip(gradient / np.sqrt(masses), -_GREATEST_KICK, _GREATEST_KICK)
            momenta[:] = _SHORT_MEMORY * kicked + math.sqrt(1 - _SHORT_MEMORY**2) * random.standard_normal(values.shape)
            values += (kicked + momenta) / 2 / np.sqrt(masses)

        by_matrix, pairs = total.by_matrix, total.pairs[0]
        if not panel.directed:
            by_matrix, pairs = (
                by_matrix + by_matrix.T - np.diag(by_matrix.diagonal()),
                pairs - np.diag(pairs.diagonal()) / 2,
            )
        masses = 8 * (pairs * (1 + self._crowding * matrix) + self._prior_pairs)
        move(self._roots, self._momenta[1], 2 * self._roots * (by_matrix - self._prior_pairs), masses)
        self._roots[:] = self._symmetric(self._roots)
        if shape := levels[_SHAPE]:
            by_factors = total.by_factors if panel.directed else total.by_factors.sum(axis=1, keepdims=True)
            masses = 3 * (1 + shape + self._stiffness * self._degrees)
            move(self._logs, self._momenta[2], by_factors + shape * (1 - factors), masses)
            np.maximum(self._logs, _LEAST_LOG, out=self._logs)
        return total._replace(
            loads=(total.loads if panel.directed else total.loads.sum(axis=1, keepdims=True)) / factors
        )

    def _draw_walk(self, random: np.random.Generator) -> None:
        """A shift of a whole position changes nothing, so each counts one dimension less. The priors are flat."""
        levels, (n_waves, n_nodes, width) = self._levels, self._positions.shape
        first, freedom = self._centred(self._positions[0]), n_nodes * (width - 1)
        self._centre[:] = self._centred(random.normal(first.mean(axis=0), levels[_SPREAD] / math.sqrt(n_nodes)))
        squares = np.square(first - self._centre).sum()
        levels[_SPREAD] = np.clip(math.sqrt(squares / random.chisquare(freedom - 1)), *_SPREADS)
        if not self._drift:
            squares = np.square(self._centred(np.diff(self._positions, axis=0))).sum()
            levels[_DRIFT] = np.clip(math.sqrt(squares / random.chisquare((n_waves - 1) * freedom - 1)), *DRIFTS)

    def _follow_shape(self, loads: Floats) -> None:
        """A sudden change would jolt every factor."""
        excess = np.square(self._degrees - loads).sum() - self._degrees.sum() / self._stiffness
        self._levels[_SHAPE] *= (factor_shape(excess, np.square(loads).sum()) / self._levels[_SHAPE]) ** 0.1


def wave_slopes(wave: Network, memberships: Floats, matrix: Floats, factors: Floats, crowding: float) -> Slopes:
    """`crowding` is c. An absent node's memberships are 0."""
    sending, right, share = memberships * factors[:, :1], memberships * factors[:, -1:], 1 / (2 - wave.directed)
    left = sending @ matrix
    own = _row_sums(left, right)
    plain = share * (np.einsum("ik->k", right) - right), share * (np.einsum("ik->k", left) - left)
    crowded = left @ (right.T @ right) - own[:, None] * right, right @ (left.T @ left) - own[:, None] * left
    by_left, by_right = (-linear - share * crowding * square for linear, square in zip(plain, crowded, strict=True))
    loads = np.column_stack([_row_sums(left, plain[0]), _row_sums(right, plain[1])])
    value = -loads[:, 0].sum() - share * crowding * np.vdot(left, crowded[0]) / 2
    value += _add_ties(left, right, wave.sources, wave.targets, crowding, by_left, by_right)
    by_memberships = sending * (by_left @ matrix.T) + right * by_right
    by_factors = np.column_stack([_row_sums(left, by_left), _row_sums(right, by_right)])
    by_positions = by_memberships - memberships * (by_factors[:, :1] + by_factors[:, 1:])
    pairs = np.array([sending.T @ plain[0] / share, memberships.T @ (np.einsum("ik->k", memberships) - memberships)])
    return Slopes(value, by_positions, sending.T @ by_left, by_factors, loads, pairs)


def _row_sums(first: Floats, second: Floats) -> Floats:
    return np.einsum("ik,ik->i", first, second)


@lean_kernel
def _write_memberships(positions: Floats, present: Floats, memberships: Floats) -> None:
    for node in range(len(positions)):
        top, total = -np.inf, 0.0
        for k in range(positions.shape[1]):
            top = max(top, positions[node, k])
        for k in range(positions.shape[1]):
            memberships[node, k] = math.exp(max(positions[node, k] - top, -50.0))
            total += memberships[node, k]
        for k in range(positions.shape[1]):
            memberships[node, k] *= present[node] / total


@lean_kernel
def _add_ties(
    left: Floats, right: Floats, sources: Ints, targets: Ints, crowding: float, by_left: Floats, by_right: Floats
) -> float:
    total, product, width = 0.0, 1.0, left.shape[1]
    for tie in range(len(sources)):
        soon = targets[min(tie + 6, len(sources) - 1)] * width
        for entry in (soon, soon + width - 1):
            prefetch(right, entry)
            prefetch(by_right, entry)
        i, j = np.uint32(sources[tie]), np.uint32(targets[tie])
        p = dot(left[i], right[j]) + 1e-100
        total, product, slope = total + crowding * p, product * p, 1 / p + crowding
        if not 1e-150 < product < 1e150:  # one logarithm serves many factors
            total, product = total + math.log(product), 1.0
        for k in range(width):
            by_left[i, k] += slope * right[j, k]
            by_right[j, k] += slope * left[i, k]
    return total + math.log(product)


@lean_kernel
def _move_paths(
    positions: Floats,
    momenta: Floats,
    gradients: Floats,
    curvatures: Floats,
    first: int,
    last: int,
    precisions: Floats,
    centre: Floats,
    memory: float,
    scratch: Floats,
    state: Bits,
) -> None:
    """A path's mass is its prior's precision plus `curvatures`: tridiagonal, so that a path can move as a whole.

    `momenta` are whitened by its Cholesky factor, of which `scratch` holds the diagonal's inverse and the line below.
    """
    n_waves, inverses, lower, means, noise = (
        len(positions),
        scratch[0],
        scratch[1],
        scratch[2],
        math.sqrt(1 - memory**2),
    )
    for node in range(first, last):
        for t in range(n_waves):
            lower[t] = -precisions[t] * inverses[t - 1] if t else 0.0
            later = precisions[t + 1] if t + 1 < n_waves else 0.0
            inverses[t] = 1 / math.sqrt(precisions[t] + later + curvatures[node] - lower[t] ** 2)
        for k in range(positions.shape[2]):
            force, pull = 0.0, precisions[0] * (positions[0, node, k] - centre[k])
            for t in range(n_waves):
                later = (
                    precisions[t + 1] * (positions[t + 1, node, k] - positions[t, node, k]) if t + 1 < n_waves else 0.0
                )
                force, pull = (gradients[t, node, k] - pull + later - lower[t] * force) * inverses[t], later
                kicked = momenta[t, node, k] + force
                momenta[t, node, k] = memory * kicked + noise * normal(state)
                means[t] = (kicked + momenta[t, node, k]) / 2
            carried = 0.0
            for t in range(n_waves - 1, -1, -1):
                move = (means[t] - carried) * inverses[t]
                positions[t, node, k] += move
                carried = lower[t] * move
