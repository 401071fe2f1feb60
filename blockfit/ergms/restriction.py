"""Pairs that a model holds fixed, as a temporal ERGM does given the wave before."""

from typing import NamedTuple, Self

import numpy as np

from blockfit.arrays import Flags, Ints
from blockfit.network.pairs import among


class Restriction(NamedTuple):
    """The `pairs` (int32, a row each) are held tied; or, if `only`, they are the only ones that may be tied."""

    pairs: Ints
    only: bool

    @property
    def held(self) -> Ints:
        return self.pairs[:0] if self.only else self.pairs

    def free_pairs(self, all_pairs: int) -> int:
        return len(self.pairs) if self.only else all_pairs - len(self.pairs)

    def held_first(self, ties: Ints) -> Ints:
        """The order in which a chain takes its ties."""
        return np.concatenate([self.held, ties[~among(ties, self.held)]]) if len(self.held) else ties

    def where(self, keep: Flags) -> Self:
        return self._replace(pairs=self.pairs[keep])


UNRESTRICTED = Restriction(np.empty((0, 2), np.int32), only=False)
