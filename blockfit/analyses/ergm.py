"""The kind `ergm`: a network as one block."""

from dataclasses import replace
from itertools import compress
from typing import Literal

import numpy as np

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result
from blockfit.analyses.figures import fit_plots
from blockfit.analyses.findings import of_coefficients
from blockfit.analyses.fitting import (
    check_has_ties,
    design_warnings,
    fit_tables,
    fitting_cost,
    in_order,
    misfit_warnings,
    stored_parameters,
    with_imputed_ties,
)
from blockfit.analyses.formulas import FittingSpec
from blockfit.analyses.sources import Wanted
from blockfit.ergms.constraints import constrained
from blockfit.ergms.effects.structure import Structure
from blockfit.ergms.estimation import check_fit, check_method, fit_as_written
from blockfit.ergms.estimation.mixed import check_effects, fit_with_effects
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.fit import Fit, Method
from blockfit.ergms.local import LocalModel, localize
from blockfit.ergms.model import Model, as_networks, build_model
from blockfit.ergms.options import FitOptions
from blockfit.errors import InputError
from blockfit.network.network import Network
from blockfit.network.pair_sets import NO_PAIRS
from blockfit.progress import Progress
from blockfit.schema import Common, OptionalAttribute
from blockfit.simulation.ergms import LocalErgm, MixedErgm, Part
from blockfit.simulation.models import NetworkModel


class ErgmSpec(FittingSpec):
    kind: Literal["ergm"]
    method: Common[Method] = "mle"
    """Monte Carlo maximum likelihood, pseudolikelihood, contrastive divergence, or exact maximum likelihood."""
    networks: OptionalAttribute = None
    """An attribute, each of whose values is a network of its own: a classroom, say. They share the coefficients, but
    for those in `N()`. Tiny ones get exact likelihoods."""
    network_effects: bool = False
    """Give each of the `networks` a random intercept, and integrate it out. `node_effects` does so too."""
    target_stats: list[float] | dict[str, float] | None = None
    """Fit to these values in place of the network's ties: in the statistics' order, without offsets; or by name."""

    def model(self, inputs: Inputs, blocks: str | None = None) -> Model:
        if self.target_stats is not None:
            return self._aimed(inputs, self.target_stats)
        model = super().model(inputs, self.networks)
        return model if self.networks is None else as_networks(model, self.networks)

    def structure(self, local: LocalModel) -> Structure:
        structure = Structure.of(local.directed, local.membership.codes, has_between=False)
        return replace(structure, of_nodes=bool(self.node_effects))

    def _aimed(self, inputs: Inputs, targets: list[float] | dict[str, float]) -> Model:
        if self.networks or self.node_effects or self.method not in ("mle", "exact"):
            raise InputError("`target_stats` needs method 'mle' or 'exact', and neither `networks` nor `node_effects`.")
        nodes = self.network(inputs).with_ties(NO_PAIRS)
        model = constrained(
            build_model(nodes, self.formula, self.missing).with_offsets(self.offset_coefficients), self.constraints
        )
        if model.space.keeps_ties:
            raise InputError("A fit to `target_stats` has no ties whose degrees or number `constraints` could fix.")
        names = list(compress(model.statistics.names, ~model.offsets))
        return model.with_targets(in_order("target_stats", targets, names))

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        if wanted.model == "block_model":
            raise InputError(f"The job '{wanted.fit_id}' is of kind 'ergm'. Name a fit that has blocks, such as hergm.")
        fit = inputs.job(wanted.fit_id)
        assert isinstance(fit.result, ErgmResult)
        local = with_imputed_ties(localize(self.model(inputs)), fit).tapered(fit.result.spread)
        plain = LocalErgm(
            local.model.network,
            local.membership.codes,
            "within" if self.networks else "full",
            [Part(local, stored_parameters(fit, "within"))],
        )
        if not fit.result.effects:
            return plain
        return MixedErgm.stored(plain, self.structure(local), fit.tables, wanted.effects)


class ErgmResult(Fit, Result):
    def _finding(self) -> str:
        return of_coefficients(self.coefficients)


def check(spec: ErgmSpec, inputs: Inputs) -> Cost:
    model = spec.model(inputs)
    check_has_ties(model)
    check_method(model, spec)
    check_fit(local := localize(model), spec)
    check_effects(len(model.statistics) * bool(spec.node_effects or spec.network_effects))
    if spec.network_effects and (
        len(local.blocks) < 2 or spec.method != "mle" or model.space.keeps_ties or model.space.reference
    ):
        raise InputError("`network_effects` needs several `networks`, method 'mle', and binary ties in any number.")
    ties = model.network.n_edges if model.targets is None else int(min(np.abs(model.targets).max(), local.pairs.sum()))
    return fitting_cost(model, spec, [len(block.nodes) for block in local.blocks] or [1], len(model.statistics), ties)


def run(spec: ErgmSpec, inputs: Inputs, progress: Progress) -> Outcome[ErgmResult]:
    model = spec.model(inputs)
    local = localize(model).tapered(spec.spread)
    problem = Estimation(local, spec, spec.seed, progress, "in the network")
    if spec.node_effects or spec.network_effects:
        fitted = fit_with_effects([problem], spec.structure(local), model.network.ids, local.membership.labels)
    else:
        fitted = fit_as_written(problem)
    warnings = misfit_warnings(fitted.summary) + model.warnings + design_warnings(model) + fitted.warnings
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
        {
            "kind": "ergm",
            "network_id": "example-panel",
            "wave": "union",
            "formula": "sum + nonzero + mutual",
            "response": "weight",
            "reference": "Binomial(3)",
        },
    ],
    role="fit",
    plots=plots,
    warm_up=warm_up,
)
