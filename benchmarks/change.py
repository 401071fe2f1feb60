"""The rows of `make bench` for networks over time."""

import statistics

import numpy as np
import polars as pl

from benchmarks.peers import figures
from benchmarks.running import SHARED, Data, ergmx, serving

S50 = Data(SHARED / "data" / "s50", directed=True)
TERGM = "Form(~edges + mutual + gwesp(0.5, fixed=TRUE)) + Persist(~edges + mutual)"
SAOM = 'density + recip + transTrip + cycle3 + simX("smoke")'
STATED_RSIENA_SECONDS = 7.0
COEVOLUTION = {
    "formula": 'density + recip + transTrip + cycle3 + altX("alcohol") + egoX("alcohol") + simX("alcohol")',
    "behaviors": {"alcohol": "linear + quad + avSim"},
}
STATED_COEVOLUTION_SECONDS = 16


def s50(scratch):
    """Medians over five seeds, or three for the peer. Both sides of the tergm include the log-likelihood."""
    with serving(S50) as ours:
        tergm, saom = (
            statistics.median(
                ours.run(kind, network_id=ours.network_id, formula=formula, seed=seed).seconds for seed in range(5)
            )
            for kind, formula in (("tergm", TERGM), ("saom", SAOM))
        )
    theirs = statistics.median(ergmx("tergm", S50, TERGM, seed=seed).seconds for seed in range(3))
    yield "temporal ERGM with gwesp, s50", f"{tergm:.3g} s", f"ergmx {theirs:.3g} s", f"{theirs / tergm:.1f}x"
    stated = f"RSiena {STATED_RSIENA_SECONDS} s (stated)"
    yield "actor-oriented model, s50", f"{saom:.3g} s", stated, f"{STATED_RSIENA_SECONDS / saom:.1f}x"


def changing(folder, n_nodes, n_waves, block_size=100):
    """Directed waves of about 4 ties a node, most inside blocks. Each wave keeps 70% and returns some of the last,
    and half the nodes draw their behavior anew."""
    random, folder = np.random.default_rng(1), folder / f"changing-{n_nodes}"

    def fresh(count):
        sources = random.integers(n_nodes, size=count)
        near = sources // block_size * block_size + random.integers(block_size, size=count)
        return np.column_stack(
            [sources, np.where(random.random(count) < 0.85, near, random.integers(n_nodes, size=count))]
        )

    waves = [fresh(4 * n_nodes)]
    for _ in range(n_waves - 1):
        chance = random.random((2, len(waves[-1])))
        waves.append(np.vstack([waves[-1][chance[0] < 0.7], waves[-1][chance[1] < 0.1, ::-1], fresh(4 * n_nodes // 5)]))
    tables = [
        pl.DataFrame(ties + 1, ["source", "target"]).with_columns(wave=wave) for wave, ties in enumerate(waves, 1)
    ]
    folder.mkdir(exist_ok=True)
    pl.concat(tables).filter(pl.col("source") != pl.col("target")).unique(maintain_order=True).write_csv(
        folder / "edges.csv"
    )
    nodes, levels = (
        {"id": np.arange(n_nodes) + 1, "team": np.arange(n_nodes) // block_size},
        random.binomial(4, 0.5, n_nodes),
    )
    for wave in range(1, n_waves + 1):
        nodes[f"alcohol_{wave}"] = 1 + levels
        levels = np.where(random.random(n_nodes) < 0.5, levels, random.binomial(4, 0.5, n_nodes))
    pl.DataFrame(nodes).write_csv(folder / "nodes.csv")
    return Data(folder, directed=True)


def influence(scratch):
    """The median over five seeds on s50, and the same model on forty times the actors."""
    with serving(S50) as ours:
        runs = [ours.run("saom", network_id=ours.network_id, seed=seed, **COEVOLUTION) for seed in range(5)]
    small, stated = statistics.median(run.seconds for run in runs), STATED_COEVOLUTION_SECONDS
    yield "selection and influence, s50", f"{small:.3g} s", f"RSiena {stated} s (stated)", f"{stated / small:.1f}x"
    with serving(changing(scratch, 2000, 3)) as ours:
        run = ours.watched("saom", network_id=ours.network_id, **COEVOLUTION)
    yield "the same, 2,000 actors, 3 waves", figures(run), "s50, above", f"{run.seconds / small:.0f} times as long"


def large(scratch):
    with serving(changing(scratch, 100_000, 3)) as ours:
        run = ours.watched("tergm", network_id=ours.network_id, formula=TERGM, n_blocks=1000, method="mple")
    yield (
        "temporal ERGM by pseudolikelihood, 1,000 recovered blocks, 100,000 nodes, 3 waves",
        figures(run),
        "not run",
        "",
    )
    with serving(changing(scratch, 1000, 2)) as ours:
        run = ours.watched("saom", network_id=ours.network_id, formula='density + recip + transTrip + sameX("team")')
    yield "actor-oriented model, 1,000 nodes, 2 waves", figures(run), "not run", ""


ROWS = {"change-s50": s50, "change-influence": influence, "change-large": large}
