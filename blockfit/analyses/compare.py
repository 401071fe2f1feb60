"""The kind `compare`: fits to one network, ranked by their likelihoods."""

import math
from typing import Annotated, Literal

from pydantic import Field

from blockfit.analyses import hergm
from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Refers, Result, Spec, told_apart
from blockfit.analyses.ergm import ErgmResult
from blockfit.analyses.formulas import FormulaSpec
from blockfit.analyses.hergm import HergmResult, HergmSpec
from blockfit.ergms.fit import Fit
from blockfit.errors import InputError, listing
from blockfit.progress import Named, Progress
from blockfit.schema import Schema, Shown

_OF_THE_DATA = "constraints", "networks", "target_stats"


class CompareSpec(Spec):
    kind: Literal["compare"]
    fit_ids: Annotated[list[str], Refers.JOB, Field(min_length=1, max_length=100)]
    """Fits of kind `ergm` or `hergm` to the same network, each with a log-likelihood. That of a fit by `auto` is
    estimated now, which takes several times as long as the fit did."""


class Ranked(Schema):
    name: str | None = None
    """Its label; or else its formula, with the options in which the fits differ."""
    aic: float
    bic: float
    aic_difference: float
    """From the best fit."""
    aic_difference_error: float
    """The Monte Carlo error of that difference."""
    bic_difference: float
    n_parameters: int
    log_likelihood: float
    log_likelihood_error: float
    fit_id: Annotated[str, Shown.NEVER]
    label: Annotated[str | None, Shown.NEVER]
    formula: Annotated[str, Shown.NEVER]


class CompareResult(Result):
    fits: list[Ranked]
    """The lowest AIC first."""

    def _finding(self) -> str:
        best, *others = self.fits
        if not others:
            return f"The AIC is {best.aic:,.1f}, and the BIC {best.bic:,.1f}."
        lead, name = others[0].aic_difference, best.name or best.formula
        is_clear = lead > 2 + 2 * others[0].aic_difference_error
        by_bic = min(self.fits, key=lambda fit: fit.bic)
        return (
            f"'{name}' has the lowest AIC, by {lead:,.1f}{'' if is_clear else ', which is too little to decide'}. "
            + ("BIC agrees." if by_bic is best else f"BIC prefers '{by_bic.name or by_bic.formula}'.")
        )


def _lacks_likelihood_so_far(job: FinishedJob) -> bool:
    is_auto = isinstance(job.spec, HergmSpec) and job.spec.method == "auto" and not job.spec.wants_log_likelihood
    return is_auto and isinstance(job.result, HergmResult) and job.result.within.method == "mle" and not job.result.aic


def _whole(job: FinishedJob) -> Fit:
    if not isinstance(job.result, ErgmResult | HergmResult):
        raise InputError(f"The job '{job.spec.name}' is of kind '{job.spec.kind}'. Compare fits of kind ergm or hergm.")
    return job.result if isinstance(job.result, ErgmResult) else job.result.whole


def _with_likelihood(spec: Spec, fit: Fit) -> Fit:
    if fit.log_likelihood is None:
        raise InputError(f"The fit '{spec.name}' has no log-likelihood to compare. {fit.log_likelihood_note}")
    return fit


def _comparable(spec: CompareSpec, inputs: Inputs) -> dict[str, FormulaSpec]:
    jobs = {fit_id: inputs.job(fit_id) for fit_id in spec.fit_ids}
    for job in jobs.values():
        if not _lacks_likelihood_so_far(job):
            _with_likelihood(job.spec, _whole(job))
    specs = {fit_id: job.spec for fit_id, job in jobs.items() if isinstance(job.spec, FormulaSpec)}
    if len({(fitted.network_id, str(fitted.wave), fitted.window) for fitted in specs.values()}) > 1:
        raise InputError("The fits are to different networks, so their likelihoods cannot be compared.")
    if len({str([getattr(fitted, name, None) for name in _OF_THE_DATA]) for fitted in specs.values()}) > 1:
        raise InputError(f"The fits differ in one of {listing(_OF_THE_DATA)}, so their likelihoods cannot be compared.")
    if len({fitted.response for fitted in specs.values()}) > 1:
        raise InputError("Some of the fits are to counts and some to binary ties, so their likelihoods do not compare.")
    first, *others = (fitted.model(inputs, getattr(fitted, "blocks", None)).network.ids for fitted in specs.values())
    if not all(ids.equals(first) for ids in others):
        raise InputError("The fits dropped different nodes for missing values, so they cannot be compared.")
    return specs


def check(spec: CompareSpec, inputs: Inputs) -> Cost:
    lacking = [
        fitted for fit_id, fitted in _comparable(spec, inputs).items() if _lacks_likelihood_so_far(inputs.job(fit_id))
    ]
    costs = [hergm.check(fitted, inputs) for fitted in lacking if isinstance(fitted, HergmSpec)]
    return Cost(max((cost.memory_bytes for cost in costs), default=0), 3 * sum(cost.seconds for cost in costs))


def run(spec: CompareSpec, inputs: Inputs, progress: Progress) -> Outcome[CompareResult]:
    specs = _comparable(spec, inputs)
    jobs = {fit_id: inputs.job(fit_id) for fit_id in specs}
    fits = {fit_id: _whole(job) for fit_id, job in jobs.items()}
    for number, (fit_id, fitted) in enumerate(specs.items(), 1):
        if isinstance(fitted, HergmSpec) and _lacks_likelihood_so_far(jobs[fit_id]):
            refitted = fitted.refitted_with_likelihood(fit_id, inputs, Named(progress, f"fit {number}"))
            fits[fit_id] = _with_likelihood(fitted, refitted)

    names = dict(zip(specs, told_apart(list(specs.values())), strict=True))
    numbers = {"n_parameters", "log_likelihood", "log_likelihood_error", "aic", "bic"}
    rows = [
        {
            "name": names[fit_id],
            "fit_id": fit_id,
            "label": specs[fit_id].label,
            "formula": specs[fit_id].formula,
            **fit.model_dump(include=numbers),
        }
        for fit_id, fit in fits.items()
    ]
    rows.sort(key=lambda row: row["aic"])
    best, least_bic = rows[0], min(row["bic"] for row in rows)
    ranked = [
        Ranked(
            **row,
            aic_difference=row["aic"] - best["aic"],
            aic_difference_error=2
            * math.hypot(row["log_likelihood_error"], best["log_likelihood_error"])
            * (row is not best),
            bic_difference=row["bic"] - least_bic,
        )
        for row in rows
    ]
    warnings = []
    if any(isinstance(job.result, HergmResult) and not job.result.clustering.block_labels for job in jobs.values()):
        warnings.append(
            "Likelihoods are conditional on the blocks. Recovered blocks were fitted to the same ties and are not "
            "counted as parameters, so rank such a fit only against others with the same blocks."
        )
    if len({str(fit.taper and (fit.taper.spread, fit.taper.statistics)) for fit in fits.values()}) > 1:
        warnings.append(
            "A taper is centred on the data, which raises their likelihood at no cost in parameters. These fits are "
            "not tapered alike, so the ranking favours the more tapered."
        )
    return Outcome(CompareResult(fits=ranked, warnings=warnings))


COMPARE = Analysis(
    kind="compare",
    title="Ranking by AIC and BIC",
    summary="Rank fits to the same network by AIC and BIC.",
    spec=CompareSpec,
    result=CompareResult,
    check=check,
    run=run,
    examples=[{"kind": "compare", "fit_ids": ["example-ergm"]}],
)
