"""From a stored fit to a model that networks can be drawn from and ties predicted by."""

from typing import Literal, NamedTuple, Protocol, runtime_checkable

from blockfit.analyses.base import Cost, Inputs, Spec
from blockfit.dynamic.panel import PanelOptions
from blockfit.ergms.sampler.draws import TIES_A_CHAIN, ChainOptions
from blockfit.errors import InputError
from blockfit.simulation.ergms import WhichEffects
from blockfit.simulation.models import NetworkModel, Scope
from blockfit.threads import thread_count

Which = Literal["fit", "block_model"]


class Wanted(NamedTuple):
    """Which of a fit's models, and which of its ties."""

    fit_id: str
    scope: Scope = "full"
    model: Which = "fit"
    steps: int = 1  # for a model of change: the wave so many after the last; 0 is the observed waves
    effects: WhichEffects = "fitted"


@runtime_checkable
class ModelSource(Protocol):
    """The spec of a fit has this method, and `simulate`, `gof` and `predict` then work for its kind."""

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        """Rebuild the model from the stored fit. It is called at submission too, so it compiles nothing."""


def stored_model(wanted: Wanted, inputs: Inputs) -> NetworkModel:
    spec = inputs.job(wanted.fit_id).spec
    if not isinstance(spec, ModelSource):
        raise InputError(f"The job '{spec.name}' is of kind '{spec.kind}', which fits no model. Name a fit.")
    if wanted.steps > 1 and not isinstance(spec, PanelOptions):
        raise InputError(f"`steps` is for a model of change, and the fit '{spec.name}' is of kind '{spec.kind}'.")
    return spec.network_model(wanted, inputs)


class DrawingSpec(ChainOptions, Spec):
    """The fields of every kind that draws networks."""

    scope: Scope = "full"
    """`within` leaves out the ties between blocks."""
    model: Which = "fit"
    """`block_model` draws from the stochastic block model behind a fit's blocks, not from its ERGM."""
    effects: WhichEffects = "fitted"
    """Of a fit with node effects: those of these nodes, given their ties; or `new` ones from the same distribution."""

    def fitted_model(self, fit_id: str, inputs: Inputs, steps: int = 0) -> NetworkModel:
        return stored_model(Wanted(fit_id, self.scope, self.model, steps, self.effects), inputs)

    def drawing_cost(self, model: NetworkModel, n_ties: float, n_draws: int, bytes_kept_a_tie: float) -> Cost:
        size = n_ties + model.network.n_nodes
        held = min(n_draws * n_ties, max(TIES_A_CHAIN, n_ties) * thread_count())
        memory = (
            (100 + 80 * thread_count()) * size + 8 * held + n_draws * (bytes_kept_a_tie * n_ties + 8 * len(model.names))
        )
        moves = n_draws * (self.spacing or 0) + 4 * (self.burn_in or 0)
        return Cost(
            memory + model.memory_bytes, 1e-6 * size * (n_draws + 15) + 5e-8 * moves * (model.blocks.max() + 1), n_draws
        )
