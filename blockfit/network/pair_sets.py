"""Sets of pairs that may hold most of a large network, stored as kinds of nodes plus exceptions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.errors import InputError
from blockfit.network.pairs import among, keys_of

MOST_KINDS = 4000
NO_PAIRS = np.empty((0, 2), np.int32)


@dataclass(frozen=True, eq=False)
class PairSet:
    """The pairs i, j with `table[kinds[i], kinds[j]]`, but for the `exceptions`, where that is the other way round.

    `kinds` and `exceptions` (a row each, distinct) are int32. If undirected, the table is symmetric and an exception
    has its lower node first.
    """

    kinds: Ints
    table: Flags
    exceptions: Ints
    directed: bool

    @classmethod
    def of_kinds(cls, kinds: Ints | Flags, table: Flags | list[list[bool]], directed: bool) -> "PairSet":
        return cls(kinds.astype(np.int32), np.array(table, bool), NO_PAIRS, directed)

    @classmethod
    def of_pairs(cls, n_nodes: int, pairs: Ints, directed: bool) -> "PairSet":
        return cls.of_kinds(np.zeros(n_nodes, np.int32), [[False]], directed).having(pairs, True)

    def __invert__(self) -> "PairSet":
        return replace(self, table=~self.table)

    def __and__(self, other: "PairSet") -> "PairSet":
        return self._combined(other, np.logical_and)

    def __or__(self, other: "PairSet") -> "PairSet":
        return self._combined(other, np.logical_or)

    def __sub__(self, other: "PairSet") -> "PairSet":
        return self & ~other

    def has(self, pairs: Ints) -> Flags:
        """The pairs (a row each) may be in either order if undirected."""
        found = self.by_kinds(pairs)
        return found ^ among(self._ordered(pairs), self.exceptions) if len(self.exceptions) else found

    def by_kinds(self, pairs: Ints) -> Flags:
        return self.table[self.kinds[pairs[:, 0]], self.kinds[pairs[:, 1]]]

    @property
    def additions(self) -> Ints:
        """The exceptions that are in the set."""
        return self.exceptions[~self.by_kinds(self.exceptions)]

    @property
    def omissions(self) -> Ints:
        return self.exceptions[self.by_kinds(self.exceptions)]

    def ends(self) -> tuple[Flags, Flags]:
        """Flags the nodes whose kind sends any of its pairs, and those whose kind receives any."""
        present = np.bincount(self.kinds, minlength=len(self.table)) > 0
        return (self.table @ present)[self.kinds], (present @ self.table)[self.kinds]

    def among_kinds_of(self, nodes: Ints) -> Flags:
        """The table, with a row and a column for each of these nodes."""
        return self.table[np.ix_(self.kinds[nodes], self.kinds[nodes])]

    def having(self, pairs: Ints, wanted: bool | Flags) -> "PairSet":
        """With these pairs put in, or left out."""
        pairs = self._ordered(pairs)
        odd = pairs[(self.by_kinds(pairs) != wanted) & (pairs[:, 0] != pairs[:, 1])]
        listed = np.concatenate([self.exceptions[~among(self.exceptions, pairs)], odd]).astype(np.int32)
        return replace(self, exceptions=listed[np.unique(keys_of(listed), return_index=True)[1]])

    def reversed(self) -> "PairSet":
        return replace(self, table=self.table.T.copy(), exceptions=self._ordered(self.exceptions[:, ::-1]).copy())

    def inside(self, nodes: Ints, exceptions: Ints | None = None) -> "PairSet":
        """Among some nodes, in rising order and numbered anew; as the `exceptions` among them are, if known."""
        if exceptions is None:
            exceptions = nodes.searchsorted(self.exceptions[np.isin(self.exceptions, nodes).all(axis=1)])
        return replace(self, kinds=self.kinds[nodes], exceptions=exceptions.astype(np.int32, copy=False))

    def count(self, groups: Ints | None = None) -> int:
        """All its pairs, or those that lie inside one of the groups."""
        exceptions, width = self.exceptions, len(self.table)
        if groups is None:
            sizes = np.bincount(self.kinds, minlength=width)
            ordered = sizes @ self.table @ sizes
        else:
            from scipy import sparse

            by_group = sparse.csr_array(
                (np.ones(len(groups), np.int64), (groups, self.kinds)), (len(groups) + groups.max(), width)
            )
            ordered = (by_group.T @ by_group).toarray()[self.table].sum()
            exceptions = exceptions[groups[exceptions[:, 0]] == groups[exceptions[:, 1]]]
        ordered -= self.table.diagonal()[self.kinds].sum()
        return int(ordered // (1 if self.directed else 2) + len(exceptions) - 2 * self.by_kinds(exceptions).sum())

    def partner_sums(self, values: Floats, blocks: Ints, rates: Floats) -> Floats:
        """For each node, the sum over the pairs that it sends of the partner's value times their blocks' rate."""
        by_kind = self.table @ self._by_kind_and_block(values, blocks, len(rates)) @ rates.T
        own = self.table.diagonal()[self.kinds] * rates.diagonal()[blocks] * values
        sources, targets, signs = self._signed_exceptions()
        listed = np.bincount(sources, signs * rates[blocks[sources], blocks[targets]] * values[targets], len(own))
        return by_kind[self.kinds, blocks] - own + listed

    def block_sums(self, blocks: Ints, n_blocks: int, sent: Floats, received: Floats) -> Floats:
        """From each block to each, the sum over the ordered pairs of the set of the product of their ends' values."""
        out, into = (self._by_kind_and_block(values, blocks, n_blocks) for values in (sent, received))
        sums, (sources, targets, signs) = out.T @ self.table @ into, self._signed_exceptions()
        np.add.at(sums, (blocks, blocks), -sent * received * self.table.diagonal()[self.kinds])
        np.add.at(sums, (blocks[sources], blocks[targets]), signs * sent[sources] * received[targets])
        return sums

    def _by_kind_and_block(self, values: Floats, blocks: Ints, n_blocks: int) -> Floats:
        cells = self.kinds.astype(np.int64) * n_blocks + blocks
        return np.bincount(cells, values, len(self.table) * n_blocks).reshape(-1, n_blocks).astype(float)

    def _signed_exceptions(self) -> tuple[Ints, Ints, Ints]:
        """As ordered pairs."""
        pairs = self.exceptions if self.directed else np.concatenate([self.exceptions, self.exceptions[:, ::-1]])
        return pairs[:, 0], pairs[:, 1], 1 - 2 * self.by_kinds(pairs)

    def batches(self, size: int = 1 << 20) -> Iterator[Ints]:
        """All its pairs, about so many at a time."""
        yield self.additions
        for kind, row in enumerate(self.table):
            sources, targets = (np.flatnonzero(end).astype(np.int32) for end in (self.kinds == kind, row[self.kinds]))
            for some in np.array_split(sources, len(sources) * len(targets) // size + 1):
                pairs = np.column_stack([np.repeat(some, len(targets)), np.tile(targets, len(some))])
                pairs = pairs[(np.not_equal if self.directed else np.less)(*pairs.T)]
                yield pairs[self.has(pairs)]

    def pairs(self) -> Ints:
        """All of them, sorted."""
        pairs = np.concatenate(list(self.batches()))
        return pairs[np.argsort(keys_of(pairs))]

    def _ordered(self, pairs: Ints) -> Ints:
        return pairs if self.directed else np.column_stack([np.minimum(*pairs.T), np.maximum(*pairs.T)])

    def _combined(self, other: "PairSet", rule: Callable[[Flags, Flags], Flags]) -> "PairSet":
        joint, kinds = np.unique(self.kinds.astype(np.int64) * len(other.table) + other.kinds, return_inverse=True)
        check_kinds(len(joint))
        own, others = np.divmod(joint, len(other.table))
        table = rule(self.table[np.ix_(own, own)], other.table[np.ix_(others, others)])
        listed = np.concatenate([self.exceptions, other.exceptions])
        return PairSet.of_kinds(kinds, table, self.directed).having(listed, rule(self.has(listed), other.has(listed)))


def check_kinds(count: int) -> None:
    if count > MOST_KINDS:
        raise InputError(
            f"The constraints and unobserved ties tell {count:,} kinds of nodes apart, and the limit is "
            f"{MOST_KINDS:,}. Use fewer levels; for separate networks, use `networks`."
        )
