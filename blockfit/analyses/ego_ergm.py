"""The kind `ego_ergm`: an ERGM of a population, from a survey of egos whose alters are anonymous."""

from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.analyses import ergm, sample
from blockfit.analyses.base import Analysis, Cost, Inputs, OptionalJobId, OptionalNetworkId, Outcome, Spec
from blockfit.analyses.ergm import ErgmResult
from blockfit.analyses.fitting import check_has_ties, fit_tables, fitting_cost, stored_parameters, with_imputed_ties
from blockfit.analyses.sources import Wanted
from blockfit.arrays import Ints
from blockfit.ergms.egocentric import EgoSample
from blockfit.ergms.estimation import fit_as_written
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.local import localize
from blockfit.ergms.model import build_model, nodes_of
from blockfit.ergms.options import FitOptions
from blockfit.errors import InputError
from blockfit.network.egos import egos_of
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.schema import Common, OptionalAttribute
from blockfit.simulation.ergms import LocalErgm, Part
from blockfit.simulation.models import NetworkModel


class EgoErgmSpec(Spec):
    kind: Literal["ego_ergm"]
    network_id: Common[OptionalNetworkId] = None
    """A survey that was uploaded as `egocentric`. Give this or `sample_id`."""
    sample_id: OptionalJobId = None
    """A job of kind `sample` with the design `egocentric`, whose first sample is fitted."""
    formula: str = Field(examples=['edges + nodematch("gender") + degree(1)'])
    """With `edges`, and any terms on attributes, degrees and ties' shared partners."""
    weights: Common[OptionalAttribute] = None
    """The egos' sampling weights, in any unit."""
    population_size: Common[int | None] = Field(default=None, ge=2, le=10**11)
    """Without it, `edges` is per head: for a population of N, take log(N) off."""
    strata: OptionalAttribute = None
    """The strata from which the egos were drawn."""
    clusters: OptionalAttribute = None
    """The primary sampling units, such as households or villages."""
    missing: Literal["refuse", "never_match", "level"] = "refuse"
    """What to do with egos and alters that lack an attribute of the model."""
    monte_carlo_tolerance: float = Field(default=0.05, ge=0.005, le=0.5)
    """As for `ergm`, in errors of the stand-in population."""

    @property
    def options(self) -> FitOptions:
        return FitOptions(method="mle", monte_carlo_tolerance=self.monte_carlo_tolerance, log_likelihood=False)

    def sample(self, inputs: Inputs) -> EgoSample:
        survey = self._survey(inputs)
        is_ego = egos_of(survey) == np.arange(survey.n_nodes)
        egos, model = nodes_of(survey.keep_nodes(is_ego)), build_model(survey, self.formula, self.missing)
        check_has_ties(model)
        weights = egos.numbers(self.weights) if self.weights else np.ones(is_ego.sum())
        if (weights <= 0).any():
            raise InputError(f"The weights in '{self.weights}' must be above 0. Remove the egos that have none.")

        def codes(name: str | None, otherwise: Ints) -> Ints:
            return egos.levels([name]).codes if name else otherwise

        each = np.arange(len(weights))
        return EgoSample(model, weights, codes(self.strata, 0 * each), codes(self.clusters, each), self.population_size)

    def _survey(self, inputs: Inputs) -> Network:
        if self.network_id and not self.sample_id:
            return inputs.network(self.network_id)
        if (
            self.sample_id
            and not self.network_id
            and isinstance((job := inputs.job(self.sample_id)).spec, sample.SampleSpec)
        ):
            return sample.drawn_network(job, 1, inputs)
        raise InputError("Give either the `network_id` of an egocentric survey, or the `sample_id` of a `sample` job.")

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        """Of the stand-in population."""
        if wanted.model == "block_model":
            raise InputError(f"The job '{wanted.fit_id}' has no blocks. Name a fit that has, such as hergm.")
        fit, egos = inputs.job(wanted.fit_id), self.sample(inputs)
        assert isinstance(fit.result, ErgmResult)
        model = egos.population(fit.tables["targets"]["target"].to_numpy())
        local = with_imputed_ties(localize(model), fit).tapered(fit.result.spread)
        parts = [Part(local, stored_parameters(fit, "within"))]
        return LocalErgm(model.network, local.membership.codes, "full", parts, known={"degree": egos.degree_counts()})


def check(spec: EgoErgmSpec, inputs: Inputs) -> Cost:
    egos = spec.sample(inputs)
    model, survey = egos.population(np.zeros(len(egos.survey.statistics))), egos.survey.network
    ties = egos.n_stand_ins * survey.n_nodes // len(egos.weights) // 2
    cost = fitting_cost(model, spec.options, [egos.n_stand_ins], len(model.statistics), ties)
    return Cost(cost.memory_bytes + 200 * survey.n_nodes, cost.seconds)


def run(spec: EgoErgmSpec, inputs: Inputs, progress: Progress) -> Outcome[ErgmResult]:
    egos = spec.sample(inputs)
    contributions = egos.contributions()
    targets = egos.n_stand_ins * egos.shares @ contributions
    local = localize(egos.population(targets))
    fitted = fit_as_written(Estimation(local, spec.options, spec.seed, progress, "in the population"))
    fitted = egos.with_survey_errors(fitted, contributions)
    per_head = ["`edges` is per head: for a population of N, take log(N) off."] * (spec.population_size is None)
    result = ErgmResult(**dict(fitted.summary), warnings=egos.survey.warnings + per_head + fitted.warnings)
    table = pl.DataFrame({"term": local.names, "per_ego": targets / egos.n_stand_ins, "target": targets})
    return Outcome(result, fit_tables(fitted) | {"targets": table})


EGO_ERGM = Analysis(
    kind="ego_ergm",
    title="ERGM from an egocentric survey",
    summary="Fit an ERGM of a population to a survey of egos whose alters are anonymous.",
    spec=EgoErgmSpec,
    result=ErgmResult,
    check=check,
    run=run,
    examples=[{"kind": "ego_ergm", "sample_id": "example-sample", "formula": 'edges + nodematch("gender")'}],
    role="fit",
    plots=ergm.plots,
)
