"""The rows of `make bench` for null models with fixed degrees."""

import itertools
import json
import os
import subprocess
import sys

import numpy as np
import polars as pl

from benchmarks.peers import figures
from benchmarks.running import SHARED, Data, serving
from blockfit.nulls.spaces import Space
from tests.harness.service import ROOT

FACEBOOK = Data(SHARED / "data" / "facebook_pages")
SIMPLE = Space(loops=False, multi_edges=False, labels="vertex")
INSTALL = {
    "NetworKit": "pip install networkit",
    "Curveball": "pip install networkit",
    "igraph": "pip install igraph",
    "graph-tool": "install graph-tool-base from conda-forge, and set GRAPH_TOOL_PYTHON to its python",
}


def peer(name, ties_file):
    """The peer's figures, or None if it is not installed."""
    python = os.environ.get("GRAPH_TOOL_PYTHON", sys.executable) if name == "graph-tool" else sys.executable
    command = [python, "-m", "benchmarks.swap_peers", name, ties_file]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def null_test(ours, space=SIMPLE, run=None, **spec):
    spec |= {"space": space.model_dump(), "statistics": ["degree_assortativity"]}
    timed = (run or ours.run)("null_test", network_id=ours.network_id, **spec)
    return timed, timed.outcome[1]["tests"][0]["mixing"]


def beside(what, ours, peers, rate_text):
    theirs = [f"{name} {rate_text(rate)}" if rate else f"{name}: {INSTALL[name]}" for name, rate in peers.items()]
    best = max(filter(None, peers.values()), default=None)
    return what, rate_text(ours), "; ".join(theirs), f"{ours / best:.1f}x" if best else ""


def swaps(scratch):
    """Curveball is charged for its rounds alone. Blockfit's time also holds its trial run and the statistics."""
    ties = pl.read_csv(FACEBOOK.folder / "edges.csv").to_numpy()
    np.save(ties_file := scratch / "ties.npy", np.unique(ties, return_inverse=True)[1].reshape(ties.shape))
    with serving(FACEBOOK, threads=1) as ours:
        raw, _ = null_test(ours, n_samples=2, spacing=50 * len(ties), burn_in=0, repeats=3)
        spaced, _ = null_test(ours, n_samples=500)
    rates = {name: (peer(name, ties_file) or {}).get("rate") for name in ("NetworKit", "igraph", "graph-tool")}
    what = "facebook_pages, one core"
    yield beside(
        f"edge swaps, {what}", 100 * len(ties) / raw.seconds, rates, lambda rate: f"{rate / 1e6:.1f} million/s"
    )
    rate = None
    if looks := peer("Curveball", ties_file):
        share, error = independent_share(np.array(looks["series"]))
        rate, what = looks["rate"] * share, f"{what} (Curveball's within {error:.0%})"
    effective = spaced.outcome[1]["tests"][0]["statistics"][0]["effective_sample_size"]
    yield beside(f"independent samples, {what}", effective / spaced.seconds, {"Curveball": rate}, "{:.1f}/s".format)


def independent_share(series):
    """The share of a chain's looks that count as independent, and its relative standard error.

    It supposes that the correlation at one lag decays geometrically. That is far steadier than summing all lags, and
    any slower part that it misses would count against the peer.
    """
    correlation = np.corrcoef(series[1:], series[:-1])[0, 1]
    return (1 - correlation) / (1 + correlation), 2 / np.sqrt(len(series) * (1 - correlation**2))


def described(run, mixing):
    spacing = f"{mixing['spacing']:,} swaps apart" if mixing["spacing"] else "by stub matching"
    return f"{figures(run)}, {spacing}"


def spaces(scratch):
    for data, name in ((FACEBOOK, "facebook_pages"), (Data(SHARED / "data" / "eu_core", True), "eu_core (directed)")):
        with serving(data) as ours:
            for loops, multi_edges, labels in itertools.product((False, True), (False, True), ("stub", "vertex")):
                space = Space(loops=loops, multi_edges=multi_edges, labels=labels)
                timed = null_test(ours, space, n_samples=50, simplify=True)
                yield f"50 samples of {space}, {name}", described(*timed), "not run", ""


def components(scratch):
    with serving(FACEBOOK) as ours:
        timed = null_test(ours, n_samples=19, keep_components=True)
    yield "19 connected samples, facebook_pages", described(*timed), "not run", ""
    with serving(Data(SHARED / "data" / "geometers")) as ours:
        timed = null_test(ours, n_samples=19, keep_components=True, simplify=True)
    yield "19 samples with as many components, geometers", described(*timed), "not run", ""


def million(scratch):
    with serving(Data.planted(1_000_000, scratch)) as ours:
        timed = null_test(ours, run=ours.watched, n_samples=19)
    yield "null test, planted 1,000,000, 19 samples", described(*timed), "not run", ""


ROWS = {"swaps": swaps, "spaces": spaces, "components": components, "swaps-1000000": million}
