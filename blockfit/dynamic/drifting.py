"""Mixed memberships that drift, by variational inference.

Node i's memberships at wave t are the softmax of a position that takes a Gaussian random walk, and
P(tie i, j at t) = pi_t(i)' B pi_t(j). Each coordinate of each position gets a normal distribution, and B a value, that
climb the evidence lower bound by reparameterised stochastic gradients. An untied pair adds log(1 - p) = -p + rest: the
first sums over all pairs in closed form, and the small rest is sampled, so a step costs O(ties + nodes).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from blockfit.arrays import Floats, Ints
from blockfit.bits import dot, prefetch
from blockfit.compiled import lean_kernel
from blockfit.dynamic.forecast import Dynamics, Run
from blockfit.dynamic.panel import Panel
from blockfit.mixed.pairs import draw_ties, pair_rates
from blockfit.network.pairs import pair_count
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.simulation.models import Predictor
from blockfit.threads import parallel_map

FIRST_SPREAD = 3.0  # the standard deviation of a position at the first wave
_LEG = 25
_PAIRS_OF_DRAWS = 100
_POSITIONS_A_PIECE = 1000
_SLOWINGS = 3
_LEAST_SAMPLE = 1000
_MOST_LOG_ODDS = 25.0


@dataclass(frozen=True)
class Drifting(Dynamics):
    """`means` and `spreads` describe the positions by wave, node and community. `rates` is B."""

    panel: Panel
    means: Floats
    spreads: Floats
    rates: Floats
    drift: float

    def memberships(self, wave: int, progress: Progress, steps: int = 0) -> Floats:
        """The mean memberships at a wave, or so many steps on, from pairs of opposite draws."""
        means, spreads = self.means[wave], np.sqrt(self.spreads[wave] ** 2 + steps * self.drift**2)

        def of_nodes(first: int) -> Floats:
            progress.check()
            # With the communities first, the softmax runs along long rows.
            centres, scales = (values[first : first + size].T[:, None] for values in (means, spreads))
            random = np.random.default_rng(derive_seed(wave, first))
            noise = scales * random.standard_normal((len(centres), _PAIRS_OF_DRAWS, centres.shape[2]))
            return (softmax(centres + noise, axis=0) + softmax(centres - noise, axis=0)).mean(axis=1).T / 2

        size = max(1, _POSITIONS_A_PIECE // means.shape[1])
        return np.vstack(parallel_map(of_nodes, range(0, len(means), size)))

    def step(self, wave: int, ties: Ints, run: Run) -> list[Ints]:
        return [after for _, after in self._walks(wave, 1, run)]

    def forecast(self, steps: int, run: Run) -> list[tuple[Ints, Ints]]:
        return self._walks(len(self.panel) - 1, steps, run)

    def predictor(self, progress: Progress) -> Predictor:
        memberships = self.memberships(len(self.panel) - 1, progress, steps=1)
        sending = memberships @ self.rates
        return lambda sources, targets: pair_rates(sending, memberships, sources, targets, progress)

    def _walks(self, wave: int, steps: int, run: Run) -> list[tuple[Ints, Ints]]:
        staying = self.panel.staying(wave)

        def ties_at(positions: Floats, seed: int) -> Ints:
            memberships = softmax(positions, axis=1) * staying[:, None]
            return draw_ties(memberships @ self.rates, memberships, self.panel.directed, seed, run.progress)

        def walk(number: int) -> tuple[Ints, Ints]:
            random = np.random.default_rng(derive_seed(run.seed, number))
            earlier = random.normal(self.means[wave], np.sqrt(self.spreads[wave] ** 2 + (steps - 1) * self.drift**2))
            before = (
                self.panel.ties(wave, staying) if steps == 1 else ties_at(earlier, derive_seed(run.seed, number, 0))
            )
            return before, ties_at(random.normal(earlier, self.drift), derive_seed(run.seed, number, 1))

        return parallel_map(walk, range(run.count))


@dataclass(frozen=True)
class Climb:
    """The mean of the bound's estimates over each leg of steps, and whether it stopped rising."""

    model: Drifting
    lower_bound: list[float]
    converged: bool


