"""Recover a network's blocks."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from blockfit.arrays import Flags, Ints
from blockfit.blocks.recovery.ascent import Ascent
from blockfit.blocks.recovery.clustering import (
    Clustering,
    ClusteringSummary,
    MembershipRows,
    has_ties,
    summarise,
    warnings_of,
)
from blockfit.blocks.recovery.fitting import STAGE, Fitter
from blockfit.blocks.recovery.layout import as_modelled, lay_out
from blockfit.blocks.recovery.left_out import without_structural_ties
from blockfit.blocks.recovery.limits import check_continuation, check_recovery
from blockfit.blocks.recovery.memberships import SLOTS, Memberships
from blockfit.blocks.recovery.options import RecoveryOptions
from blockfit.blocks.recovery.search import search
from blockfit.errors import listing
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.threads import one_blas_thread


def recover_blocks(
    network: Network,
    n_blocks: int | Literal["auto"],
    options: RecoveryOptions,
    covariates: Mapping[str, Ints],
    seed: int,
    progress: Progress,
    start: Clustering | None = None,
) -> Clustering:
    """Fit a block model by variational EM. `covariates` are codes by node, and -1 matches nothing.

    Blocks are numbered from the largest down. A run that goes on from `start` keeps its blocks and their numbers.
    """
    if start is not None:
        n_blocks = check_continuation(n_blocks, start.summary.n_blocks)
    check_recovery(network, n_blocks, options, covariates)
    progress.report(STAGE, 0.0)
    covariates = covariates if options.use_covariates else {}
    tied = has_ties(core := without_structural_ties(network))
    core = core if tied.all() else core.keep_nodes(tied)
    layout = lay_out(core, [codes[tied] for codes in covariates.values()], options, progress)
    fitter = Fitter(
        as_modelled(core), layout, None if n_blocks == "auto" else min(n_blocks, core.n_nodes), seed, progress
    )
    with one_blas_thread():
        ascent = search(fitter) if start is None else fitter.go_on(lambda: _resumed(start, tied))

    blocks, rows = _with_isolates(ascent, tied, np.random.default_rng(derive_seed(seed, "isolates")))
    sizes = np.bincount(blocks, minlength=ascent.n_blocks)
    if n_blocks == "auto":
        n_blocks = int(np.count_nonzero(sizes))
    numbers = np.arange(len(sizes), dtype=np.int32)
    if start is None:
        numbers[np.argsort(-sizes, kind="stable")] = numbers.copy()
    blocks, rows = numbers[blocks], _among(rows._replace(blocks=numbers[rows.blocks]), n_blocks)

    summary = summarise(network, blocks, n_blocks, options, covariates)
    summary.lower_bound, summary.nodes_moved = ascent.bounds[1:], ascent.moved
    summary.restart_bounds = fitter.bounds or ascent.bounds[-1:]
    summary.converged, summary.hard_memberships = ascent.converged(options.tolerance), ascent.hard
    trace = _trace(ascent, tied, numbers, blocks) if options.trace_blocks else None
    return Clustering(
        network, covariates, blocks, rows, summary, warnings_of(summary) + _changes(start, summary), trace
    )


def _changes(start: Clustering | None, summary: ClusteringSummary) -> list[str]:
    if start is None or not start.summary.lower_bound:
        return []
    before, now = (each.switches() | {"covariates": set(each.covariates)} for each in (start.summary, summary))
    changed = [name for name in now if now[name] != before[name]]
    sentence = f"This run differs from the one it continues in {listing(changed)}, so their bounds cannot be compared."
    return [sentence] if changed else []


def _trace(ascent: Ascent, tied: Flags, numbers: Ints, blocks: Ints) -> Ints:
    """The ascent's trace under the final numbers of nodes and blocks. Isolates are in their blocks from the first."""
    iterations, movers, moved_to = ascent.trace.T
    isolates = np.flatnonzero(~tied)
    rows = np.column_stack([iterations, np.flatnonzero(tied)[movers], numbers[moved_to]])
    return np.vstack([np.column_stack([np.zeros_like(isolates), isolates, blocks[isolates]]), rows])


def _resumed(start: Clustering, tied: Flags) -> Ascent:
    counts, blocks, probabilities = start.memberships
    nodes = np.repeat(np.arange(len(counts)), counts)
    kept = tied[nodes]
    weights = probabilities / np.bincount(nodes, probabilities)[nodes]
    memberships = Memberships.from_rows(counts[tied], blocks[kept], weights[kept])
    return Ascent(start.summary.n_blocks, memberships, start.summary.hard_memberships)


def _with_isolates(ascent: Ascent, tied: Flags, random: np.random.Generator) -> tuple[Ints, MembershipRows]:
    """An isolate's memberships are the block shares. Its rows list them all if they are few, else the one drawn."""
    fitted = MembershipRows(*ascent.memberships.rows())
    blocks, n_isolates = np.empty(len(tied), np.int32), int((~tied).sum())
    blocks[tied] = ascent.blocks
    if n_isolates == 0:
        return blocks, fitted
    shares = np.bincount(ascent.blocks) / tied.sum()
    blocks[~tied] = random.choice(len(shares), n_isolates, p=shares)
    possible = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    listed = np.tile(possible, n_isolates) if len(possible) <= SLOTS else blocks[~tied]
    counts = np.full(len(tied), len(listed) // n_isolates, np.int32)
    counts[tied] = fitted.counts
    is_fitted = np.repeat(tied, counts)
    rows = MembershipRows(counts, np.empty(len(is_fitted), np.int32), np.empty(len(is_fitted)))
    rows.blocks[is_fitted], rows.probabilities[is_fitted] = fitted.blocks, fitted.probabilities
    rows.blocks[~is_fitted], rows.probabilities[~is_fitted] = listed, shares[listed]
    return blocks, rows


def _among(rows: MembershipRows, n_blocks: int) -> MembershipRows:
    """The memberships given that each node is in one of the first blocks."""
    kept = rows.blocks < n_blocks
    if kept.all():
        return rows
    nodes = np.repeat(np.arange(len(rows.counts)), rows.counts)
    totals = 1 - np.bincount(nodes, rows.probabilities * ~kept)
    counts = np.bincount(nodes[kept]).astype(np.int32)
    return MembershipRows(counts, rows.blocks[kept], np.minimum(rows.probabilities / totals[nodes], 1)[kept])
