"""Run a Markov chain until its block matrix is known well enough, and give that matrix intervals."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from blockfit.arrays import Floats, NamedArrays
from blockfit.mixed.options import MixedOptions
from blockfit.progress import Progress
from blockfit.rng import derive_seed

STAGE = "memberships"
_LEAST_SWEEPS = 150
_SWEEPS_A_CHECK = 50
_MOST_DRAWS = 200
_FEWEST_DRAWS, _ENOUGH_DRAWS = 5, 20
_SPURIOUS_DRAWS = 3.5  # that even a random walk seems to have
_SETTLED_SHARE = 0.9


class Chain(ABC):
    """`work` is about the nanoseconds of a sweep. It follows from the data's size alone."""

    work: float

    @abstractmethod
    def sweep(self, seed: int) -> float:
        """Draw everything anew. Returns the log-likelihood that the result shows as `lower_bound`."""

    @abstractmethod
    def rates(self) -> Floats:
        """The free entries of B, as they stand."""

    @abstractmethod
    def keep(self, weight: float) -> None:
        """Move the posterior means so far towards the present draw."""

    @abstractmethod
    def state(self) -> NamedArrays:
        """All the arrays that sweeps change. Writing into them restores the chain."""


class Rates(NamedTuple):
    """Estimates, with the ends of their 95% intervals."""

    estimate: Floats
    low: Floats
    high: Floats


@dataclass
class Trace:
    """`draws` are B's free entries after every `stride`-th sweep."""

    lower_bound: list[float] = field(default_factory=list)
    draws: list[Floats] = field(default_factory=list)
    stride: int = 1
    is_steady: bool = False

    def add(self, bound: float, chain: Chain) -> None:
        self.lower_bound.append(bound)
        if len(self.lower_bound) % self.stride == 0:
            self.draws.append(chain.rates())
        if len(self.draws) == _MOST_DRAWS:
            self.draws, self.stride = self.draws[1::2], 2 * self.stride

    @property
    def kept(self) -> Floats:
        """The first third is the chain's way in."""
        return np.array(self.draws[len(self.draws) // 3 :])

    @property
    def effective_draws(self) -> float:
        """That nine rates in ten reach."""
        return float(np.quantile(effective_sizes(self.kept), 1 - _SETTLED_SHARE))

    @property
    def converged(self) -> bool:
        """A chain that is still on its way in has only three or four effective draws, however long it is."""
        return self.is_steady or (len(self.lower_bound) >= _LEAST_SWEEPS and self.effective_draws >= _FEWEST_DRAWS)

    def steady_beside(self, variances: Floats) -> bool:
        """Whether the chain has settled, or moves by too little to matter in intervals that have these variances."""
        if self.is_steady or len(self.lower_bound) < _LEAST_SWEEPS:
            return self.is_steady
        early, late = (half.mean(axis=0) for half in np.array_split(self.kept, 2))
        return bool(np.mean(np.abs(late - early) <= np.sqrt(variances)) >= _SETTLED_SHARE)

    def settled(self, tolerance: float) -> bool:
        kept = self.kept
        sizes, means = effective_sizes(kept), np.abs(kept.mean(axis=0))
        exact = kept.std(axis=0) / np.sqrt(sizes) <= tolerance * (means + np.median(means))
        return bool(np.mean((sizes >= _ENOUGH_DRAWS) | exact) >= _SETTLED_SHARE)

    def rates(self, relative_variances: Floats) -> Rates:
        """With those added to the chain's. On the scale of cube roots, a rate's posterior is close to normal."""
        roots = np.cbrt(kept := self.kept)
        centres = roots.mean(axis=0)
        reach = half_widths(variances(roots), (relative_variances * centres**2 / 9, np.full(len(centres), np.inf)))
        return Rates(kept.mean(axis=0), np.maximum(centres - reach, 0) ** 3, (centres + reach) ** 3)


def effective_sizes(draws: Floats) -> Floats:
    """For each column, by the autocorrelations up to the first that is not positive."""
    centred = draws - draws.mean(axis=0)
    squares, times, going = np.einsum("ti,ti->i", centred, centred) + 1e-300, np.ones(draws.shape[1]), True
    for lag in range(1, len(draws)):
        correlations = np.einsum("ti,ti->i", centred[lag:], centred[:-lag]) / squares
        if not (going := going & (correlations > 0)).any():
            break
        times += 2 * correlations * going
    return len(draws) / times


def variances(draws: Floats) -> tuple[Floats, Floats]:
    """Of the truth about each column's mean, with the degrees of freedom. Few effective draws raise the variance."""
    freedom = np.maximum(effective_sizes(draws) - _SPURIOUS_DRAWS, 2)
    return draws.var(axis=0) * (freedom + 2) / freedom, freedom


def half_widths(*parts: tuple[Floats, Floats]) -> Floats:
    """Of 95% intervals, from independent variances with their degrees of freedom (Banerjee's combination)."""
    return np.sqrt(sum(stdtrit(np.minimum(freedom, 1e6), 0.975) ** 2 * variance for variance, freedom in parts))


def run_chain(chain: Chain, options: MixedOptions, seed: int, progress: Progress) -> Trace:
    trace, most = Trace(), options.most_sweeps(chain.work)
    if saved := progress.restore(STAGE):
        trace = Trace(saved["lower_bound"].tolist(), list(saved["draws"]), saved["stride"].item())
        for name, array in chain.state().items():
            array[...] = saved[name]

    def state() -> NamedArrays:
        own = {"lower_bound": trace.lower_bound, "draws": trace.draws, "stride": [trace.stride]}
        return chain.state() | {name: np.array(values) for name, values in own.items()}

    for number in range(len(trace.lower_bound) + 1, most + 1):
        trace.add(bound := chain.sweep(derive_seed(seed, number)), chain)
        if number % 2:
            chain.keep(fading(number // 2 + 1))
        progress.report(STAGE, number / most, lower_bound=bound)
        if number >= _LEAST_SWEEPS and number % _SWEEPS_A_CHECK == 0 and trace.settled(options.relative_error):
            trace.is_steady = True
            break
        progress.checkpoint(STAGE, state)
    return trace


def fading(number: int) -> float:
    """The step of a running mean that weighs draw n by about n squared, and so forgets the start."""
    return 3 / (number + 2)
