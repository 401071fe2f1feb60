"""The mixed-membership block model, P(tie i, j) = pi_i' B pi_j, by variational inference on minibatches of nodes.

Ties enter the bound as Poisson counts with that mean. The estimating equations are then unbiased at any density, and
all of a node's non-ties sum in closed form, so that none need be sampled.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np
from pydantic import Field
from scipy import sparse

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery import RecoveryOptions, recover_blocks
from blockfit.blocks.recovery.options import Structure
from blockfit.mixed.corners import corner_of_rows
from blockfit.mixed.held_out import HeldOut, HeldOutScore
from blockfit.mixed.momentum import Momentum
from blockfit.mixed.options import MixedOptions
from blockfit.mixed.pairs import pair_rates
from blockfit.mixed.rows import RowModel, SparseCounts, means_of, refine_rows
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.schema import Common
from blockfit.threads import parallel_map

STAGE = "memberships"
_MINIBATCHES = 4
_WEIGHTS_A_PIECE = 50_000
_STEPS = 3
_PATIENCE = 2
_STRAY = 0.7
_LAST_SWEEPS = 3
_CHEAP_CORNER_WORK = 10**8
_MOST_CORNER_WORK = 10**10
_LEAST_RELATIVE_RATE = 1e-6


class MmsbOptions(MixedOptions):
    structure: Common[Structure] = "assortative"
    """`assortative`: B has a rate for each community, and one between them. `general`: B is full."""
    held_out: float = Field(default=0.05, ge=0, le=0.5)
    """The share of ties, up to 100,000, that are kept back to stop on and to score. The last sweeps use them too."""

    def recovery(self) -> RecoveryOptions:
        return RecoveryOptions(structure=self.structure)


@dataclass
class MmsbFit:
    posteriors: Floats
    matrix: Floats
    lower_bound: list[float] = field(default_factory=list)
    scores: list[HeldOutScore] = field(default_factory=list)
    converged: bool = False


class Inference:
    """`weights` are exp E[log pi]. A directed tie into i from j is in column n + j of row i.

    Whatever visits every node goes a run of nodes at a time: that stays in the cache, and can be shared and canceled.
    """

    def __init__(self, network: Network, blocks: Ints, options: MmsbOptions, progress: Progress) -> None:
        self._general, self._progress = options.structure == "general", progress
        n_nodes, width = network.n_nodes, options.n_communities
        self._priors, self._prior_of = np.full((1, width), options.concentration / width), np.zeros(n_nodes, np.int32)
        size = max(_WEIGHTS_A_PIECE // width, 4 * width)
        self._runs = [slice(first, min(first + size, n_nodes)) for first in range(0, n_nodes, size)]
        self.posteriors, self.weights = np.empty((n_nodes, width)), np.empty((n_nodes, width))
        self._loadings = np.empty((n_nodes * (1 + network.directed), width))
        self._momentum = Momentum()
        self.see(network)
        self._sizes: Floats = self._open(blocks)
        cells = blocks[network.sources].astype(np.int64) * width + blocks[network.targets]
        ties, sizes = np.bincount(cells, minlength=width**2).reshape(width, -1), np.bincount(blocks, minlength=width)
        ties = ties if network.directed else ties + ties.T
        self.matrix = self._rates(ties + ties.mean() / width, np.outer(sizes, sizes) - np.diag(sizes.astype(float)))

    def see(self, network: Network) -> None:
        self._network, ties = network, network.adjacency()
        self._progress.check()
        self._counts = SparseCounts.of(sparse.hstack([ties, ties.T.tocsr()], "csr") if network.directed else ties)
        self._sent_from = np.searchsorted(network.sources, np.arange(network.n_nodes + 1, dtype=np.int32))

    def sweep(self, random: np.random.Generator) -> float:
        """Update each minibatch of nodes given the rest, and then B. Returns the lower bound."""
        n_nodes, width = self.posteriors.shape
        problem = RowModel(self._counts, self._loadings, self._priors, self._prior_of)
        self.matrix = np.minimum(self.matrix * self._momentum.push, 1)
        self._each(self._load, self._runs)
        divergence = 0.0
        for batch in np.array_split(random.permutation(n_nodes), min(_MINIBATCHES, n_nodes)):
            pieces = np.array_split(np.sort(batch), min(len(batch), -(-len(batch) * width // _WEIGHTS_A_PIECE)))
            divergences, changes = zip(*self._each(partial(self._refine, problem), pieces), strict=True)
            divergence, self._sizes = divergence + sum(divergences), self._sizes + sum(changes)
            self._each(self._load, pieces)
        ties, pairs = self.matrix * self._summed(self._tie_slopes), self._summed(self._pairs)
        self.matrix = self._rates(ties if self._network.directed else ties + ties.T, pairs)
        likelihood = self._summed(lambda run: np.log(self._tie_rates(run)).sum())
        bound = float(likelihood - (self.matrix * pairs).sum() / (2 - self._network.directed) - divergence)
        self._momentum.update(self.matrix, bound)
        return bound

    def chances(self, sources: Ints, targets: Ints) -> Floats:
        def of_pairs(first: int) -> Floats:
            sending, receiving = (means_of(self.posteriors[end[first : first + size]]) for end in (sources, targets))
            return np.einsum("ik,ik->i", self._times(sending, self.matrix), receiving)

        size = self._runs[0].stop
        return np.concatenate(self._each(of_pairs, range(0, len(sources), size)))

    def _each(self, function: Callable[[Any], Any], pieces: Iterable[Any]) -> list[Any]:
        def checked(piece: Any) -> Any:
            self._progress.check()
            return function(piece)

        return parallel_map(checked, pieces)

    def _summed(self, function: Callable[[slice], Floats]) -> Floats:
        return reduce(np.add, self._each(function, self._runs))

    def _open(self, blocks: Ints) -> Floats:
        """Ties count for the blocks in which such partners are usual, and for the node's own. Returns the sizes.

        One partner in a block is likelier a stray tie than a membership, and a full count would lock that in.
        """
        (n_nodes, width), (starts, columns, ones) = self.posteriors.shape, self._counts
        certain = sparse.csr_array((np.ones(n_nodes), blocks, np.arange(n_nodes + 1)), (n_nodes, width))
        partners = sparse.csr_array((ones, blocks[columns % n_nodes], starts), (n_nodes, width))
        degrees, sizes = np.diff(starts)[:, None], np.bincount(blocks, minlength=width)
        self._progress.check()
        usual = (certain.T @ partners).toarray() / np.maximum(sizes, 1)[:, None] + 1e-9
        shares = (usual / usual.sum(axis=0)).T

        def open_run(run: slice) -> Floats:
            own = certain[run].toarray()
            if self._general:
                counts = (partners[run] @ shares + own * degrees[run]) / 2
            else:
                counts = np.maximum(partners[run].toarray() - _STRAY, 0) + own * (degrees[run] > 0)
            self.posteriors[run] = self._priors + counts
            self.weights[run] = means_of(self.posteriors[run])
            return self.weights[run].sum(axis=0)

        return self._summed(open_run)

    def _refine(self, problem: RowModel, nodes: Ints) -> tuple[float, Floats]:
        """Returns the nodes' divergence from their prior, and the change in the communities' sizes."""
        before = means_of(self.posteriors[nodes])
        costs = self._times(self._sizes - before, self.matrix)
        if self._network.directed:
            costs += self._times(self._sizes - before, self.matrix.T)
        refined = refine_rows(problem, nodes, costs, self.posteriors, _STEPS, self._progress)
        self.weights[nodes] = refined.weights
        return float(refined.divergences.sum()), np.einsum("ik->k", means_of(self.posteriors[nodes]) - before)

    def _load(self, nodes: Ints | slice) -> None:
        weights = self.weights[nodes]
        self._loadings[: len(self.weights)][nodes] = self._times(weights, self.matrix.T)
        if self._network.directed:
            self._loadings[len(self.weights) :][nodes] = self._times(weights, self.matrix)

    def _times(self, rows: Floats, matrix: Floats) -> Floats:
        if self._general or len(matrix) == 1:
            return rows @ matrix
        product = rows * (matrix.diagonal() - matrix[0, 1])
        product += matrix[0, 1] * np.einsum("ik->i", rows)[:, None]
        return product

    def _tie_rates(self, run: slice) -> Floats:
        """Of the ties whose sources are in a run."""
        network, ties = self._network, slice(self._sent_from[run.start], self._sent_from[run.stop])
        sent = self._times(self.weights[run], self.matrix)
        return pair_rates(sent, self.weights, network.sources[ties] - run.start, network.targets[ties], self._progress)

    def _tie_slopes(self, run: slice) -> Floats:
        """The gradient, by B, of the sum of the logarithms of a run's tie rates."""
        starts = self._sent_from[run.start : run.stop + 1]
        entries = 1 / self._tie_rates(run), self._network.targets[starts[0] : starts[-1]], starts - starts[0]
        inverses = sparse.csr_array(entries, (len(starts) - 1, len(self.weights)))
        return self._crossed(self.weights[run], inverses @ self.weights)

    def _pairs(self, run: slice) -> Floats:
        """The expected ordered pairs of nodes that start in a run, by both communities."""
        means = means_of(self.posteriors[run])
        return self._crossed(means, self._sizes - means)

    def _crossed(self, left: Floats, right: Floats) -> Floats:
        """left' right. If assortative, its entries off the diagonal are replaced by their mean."""
        if self._general or (width := left.shape[1]) == 1:
            return left.T @ right
        diagonal = np.einsum("ik,ik->k", left, right)
        others = max(np.einsum("ik->i", left) @ np.einsum("ik->i", right) - diagonal.sum(), 0) / (width * (width - 1))
        return np.where(np.eye(width, dtype=bool), diagonal, others)

    def _rates(self, ties: Floats, pairs: Floats) -> Floats:
        """B from ties over ordered pairs."""
        if not self._general and len(ties) > 1:
            between = ~np.eye(len(ties), dtype=bool)
            ties, pairs = (np.where(between, cells[between].mean(), cells) for cells in (ties, pairs))
        return np.clip(ties / np.maximum(pairs, 1e-9), _LEAST_RELATIVE_RATE * min(ties.sum() / pairs.sum(), 1), 1)


