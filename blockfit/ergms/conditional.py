"""The log-odds of a tie within a block, given all the other ties as they were observed."""

from functools import cache

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.ergms.counts import COLUMN, workspace, write_changes
from blockfit.ergms.features import log_odds
from blockfit.ergms.local import LocalModel
from blockfit.progress import Progress


class ConditionalOdds:
    def __init__(self, local: LocalModel, coefficients: Floats, progress: Progress) -> None:
        self._local, self._coefficients, self._progress = local, coefficients, progress
        self._owners, self._places = np.zeros((2, local.model.network.n_nodes), np.int32)
        for number, block in enumerate(local.blocks):
            self._owners[block.nodes], self._places[block.nodes] = number, np.arange(len(block.nodes))
        self._graph = cache(lambda number: local.graph(local.blocks[number], local.blocks[number].ties))

    def log_odds(self, pairs: Ints) -> Floats:
        """Each pair (a row) is of two nodes of one block."""
        odds, owners = np.empty(len(pairs)), self._owners[pairs[:, 0]]
        for number in np.unique(owners).tolist():
            self._progress.check()
            chosen, coefficients = owners == number, self._local.blocks[number].own(self._coefficients)
            odds[chosen] = log_odds(self._local.features, coefficients, pairs[chosen])
            if self._local.dependent.any():
                graph, counts = self._graph(number)
                changes = np.empty((int(chosen.sum()), counts.width))
                write_changes(graph, counts, self._places[pairs[chosen]], changes, workspace(graph))
                odds[chosen] += (changes * coefficients[counts.about[:, COLUMN]]).sum(axis=1)
        return odds
