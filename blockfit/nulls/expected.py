"""What modularity subtracts: the ties to be expected between nodes, by the classes of their degrees."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.nulls.spaces import Multigraph
from blockfit.nulls.sums import add_class_ties, match_counts

_MOST_RANK, _LEAST_FACTOR = 12, 1e-3  # beside the first; smaller ones are mostly the samples' noise
_CELLS_AT_ONCE = 1 << 22


class DegreeClasses(NamedTuple):
    """The distinct degrees, each node's place among them, and how many nodes have each."""

    degrees: Ints
    of_node: Ints
    sizes: Ints


class Factors(NamedTuple):
    """Vectors, a row a node, such that nodes i and j expect the sum of `signs * vectors[i] * vectors[j]` ties."""

    vectors: Floats
    signs: Floats


class ClassTable:
    """Ties by the source's out-degree and the target's in-degree; if undirected, each counts both ways."""

    def __init__(self, graph: Multigraph) -> None:
        self.graph = graph
        self.out, self.into = (
            DegreeClasses(*np.unique(ends, return_inverse=True, return_counts=True)) for ends in graph.degrees
        )
        self.pairs = np.outer(self.out.sizes, self.into.sizes)
        self.total = graph.n_ties * (1 if graph.directed else 2)

    def count(self, batches: Iterator[Ints]) -> NamedArrays:
        ties = np.zeros(self.pairs.shape)
        for batch in batches:
            add_class_ties(batch, self.out.of_node, self.into.of_node, ties)
        return {"ties": ties if self.graph.directed else ties + ties.T}

    def standard(self) -> "Expectation":
        return Expectation(self, np.outer(self.out.degrees, self.into.degrees) / self.total)

    def sampled(self, ties: Floats, n_samples: int) -> "Expectation":
        return Expectation(self, ties / n_samples / self.pairs)


@dataclass(frozen=True, eq=False)
class Expectation:
    """`rates[k, l]` is the expected number of ties from a node of class k to one of class l."""

    table: ClassTable
    rates: Floats

    def shares_within(self, labels: Ints) -> Floats:
        """The share of all ties that each community expects to hold."""
        table, ones = self.table, np.ones(len(labels))
        senders, receivers = (sparse.csr_array((ones, (labels, side.of_node))) for side in (table.out, table.into))
        step = _CELLS_AT_ONCE // self.rates.shape[1]
        parts = [
            receivers[first : first + step].multiply(senders[first : first + step] @ self.rates).sum(axis=1)
            for first in range(0, senders.shape[0], step)
        ]
        return np.concatenate(parts) / table.total

    def modularity(self, labels: Ints) -> float:
        graph = self.table.graph
        return float(match_counts(graph.ties[None], labels)[0] / graph.n_ties - self.shares_within(labels).sum())

    def factors(self) -> Factors:
        """The leading singular vectors of the rates, both directions added. They guide a search, and score nothing."""
        table = self.table
        left_scale, right_scale = (np.sqrt(side.sizes / side.degrees.clip(1)) for side in (table.out, table.into))
        left, values, right = np.linalg.svd(left_scale[:, None] * self.rates * right_scale, full_matrices=False)
        rank = int((values[:_MOST_RANK] > _LEAST_FACTOR * values[0]).sum())
        sending = left[:, :rank] * np.sqrt(values[:rank]) / left_scale[:, None]
        receiving = right[:rank].T * np.sqrt(values[:rank]) / right_scale[:, None]
        # uv' + vu' = ((u + v)(u + v)' - (u - v)(u - v)') / 2, and if undirected one of the two is nearly always 0.
        vectors, signs = np.hstack([sending, sending]), np.repeat([1.0, -1.0], rank)
        partners = np.hstack([receiving, -receiving])
        if table.graph.directed:
            return Factors((vectors[table.out.of_node] + partners[table.into.of_node]) / np.sqrt(2), signs)
        vectors = (vectors + partners) / 2
        used = np.abs(vectors).max(axis=0) > 1e-7 * np.abs(vectors).max()
        return Factors(np.ascontiguousarray(vectors[:, used])[table.out.of_node], signs[used])
