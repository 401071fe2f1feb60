"""A sample space as kernels see it."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.compiled import inlined
from blockfit.ergms.space import Bounds, SampleSpace
from blockfit.network.graph import Graph, build_graph, holds
from blockfit.network.pair_sets import NO_PAIRS

ADD, REMOVE, SHIFT, KEEP_SOURCE, KEEP_TARGET, SWAP, TRAIL = range(7)  # the moves of `exchanges`
_NO_BOUNDS = Bounds.none(0)
_no_graph = cache(lambda: build_graph(0, NO_PAIRS, directed=False))  # on demand: an import must compile nothing


class Limits(NamedTuple):
    """The free pairs, as in a `PairSet`; there are no `kinds` if all are free. And the `Bounds`, if any, with the
    shares of the moves that keep within them, added up."""

    kinds: Ints
    table: Flags
    exceptions: Graph
    least: Ints
    most: Ints
    cuts: Floats

    @classmethod
    def of(cls, space: SampleSpace, directed: bool) -> Self:
        kinds, table, exceptions, bounds = np.empty(0, np.int32), np.ones((1, 1), bool), _no_graph(), space.bounds
        if free := space.free:
            kinds, table = free.kinds, np.ascontiguousarray(free.table)
            if len(free.exceptions):
                exceptions = build_graph(len(kinds), free.exceptions, directed)
        shares = _shares(bounds) if bounds else np.empty(0)
        bounds = bounds or _NO_BOUNDS
        return cls(kinds, table, exceptions, bounds.least, bounds.most, np.cumsum(shares) / shares.sum())


def _shares(bounds: Bounds) -> Floats:
    """Leave out the moves that could never be accepted."""
    keeps_sent, keeps_received = map(np.all, bounds.fixed)
    shares = np.zeros(TRAIL + 1)
    if not (keeps_sent or keeps_received):
        shares[[ADD, REMOVE]], shares[SHIFT] = 3 * (not bounds.keeps_ties), 1 if bounds.fixed.any() else 4
    if bounds.least.any() or (bounds.most < bounds.most.shape[1]).any():
        shares[[KEEP_SOURCE, KEEP_TARGET]] = 4 * (not keeps_received), 4 * (not keeps_sent)
        shares[SWAP], shares[TRAIL] = 6 if keeps_sent and keeps_received else 1, 0.5
    return shares


@inlined
def is_free(limits: Limits, i: int, j: int) -> bool:
    if len(limits.kinds) == 0:
        return True
    by_kinds = limits.table[np.uint64(limits.kinds[np.uint64(i)]), np.uint64(limits.kinds[np.uint64(j)])]
    return by_kinds != (limits.exceptions.n_nodes > 0 and holds(limits.exceptions, i, j))
