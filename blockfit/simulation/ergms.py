"""ERGMs that whole networks can be drawn from: plain or hierarchical, and with or without node effects."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from scipy.special import expit

from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.blocks.between import PREFIX
from blockfit.ergms.conditional import ConditionalOdds
from blockfit.ergms.effects.posterior import Posterior, Sweep
from blockfit.ergms.effects.report import stored_effects
from blockfit.ergms.effects.structure import Structure
from blockfit.ergms.features import add_features, log_odds
from blockfit.ergms.local import LocalModel
from blockfit.ergms.sampler.chain import FixedEffects, Sampler
from blockfit.ergms.sampler.degeneracy import MISFIT, MOST_TIES
from blockfit.ergms.sampler.draws import ChainOptions, Draw, Draws, bundle, draw_blocks, unbundle
from blockfit.ergms.sampler.independent import IndependentTies
from blockfit.ergms.sampler.walk import TIE_COUNT
from blockfit.ergms.statistics import Feature
from blockfit.ergms.summary import constants
from blockfit.ergms.valued.chain import CountSampler
from blockfit.errors import InputError
from blockfit.network.pair_sets import PairSet
from blockfit.progress import Meter, Named, Progress, Quiet
from blockfit.rng import derive_seed
from blockfit.simulation.models import NetworkModel, Predictor, Use
from blockfit.threads import parallel_map, thread_count

WhichEffects = Literal["fitted", "new"]
Complete = Callable[[int, Ints, Floats], NamedArrays]  # from a draw's number, and its chains' ties and statistics

_STEP = 0.1  # longer than a fit's: draws need no such precision
_TUNING_SWEEPS, _BURN_IN_SWEEPS, _SWEEPS_A_DRAW = 12, 60, 4
_TIES_IN_PREDICTIONS = 2_000_000
_DRAWS_A_RUN, _TIES_AT_ONCE = 100, 4_000_000
_SPARSE_DEGREE = 50  # ties for each node


@dataclass(frozen=True)
class Part:
    local: LocalModel
    coefficients: Floats

    def given(self) -> "Part":
        return replace(self, local=self.local.given())

    def observed(self, progress: Progress) -> Floats:
        return self.local.parameters.total(self.local.tangent(self.coefficients).observed(progress))

    def likely_ties(self) -> float:
        """As many as a sparse network may have, within what the terms allow; more if one rewards ties without bound."""
        local, statistics, canonical = self.local, self.local.model.statistics, self._canonical
        low, high = sum((_log_odds_range(feature, canonical) for feature in statistics.features), np.zeros(2))
        for count in statistics.counts:
            low = -np.inf if (canonical[:, count.column] < 0).any() else low
            high += 0 if count.can_run_away else canonical[:, count.column].max(initial=0)
        pairs = local.n_free[0]
        guess = np.clip(_SPARSE_DEGREE * local.model.network.n_nodes, pairs * expit(low), pairs * expit(high))
        return float(min(guess * (3 if self._may_run_away else 1), pairs))

    def runaway_ties(self) -> float:
        """At which the chain of the largest block would be stopped, were the model degenerate."""
        if not self._may_run_away:
            return 0
        block, pairs = self.local.blocks[self.local.pairs.argmax()], self.local.pairs.max()
        usual = max(len(block.ties), self.likely_ties() / 3 * pairs / self.local.pairs.sum())
        return float(min(max(MISFIT * usual, 30 * len(block.nodes)), pairs, MOST_TIES))

    @property
    def _canonical(self) -> Floats:
        return self.local.parameters.canonical(self.coefficients)

    @property
    def _may_run_away(self) -> bool:
        counts, canonical = self.local.model.statistics.counts, self._canonical
        return any(count.can_run_away and (canonical[:, count.column] > 0).any() for count in counts)


def _log_odds_range(feature: Feature, canonical: Floats) -> Floats:
    """The least and the most that a feature adds to a pair's log-odds, in any block."""
    weights = np.pad(canonical, [(0, 0), (0, 1)])[:, feature.columns]
    ends = np.array([weights.min(), weights.max()] if weights.size else [0, 0])
    for factor in feature.factors:
        products = np.outer(ends, np.clip(factor.bounds(), -1e6, 1e6))
        ends = np.array([products.min(), products.max()])
    return ends


