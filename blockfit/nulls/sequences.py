"""Whether any graph of a space has given degrees, and one that does."""

import heapq
from dataclasses import dataclass

import numpy as np

from blockfit.arrays import Ints
from blockfit.errors import InputError
from blockfit.nulls.spaces import Multigraph, Space, check_tie_count
from blockfit.progress import Progress


@dataclass(frozen=True, eq=False)
class DegreeSequence:
    """If undirected, `out` and `into` are both the degrees."""

    out: Ints
    into: Ints
    directed: bool

    @property
    def n_ties(self) -> int:
        return int(self.out.sum()) // (1 if self.directed else 2)

    def check(self, space: Space) -> None:
        if reason := self._unbalanced() or (self._dominated(space) if space.multi_edges else self._crowded(space)):
            raise InputError(f"No {space.graphs} has these degrees: {reason}.")
        check_tie_count(self.n_ties)

    def realise(self, space: Space, progress: Progress) -> Multigraph:
        """A graph of the space, for degrees that pass `check`. It is far from a typical one."""
        if space.multi_edges:
            ties = self._staggered()
        else:
            ties = np.array((self._greedy_arcs if self.directed else self._greedy_ties)(space.loops, progress))
        return Multigraph(len(self.out), ties.astype(np.int32), self.directed)

    def _unbalanced(self) -> str | None:
        sent, received = self.out.sum(), self.into.sum()
        if len(self.out) != len(self.into):
            return f"there are {len(self.out):,} out-degrees and {len(self.into):,} in-degrees. Give both for each node"
        if sent != received:
            return f"the out-degrees sum to {sent:,} and the in-degrees to {received:,}, but each tie adds 1 to both"
        if sent % 2 and not self.directed:
            return f"they sum to {sent:,}, which is odd, but each tie adds 2"
        return None

    def _dominated(self, space: Space) -> str | None:
        ends = self.out + self.into if self.directed else self.out
        if space.loops or ends.max() <= self.n_ties:
            return None
        return f"node {ends.argmax() + 1} has {ends.max():,} ends of only {self.n_ties:,} ties, which takes loops"

    def _crowded(self, space: Space) -> str | None:
        """The k nodes that send most can give each node k ties, except that their own kind of loop differs.

        This is the condition of Erdős and Gallai, of Fulkerson, Chen and Anstee, or of Gale and Ryser.
        """
        n_nodes, order = len(self.out), np.lexsort((-self.into, -self.out))
        into, ranks = np.minimum(self.into[order], n_nodes + 1), np.arange(1, n_nodes + 1)

        def at_least_k(values: Ints) -> Ints:
            return np.bincount(values, minlength=n_nodes + 2)[::-1].cumsum()[::-1][1 : n_nodes + 1]

        def leaders_with_at_least_k(values: Ints) -> Ints:
            return at_least_k(values[values >= ranks]) - at_least_k(ranks[values >= ranks] - 1)

        room = at_least_k(into).cumsum()
        if not space.loops:
            room -= leaders_with_at_least_k(into)
        elif not self.directed:
            room += leaders_with_at_least_k(into - 1)
        needed = self.out[order].cumsum()
        for last in np.flatnonzero(needed > room)[:1]:
            what = "out-degree" if self.directed else "degree"
            largest = f"the {last + 1:,} largest {what}s sum to" if last else f"the largest {what} is"
            return f"{largest} {needed[last]:,}, and without multi-edges there is room for only {room[last]:,}"
        return None

    def _staggered(self) -> Ints:
        """Stubs in order of node, matched at a distance at which no node meets itself unless it must."""
        sources, targets = (np.repeat(np.arange(len(ends)), ends) for ends in (self.out, self.into))
        if not self.directed:
            return sources.reshape(2, -1).T.copy()
        distance = (self.out.cumsum() - self.into.cumsum() + self.into).max()
        return np.column_stack([sources, np.roll(targets, distance)])

    def _greedy_ties(self, loops: bool, progress: Progress) -> list[tuple[int, int]]:
        """Havel and Hakimi: the neediest node takes a loop if it may, and then ties to the next neediest."""
        needy = sorted((-degree, node) for node, degree in enumerate(self.out.tolist()) if degree)
        ties = []
        while needy:
            progress.check()
            lack, node = heapq.heappop(needy)
            if loops and lack <= -2:
                ties.append((node, node))
                lack += 2
            for their_lack, other in [heapq.heappop(needy) for _ in range(-lack)]:
                ties.append((node, other))
                if their_lack < -1:
                    heapq.heappush(needy, (their_lack + 1, other))
        return ties

    def _greedy_arcs(self, loops: bool, progress: Progress) -> list[tuple[int, int]]:
        """Kleitman and Wang: each node sends to those that lack most; of equals, to those with most yet to send."""
        out, into = self.out.tolist(), self.into.tolist()
        needy = sorted((-into[node], -out[node], node) for node in range(len(out)))
        arcs = []
        for node in np.flatnonzero(self.out).tolist():
            progress.check()
            chosen: set[int] = set()
            while len(chosen) < out[node]:
                lack, to_send, other = heapq.heappop(needy)
                if (-lack, -to_send) == (into[other], out[other]) and (loops or other != node):
                    chosen.add(other)
            out[node] = 0
            for other in sorted(chosen):
                arcs.append((node, other))
                into[other] -= 1
            for changed in chosen | {node}:
                heapq.heappush(needy, (-into[changed], -out[changed], changed))
        return arcs
