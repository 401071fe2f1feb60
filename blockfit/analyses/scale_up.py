"""The kind `scale_up`: personal network sizes and hidden groups' sizes, from counts of ties into groups."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.analyses.aggregate import SurveySpec
from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result
from blockfit.analyses.findings import joined, with_interval
from blockfit.arrays import Floats
from blockfit.errors import InputError, listing
from blockfit.mixed.overdispersed import fit_overdispersed, sweep_count
from blockfit.mixed.scale_up import ScaleUp, scale_up
from blockfit.plots import surveys
from blockfit.progress import Progress, Quiet
from blockfit.schema import Common, Schema
from blockfit.threads import one_blas_thread, side_by_side

_MOST_LISTED = 200


class ScaleUpSpec(SurveySpec):
    kind: Literal["scale_up"]
    estimator: Common[Literal["killworth", "overdispersed"]] = "killworth"
    """Of sizes and degrees: Killworth and colleagues' ratios, or Zheng, Salganik and Gelman's model. The intervals are
    the same for both."""
    population_size: int | None = Field(default=None, ge=1, le=10**12)
    """By default the survey's."""
    top_code: int | None = Field(default=None, ge=1, le=10**9)
    """Lower counts above this to it, as many studies do at 30."""
    n_resamples: int = Field(default=2000, ge=100, le=100_000)
    """For the bootstrap, which resamples respondents."""


class Estimate(Schema):
    """Null where the answers give none, as a warning then says."""

    estimate: float | None
    std_error: float | None
    ci_low: float | None
    """Of the 95% interval, which spans both the bootstrap's and the overdispersed model's."""
    ci_high: float | None


class GroupSize(Estimate):
    group: str
    known_size: int | None
    overdispersion: float | None = None
    """A count's variance over its mean, given the degree. It is 1 under random mixing. Null without any tie."""


class ScaleUpResult(Result):
    population_size: int
    mean_degree: Estimate
    hidden_groups: list[GroupSize]
    known_groups: list[GroupSize]
    """Each estimated as if it were hidden. Both lists stop at 200 groups, and the table `groups` has all."""
    known_groups_error: float | None
    """The median of |estimate / known size - 1|. Null with one known group."""
    known_groups_covered: float | None
    """The share of known sizes that lie in their intervals."""

    def __str__(self) -> str:
        rows = [("Mean degree", self.mean_degree), *((each.group, each) for each in self.hidden_groups)]
        shown = [(name, each) for name, each in rows if each.ci_low is not None]
        return "\n".join(f"{name}: {of.estimate:,.0f} ({of.ci_low:,.0f} to {of.ci_high:,.0f})" for name, of in shown)

    def _finding(self) -> str:
        def about(of: Estimate) -> str:
            return with_interval(of.estimate, of.ci_low, of.ci_high)

        sizes = [f"'{each.group}' has about {about(each)} members" for each in self.hidden_groups]
        hidden = f"The hidden group {joined(sizes)}. " if sizes else ""
        return f"{hidden}The mean personal network has {about(self.mean_degree)} people."


def check(spec: ScaleUpSpec, inputs: Inputs) -> Cost:
    n_rows, n_groups, n_counts, memory = spec.extent(inputs)
    n_classes = 1
    if n_rows < 2:
        raise InputError("The bootstrap needs at least two respondents.")
    if spec.survey_id is not None:
        survey = inputs.survey(spec.survey_id)
        n_counts, n_classes = n_counts + survey.missing.nnz, min(n_rows, 1 + survey.missing.nnz)
        if (population := spec.population_size or survey.population_size) is None:
            raise InputError("The survey was uploaded without `population_size`. Give it in the job.")
        if population < np.nanmax(survey.sizes):
            raise InputError(f"`population_size` is {population:,}, which is less than the size of the largest group.")
    memory += 100 * n_counts + 400 * n_rows + 40 * (spec.n_resamples + n_classes) * n_groups
    modelling = 3e-8 * sweep_count(n_rows, n_counts) * (n_counts + 5 * n_rows)
    return Cost(memory, modelling + spec.n_resamples * (1e-8 * n_rows + 1e-9 * (n_counts + n_classes * n_groups)))


