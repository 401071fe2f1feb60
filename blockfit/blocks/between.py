"""The part of a hierarchical ERGM between blocks, where ties are independent."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from blockfit.arrays import Flags, Floats, Ints
from blockfit.ergms.counts import pack_counts
from blockfit.ergms.features import Features, add_features, pack_features
from blockfit.ergms.local import BlockTerms, block_specific
from blockfit.ergms.model import Model
from blockfit.ergms.pseudolikelihood.pairs import PairCounter
from blockfit.ergms.pseudolikelihood.regression import regress
from blockfit.ergms.pseudolikelihood.rows import TIES, Rows, stack
from blockfit.ergms.pseudolikelihood.shortcut import Shortcut
from blockfit.ergms.restriction import Restriction
from blockfit.ergms.results import PartOutcome, independent_fit, lost_terms_warnings
from blockfit.ergms.statistics import Statistics, single
from blockfit.ergms.terms.dyadic import mixing
from blockfit.network.graph import build_graph
from blockfit.network.levels import Levels
from blockfit.network.network import Network
from blockfit.network.pairs import pair_count
from blockfit.progress import Progress
from blockfit.rng import derive_seed


@dataclass(frozen=True)
class BetweenModel:
    """Coefficient c belongs to the formula's statistic `statistic_of[c]`, or is an added intercept if that is -1."""

    network: Network
    blocks: Ints
    statistics: Statistics
    statistic_of: Ints
    offsets: Flags
    restriction: Restriction

    @property
    def ties(self) -> Ints:
        network = self.network
        apart = np.flatnonzero(self.blocks[network.sources] != self.blocks[network.targets])
        return np.column_stack([network.sources[apart], network.targets[apart]])

    @cached_property
    def features(self) -> Features:
        return pack_features(self.statistics.features, self.network)

    def measure(self, ties: Ints) -> Floats:
        totals = np.zeros(len(self.statistics))
        add_features(self.features, ties, totals)
        return totals


def between_model(model: Model, membership: Levels, block_terms: BlockTerms) -> BetweenModel:
    """The formula's dyad-independent terms outside N(); `edges` is added if only N() has it, or if there are none."""
    formula = model.statistics
    kept = ~formula.dependent & ~model.sized
    intercepts = np.isin(np.arange(len(formula)), [each.columns for each in formula.features if not each.factors])
    adds_edges = not (intercepts & kept).any() and (intercepts.any() or not kept.any())
    parts = [(single("edges"), -1)] if adds_edges else []

    specific = block_specific(model, block_terms)
    if specific.any():
        pairs = mixing("block", membership, model.network.directed)
        pairs = pairs.select(~np.isin(np.arange(len(pairs)), np.diag(pairs.features[0].columns)))
        for column in np.flatnonzero(specific).tolist():
            term = formula.select(np.arange(len(formula)) == column)
            parts.append((pairs if term.names == ["edges"] else pairs.times(term), column))
    shared = kept & ~specific
    statistics = sum((part for part, _ in parts), Statistics()) + formula.select(shared)
    statistic_of = np.concatenate([*(np.full(len(part), column) for part, column in parts), np.flatnonzero(shared)])
    offsets = np.append(model.offsets, False)[statistic_of]
    return BetweenModel(model.network, membership.codes, statistics, statistic_of, offsets, model.restriction)


def _rows(
    between: BetweenModel, ties: Ints, start: int, stop: int, shortcut: Shortcut, seed: int, progress: Progress
) -> Rows:
    """Of the pairs among the nodes from `start` to `stop`."""
    n_nodes, directed, fixed = stop - start, between.network.directed, between.restriction.pairs
    ties, fixed = (pairs[(start <= pairs[:, 0]) & (pairs[:, 0] < stop)] - np.int32(start) for pairs in (ties, fixed))
    features, graph = between.features.among(np.arange(start, stop)), build_graph(n_nodes, ties, directed)
    counter = PairCounter(
        graph, ties, features, pack_counts([], 0), shortcut, seed, progress, between.blocks[start:stop]
    )
    return counter.rows(between.restriction._replace(pairs=fixed))


def fit_between(
    between: BetweenModel, fixed: Floats, seed: int, progress: Progress, cuts: Sequence[int] = ()
) -> PartOutcome:
    """`fixed` holds the offsets' coefficients, by the formula's statistics. No pair spans one of the `cuts`."""
    names, ties = between.statistics.names, between.ties
    network, bounds = between.network, [0, *cuts, between.network.n_nodes]
    shortcut = Shortcut.of(between.features, network, pair_count(np.diff(bounds), network.directed), len(ties))
    rows = stack(
        [
            _rows(between, ties, start, stop, shortcut, derive_seed(seed, "between", start), progress)
            for start, stop in itertools.pairwise(bounds)
        ]
    )
    estimate = regress(rows, names, np.append(fixed, 0)[between.statistic_of], ~between.offsets, progress)

    whole_part = None
    if not rows.size:
        whole_part = "There is only one block, so there are no pairs between blocks."
    elif not rows.tallies[:, TIES].any() and not between.offsets.all():
        whole_part = "There are no ties between blocks, so the fitted probability of one is 0."
    if whole_part:
        estimate.notes = dict.fromkeys(np.flatnonzero(~between.offsets).tolist(), whole_part)
    fitted = independent_fit(names, rows, estimate, between.offsets, "mle")
    lost = [whole_part] if whole_part else lost_terms_warnings(fitted.summary.coefficients, "between blocks")
    fitted.warnings = lost + shortcut.warnings(rows, "between blocks")
    return fitted
