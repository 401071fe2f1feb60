"""The kind `margins`: an ERGM's coefficients as changes in the probability of a tie."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import Field
from scipy.special import expit, logit

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result, Spec
from blockfit.analyses.contrast import FitWithCovariance, coefficients_by_name
from blockfit.analyses.findings import joined
from blockfit.analyses.sources import Wanted, stored_model
from blockfit.arrays import Floats
from blockfit.blocks.between import PREFIX
from blockfit.errors import InputError, suggestion
from blockfit.inference.coefficients import Coefficient, is_specific, wald
from blockfit.plots.estimates import marginal_effects, predicted_probabilities
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed
from blockfit.schema import Common, Schema, Shown
from blockfit.simulation.ergms import LocalErgm
from blockfit.simulation.margins import MOST_DIRECTIONS, MOST_PAIRS, Margins, Pairs, directions_of, pairs_of
from blockfit.threads import one_blas_thread

_MOST_TERMS = 50


class MarginsSpec(Spec):
    kind: Literal["margins"]
    fit_id: FitWithCovariance
    terms: Common[list[str]] = Field(default_factory=list, max_length=_MOST_TERMS)
    """Coefficients; those between blocks begin with "between.". By default all, but for `edges`, decays, and those of
    single blocks or nodes."""
    level: float = Field(default=0.95, gt=0, lt=1)
    """The confidence level of the intervals."""


class MarginalEffect(Schema):
    term: str
    effect: float
    """What one unit more of the statistic adds to a tie's probability, on average over the pairs."""
    std_error: float
    ci_low: float
    ci_high: float
    mean_probability: float
    """Of those pairs, for scale: within blocks, or between them."""


class MarginsResult(Result):
    effects: list[MarginalEffect]
    """Average marginal effects. The table `probabilities` has the mean probability at each value of a statistic."""
    level: Annotated[float, Shown.LAST]

    def _finding(self) -> str:
        clear = [each for each in self.effects if each.ci_low > 0 or each.ci_high < 0]
        if not clear:
            return "No term clearly changes the probability of a tie."
        changes = [f"{100 * each.effect:+.2g} for {each.term}" for each in clear]
        return f"One unit more changes a tie's probability by so many percentage points: {joined(changes)}."

    def __str__(self) -> str:
        width = max(len(each.term) for each in self.effects)
        rows = (
            f"{each.term:{width}} {each.effect:10.3g} ({each.ci_low:.3g} to {each.ci_high:.3g})"
            for each in self.effects
        )
        return "\n".join(rows)


@dataclass(frozen=True)
class _Moved:
    """The inputs, with other coefficients for one fit."""

    inputs: Inputs
    fit_id: str
    values: Floats

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inputs, name)

    def job(self, job_id: str) -> FinishedJob:
        if (job := self.inputs.job(job_id)) and job_id != self.fit_id:
            return job
        return replace(
            job, tables={**job.tables, "parameters": job.tables["parameters"].with_columns(value=self.values)}
        )


def _chosen(spec: MarginsSpec, inputs: Inputs) -> tuple[LocalErgm, list[Coefficient]]:
    fit, model = inputs.job(spec.fit_id), stored_model(Wanted(spec.fit_id), inputs)
    if not isinstance(model, LocalErgm) or "covariance" not in fit.tables or getattr(fit.spec, "response", None):
        raise InputError(
            f"Marginal effects are for a fit of kind ergm or hergm to ties that are present or absent, and "
            f"'{fit.spec.name}' is not one. One that was stored without its covariance matrix must be run again."
        )
    if model.unobserved and (model.parts[0].local.dependent.any() or model.parts[0].local.model.space.bounds):
        raise InputError("Marginal effects are given the rest of the network, and some of its pairs are unobserved.")
    with_errors = set(fit.tables["covariance"]["term"])
    known = {name: row for name, row in coefficients_by_name(fit).items() if name in with_errors}
    known = {name: row for name, row in known.items() if not name.endswith(".decay") and name in _names(fit)}
    for name in (name for name in spec.terms if name not in known):
        raise InputError(f"The fit has no estimate with an error for '{name}'. {suggestion(name, known)}")
    usual = [name for name, row in known.items() if row.term != "edges" and not is_specific(row)]
    if not 0 < len(names := list(dict.fromkeys(spec.terms)) or usual) <= _MOST_TERMS:
        raise InputError(f"The fit has {len(usual):,} terms beside `edges`. Name from 1 to {_MOST_TERMS} in `terms`.")
    return model, [known[name].model_copy(update={"term": name}) for name in names]


def _names(fit: FinishedJob) -> list[str]:
    return [
        PREFIX * (part == "between") + term for part, term in fit.tables["parameters"].select("part", "term").rows()
    ]