def fit_mmsb(network: Network, options: MmsbOptions, seed: int, progress: Progress) -> MmsbFit:
    random = np.random.default_rng(derive_seed(seed, "mmsb"))
    held = HeldOut.of(network, options.held_out, random)
    training = held.training if held else network

    def climb(blocks: Ints) -> tuple[float, Inference, MmsbFit]:
        inference = Inference(training, blocks, options, progress)
        fit = MmsbFit(inference.posteriors, inference.matrix)
        watched: list[float] = []
        while len(watched) < options.max_iterations and not fit.converged:
            fit.lower_bound.append(bound := inference.sweep(random))
            if held:
                fit.scores.append(held.score(inference.chances(held.sources, held.targets)))
            watched.append(fit.scores[-1].log_likelihood / held.density if held else bound / network.n_edges)
            progress.report(STAGE, len(watched) / options.max_iterations, lower_bound=bound)
            earlier, recent = watched[:-_PATIENCE], watched[-_PATIENCE:]
            fit.converged = bool(earlier) and max(recent) - max(earlier) <= _PATIENCE * options.gain_a_tie(
                network.n_nodes
            )
        return watched[-1], inference, fit

    _, inference, fit = max(map(climb, _starts(training, options, seed, progress)), key=lambda found: found[0])
    if held:
        inference.see(network)
        for _ in range(_LAST_SWEEPS):
            inference.sweep(random)
    fit.matrix = inference.matrix
    return fit


def _starts(network: Network, options: MmsbOptions, seed: int, progress: Progress) -> Iterator[Ints]:
    """Recovered blocks; and corners, where those are cheap or blocks ended empty. Blocks merge heavy overlaps."""
    width = options.n_communities
    clustering = recover_blocks(network, width, options.recovery(), {}, seed, progress)
    yield clustering.blocks
    work = network.n_nodes * width**2
    if work <= (_MOST_CORNER_WORK if 0 in clustering.summary.block_sizes else _CHEAP_CORNER_WORK):
        ties = network.adjacency()
        ties = ties + ties.T if network.directed else ties
        yield corner_of_rows(ties, width, np.random.default_rng(derive_seed(seed, "corners")), progress)
