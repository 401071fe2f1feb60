"""Mixed membership from aggregated relational data: y_ig ~ Poisson(d_i N_g pi_i' B eta_g).

Each minibatch of respondents keeps its latest sufficient statistics, and after every few the groups' eta and B are
fitted to the sum of them all (incremental variational EM). That needs no step sizes, and converges on the full bound.
"""

from dataclasses import dataclass, field
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, xlogy

from blockfit.arrays import Floats, Ints
from blockfit.mixed.corners import corner_of_rows
from blockfit.mixed.momentum import Momentum
from blockfit.mixed.options import MixedOptions
from blockfit.mixed.rows import Refined, RowModel, SparseCounts, means_of, refine_rows
from blockfit.mixed.survey import Survey
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.threads import parallel_map

STAGE = "memberships"
_BATCHES_A_STEP = 4
_RUNS = 20_000
_MOST_STEPS = 16
_OPENING_STEPS = 12
_ROW_STEPS = 10
_GROUP_ROUNDS = 8
_FIRST_GROUP_ROUNDS = 30
_CELLS_A_PAIR_OF_PARTS = 3000  # of groups by communities; fewer are not worth a thread
_OPENING_ROWS = 30_000
_OPENING_ROWS_A_GROUP = 30
_STRAY_SHARE = 0.1
_GREATEST_STRENGTH = 1e5
_OFF_DIAGONAL = 0.01


class ArdOptions(MixedOptions):
    degree_corrected: bool = True
    """Give each respondent a factor, with mean 1, that scales all its counts."""


@dataclass
class ArdFit:
    posteriors: Floats
    factors: Floats
    group_posteriors: Floats
    matrix: Floats
    degree_shape: float
    lower_bound: list[float] = field(default_factory=list)
    converged: bool = False


class GroupTotals(NamedTuple):
    """By group and community: counts sent, the senders' weight among those who answered, and the members' weights.

    `own` is the part of the bound that B and eta do not change.
    """

    allocated: Floats
    exposed: Floats
    members: Floats
    own: Floats


