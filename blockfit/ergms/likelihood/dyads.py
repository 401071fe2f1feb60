"""The exact likelihood of a directed model in which a tie depends on its reverse alone, as with `mutual`.

Dyads are then independent, each in one of four states. Every ordered pair stands for half of its dyad; or for all of
it, if the sample space fixes its reverse, or if that was not observed and is summed over.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.special import log_softmax

from blockfit.arrays import Flags, Floats
from blockfit.ergms.counts import COLUMN, CountTables
from blockfit.ergms.features import pack_features
from blockfit.ergms.histograms import Dyads
from blockfit.ergms.local import Block, LocalModel
from blockfit.ergms.pseudolikelihood.pairs import PairCounter
from blockfit.ergms.pseudolikelihood.regression import Solution, linear, moments, reach
from blockfit.ergms.pseudolikelihood.rows import PAIRS, SAMPLING, TIES, Rows, empty_rows, stack
from blockfit.ergms.pseudolikelihood.shortcut import Shortcut
from blockfit.ergms.space import SampleSpace
from blockfit.ergms.statistics import Count
from blockfit.inference.algebra import Matrix, inverse, is_singular
from blockfit.inference.newton import Expansion, NoMaximumError, maximise
from blockfit.network.graph import build_graph
from blockfit.progress import Progress
from blockfit.rng import derive_seed

_STATES = ((0, 0), (1, 0), (0, 1), (1, 1))  # the pair's tie, and its reverse
_OTHER_REVERSE = [2, 3, 0, 1]  # the state with the same tie
_BOTH_FREE, _REVERSE_FIXED, _REVERSE_UNOBSERVED = range(3)
_REVERSE_TIED = CountTables([Count(Dyads(), lambda arcs: arcs == 2)]).up_to(0)


def has_independent_dyads(local: LocalModel) -> bool:
    counts = local.model.statistics.counts
    return not local.model.space.bounds and all(count.histogram.stays_in_dyad and count.is_plain for count in counts)


@dataclass(frozen=True)
class DyadLikelihood:
    """A row holds a pair's features, those of its reverse, and a slot for each count. `factors[state]` turns it into
    the dyad's statistics in that state. `seen[state]` is how many dyads were in it, and `barred[state]` if none can be.
    Of a dyad that is `half_seen`, `seen` only tells whether the pair itself was tied.
    """

    rows: Rows
    factors: Floats
    seen: Floats
    barred: Flags
    half_seen: Flags
    sampling: Floats
    shortcut: Shortcut

    @classmethod
    def of(cls, local: LocalModel, seed: int, progress: Progress) -> Self:
        forth, counts = local.model.statistics.features, local.counts.up_to(0)
        features = pack_features(forth + [feature.reversed() for feature in forth], local.model.network)
        shortcut = Shortcut.of(features, local.model.network, local.pairs, local.n_ties)

        def of_block(block: Block) -> list[Rows]:
            graph, its_seed = build_graph(len(block.nodes), block.ties, True), derive_seed(seed, "dyads", block.index)
            its_features = features.among(block.nodes)
            counter = partial(PairCounter, graph, block.ties, its_features, _REVERSE_TIED, shortcut, its_seed, progress)
            return [counter(space).rows() for space in _by_reverse(block)]

        parts, returned, kinds = [], [], []
        for block, both in zip(local.blocks, local.map(of_block), strict=True):
            for kind, (columns, values, tallies) in enumerate(both):
                rows = empty_rows(len(tallies), features.width + counts.width)._replace(tallies=tallies)
                rows.columns[:] = np.c_[columns[:, :-1], np.tile(counts.about[:, COLUMN], (rows.size, 1))]
                rows.values[:] = np.c_[values[:, :-1], np.ones((rows.size, counts.width))]
                parts.append(local.parameters.pooled(block.index, rows))
                returned.append(values[:, -1])
                kinds.append(np.full(len(tallies), kind))
        rows, of_rows, (ties, reverses) = stack(parts), np.concatenate(kinds), np.array(_STATES).T[..., None]
        agrees, share = reverses == np.concatenate(returned), np.where(of_rows == _BOTH_FREE, 0.5, 1)
        tied, untied = rows.tallies[:, TIES], rows.tallies[:, PAIRS] - rows.tallies[:, TIES]
        width = local.features.width
        factors = [[*[a] * width, *[b] * width, *counts.weights[:, a + b] - counts.weights[:, 0]] for a, b in _STATES]
        seen = share * agrees * np.where(ties, tied, untied)
        barred, half_seen = (of_rows == _REVERSE_FIXED) & ~agrees, of_rows == _REVERSE_UNOBSERVED
        return cls(rows, np.array(factors), seen, barred, half_seen, share**2 * rows.tallies[:, SAMPLING], shortcut)

    def evaluate(self, coefficients: Floats) -> tuple[Expansion, Matrix]:
        """The log-likelihood, and the variance that sampling adds to its gradient."""
        energies = np.array([linear(self._times(factors), coefficients) for factors in self.factors])
        logs = log_softmax(np.where(self.barred, -np.inf, energies), axis=0)
        chances, size, seen = np.exp(logs), len(coefficients), self.seen
        mean, by_state = chances.T @ self.factors, []
        if self.half_seen.any():
            either = np.where(self.half_seen, np.logaddexp(logs, logs[_OTHER_REVERSE]), logs)
            shares = np.exp(logs - np.where(self.barred, 0, either))
            seen, logs = shares * (seen + self.half_seen * seen[_OTHER_REVERSE]), either
            # What the reverse would have told is missing from the information.
            for state, other in enumerate(_OTHER_REVERSE[:2]):
                rows = self._times(self.factors[other] - self.factors[state])
                by_state.append(moments(rows, 0 * seen[state], -seen[state] * shares[other] * self.half_seen, size))
        by_state += [
            moments(self._times(factors - mean), count, chance * seen.sum(axis=0), size)
            for factors, count, chance in zip(self.factors, seen, chances, strict=True)
        ]
        gradient, hessian = (sum(rest, first) for first, *rest in zip(*by_state, strict=True))
        sampling = moments(self._times(mean), np.zeros(self.rows.size), self.sampling, size)[1]
        return Expansion(float(seen[~self.barred] @ logs[~self.barred]), gradient, hessian), sampling

    def reach(self, step: Floats) -> float:
        return max(reach(self._times(factors), step) for factors in self.factors)

    def _times(self, factors: Floats) -> Rows:
        return self.rows._replace(values=np.multiply(self.rows.values, factors, order="C"))


def fit_dyads(dyads: DyadLikelihood, guess: Solution, progress: Progress) -> Solution | None:
    """None if the likelihood has no maximum."""
    progress.report("likelihood", 0)
    try:
        summit = maximise(lambda values: dyads.evaluate(values)[0], guess.values, guess.free, dyads.reach, progress)
    except NoMaximumError:
        return None
    (value, _, information), sampling = dyads.evaluate(summit.point)
    if summit.ridge is not None or is_singular(information, guess.free):
        return None
    bread = inverse(information, guess.free)
    return replace(guess, values=summit.point, covariance=bread + bread @ (sampling @ bread), log_likelihood=value)


def _by_reverse(block: Block) -> list[SampleSpace]:
    """The free, observed pairs: those whose reverse is so too, is fixed, and is free but unobserved."""
    space, seen = block.space, block.space.seen(block.ties)
    if not seen.free:
        return [seen]
    back, free_back = seen.free.reversed(), space.free.reversed() if space.free else seen.free | ~seen.free
    return [replace(seen, free=seen.free & pairs) for pairs in (back, ~free_back, free_back - back)]
