"""The rows of `make bench` for block recovery, block models and mixed membership.

The peers may live in environments of their own: PEERS_PYTHON names a Python that has graspologic and scikit-learn, and
GRAPH_TOOL_PYTHON one that has graph-tool.
"""

import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy import optimize, sparse

import blockfit
from benchmarks.peers import ari, figures
from benchmarks.running import SHARED, Data, Run, serving
from blockfit.mixed.held_out import HeldOut
from blockfit.mixed.pairs import draw_events
from blockfit.mixed.survey import aggregate
from tests.harness.service import ROOT

PEERS = {
    "graph_tool": ("graph-tool", "GRAPH_TOOL_PYTHON", "micromamba create -p DIR -c conda-forge graph-tool-base"),
    "graspologic": ("graspologic", "PEERS_PYTHON", "pip install graspologic"),
    "sklearn": ("scikit-learn", "PEERS_PYTHON", "pip install scikit-learn"),
}
SMALL = Data(SHARED / "data" / "flomarriage")  # for a service whose networks are generated later
KNOWN_GROUPS = {
    "football": ("group", False),
    "polblogs": ("group", False),
    "eu_core": ("group", False),
    "state_twitter": ("state", True),
}
SEEDS = range(1, 10)
SVINET = {"lfr_overlap": (5.4, "F1 0.946"), "planted": (11, "ARI 0.15")}


def beside(ours, peer, matrix, judge, scratch, **options):
    """The peer's cell and the ratio, or how to install the peer."""
    name, variable, command = PEERS[peer]
    python = os.environ.get(variable, sys.executable)
    lookup = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec('{peer}'))"
    if subprocess.run([python, "-c", lookup]).returncode:
        return f"{name} is not installed: run `{command}`, and set {variable} to that environment's Python", ""
    sparse.save_npz(file := scratch / "peer.npz", sparse.csr_matrix(matrix), compressed=False)
    request = json.dumps({"peer": peer, "file": str(file), **options}).encode()
    answer = subprocess.run(
        [python, "-Wignore", ROOT / "benchmarks" / "block_peers.py"], input=request, check=True, stdout=subprocess.PIPE
    )
    theirs = Run(**json.loads(answer.stdout.splitlines()[-1]))
    return f"{name}: {figures(theirs)}, {judge(np.array(theirs.outcome))}", f"{theirs.seconds / ours.seconds:.1f}x"


def beside_svinet(ours, data):
    seconds, quality = SVINET[data]
    return f"svinet: {seconds} s, {quality} (stated, not run)", f"{seconds / ours.seconds:.1f}x"


def adjacency(data):
    files = data.folder / "edges.csv", data.folder / "nodes.csv"
    return blockfit.read_network(*files, directed=data.directed).adjacency()


def by_ari(truth):
    """Judges one partition, or several by their median."""

    def judge(partitions):
        scores = [ari(blocks, truth) for blocks in np.atleast_2d(partitions)]
        return f"ARI {np.median(scores):.3f}" + f" ({min(scores):.3f} to {max(scores):.3f})" * (len(scores) > 1)

    return judge


def found_blocks(ours, run):
    return ours.table(run.outcome[0], "blocks")["block"].fill_null(0).to_numpy()


def planted_blocks(scratch):
    """Both sides choose the number of blocks."""
    data = Data.planted(5_000, scratch)
    truth, matrix = data.attribute("truth"), adjacency(data)
    with serving(data) as ours:
        for structure in ("assortative", "general"):
            run = ours.run("cluster", repeats=3, network_id=ours.network_id, n_blocks="auto", structure=structure)
            theirs = beside(run, "graph_tool", matrix, by_ari(truth), scratch, structure=structure)
            yield (
                f"{structure} blocks, planted 5,000",
                f"{figures(run)}, {by_ari(truth)(found_blocks(ours, run))}",
                *theirs,
            )
        run = ours.run("sbm", repeats=5, network_id=ours.network_id, blocks="truth")
        pairs = ours.table(run.outcome[0], "block_pairs")

    def agreement(theirs):
        at = tuple(pairs[end].cast(pl.Int64).to_numpy() - 1 for end in ("from", "to"))
        return f"largest difference {np.abs(theirs[at] - pairs['probability'].to_numpy()).max():.1g}"

    theirs = beside(run, "graspologic", matrix, agreement, scratch, blocks=truth.tolist())
    yield "SBM from known blocks, planted 5,000", figures(run), *theirs


