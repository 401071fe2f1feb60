"""Fitting a temporal ERGM, and running it forward."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.blocks.between import BETWEEN, PREFIX, between_model, fit_between
from blockfit.dynamic.forecast import Dynamics, Run
from blockfit.dynamic.operators import CHANGE, FORM, PERSIST
from blockfit.dynamic.transitions import Side, Transitions, differing
from blockfit.ergms.effects.report import stored_effects
from blockfit.ergms.effects.structure import Structure
from blockfit.ergms.estimation import fit_as_written
from blockfit.ergms.estimation.mixed import fit_with_effects
from blockfit.ergms.estimation.problem import Estimation
from blockfit.ergms.fit import CheckedCount, Effects, Tapering, Variance
from blockfit.ergms.likelihood.completion import IMPUTED_TIES
from blockfit.ergms.local import LocalModel, localize
from blockfit.ergms.options import FitOptions
from blockfit.ergms.results import PartOutcome, joined
from blockfit.ergms.sampler.chain import FixedEffects
from blockfit.ergms.sampler.draws import ChainOptions
from blockfit.errors import InputError
from blockfit.network.levels import Levels
from blockfit.network.pairs import among
from blockfit.progress import Named, Progress, Quiet
from blockfit.rng import derive_seed
from blockfit.simulation.ergms import LocalErgm, Part
from blockfit.simulation.models import Predictor
from blockfit.threads import side_by_side

_TIES_IN_PREDICTIONS = 2_000_000


@dataclass(frozen=True)
class TergmFit:
    within: PartOutcome
    between: PartOutcome | None


def options_by_part(transitions: Transitions, options: FitOptions) -> dict[str, FitOptions]:
    """Each part with its own share of the offsets' coefficients."""
    counts = [int(model.offsets.sum()) for model in transitions.parts.values()]
    if sum(counts) != len(options.offset_coefficients):
        raise InputError(f"`offset_coefficients` needs one value for each of the formula's {sum(counts)} offsets.")
    shares = np.split(np.array(options.offset_coefficients, object), np.cumsum(counts))
    untapered = {"taper": False} if transitions.has_unobserved else {}
    if untapered and options.taper:
        raise InputError("A temporal model cannot be tapered if pairs are unobserved. Leave out `taper`.")
    return {
        part: options.model_copy(update={"offset_coefficients": share.tolist()} | untapered)
        for part, share in zip(transitions.parts, shares, strict=False)
    }


def fit_tergm(
    transitions: Transitions, blocks: Levels | None, options: FitOptions, seed: int, progress: Progress
) -> TergmFit:
    panel = transitions.panel
    side = transitions.side(list(range(len(panel) - 1)))
    membership, within, between = transitions.membership(side, blocks), {}, {}
    for part, its_options in options_by_part(transitions, options).items():
        model = transitions.observed(part).with_offsets(its_options.offset_coefficients)
        local, its_seed = localize(model, membership).tapered(options.spread), derive_seed(seed, part)
        problem = Estimation(
            local, its_options, its_seed, Named(progress, part), "within blocks" if blocks else "in the network"
        )
        inside = functools.partial(fit_as_written, problem)
        if options.node_effects:
            structure, labels = _structure(transitions, side, blocks), blocks.labels if blocks else [""]
            inside = functools.partial(fit_with_effects, [problem], structure, panel.waves[0].ids, labels)
        if blocks:
            apart = Estimation(
                localize(between_model(model, membership, "none")), its_options, its_seed, Quiet(progress), BETWEEN
            )
            within[part], between[part] = side_by_side(inside, functools.partial(fit_between, apart))
        else:
            within[part] = inside()
    return TergmFit(_joined(within), _joined(between) if between else None)


def _structure(transitions: Transitions, side: Side, blocks: Levels | None) -> Structure:
    """In each part, a node has the same effects in all transitions; and with blocks, only within them."""
    panel = transitions.panel
    codes = blocks.codes if blocks else np.zeros(panel.n_nodes, np.int32)
    return Structure.of(panel.waves[0].directed, codes, has_between=False, holders=side.nodes)


def _suffix(part: str) -> str:
    return f"_{part.lower()}" if part else ""


def _joined(parts: dict[str, PartOutcome]) -> PartOutcome:
    """What each part says of itself gets the part's name."""
    for fitted in parts.values():
        fitted.tables.pop(IMPUTED_TIES, None)
    for part, fitted in filter(lambda named: named[0], parts.items()):
        fitted.warnings = [f"{part}: {text}" for text in fitted.warnings]
        fitted.tables = {name + _suffix(part): table for name, table in fitted.tables.items()}
        if taper := fitted.summary.taper:
            taper.statistics[0] = f"{part}~{taper.statistics[0]}"
        rows: list[CheckedCount | Variance] = [*_variances(fitted.summary.effects)]
        for row in rows + list(fitted.summary.check.counts if fitted.summary.check else []):
            row.name = f"{part}~{row.name}"
    return joined(list(parts.values()))


def _variances(effects: Effects | None) -> list[Variance]:
    return effects.node_variances + effects.node_correlations + effects.block_variances if effects else []


