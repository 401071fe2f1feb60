"""An actor-oriented model on a panel: its periods, its fit and its forecasts."""

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.dynamic.forecast import Dynamics, Run, changes
from blockfit.dynamic.panel import Panel
from blockfit.dynamic.saom.effects import read_effects
from blockfit.dynamic.saom.moments import Moments, columns_of, fit_by_moments
from blockfit.dynamic.saom.periods import Period, Process
from blockfit.ergms.sampler.draws import ChainOptions
from blockfit.errors import InputError
from blockfit.network.pairs import among, keys_of
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.simulation.models import Predictor
from blockfit.threads import parallel_map

MOST_ACTORS = 30_000  # a count of links between two actors has 15 bits
_PREDICTING_RUNS = 1000


class Saom(Dynamics):
    """`parameters` holds each period's log rate, then the coefficients. Forecasts go on at the last period's rate."""

    def __init__(self, panel: Panel, formula: str, parameters: Floats | None = None) -> None:
        self.panel, self._n_periods = panel, len(panel) - 1
        self._effect_names, self._effects = read_effects(formula, panel)
        if panel.n_nodes > MOST_ACTORS:
            raise InputError(f"An actor-oriented model takes at most {MOST_ACTORS:,} nodes. Use tergm.")
        self.parameters = self._first_guess() if parameters is None else parameters

    @property
    def names(self) -> list[str]:
        return self._effect_names

    @property
    def parameter_names(self) -> list[str]:
        return [f"rate.{period + 1}" for period in range(self._n_periods)] + self._effect_names

    def targets(self) -> Floats:
        """The observed statistics, which the estimate must reproduce."""
        totals = np.zeros(len(self.parameters))
        for wave in range(self._n_periods):
            before, after = self.panel.transition(wave)
            totals[self._columns(wave)] += self._period(wave, before).measure(self._inward(wave, after))
        return totals

    def fit(self, n_runs: int, seed: int, progress: Progress) -> Moments:
        periods = [self._period(wave, self.panel.transition(wave)[0]) for wave in range(self._n_periods)]
        found = fit_by_moments(periods, self.targets(), self.parameters, self.parameter_names, n_runs, seed, progress)
        self.parameters = found.parameters
        return found

    def measure(self, wave: int, before: Ints, after: Ints, progress: Progress) -> Floats:
        return self._period(wave, before).measure(self._inward(wave, after))[1:]

    def step(self, wave: int, ties: Ints, run: Run) -> list[Ints]:
        process = Process(self._period(wave, ties), self.parameters[self._columns(wave)], run.progress)
        actors = np.flatnonzero(self.panel.staying(wave)).astype(np.int32)
        return parallel_map(lambda k: actors[process.draw(derive_seed(run.seed, k))], range(run.count))

    def predictor(self, progress: Progress) -> Predictor:
        """The share of runs that end with the tie, counting one more run in which it has its kind's mean chance."""
        ties, n_actors = self.panel.ties(self._n_periods), int(self.panel.present[-1].sum())
        drawn = np.concatenate(self.step(self._n_periods, ties, Run(_PREDICTING_RUNS, 1, ChainOptions(), progress)))
        kept, keys = among(drawn, ties).sum() / _PREDICTING_RUNS, np.sort(keys_of(drawn))
        formed, untied = len(drawn) / _PREDICTING_RUNS - kept, n_actors * (n_actors - 1) - len(ties)

        def predict(sources: Ints, targets: Ints) -> Floats:
            pairs = np.column_stack([sources, targets])
            runs = keys.searchsorted(keys_of(pairs), "right") - keys.searchsorted(keys_of(pairs))
            usual = np.where(among(pairs, ties), kept / max(len(ties), 1), formed / max(untied, 1))
            return (runs + usual) / (_PREDICTING_RUNS + 1)

        return predict

    def _first_guess(self) -> Floats:
        """Rates somewhat above the changes seen, and the density at which forming and dissolving would balance."""
        n_actors = np.array([self.panel.staying(wave).sum() for wave in range(self._n_periods)])
        formed, kept, dissolved = np.array([changes(*self.panel.transition(wave)) for wave in range(self._n_periods)]).T
        for wave in np.flatnonzero(formed + dissolved == 0)[:1]:
            labels = self.panel.labels[wave : wave + 2]
            raise InputError(f"Nothing changes between the waves {' and '.join(labels)}. Leave one out with `waves`.")
        if not formed.any() or not dissolved.any():
            raise InputError(
                "Ties only form, or only dissolve, so actors' choices cannot be estimated. Use windows that are not "
                "cumulative, or the Form part of a tergm."
            )
        untied = (n_actors * (n_actors - 1) - kept - dissolved).sum()
        density = 0.5 * np.log(formed.sum() / untied / (dissolved.sum() / (kept + dissolved).sum()))
        rates = np.log(1.8 * (formed + dissolved) / n_actors)
        return np.append(rates, [density * (name == "density") for name in self._effect_names])

    def _period(self, wave: int, ties: Ints) -> Period:
        return Period(self._inward(wave, ties), self._effects[wave].among(self.panel.staying(wave)))

    def _inward(self, wave: int, ties: Ints) -> Ints:
        return (np.cumsum(self.panel.staying(wave), dtype=np.int32) - np.int32(1))[ties]

    def _columns(self, wave: int) -> Ints:
        return columns_of(min(wave, self._n_periods - 1), self._n_periods, len(self.parameters))
