"""Which starts to fit: two, and more only while there is reason to doubt the best."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from blockfit.arrays import Ints
from blockfit.blocks.recovery.agreement import adjusted_rand
from blockfit.blocks.recovery.ascent import Ascent
from blockfit.blocks.recovery.fitting import Fitter
from blockfit.blocks.recovery.limits import FEW_BLOCKS
from blockfit.blocks.recovery.starts.start import Start

AGREEMENT = 0.95  # the adjusted Rand index at which two fits agree
CLOSE_MERITS = 1e-4
MOST_AT_ONCE = 16
MOST_ROUNDS = 6
SMALL_NETWORK_TIES = 100_000

Openings = Sequence[Callable[[Start], Ints]]


def search(fitter: Fitter) -> Ascent:
    while count := _starts_wanted(fitter):
        fitter.fit_all([Start.blocks] * count)
    if fitter.layout.options.start_method == "multilevel" and len(fitter.best) > 1:
        _improve(fitter, _more_blocks)
        _improve(fitter, _crossings)
    return Ascent.unpack(fitter.best[0].packed)


def _starts_wanted(fitter: Fitter) -> int:
    options, n_done = fitter.layout.options, len(fitter.bounds)
    if options.restarts is not None:
        return min(options.restarts - n_done, MOST_AT_ONCE)
    if fitter.n_blocks == 1 or options.start_method in ("attribute", "walktrap"):
        return 1 - n_done
    if n_done == 0 or options.init == "infomap":
        return 2 - n_done
    if n_done == 2:
        # Local moves can agree in missing a few blocks, and the next two starts are spectral.
        n_found = fitter.best[0].n_found
        doubtful = n_found <= FEW_BLOCKS and (fitter.layout.general or n_found != fitter.n_blocks)
        return 2 if doubtful or not _agreed(fitter) else 0
    return 4 if n_done == 4 and fitter.network.n_edges <= SMALL_NETWORK_TIES and not _settled(fitter) else 0


def _agreed(fitter: Fitter) -> bool:
    """Whether the two best fits differ in a few blocks at most, which crossing them will settle."""
    return adjusted_rand(fitter.best[0].blocks, fitter.best[1].blocks) >= AGREEMENT


def _settled(fitter: Fitter) -> bool:
    return _close(fitter.best[0].merit, fitter.best[1].merit) and _agreed(fitter)


def _close(merit: float, lower: float) -> bool:
    return merit - lower <= CLOSE_MERITS * abs(merit)


def _improve(fitter: Fitter, proposals: Callable[[Fitter], Openings]) -> None:
    """Fit rounds of proposals for as long as they raise the best merit."""
    for _ in range(MOST_ROUNDS):
        before = fitter.best[0].merit
        if openings := proposals(fitter):
            fitter.fit_all(openings)
        if _close(fitter.best[0].merit, before):
            return


def _more_blocks(fitter: Fitter) -> Openings:
    """Merging judges hard blocks under a Poisson model, and so may stop a block or two short of the best merit."""
    n_found = fitter.best[0].n_found
    if fitter.n_blocks is not None or n_found > FEW_BLOCKS or fitter.network.n_edges > SMALL_NETWORK_TIES:
        return []
    return [partial(_with_blocks, count) for count in (n_found + 1, n_found + 2) if count <= fitter.layout.n_nodes]


def _with_blocks(n_blocks: int, start: Start) -> Ints:
    return replace(start, n_blocks=n_blocks).blocks()


def _crossings(fitter: Fitter) -> Openings:
    leader, *others = fitter.best
    if _settled(fitter):
        return []
    return [partial(Start.crossed, blocks=leader.blocks, others=other.blocks) for other in others]
