"""The kind `saom`: an actor-oriented model."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots
from blockfit.analyses.findings import joined, of_coefficients
from blockfit.analyses.fitting import covariance_table
from blockfit.analyses.temporal import TemporalResult, TemporalSpec
from blockfit.dynamic.forecast import Dynamics
from blockfit.dynamic.saom.model import ActorOptions, Saom
from blockfit.dynamic.saom.moments import Moments
from blockfit.dynamic.saom.preferences import influence_table, selection_table
from blockfit.dynamic.saom.score_tests import MOST_DIFFERENCES, Difference, ScoreTest, tests_of_constancy, tests_of_held
from blockfit.dynamic.summary import jaccard
from blockfit.ergms.summary import tidy
from blockfit.inference.coefficients import Coefficient, coefficient_table, wald
from blockfit.network.network import GAPS
from blockfit.plots import estimates
from blockfit.plots.canvas import Figure, label
from blockfit.plots.waves import preferences
from blockfit.progress import Progress
from blockfit.threads import one_blas_thread

_LEAST_JACCARD = 0.2
_PREFERENCES = {"selection": selection_table, "influence": influence_table}


class SaomSpec(ActorOptions, TemporalSpec):
    kind: Literal["saom"]
    n_simulations: int = Field(default=1500, ge=1000, le=1_000_000)
    """The runs at the estimate that check it and give its standard errors."""
    allows = GAPS

    def dynamics(self, fit_id: str, inputs: Inputs) -> Dynamics:
        result = inputs.job(fit_id).result
        assert isinstance(result, SaomResult)
        point = np.array([coefficient.estimate for coefficient in result.coefficients])
        model = Saom(self.panel(inputs), self, point)
        np.log(point, out=point, where=model.parameters.is_basic_rate)
        return model


class SaomResult(TemporalResult):
    coefficients: list[Coefficient]
    """The network's rates and effects, and then each behavior's, whose names begin as in `smoke~`."""
    score_tests: list[ScoreTest] = Field(default_factory=list)
    """Of each effect in `test()`, and of all together."""
    time_tests: list[ScoreTest] = Field(default_factory=list)
    """Whether each effect, and whether all, are the same in every period. The table `differences` shows where not."""
    network_tests: list[ScoreTest] = Field(default_factory=list)
    """Likewise for several networks."""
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
        tests = [(f"Score test of {test.term}", test) for test in self.score_tests]
        tests += [("Same effects in all periods", test) for test in self.time_tests[-1:]]
        tests += [("Same effects in all networks", test) for test in self.network_tests[-1:]]
        convergence = f"Largest convergence t-ratio {worst:.3f}, overall ratio {self.overall_ratio:.3f}"
        return "\n".join([coefficient_table(self.coefficients), convergence, *(f"{of}: {test}" for of, test in tests)])

    @property
    def effects(self) -> dict[str, list[Coefficient]]:
        """By behavior, after those on ties. Each variable's rates come before its effects."""
        parts: dict[str, list[Coefficient]] = {}
        owner = ""
        for row in self.coefficients:
            if row.z is not None:
                parts.setdefault(owner, []).append(row)
            else:
                owner = row.term.rpartition("~rate.")[0]
        return parts

    def _finding(self) -> str:
        said = [
            of_coefficients(rows, f"Steps in {owner} are" if owner else "Ties are")
            for owner, rows in self.effects.items()
        ]
        asked = [test.term for test in self.score_tests if test.z is not None and abs(test.z) > 1.96]
        return " ".join(said + [f"Score tests ask for {joined(asked)}."] * bool(asked)) + self.of_holdout()


def check(spec: SaomSpec, inputs: Inputs) -> Cost:
    model = Saom(spec.panel(inputs), spec)
    sizes, n_parameters = np.array([len(cohort.nodes) for cohort in model.actors.cohorts]), len(model.parameters)
    rates = np.exp(model.parameters.spread(np.where(model.parameters.is_basic_rate, model.point, -np.inf))[:, 0])
    mean_degree = max(wave.n_edges for wave in model.panel.waves) / model.panel.n_nodes
    n_runs = max(spec.n_simulations, 70 * n_parameters)
    memory = 2e3 * sizes.sum() * (1 + mean_degree / 5) + 1e4 * sizes.max() + 8 * (sizes.clip(0, 2048) ** 2).sum()
    memory += 50 * n_runs * (n_parameters + min(len(sizes), 64) * len(model.columns))
    return Cost(float(memory), float(2.5 * n_runs * (rates + 1) @ sizes * model.step_seconds()), spec.n_simulations)


def run(spec: SaomSpec, inputs: Inputs, progress: Progress) -> Outcome[SaomResult]:
    with one_blas_thread():
        return _fitted(spec, inputs, progress)


