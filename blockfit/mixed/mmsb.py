"""Fit the mixed-membership block model: short trials on most of the ties choose a start, and one chain goes on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy import sparse

from blockfit.arrays import Floats, Ints
from blockfit.blocks.recovery import RecoveryOptions, recover_blocks
from blockfit.blocks.recovery.agreement import adjusted_rand
from blockfit.blocks.recovery.limits import FEW_BLOCKS, MOST_GENERAL_BLOCKS
from blockfit.blocks.recovery.options import Structure
from blockfit.mixed.chain import Rates, Trace, fading, run_chain
from blockfit.mixed.choice import HELD_SHARE, TriedCount, choose_count, shortfall
from blockfit.mixed.corners import corner_of_rows
from blockfit.mixed.dense import PairChain
from blockfit.mixed.held_out import HeldOut, HeldOutScore
from blockfit.mixed.kinds import in_order_of_kinds
from blockfit.mixed.options import MOST_COMMUNITIES, DirichletOptions
from blockfit.mixed.priors import FIRST_CONCENTRATION, fits_as_well, may_hide_a_core, scale_variances
from blockfit.mixed.ties import TieChain
from blockfit.network.gaps import unobserved_pairs
from blockfit.network.network import Network
from blockfit.network.pairs import pair_count
from blockfit.progress import Progress, Quiet
from blockfit.rng import derive_seed
from blockfit.schema import Common
from blockfit.threads import parallel_map

TRIAL_SWEEPS = 40
_LAST_SWEEPS = 5
_EXPLORING_SWEEPS, _EXPLORING_WORK = 500, 6e8
_EXPLORING, _ROUGH = 1.0, 2.0  # concentrations
_SAME_COMMUNITIES = 0.7
_REFILLS = 3
_SCRAP = 0.35
_USUAL_SHARE = 0.05
_CHEAP_CORNER_WORK = 10**8
_MOST_CORNER_WORK = 10**10
_ALWAYS_GENERAL = 8
_TIES_A_GENERAL_RATE = 100
_TIES_CHECKED = 2000
_DENSE, _DENSE_SWEEPS = 0.2, 60


class MmsbOptions(DirichletOptions):
    structure: Common[Structure | Literal["auto"]] = "auto"
    """`assortative`: B has a rate for each community, and one between them. `general`: B is full. `auto` chooses."""
    held_out: float = Field(default=_USUAL_SHARE, ge=0, le=0.5)
    """The share of ties, up to 100,000, that the trials keep back and are scored on. The fit itself uses all ties."""

    def structures(self, width: int, n_ties: int) -> list[Structure]:
        """Those to try. The first is kept unless another is clearly better."""
        if self.structure != "auto":
            return [self.structure]
        if width > FEW_BLOCKS:
            return ["assortative"]
        if width <= _ALWAYS_GENERAL and n_ties >= _TIES_A_GENERAL_RATE * width**2:
            return ["general"]
        return ["assortative", "general"]

    def most_communities(self, network: Network) -> int:
        most = MOST_GENERAL_BLOCKS if self.structure == "general" else MOST_COMMUNITIES
        return min(most, max(network.n_nodes // 3, 1))


@dataclass(frozen=True)
class MmsbFit:
    """`scores` are of the winning trial, after each of its sweeps."""

    structure: Structure
    concentration: float
    degree_shape: float | None
    trace: Trace
    means: sparse.csr_array
    factors: Floats
    rates: Rates
    scores: list[HeldOutScore]
    tried: list[TriedCount]

    def saturated_share(self, network: Network) -> float:
        """Of evenly spaced ties, those whose rate reaches 1."""
        chosen = slice(None, None, network.n_edges // _TIES_CHECKED + 1)
        sources, targets = network.sources[chosen], network.targets[chosen]
        rates = (self.means[targets] * (self.means[sources] @ self.rates.estimate)).sum(axis=1)
        return float(np.mean(rates * self.factors[sources, 0] * self.factors[targets, -1] >= 1))


class Trial(NamedTuple):
    chain: TieChain
    terms: Floats
    scores: list[HeldOutScore]

    def total(self) -> float:
        return float(self.terms.sum())

    def unless_beaten_by(self, other: "Trial") -> "Trial":
        """By more than chance."""
        gain, error = shortfall(self.terms, other.terms)
        return other if gain > 2 * error else self

    def is_rivalled_by(self, other: "Trial") -> bool:
        """Whether the other has other communities, and is not clearly worse."""
        loss, error = shortfall(other.terms, self.terms)
        blocks = (_largest_of(trial.chain.means()) for trial in (self, other))
        return loss < 3 * error and adjusted_rand(*blocks) < _SAME_COMMUNITIES


def fit_mmsb(network: Network, options: MmsbOptions, seed: int, progress: Progress) -> MmsbFit:
    if not (unobserved := unobserved_pairs(network)):
        return _fit_in_order(network, options, seed, progress)
    ordered, places = in_order_of_kinds(network, unobserved)
    fit = _fit_in_order(ordered, options, seed, progress)
    return replace(fit, means=fit.means[places], factors=fit.factors[places])


def _fit_in_order(network: Network, options: MmsbOptions, seed: int, progress: Progress) -> MmsbFit:
    random, width, tried = np.random.default_rng(derive_seed(seed, "mmsb")), options.n_communities, list[TriedCount]()
    held = HeldOut.of(network, options.held_out or _USUAL_SHARE, random)
    if width == "auto":
        more = HeldOut.of(network, max(options.held_out, HELD_SHARE), random)
        width, tried = choose_count(
            lambda count: Trials(network, more, count, options, seed, Quiet(progress)).best().terms,
            1,
            options.most_communities(network),
            progress,
        )
    chain, _, scores = Trials(network, held, width, options, seed, progress, explore=True).best()
    chain = by_ties = chain.extended_to(network, progress)
    if network.n_edges >= _DENSE * pair_count(network.n_nodes, network.directed):
        chain = _by_pairs(by_ties, options, seed, progress)
    trace = run_chain(chain, options, derive_seed(seed, "chain"), progress)
    means, shape = chain.means(), by_ties.degree_shape
    scales = scale_variances(means, shape)
    scales = scales.ravel() if chain.general else np.append(scales.diagonal(), scales.diagonal().min() / width)
    usual = trace.kept.mean(axis=0)
    rates = trace.rates(scales + chain.misfit_variances(means, usual, 2 * network.n_edges / network.n_nodes) / usual**2)
    squares = Rates(*(np.minimum(chain.square(entries), 1) for entries in rates))
    factors = by_ties.factors(means, np.minimum(rates.estimate, 1))
    structure: Structure = "general" if chain.general else "assortative"
    return MmsbFit(
        structure,
        chain.concentration,
        shape,
        trace,
        means,
        factors,
        squares,
        scores if options.held_out else [],
        tried,
    )


def _by_pairs(chain: TieChain, options: MmsbOptions, seed: int, progress: Progress) -> PairChain:
    """The chain on the ties gives the factors and the start."""
    n_sweeps, rates = min(_DENSE_SWEEPS, options.max_iterations or _DENSE_SWEEPS), np.zeros(1)
    for number in range(1, n_sweeps + 1):
        chain.loosen(_EXPLORING)
        chain.sweep(derive_seed(seed, "factors", number))
        chain.keep(fading(number))
        rates = rates + fading(number) * (chain.rates() - rates)
    blocks, factors = _largest_of(chain.means()), chain.factors(chain.means(), rates)
    dense = PairChain(chain.network, blocks, factors, chain.width, chain.general, options, progress)
    for number in range(n_sweeps):
        dense.loosen(_ROUGH)
        dense.sweep(derive_seed(seed, "dense", number))
    return dense


class Trials:
    """Short chains without the held-out ties, which score them."""

    def __init__(
        self,
        network: Network,
        held: HeldOut | None,
        width: int,
        options: MmsbOptions,
        seed: int,
        progress: Progress,
        explore: bool = False,
    ) -> None:
        self._most_exploring = explore * min(_EXPLORING_SWEEPS, options.max_iterations or _EXPLORING_SWEEPS)
        self._held, self._width, self._options, self._seed, self._progress = held, width, options, seed, progress
        self._training, self._structures = (
            held.training if held else network,
            options.structures(width, network.n_edges),
        )
        self._starts = list(
            starting_blocks(self._training, width, self._structures, options.degree_corrected, seed, progress)
        )

    def best(self) -> Trial:
        return reduce(Trial.unless_beaten_by, (self._best_under(each == "general") for each in self._structures))

    def _best_under(self, general: bool) -> Trial:
        """Factors can stand in for a core, and a chain does not find its way back. So it is tried without them too."""
        trials, stiff = self._from_starts(general, stiff=False), None
        best = max(trials, key=Trial.total)
        if general and may_hide_a_core(best.chain.degree_shape):
            stiff = max(self._from_starts(general, stiff=True), key=Trial.total)
            stiff = None if may_hide_a_core(stiff.chain.degree_shape) else stiff
        for _ in range(_REFILLS):
            blocks = _refilled(self._training, best.chain.means(), self._seed, self._progress)
            if blocks is None or (trial := self._run(blocks, general, rough=True, stiff=False)).total() <= best.total():
                break
            trials.append(best := trial)
        n_sweeps = min(self._most_exploring, int(_EXPLORING_WORK / best.chain.work))
        if general and n_sweeps >= 2 * TRIAL_SWEEPS and any(map(best.is_rivalled_by, filter(None, [*trials, stiff]))):
            return self._best_explored(trials, stiff, n_sweeps)
        return stiff.unless_beaten_by(best) if stiff else best

    def _from_starts(self, general: bool, stiff: bool) -> list[Trial]:
        """All starts but the first are rough, and are shaken harder."""
        return parallel_map(lambda start: self._run(start, general, start is not self._starts[0], stiff), self._starts)

    def _best_explored(self, trials: list[Trial], stiff: Trial | None, n_sweeps: int) -> Trial:
        """Where ties say little of each node, trials end far apart, and the few held-out ties cannot rank them. So
        each goes on, with mixed weights, since a nearly pure chain hardly moves; and all its ties judge its draws."""

        def explored(trial: Trial) -> tuple[Floats, Trial]:
            trial.chain.forget()
            concentration, heights = self._options.concentration or _EXPLORING, list[float]()
            trial = self._swept(trial.chain, n_sweeps, n_sweeps, concentration, trial is stiff, heights)
            return np.array(heights), trial

        found = parallel_map(explored, list(filter(None, [*trials, stiff])))
        heights, best = max(found[: len(trials)], key=lambda each: each[0].mean())
        return found[-1][1] if stiff and fits_as_well(found[-1][0], heights) else best

    def _run(self, blocks: Ints, general: bool, rough: bool, stiff: bool) -> Trial:
        chain = TieChain(self._training, blocks, self._width, general, self._options, Quiet(self._progress))
        n_sweeps = min(TRIAL_SWEEPS, self._options.max_iterations or TRIAL_SWEEPS)
        return self._swept(chain, n_sweeps, n_sweeps // 2, _ROUGH if rough else FIRST_CONCENTRATION, stiff)

    def _swept(
        self,
        chain: TieChain,
        n_sweeps: int,
        n_loose: int,
        concentration: float,
        stiff: bool,
        heights: list[float] | None = None,
    ) -> Trial:
        """`heights` gains the log-likelihoods of some of the later draws."""
        held, chances, scores, n_kept = self._held, np.zeros(1), [], max(n_sweeps // 8, _LAST_SWEEPS)
        for number in range(1, n_sweeps + 1):
            self._progress.report("trials", number / n_sweeps)
            if number <= n_loose:
                chain.loosen(concentration)
            if stiff:
                chain.stiffen()
            chain.sweep(derive_seed(self._seed, "trial", number))
            if number > n_sweeps - n_kept:
                chain.keep(1 / min(number, number - n_sweeps + n_kept))
            if heights is not None and number > n_sweeps / 2 and number % 3 == 0:
                heights.append(chain.log_likelihood())
            if held:
                chances = chances + fading(number) * (chain.chances(held.sources, held.targets) - chances)
                scores.append(held.score(chances))
        return Trial(chain, held.terms(chances) if held else np.zeros(1), scores)


def _refilled(network: Network, means: sparse.csr_array, seed: int, progress: Progress) -> Ints | None:
    """Blocks in which each dying community takes half of a large one, which no chain would do; None if none is dying.

    A dying community is small, and is made of scraps of other communities' members.
    """
    blocks, sizes = _largest_of(means), means.sum(axis=0)
    scraps = (means * means).sum(axis=0) <= _SCRAP * sizes
    dead, largest = np.flatnonzero(scraps & (sizes < sizes.mean() / 2)), np.argsort(-sizes, kind="stable")
    for community, large in zip(dead, largest[sizes[largest] > sizes.mean()], strict=False):
        if (part := network.keep_nodes(inside := blocks == large)).n_edges:
            blocks[inside] = np.where(_corners(part, 2, seed, progress) == 1, community, large)
    return blocks if len(dead) else None


def _largest_of(means: sparse.csr_array) -> Ints:
    cells = means.tocoo()
    return cells.col[np.lexsort((-cells.data, cells.row))[means.indptr[:-1]]]


def starting_blocks(
    network: Network, width: int, structures: list[Structure], corrected: bool, seed: int, progress: Progress
) -> Iterator[Ints]:
    """Recovered blocks; and corners, where those are cheap or blocks ended empty. Blocks merge heavy overlaps.

    A core differs from its periphery mostly by its degrees, so a general search is also made without their correction.
    """
    searches = [RecoveryOptions(degree_corrected=corrected)]
    if "general" in structures:
        searches += [RecoveryOptions(structure="general", degree_corrected=on) for on in sorted({False, corrected})]
    found, limit = list[Ints](), _CHEAP_CORNER_WORK
    for search in searches:
        clustering = recover_blocks(network, width, search, {}, seed, Quiet(progress))
        limit = _MOST_CORNER_WORK if 0 in clustering.summary.block_sizes else limit
        if not any(np.array_equal(clustering.blocks, blocks) for blocks in found):
            found.append(clustering.blocks)
            yield clustering.blocks
    if width > 1 and network.n_nodes * width**2 <= limit:
        yield _corners(network, width, seed, progress)


def _corners(network: Network, width: int, seed: int, progress: Progress) -> Ints:
    ties = network.adjacency()
    if (unobserved := unobserved_pairs(network)) and (answered := ~unobserved.ends()[0]).sum() > width:
        ties = sparse.csr_array(ties[answered].T)  # or the silent would stand out as a corner
    elif network.directed:
        ties = ties + ties.T
    return corner_of_rows(ties, width, np.random.default_rng(derive_seed(seed, "corners")), progress)
