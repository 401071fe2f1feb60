"""The kind `gof`: goodness of fit."""

import re
from collections.abc import Callable
from typing import Annotated, Literal, Protocol, get_args, runtime_checkable

import numpy as np
from pydantic import Field

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, JobId, Outcome, Plots, Result
from blockfit.analyses.findings import joined
from blockfit.analyses.sources import DrawingSpec, Which
from blockfit.analyses.suggestions import Suggestion, suggestions
from blockfit.errors import InputError
from blockfit.network.triads import triad_census
from blockfit.plots.canvas import Figure
from blockfit.plots.goodness import comparisons
from blockfit.progress import Progress
from blockfit.schema import Common, Shown
from blockfit.simulation.goodness import Comparison, Goodness, Mixing, goodness_of_fit
from blockfit.simulation.shape import Family

_IMPUTED = "The data's counts are means over imputations of the unobserved pairs, and that part fits by construction."


class GofSpec(DrawingSpec):
    kind: Literal["gof"]
    fit_id: JobId
    n_simulations: Common[int] = Field(default=100, ge=2, le=100_000)
    statistics: list[Family] = Field(default=list(get_args(Family)), max_length=5)
    """What to compare besides the model's own statistics. The triad census is for directed networks."""


@runtime_checkable
class OwnGoodness(Protocol):
    """The spec of a fit to something other than a network has these methods."""

    def goodness_cost(self, n_draws: int, inputs: Inputs) -> Cost: ...

    def goodness(self, fit_id: str, n_draws: int, seed: int, inputs: Inputs, progress: Progress) -> Goodness: ...


class GofResult(Result):
    verdict: str
    """What fits badly, in plain words."""
    checked: Annotated[Which, Shown.NEVER] = "fit"
    """The spec's `model`."""
    reuse_note: str | None = None
    """Where this check uses the data twice, and so is easier to pass."""
    distances: dict[str, float] = Field(default_factory=dict)
    """By family, how far the draws' distribution is from the observed one, from 0 to 1."""
    joint_p_values: dict[str, float] = Field(default_factory=dict)
    """By family, the share of the draws that lie as far out as the data in all its counts together, by Mahalanobis'
    distance. Counts by degree or the like are first cumulated. It is never below 1 / (draws + 1)."""
    worst_networks: list[str] = Field(default_factory=list)
    """Of a fit to many networks, those that fit worst. The table `networks` ranks them all."""
    suggestions: list[Suggestion] = Field(default_factory=list)
    """Fits to try next, for the worst misfit first."""
    statistics: dict[str, list[Comparison]]
    """Counts by family: `model`, `model_standardized` (in standard deviations from the observed value), `degree` or
    `in_degree` and `out_degree`, `esp`, `dsp`, `geodesic`, `triad_census`. Values that no network has are left out.
    With two modes: `b1degree`, `b2degree`, `b1dsp` and `b2dsp`. With a `response`, also `counts`.
    For a behavior, such as `smoke`: `smoke~levels`, `smoke~changes` and, along ties, `smoke~differences`.
    For a fit to counts: `row_totals`, `group_totals`, `zeros` and `overdispersion`."""
    mixing: Mixing

    def __str__(self) -> str:
        tries = [f"Suggestion {number}: {each.reason}" for number, each in enumerate(self.suggestions, 1)]
        details = None if self.verdict in self.finding else self.verdict
        return "\n".join(filter(None, [details, self.reuse_note, *tries]))

    def _finding(self) -> str:
        subject = "This checks the block model behind the blocks, not the ERGM. " * (self.checked == "block_model")
        missed = re.findall(r"The model misses (.+?) \(\d+ of \d+ counts\)", self.verdict)
        return subject + (f"The model misses {joined(missed)}." if len(missed) > 1 else self.verdict)


def check(spec: GofSpec, inputs: Inputs) -> Cost:
    if isinstance(fitted := inputs.job(spec.fit_id).spec, OwnGoodness):
        if spec.scope != "full" or set(spec.statistics) != set(get_args(Family)):
            raise InputError("This fit is checked by its counts, not by networks. Leave out `scope` and `statistics`.")
        return fitted.goodness_cost(spec.n_simulations, inputs)
    model = spec.fitted_model(spec.fit_id, inputs)
    return spec.drawing_cost(model, model.network.n_edges, spec.n_simulations, bytes_kept_a_tie=0)


def run(spec: GofSpec, inputs: Inputs, progress: Progress) -> Outcome[GofResult]:
    fit, note = inputs.job(spec.fit_id), None
    if isinstance(fitted := fit.spec, OwnGoodness):
        found, warnings = fitted.goodness(spec.fit_id, spec.n_simulations, spec.seed, inputs, progress), []
    else:
        model = spec.fitted_model(spec.fit_id, inputs).without_loops()
        found = goodness_of_fit(model, spec.n_simulations, spec.statistics, spec, spec.seed, progress)
        warnings, note = model.warnings + found.warnings, model.reuse_note
        note = " ".join(filter(None, [note, _IMPUTED * bool(model.unobserved)])) or None
    result = GofResult(
        verdict=found.verdict,
        checked=spec.model,
        reuse_note=note,
        distances=found.distances,
        worst_networks=[] if found.networks is None else found.networks["network"].head(5).to_list(),
        joint_p_values=found.joint_p_values,
        suggestions=suggestions(fit, found, inputs) if spec.model == "fit" else [],
        statistics=found.statistics,
        mixing=found.mixing,
        warnings=warnings,
    )
    tables = {"simulated": found.simulated, "comparisons": found.comparisons}
    return Outcome(result, tables if found.networks is None else tables | {"networks": found.networks})


def plots(job: FinishedJob) -> Plots:
    """`gof` has a panel for each family, and each also stands alone."""
    assert isinstance(job.result, GofResult)
    families = {name: rows for name, rows in job.result.statistics.items() if name != "model"}

    def of(*names: str) -> Callable[[Inputs], Figure]:
        return lambda _: comparisons({name: families[name] for name in names})

    return {"gof": of(*families)} | {name: of(name) for name in families}


GOF = Analysis(
    kind="gof",
    summary="Compare the observed network with networks drawn from a fit.",
    spec=GofSpec,
    result=GofResult,
    check=check,
    run=run,
    examples=[{"kind": "gof", "fit_id": "example-hergm", "n_simulations": 20}],
    role="diagnostic",
    plots=plots,
    warm_up=lambda: triad_census(3, np.array([[0, 1]], np.int32), Progress()),
)
