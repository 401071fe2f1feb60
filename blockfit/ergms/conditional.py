"""The log-odds of a tie within a block, given all the other ties as they were observed."""

from functools import cache

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.ergms.counts import COLUMN, Counts, workspace, write_changes
from blockfit.ergms.features import log_odds
from blockfit.ergms.local import LocalModel, largest_degree
from blockfit.network.graph import Graph
from blockfit.network.pairs import among
from blockfit.progress import Progress


class ConditionalOdds:
    def __init__(self, local: LocalModel, coefficients: Floats, progress: Progress) -> None:
        self._local, self._canonical, self._progress = local, local.parameters.canonical(coefficients), progress
        self._owners, self._places = np.zeros((2, local.model.network.n_nodes), np.int32)
        for number, block in enumerate(local.blocks):
            self._owners[block.nodes], self._places[block.nodes] = number, np.arange(len(block.nodes))
        tangent = local.tangent(coefficients)
        self._graph = cache(lambda number: tangent.graph(local.blocks[number], local.blocks[number].ties))
        self._observed = cache(lambda number: local.measure(local.blocks[number], local.blocks[number].ties, progress))

    def log_odds(self, pairs: Ints) -> Floats:
        """Each pair (a row) is of two nodes of one block."""
        odds, owners = np.empty(len(pairs)), self._owners[pairs[:, 0]]
        for number in np.unique(owners).tolist():
            self._progress.check()
            chosen, coefficients = owners == number, self._canonical[number]
            odds[chosen], places = (
                log_odds(self._local.features, coefficients, pairs[chosen]),
                self._places[pairs[chosen]],
            )
            if self._local.dependent.any():
                graph, counts = self._graph(number)
                odds[chosen] += (_changes(graph, counts, places) * coefficients[counts.about[:, COLUMN]]).sum(axis=1)
            if self._local.parameters.taper:
                odds[chosen] += self._tapering(number, places)
        return odds

    def _tapering(self, number: int, pairs: Ints) -> Floats:
        """The penalty without each pair's tie, less that with it."""
        local, ties, taper = self._local, self._local.blocks[number].ties, self._local.parameters.taper
        assert taper
        counts = local.counts.up_to(largest_degree(ties)).among(local.blocks[number].nodes)
        by_count = _changes(self._graph(number)[0], counts, pairs)
        changes = by_count @ np.eye(len(taper.statistics) + 1)[taper.rows]
        changes[:, 0] = 1
        centres = taper.centres(local.code(local.blocks[number]), self._progress)
        gaps = np.append(len(ties), self._observed(number)[taper.statistics]) - centres
        signs = np.where(among(pairs if local.directed else np.sort(pairs), ties), -1, 1)[:, None]
        return -(changes * (2 * gaps + signs * changes)) @ taper.strengths(centres)


def _changes(graph: Graph, counts: Counts, pairs: Ints) -> Floats:
    changes = np.empty((len(pairs), counts.width))
    write_changes(graph, counts, pairs, changes, workspace(graph))
    return changes
