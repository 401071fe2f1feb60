"""Telling when a chain has left every plausible network behind, and which term drove it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr, expit

from blockfit.arrays import Floats, Ints
from blockfit.ergms.features import log_odds
from blockfit.ergms.local import Block, LocalModel, largest_degree
from blockfit.ergms.sampler.walk import TIE_COUNT
from blockfit.errors import DegeneracyError
from blockfit.progress import Progress

MOST_TIES = 100_000_000
MISFIT = 20.0  # a fit whose draws differ from the data by this factor in ties is degenerate, not just poor
RESEMBLANCE = 2.0  # and beyond this factor, their variance says nothing about that of the data
_HARMLESS_PAIRS = 100  # a smaller block may fill up by chance
_HARMLESS_DEGREE = 300
_SLACK = 40  # ties, by which a tiny network may differ in any case
_SPOTS = np.random.default_rng(0).random((1024, 2))
_MOST_DISPERSION = 60  # the variance of a block's ties over their number, which is at most 1 if they are independent
_NEARLY_FULL = "nearly all of its probability lies on almost complete graphs"
NEVER_SETTLES = "simulated networks drift or hop between modes and never settle"


def degeneracy(local: LocalModel, pull: Floats, symptom: str) -> DegeneracyError:
    """An error that blames the dependent statistic of the formula with the largest `pull`, and gives a remedy.

    Tapering is offered first because it always bounds a chain, where another term may fail in the same way.
    """
    statistics = local.model.statistics
    suspects = [count for count in statistics.counts if count.can_run_away] or statistics.counts
    if not suspects:
        return DegeneracyError(f"The simulation failed: {symptom}. Try less extreme coefficients.")
    culprit = max(suspects, key=lambda count: pull[count.column])
    name, tamed = statistics.names[culprit.column], culprit.histogram.tamed(local.directed)
    remedy = "Fit it by method 'mle' with `taper: true`, which holds simulated networks near the data"
    if taper := local.parameters.taper:
        remedy = f"Taper it more tightly, with `taper: {taper.spread / 2:g}`"
    if tamed and tamed[:4] not in name:
        remedy += f"; or replace the term with {tamed}(0.5, fixed=TRUE), in which each further tie counts less"
    error = DegeneracyError(f"The model is degenerate: {symptom}, driven by the term '{name}'. {remedy}.")
    error.symptom = symptom
    return error


def check_drift(local: LocalModel, coefficients: Floats, means: Floats, most_drift: float, progress: Progress) -> None:
    """Raise if the blocks' mean records have `most_drift` times more ties than the data, or as many times fewer."""
    drawn = means[:, TIE_COUNT].sum()
    if not has_drifted(local, drawn, most_drift):
        return
    own, local = local.parameters.canonical(coefficients), local.tangent(coefficients)
    pull = (own * (means[:, :TIE_COUNT] - local.observed(progress))).sum(axis=0) * np.sign(drawn - local.n_ties)
    raise degeneracy(local, pull, drift_in_words(local, drawn))


def check_stable(local: LocalModel, coefficients: Floats, counts: Floats, ties: list[Ints], progress: Progress) -> None:
    """Raise if the full graph outweighs these ties, or if a pair of chains is far apart in some block's `counts` of
    ties, which are by chain, block and sweep."""
    variances = ((counts[::2] - counts[1::2]) ** 2).mean(axis=(0, 2)) / 2
    if (variances > _MOST_DISPERSION * (counts.mean(axis=(0, 2)) + 1)).any():
        raise degeneracy(local, np.abs(local.parameters.canonical(coefficients)).sum(axis=0), NEVER_SETTLES)
    if metastability(local, coefficients, ties, progress):
        raise degeneracy(local, np.abs(local.parameters.canonical(coefficients)).sum(axis=0), _NEARLY_FULL)


def drift_in_words(local: LocalModel, drawn: float) -> str:
    return f"simulated networks have about {drawn:,.0f} ties where the data have {local.n_ties:,}"


def has_drifted(local: LocalModel, drawn: float, most_drift: float) -> bool:
    plausible = (local.n_ties - _SLACK) / most_drift <= drawn <= most_drift * local.n_ties + _SLACK
    return bool(local.dependent.any()) and not plausible