def known_groups(scratch):
    """Both sides are given the true number of groups. Times are for all seeds together."""
    with serving(SMALL) as ours:
        for name, (attribute, directed) in KNOWN_GROUPS.items():
            data = Data(SHARED / "data" / name, directed)
            values, truth = np.unique_inverse(data.attribute(attribute))
            network_id = ours.client.upload(data.folder, directed=directed)["id"]
            for structure in ("assortative", "general"):
                spec = {"structure": structure, "n_blocks": len(values)}
                runs = [ours.run("cluster", network_id=network_id, seed=seed, **spec) for seed in SEEDS]
                together, judge = Run(sum(run.seconds for run in runs), None), by_ari(truth)
                yield (
                    f"{structure} blocks, {name}, median of {len(SEEDS)} seeds",
                    f"{figures(together)}, {judge([found_blocks(ours, run) for run in runs])}",
                    *beside(together, "graph_tool", adjacency(data), judge, scratch, n_seeds=len(SEEDS), **spec),
                )


def best_match_f1(*covers):
    """Each community's F1 with its best match in the other cover, averaged both ways."""
    first, second = (
        [set(part["node"].cast(pl.String)) for part in cover.partition_by("community")] for cover in covers
    )
    scores = np.array([[2 * len(a & b) / (len(a) + len(b)) for b in second] for a in first])
    return (scores.max(axis=0).mean() + scores.max(axis=1).mean()) / 2


def mixed_membership(scratch):
    folder, data = SHARED / "data" / "lfr_overlap", Data.planted(20_000, scratch)
    with serving(data) as ours:
        overlapping = ours.client.upload({"edges": ("edges.csv", (folder / "edges.csv").read_bytes())})["id"]
        run = ours.run("mmsb", repeats=3, network_id=overlapping, n_communities=28)
        members = ours.table(run.outcome[0], "memberships").filter(pl.col("weight") >= 0.1)
        f1 = best_match_f1(members, pl.read_csv(folder / "communities.csv"))
        yield "mixed membership, lfr_overlap", f"{figures(run)}, F1 {f1:.3f}", *beside_svinet(run, "lfr_overlap")
        run = ours.run("mmsb", network_id=ours.network_id, n_communities=100)
        quality = by_ari(data.attribute("truth"))(found_blocks(ours, run))
        yield "mixed membership, planted 20,000", f"{figures(run)}, {quality}", *beside_svinet(run, "planted")


def many_communities(scratch):
    data = Data.planted(1_000_000, scratch, n_blocks=1_000)
    with serving(data) as ours:
        run = ours.watched("mmsb", network_id=ours.network_id, n_communities=1_000)
        quality = by_ari(data.attribute("truth"))(found_blocks(ours, run))
    yield "mixed membership, planted 1,000,000, 1,000 communities", f"{figures(run)}, {quality}", "not run", ""


def citations(n_nodes, n_journals, n_communities, degree):
    """A directed network in which papers lean to their journals' communities, and 4% of the ties go anywhere.

    Its true B comes second.
    """
    random = np.random.default_rng(1)
    journal = random.integers(n_journals, size=n_nodes)
    weights = random.standard_gamma(random.dirichlet(np.full(n_communities, 0.1), n_journals)[journal] + 0.02) + 1e-12
    weights /= weights.sum(axis=1, keepdims=True)
    inside = draw_events(0.96 * degree * weights / weights.sum(axis=0), weights, random, blockfit.Progress())
    ties = np.hstack([inside, random.integers(n_nodes, size=(2, int(0.04 * degree * n_nodes)), dtype=np.int32)])
    network = blockfit.Network.from_ties(n_nodes, *ties, directed=True, journal=journal, truth=weights.argmax(axis=1))
    return network, np.diag(0.96 * degree / weights.sum(axis=0)) + 0.04 * degree / n_nodes


def matrix_score(result, blocks, truth, matrix):
    """The relative error of a fit's B, and how many entries its intervals cover. Block 0 is the unassigned."""
    shared = sparse.coo_array((np.ones(len(truth)), (truth, blocks)), (len(matrix), len(matrix) + 1)).toarray()
    order = optimize.linear_sum_assignment(-shared[:, 1:])[1]
    found, low, high = (np.array(result[f"block_matrix{end}"])[np.ix_(order, order)] for end in ("", "_low", "_high"))
    error, covered = np.linalg.norm(found - matrix) / np.linalg.norm(matrix), (low <= matrix) & (matrix <= high)
    return f"B off by {error:.3f}, {covered.mean():.0%} covered"