def step_count(n_rows: int, n_groups: int) -> int:
    """Updates of B and eta in a sweep. Each follows enough rows to say something of every group."""
    return int(np.clip(n_rows // max(2000, 20 * n_groups), 1, _MOST_STEPS))


def batch_count(n_rows: int, n_groups: int) -> int:
    return step_count(n_rows, n_groups) * (_BATCHES_A_STEP if n_rows >= 2000 else 1)


def degree_shape(survey: Survey) -> float:
    """The shape of the factors' gamma distribution, from how far the totals vary beyond Poisson's."""
    totals, asked = survey.counts.sum(axis=1), survey.sizes.sum() - survey.missing @ survey.sizes
    expected = asked * totals.sum() / asked.sum()
    excess = (np.square(totals - expected) - expected).sum() / np.square(expected).sum()
    return float(1 / np.clip(excess, 1e-3, 10))


class Inference:
    """`loadings` are B exp E[log eta_g], and `rates` N_g B E[eta_g], with a row for each group."""

    def __init__(self, survey: Survey, options: ArdOptions, opening: Floats, progress: Progress) -> None:
        (n_rows, n_groups), width = survey.counts.shape, options.n_communities
        self._survey, self._options, self._progress, self._counts = (
            survey,
            options,
            progress,
            SparseCounts.of(survey.counts),
        )
        self._totals, self._flat = survey.counts.sum(axis=1), options.concentration / width
        self._priors = np.full((n_groups + 1, width), self._flat)  # the last is for rows of no known group
        self._n_batches = batch_count(n_rows, n_groups)
        # Runs of neighbouring rows are quick to read, and short ones still spread each batch over a sorted survey.
        dealt = (np.arange(n_rows) // (1 + n_rows // _RUNS) % self._n_batches).astype(np.uint8)
        self._batches = np.split(np.argsort(dealt, kind="stable"), np.cumsum(np.bincount(dealt))[:-1])
        self._tallies: dict[int, GroupTotals] = {}
        self._constant = survey.counts.sum(axis=0) @ np.log(survey.sizes) - gammaln(survey.counts.data + 1).sum()

        # The nearer the respondents come to being the whole group, the more their mean is the group's.
        asked = np.bincount(survey.own_groups + 1, minlength=n_groups + 1)[1:]
        self._strengths = 1 / np.maximum(1 - asked / survey.sizes, 1 / _GREATEST_STRENGTH)[:, None]
        self._prior_ties = np.where(np.eye(width, dtype=bool), 1, _OFF_DIAGONAL)
        self._prior_pairs = n_rows * survey.sizes.sum() / (width * self._totals.sum())

        self._opening, self.rates, self.loadings = opening, opening, opening / survey.sizes[:, None]
        shape = degree_shape(survey) if options.degree_corrected else 0.0
        posteriors, matrix = np.empty((n_rows, width)), self._prior_ties / self._prior_pairs
        self.fit = ArdFit(posteriors, np.ones(n_rows), np.empty((n_groups, width)), matrix, shape)
        self._separated, self._momentum = False, Momentum()

    def sweep(self, opening: bool) -> float:
        """Returns the lower bound. An opening sweep starts each row afresh, and leaves the product B eta free."""
        bound = 0.0
        for batches in np.array_split(np.arange(self._n_batches), step_count(*self._survey.counts.shape)):
            self._progress.report(STAGE, batches[0] / self._n_batches, sweep=len(self.fit.lower_bound))
            pushed = self.loadings * self._momentum.push, self.rates * self._momentum.push
            tallies = parallel_map(partial(self._refine, *pushed, opening), batches)
            self._tallies.update(zip(batches.tolist(), tallies, strict=True))
            total = GroupTotals(*(reduce(np.add, parts) for parts in zip(*self._tallies.values(), strict=True)))
            if opening:
                self.rates = (total.allocated + self._opening) / (total.exposed + 1)
                self.loadings = self.rates / self._survey.sizes[:, None]
            else:
                bound = self._fit_groups(total) + total.own.item() + self._constant
                usual = means_of(total.members + 1 / total.members.shape[1])
                self._priors[:-1] = (1 - _STRAY_SHARE) * self._options.concentration * usual + _STRAY_SHARE * self._flat
        if not opening:
            self._momentum.update(self.rates, bound)
        return bound

    def _refine(self, loadings: Floats, rates: Floats, afresh: bool, batch: int) -> GroupTotals:
        survey, fit = self._survey, self.fit
        rows = self._batches[batch]
        if afresh:
            fit.posteriors[rows] = 1 + self._totals[rows, None] / fit.posteriors.shape[1]
        costs, missing = rates.sum(axis=0, keepdims=True), survey.missing[rows]
        if missing.nnz:
            costs = np.maximum(costs - missing @ rates, 0)
        allocated = np.zeros_like(rates)
        problem = RowModel(self._counts, loadings, self._priors, survey.own_groups, fit.degree_shape)
        refined = refine_rows(problem, rows, costs, fit.posteriors, _ROW_STEPS, self._progress, allocated)
        means, fit.factors[rows] = means_of(fit.posteriors[rows]), refined.factors
        sending = means * refined.factors[:, None]
        exposed = np.maximum(sending.sum(axis=0) - missing.T @ sending, 0)
        own = refined.bounds.sum() - xlogy(allocated, loadings).sum() + (exposed * rates).sum()
        return GroupTotals(allocated, exposed, _sums_by(survey.own_groups[rows], means, len(allocated)), np.array(own))

    def _refine_groups(self, problem: RowModel, costs: Floats, groups: Ints) -> tuple[Refined, Floats]:
        ties = np.zeros_like(self.fit.matrix)
        return refine_rows(problem, groups, costs[groups], self.fit.group_posteriors, 2, self._progress, ties), ties

    def _fit_groups(self, total: GroupTotals) -> float:
        """Each group is itself a row, with counts from the sending communities. Returns their part of the bound."""
        fit, sizes = self.fit, self._survey.sizes[:, None]
        groups, exposure = np.arange(len(sizes)), total.exposed * sizes
        parts = np.array_split(groups, min(2 * (total.allocated.size // _CELLS_A_PAIR_OF_PARTS) or 1, len(groups), 8))
        priors, counts = (
            self._flat + self._strengths * total.members,
            SparseCounts.of(sparse.csr_array(total.allocated)),
        )
        if not self._separated:
            fit.group_posteriors[:] = priors + total.allocated
        for _ in range(_GROUP_ROUNDS if self._separated else _FIRST_GROUP_ROUNDS):
            problem = RowModel(counts, fit.matrix, priors, groups.astype(np.int32))
            by_part, allocations = zip(
                *parallel_map(partial(self._refine_groups, problem, exposure @ fit.matrix), parts), strict=True
            )
            refined, ties = Refined(*map(np.concatenate, zip(*by_part, strict=True))), np.sum(allocations, axis=0)
            means = means_of(fit.group_posteriors)
            fit.matrix = (ties + self._prior_ties) / (exposure.T @ means + self._prior_pairs)
        self._separated = True
        self.loadings, self.rates = refined.weights @ fit.matrix.T, sizes * (means @ fit.matrix.T)
        likelihood = xlogy(total.allocated, self.loadings).sum() - (total.exposed * self.rates).sum()
        prior = (self._prior_ties * np.log(fit.matrix) - self._prior_pairs * fit.matrix).sum()
        return float(likelihood + prior - refined.divergences.sum())


def _sums_by(groups: Ints, rows: Floats, n_groups: int) -> Floats:
    """The rows of group -1 are left out."""
    places = np.arange(len(rows) + 1)
    return (sparse.csc_array((np.ones(len(rows)), groups + 1, places), (n_groups + 1, len(rows))) @ rows)[1:]


def _opening(counts: sparse.csr_array, width: int, random: np.random.Generator, progress: Progress) -> Floats:
    """A first guess, from a sample of the rows, at the counts that a member of each community has in each group."""
    answering = np.flatnonzero(np.diff(counts.indptr))
    size = min(len(answering), max(_OPENING_ROWS, _OPENING_ROWS_A_GROUP * counts.shape[1]))
    sample = counts[np.sort(random.choice(answering, size, replace=False))]
    members = sparse.csr_array(
        (np.ones(size), (np.arange(size), corner_of_rows(sample, width, random, progress))), (size, width)
    )
    sent = (sample.T @ members).toarray()
    sent += (sent.mean(axis=1, keepdims=True) + 1 / width) * random.uniform(0.05, 0.1, sent.shape)
    return sent / sent.sum(axis=0) * counts.sum() / counts.shape[0]


def fit_ard(survey: Survey, options: ArdOptions, seed: int, progress: Progress) -> ArdFit:
    """All the survey's groups have sizes."""
    progress.report("start", 0)
    random = np.random.default_rng(derive_seed(seed, "ard"))
    inference = Inference(survey, options, _opening(survey.counts, options.n_communities, random, progress), progress)
    for _ in range(-(-_OPENING_STEPS // step_count(*survey.counts.shape))):
        inference.sweep(opening=True)
    fit, least_gain = inference.fit, options.gain_a_tie(len(survey.ids)) * survey.counts.sum()
    while len(fit.lower_bound) < options.max_iterations and not fit.converged:
        fit.lower_bound.append(inference.sweep(opening=False))
        fit.converged = len(fit.lower_bound) > 2 and bool(np.abs(np.diff(fit.lower_bound[-3:])).max() <= least_gain)
    return fit