@dataclass(frozen=True)
class LocalErgm(NetworkModel):
    """The `parts` are drawn by chains, and any part `between` blocks exactly. Nodes may have fixed `effects`."""

    parts: list[Part]
    between: Part | None = None
    fitted: bool = True
    effects: FixedEffects | None = None
    known: dict[str, Floats] = field(default_factory=dict)  # of a fit to targets

    @property
    def unobserved(self) -> PairSet | None:
        return self.parts[0].local.model.space.unobserved

    def imputing(self) -> NetworkModel:
        if not self.unobserved:
            return super().imputing()
        between = self.between and self.between.given()
        return replace(self, parts=[part.given() for part in self.parts], between=between)

    @property
    def targets(self) -> dict[str, Floats] | None:
        return None if self.parts[0].local.model.targets is None else self.known

    @property
    def networks(self) -> LocalModel | None:
        return self.parts[0].local if self.parts[0].local.model.space.layers else None

    @property
    def names(self) -> list[str]:
        apart = self.between.local.names if self.between else []
        return [name for part in self.parts for name in part.local.names] + [PREFIX + name for name in apart]

    @property
    def warnings(self) -> list[str]:
        return self.parts[0].local.model.warnings

    @property
    def reuse_note(self) -> str | None:
        if not self.parts[0].local.parameters.taper:
            return None
        return "The taper holds draws near the observed ties and dependent statistics, so those agree in any case."

    @property
    def likely_ties(self) -> float:
        if self.fitted:
            return max(self.network.n_edges, sum(part.local.n_ties for part in self._every_part))
        return max(self.network.n_edges, sum(part.likely_ties() for part in self._every_part))

    @property
    def memory_bytes(self) -> float:
        """A fit's own chains have shown that they stay near the data."""
        return 0 if self.fitted else 150 * thread_count() * max(part.runaway_ties() for part in self.parts)

    @property
    def _every_part(self) -> list[Part]:
        return self.parts + ([self.between] if self.between else [])

    def observed_statistics(self, progress: Progress) -> Floats:
        return np.concatenate([part.observed(progress) for part in self._every_part]) + self._constants

    @cached_property
    def _constants(self) -> Floats:
        first = constants(self.parts[0].local)
        return np.pad(first, (0, len(self.names) - len(first)))

    def predictor(self, progress: Progress) -> Predictor:
        """Where the rest of the network is not all known, the mean over some completions of it."""
        first = self.parts[0]
        if first.local.model.space.reference:
            raise InputError("A model of counts gives no probability of a tie here. Use `simulate`.")
        if first.local.model.space.keeps_ties or self.targets is not None:
            raise InputError(
                "A prediction is of one tie given all the others. Those fix it, if the degrees or the number of ties "
                "are constrained; and a fit to target statistics has none. Use `simulate`."
            )
        if not (self.unobserved and (first.local.dependent.any() or first.local.model.space.bounds)):
            return self._predictor_given(first.local, progress)
        count = int(np.clip(_TIES_IN_PREDICTIONS // (first.local.n_ties + self.network.n_nodes), 8, 400))
        imputing = LocalErgm(self.network, self.blocks, "full", [first.given()], fitted=False, effects=self.effects)
        draws = imputing.draw(count, lambda ties, _: {"ties": ties}, ChainOptions(), 1, progress).results
        predictors = [
            self._predictor_given(first.local.with_ties(first.local.cut(draw["ties"])), progress) for draw in draws
        ]
        return lambda sources, targets: reduce(np.add, (each(sources, targets) for each in predictors)) / count

    def _predictor_given(self, local: LocalModel, progress: Progress) -> Predictor:
        (first, *apart), space = self._every_part, local.model.space
        within, codes = ConditionalOdds(local, first.coefficients, progress), local.membership.codes
        whole = (
            self.network.with_ties(local.whole([block.ties for block in local.blocks]))
            if space.bounds
            else self.network
        )

        def predict(sources: Ints, targets: Ints) -> Floats:
            pairs, inside = np.column_stack([sources, targets]), codes[sources] == codes[targets]
            odds = np.full(len(pairs), -np.inf)
            odds[inside] = within.log_odds(pairs[inside])
            for part in apart:
                odds[~inside] = log_odds(part.local.features, part.coefficients, pairs[~inside])
            chances = self._chances(pairs, odds, inside | (len(self.parts) > 1))
            if space.free or space.bounds:
                return np.where(space.may_flip(pairs, whole), chances, whole.holds(sources, targets))
            return chances

        return predict

    def _chances(self, pairs: Ints, log_odds: Floats, has_effects: np.ndarray) -> Floats:
        return expit(log_odds + has_effects * self.effects.log_odds(pairs) if self.effects else log_odds)

    def draw(self, n_draws: int, use: Use, options: ChainOptions, seed: int, progress: Progress) -> Draws:
        between, independent, space = self.between, None, self.parts[0].local.model.space
        if options.start == "empty" and space.bounds and (space.keeps_ties or space.bounds.least.any()):
            raise InputError("The empty network does not meet the constraints. Set `start` to 'observed'.")
        if space.reference:
            return self._draw_counts(n_draws, use, options, seed, progress)
        if between:
            model, space = between.local.model, between.local.blocks[0].space
            independent = IndependentTies(self.network, model.statistics.features, between.coefficients, space)

        def complete(index: int, ties: Ints, statistics: Floats) -> NamedArrays:
            if between and independent:
                apart, totals = (
                    np.concatenate([space.held, independent.draw(derive_seed(seed, "between", index), progress)]),
                    0 * between.coefficients,
                )
                add_features(between.local.features, apart, totals)
                ties, statistics = np.concatenate([ties, apart]), np.concatenate([statistics, totals])
            return use(self._in_scope(ties), statistics + self._constants)

        return self._draw_by_chains(n_draws, complete, options, seed, progress)

    def _draw_counts(self, n_draws: int, use: Use, options: ChainOptions, seed: int, progress: Progress) -> Draws:
        """Those between blocks come from chains of their own."""
        apart: list[NamedArrays] = [{"ties": np.empty((0, 3), np.int32), "totals": np.empty(0)}] * n_draws
        if self.between:
            alone, its_seed = replace(self, parts=[self.between], between=None), derive_seed(seed, "between")
            apart = alone._draw_by_chains(
                n_draws,
                lambda _, ties, totals: {"ties": ties, "totals": totals},
                options,
                its_seed,
                Named(progress, "between"),
            ).results

        def complete(index: int, ties: Ints, statistics: Floats) -> NamedArrays:
            totals = np.concatenate([statistics, apart[index]["totals"]])
            return use(np.concatenate([ties, apart[index]["ties"]]), totals + self._constants)

        return self._draw_by_chains(n_draws, complete, options, seed, progress)

    def _draw_by_chains(
        self, n_draws: int, complete: Complete, options: ChainOptions, seed: int, progress: Progress
    ) -> Draws:
        (part,), most_drift = self.parts, MISFIT if self.fitted else None

        def use(draw: Draw) -> NamedArrays:
            return complete(draw.index, part.local.whole(draw.ties), part.local.parameters.total(draw.statistics))

        sampler = CountSampler if part.local.model.space.reference else Sampler
        return draw_blocks(
            part.local, part.coefficients, n_draws, use, options, seed, progress, most_drift, self.effects, sampler
        )


@dataclass(frozen=True, kw_only=True)
class MixedErgm(LocalErgm):
    """With random effects, whose posterior means are its `effects`. Each draw has effects of its own: drawn from their
    posterior, if they are the `fitted` nodes'; or else from their distribution."""

    structure: Structure
    variances: Floats
    which: WhichEffects
    imputes: bool = False

    @classmethod
    def stored(
        cls, plain: LocalErgm, structure: Structure, tables: Mapping[str, pl.DataFrame], which: WhichEffects
    ) -> Self:
        variances, means = stored_effects(structure, tables)
        fields: dict[str, Any] = vars(plain) | {"effects": FixedEffects(structure.ends, means)}
        return cls(**fields, structure=structure, variances=variances, which=which)

    def imputing(self) -> NetworkModel:
        if not self.unobserved:
            return super().imputing()
        return replace(self, which="fitted", imputes=True, between=self.between and self.between.given())

    @property
    def reuse_note(self) -> str | None:
        if self.which == "new" or not self.structure.of_nodes:
            return super().reuse_note
        return (
            "The nodes' effects were fitted to these same ties, so the degrees and the blocks' sizes in ties agree "
            "almost by construction. `effects: new` draws other nodes, and so tests their distribution too."
        )

    def _chances(self, pairs: Ints, log_odds: Floats, has_effects: np.ndarray) -> Floats:
        if self.which == "fitted":
            return super()._chances(pairs, log_odds, has_effects)
        columns, (of_nodes, of_blocks) = self.structure.ends.of(pairs), self.structure.roots(self.variances)
        shared = (self.blocks[pairs[:, 0]] == self.blocks[pairs[:, 1]])[:, None]
        by_blocks = np.where(shared, of_blocks[columns].sum(axis=1) ** 2, (of_blocks[columns] ** 2).sum(axis=1))
        spreads = np.sqrt((of_nodes[columns] ** 2).sum(axis=(1, 2)) + by_blocks.sum(axis=1)) * has_effects
        nodes, weights = np.polynomial.hermite_e.hermegauss(24)
        return expit(log_odds[:, None] + spreads[:, None] * nodes) @ weights / weights.sum()

    def _draw_by_chains(
        self, n_draws: int, complete: Complete, options: ChainOptions, seed: int, progress: Progress
    ) -> Draws:
        meter, quiet = Meter(progress, "simulating", n_draws), Quiet(progress)
        per_run = 1 if self.which == "new" else math.ceil(n_draws / math.ceil(n_draws / _DRAWS_A_RUN))
        draw = self._of_new_nodes if self.which == "new" else self._from_posterior

        def counted(index: int, ties: Ints, statistics: Floats) -> NamedArrays:
            meter.advance()
            return complete(index, ties, statistics)

        def run(number: int) -> NamedArrays:
            indices = range(number * per_run, min((number + 1) * per_run, n_draws))
            return bundle(draw(indices, counted, options, derive_seed(seed, "effects", number), quiet))

        results = unbundle(progress.share("runs", math.ceil(n_draws / per_run), run))
        return Draws(results, per_run, np.concatenate([result.pop("spacings") for result in results]), [])

    def _of_new_nodes(
        self, indices: range, complete: Complete, options: ChainOptions, seed: int, progress: Progress
    ) -> list[NamedArrays]:
        effects, drawn = FixedEffects(self.structure.ends, self.structure.drawn(self.variances, seed)), []
        for number, part in enumerate(self.parts):
            alone = LocalErgm(self.network, self.blocks, "full", [part], fitted=False, effects=effects)
            drawn.append(
                alone.draw(
                    1,
                    lambda ties, totals: {"ties": ties, "totals": totals},
                    options,
                    derive_seed(seed, number),
                    progress,
                )
            )
        ties, totals = (np.concatenate([each.results[0][name] for each in drawn]) for name in ("ties", "totals"))
        totals -= np.concatenate([constants(part.local) for part in self.parts])
        return [complete(indices[0], ties, totals) | {"spacings": _extremes(drawn[0].spacings)}]

    def _from_posterior(
        self, indices: range, complete: Complete, options: ChainOptions, seed: int, progress: Progress
    ) -> list[NamedArrays]:
        """The fit's own pair of chains, which give draws by turns."""
        assert self.effects
        values, runs = [part.coefficients for part in self.parts], itertools.count()
        posterior = Posterior(self.structure, [part.local for part in self.parts], values, progress)
        posterior.begin_at(self.effects.values, empty=options.start == "empty")

        def sweeps(count: int) -> Iterator[Sweep]:
            gaussian = posterior.start(values, self.variances, 1.0, derive_seed(seed, next(runs)))
            yield from posterior.sweeps(gaussian, count, _STEP)
            posterior.keep()

        def in_sweeps(moves: int | None, usual: int) -> int:
            return usual if moves is None else math.ceil(moves / posterior.spacings.min())

        # Short runs tune the steps but leave too many ties, so the burn-in ends with a long one.
        if burn_in := in_sweeps(options.burn_in, _BURN_IN_SWEEPS):
            for count in (_TUNING_SWEEPS, _TUNING_SWEEPS, burn_in):
                deque(sweeps(count), 0)
        apart, results = in_sweeps(options.spacing, _SWEEPS_A_DRAW), list[NamedArrays]()
        at_once = max(2, min(_TIES_AT_ONCE // (self.network.n_edges + 1), 20))
        for first in range(0, len(indices), at_once):
            some, drawn = indices[first : first + at_once], list[tuple[int, Ints, Floats]]()
            for sweep in itertools.islice(sweeps(len(some) * apart), apart - 1, None, apart):
                index = some[len(drawn)]
                imputed = [records for records in sweep.imputed if records is not None]
                by_part = zip(self.parts, imputed if self.imputes else sweep.records, strict=True)
                totals = [part.local.parameters.total(records[index % 2, :, :TIE_COUNT]) for part, records in by_part]
                drawn.append((index, posterior.network(index % 2, self.imputes), np.concatenate(totals)))
            results += parallel_map(lambda each: complete(*each), drawn)
        return [result | {"spacings": _extremes(apart * posterior.spacings)} for result in results]


def _extremes(spacings: Ints) -> Ints:
    return np.sort(spacings)[[0, -1]] if len(spacings) else spacings
