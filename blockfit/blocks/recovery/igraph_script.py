"""The process behind `igraph_groups`. It imports nothing of Blockfit, so that it starts quickly."""

import os
import random
import signal
import sys
from pathlib import Path

import numpy as np


def main(folder: Path, method: str, n_vertices: int, n_blocks: int, seed: int) -> None:
    sys.modules["matplotlib"] = None  # type: ignore[assignment]  # igraph would spend a second on importing it
    import igraph

    _end_with_parent()
    random.seed(seed)  # igraph draws from Python's generator
    saved = np.load(folder / "graph.npz")
    graph = igraph.Graph(n_vertices, saved["links"], edge_attrs={"weight": saved["weights"].tolist()})
    graph.simplify(combine_edges="sum")
    if method == "infomap":
        groups = graph.community_infomap("weight", trials=1)
    else:
        tree = graph.community_walktrap("weight")
        groups = tree.as_clustering(min(max(tree.optimal_count, 2 * n_blocks), n_vertices))
    signal.setitimer(signal.ITIMER_REAL, 0)
    np.save(folder / "labels.npy", np.array(groups.membership, np.int32))


def _end_with_parent() -> None:
    """A worker that is killed cannot kill this process. igraph runs signal handlers now and then, but no thread."""
    parent = os.getppid()
    signal.signal(signal.SIGALRM, lambda *_: os.getppid() == parent or os._exit(1))
    signal.setitimer(signal.ITIMER_REAL, 1, 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:]))
