"""Runs a peer of the block models as a black box, under whichever Python has it. It needs only NumPy and SciPy.

A request comes as JSON on stdin, and its `file` holds a sparse matrix. The answer goes to stdout.
"""

import json
import resource
import sys
import time

import numpy as np
from scipy import sparse

MEMORY_CAP = 16 << 30


def graph_tool(matrix, structure, n_blocks=None, n_seeds=1):
    """The blocks under each seed."""
    import graph_tool.all as tool

    directed = structure == "general" and (matrix != matrix.T).nnz > 0
    graph = tool.Graph(matrix.shape[0], directed=directed)
    graph.add_edge_list(np.column_stack((matrix if directed else sparse.triu(matrix + matrix.T)).nonzero()))
    state = {"assortative": tool.PPBlockState, "general": tool.BlockState}[structure]
    limits = {"B_min": n_blocks, "B_max": n_blocks} if n_blocks else {}

    def fit(seed):
        tool.seed_rng(seed)
        return tool.minimize_blockmodel_dl(graph, state=state, multilevel_mcmc_args=limits).get_blocks().a.copy()

    return lambda: np.array([fit(seed) for seed in range(1, n_seeds + 1)])


def graspologic(matrix, blocks):
    from graspologic.models import SBMEstimator

    dense = matrix.toarray()
    return lambda: SBMEstimator(directed=False, loops=False).fit(dense, np.array(blocks)).block_p_


def sklearn(matrix, n_communities):
    """Poisson NMF. A node's community is the one that accounts for most of its counts."""
    from sklearn.decomposition import NMF

    model = NMF(n_communities, solver="mu", beta_loss="kullback-leibler", random_state=1)
    return lambda: (model.fit_transform(matrix) * model.components_.sum(axis=1)).argmax(axis=1)


def main():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    request = json.load(sys.stdin)
    prepare = {"graph_tool": graph_tool, "graspologic": graspologic, "sklearn": sklearn}[request.pop("peer")]
    work = prepare(sparse.load_npz(request.pop("file")), **request)
    began = time.perf_counter()
    outcome = work()
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(json.dumps({"seconds": seconds, "memory": peak, "outcome": outcome.tolist()}))


if __name__ == "__main__":
    main()
