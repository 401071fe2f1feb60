"""The kind `waves`: how much a network changes."""

from typing import Literal

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, NetworkId, Outcome, Plots, Result, Spec
from blockfit.analyses.findings import counted
from blockfit.dynamic.panel import PanelOptions, build_panel, ties_by_window
from blockfit.dynamic.summary import Wave, summarise
from blockfit.network.network import GAPS
from blockfit.plots.waves import turnover
from blockfit.progress import Progress

_MOST_BUILT = 10_000_000  # ties in all windows; cutting more is the job's own work


class WavesSpec(PanelOptions, Spec):
    kind: Literal["waves"]
    network_id: NetworkId
    allows = GAPS


class WavesResult(Result):
    waves: list[Wave]

    def _finding(self) -> str:
        ties, jaccards = [wave.n_edges for wave in self.waves], [wave.jaccard for wave in self.waves]
        known = [each for each in jaccards if each is not None]
        kept = (
            f" Of the ties in either of two successive waves, {sum(known) / len(known):.0%} are in both."
            if known
            else ""
        )
        return f"Over {counted(len(ties), 'wave')}, the ties go from {ties[0]:,} to {ties[-1]:,}.{kept}"


def check(spec: WavesSpec, inputs: Inputs) -> Cost:
    network = inputs.network(spec.network_id)
    ties = ties_by_window(network, spec.windows).tolist() if spec.windows else []
    if sum(ties) < _MOST_BUILT:
        ties = [wave.n_edges for wave in build_panel(network, spec).waves]
    assert network.records is not None
    size, one_wave = sum(ties) + len(ties) * network.n_nodes, len(network.records) + network.n_nodes
    return Cost(10 * size + 150 * one_wave, 1e-7 * size + 5e-7 * one_wave)


def run(spec: WavesSpec, inputs: Inputs, progress: Progress) -> Outcome[WavesResult]:
    panel = build_panel(inputs.network(spec.network_id), spec)
    return Outcome(WavesResult(waves=summarise(panel), warnings=panel.warnings))


def plots(job: FinishedJob) -> Plots:
    result = job.result
    assert isinstance(result, WavesResult)
    return {"turnover": lambda _: turnover(result.waves)}


WAVES = Analysis(
    kind="waves",
    title="Change between waves",
    summary="Count the ties formed, kept and dissolved between waves, or between windows of time.",
    spec=WavesSpec,
    result=WavesResult,
    check=check,
    run=run,
    examples=[{"kind": "waves", "network_id": "example-panel"}],
    plots=plots,
)