def fit_drifting(
    panel: Panel, blocks: Ints, n_communities: int, drift: float, most_steps: int, seed: int, progress: Progress
) -> Climb:
    """Start from `blocks`, and take Adam's steps, shorter each time that the bound stops rising."""
    start = np.eye(n_communities)[blocks]
    means = np.tile(3 * (start - start.mean(axis=1, keepdims=True)), (len(panel), 1, 1))
    parameters = [means, np.full(means.shape, np.log(drift / 2)), logit(_first_rates(panel, start)).copy()]
    firsts, seconds = ([np.zeros(array.shape) for array in parameters] for _ in range(2))
    bounds, legs, slowings = [], [-np.inf], 0
    for step in range(1, most_steps + 1):
        bound, gradients = bound_and_gradients(panel, parameters, drift, derive_seed(seed, step), progress)
        for array, gradient, first, second in zip(parameters, gradients, firsts, seconds, strict=True):
            _adam(array.ravel(), gradient.ravel(), first.ravel(), second.ravel(), 0.15 * 0.4**slowings, step)
        np.clip(parameters[2], -_MOST_LOG_ODDS, _MOST_LOG_ODDS, out=parameters[2])
        bounds.append(bound)
        if step % _LEG == 0 or step == most_steps:
            legs.append(float(np.mean(bounds)))
            slowings += legs[-1] - legs[-2] < max(np.std(bounds) / len(bounds) ** 0.5, 3e-4 * abs(legs[-1]))
            bounds = []
            progress.report(
                "drifting memberships", max(step / most_steps, slowings / (_SLOWINGS + 1)), lower_bound=legs[-1]
            )
            if slowings > _SLOWINGS:
                break
    model = Drifting(panel, parameters[0], np.exp(parameters[1]), expit(parameters[2]), drift)
    return Climb(model, legs[1:], slowings > _SLOWINGS)


@lean_kernel
def _adam(values: Floats, gradients: Floats, firsts: Floats, seconds: Floats, length: float, step: int) -> None:
    """`firsts` and `seconds` are running means of the gradients and of their squares."""
    scale, unbiased = length / (1 - 0.8**step), 1 / (1 - 0.98**step)
    for entry in range(len(values)):
        firsts[entry] += 0.2 * (gradients[entry] - firsts[entry])
        seconds[entry] += 0.02 * (gradients[entry] ** 2 - seconds[entry])
        values[entry] += scale * firsts[entry] / (np.sqrt(seconds[entry] * unbiased) + 1e-9)


def _first_rates(panel: Panel, memberships: Floats) -> Floats:
    ties = np.concatenate([panel.ties(wave) for wave in range(len(panel))])
    counts, sizes = np.zeros((memberships.shape[1],) * 2), panel.present @ memberships
    np.add.at(counts, tuple(memberships.argmax(axis=1)[ties].T), 1)
    counts = counts if panel.directed else counts + counts.T
    return ((counts + 0.1) / (sizes.T @ sizes + 1)).clip(max=0.9)


