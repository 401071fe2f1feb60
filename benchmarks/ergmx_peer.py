"""Runs ergmx as a black box, in a process of its own: a request as JSON in the first argument, the answer on stdout."""

import json
import resource
import sys
import time

import ergmx
import igraph
import numpy as np
import polars as pl

MEMORY_CAP = 20 << 30


def load(folder, directed):
    nodes, edges = (pl.read_csv(f"{folder}/{name}.csv", infer_schema_length=None) for name in ("nodes", "edges"))
    attributes = {name: nodes[name].to_list() for name in nodes.columns if name != "id"}
    attributes |= {"type": (nodes["mode"] == 2).to_list()} if "mode" in nodes else {}
    weights, edges = (
        {"weight": edges["weight"].to_list()} if "weight" in edges else {},
        edges.drop("weight", strict=False),
    )
    waves = edges.partition_by("wave", include_key=False) if "wave" in edges else [edges]
    graphs = [
        igraph.Graph(len(nodes), (ties.to_numpy() - 1).tolist(), directed, vertex_attrs=attributes, edge_attrs=weights)
        for ties in waves
    ]
    return graphs if "wave" in edges else graphs[0]


def prepare(task, graph, formula, **options):
    """The work to time, and what to report of its outcome."""
    if task == "hergm":
        blocks = {"blocks": graph.vs[options["blocks"]]} if "blocks" in options else options
        return lambda: ergmx.bigergm(graph, formula, seed=1, **blocks), lambda fit: np.asarray(fit.blocks)
    if task == "gof":
        fit = ergmx.bigergm(graph, formula, blocks=graph.vs[options["blocks"]], seed=1)
        return lambda: fit.gof(options["draws"], seed=1), lambda _: np.empty(0)
    if task == "tergm":
        return lambda: ergmx.tergm(graph, formula, **options), lambda fit: np.asarray(fit.sample)
    if task == "mle":
        return lambda: ergmx.ergm(graph, formula, eval_loglik=False, **options), lambda fit: np.asarray(fit.sample)
    return lambda: ergmx.simulate(graph, formula, seed=1, output="stats", **options), np.asarray


def main():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    request = json.loads(sys.argv[1])
    work, report = prepare(graph=load(request.pop("folder"), request.pop("directed")), **request)
    began = time.perf_counter()
    outcome = work()
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(json.dumps({"seconds": seconds, "memory": peak, "outcome": report(outcome).tolist()}))


if __name__ == "__main__":
    main()
