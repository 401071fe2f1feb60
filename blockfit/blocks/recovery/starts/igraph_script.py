"""The process behind `igraph_groups`. It imports nothing of Blockfit, so that it starts quickly."""

import ctypes
import random
import signal
import sys

import numpy as np

PR_SET_PDEATHSIG = 1


def main(method: str, n_vertices: int, n_blocks: int, seed: int) -> None:
    if sys.platform == "linux":  # a worker that is itself killed cannot kill this process
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    sys.modules["matplotlib"] = None  # type: ignore[assignment]  # igraph would spend a second on importing it
    import igraph

    random.seed(seed)  # igraph draws from Python's generator
    saved = np.load(sys.stdin.buffer)
    graph = igraph.Graph(n_vertices, saved["links"], edge_attrs={"weight": saved["weights"].tolist()})
    graph.simplify(combine_edges="sum")
    if method == "infomap":
        groups = graph.community_infomap("weight", trials=1)
    else:
        tree = graph.community_walktrap("weight")
        groups = tree.as_clustering(min(max(tree.optimal_count, 2 * n_blocks), n_vertices))
    np.save(sys.stdout.buffer, np.array(groups.membership, np.int32))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