def upload(ours, network, scratch):
    """The network's id in the service."""
    edges = pl.DataFrame({"source": network.sources + 1, "target": network.targets + 1})
    nodes = pl.DataFrame({"id": np.arange(network.n_nodes) + 1, "journal": network.attribute("journal")})
    for name, table in (("edges", edges), ("nodes", nodes)):
        table.write_csv(scratch / f"{name}.csv")
    with (scratch / "edges.csv").open("rb") as ties, (scratch / "nodes.csv").open("rb") as papers:
        return ours.client.upload({"edges": ties, "nodes": papers}, directed=True)["id"]


def counts(n_nodes, n_journals, scratch, peer=True):
    network, matrix = citations(n_nodes, n_journals, 20, 12.5)
    judge = by_ari(truth := network.attribute("truth").to_numpy())
    what = f"counts of {n_nodes:,} nodes, {n_journals:,} groups, {network.n_edges:,} ties, 20 communities"
    with serving(SMALL) as ours:
        run = ours.watched("ard_mmsb", network_id=upload(ours, network, scratch), groups="journal", n_communities=20)
        blocks = found_blocks(ours, run)
        mine = f"{figures(run)}, {judge(blocks)}, {matrix_score(run.outcome[1], blocks, truth, matrix)}"
    if not peer:
        yield what, mine, "not run", ""
    else:
        yield (
            what,
            mine,
            *beside(run, "sklearn", aggregate(network, "journal", 1, 1).counts, judge, scratch, n_communities=20),
        )


def counts_or_ties(scratch):
    """Both models, on the same nodes and judged on the same held-out pairs among them.

    Of a sample of nodes, `mmsb` sees the ties among them, and `ard_mmsb` their counts into all journals.
    """
    with serving(SMALL) as ours:
        for degree, seen in ((25, 1), (10, 1), (5, 1), (25, 0.5), (25, 0.2), (25, 0.1)):
            whole, matrix = citations(10_000, 100, 6, degree)
            held = HeldOut.of(whole, 0.1, np.random.default_rng(1))
            asked = whole.ids.is_in(aggregate(whole, "journal", seen, seed=1).ids.implode()).to_numpy()
            among = asked[held.sources] & asked[held.targets]
            scored = replace(
                held, sources=held.sources[among], targets=held.targets[among], n_ties=int(among[: held.n_ties].sum())
            )
            cells = []
            for kind, network, spec in (
                ("ard_mmsb", held.training, {"groups": "journal", "sample": seen}),
                ("mmsb", held.training.keep_nodes(asked), {}),
            ):
                run = ours.run(kind, network_id=upload(ours, network, scratch), n_communities=6, seed=1, **spec)
                numbers = np.cumsum(asked) if kind == "mmsb" else np.arange(len(asked)) + 1
                pairs = np.column_stack([numbers[scored.sources], numbers[scored.targets]]).tolist()
                chances = ours.table(ours.client.run("predict", fit_id=run.outcome[0], pairs=pairs)[0], "predictions")
                score = scored.score(chances["probability"].to_numpy())
                gain = (score.log_likelihood - score.baseline_log_likelihood) / scored.density
                truth, blocks = whole.attribute("truth").to_numpy()[asked], found_blocks(ours, run)
                rates = matrix_score(run.outcome[1], blocks, truth, (1 - held.share) * matrix)
                quality = f"{by_ari(truth)(blocks)}, {rates}"
                cells.append(f"{kind}: {figures(run)}, {quality}, held-out gain {gain:.2f}, AUC {score.auc:.2f}")
            yield f"10,000 papers, {degree} citations each, {seen:.0%} seen", *cells, ""


ROWS = {
    "blocks-5000": planted_blocks,
    "recovery": known_groups,
    "mmsb": mixed_membership,
    "mmsb-1000000": many_communities,
    "counts-or-ties": counts_or_ties,
    "counts-100000": partial(counts, 100_000, 1_000),
    "counts-2000000": partial(counts, 2_000_000, 4_000, peer=False),
}
