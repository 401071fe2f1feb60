"""Fitting a temporal ERGM, and running it forward."""

import functools
from dataclasses import dataclass

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.blocks.between import between_model, fit_between
from blockfit.dynamic.forecast import Dynamics, Run
from blockfit.dynamic.transitions import FORM, Side, Transitions
from blockfit.ergms.estimation import fit_local
from blockfit.ergms.fit import Fit
from blockfit.ergms.local import localize
from blockfit.ergms.model import Model
from blockfit.ergms.options import FitOptions
from blockfit.ergms.results import PartOutcome
from blockfit.ergms.sampler.draws import ChainOptions
from blockfit.errors import InputError
from blockfit.network.levels import Levels
from blockfit.network.pairs import among
from blockfit.progress import Named, Progress, Quiet
from blockfit.rng import derive_seed
from blockfit.simulation.models import LocalErgm, Predictor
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
    shares = np.split(np.array(options.offset_coefficients), np.cumsum(counts))
    return {
        part: options.model_copy(update={"offset_coefficients": share.tolist()})
        for part, share in zip(transitions.parts, shares, strict=False)
    }


def fit_tergm(
    transitions: Transitions, blocks: Levels | None, options: FitOptions, seed: int, progress: Progress
) -> TergmFit:
    panel = transitions.panel
    side = transitions.side(list(range(len(panel) - 1)))
    before, after = (side.joined({wave: panel.transition(wave)[end] for wave in side.places}) for end in (0, 1))
    membership, within, between = transitions.membership(side, blocks), {}, {}
    for part, its_options in options_by_part(transitions, options).items():
        model, named = transitions.bind(part, side, before, after), Named(progress, part)
        its_seed, where = derive_seed(seed, part), "within blocks" if blocks else "in the network"
        inside = functools.partial(_fit_inside, model, membership, its_options, its_seed, named, where)
        if blocks:
            apart, fixed = between_model(model, membership, "none"), its_options.fixed_values(model)
            outside = functools.partial(fit_between, apart, fixed, its_seed, Quiet(progress), side.cuts)
            within[part], between[part] = side_by_side(inside, outside)
        else:
            within[part] = inside()
    return TergmFit(_joined(within), _joined(between) if between else None)


def _fit_inside(
    model: Model, blocks: Levels, options: FitOptions, seed: int, progress: Progress, where: str
) -> PartOutcome:
    return fit_local(localize(model, blocks), options, seed, progress, where)


def _joined(parts: dict[str, PartOutcome]) -> PartOutcome:
    summary = functools.reduce(Fit.joined, (fitted.summary for fitted in parts.values()))
    values = np.concatenate([fitted.values for fitted in parts.values() if fitted.values is not None])
    warnings = [f"{part}: {text}" if part else text for part, fitted in parts.items() for text in fitted.warnings]
    tables: dict[str, pl.DataFrame] = {
        "_".join(filter(None, [name, part.lower()])): table
        for part, fitted in parts.items()
        for name, table in fitted.tables.items()
    }
    return PartOutcome(summary, values, warnings, tables)


class Tergm(Dynamics):
    """`within` and `between` hold all parts' coefficients, end to end."""

    def __init__(self, transitions: Transitions, blocks: Levels | None, within: Floats, between: Floats) -> None:
        self.panel, self._transitions, self._blocks = transitions.panel, transitions, blocks
        self._coefficients: dict[str, tuple[Floats, Floats]] = {}
        self._names: list[str] = []
        for part, model in transitions.parts.items():
            apart = between_model(model, blocks, "none").statistics.names if blocks else []
            own, within = np.split(within, [len(model.statistics)])
            own_between, between = np.split(between, [len(apart)])
            self._coefficients[part] = own, own_between
            self._names += model.statistics.names + [f"between.{name}" for name in apart]

    @property
    def names(self) -> list[str]:
        return self._names

    def measure(self, wave: int, before: Ints, after: Ints, progress: Progress) -> Floats:
        _, models = self._models(wave, before, after)
        return np.concatenate([model.observed_statistics(progress) for model in models.values()])

    def step(self, wave: int, ties: Ints, run: Run) -> list[Ints]:
        side, models = self._models(wave, ties, ties)
        held, drawn = side.joined({wave: ties}), []
        for part, model in models.items():
            seed = derive_seed(run.seed, part)
            draws = model.draw(run.count, lambda ties, _: {"ties": ties}, run.options, seed, Quiet(run.progress))
            of_part = [draw["ties"] for draw in draws.results]
            drawn.append([each[~among(each, held)] for each in of_part] if part == FORM else of_part)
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
                    free = tied != (part == FORM) if part else np.ones(len(tied), bool)
                    chances[free] += predictor(places[sources[free]], places[targets[free]])
            return chances / len(predictors)

        return predict

    def _models(self, wave: int, before: Ints, after: Ints) -> tuple[Side, dict[str, LocalErgm]]:
        side, models = self._transitions.side([wave]), {}
        membership = self._transitions.membership(side, self._blocks)
        for part, (within, between) in self._coefficients.items():
            model = self._transitions.bind(part, side, side.joined({wave: before}), side.joined({wave: after}))
            apart = between_model(model, membership, "none") if self._blocks else None
            local = localize(model, membership)
            models[part] = LocalErgm(model.network, membership.codes, "full", local, within, apart, between, False)
        return side, models
