"""The Gibbs sampler of the mixed-membership block model."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from blockfit.arrays import Bits, Floats, Ints, NamedArrays
from blockfit.chunks import chunks
from blockfit.mixed import urns
from blockfit.mixed.chain import Chain
from blockfit.mixed.kinds import Kinds
from blockfit.mixed.options import DirichletOptions
from blockfit.mixed.pairs import pair_rates
from blockfit.mixed.priors import (
    FIRST_CONCENTRATION,
    GREATEST_SHAPE,
    PRIOR_TIES,
    draw_concentration,
    draw_shares,
    factor_shape,
)
from blockfit.mixed.urns import LIKELIHOOD, PLAIN, RECEIVED, SENT, Matrix, Model, Prior, Sums, Urns
from blockfit.mixed.variates import EXCESS, SQUARES
from blockfit.network.network import Network
from blockfit.progress import Progress
from blockfit.rng import stream

SPARE_SLOTS = 8
_FACTOR_ROUNDS = 12


def degrees_by_role(network: Network) -> Ints:
    """A column of degrees; or, if directed, one of ties sent and one of ties received."""
    both = np.column_stack([np.bincount(end, minlength=network.n_nodes) for end in (network.sources, network.targets)])
    return both if network.directed else both.sum(axis=1, keepdims=True)


def sweep_work(network: Network, width: int, general: bool) -> float:
    return 30.0 * network.n_edges + 150.0 * network.n_nodes + 100.0 * general * width**2 + 3e5


def _added(parts: list[Sums]) -> Sums:
    return Sums(*(np.sum(each, axis=0) for each in zip(*parts, strict=True)))


class TieChain(Chain):
    """Ties are Poisson with mean d_i d_j pi_i' B pi_j. Starts with each node wholly in its block.

    B's free entries are its rows, one after the other, if it is `general`; or else its diagonal and the rate between.
    Unobserved pairs are left out. The nodes must be in the order of their `Kinds`, each of which has loads of its own.
    """

    def __init__(
        self, network: Network, blocks: Ints, width: int, general: bool, options: DirichletOptions, progress: Progress
    ) -> None:
        self.network, self.width, self.general = network, width, general
        self._options, self._progress = options, progress
        n_nodes, degrees = network.n_nodes, degrees_by_role(network)
        self.work, self._kinds = sweep_work(network, width, general), Kinds.of(network)
        self._totals = degrees.sum(axis=1)
        starts = np.append(0, np.cumsum(np.minimum(self._totals + SPARE_SLOTS, width)))
        slots, factors = np.zeros(starts[-1], urns.SLOT), np.ones(degrees.shape)
        slots["community"][starts[:-1]], slots["ends"][starts[:-1]] = blocks, self._totals
        self.urns = Urns(starts, np.ones(n_nodes, np.int32), slots, degrees, factors)
        self._places, self._means = np.zeros((network.n_edges, 2), np.int16), np.zeros(len(slots), urns.MEAN)
        self._running = np.empty(width)

        sizes = np.bincount(blocks, minlength=width)
        self._weights = (options.concentration or FIRST_CONCENTRATION) * (sizes + 1) / (n_nodes + width)
        self._shape, self._kept = np.array([1.0 * options.degree_corrected]), np.zeros(3)
        self._ties, self._loads = self._block_counts(blocks), np.zeros((len(self._kinds.spans), 2, width))
        self._rates, self._scales = np.ones((2, len(self._ties)))
        self._overlaps, self._kept_overlaps = np.zeros((2, width, width if general else 0))
        self._by_kind: list[Sums] = []
        for span in self._kinds.spans:
            members = np.bincount(blocks[span], minlength=width).astype(float)
            own = np.stack([np.diag(members) if general else members[None]] * 2)
            self._by_kind.append(Sums(np.tile(members, (3, 1)), own, members.sum(keepdims=True), np.zeros(3)))
        self._draw_rates(_added(self._by_kind), np.random.default_rng(0))

    def sweep(self, seed: int) -> float:
        random, state = np.random.default_rng(seed), stream(seed)
        self._ties[:] = self._draw_ends(0, self.network.n_edges, self._rates, state)
        sums = self._draw_nodes(state)
        likelihood = self._draw_rates(sums, random) + sums.moments[LIKELIHOOD]
        if self._options.degree_corrected:
            self._shape[0] = factor_shape(sums.moments[EXCESS], sums.moments[SQUARES])
        self._draw_prior(random, state)
        return float(likelihood)

    def loosen(self, concentration: float) -> None:
        """For the next sweep, let every community in at every node. Left alone, a pure start can stay pure for long."""
        self._weights[:] = concentration / self.width

    def stiffen(self) -> None:
        """For the next sweep, hold the factors close to 1."""
        self._shape[0] = GREATEST_SHAPE

    def rates(self) -> Floats:
        """On the scale on which each community's factors have a mean of 1."""
        return self._rates * self._scales

    def keep(self, weight: float) -> None:
        """The weights are summed, with factors that grow so as to give the same means."""
        added = self._kept[0] * weight / (1 - weight) if weight < 1 else 1.0
        self._kept[0] += added
        self._kept[1:] += weight * (np.array([self._weights.sum(), self._shape[0]]) - self._kept[1:])
        self._kept_overlaps += weight * (self._overlaps - self._kept_overlaps)
        for first, last in self._runs():
            urns.keep_weights(self.urns, first, last, self._means, added)

    def forget(self) -> None:
        """All that was kept."""
        self._means[:], self._kept[:] = 0, 0

    def state(self) -> NamedArrays:
        names = "places", "totals", "weights", "shape", "kept", "loads", "scales", "rates", "kept_overlaps"
        records = {"slots": self.urns.slots.view(np.int32), "means": self._means.view(np.int32)}
        own = {"used": self.urns.used, "factors": self.urns.factors}
        return {name: getattr(self, f"_{name}") for name in names} | records | own

    @property
    def concentration(self) -> float:
        return float(self._kept[1])

    @property
    def degree_shape(self) -> float | None:
        return float(self._kept[2]) or None

    def means(self) -> sparse.csr_array:
        """The posterior means of the weights."""
        held, shape = np.flatnonzero(self._means["weight"]), (self.network.n_nodes, self.width)
        cells, starts = self._means[held], np.searchsorted(held, self.urns.starts)
        weights = cells["weight"].astype(float)
        weights /= np.repeat(np.add.reduceat(weights, starts[:-1]), np.diff(starts))
        return sparse.csr_array((weights, cells["community"].copy(), starts), shape)

    def factors(self, means: sparse.csr_array, rates: Floats) -> Floats:
        """The degree factors' posterior means at these weights and free entries of B, with a column for each role."""
        degrees, factors, shape = self.urns.degrees, np.ones(self.urns.degrees.shape), self.degree_shape or 0.0
        parts = [(span, means[span]) for span in self._kinds.spans]
        for _ in range(_FACTOR_ROUNDS if shape else 0):
            self._progress.check()
            masses = np.array([factors[span][:, [SENT, -1]].T @ part for span, part in parts])
            loads = np.vstack(
                [part @ own.T for (_, part), own in zip(parts, self._loads_of(rates, masses), strict=True)]
            )
            factors = np.sqrt(factors * (shape + degrees) / (shape + loads[:, : degrees.shape[1]]))
        return factors

    def misfit_variances(self, means: sparse.csr_array, rates: Floats, degree: float) -> Floats:
        """Of B's free entries, where two communities share more members than the Dirichlet prior has it, or fewer.

        Ties cannot tell a weight below about 1 / sqrt(degree) from none, so that part of the excess may pass for B.
        """
        if not self.general:
            return np.zeros_like(rates)
        matrix, leaks = self.square(rates), self._kept_overlaps / (means.sum(axis=0)[:, None] + 1)
        shifts = leaks @ matrix - leaks.sum(axis=1, keepdims=True) * matrix
        shifts += matrix @ leaks.T - matrix * leaks.sum(axis=1)
        return (shifts**2).ravel() / degree

    def square(self, entries: Floats) -> Floats:
        """B, from its free entries."""
        if self.general:
            return entries.reshape(self.width, self.width)
        return np.where(np.eye(self.width, dtype=bool), entries[:-1], entries[-1])

    def chances(self, sources: Ints, targets: Ints) -> Floats:
        """The pairs' rates at the present draw."""
        found = np.empty(len(sources))
        urns.write_chances(self.urns, sources, targets, *self._model(self._rates), self._totals, self._running, found)
        return found

    def log_likelihood(self) -> float:
        """Of the ties, given their number, at the present draw and with the ends summed out."""
        network, slots, factors = self.network, self.urns.slots, self.urns.factors
        cells = slots["weight"].astype(float), slots["community"].copy(), self.urns.starts
        weights = sparse.csr_array(cells, (network.n_nodes, self.width)).toarray()
        left, right = weights * factors[:, :1] @ self.square(self._rates), weights * factors[:, -1:]
        rates = pair_rates(left, right, network.sources, network.targets, self._progress)
        sent, received, own = (np.add.reduceat(each, self._kinds.firsts) for each in (left, right, left * right))
        total = ((sent @ received.T - np.diag(own.sum(axis=1))) * self._kinds.seen).sum()
        return float(np.log(rates / total + 1e-300).sum())

    def extended_to(self, network: Network, progress: Progress) -> "TieChain":
        """This chain, on more ties among the same nodes. The new ties' ends start in the first slots."""
        slots, starts = self.urns.slots, self.urns.starts
        chain = TieChain(network, slots["community"][starts[:-1]], self.width, self.general, self._options, progress)
        for name in ("weights", "shape", "loads", "rates"):
            chain.state()[name][:] = self.state()[name]
        chain.urns.used[:], chain.urns.factors[:] = self.urns.used, self.urns.factors
        chain.urns.slots[:] = 0
        for place in range(self.urns.used.max()):
            nodes = np.flatnonzero(self.urns.used > place)
            chain.urns.slots[chain.urns.starts[nodes] + place] = slots[starts[nodes] + place]
        known = self.network.holds(network.sources, network.targets)
        chain._places[known] = self._places
        for end in (network.sources[~known], network.targets[~known]):
            np.add.at(chain.urns.slots["ends"], chain.urns.starts[end], 1)
        slot_pairs = self.urns.used[network.sources].astype(float) @ self.urns.used[network.targets]
        chain.work += 4 * slot_pairs + 150 * float(self.urns.used.sum())
        return chain

    def _runs(self) -> Iterator[tuple[int, int]]:
        return chunks(self.network.n_nodes, 20 * self.network.n_nodes, self._progress)

    def _runs_by_kind(self) -> Iterator[tuple[int, int, int]]:
        for kind, span in enumerate(self._kinds.spans):
            for first, last in chunks(size := span.stop - span.start, 20 * size, self._progress):
                yield kind, span.start + first, span.start + last

    def _loads_of(self, rates: Floats, masses: Floats) -> Floats:
        """For each kind, from the masses that each SENT and RECEIVED."""
        seen = self._kinds.seen
        partners = zip(seen @ masses[:, RECEIVED], seen.T @ masses[:, SENT], strict=True)
        return np.array([self._times(rates, *each) for each in partners])

    def _block_counts(self, blocks: Ints, part: slice = slice(None)) -> Floats:
        """Of these ties, how many fall to each free entry of B."""
        width, sending = self.width, blocks[self.network.sources[part]].astype(np.int64)
        receiving = blocks[self.network.targets[part]]
        cells = sending * width + receiving if self.general else np.where(sending == receiving, sending, width)
        return np.bincount(cells, minlength=width**2 if self.general else width + 1).astype(float)

    def _model(self, rates: Floats) -> tuple[Matrix, Prior]:
        reach = self._times(rates, self._weights, self._weights)
        prior = Prior(self._weights, np.cumsum(self._weights), reach, np.cumsum(self._weights * reach[SENT]))
        if self.general:
            return Matrix(self.square(rates), np.empty(0), 0.0), prior
        return Matrix(np.empty((0, 0)), rates[:-1], float(rates[-1])), prior

    def _times(self, rates: Floats, sent_to: Floats, received_from: Floats) -> Floats:
        """B times the first, and B' times the second."""
        if self.general:
            return np.array([self.square(rates) @ sent_to, received_from @ self.square(rates)])
        both = np.array([sent_to, received_from])
        return both * rates[:-1] + (both.sum(axis=1, keepdims=True) - both) * rates[-1]

    def _draw_ends(self, start: int, stop: int, rates: Floats, state: Bits) -> Floats:
        """Of a range of the ties. Returns how many fall to each free entry of B."""
        model, ties = self._model(rates), np.zeros((self.width if self.general else 1, self.width))
        for first, last in self._runs():
            urns.release_slots(self.urns, first, last)
        for first, last in chunks(stop - start, 2 * (stop - start), self._progress):
            part = slice(start + first, start + last)
            ends = self.network.sources[part], self.network.targets[part], self._places[part]
            urns.draw_ends(self.urns, *ends, *model, ties, self._running, state)
        return ties.ravel() if self.general else np.append(ties, stop - start - ties.sum())

    def _draw_nodes(self, state: Bits) -> Sums:
        model, self._by_kind = self._model(self._rates), [Sums(*map(np.zeros_like, each)) for each in self._by_kind]
        for kind, first, last in self._runs_by_kind():
            its_model = Model(*model, self._loads[kind])
            urns.draw_nodes(self.urns, first, last, its_model, self._shape[0], self._by_kind[kind], state)
        sums = _added(self._by_kind)
        if self.general:
            total = self._weights.sum()
            expected = self.network.n_nodes * np.outer(self._weights, self._weights) / (total * (total + 1))
            self._overlaps[:] = (sums.own[1] - expected) * (1 - np.eye(self.width))
        return sums

    def _draw_prior(self, random: np.random.Generator, state: Bits) -> None:
        model, opened, tops = self._model(self._rates), np.zeros(self.width), self._loads.max(axis=2)
        for kind, first, last in self._runs_by_kind():
            its_model = Model(*model, self._loads[kind])
            urns.draw_unseen(self.urns, first, last, its_model, tops[kind], opened, self._totals, state)
        repeats = np.bincount(self._totals)
        concentration = self._options.concentration or draw_concentration(
            self._weights.sum(), opened.sum(), repeats, state
        )
        self._weights[:] = concentration * draw_shares(1 + opened, random)

    def _pairs(self, sending: Floats, receiving: Floats, own: Floats, own_total: float) -> Floats:
        """For each free entry, the ordered pairs of distinct nodes."""
        if self.general:
            return np.maximum(np.outer(sending, receiving) - own, 0).ravel()
        within = sending * receiving - own[0]
        return np.maximum(np.append(within, sending.sum() * receiving.sum() - own_total - within.sum()), 0)

    def _exposures(self, sums: Sums) -> tuple[Floats, Floats]:
        """For each free entry of B, its pairs by their factors, and those of its prior. This also sets the scales."""
        network, masses, half = self.network, sums.masses, 1 / (2 - self.network.directed)
        pairs = half * self._pairs(masses[SENT], masses[RECEIVED], sums.own[0], sums.own_total[0])
        plain = half * self._pairs(masses[PLAIN], masses[PLAIN], sums.own[1], network.n_nodes)
        # An empty community is expected to be as close-knit as any, and tied to the rest no more than usual.
        usual = PRIOR_TIES * half * network.n_nodes**2 / network.n_edges
        prior_pairs = np.where(np.eye(self.width), 1, usual).ravel() if self.general else np.ones(self.width + 1)
        prior_pairs[-1] = 1 if self.general else usual
        self._scales[:] = self._mirrored((pairs + prior_pairs) / (plain + prior_pairs))
        for kind, other in np.argwhere(~self._kinds.seen):
            (sent, own, own_total, _), received = self._by_kind[kind], self._by_kind[other].masses[RECEIVED]
            pairs -= half * self._pairs(sent[SENT], received, own[0] * (kind == other), own_total[0] * (kind == other))
        return pairs.clip(0), prior_pairs

    def _draw_rates(self, sums: Sums, random: np.random.Generator) -> float:
        """Returns B's part of the log-likelihood."""
        pairs, prior_pairs = self._exposures(sums)
        drawn = random.standard_gamma(self._pooled(self._ties) + PRIOR_TIES) / (self._pooled(pairs) + prior_pairs)
        self._rates[:] = self._mirrored(drawn) + 1e-100
        self._loads[:] = self._loads_of(self._rates, np.array([each.masses for each in self._by_kind]))
        return float(self._ties @ np.log(self._rates) - pairs @ self._rates)

    def _pooled(self, counts: Floats) -> Floats:
        """An undirected tie counts for both of its entries."""
        if self.network.directed or not self.general:
            return counts
        square = self.square(counts)
        return (square + square.T - np.diag(square.diagonal())).ravel()

    def _mirrored(self, entries: Floats) -> Floats:
        if self.network.directed or not self.general:
            return entries
        return self._pooled(np.triu(self.square(entries)).ravel())
