"""From a stored fit to a model that networks can be drawn from."""

from typing import Literal

import numpy as np

from blockfit.analyses.base import Cost, Inputs, Spec
from blockfit.analyses.cluster import ClusterSpec
from blockfit.analyses.ergm import ErgmSpec
from blockfit.analyses.fitting import stored_parameters
from blockfit.analyses.hergm import HergmSpec, membership_of
from blockfit.blocks.between import between_model
from blockfit.blocks.recovery.library import match_covariates
from blockfit.ergm.local import localize
from blockfit.ergm.sampler.draws import TIES_A_CHAIN, ChainOptions
from blockfit.errors import InputError
from blockfit.simulation.models import FittedBlockModel, LocalErgm, NetworkModel, Scope
from blockfit.threads import thread_count


class DrawingSpec(ChainOptions, Spec):
    """The fields of every kind that draws networks."""

    scope: Scope = "full"
    """`within` leaves out the ties between blocks."""
    model: Literal["fit", "block_model"] = "fit"
    """`block_model` draws from the stochastic block model behind a fit's blocks, not from its ERGM."""

    def fitted_model(self, fit_id: str, inputs: Inputs) -> NetworkModel:
        fit = inputs.job(fit_id)
        match fit.spec:
            case ErgmSpec() as spec if self.model == "fit":
                local = localize(spec.model(inputs))
                within = stored_parameters(fit, "within")
                return LocalErgm(
                    local.model.network, local.membership.codes, "full", local, within, None, np.empty(0), fitted=True
                )
            case HergmSpec() as spec:
                model = spec.model(inputs, spec.blocks)
                network, covariates = model.network, model.match_codes
            case ClusterSpec() as spec:
                network, covariates, _ = match_covariates(inputs.network(spec.network_id), spec.formula, spec.missing)
            case _:
                wanted = "hergm, ergm or cluster" if self.model == "fit" else "hergm or cluster, which have blocks"
                raise InputError(f"The job '{fit_id}' is of kind '{fit.spec.kind}'. Name a fit of kind {wanted}.")
        clustering = spec.stored_clustering(fit_id, network, covariates, inputs)
        if isinstance(spec, ClusterSpec) or self.model == "block_model":
            return FittedBlockModel(network, clustering.blocks, self.scope, clustering)
        membership = membership_of(clustering)
        between = between_model(model, membership, spec.block_terms) if self.scope == "full" else None
        coefficients = stored_parameters(fit, "within"), between, stored_parameters(fit, "between")
        local = localize(model, membership, spec.block_terms)
        return LocalErgm(network, clustering.blocks, self.scope, local, *coefficients, fitted=True)

    def drawing_cost(self, model: NetworkModel, n_ties: float, n_draws: int, bytes_kept_a_tie: float) -> Cost:
        size = n_ties + model.network.n_nodes
        held = min(n_draws * n_ties, max(TIES_A_CHAIN, n_ties) * thread_count())
        memory = (
            (100 + 80 * thread_count()) * size + 8 * held + n_draws * (bytes_kept_a_tie * n_ties + 8 * len(model.names))
        )
        moves = n_draws * (self.spacing or 0) + 4 * (self.burn_in or 0)
        return Cost(memory, 1e-6 * size * (n_draws + 15) + 5e-8 * moves * (model.blocks.max() + 1), n_draws)
