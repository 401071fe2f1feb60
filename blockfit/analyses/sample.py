"""The kind `sample`: what a survey design would see of a network."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, NetworkId, Outcome, Result, StaticSpec
from blockfit.analyses.findings import figure
from blockfit.arrays import Ints
from blockfit.errors import InputError
from blockfit.network.gaps import unobserved_pairs
from blockfit.network.network import Network
from blockfit.network.pairs import pair_count
from blockfit.network.sampling import UNSAMPLED, as_egocentric, as_reported, snowball
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed
from blockfit.schema import Common
from blockfit.threads import parallel_map

_NOT_IGNORABLE = (
    "Under the design 'ties', a pair is likelier to be observed if it is tied. No fit allows for that, so expect "
    "estimates from these samples to be biased."
)


class SampleSpec(StaticSpec):
    kind: Literal["sample"]
    network_id: NetworkId
    design: Common[Literal["nodes", "snowball", "induced", "ties", "egocentric"]] = "nodes"
    """`nodes`: random nodes report all their ties, as in a star sample or with non-response. `snowball`: so do those
    that they name. `induced`: random nodes report the ties among them. `ties`: so do the ends of random ties.
    `egocentric`: random nodes describe their alters, who stay anonymous."""
    size: float = Field(gt=0)
    """How many nodes are drawn, or ties under that design. Below 1, it is their share."""
    n_waves: int = Field(default=1, ge=1, le=100)
    """For `snowball`: the waves after the seeds."""
    most_followed: int | None = Field(default=None, ge=1, lt=2**31)
    """For `snowball`: follow at most so many of each respondent's ties, as link tracing does."""
    n_simulations: Common[int] = Field(default=1, ge=1, le=10_000)
    mark_unobserved: bool = True
    """False makes each sample a network whose unobserved pairs are absent, to show what that does to a fit."""

    def count(self, network: Network) -> int:
        what, total = ("ties", network.n_edges) if self.design == "ties" else ("nodes", network.n_nodes)
        count = round(self.size * total) if self.size < 1 else self.size
        if not 1 <= count <= total or count % 1:
            raise InputError(f"`size` must be a whole number from 1 to the {total:,} {what}, or a share of them.")
        return int(count)

    def waves(self, network: Network, simulation: int) -> Ints:
        random, count = np.random.default_rng(derive_seed(self.seed, simulation)), self.count(network)
        if self.design == "ties":
            seeds = network.ties[random.choice(network.n_edges, count, replace=False)].ravel()
        else:
            seeds = random.choice(network.n_nodes, count, replace=False)
        return snowball(network, seeds, self.n_waves * (self.design == "snowball"), self.most_followed, random)

    def seen(self, network: Network, waves: Ints) -> Network:
        if self.design == "egocentric":
            return as_egocentric(network, np.flatnonzero(waves != UNSAMPLED))
        return as_reported(network, waves != UNSAMPLED, among_respondents=self.design in ("induced", "ties"))


class SampleResult(Result):
    n_simulations: int
    mean_respondents: float
    mean_ties: float
    """That a sample shows. Each one's figures are in the table `samples`."""
    mean_observed_share: float | None
    """Of the pairs; null where alters are anonymous."""

    def _finding(self) -> str:
        seen = "" if self.mean_observed_share is None else f", and observes {self.mean_observed_share:.0%} of the pairs"
        respondents = figure(self.mean_respondents)
        return f"On average a sample has {respondents} respondents and {figure(self.mean_ties)} ties{seen}."


def check(spec: SampleSpec, inputs: Inputs) -> Cost:
    network = spec.network(inputs)
    spec.count(network)
    network.simplification_warnings()
    if spec.design != "snowball" and (spec.n_waves > 1 or spec.most_followed):
        raise InputError("`n_waves` and `most_followed` are for the design 'snowball'.")
    if spec.design == "egocentric" and (network.directed or not spec.mark_unobserved):
        raise InputError("The design 'egocentric' is for undirected networks, and has no pairs to mark.")
    size = network.n_nodes + network.n_edges
    if spec.design == "egocentric":  # the two-paths from the egos
        size += int(spec.count(network) * (np.bincount(network.ties.ravel()) ** 2.0).sum() / network.n_nodes)
    return Cost(200 * size + 50 * network.n_nodes * spec.n_simulations, 3e-7 * size * spec.n_simulations)


def run(spec: SampleSpec, inputs: Inputs, progress: Progress) -> Outcome[SampleResult]:
    network, meter = spec.network(inputs), Meter(progress, "sampling", spec.n_simulations)

    def one(simulation: int) -> tuple[pl.DataFrame, tuple[int, int, int, float | None]]:
        meter.advance()
        waves = spec.waves(network, simulation)
        seen, asked = spec.seen(network, waves), np.flatnonzero(waves != UNSAMPLED)
        missed = (
            pairs.count() / pair_count(network.n_nodes, network.directed) if (pairs := unobserved_pairs(seen)) else 0
        )
        respondents = pl.DataFrame({"simulation": simulation, "node": network.ids.gather(asked), "wave": waves[asked]})
        return respondents, (simulation, len(asked), seen.n_edges, None if spec.design == "egocentric" else 1 - missed)

    respondents, rows = zip(*parallel_map(one, range(1, spec.n_simulations + 1)), strict=True)
    columns = {"simulation": pl.Int64, "respondents": pl.Int64, "ties": pl.Int64, "observed_share": pl.Float64}
    samples = pl.DataFrame(rows, columns, orient="row")
    means = samples.drop("simulation").mean().select(pl.all().name.prefix("mean_")).row(0, named=True)
    warnings = network.simplification_warnings() + [_NOT_IGNORABLE] * (spec.design == "ties")
    result = SampleResult(n_simulations=spec.n_simulations, **means, warnings=warnings)
    return Outcome(result, {"samples": samples, "respondents": pl.concat(respondents)})


def drawn_network(job: FinishedJob, simulation: int, inputs: Inputs) -> Network:
    """With the attribute `responded`, unless the sample is egocentric."""
    spec = job.spec
    assert isinstance(spec, SampleSpec)
    if not 1 <= simulation <= spec.n_simulations:
        raise InputError(f"Choose a sample from 1 to {spec.n_simulations}.")
    network = spec.network(inputs)
    responded = network.ids.is_in(job.tables["respondents"].filter(simulation=simulation)["node"].implode())
    seen = spec.seen(network, np.where(responded.to_numpy(), 0, UNSAMPLED))
    if spec.design == "egocentric":
        return seen
    attributes = seen.attributes | {"responded": responded.alias("responded")}
    return replace(seen, attributes=attributes, unobserved=seen.unobserved if spec.mark_unobserved else None)


SAMPLE = Analysis(
    kind="sample",
    title="Sample of a network",
    summary="Draw what a survey would see of a network: random nodes or ties, a snowball, or egos.",
    spec=SampleSpec,
    result=SampleResult,
    check=check,
    run=run,
    examples=[
        {"kind": "sample", "network_id": "example", "design": "egocentric", "size": 100},
        {"kind": "sample", "network_id": "example", "design": "snowball", "size": 10, "n_waves": 2},
        {"kind": "sample", "network_id": "example", "size": 0.7, "n_simulations": 3},
    ],
    drawn_network=drawn_network,
)
