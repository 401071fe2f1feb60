"""A mixed-membership model to draw networks from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from blockfit.arrays import Ints
from blockfit.mixed.pairs import SparseRates
from blockfit.mixed.stored import stored_factors, stored_matrix, stored_weights
from blockfit.progress import Progress
from blockfit.simulation.models import IndependentModel, Predictor
from blockfit.threads import thread_count


@dataclass(frozen=True)
class MixedModel(IndependentModel):
    """P(tie i, j) = min(1, d_i d_j pi_i' B pi_j). `blocks` are the largest communities.

    In a directed network d_j is the factor of the ties received, which a survey does not have.
    """

    tables: Mapping[str, pl.DataFrame]
    expected_ties: float

    @property
    def width(self) -> int:
        return len(stored_matrix(self.tables))

    @property
    def likely_ties(self) -> float:
        return self.expected_ties

    @property
    def memory_bytes(self) -> float:
        """Beside the weights, a draw among hubs makes many events for each tie that it keeps."""
        weights = len(self.tables["memberships"]) + self.network.n_nodes
        return 100 * weights + (40 * self.width**2 + 400 * self.expected_ties) * thread_count()

    def drawer(self, progress: Progress) -> Callable[[int], Ints]:
        return partial(self._rates(progress).draw, self.network.directed)

    def predictor(self, progress: Progress) -> Predictor:
        rates = self._rates(progress)
        return lambda sources, targets: np.minimum(rates.at(sources, targets), 1)

    def _rates(self, progress: Progress) -> SparseRates:
        """The weight that a node has in every community acts as one more."""
        weights, matrix = stored_weights(self.tables, self.width), stored_matrix(self.tables)
        factors, directed = stored_factors(self.tables["blocks"]), self.network.directed
        matrix = matrix if directed else (matrix + matrix.T) / 2
        matrix = np.column_stack([matrix, matrix.sum(axis=1)])
        matrix = np.vstack([matrix, matrix.sum(axis=0)])
        sending, receiving = (sparse.diags_array(factors[:, role]) @ weights for role in (0, -1))
        return SparseRates(sending, matrix, weights if directed and factors.shape[1] == 1 else receiving, progress)
