"""The Gibbs sampler for counts into groups. Each community has a free rate for each group, and B is read off those."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from blockfit.arrays import Floats, NamedArrays
from blockfit.chunks import chunks
from blockfit.mixed.chain import Chain
from blockfit.mixed.options import DirichletOptions
from blockfit.mixed.priors import (
    GREATEST_SHAPE,
    PRIOR_TIES,
    draw_concentration,
    draw_shares,
    factor_shape,
    table_counts,
)
from blockfit.mixed.regression import GroupSums, Regression
from blockfit.mixed.respondents import Model, Respondents, SparseCounts, draw_respondents, draw_senders
from blockfit.mixed.survey import Survey
from blockfit.mixed.variates import EXCESS, SQUARES
from blockfit.progress import Progress
from blockfit.rng import derive_seed, stream
from blockfit.threads import parallel_map

_WORK_A_PIECE = 2e6
_MOST_PIECES = 16
_RATE_SHAPES = 0.05, 10  # a firmer prior would hold the rates to a B that lags behind them
_ADAPTING_SWEEPS = 12
_SMOOTHING = 0.1
_MOST_CELLS_READ = 2000


class Levels(NamedTuple):
    """The concentrations of the respondents about their groups and of the groups about the population, and the shapes
    of the degree factors and of the rates about their prior means."""

    respondents: float
    groups: float
    factors: float
    rates: float


def sweep_work(n_rows: int, n_groups: int, n_draws: float, width: int) -> float:
    return (8 + width) * n_draws + 60.0 * width * (n_rows + 3 * n_groups) + 6e5


class CountChain(Chain):
    """Starts from `opening`, the counts that a member of each community has in each group.

    A respondent's prior mean is their group's `centre`. A rate's is what B predicts from the group's members.
    """

    def __init__(self, survey: Survey, opening: Floats, options: DirichletOptions, progress: Progress) -> None:
        (n_rows, n_groups), width = survey.counts.shape, opening.shape[1]
        self._survey, self._options, self._progress = survey, options, progress
        self.work = sweep_work(
            n_rows, n_groups, survey.counts.nnz + np.minimum(survey.counts.data, 12 * width).sum(), width
        )
        self._pieces = np.linspace(0, n_rows, 2 + min(int(self.work / _WORK_A_PIECE), _MOST_PIECES - 1)).astype(int)
        weights, sent = np.full((n_rows, width), 1 / width, np.float32), np.zeros((n_rows, width), np.int32)
        cells, own = (SparseCounts.of(survey.counts), SparseCounts.of(survey.missing)), survey.own_groups
        own = np.require(own, np.int32, ["C", "W"])
        ends = np.zeros(n_rows, np.int64)
        self._people = Respondents(*cells, own, survey.importance(), weights, np.ones(n_rows), sent, ends)
        self._rates, self._centres = opening.copy(), np.full((n_groups + 1, width), 1 / width)
        self._levels = np.array([options.concentration or 1.0, width, 1.0 * options.degree_corrected, 1.0])
        self._matrix = np.tile(opening.sum(axis=0)[:, None] / survey.sizes.sum(), width)
        self._members = np.ones((n_groups + 1, width))
        self._seen = (np.bincount(own + 1, minlength=n_groups + 1)[1:] / survey.sizes).clip(max=1)[:, None]
        self._recent, self._sums = np.zeros((2, len(GroupSums._fields), n_groups, width))
        self._latest, self._n_sweeps = np.zeros_like(self._recent), np.zeros(1)
        self.means, self._kept_levels = np.zeros_like(weights), np.zeros(4)

    def sweep(self, seed: int) -> float:
        random, levels, pieces = np.random.default_rng(seed), Levels(*self._levels), range(len(self._pieces) - 1)
        likelihood, allocated, opened = _summed(parallel_map(partial(self._draw_senders, seed), pieces))
        mixes, doubts = self._draw_priors(opened, seed, random)
        exposed, self._members[:], moments = _summed(parallel_map(partial(self._draw_respondents, seed), pieces))
        exposed = np.maximum(exposed[-1] - exposed[:-1], 0)
        likelihood -= (exposed * self._rates).sum()

        # The nearer the respondents come to being the whole group, the more their mean is the group's.
        members = self._members[:-1] / np.maximum(self._members[:-1].sum(axis=1, keepdims=True), 1e-300)
        mixes, doubts = mixes + self._seen * (members - mixes), (1 - self._seen) * doubts
        shape = self._draw_rates(allocated, exposed, mixes, levels.rates, random)
        self._levels[2:] = levels.factors and factor_shape(moments[EXCESS], moments[SQUARES]), shape

        scale = exposed.max(axis=0).clip(1e-9) / self._members.sum(axis=0).clip(1e-9)
        pairs = exposed / scale * self._survey.sizes[:, None]
        self._latest[:] = GroupSums(allocated, pairs, mixes, np.broadcast_to(doubts, mixes.shape), self._rates * scale)
        self._n_sweeps += 1
        self._recent += max(_SMOOTHING, 1 / self._n_sweeps[0]) * (self._latest - self._recent)
        return float(likelihood)

    def take_over(self, other: "CountChain", seed: int) -> None:
        """Go on from a chain on a sample of the respondents. Its parameters hold while all respondents adapt."""
        for name in ("rates", "centres", "levels", "matrix"):
            self.state()[name][:] = other.state()[name]
        for number in range(_ADAPTING_SWEEPS):
            for draw in (self._draw_senders, self._draw_respondents):
                parallel_map(partial(draw, derive_seed(seed, "adapting", number)), range(len(self._pieces) - 1))

    def stiffen(self) -> None:
        """For the next sweep, hold the factors close to 1."""
        self._levels[2] = GREATEST_SHAPE

    @property
    def degree_shape(self) -> float:
        """At the present draw."""
        return float(self._levels[2])

    def scatter(self) -> Floats:
        """The variances that B's entries owe to the groups' scatter about them."""
        return Regression(GroupSums(*self._recent)).variances()[0].ravel()

    def rates(self) -> Floats:
        """From means over the last few sweeps, since noise in the mixes would flatten B."""
        return Regression(GroupSums(*self._recent)).matrix.ravel()

    def keep(self, weight: float) -> None:
        for first, last in chunks(len(self.means), self.means.size, self._progress):
            self.means[first:last] += weight * (self._people.weights[first:last] - self.means[first:last])
        for mean, draw in ((self._sums, self._latest), (self._kept_levels, self._levels)):
            mean += weight * (draw - mean)

    def state(self) -> NamedArrays:
        names = "rates", "centres", "levels", "matrix", "recent", "sums", "n_sweeps", "kept_levels"
        people: NamedArrays = {"weights": self._people.weights, "factors": self._people.factors, "means": self.means}
        return {name: getattr(self, f"_{name}") for name in names} | people

    @property
    def sums(self) -> GroupSums:
        """Their posterior means."""
        return GroupSums(*self._sums)

    @property
    def levels(self) -> Levels:
        return Levels(*self._kept_levels.tolist())

    def loads(self) -> Floats:
        """Each respondent's expected total at the posterior means, were their factor 1."""
        rates, missing = self.sums.rates, self._survey.missing
        unasked = np.einsum("ik,ik->i", missing @ rates, self.means) if missing.nnz else 0
        return np.maximum(np.einsum("ik,k->i", self.means, rates.sum(axis=0)) - unasked, 0)

    def _runs(self, piece: int) -> list[tuple[int, int]]:
        start, stop = self._pieces[piece : piece + 2].tolist()
        steps = self.work / 50 / (len(self._pieces) - 1)
        return [(start + first, start + last) for first, last in chunks(stop - start, steps, self._progress)]

    def _model(self) -> Model:
        return Model(self._rates, self._rates.sum(axis=0), self._levels[0] * self._centres)

    def _draw_senders(self, seed: int, piece: int) -> tuple[Floats, ...]:
        allocated, opened, likelihood = np.zeros_like(self._rates), np.zeros_like(self._centres), np.zeros(())
        model, scratch, state = self._model(), np.empty((3, opened.shape[1])), stream(seed, "senders", piece)
        for first, last in self._runs(piece):
            self._progress.check()
            likelihood += draw_senders(self._people, first, last, model, allocated, opened, scratch, state)
        return likelihood, allocated, opened

    def _draw_respondents(self, seed: int, piece: int) -> tuple[Floats, ...]:
        sums, shape = (np.zeros_like(self._centres), np.zeros_like(self._centres), np.zeros(2)), self._levels[2]
        model, scratch, state = self._model(), np.empty((3, self._rates.shape[1])), stream(seed, "respondents", piece)
        for first, last in self._runs(piece):
            self._progress.check()
            draw_respondents(self._people, first, last, model, shape, *sums, scratch, state)
        return sums

    def _draw_priors(self, opened: Floats, seed: int, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Returns the mean of each group's centre, and its variance over p (1 - p)."""
        state, people, levels = stream(seed, "priors"), self._people, Levels(*self._levels)
        if not self._options.concentration:
            repeats = np.bincount(people.ends.clip(max=10**5), people.importance)
            self._levels[0] = draw_concentration(levels.respondents, opened.sum(), repeats, state)
        counts = np.floor(opened[:-1] + random.random(opened[:-1].shape)).astype(np.int64)
        upper, repeats = table_counts(counts, levels.groups * self._centres[-1], state), np.bincount(counts.sum(axis=1))
        self._levels[1] = draw_concentration(levels.groups, upper.sum(), repeats, state)
        self._centres[-1] = draw_shares(1 + upper.sum(axis=0) + opened[-1], random)
        posteriors = self._levels[1] * self._centres[-1] + opened[:-1]
        self._centres[:-1], totals = draw_shares(posteriors, random), posteriors.sum(axis=1, keepdims=True)
        return posteriors / totals, 1 / (totals + 1)

    def _draw_rates(
        self, allocated: Floats, exposed: Floats, mixes: Floats, shape: float, random: np.random.Generator
    ) -> float:
        """The matrix behind their prior takes a step of EM. Returns the prior's shape, after a Metropolis step."""
        reach = mixes * self._survey.sizes[:, None]
        usual = allocated.sum() / (exposed.T @ reach).sum()
        ties = self._matrix * ((allocated / (reach @ self._matrix.T)).T @ reach)
        self._matrix[:] = (ties + PRIOR_TIES) / (exposed.T @ reach + PRIOR_TIES / usual)
        priors, step = reach @ self._matrix.T, 1 + len(allocated) * allocated.shape[1] // _MOST_CELLS_READ
        counts, means = allocated[::step], (priors * exposed)[::step]

        def height(of: float) -> float:
            cells = gammaln(counts + of) - gammaln(of) + of * np.log(of) - (counts + of) * np.log(means + of)
            return float(cells.sum())

        trial = shape * np.exp(random.normal(0, 0.05 + 3 / np.sqrt(counts.size)))
        if _RATE_SHAPES[0] < trial < _RATE_SHAPES[1] and height(trial) > height(shape) - random.exponential():
            shape = trial
        self._rates[:] = random.standard_gamma(allocated + shape) / (exposed + shape / priors) + 1e-30
        return float(shape)


def _summed(parts: list[tuple[Floats, ...]]) -> list[Floats]:
    return [reduce(np.add, each) for each in zip(*parts, strict=True)]
