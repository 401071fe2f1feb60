"""The kinds of nodes that non-response makes: all nodes of a kind have the same pairs observed."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from blockfit.arrays import Flags, Ints
from blockfit.errors import InputError
from blockfit.network.gaps import unobserved_pairs
from blockfit.network.network import Network
from blockfit.network.pair_sets import PairSet


class Kinds(NamedTuple):
    """Each kind's span of nodes, and whether the pairs from each kind to each were `seen`."""

    spans: list[slice]
    seen: Flags

    @classmethod
    def of(cls, network: Network) -> Self:
        if not (pairs := unobserved_pairs(network)):
            return cls([slice(0, network.n_nodes)], np.ones((1, 1), bool))
        firsts = np.flatnonzero(np.diff(pairs.kinds, prepend=-1))
        return cls(
            [slice(*span) for span in pairwise([*firsts.tolist(), network.n_nodes])], ~pairs.among_kinds_of(firsts)
        )

    @property
    def firsts(self) -> list[int]:
        return [span.start for span in self.spans]


def check_whole_nodes(network: Network) -> None:
    if (pairs := unobserved_pairs(network)) and len(pairs.exceptions):
        raise InputError(
            f"The kind 'mmsb' leaves out the pairs of nodes that did not answer, but cannot allow for the "
            f"{len(pairs.exceptions):,} single unobserved pairs. Use `sbm` or `cluster`, or impute whole networks."
        )


def in_order_of_kinds(network: Network, unobserved: PairSet) -> tuple[Network, Ints]:
    """The ties and gaps with the nodes numbered anew, and each node's new number."""
    assert network.unobserved is not None
    places = np.argsort(np.argsort(unobserved.kinds, kind="stable")).astype(np.int32)
    table = network.unobserved.with_columns(
        pl.Series(end, places).gather(network.unobserved[end]) for end in ("source", "target")
    )
    ordered = Network.from_ties(network.n_nodes, *places[network.ties].T, directed=network.directed)
    return replace(ordered, unobserved=table), places
