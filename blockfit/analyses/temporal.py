"""What the kinds that model change have in common."""

from abc import abstractmethod

from blockfit.analyses.base import Inputs, NetworkId, Plots, Result, Spec
from blockfit.analyses.sources import Wanted
from blockfit.dynamic.forecast import Dynamics, TemporalModel
from blockfit.dynamic.holdout import Holdout, check_scorable, score_last_wave
from blockfit.dynamic.panel import Panel, PanelOptions, build_panel
from blockfit.errors import InputError
from blockfit.network.gaps import refuse_gaps
from blockfit.plots.waves import holdout_scores
from blockfit.progress import Progress
from blockfit.schema import Common
from blockfit.simulation.models import NetworkModel


class TemporalSpec(PanelOptions, Spec):
    network_id: NetworkId
    holdout: Common[bool] = False
    """Fit without the last wave, and score the forecast of it beside the baseline "nothing changes"."""

    def panel(self, inputs: Inputs) -> Panel:
        """The waves that are fitted."""
        panel = build_panel(inputs.network(self.network_id), self)
        for network in panel.waves:
            self.checked(network)
        if self.holdout:
            refuse_gaps(panel.waves[-1], "`holdout`")
            check_scorable(panel)
            panel = panel.without_last()
        if not any(wave.n_edges for wave in panel.waves):
            raise InputError("No wave has a tie, so there is nothing to estimate. Check `waves` or `windows`.")
        for wave in range(len(panel) - 1):
            if panel.staying(wave).sum() < 2:
                labels = " and ".join(panel.labels[wave : wave + 2])
                raise InputError(f"No two nodes are in both of the waves {labels}. Check `joins` and `leaves`.")
        return panel

    def scored(self, dynamics: Dynamics, inputs: Inputs, progress: Progress) -> Holdout | None:
        if not self.holdout:
            return None
        return score_last_wave(dynamics, build_panel(inputs.network(self.network_id), self), self.seed, progress)

    @abstractmethod
    def dynamics(self, fit_id: str, inputs: Inputs) -> Dynamics:
        """The model of this spec's stored fit."""

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        if wanted.scope != "full" or wanted.model != "fit" or wanted.effects != "fitted":
            raise InputError(
                "A model of change is drawn whole, for its own nodes. Leave out `scope`, `model` and `effects`."
            )
        return TemporalModel.of(self.dynamics(wanted.fit_id, inputs), wanted.steps)


class TemporalResult(Result):
    waves: list[str]
    """The waves that were fitted, in order."""
    holdout: Holdout | None = None

    def of_holdout(self) -> str:
        if not (held := self.holdout):
            return ""
        scores = f"{held.model.auc:.2f}, against {held.no_change.auc:.2f} for no change"
        return f" The forecast of the wave '{held.wave}' has an AUC of {scores}."

    def holdout_plots(self) -> Plots:
        holdout = self.holdout
        return {"holdout": lambda _: holdout_scores(holdout)} if holdout else {}
