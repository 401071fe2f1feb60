"""The kind `modularity`: communities judged against the ties that a graph space would give."""

from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result
from blockfit.analyses.findings import counted, figure
from blockfit.analyses.fixed_degrees import SIMPLE, NetworkSpaceSpec
from blockfit.arrays import Ints
from blockfit.blocks.recovery.agreement import adjusted_rand
from blockfit.network.levels import levels_of
from blockfit.nulls.communities import Search, by_size, linked
from blockfit.nulls.expected import ClassTable, Expectation
from blockfit.nulls.sampling import Sampled, SwapMixing, chain_count
from blockfit.plots.nulls import community_overlap, expected_ties
from blockfit.progress import Meter, Progress
from blockfit.rng import derive_seed
from blockfit.schema import Common, OptionalAttribute, Schema
from blockfit.threads import parallel_map, thread_count


class ModularitySpec(NetworkSpaceSpec):
    kind: Literal["modularity"]
    n_samples: int = Field(default=200, ge=2, le=1_000_000)
    """The samples from which the expected ties are estimated."""
    partition: Common[OptionalAttribute] = None
    """An attribute whose partition is to be scored. Without one, modularity is maximised."""
    restarts: int = Field(default=4, ge=1, le=1000)
    """The searches for each kind of modularity, of which the best is kept."""


class Score(Schema):
    """One partition under both kinds of modularity."""

    n_communities: Common[int]
    generic_modularity: Common[float]
    """Against the ties expected in the space."""
    monte_carlo_error: float
    """Of the generic modularity: a rough one, from the spread between chains."""
    standard_modularity: Common[float]
    """Against k_i k_j / 2m; if directed, against out_i in_j / m."""


class StandardCommunities(Score):
    """The communities that maximise standard modularity."""

    adjusted_rand: float
    """Their agreement with the generic ones, over the nodes that have ties: 1 if equal, near 0 if unrelated."""
    adjusted_rand_between_restarts: float | None
    """A yardstick: that of the two best searches for standard modularity with each other. Null for one restart."""


class ModularityResult(Result):
    communities: Score
    """The given partition, or the best found for generic modularity."""
    standard: StandardCommunities | None
    """Null if a partition was given."""
    mixing: SwapMixing

    def _finding(self) -> str:
        found, standard = self.communities, self.standard
        score = f"{figure(found.generic_modularity)} in this space ({figure(found.standard_modularity)} as standard)"
        alike = ""
        if standard:
            alike = f" They agree with the standard search's by an adjusted Rand index of {standard.adjusted_rand:.2f}."
        return f"The {counted(found.n_communities, 'community', 'communities')} have a modularity of {score}.{alike}"


def check(spec: ModularitySpec, inputs: Inputs) -> Cost:
    network, _ = spec.complete_network(inputs, [] if spec.partition is None else [spec.partition])
    graph, _ = spec.graph(network, spec.space)
    cost, size = spec.sampling_cost(graph.n_nodes, graph.n_ties, spec.space), graph.n_nodes + graph.n_ties
    cells = np.prod([len(np.unique(ends)) for ends in graph.degrees])
    searches = 0 if spec.partition else 2 * spec.restarts + 2
    search_memory = min(searches, thread_count()) * (60 * graph.n_ties + 400 * graph.n_nodes)
    memory = max(cost.memory_bytes, 100 * size + search_memory) + 8 * cells * (chain_count(spec.n_samples) + 12)
    return Cost(float(memory + 4 * searches * graph.n_nodes), cost.seconds + 5e-7 * searches * size, cost.draws)


def run(spec: ModularitySpec, inputs: Inputs, progress: Progress) -> Outcome[ModularityResult]:
    network, warnings = spec.complete_network(inputs, [] if spec.partition is None else [spec.partition])
    graph, notes = spec.graph(network, spec.space)
    table = ClassTable(graph)
    sampled = spec.sample(graph, spec.space, table.count, progress)
    generic = table.sampled(np.sum([part["ties"] for part in sampled.parts], axis=0), spec.n_samples)
    if spec.partition is None:
        labels, usual, runner_up = _maximise(spec, generic, progress)
        tied = np.add(*graph.degrees) > 0
        standard = StandardCommunities(
            **_score(usual, generic, sampled, progress).model_dump(),
            adjusted_rand=adjusted_rand(labels[tied], usual[tied]),
            adjusted_rand_between_restarts=None if runner_up is None else adjusted_rand(usual[tied], runner_up[tied]),
        )
        names, columns = pl.int_range(1, labels.max() + 2, eager=True), {"standard_community": usual + 1}
    else:
        given = levels_of(network.attribute(spec.partition))
        labels, names, standard, columns = given.codes, pl.Series(given.labels), None, {}
    progress.check()
    tables = {
        "communities": pl.DataFrame({"node": network.ids, "community": names.gather(labels), **columns}),
        "community_ties": _community_ties(labels, names, generic),
        "expected_ties": _expected_ties(generic),
    }
    result = ModularityResult(
        communities=_score(labels, generic, sampled, progress),
        standard=standard,
        mixing=sampled.mixing,
        warnings=warnings + notes + sampled.warnings,
    )
    return Outcome(result, tables)


