"""A mixed-membership model to draw networks from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.mixed.pairs import draw_ties, pair_rates
from blockfit.mixed.stored import stored_factors, stored_matrix, stored_means
from blockfit.progress import Progress
from blockfit.simulation.models import IndependentModel, Predictor
from blockfit.threads import one_blas_thread, thread_count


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
        return 8 * (3 + thread_count()) * self.network.n_nodes * self.width + 400 * self.expected_ties * thread_count()

    def drawer(self, progress: Progress) -> Callable[[int], Ints]:
        left, right = self._factors()
        return lambda seed: draw_ties(left, right, self.network.directed, seed, progress)

    def predictor(self, progress: Progress) -> Predictor:
        left, right = self._factors()
        return lambda sources, targets: np.minimum(pair_rates(left, right, sources, targets, progress), 1)

    def _factors(self) -> tuple[Floats, Floats]:
        means, matrix = stored_means(self.tables, self.width), stored_matrix(self.tables)
        factors, directed = stored_factors(self.tables["blocks"]), self.network.directed
        receiving = means if directed and factors.shape[1] == 1 else means * factors[:, -1:]
        with one_blas_thread():
            return means * factors[:, :1] @ (matrix if directed else (matrix + matrix.T) / 2), receiving