def run(spec: ScaleUpSpec, inputs: Inputs, progress: Progress) -> Outcome[ScaleUpResult]:
    survey, warnings = spec.survey(inputs, progress)
    population = spec.population_size or survey.population_size
    assert population is not None
    if spec.top_code:
        survey = replace(survey, counts=survey.counts.minimum(spec.top_code))
    with one_blas_thread():
        found, model = side_by_side(
            lambda: scale_up(survey, population, spec.n_resamples, spec.seed, progress),
            lambda: fit_overdispersed(survey, population, spec.seed, Quiet(progress)),
        )
    modelled = spec.estimator == "overdispersed"
    estimates = _estimates(found, model.draws, modelled)
    sizes = pl.Series(survey.sizes).fill_nan(None).cast(pl.Int64)
    groups = pl.DataFrame({"group": survey.groups, "known_size": sizes}).hstack(estimates[:-1])
    groups = groups.with_columns(overdispersion=pl.Series(model.overdispersions).fill_nan(None))
    hidden, known = groups.filter(~survey.known), groups.filter(survey.known)
    error, covered = known.select(
        error=(pl.col("estimate") / pl.col("known_size") - 1).abs().median(),
        covered=pl.col("known_size").is_between(pl.col("ci_low"), pl.col("ci_high")).mean(),
    ).row(0)

    if unusable := int(np.isnan(found.degrees).sum()):
        warnings.append(f"Respondents who answered for no known group ({unusable:,}) have no degree, and are left out.")
    if len(lost := groups.filter(pl.col("ci_low").is_null())["group"]):
        warnings.append(f"Too few who answered for {listing(lost)} have ties into other known groups for an interval.")
    if len(unseen := groups.filter(~survey.known & (found.estimates[:-1] == 0))["group"]):
        warnings.append(
            f"Nobody reported a tie into {listing(unseen)}, so the interval's upper end rests on the model's prior."
        )
    if covered is not None and covered < 0.75:
        warnings.append(
            f"The intervals hold the true size of only {covered:.0%} of the known groups, whose median error is "
            f"{error:.0%}. They reflect sampling alone, so expect the hidden groups' errors to be as large."
        )
    result = ScaleUpResult(
        population_size=population,
        mean_degree=Estimate(**estimates.row(-1, named=True)),
        hidden_groups=[GroupSize(**row) for row in hidden.head(_MOST_LISTED).to_dicts()],
        known_groups=[GroupSize(**row) for row in known.head(_MOST_LISTED).to_dicts()],
        known_groups_error=error,
        known_groups_covered=covered,
        warnings=warnings,
    )
    degrees = pl.DataFrame({"respondent": survey.ids, "degree": model.degrees if modelled else found.degrees}).fill_nan(
        None
    )
    return Outcome(result, {"groups": groups, "degrees": degrees})


def _estimates(found: ScaleUp, draws: Floats, modelled: bool) -> pl.DataFrame:
    """The bootstrap cannot know of clumps that the sample missed, nor the model of counts unlike its own."""
    low, high = np.quantile(found.replicates, [0.025, 0.975], axis=0)
    least, below, median, above, most = np.quantile(draws, [0.025, 0.159, 0.5, 0.841, 0.975], axis=0)
    columns = {
        "estimate": median if modelled else found.estimates,
        "std_error": (above - below) / 2 if modelled else found.replicates.std(axis=0, ddof=1),
        "ci_low": np.minimum(low, least),
        "ci_high": np.maximum(high, most),
    }
    return pl.DataFrame(columns).fill_nan(None)


def plots(job: FinishedJob) -> Plots:
    assert isinstance(job.result, ScaleUpResult)
    found: Plots = {"degrees": lambda _: surveys.degrees(job.tables["degrees"]["degree"])}
    if any(group.estimate is not None for group in job.result.hidden_groups):
        found["hidden_groups"] = lambda _: surveys.sizes(job.tables["groups"], known=False)
    if job.result.known_groups_error is not None:
        found["known_groups"] = lambda _: surveys.sizes(job.tables["groups"], known=True)
    return found


SCALE_UP = Analysis(
    kind="scale_up",
    title="Scale-up estimates",
    summary="Estimate personal network sizes and the sizes of hidden groups, by the scale-up method.",
    spec=ScaleUpSpec,
    result=ScaleUpResult,
    check=check,
    run=run,
    examples=[{"kind": "scale_up", "network_id": "example", "groups": "hobby", "n_resamples": 200}],
    plots=plots,
)