def check(spec: MarginsSpec, inputs: Inputs) -> Cost:
    model, terms = _chosen(spec, inputs)
    network, width = model.network, len(model.names)
    size, pairs = network.n_edges + network.n_nodes, min(network.n_nodes**2, 2 * MOST_PAIRS)
    passes = min(width, MOST_DIRECTIONS) + len(terms)
    return Cost(200 * size + (200 + 12 * passes) * pairs + 40 * width**2, 4 * passes * 3e-7 * (size + pairs))


def run(spec: MarginsSpec, inputs: Inputs, progress: Progress) -> Outcome[MarginsResult]:
    with one_blas_thread():
        effects, tables = zip(*_found(spec, inputs, progress), strict=True)
    result = MarginsResult(effects=list(effects), level=spec.level)
    return Outcome(result, {"probabilities": pl.concat(tables)})


def _found(spec: MarginsSpec, inputs: Inputs, progress: Progress) -> Iterator[tuple[MarginalEffect, pl.DataFrame]]:
    (model, terms), fit = _chosen(spec, inputs), inputs.job(spec.fit_id)
    places, covariance = {name: place for place, name in enumerate(_names(fit))}, fit.tables["covariance"]
    random = np.random.default_rng(derive_seed(spec.seed, "margins"))
    known = [row for row, name in enumerate(covariance["term"]) if name in places]
    some = directions_of(covariance.drop("term").to_numpy()[np.ix_(known, known)], random)
    directions = np.zeros((len(places), some.shape[1]))
    directions[[places[name] for name in covariance["term"].gather(known)]] = some
    parts = [*model.parts, *filter(None, [model.between])]
    sides = dict.fromkeys(not row.term.startswith(PREFIX) for row in terms)
    meter = Meter(progress, "predicting", len(sides) * (1 + some.shape[1]) + 2 * len(terms))

    def margins_of(within: bool) -> Margins:
        pairs = pairs_of(model.network, model.blocks, within, random)
        is_free = np.any([part.local.model.space.is_free(pairs.ends) for part in parts], axis=0)
        pairs = Pairs(pairs.ends[is_free], pairs.weights[is_free], pairs.tied[is_free])

        def chances(values: Floats) -> Floats:
            meter.advance()
            moved: Any = _Moved(inputs, spec.fit_id, values)
            return stored_model(Wanted(spec.fit_id), moved).predictor(progress)(*pairs.ends.T.copy())

        return Margins(pairs, chances, fit.tables["parameters"]["value"].to_numpy(), directions)

    by_side = {within: margins_of(within) for within in sides}
    for row in terms:
        margins, place = by_side[not row.term.startswith(PREFIX)], places[row.term]
        freedom = row.degrees_of_freedom or np.inf
        decay = places.get(f"{row.term}.decay")
        (estimate, error), curve = margins.effect(place, decay if directions[decay or 0].any() else None)
        ends = wald("", estimate, error + 1e-300, freedom, level=spec.level).model_dump(include={"ci_low", "ci_high"})
        effect = MarginalEffect(
            term=row.term, effect=estimate, std_error=error, mean_probability=margins.mean_probability, **ends
        )
        rows = [(row.term, value, *_on_log_odds(*average, freedom, spec.level)) for value, average in curve.items()]
        yield effect, pl.DataFrame(rows, ["term", "value", "probability", "ci_low", "ci_high"], orient="row")


def _on_log_odds(chance: float, error: float, freedom: float, level: float) -> tuple[float, float, float]:
    """A probability, with an interval that stays between 0 and 1."""
    inner = min(max(chance, 1e-300), 1 - 1e-15)
    odds = wald("", logit(inner), error / (inner * (1 - inner)) + 1e-300, freedom, level=level)
    return chance, float(expit(odds.ci_low)), float(expit(odds.ci_high))


def plots(job: FinishedJob) -> Plots:
    result = job.result
    assert isinstance(result, MarginsResult)
    rows = [Coefficient(term=e.term, estimate=e.effect, ci_low=e.ci_low, ci_high=e.ci_high) for e in result.effects]
    return {
        "margins": lambda _: predicted_probabilities(job.tables["probabilities"], result.level),
        "effects": lambda _: marginal_effects(rows, result.level),
    }


MARGINS = Analysis(
    kind="margins",
    title="Marginal effects",
    summary="Turn an ERGM's coefficients into average marginal effects and predicted probabilities, with intervals.",
    spec=MarginsSpec,
    result=MarginsResult,
    check=check,
    run=run,
    examples=[{"kind": "margins", "fit_id": "example-ergm"}],
    role="diagnostic",
    plots=plots,
)
