"""Draw a network from a block model, at a cost that follows the ties drawn.

For each match pattern, pairs are proposed within its match groups, by geometric skips over rectangles of senders and
receivers whose activities differ by less than twice. A proposal stands if the pair has exactly that pattern.
"""

from typing import NamedTuple

import numpy as np

from blockfit.arrays import Bits, Floats, Ints
from blockfit.blocks.recovery.block_model import BlockModel
from blockfit.blocks.recovery.patterns import match_groups, pair_patterns
from blockfit.chunks import STEPS_A_CALL
from blockfit.compiled import lean_kernel
from blockfit.network.network import simple_ties
from blockfit.progress import Progress
from blockfit.rng import stream, uniform


class Runs(NamedTuple):
    """Run r is `nodes[starts[r]:starts[r + 1]]`, of one pool and block, with activities up to `peaks[r]`."""

    nodes: Ints
    activity: Floats
    starts: Ints
    pools: Ints
    blocks: Ints
    peaks: Floats


def draw_block_model(model: BlockModel, seed: int, progress: Progress | None = None) -> tuple[Ints, Ints]:
    """The sources and targets of a simple graph, in the form that `Network` holds."""
    progress = progress or Progress()
    codes, blocks, n_blocks = list(model.covariates.values()), model.blocks, model.n_blocks
    drawn = [np.empty((2, 0), np.int32)]
    for pattern, groups in enumerate(match_groups(codes, len(blocks), progress)):
        rates, pools = model.rates[:, pattern], groups.astype(np.int64)
        if model.general:
            parts = {"all": (pools, blocks, rates.reshape(n_blocks, n_blocks))}
        else:
            parts = {
                "within": (np.where(pools < 0, -1, pools * n_blocks + blocks), blocks, rates[:-1, None]),
                "between": (pools, np.zeros_like(blocks), rates[-1:, None]),
            }
        for part, (pools, rows, table) in parts.items():
            senders = _runs(pools, rows, model.activity[:, 0])
            receivers = _runs(pools, rows, model.activity[:, 1]) if model.directed else senders
            ties = _propose(senders, receivers, table.copy(), stream(seed, "block model", pattern, part), progress)
            kept = (ties[0] != ties[1] if model.directed else ties[0] < ties[1]) & (
                pair_patterns(codes, *ties) == pattern
            )
            drawn.append(ties[:, kept & (blocks[ties[0]] != blocks[ties[1]]) if part == "between" else kept])
    sources, targets = np.hstack(drawn)
    return simple_ties(sources, targets, model.directed)


def _runs(pools: Ints, blocks: Ints, activity: Floats) -> Runs:
    nodes = np.flatnonzero((pools >= 0) & (activity > 0))
    keys = np.stack([np.frexp(activity[nodes])[1], blocks[nodes], pools[nodes]])
    order = np.lexsort(keys)
    nodes, firsts = nodes[order], np.flatnonzero(np.diff(keys[:, order], prepend=-1).any(axis=0))
    peaks = np.maximum.reduceat(activity[nodes], firsts)
    return Runs(
        nodes, activity[nodes], np.append(firsts, len(nodes)), pools[nodes[firsts]], blocks[nodes[firsts]], peaks
    )


def _propose(senders: Runs, receivers: Runs, rates: Floats, random: Bits, progress: Progress) -> Ints:
    firsts, lasts = (np.searchsorted(receivers.pools, senders.pools, side) for side in ("left", "right"))
    cursor, found = np.array([0, 0, -1]), [np.empty((2, 0), np.int32)]
    while cursor[0] < len(senders.peaks):
        progress.check()
        ties = np.empty((2, STEPS_A_CALL), np.int32)
        found.append(ties[:, : _skip(senders, receivers, firsts, lasts, rates, random, cursor, ties)].copy())
    return np.hstack(found)


@lean_kernel
def _skip(
    senders: Runs, receivers: Runs, firsts: Ints, lasts: Ints, rates: Floats, random: Bits, cursor: Ints, ties: Ints
) -> int:
    """Go on from `cursor`: a run of senders, the run of receivers that many past its first, and a place among their
    pairs. `rates` is by both blocks, or has one column."""
    run, offset, place, n_ties = cursor[0], cursor[1], cursor[2], 0
    for _ in range(ties.shape[1]):
        if run == len(senders.peaks):
            break
        other = firsts[run] + offset
        if other >= lasts[run]:
            run, offset = run + 1, 0
            continue
        rate = rates[senders.blocks[run], receivers.blocks[other] if rates.shape[1] > 1 else 0]
        ceiling = min(1.0, rate * senders.peaks[run] * receivers.peaks[other])
        width = receivers.starts[other + 1] - receivers.starts[other]
        gap = np.floor(np.log1p(-uniform(random)) / np.log1p(-ceiling)) if ceiling > 0 else np.inf
        if place + 1 + gap >= width * (senders.starts[run + 1] - senders.starts[run]):
            offset, place = offset + 1, -1
            continue
        place += 1 + int(gap)
        sender, receiver = senders.starts[run] + place // width, receivers.starts[other] + place % width
        if uniform(random) * ceiling < rate * senders.activity[sender] * receivers.activity[receiver]:
            ties[0, n_ties], ties[1, n_ties] = senders.nodes[sender], receivers.nodes[receiver]
            n_ties += 1
    cursor[0], cursor[1], cursor[2] = run, offset, place
    return n_ties
