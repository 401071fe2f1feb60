"""The kind `saom`: an actor-oriented model."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots
from blockfit.analyses.fitting import covariance_table
from blockfit.analyses.temporal import TemporalResult, TemporalSpec
from blockfit.dynamic.forecast import Dynamics
from blockfit.dynamic.saom.model import Saom
from blockfit.dynamic.summary import summarise
from blockfit.ergms.summary import tidy
from blockfit.inference.coefficients import Coefficient, coefficient_table, wald
from blockfit.plots import estimates
from blockfit.progress import Progress
from blockfit.schema import Names

_LEAST_JACCARD = 0.2


class SaomSpec(TemporalSpec):
    kind: Literal["saom"]
    formula: Annotated[str, Names.EFFECTS] = Field(examples=['density + recip + transTrip + simX("smoke")'])
    """Effects under RSiena's names: density, recip, transTrip, cycle3, transTies, gwespFF, inPop, outAct, outPop; and,
    of an attribute, egoX, altX, egoXaltX, sameX, simX."""
    n_simulations: int = Field(default=1500, ge=1000, le=1_000_000)
    """The runs at the estimate that check it and give its standard errors."""

    def dynamics(self, fit_id: str, inputs: Inputs) -> Dynamics:
        result = inputs.job(fit_id).result
        assert isinstance(result, SaomResult)
        parameters = np.array([coefficient.estimate for coefficient in result.coefficients])
        parameters[: len(result.waves) - 1] = np.log(parameters[: len(result.waves) - 1])
        return Saom(self.panel(inputs), self.formula, parameters)


class SaomResult(TemporalResult):
    coefficients: list[Coefficient]
    targets: dict[str, float]
    """The observed statistics that the estimate reproduces."""
    t_ratios: dict[str, float]
    """For convergence: each statistic's mean less its target, in standard deviations. All are within 0.1 of 0."""
    overall_ratio: float
    """The largest t-ratio of any combination of statistics. It is below 0.25."""
    iterations: int
    n_simulations: int
    """All runs, in all iterations."""

    def __str__(self) -> str:
        worst = max(map(abs, self.t_ratios.values()))
        convergence = f"Largest convergence t-ratio {worst:.3f}, overall ratio {self.overall_ratio:.3f}"
        return f"{coefficient_table(self.coefficients)}\n{convergence}"


def check(spec: SaomSpec, inputs: Inputs) -> Cost:
    model = Saom(spec.panel(inputs), spec.formula)
    n_nodes, n_periods = model.panel.n_nodes, len(model.panel) - 1
    steps = np.exp(model.parameters[:n_periods]).sum() * n_nodes
    mean_degree = max(wave.n_edges for wave in model.panel.waves) / n_nodes
    tables = 8 * min(n_nodes, 2048) ** 2 * n_periods
    memory = 1e4 * n_nodes + tables + 50 * spec.n_simulations * n_periods * len(model.names) + 2e3 * steps
    return Cost(memory, 2.2 * spec.n_simulations * steps * (2e-7 + 3e-8 * mean_degree**2), spec.n_simulations)


def run(spec: SaomSpec, inputs: Inputs, progress: Progress) -> Outcome[SaomResult]:
    panel = spec.panel(inputs)
    model = Saom(panel, spec.formula)
    found, names = model.fit(spec.n_simulations, spec.seed, progress), model.parameter_names
    rows = zip(names, found.parameters.tolist(), np.sqrt(np.diag(found.covariance)).tolist(), strict=True)
    coefficients = [_rate(*row) if number < len(panel) - 1 else wald(*row) for number, row in enumerate(rows)]
    abrupt = [
        f"Wave {wave.wave} keeps little of the last (Jaccard {wave.jaccard:.2f}); the model assumes gradual change."
        for wave in summarise(panel)
        if wave.jaccard is not None and wave.jaccard < _LEAST_JACCARD
    ]
    result = SaomResult(
        coefficients=coefficients,
        targets=dict(zip(names, map(tidy, model.targets().tolist()), strict=True)),
        t_ratios=dict(zip(names, found.t_ratios.tolist(), strict=True)),
        overall_ratio=found.overall_ratio,
        iterations=found.iterations,
        n_simulations=found.n_runs,
        waves=panel.labels,
        holdout=spec.scored(model, inputs, progress),
        warnings=panel.warnings + abrupt,
    )
    slopes = np.where(np.arange(len(names)) < len(panel) - 1, np.exp(found.parameters), 1)
    return Outcome(result, {"covariance": covariance_table(coefficients, found.covariance * np.outer(slopes, slopes))})


def _rate(name: str, logarithm: float, error: float) -> Coefficient:
    """Its interval is that of its logarithm."""
    rate, low, high = np.exp(logarithm + np.array([0, -1.96, 1.96]) * min(error, 100)).tolist()
    note = "A rate cannot be 0, so it has no test."
    return Coefficient(term=name, estimate=rate, std_error=rate * error, ci_low=low, ci_high=high, note=note)


def plots(job: FinishedJob) -> Plots:
    result = job.result
    assert isinstance(result, SaomResult)
    effects = result.coefficients[len(result.waves) - 1 :]
    return {"coefficients": lambda _: estimates.coefficients({"Effects": effects})} | result.holdout_plots()


SAOM = Analysis(
    kind="saom",
    title="Actor-oriented model",
    summary="Fit a stochastic actor-oriented model to the waves of a directed network.",
    spec=SaomSpec,
    result=SaomResult,
    check=check,
    run=run,
    examples=[
        {
            "kind": "saom",
            "network_id": "example-panel",
            "formula": 'density + recip + sameX("classroom")',
            "waves": [1, 2],
        }
    ],
    role="fit",
    plots=plots,
)
