"""Runs one peer's edge swaps on one core, and prints its figures. It needs only NumPy and that peer."""

import json
import sys
import time

import numpy as np

SWEEPS = 10
BURN_IN_ROUNDS, ROUNDS_A_LOOK, LOOKS = 300, 2, 1000


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def networkit_graph(ties):
    import networkit

    networkit.setNumberOfThreads(1)
    networkit.setSeed(1, False)
    graph = networkit.Graph(int(ties.max()) + 1)
    graph.addEdges(tuple(np.ascontiguousarray(ties.T, np.uint64)))
    return networkit.randomization, graph


def networkit_swaps(ties):
    randomization, graph = networkit_graph(ties)
    return {"rate": SWEEPS * len(ties) / timed(randomization.EdgeSwitching(graph, SWEEPS, False).run)}


def igraph_swaps(ties):
    import igraph

    graph = igraph.Graph(edges=ties.tolist())
    return {"rate": SWEEPS * len(ties) / timed(lambda: graph.rewire(SWEEPS * len(ties)))}


def graph_tool_swaps(ties):
    from graph_tool import Graph, openmp_set_num_threads
    from graph_tool.generation import random_rewire

    openmp_set_num_threads(1)
    graph = Graph(ties, directed=False)
    return {"rate": SWEEPS * len(ties) / timed(lambda: random_rewire(graph, n_iter=SWEEPS))}


def curveball(ties):
    """Looks a second, timed over a long burn-in in which no graph is read; and degree assortativity at each look."""
    randomization, graph = networkit_graph(ties)
    from networkit.correlation import Assortativity

    burn_in = randomization.GlobalCurveball(graph, BURN_IN_ROUNDS, False, False)
    rate, graph = BURN_IN_ROUNDS / ROUNDS_A_LOOK / timed(burn_in.run), burn_in.getGraph()
    degrees, series = np.bincount(ties.ravel()).astype(float).tolist(), []
    for _ in range(LOOKS):
        graph = randomization.GlobalCurveball(graph, ROUNDS_A_LOOK, False, False).run().getGraph()
        series.append(Assortativity(graph, degrees).run().getCoefficient())
    return {"rate": rate, "series": series}


if __name__ == "__main__":
    tasks = {
        "NetworKit": networkit_swaps,
        "igraph": igraph_swaps,
        "graph-tool": graph_tool_swaps,
        "Curveball": curveball,
    }
    try:
        print(json.dumps(tasks[sys.argv[1]](np.load(sys.argv[2]))))
    except ModuleNotFoundError:
        print("null")
