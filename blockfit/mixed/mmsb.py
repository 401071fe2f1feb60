"""The mixed-membership block model, P(tie i, j) = pi_i' B pi_j, by variational inference on minibatches of nodes.

Ties enter the bound as Poisson counts with that mean. The estimating equations are then unbiased at any density, and
all of a node's non-ties sum in closed form, so that none need be sampled.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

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
from blockfit.mixed.rows import Counts, Problem, means_of, refine_rows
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
    """`weights` are exp E[log pi], and `means` E[pi]. A directed tie into i from j is in column n + j of row i."""

    def __init__(self, network: Network, blocks: Ints, options: MmsbOptions, progress: Progress) -> None:
        self._general, self._progress = options.structure == "general", progress
        n_nodes, width = network.n_nodes, options.n_communities
        self._priors, self._prior_of = np.full((1, width), options.concentration / width), np.zeros(n_nodes, np.int32)
        self.see(network)
        certain = sparse.csr_array((np.ones(n_nodes), (np.arange(n_nodes), blocks)), (n_nodes, width))
        ties = network.adjacency()
        self.posteriors = self._priors + self._opening(ties + ties.T if network.directed else ties, certain)
        self.means = means_of(self.posteriors)
        self.weights = self.means.copy()
        between = (certain.T @ ties @ certain).toarray()
        self.matrix = self._rates(between + between.mean() / width, certain.toarray())
        self._momentum = Momentum()
        self._loadings = np.empty((n_nodes * (1 + network.directed), width))

    def _opening(self, ties: sparse.csr_array, certain: sparse.csr_array) -> Floats:
        """Ties count for the blocks in which such partners are usual, and for the node's own.

        One partner in a block is likelier a stray tie than a membership, and a full count would lock that in.
        """
        partners, degrees = (ties @ certain).toarray(), ties.sum(axis=1)[:, None]
        own = certain.toarray()
        if not self._general:
            return np.maximum(partners - _STRAY, 0) + own * (degrees > 0)
        usual = certain.T @ partners / np.maximum(certain.sum(axis=0), 1)[:, None] + 1e-9
        return (partners @ (usual / usual.sum(axis=0)).T + own * degrees) / 2

    def see(self, network: Network) -> None:
        self._network, ties = network, network.adjacency()
        self._counts = Counts.of(sparse.hstack([ties, ties.T.tocsr()], "csr") if network.directed else ties)

    def sweep(self, random: np.random.Generator) -> float:
        """Update each minibatch of nodes given the rest, and then B. Returns the lower bound."""
        n_nodes, width = self.posteriors.shape
        problem = Problem(self._counts, self._loadings, self._priors, self._prior_of)
        self.matrix = np.minimum(self.matrix * self._momentum.push, 1)
        self._load(np.arange(n_nodes))
        divergence = 0.0
        for batch in np.array_split(random.permutation(n_nodes), min(_MINIBATCHES, n_nodes)):
            pieces = np.array_split(np.sort(batch), min(len(batch), -(-len(batch) * width // _WEIGHTS_A_PIECE)))
            divergence += sum(parallel_map(partial(self._refine, problem, self.means.sum(axis=0)), pieces))
            parallel_map(self._load, pieces)
        self._fit_matrix()
        self._momentum.update(self.matrix, bound := self._expected_likelihood() - divergence)
        return bound

    def chances(self, sources: Ints, targets: Ints) -> Floats:
        return pair_rates(self._times(self.means, self.matrix), self.means, sources, targets, self._progress)

    def _refine(self, problem: Problem, total: Floats, nodes: Ints) -> float:
        """Returns the nodes' divergence from their prior."""
        matrix = self.matrix + self.matrix.T if self._network.directed else self.matrix
        costs = self._times(total - self.means[nodes], matrix)
        refined = refine_rows(problem, nodes, costs, self.posteriors, _STEPS, self._progress)
        self.weights[nodes], self.means[nodes] = refined.weights, means_of(self.posteriors[nodes])
        return float(refined.divergences.sum())

    def _load(self, nodes: Ints) -> None:
        self._loadings[nodes] = self._times(self.weights[nodes], self.matrix.T)
        if self._network.directed:
            self._loadings[len(self.weights) + nodes] = self._times(self.weights[nodes], self.matrix)

    def _times(self, rows: Floats, matrix: Floats) -> Floats:
        if self._general or len(matrix) == 1:
            return rows @ matrix
        return rows * (matrix.diagonal() - matrix[0, 1]) + matrix[0, 1] * np.einsum("ik->i", rows)[:, None]

    def _tie_rates(self) -> Floats:
        sent, network = self._times(self.weights, self.matrix), self._network
        return pair_rates(sent, self.weights, network.sources, network.targets, self._progress)

    def _fit_matrix(self) -> None:
        network, weights = self._network, self.weights
        inverses = sparse.csr_array((1 / self._tie_rates(), (network.sources, network.targets)), (len(weights),) * 2)
        ties = self.matrix * self._crossed(weights, inverses @ weights)
        self.matrix = self._rates(ties if network.directed else ties + ties.T, self.means)

    def _crossed(self, left: Floats, right: Floats) -> Floats:
        """left' right. If assortative, its entries off the diagonal are replaced by their mean."""
        if self._general or (width := left.shape[1]) == 1:
            return left.T @ right
        diagonal = np.einsum("ik,ik->k", left, right)
        others = max(np.einsum("ik->i", left) @ np.einsum("ik->i", right) - diagonal.sum(), 0) / (width * (width - 1))
        return np.where(np.eye(width, dtype=bool), diagonal, others)

    def _pairs(self, means: Floats) -> Floats:
        """The expected ordered pairs of nodes, by both communities."""
        return self._crossed(means, means.sum(axis=0) - means)

    def _rates(self, ties: Floats, means: Floats) -> Floats:
        """B from ties over ordered pairs."""
        pairs = self._pairs(means)
        if not self._general and len(ties) > 1:
            between = ~np.eye(len(ties), dtype=bool)
            ties = np.where(between, ties[between].mean(), ties)
        return np.clip(ties / np.maximum(pairs, 1e-9), _LEAST_RELATIVE_RATE * min(ties.sum() / pairs.sum(), 1), 1)

    def _expected_likelihood(self) -> float:
        expected = (self.matrix * self._pairs(self.means)).sum() / (2 - self._network.directed)
        return float(np.log(self._tie_rates()).sum() - expected)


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