def bound_and_gradients(
    panel: Panel, parameters: list[Floats], drift: float, seed: int, progress: Progress
) -> tuple[float, list[Floats]]:
    """Unbiased estimates of the lower bound, and of its gradients by the means, the log spreads and B's log-odds."""
    means, log_spreads, log_odds = parameters
    spreads, rates = np.exp(log_spreads), expit(log_odds)

    def of_wave(wave: int) -> tuple[float, Floats, Floats, Floats]:
        progress.check()
        random = np.random.default_rng(derive_seed(seed, wave))
        noise = spreads[wave] * random.standard_normal(means.shape[1:])
        memberships = (softmax((means[wave] + noise).T.copy(), axis=0) * panel.present[wave]).T.copy()
        value, by_memberships, by_rates = _log_likelihood(panel, wave, memberships, rates, random)
        by_positions = memberships * (by_memberships - np.einsum("ik,ik->i", memberships, by_memberships)[:, None])
        return value, by_positions, by_positions * noise, by_rates

    small = means[0].size < 20_000  # threads would only wait for each other
    waves = list(map(of_wave, range(len(panel)))) if small else parallel_map(of_wave, range(len(panel)))
    values, by_means, by_spreads, by_rates = (np.array(each) for each in zip(*waves, strict=True))

    progress.check()
    precisions = np.array([FIRST_SPREAD**-2] + [drift**-2] * (len(panel) - 1))[:, None, None]
    held = precisions + np.append(precisions[1:], 0)[:, None, None]
    moves = np.diff(means, axis=0, prepend=0)
    pulls = precisions * moves
    prior = (log_spreads + 0.5 + 0.5 * (np.log(precisions) - pulls * moves - held * spreads**2)).sum()
    by_means += np.diff(pulls, axis=0, append=0)
    progress.check()
    by_odds = by_rates.sum(axis=0) if panel.directed else (by_rates + by_rates.transpose(0, 2, 1)).sum(axis=0) / 2
    return values.sum() + prior, [by_means, by_spreads + 1 - held * spreads**2, by_odds * rates * (1 - rates)]


def _log_likelihood(
    panel: Panel, wave: int, memberships: Floats, rates: Floats, random: np.random.Generator
) -> tuple[float, Floats, Floats]:
    """Of one wave, with its gradients by the memberships and by the rates."""
    network, nodes = panel.waves[wave], np.flatnonzero(panel.present[wave]).astype(np.int32)
    sending, share = memberships @ rates, 1.0 if panel.directed else 0.5
    by_sending = -share * (np.einsum("ik->k", memberships) - memberships)
    by_receiving = -share * (np.einsum("ik->k", sending) - sending)
    value = (sending * by_sending).sum()
    value += _add_pairs(sending, memberships, network.sources, network.targets, 0.0, by_sending, by_receiving)
    if len(nodes) > 1:
        count = max(network.n_edges, _LEAST_SAMPLE)
        first = random.integers(len(nodes), size=count)
        second = (first + random.integers(1, len(nodes), size=count)) % len(nodes)
        weight = pair_count(len(nodes), panel.directed) / count
        value += _add_pairs(sending, memberships, nodes[first], nodes[second], weight, by_sending, by_receiving)
    return value, by_receiving + by_sending @ rates.T, memberships.T @ by_sending


@lean_kernel
def _add_pairs(
    sending: Floats,
    receiving: Floats,
    sources: Ints,
    targets: Ints,
    weight: float,
    by_sending: Floats,
    by_receiving: Floats,
) -> float:
    """With a weight, add that of log(1 - p) + p for each pair; without, the pairs are ties and add log(p / (1 - p))."""
    total, width = 0.0, sending.shape[1]
    for pair in range(len(sources)):
        soon = min(pair + 6, len(sources) - 1)
        for entry in (0, width - 1):
            prefetch(sending, sources[soon] * width + entry)
            prefetch(by_sending, sources[soon] * width + entry)
            prefetch(receiving, targets[soon] * width + entry)
            prefetch(by_receiving, targets[soon] * width + entry)
        i, j = np.uint32(sources[pair]), np.uint32(targets[pair])
        p = dot(sending[i], receiving[j])
        total += weight * (np.log1p(-p) + p) if weight else np.log(p / (1 - p))
        slope = -weight * p / (1 - p) if weight else 1 / (p * (1 - p))
        for k in range(width):
            by_sending[i, k] += slope * receiving[j, k]
            by_receiving[j, k] += slope * sending[i, k]
    return total