def _maximise(spec: ModularitySpec, generic: Expectation, progress: Progress) -> tuple[Ints, Ints, Ints | None]:
    """The best partitions for generic and for standard modularity, and the runner-up among the latter's restarts."""
    meter = Meter(progress, "searching for communities", 2 * spec.restarts)
    meter.advance(0)
    links = linked(generic.table.graph, progress)
    searches = [Search(links, expectation, progress) for expectation in (generic, generic.table.standard())]

    def restart(number: int) -> dict[str, Ints]:
        meter.advance()
        return {"labels": searches[number % 2].climb(derive_seed(spec.seed, "restart", number // 2))}

    found = [part["labels"] for part in progress.share("restarts", 2 * spec.restarts, restart)]
    own, usual = (search.ranked(found[kind::2]) for kind, search in enumerate(searches))
    # Each kind also climbs from the other's best, so that neither partition is ahead by the luck of the search.
    starts = usual[0], own[0]
    candidates = [own[0], usual[0], *parallel_map(lambda kind: searches[kind].climb(spec.seed, starts[kind]), (0, 1))]
    best = [by_size(search.ranked(candidates)[0]) for search in searches]
    return best[0], best[1], usual[1] if spec.restarts > 1 else None


def _score(labels: Ints, generic: Expectation, sampled: Sampled, progress: Progress) -> Score:
    progress.check()
    table = generic.table
    by_chain = [
        table.sampled(part["ties"], size).shares_within(labels).sum()
        for part, size in zip(sampled.parts, sampled.sizes, strict=True)
    ]
    return Score(
        n_communities=int(labels.max()) + 1,
        generic_modularity=generic.modularity(labels),
        monte_carlo_error=float(np.std(by_chain, ddof=1) / np.sqrt(len(by_chain))),
        standard_modularity=table.standard().modularity(labels),
    )


def _community_ties(labels: Ints, names: pl.Series, generic: Expectation) -> pl.DataFrame:
    graph = generic.table.graph
    sources, targets = labels.take(graph.ties).T
    columns = {
        "community": names,
        "nodes": np.bincount(labels),
        "ties": np.bincount(sources[sources == targets], minlength=len(names)),
        "expected": generic.shares_within(labels) * graph.n_ties,
        "standard_expected": generic.table.standard().shares_within(labels) * graph.n_ties,
    }
    return pl.DataFrame(columns)


def _expected_ties(generic: Expectation) -> pl.DataFrame:
    table = generic.table
    columns = {
        "source_degree": table.out.degrees.repeat(len(table.into.degrees)),
        "target_degree": np.tile(table.into.degrees, len(table.out.degrees)),
        "pairs": table.pairs.ravel(),
        "expected": generic.rates.ravel(),
        "standard_expected": table.standard().rates.ravel(),
    }
    return pl.DataFrame(columns).filter(pl.col("standard_expected") > 0)


def plots(job: FinishedJob) -> Plots:
    spec = job.spec
    assert isinstance(spec, ModularitySpec)
    drawn: Plots = {"expected_ties": lambda _: expected_ties(job.tables["expected_ties"], spec.space, spec.n_samples)}
    if spec.partition is None:
        drawn["overlap"] = lambda _: community_overlap(job.tables["communities"], spec.space)
    return drawn


MODULARITY = Analysis(
    kind="modularity",
    summary="Score or find communities against the ties that the degrees would give in a graph space.",
    spec=ModularitySpec,
    result=ModularityResult,
    check=check,
    run=run,
    examples=[{"kind": "modularity", "network_id": "example", "space": SIMPLE, "n_samples": 20, "restarts": 1}],
    plots=plots,
)
