"""Fit mixed memberships to aggregated relational data: y_ig ~ Poisson(d_i N_g pi_i' B eta_g)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from blockfit.arrays import Floats, Ints
from blockfit.mixed.chain import Rates, Trace, fading, half_widths, run_chain, variances
from blockfit.mixed.choice import HELD_SHARE, Choice, TriedCount, choose_count
from blockfit.mixed.corners import corner_of_rows
from blockfit.mixed.counts import CountChain
from blockfit.mixed.options import MOST_COMMUNITIES, DirichletOptions
from blockfit.mixed.pairs import pair_rates
from blockfit.mixed.priors import fits_as_well, may_hide_a_core
from blockfit.mixed.regression import Regression, group_mixes
from blockfit.mixed.survey import Survey
from blockfit.progress import Progress, Quiet
from blockfit.rng import derive_seed

TRIAL_SWEEPS = 80
WARMING_SWEEPS, _SWEEPS_A_LOOK = 350, 50
_WHOLE_SWEEPS, _WHOLE_WORK = (50, 600), 1e10  # after a sample
_SAMPLED_ROWS = 30_000
_SAMPLED_ROWS_A_GROUP = 30


@dataclass(frozen=True)
class ArdFit:
    """`intervals` is None where B is not identified."""

    chain: CountChain
    trace: Trace
    factors: Floats
    mixes: Floats
    matrix: Floats
    intervals: Rates | None
    tried: list[TriedCount]


def fit_ard(survey: Survey, options: DirichletOptions, seed: int, progress: Progress) -> ArdFit:
    """All the survey's groups have sizes."""
    progress.report("start", 0)
    width, tried = options.n_communities, list[TriedCount]()
    if width == "auto":
        width, tried = _choose(survey, options, seed, progress)
    chain, on_sample = _warmed(survey, width, options, seed, progress)
    if on_sample and not options.max_iterations:
        options = options.model_copy(update={"max_iterations": int(np.clip(_WHOLE_WORK / chain.work, *_WHOLE_SWEEPS))})
    trace = run_chain(chain, options, derive_seed(seed, "chain"), progress)
    # A chain too short to show its own spread is no further off than the one that it took over from.
    on_sample = None if trace.converged else on_sample
    trace.is_steady = on_sample.is_steady if on_sample else trace.steady_beside(chain.scatter())
    regression, factors = Regression(chain.sums), _factors(survey, chain)
    if survey.n_groups_with_members < width:
        return ArdFit(chain, trace, factors, *group_mixes(chain.sums, regression.diagonal, free=True), None, tried)
    rates = _rates(trace, on_sample, regression)
    return ArdFit(
        chain, trace, factors, group_mixes(chain.sums, rates.estimate, False)[0], rates.estimate, rates, tried
    )


def _rates(trace: Trace, on_sample: Trace | None, regression: Regression) -> Rates:
    """The chain varies with what is unknown of the respondents, and the regression with the scatter of the groups."""
    scatter, freedom = regression.variances()
    centres = trace.kept.mean(axis=0).reshape(scatter.shape)
    spread = (on_sample.kept.var(axis=0), freedom.ravel()) if on_sample else variances(trace.kept)
    reach = half_widths(spread, (scatter.ravel(), freedom.ravel())).reshape(scatter.shape)
    return Rates(centres.clip(0), (centres - reach).clip(0), centres.clip(0) + reach)


def _factors(survey: Survey, chain: CountChain) -> Floats:
    shape = chain.levels.factors
    return (shape + survey.counts.sum(axis=1)) / (shape + chain.loads()) if shape else np.ones(len(survey.ids))


def _sample(survey: Survey, rows: Ints, random: np.random.Generator) -> Survey:
    """Enough of these respondents to say something of every group."""
    size = max(_SAMPLED_ROWS, _SAMPLED_ROWS_A_GROUP * len(survey.groups))
    return survey.of_respondents(np.sort(random.choice(rows, min(size, len(rows)), replace=False)))


