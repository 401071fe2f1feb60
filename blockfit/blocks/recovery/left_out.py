"""The pairs that a block model leaves out, because they are unobserved or structural, in forms that sums can skip."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.errors import InputError
from blockfit.network.gaps import across_modes, structural_pairs, unobserved_pairs
from blockfit.network.network import Network
from blockfit.network.pair_sets import PairSet

MOST_LISTED = 50_000_000
_ROUNDS = 8


@dataclass(frozen=True)
class LeftOut:
    """The `pairs` are those that a node sends or receives if it is `absent` on that side (a column each), those of two
    nodes with the same of the `codes` (but -1), and the `listed` ones."""

    pairs: PairSet
    absent: Flags
    codes: Ints
    listed: Ints

    @classmethod
    def of(cls, network: Network) -> Self | None:
        unobserved, structural = unobserved_pairs(network), structural_pairs(network)
        if not (pairs := unobserved | structural if unobserved and structural else unobserved or structural):
            return None
        if network.n_first:
            pairs = replace(pairs, directed=True) & across_modes(network, one_way=True)
        whole = pairs.table & (len(pairs.omissions) == 0)
        sends_none, receives_none = (np.logical_and.reduce(whole, axis) for axis in (1, 0))
        covered = sends_none[:, None] | receives_none
        among_own = whole.diagonal() & ~covered.diagonal()
        rest = pairs - PairSet.of_kinds(pairs.kinds, covered | np.diag(among_own), pairs.directed)
        if rest.count() > MOST_LISTED:
            raise InputError(f"A block model can leave out whole nodes, and up to {MOST_LISTED:,} further pairs.")
        absent = np.column_stack([sends_none, receives_none])[pairs.kinds]
        return cls(pairs, absent, np.where(among_own[pairs.kinds], pairs.kinds, -1).astype(np.int32), rest.pairs())

    def activity(self, degrees: Ints | Floats, is_corrected: bool) -> Floats:
        """Degrees, each over the share of its possible partners' activity that was observed; or ones. 0 if absent."""
        activity = (degrees if is_corrected else ~self.absent).astype(float)
        both_ways, one_block = (self.pairs, self.pairs.reversed()), (np.zeros(len(degrees), np.int32), np.ones((1, 1)))
        for _ in range(_ROUNDS * is_corrected):
            missed = [pairs.partner_sums(activity[:, 1 - side], *one_block) for side, pairs in enumerate(both_ways)]
            shares = 1 - np.column_stack(missed) / np.maximum(activity.sum(axis=0) - activity, 1e-9)[:, ::-1]
            activity = np.sqrt(activity * degrees / shares.clip(1e-3))
        return activity


def without_structural_ties(network: Network) -> Network:
    if not (structural := structural_pairs(network)):
        return network
    kept = ~structural.has(network.ties)
    return replace(network, sources=network.sources[kept], targets=network.targets[kept])


def filled_in(activity: Floats, left_out: LeftOut | None, blocks: Ints) -> Floats:
    """A node of which nothing is known on one side is like the others of its block."""
    if left_out is None:
        return activity
    known = ~left_out.absent
    means = [
        (np.bincount(blocks, own * seen) + 1e-9 * own.sum() / max(seen.sum(), 1)) / (np.bincount(blocks, seen) + 1e-9)
        for own, seen in zip(activity.T, known.T, strict=True)
    ]
    return np.where(known, activity, np.column_stack(means)[blocks])