def metastability(local: LocalModel, coefficients: Floats, ties: list[Ints], progress: Progress) -> list[str]:
    """A warning if the full graph outweighs all graphs like these, in which a chain can stay for ever all the same.

    Graphs like these weigh at most their energy plus the entropy of independent ties at their density.
    """
    if local.parameters.taper:
        return []
    canonical, local = local.parameters.canonical(coefficients), local.tangent(coefficients)
    for block, its_ties, own in zip(local.blocks, ties, canonical, strict=True):
        guard, pairs = Guard(local, block, own, progress), local.pairs[block.index]
        can_fill = block.space.has_full_graph or block.space.n_free(len(block.nodes), local.directed) == pairs
        if pairs < _HARMLESS_PAIRS or len(its_ties) > pairs / 2 or not (guard.can_run_away and can_fill):
            continue
        pull = guard.own * _full_graph_counts(local, block)
        if not pull.sum() > 0:
            continue
        energy = guard.own @ local.measure(block, its_ties, progress)
        entropy = pairs * (entr(len(its_ties) / pairs) + entr(1 - len(its_ties) / pairs))
        if pull.sum() + pairs * guard.random_log_odds().mean() > energy + entropy:
            symptom = f"{_NEARLY_FULL}, which the chains did not reach"
            return [f"{degeneracy(local, pull, symptom)} What was simulated describes only networks near the start."]
    return []


def _full_graph_counts(local: LocalModel, block: Block) -> Floats:
    totals = np.zeros(len(local.model.statistics))
    for count in local.model.statistics.counts:
        totals[count.column] += count.of_full_graph(len(block.nodes), local.directed, local.n_first(block))
    return totals


@dataclass(frozen=True)
class Guard:
    """Watches one block's chain, each time that it outgrows its arrays."""

    local: LocalModel
    block: Block
    own: Floats
    progress: Progress

    @cached_property
    def most_ties(self) -> int:
        """Far more ties than either the data or the dyad-independent terms account for."""
        pairs, n_nodes = int(self.local.pairs[self.block.index]), len(self.block.nodes)
        if not self.can_run_away or pairs < _HARMLESS_PAIRS:
            return min(pairs + 1, MOST_TIES)
        usual = max(len(self.block.ties), pairs * self.local.density, pairs * expit(self.random_log_odds()).mean())
        return int(min(max(20 * usual, 30 * n_nodes), 0.9 * pairs if usual < pairs / 2 else pairs + 1, MOST_TIES))

    def check(self, ties: Ints) -> None:
        if len(ties) >= self.most_ties:
            raise self.error(ties, f"a simulated network runs towards the full graph, past {self.most_ties:,} ties")
        degrees = np.bincount(ties.ravel(), minlength=1)
        if self.can_run_away and degrees.max() > max(_HARMLESS_DEGREE, 5 * largest_degree(self.block.ties)):
            at_hub = np.column_stack(np.broadcast_arrays(degrees.argmax(), np.arange(len(self.block.nodes))))
            if degrees.max() > 10 * (self._chances(at_hub) + self._chances(at_hub[:, ::-1])).sum():
                raise self.error(ties, f"a simulated network grows a clique or a hub of {degrees.max():,} ties")

    def check_drift(self, ties: Ints, change: float, most_drift: float) -> None:
        """Raise, and blame this block, if such a change in the network's ties is too great."""
        if has_drifted(self.local, self.local.n_ties + change, most_drift):
            raise self.error(ties, drift_in_words(self.local, self.local.n_ties + change))

    def error(self, ties: Ints, symptom: str) -> DegeneracyError:
        drawn, observed = (self.local.measure(self.block, each, self.progress) for each in (ties, self.block.ties))
        if len(self.local.blocks) > 1:
            symptom = f"{symptom} (see block '{self.local.label(self.block)}')"
        direction = np.sign(len(ties) - len(self.block.ties))
        return degeneracy(self.local, self.own * (drawn - observed) * direction, symptom)

    @property
    def can_run_away(self) -> bool:
        counts = self.local.model.statistics.counts
        far_reaching = any(self.own[count.column] and count.can_run_away for count in counts)
        return far_reaching and not (self.block.space.is_listed or self.block.space.bounds)

    def random_log_odds(self) -> Floats:
        """The dyad-independent log-odds of a fixed sample of the block's pairs."""
        n_nodes, n_first = len(self.block.nodes), self.local.n_first(self.block)
        places = _SPOTS * [n_first or n_nodes, n_nodes - n_first] + [0, n_first]
        return log_odds(self.local.features, self.own, self.block.nodes[places.astype(int)])

    def _chances(self, pairs: Ints) -> Floats:
        return expit(log_odds(self.local.features, self.own, self.block.nodes[pairs]))