def _started(survey: Survey, width: int, options: DirichletOptions, seed: int, progress: Progress) -> CountChain:
    """From the counts of the respondents at each corner of their spectral embedding."""
    random = np.random.default_rng(derive_seed(seed, "ard"))
    sample = _sample(survey, np.flatnonzero(np.diff(survey.counts.indptr)), random).counts
    size, corners = sample.shape[0], corner_of_rows(sample, width, random, progress)
    sent = (sample.T @ sparse.csr_array((np.ones(size), (np.arange(size), corners)), (size, width))).toarray()
    sent += (sent.mean(axis=1, keepdims=True) + 1 / width) * random.uniform(0.05, 0.1, sent.shape)
    return CountChain(survey, sent / sent.sum(axis=0) * survey.counts.sum() / len(survey.ids), options, progress)


def _warmed(
    survey: Survey, width: int, options: DirichletOptions, seed: int, progress: Progress
) -> tuple[CountChain, Trace | None]:
    """A large survey's chain finds its way in on a sample, whose trace comes second."""
    sample = _sample(survey, np.arange(len(survey.ids)), np.random.default_rng(derive_seed(seed, "sample")))
    if 2 * len(sample.ids) > len(survey.ids) or not sample.counts.nnz:
        return _settled(survey, width, options, seed, progress)[0], None
    small, trace = _settled(sample, width, options, seed, progress)
    most = options.max_iterations or 3 * WARMING_SWEEPS
    while not trace.steady_beside(small.scatter()) and (done := len(trace.lower_bound)) < most:
        for number in range(done, min(done + _SWEEPS_A_LOOK, most)):
            progress.report("start", number / most)
            trace.add(small.sweep(derive_seed(seed, "warming", number)), small)
    trace.is_steady = trace.steady_beside(small.scatter())
    chain = CountChain(survey, small.state()["rates"], options, progress)
    chain.take_over(small, seed)
    return chain, trace


def _settled(
    survey: Survey, width: int, options: DirichletOptions, seed: int, progress: Progress
) -> tuple[CountChain, Trace]:
    """Factors can stand in for a core, and a chain is slow to find its way back. So it is tried without them too."""

    def warmed(stiff: bool) -> tuple[CountChain, Trace]:
        chain, trace = _started(survey, width, options, seed, progress), Trace()
        for number in range(n_sweeps := min(WARMING_SWEEPS, options.max_iterations or WARMING_SWEEPS)):
            progress.report("start", number / n_sweeps)
            if stiff:
                chain.stiffen()
            trace.add(chain.sweep(derive_seed(seed, "warming", number)), chain)
        return chain, trace

    free = warmed(stiff=False)
    if not may_hide_a_core(free[0].degree_shape):
        return free
    stiff = warmed(stiff=True)
    heights = (np.array(trace.lower_bound[len(trace.lower_bound) // 2 :]) for _, trace in (stiff, free))
    return stiff if fits_as_well(*heights) else free


def _choose(whole: Survey, options: DirichletOptions, seed: int, progress: Progress) -> Choice:
    """Each tie is held out by the toss of a coin. A fit is scored by the groups that it expects those ties to go to."""
    random = np.random.default_rng(derive_seed(seed, "held out"))
    survey = _sample(whole, np.arange(len(whole.ids)), random)
    cells = survey.counts.tocoo()
    held = random.binomial(cells.data.astype(np.int64), HELD_SHARE)
    training = replace(survey, counts=survey.counts - sparse.csr_array((held, cells.coords), cells.shape))
    rows, groups, held, quiet = cells.row[held > 0], cells.col[held > 0], held[held > 0], Quiet(progress)
    if not training.counts.nnz:
        return Choice(1, [])

    def score(width: int) -> Floats:
        chain = _started(training, width, options, seed, quiet)
        for number in range(1, min(TRIAL_SWEEPS, options.max_iterations or TRIAL_SWEEPS) + 1):
            chain.sweep(derive_seed(seed, "trial", number))
            chain.keep(fading(number))
        shares = pair_rates(chain.means.astype(float), chain.sums.rates, rows, groups, quiet) / chain.loads()[rows]
        return np.bincount(rows, held * np.log(shares.clip(1e-12)), len(survey.ids)) * survey.importance()

    return choose_count(score, 1, min(*training.counts.shape, MOST_COMMUNITIES), progress)
