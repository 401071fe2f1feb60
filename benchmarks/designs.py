"""Unobserved ties, constraints and many networks, without the log-likelihood."""

import json
import statistics

import numpy as np
import polars as pl

from benchmarks.likelihood import PLANTED
from benchmarks.peers import figures
from benchmarks.running import SHARED, Blockfit, Data, serving, serving_nothing

STATED = {
    "dixon_unanswered": 21,
    "mesa_sampled": 2.4,
    "kapferer_gaps": 7.4,
    "faux_mesa ~degrees": 6.7,
    "households": 53,
}


def references(scratch):
    """Medians over three seeds, beside the fastest peer's stated time."""
    cases = [
        case for name in ("designs", "many") for case in json.loads((SHARED / f"reference/{name}.json").read_text())
    ]
    with serving_nothing() as service:
        for case in cases:
            if stated := STATED.get(name := f"{case['network']} {case['spec'].get('constraints', '')}".strip()):
                ours = Blockfit(service, Data(SHARED / "data" / case["network"]))
                spec = case["spec"] | {
                    "network_id": service.client.upload(SHARED / "data" / case["network"], **case["form"])["id"]
                }
                seconds = statistics.median(
                    ours.run("ergm", seed=seed, log_likelihood=False, **spec).seconds for seed in (1, 2, 3)
                )
                yield name, f"{seconds:.2g} s", f"{stated} s (stated)", f"{stated / seconds:.1f}x"


def with_silent_fifth(data, folder):
    nodes, edges = (pl.read_csv(data.folder / f"{name}.csv") for name in ("nodes", "edges"))
    nodes = nodes.with_columns(responded=np.random.default_rng(0).random(len(nodes)) > 0.2)
    respondents = nodes.filter("responded")["id"].implode()
    folder.mkdir()
    nodes.write_csv(folder / "nodes.csv")
    edges.filter(pl.any_horizontal(pl.col("source", "target").is_in(respondents))).write_csv(folder / "edges.csv")
    return folder


def silent(scratch):
    """The peer is the same fit to the complete network."""
    data, spec = Data.planted(100_000, scratch, 500), {"formula": PLANTED, "n_blocks": 500}
    with serving(data) as ours:
        partial = ours.client.upload(with_silent_fifth(data, scratch / "silent"), respondents="responded")["id"]
        seen, whole = (ours.watched("hergm", network_id=each, **spec) for each in (partial, ours.network_id))
    yield (
        "hergm, planted 100,000, a fifth silent",
        figures(seen),
        figures(whole),
        f"{whole.seconds / seen.seconds:.2f}x",
    )


ROWS = {"designs": references, "silent": silent}