def _fitted(spec: SaomSpec, inputs: Inputs, progress: Progress) -> Outcome[SaomResult]:
    model = Saom(spec.panel(inputs), spec)
    found, parameters = model.fit(spec.n_simulations, spec.seed, progress), model.parameters
    names, is_rate = parameters.names, parameters.is_basic_rate
    rows = zip(names, found.point.tolist(), np.sqrt(np.diag(found.covariance)).tolist(), strict=True)
    coefficients = [_rate(*row) if is_rate[number] else wald(*row) for number, row in enumerate(rows)]
    slopes = np.exp(found.point * is_rate)
    for coefficient, error in zip(coefficients, (slopes * found.monte_carlo_errors).tolist(), strict=True):
        coefficient.monte_carlo_error = error
    (time_tests, network_tests), differences, untested = _constancy(model, found)
    result = SaomResult(
        coefficients=coefficients,
        score_tests=tests_of_held(model.columns, parameters, found.by_cohort),
        time_tests=time_tests,
        network_tests=network_tests,
        targets=dict(zip(names, map(tidy, parameters.totals(model.targets).tolist()), strict=True)),
        t_ratios=dict(zip(names, found.t_ratios.tolist(), strict=True)),
        overall_ratio=found.overall_ratio,
        iterations=found.iterations,
        n_simulations=found.n_runs,
        waves=model.panel.labels,
        holdout=spec.scored(model, inputs, progress),
        warnings=model.panel.warnings + model.actors.warnings + model.observations.warnings + _abrupt(model) + untested,
    )
    tables = {
        name: table(model.actors, parameters, found.point, found.covariance) for name, table in _PREFERENCES.items()
    }
    tables |= {"covariance": covariance_table(coefficients, found.covariance * np.outer(slopes, slopes))}
    tables |= {"differences": differences}
    return Outcome(result, {name: table for name, table in tables.items() if len(table)})


def _constancy(model: Saom, found: Moments) -> tuple[list[list[ScoreTest]], pl.DataFrame, list[str]]:
    """The tests between periods and between networks, their rows for the table, and warnings."""
    cohorts, labels = model.actors.cohorts, model.actors.networks.labels
    splits = {
        "periods": [f"period {cohort.wave + 1}" for cohort in cohorts],
        "networks": [f"network {labels[cohort.network]}" for cohort in cohorts],
    }
    tests, rows, warnings = [], list[Difference](), []
    for name, parts in splits.items():
        joint, each = tests_of_constancy(model.columns, model.parameters, found.by_cohort, parts)
        tests.append(joint)
        rows += each
        if len(set(parts)) > 1 and not joint:
            warnings.append(f"No test compares the {name}: those times the effects are over {MOST_DIFFERENCES:,}.")
    schema = dict.fromkeys(("term", "within"), pl.String) | dict.fromkeys(
        ("one_step_estimate", "z", "p_value"), pl.Float64
    )
    return tests, pl.DataFrame([{name: getattr(row, name) for name in schema} for row in rows], schema), warnings


def _abrupt(model: Saom) -> list[str]:
    overlaps = [jaccard(*model.seen(wave, model.start(wave), model.end(wave))) for wave in range(len(model.panel) - 1)]
    return [
        f"Wave {wave} keeps little of the last (Jaccard {overlap:.2f}); the model assumes gradual change."
        for wave, overlap in zip(model.panel.labels[1:], overlaps, strict=True)
        if overlap is not None and overlap < _LEAST_JACCARD
    ]


def _rate(name: str, logarithm: float, error: float) -> Coefficient:
    """Its interval is that of its logarithm."""
    rate, low, high = np.exp(logarithm + np.array([0, -1.96, 1.96]) * min(error, 100)).tolist()
    note = "A rate cannot be 0, so it has no test."
    return Coefficient(term=name, estimate=rate, std_error=rate * error, ci_low=low, ci_high=high, note=note)


def plots(job: FinishedJob) -> Plots:
    result = job.result
    assert isinstance(result, SaomResult)
    parts = {f"Effects on {label(owner or 'ties')}": rows for owner, rows in result.effects.items()}

    def of(topic: str) -> Callable[[Inputs], Figure]:
        return lambda _: preferences(job.tables[topic], topic)

    drawn = {topic: of(topic) for topic in _PREFERENCES if topic in job.tables}
    return {"coefficients": lambda _: estimates.coefficients(parts)} | drawn | result.holdout_plots()


SAOM = Analysis(
    kind="saom",
    title="Actor-oriented model",
    summary="Fit a stochastic actor-oriented model to the waves of a network, and to behaviors that change with it.",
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
