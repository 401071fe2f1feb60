"""What block recovery refuses, and what it can afford."""

import math
from collections.abc import Mapping
from typing import Literal

from blockfit.arrays import Ints
from blockfit.blocks.recovery.options import RecoveryOptions
from blockfit.errors import InputError, listing
from blockfit.network.network import Network

FEW_BLOCKS = 24
MOST_COUNTED = 50_000_000
MOST_COVARIATES = 8
MOST_GENERAL_BLOCKS = 500
MOST_GENERAL_RATES = 2_000_000
MOST_TIES = {"infomap": 10_000_000, "walktrap": 500_000}
MOST_WALKTRAP_NODES = 30_000
MOST_SPECTRAL_BLOCKS = 500
MOST_SPECTRAL_MEMBERSHIPS = 50_000_000
MOST_K_MEANS_STEPS = 1_000_000_000
MOST_EIGENVECTOR_VALUES = 10_000_000


def most_general_blocks(n_patterns: int) -> int:
    return min(MOST_GENERAL_BLOCKS, math.isqrt(MOST_GENERAL_RATES // n_patterns))


def tries_spectral(n_nodes: int, n_blocks: int | None, options: RecoveryOptions) -> bool:
    """Whether the default start has eigenvectors for help. Local moves miss large sparse blocks, and general ones."""
    if options.start_method != "multilevel":
        return False
    if n_blocks is None or n_blocks <= FEW_BLOCKS:
        return n_nodes * (n_blocks or FEW_BLOCKS) <= MOST_SPECTRAL_MEMBERSHIPS
    return options.structure == "general" and n_nodes * n_blocks**2 <= MOST_K_MEANS_STEPS


def check_recovery(
    network: Network, n_blocks: int | Literal["auto"], options: RecoveryOptions, covariates: Mapping[str, Ints]
) -> None:
    """Raise InputError if these blocks cannot be recovered."""
    if network.n_edges == 0:
        raise InputError("The network has no ties, so there is nothing to recover blocks from.")
    if n_blocks != "auto" and not 1 <= n_blocks <= network.n_nodes:
        raise InputError(
            f"n_blocks is {n_blocks:,}, but the network has {network.n_nodes:,} nodes. "
            f"Ask for 1 to {network.n_nodes:,} blocks, or for 'auto'."
        )
    check_block_model(network, 1 if n_blocks == "auto" else n_blocks, options, covariates)
    _check_start(network, n_blocks, options)


def check_block_model(
    network: Network, n_blocks: int, options: RecoveryOptions, covariates: Mapping[str, Ints]
) -> None:
    """Raise InputError if rates cannot be fitted to so many blocks, whether those are recovered or known."""
    if options.compare_with is not None and network.attribute(options.compare_with).count() == 0:
        raise InputError(f"'{options.compare_with}' is missing for every node, so blocks cannot be compared with it.")
    if options.use_covariates and len(covariates) > MOST_COVARIATES:
        raise InputError(
            f"Block recovery takes at most {MOST_COVARIATES} nodematch attributes, and the formula has "
            f"{listing(covariates, most=12)}. Leave some out, or set use_covariates to false."
        )
    if network.counts is not None and (not options.degree_corrected or network.counts.sum() > MOST_COUNTED):
        raise InputError(
            f"A block model of counts needs `degree_corrected`, and counts that add up to at most {MOST_COUNTED:,}."
        )
    most = most_general_blocks(pattern_count(options, covariates))
    if options.structure == "general" and n_blocks > most:
        raise InputError(
            f"The general structure has a rate for each pair of blocks, and here takes at most {most} blocks, not "
            f"{n_blocks:,}. Ask for fewer, or use the assortative structure."
        )


def check_continuation(n_blocks: int | Literal["auto"] | None, earlier: int) -> int:
    """The number of blocks of a run that goes on from one with `earlier` blocks."""
    if n_blocks not in (None, "auto", earlier):
        raise InputError(
            f"n_blocks is {n_blocks}, but the run to continue has {earlier}. Leave n_blocks out, or start afresh."
        )
    return earlier


def _check_start(network: Network, n_blocks: int | Literal["auto"], options: RecoveryOptions) -> None:
    method = options.start_method
    if options.init_attribute is not None:
        if options.init not in ("multilevel", "attribute"):
            raise InputError(f"init is '{options.init}', but init_attribute asks for another start. Give one of them.")
        if network.attribute(options.init_attribute).count() == 0:
            raise InputError(f"'{options.init_attribute}' is missing for every node, so it gives no start.")
    elif method == "attribute":
        raise InputError("init is 'attribute': name the attribute in init_attribute.")
    if method in ("spectral", "random") and n_blocks == "auto":
        raise InputError(f"The {method} start needs a number of blocks. Give one, or use the start 'multilevel'.")
    limits = [("ties", network.n_edges, MOST_TIES.get(method, math.inf))]
    if method == "walktrap":
        limits.append(("nodes", network.n_nodes, MOST_WALKTRAP_NODES))
    if method == "spectral" and n_blocks != "auto":
        limits.append(("blocks", n_blocks, MOST_SPECTRAL_BLOCKS))
        limits.append(("nodes times blocks", network.n_nodes * n_blocks, MOST_SPECTRAL_MEMBERSHIPS))
    for what, count, most in limits:
        if count > most:
            raise InputError(
                f"The {method} start takes at most {most:,} {what}, and here there are {count:,}. "
                "Use the start 'multilevel', which has no such limit."
            )


def pattern_count(options: RecoveryOptions, covariates: Mapping[str, Ints]) -> int:
    return 1 << len(covariates) if options.use_covariates else 1
