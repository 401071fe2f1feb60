"""The kind `ergm`: a network as one block."""

from typing import Literal

import numpy as np

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result
from blockfit.analyses.figures import fit_plots
from blockfit.analyses.fitting import check_has_ties, fitting_cost, parameters_table, stored_parameters
from blockfit.analyses.formulas import FormulaSpec
from blockfit.analyses.sources import Wanted
from blockfit.ergms.estimation import check_fit, fit_local
from blockfit.ergms.fit import Fit, Method
from blockfit.ergms.local import localize
from blockfit.ergms.model import build_model
from blockfit.ergms.options import FitOptions
from blockfit.errors import InputError
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.schema import Common
from blockfit.simulation.models import LocalErgm, NetworkModel


class ErgmSpec(FitOptions, FormulaSpec):
    kind: Literal["ergm"]
    method: Common[Method] = "mle"
    """Monte Carlo maximum likelihood, pseudolikelihood, contrastive divergence, or exact maximum likelihood."""

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        if wanted.model == "block_model":
            raise InputError(f"The job '{wanted.fit_id}' is of kind 'ergm'. Name a fit that has blocks, such as hergm.")
        local, within = localize(self.model(inputs)), stored_parameters(inputs.job(wanted.fit_id), "within")
        network, blocks = local.model.network, local.membership.codes
        return LocalErgm(network, blocks, "full", local, within, None, np.empty(0), fitted=True)


class ErgmResult(Fit, Result):
    pass


def check(spec: ErgmSpec, inputs: Inputs) -> Cost:
    model = spec.model(inputs)
    check_has_ties(model)
    check_fit(localize(model), spec)
    return fitting_cost(model, spec, [model.network.n_nodes], len(model.statistics), model.network.n_edges)


def run(spec: ErgmSpec, inputs: Inputs, progress: Progress) -> Outcome[ErgmResult]:
    model = spec.model(inputs)
    fitted = fit_local(localize(model), spec, spec.seed, progress, "in the network")
    result = ErgmResult(**dict(fitted.summary), warnings=model.warnings + fitted.warnings)
    return Outcome(result, fitted.tables | {"parameters": parameters_table(within=fitted)})


def plots(job: FinishedJob) -> Plots:
    assert isinstance(job.result, ErgmResult)
    return fit_plots(job, {"Coefficients": job.result})


def warm_up() -> None:
    """Fit a ring that is large enough to have its pairs counted by pattern, and its errors taken from its ties."""
    nodes = np.arange(4500)
    ends = np.r_[nodes, nodes[::2]], np.r_[np.roll(nodes, 1), nodes[1::2]]
    ring = localize(build_model(Network.from_ties(len(nodes), *ends, directed=True), "edges + mutual"))
    fit_local(ring, FitOptions(method="mple"), 1, Progress(), "")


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
