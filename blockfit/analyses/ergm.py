"""The kind `ergm`: a network as one block."""

from typing import Literal

import numpy as np

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result
from blockfit.analyses.figures import fit_plots
from blockfit.analyses.fitting import check_has_ties, fit_tables, fitting_cost, misfit_warnings, stored_parameters
from blockfit.analyses.formulas import FittingSpec
from blockfit.analyses.sources import Wanted
from blockfit.ergms.effects.structure import Structure
from blockfit.ergms.estimation import check_fit, fit_as_written
from blockfit.ergms.estimation.mixed import check_effects, fit_with_effects
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.fit import Fit, Method
from blockfit.ergms.local import localize
from blockfit.ergms.model import build_model
from blockfit.ergms.options import FitOptions
from blockfit.errors import InputError
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.schema import Common
from blockfit.simulation.ergms import LocalErgm, MixedErgm, Part
from blockfit.simulation.models import NetworkModel


class ErgmSpec(FittingSpec):
    kind: Literal["ergm"]
    method: Common[Method] = "mle"
    """Monte Carlo maximum likelihood, pseudolikelihood, contrastive divergence, or exact maximum likelihood."""

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        if wanted.model == "block_model":
            raise InputError(f"The job '{wanted.fit_id}' is of kind 'ergm'. Name a fit that has blocks, such as hergm.")
        fit = inputs.job(wanted.fit_id)
        assert isinstance(fit.result, ErgmResult)
        local = localize(self.model(inputs)).tapered(fit.result.spread)
        plain = LocalErgm(
            local.model.network, local.membership.codes, "full", [Part(local, stored_parameters(fit, "within"))]
        )
        if not fit.result.effects:
            return plain
        return MixedErgm.stored(
            plain, Structure.of(local.directed, plain.blocks, has_between=False), fit.tables, wanted.effects
        )


class ErgmResult(Fit, Result):
    pass


def check(spec: ErgmSpec, inputs: Inputs) -> Cost:
    model = spec.model(inputs)
    check_has_ties(model)
    check_fit(localize(model), spec)
    check_effects(len(model.statistics) * bool(spec.node_effects))
    return fitting_cost(model, spec, [model.network.n_nodes], len(model.statistics), model.network.n_edges)


def run(spec: ErgmSpec, inputs: Inputs, progress: Progress) -> Outcome[ErgmResult]:
    model = spec.model(inputs)
    local = localize(model).tapered(spec.spread)
    problem = Estimation(local, spec, spec.seed, progress, "in the network")
    if spec.node_effects:
        structure = Structure.of(local.directed, local.membership.codes, has_between=False)
        fitted = fit_with_effects([problem], structure, model.network.ids, local.membership.labels)
    else:
        fitted = fit_as_written(problem)
    warnings = misfit_warnings(fitted.summary) + model.warnings + fitted.warnings
    return Outcome(ErgmResult(**dict(fitted.summary), warnings=warnings), fit_tables(fitted))


def plots(job: FinishedJob) -> Plots:
    assert isinstance(job.result, ErgmResult)
    return fit_plots(job, {"Coefficients": job.result})


def warm_up() -> None:
    """Fit a ring that is large enough to have its pairs counted by pattern, and its errors taken from its ties."""
    nodes = np.arange(4500)
    ends = np.r_[nodes, nodes[::2]], np.r_[np.roll(nodes, 1), nodes[1::2]]
    ring = localize(build_model(Network.from_ties(len(nodes), *ends, directed=True), "edges + mutual"))
    fit_as_written(Estimation(ring, FitOptions(method="mple"), 1, Progress(), ""))


ERGM = Analysis(
    kind="ergm",
    title="ERGM",
    summary="Fit an exponential-family random graph model to a whole network.",
    spec=ErgmSpec,
    result=ErgmResult,
    check=check,
    run=run,
    examples=[
        {"kind": "ergm", "network_id": "example", "formula": 'edges + nodematch("classroom") + absdiff("age")'},
        {
            "kind": "ergm",
            "network_id": "example",
            "formula": 'edges + nodematch("classroom") + nodematch("gender") + gwesp(0.25, fixed=TRUE)',
            "monte_carlo_tolerance": 0.2,
            "log_likelihood": False,
        },
    ],
    role="fit",
    plots=plots,
    warm_up=warm_up,
)
