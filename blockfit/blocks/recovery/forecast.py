"""What block recovery will cost, roughly: within a few times on networks whose starts soon agree."""

from collections.abc import Mapping
from typing import Literal

from blockfit.arrays import Ints
from blockfit.blocks.recovery.limits import FEW_BLOCKS, MOST_EIGENVECTOR_VALUES, pattern_count, tries_spectral
from blockfit.blocks.recovery.options import RecoveryOptions
from blockfit.network.network import Network
from blockfit.threads import thread_count


def forecast_recovery(
    network: Network, n_blocks: int | Literal["auto"], options: RecoveryOptions, covariates: Mapping[str, Ints]
) -> tuple[float, float]:
    """Bytes of memory, and seconds."""
    n_nodes, n_ties, n_patterns = network.n_nodes, network.n_edges, pattern_count(options, covariates)
    given = None if n_blocks == "auto" else n_blocks
    count, method = given or 4 * FEW_BLOCKS, options.start_method

    memory = 30.0 * n_ties + n_nodes * (100 + 25 * n_patterns) + 100 * count * n_patterns
    seconds = (1e-6 * n_ties + 3e-7 * n_nodes * n_patterns) * (1 if given else 2)
    if options.structure == "general":
        memory += 40 * n_ties + (500 + 150 * n_patterns) * count**2
        seconds += 3e-8 * count * (n_ties + n_nodes * n_patterns) + 2e-6 * count**2 * n_patterns
    if method == "spectral" or tries_spectral(n_nodes, given, options):
        n_vectors = min((given or FEW_BLOCKS) + FEW_BLOCKS / 2, 3 + MOST_EIGENVECTOR_VALUES / n_nodes)
        memory += 32 * n_nodes * n_vectors
        seconds += 5e-8 * n_ties * n_vectors
    elif method == "infomap":
        memory, seconds = memory + 1e8 + 1000 * n_ties, seconds + 0.5 + 2e-5 * n_ties
    elif method == "walktrap":
        memory, seconds = memory + 1e8 + 8 * n_nodes**2, seconds + 0.5 + 1e-8 * n_nodes * n_ties

    n_starts = options.restarts or (1 if method in ("attribute", "walktrap") else 4)
    at_once = min(n_starts, thread_count())
    shared = 1e7 + 20 * n_ties + n_nodes * (60 + 8 * n_patterns + 30 * min(n_starts, 20))
    return shared + at_once * memory, seconds * n_starts / at_once
