"""The kind `waves`: how much a network changes."""

from typing import Literal

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, NetworkId, Outcome, Plots, Result, Spec
from blockfit.dynamic.panel import PanelOptions, build_panel
from blockfit.dynamic.summary import Wave, summarise
from blockfit.plots.waves import turnover
from blockfit.progress import Progress


class WavesSpec(PanelOptions, Spec):
    kind: Literal["waves"]
    network_id: NetworkId


class WavesResult(Result):
    waves: list[Wave]


def check(spec: WavesSpec, inputs: Inputs) -> Cost:
    size = sum(wave.n_edges + wave.n_nodes for wave in build_panel(inputs.network(spec.network_id), spec).waves)
    return Cost(100 * size, 5e-7 * size)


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