class Tergm(Dynamics):
    """`within` and `between` hold all parts' coefficients, end to end. Any effects are at their means in `tables`."""

    def __init__(
        self,
        transitions: Transitions,
        blocks: Levels | None,
        within: Floats,
        between: Floats,
        taper: Tapering | None = None,
        tables: Mapping[str, pl.DataFrame] | None = None,
    ) -> None:
        self.panel, self._transitions, self._blocks = transitions.panel, transitions, blocks
        self._taper, self._tables = taper, tables or {}
        self._coefficients: dict[str, tuple[Floats, Floats]] = {}
        self._names: list[str] = []
        for part, model in transitions.parts.items():
            apart = between_model(model, blocks, "none").statistics.names if blocks else []
            own, within = np.split(within, [len(model.statistics)])
            own_between, between = np.split(between, [len(apart)])
            self._coefficients[part] = own, own_between
            self._names += model.statistics.names + [PREFIX + name for name in apart]

    @property
    def names(self) -> list[str]:
        return self._names

    def measure(self, wave: int, before: Ints, after: Ints, progress: Progress) -> Floats:
        if left_out := self._transitions.left_out(wave):  # as in the data, where they are filled in
            data = self.end(wave)
            after = np.concatenate([after[~left_out.has(after)], data[left_out.has(data)]])
        _, models = self._models(wave, before, after)
        return np.concatenate([model.observed_statistics(progress) for model in models.values()])

    def seen(self, wave: int, before: Ints, after: Ints) -> tuple[Ints, Ints]:
        left_out = self._transitions.left_out(wave)
        return (before[~left_out.has(before)], after[~left_out.has(after)]) if left_out else (before, after)

    def step(self, wave: int, ties: Ints, run: Run) -> list[Ints]:
        side, models = self._models(wave, ties, ties)
        held, drawn = side.joined({wave: ties}), []
        for part, model in models.items():
            seed = derive_seed(run.seed, part)
            draws = model.draw(run.count, lambda ties, _: {"ties": ties}, run.options, seed, Quiet(run.progress))
            of_part = [draw["ties"] for draw in draws.results]
            if part == FORM:
                of_part = [each[~among(each, held)] for each in of_part]
            drawn.append([differing(each, held) for each in of_part] if part == CHANGE else of_part)
        return [side.nodes[np.concatenate(parts)].astype(np.int32) for parts in zip(*drawn, strict=True)]

    def predictor(self, progress: Progress) -> Predictor:
        """The mean, over draws of the next wave, of a tie's probability given the rest of that draw."""
        last = len(self.panel) - 1
        ties, draws = self.panel.ties(last), [self.panel.ties(last)]
        if any(model.statistics.counts for model in self._transitions.parts.values()):
            count = int(np.clip(_TIES_IN_PREDICTIONS // (len(ties) + self.panel.n_nodes), 8, 200))
            draws = self.step(last, ties, Run(count, 1, ChainOptions(), progress))
        predictors = [
            {part: model.predictor(progress) for part, model in self._models(last, ties, drawn)[1].items()}
            for drawn in draws
        ]
        places = self._transitions.side([last]).places[last]

        def predict(sources: Ints, targets: Ints) -> Floats:
            chances, tied = np.zeros(len(sources)), self.panel.waves[last].holds(sources, targets)
            for of_draw in predictors:
                for part, predictor in of_draw.items():
                    free = tied != (part == FORM) if part in (FORM, PERSIST) else np.ones(len(tied), bool)
                    own = predictor(places[sources[free]], places[targets[free]])
                    chances[free] += np.where(tied, 1 - own, own) if part == CHANGE else own
            return chances / len(predictors)

        return predict

    def _models(self, wave: int, before: Ints, after: Ints) -> tuple[Side, dict[str, LocalErgm]]:
        side, models = self._transitions.side([wave]), {}
        membership = self._transitions.membership(side, self._blocks)
        for part, (within, between) in self._coefficients.items():
            model = self._transitions.bind(part, side, side.joined({wave: before}), side.joined({wave: after}))
            local, effects = self._tapered(localize(model, membership), part, wave), None
            apart = Part(localize(between_model(model, membership, "none")), between) if self._blocks else None
            if f"node_effects{_suffix(part)}" in self._tables:
                structure = _structure(self._transitions, side, self._blocks)
                effects = FixedEffects(
                    structure.ends, structure.by_node(stored_effects(structure, self._tables, _suffix(part))[1])
                )
            models[part] = LocalErgm(
                model.network, membership.codes, "full", [Part(local, within)], apart, False, effects
            )
        return side, models

    def _tapered(self, local: LocalModel, part: str, wave: int) -> LocalModel:
        """Towards the observed transition from this wave, or for a forecast towards the last one."""
        if not self._taper or not any(name.startswith(part) for name in self._taper.statistics):
            return local
        side = self._transitions.side([wave := min(wave, len(self.panel) - 2)])
        observed = self._transitions.bind(
            part, side, *(side.joined({wave: ties}) for ties in self.panel.transition(wave))
        )
        return local.tapered(self._taper.spread, localize(observed, self._transitions.membership(side, self._blocks)))
