"""A posterior predictive check of a survey's counts: where they lie among counts drawn from the fit."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from blockfit.arrays import Floats, NamedArrays
from blockfit.chunks import chunks
from blockfit.ergms.sampler.draws import Draws
from blockfit.mixed.pairs import draw_events
from blockfit.mixed.priors import means_of
from blockfit.mixed.survey import Survey
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed
from blockfit.simulation.goodness import Goodness, compare, describe_mixing, long_table, misfit, verdict
from blockfit.simulation.shape import padded


@dataclass(frozen=True)
class CountModel:
    """pi_i is Dirichlet(`posteriors[i]`), d_i is gamma with mean `factors[i]`, and `rates[g]` is N_g B eta_g."""

    survey: Survey
    posteriors: Floats
    factors: Floats
    degree_shape: float | None
    rates: Floats

    def draw(self, seed: int, progress: Progress) -> sparse.csr_array:
        """New counts from the same respondents, to the questions that they answered."""
        random, survey, parts = np.random.default_rng(seed), self.survey, []
        totals = survey.counts.sum(axis=1)
        for first, last in chunks(len(totals), self.posteriors.size + totals.sum(), progress):
            weights = means_of(random.standard_gamma(self.posteriors[first:last]) + 1e-300)
            if self.degree_shape is not None:
                shapes = self.degree_shape + totals[first:last]
                weights *= random.gamma(shapes, self.factors[first:last] / shapes)[:, None]
            rows, groups = draw_events(weights, self.rates, random, progress)
            counts = sparse.csr_array((np.ones(len(rows)), (rows, groups)), (last - first, len(self.rates)))
            parts.append(counts - counts.multiply(survey.missing[first:last]))
        return sparse.vstack(parts, "csr")


def measure(counts: sparse.csr_array, answers: Floats) -> NamedArrays:
    """`answers` is how many respondents answered for each group."""
    width, seen = counts.shape[1], np.maximum(answers, 1)
    totals, squares = (np.bincount(counts.indices, counts.data**power, width) for power in (1, 2))
    return {
        "row_totals": np.bincount(counts.sum(axis=1).astype(np.int64)).astype(float),
        "group_totals": totals,
        "zeros": answers - np.bincount(counts.indices, minlength=width),
        "overdispersion": squares / np.maximum(totals, 1) - totals / seen,
    }


def check_counts(model: CountModel, n_draws: int, seed: int, progress: Progress) -> Goodness:
    survey, meter = model.survey, Meter(progress, "simulating", n_draws)
    answers = len(survey.ids) - survey.missing.sum(axis=0)

    def one(index: int) -> NamedArrays:
        meter.advance()
        return measure(model.draw(derive_seed(seed, index), progress), answers)

    draws = Draws(progress.share("draws", n_draws, one), per_chain=1, spacings=np.empty(0, np.int64), warnings=[])
    comparisons, tables, misfits = {}, [], []
    for name, observed in measure(survey.counts, answers).items():
        progress.check()
        counts, values = padded([observed, *(result[name] for result in draws.results)]), survey.groups.to_list()
        if name == "row_totals":
            values = np.flatnonzero(counts.any(axis=0)).tolist()
            counts = counts[:, values]
        comparisons[name] = compare(values, counts[0], counts[1:], draws)
        misfits += misfit(name, comparisons[name], counts[1:])
        tables.append(long_table(name, values, counts[1:]))
    totals = np.array([[result["group_totals"].sum()] for result in draws.results])
    return Goodness(
        comparisons, verdict(misfits, n_draws), describe_mixing(["total"], totals, draws)[0], pl.concat(tables), []
    )
