"""An actor-oriented model on a panel: its periods, its fit and its forecasts."""

import functools
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from blockfit.arrays import Floats, Ints
from blockfit.dynamic.forecast import Dynamics, Run, changes
from blockfit.dynamic.panel import Panel
from blockfit.dynamic.saom.actors import Actors, Cohort
from blockfit.dynamic.saom.formulas import read_columns
from blockfit.dynamic.saom.moments import Moments, fit_by_moments
from blockfit.dynamic.saom.observations import Observations, Passage, Standing
from blockfit.dynamic.saom.parameters import Parameters
from blockfit.dynamic.saom.periods import Period, Process, Rules
from blockfit.dynamic.saom.profiles import find_profiles
from blockfit.dynamic.saom.quantities import ZERO
from blockfit.ergms.sampler.draws import ChainOptions
from blockfit.errors import InputError, listing
from blockfit.network.pair_sets import NO_PAIRS
from blockfit.network.pairs import among, keys_of, pair_count
from blockfit.progress import Progress
from blockfit.rng import derive_seed
from blockfit.schema import Common, Names, OptionalAttribute, Schema
from blockfit.simulation.models import Predictor
from blockfit.threads import parallel_map

MOST_ACTORS = 30_000  # in one network
MOST_COHORTS = 2000
_PREDICTING_RUNS = 1000
_RUNS_A_PIECE = 25


class ActorOptions(Schema):
    formula: Annotated[str, Names.EFFECTS] = Field(examples=['density + recip + transTrip + simX("smoke")'])
    """Effects on the ties, under RSiena's names. `a:b` is an interaction; `creation(a)` and `endowment(a)` act on
    making and on keeping a tie alone; and `test(a)` holds an effect at 0, for a score test."""
    behaviors: Common[dict[str, str]] = Field(
        default_factory=dict, max_length=10, examples=[{"smoke": "linear + avSim"}]
    )
    """Attributes that change with the network, each with its effects. Each has a column for each wave, such as
    `smoke_1` and `smoke_2`."""
    networks: OptionalAttribute = None
    """The attribute whose each value is a separate network, such as a class. They share the effects."""
    shared_rates: bool = False
    """Whether those networks also share each period's rates."""
    max_degree: int | None = Field(default=None, ge=1, le=MOST_ACTORS)
    """The most ties that an actor may send, as when a survey allows so many nominations."""
    model_type: Literal["forcing", "confirmation"] = "forcing"
    """For undirected ties: whether one actor imposes a new tie, or the other must confirm it."""


class Saom(Dynamics):
    """`point` has a value for each of the `parameters`, with the logarithms of basic rates. Forecasts go on at each
    network's last rates."""

    def __init__(self, panel: Panel, options: ActorOptions, point: Floats | None = None) -> None:
        self.panel, self.actors = panel, Actors(panel, options.networks)
        _check_options(self.actors, options)
        self.columns = read_columns(self.actors, options.formula, options.behaviors)
        self.parameters = Parameters.of(self.actors, self.columns, options.shared_rates)
        self.observations = Observations(self.actors)
        self._rules = Rules(self.actors, self.columns, options.max_degree, options.model_type == "confirmation")
        self._numbers = {cohort[:2]: number for number, cohort in enumerate(self.actors.cohorts)}
        self._is_effect = np.array([not column.is_basic_rate for column in self.columns])
        self.point = self._first_guess() if point is None else point

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns if not column.is_basic_rate]

    @property
    def behaviors(self) -> list[str]:
        return [behavior.name for behavior in self.actors.behaviors]

    @functools.cached_property
    def passages(self) -> list[Passage]:
        return [self.observations.passage(cohort) for cohort in self.actors.cohorts]

    @functools.cached_property
    def periods(self) -> list[Period]:
        return [Period(self._rules, passage) for passage in self.passages]

    @functools.cached_property
    def targets(self) -> Floats:
        """The observed statistics by cohort and column, whose sums the estimate must reproduce."""
        return np.array([period.measure(end) for period, end in zip(self.periods, self._ends, strict=True)])

    @property
    def networks(self) -> Ints:
        return self.actors.networks.codes

    def step_seconds(self) -> float:
        """About what a choice of a tie takes in the largest network. Compiles nothing."""
        wave, _, nodes = max(self.actors.cohorts, key=lambda cohort: len(cohort.nodes))
        compiled, values = self._rules.compiled(ZERO), np.array([row[wave, nodes] for row in self.actors.simulated])
        strangers = find_profiles(compiled, self.actors.behaviors, values, is_small=False)[0]
        walked = compiled.n_walks * (self.panel.waves[wave].n_edges / self.panel.n_nodes) ** 2
        listed = min(2 * walked + strangers.n_profiles * strangers.changes / 3, len(nodes))
        return 3e-7 + 3e-9 * (listed if strangers.n_profiles else len(nodes))

    def fit(self, n_runs: int, seed: int, progress: Progress) -> Moments:
        found = fit_by_moments(self.periods, self.parameters, self.targets, self.point, n_runs, seed, progress)
        self.point = found.point
        return found

    def start(self, wave: int) -> Standing:
        return self.observations.imputed[wave]

    def end(self, wave: int) -> Standing:
        return self.observations.end(wave)

    def seen(self, wave: int, before: Standing, after: Standing) -> tuple[Ints, Ints]:
        starts, ends = [NO_PAIRS], [NO_PAIRS]
        for cohort in self._cohorts(wave):
            passage = self._passage(cohort, before)
            starts.append(cohort.nodes[passage.known_start])
            ends.append(cohort.nodes[passage.seen(self.observations.inside(cohort, after).ties)])
        return np.vstack(starts), np.vstack(ends)

    def measure(self, wave: int, before: Standing, after: Standing, progress: Progress) -> Floats:
        cohorts = self._cohorts(wave)
        each = [self._period(cohort, before).measure(self.observations.inside(cohort, after)) for cohort in cohorts]
        return sum(each, np.zeros(len(self.columns)))[self._is_effect]

    def step(self, wave: int, start: Standing, run: Run) -> list[Standing]:
        coefficients, cohorts = self.parameters.spread(self.point), self._cohorts(wave)

        def of_cohort(cohort: Cohort) -> list[Standing]:
            number = max(n for (w, network), n in self._numbers.items() if network == cohort.network and w <= wave)
            process = Process(self._period(cohort, start), coefficients[number], run.progress)

            def piece(first: int) -> list[Standing]:
                seed = derive_seed(run.seed, cohort.network, first)
                return list(process.ends(min(_RUNS_A_PIECE, run.count - first), seed))

            return [end for ends in parallel_map(piece, range(0, run.count, _RUNS_A_PIECE)) for end in ends]

        drawn = []
        for ends in zip(*parallel_map(of_cohort, cohorts), strict=True) if cohorts else [()] * run.count:
            levels, ties = start.levels.copy(), [NO_PAIRS]
            for cohort, end in zip(cohorts, ends, strict=True):
                levels[:, cohort.nodes] = end.levels
                ties.append(cohort.nodes[end.ties])
            drawn.append(Standing(np.vstack(ties), levels))
        return drawn

    def values(self, state: Standing) -> Floats:
        return state.levels + np.array([behavior.seen[0] for behavior in self.actors.behaviors])[:, None]

    @property
    def families(self) -> dict[str, list[int]]:
        families = {}
        for each in self.actors.behaviors:
            least, top = int(each.seen[0]), int(np.ptp(each.seen))
            families[f"{each.name}~levels"] = list(range(least, least + top + 1))
            families[f"{each.name}~changes"] = list(range(-top, top + 1))
            families[f"{each.name}~differences"] = list(range(top + 1))
        return families

    def counts(self, wave: int, before: Standing, after: Standing) -> Floats:
        """Of the actors whose behavior is known at both ends of the period, and of the ties between those."""
        counts, ties = list[Ints](), self.seen(wave, before, after)[1]
        for behavior, start, end in zip(self.actors.behaviors, before.levels, after.levels, strict=True):
            followed, top = behavior.observed[wave] & behavior.observed[wave + 1], int(np.ptp(behavior.seen))
            differences = np.abs(np.diff(end[ties[followed[ties].all(axis=1)]])).ravel()
            for values, most in (end[followed], top), ((end - start + top)[followed], 2 * top), (differences, top):
                counts.append(np.bincount(values.astype(int), minlength=most + 1))
        return np.concatenate([np.zeros(0), *counts])

    def predictor(self, progress: Progress) -> Predictor:
        """The share of runs that end with the tie, counting one more run in which it has its kind's mean chance."""
        last, directed, codes = len(self.panel) - 1, self.panel.directed, self.networks
        start = self.start(last)
        runs = self.step(last, start, Run(_PREDICTING_RUNS, 1, ChainOptions(), progress))
        ties, drawn = start.ties, np.concatenate([end.ties for end in runs])
        kept, keys = among(drawn, ties).sum() / _PREDICTING_RUNS, np.sort(keys_of(drawn))
        n_pairs = sum(pair_count(len(cohort.nodes), directed) for cohort in self._cohorts(last))
        formed, untied = len(drawn) / _PREDICTING_RUNS - kept, n_pairs - len(ties)

        def predict(sources: Ints, targets: Ints) -> Floats:
            pairs = np.column_stack([sources, targets]) if directed else np.sort(np.column_stack([sources, targets]))
            runs = keys.searchsorted(keys_of(pairs), "right") - keys.searchsorted(keys_of(pairs))
            usual = np.where(tied := among(pairs, ties), kept / max(len(ties), 1), formed / max(untied, 1))
            is_fixed = (codes[sources] != codes[targets]) | self.observations.structural[last].has(pairs)
            return np.where(is_fixed, tied, (runs + usual) / (_PREDICTING_RUNS + 1))

        return predict

    @functools.cached_property
    def _ends(self) -> list[Standing]:
        ends = [self.end(wave) for wave in range(len(self.panel) - 1)]
        return [self.observations.inside(cohort, ends[cohort.wave]) for cohort in self.actors.cohorts]

    def _cohorts(self, wave: int) -> list[Cohort]:
        """A network that was never seen to change has no rates, and so no forecast."""
        fitted = {network for _, network in self._numbers}
        return [cohort for cohort in self.actors.cohorts_of(wave) if cohort.network in fitted]

    def _passage(self, cohort: Cohort, start: Standing) -> Passage:
        number = self._observed_number(cohort, start)
        return self.observations.passage(cohort, start) if number is None else self.passages[number]

    def _period(self, cohort: Cohort, start: Standing) -> Period:
        number = self._observed_number(cohort, start)
        return Period(self._rules, self._passage(cohort, start)) if number is None else self.periods[number]

    def _observed_number(self, cohort: Cohort, start: Standing) -> int | None:
        return self._numbers.get(cohort[:2]) if start is self.start(cohort.wave) else None

    def _first_guess(self) -> Floats:
        """Rates somewhat above the changes seen, and the density at which forming and dissolving would balance."""
        parameters, rates = self.parameters, np.flatnonzero(~self._is_effect)
        counts, (moved, actors), n_pairs = np.zeros(3), np.zeros((2, *parameters.places.shape)), 0
        for number, (passage, end) in enumerate(zip(self.passages, self._ends, strict=True)):
            wave, _, nodes = passage.cohort
            free = ~(passage.left_out | passage.fixed)
            own = changes(*(ties[free.has(ties)] for ties in (passage.start.ties, end.ties)))
            counts, n_pairs = counts + own, n_pairs + free.count()
            moved[number, 0] = own[0] + own[2]
            actors[number, 0] = len(nodes) * free.count() / pair_count(len(nodes), self.panel.directed)
            for column, behavior in zip(rates[1:], self.actors.behaviors, strict=True):
                followed = nodes[behavior.observed[wave : wave + 2, nodes].all(axis=0)]
                moved[number, column] = np.abs(np.diff(behavior.levels[wave : wave + 2, followed], axis=0)).sum()
                actors[number, column] = len(followed)
        moved, actors = parameters.totals(moved), parameters.totals(actors)
        for place in np.flatnonzero(parameters.is_basic_rate & (moved == 0))[:1]:
            raise self._unchanging(place)
        formed, kept, dissolved = counts
        if not formed or not dissolved:
            raise InputError(
                "Ties only form, or only dissolve, so actors' choices cannot be estimated. Use windows that are not "
                "cumulative, or the Form part of a tergm."
            )
        point = np.log(1.8 * moved / actors.clip(1e-9), where=parameters.is_basic_rate, out=np.zeros(len(parameters)))
        point[parameters.names.index("density")] = 0.5 * np.log(
            formed / (n_pairs - kept - dissolved) / (dissolved / (kept + dissolved))
        )
        return point

    def _unchanging(self, place: int) -> InputError:
        wave = self.actors.cohorts[np.argwhere(self.parameters.places == place)[0, 0]].wave
        several = " Or set `shared_rates`." * (len(self.actors.networks.labels) > 1)
        return InputError(
            f"Nothing changes between the waves {' and '.join(self.panel.labels[wave : wave + 2])} that would show "
            f"'{self.parameters.names[place]}'. Leave one out with `waves`.{several}"
        )


def _check_options(actors: Actors, options: ActorOptions) -> None:
    panel = actors.panel
    if not actors.cohorts:
        raise InputError("No network has two nodes that are in a wave and in the next. Check `networks`.")
    if np.bincount(actors.networks.codes).max() > MOST_ACTORS or len(actors.cohorts) > MOST_COHORTS:
        raise InputError(
            f"An actor-oriented model takes at most {MOST_ACTORS:,} nodes in a network, and {MOST_COHORTS:,} periods "
            "in all networks. Use tergm."
        )
    if options.model_type != "forcing" and panel.directed:
        raise InputError("A directed tie needs no confirmation. Leave out `model_type`.")
    if options.shared_rates and options.networks is None:
        raise InputError("`shared_rates` is for several networks. Name their attribute in `networks`.")
    for wave, label in enumerate(panel.labels if options.max_degree else []):
        senders = panel.ties(wave)[:, : 1 if panel.directed else 2].ravel()
        if len(over := np.flatnonzero(np.bincount(senders) > (options.max_degree or 0))):
            nodes = listing(panel.waves[0].ids.gather(over))
            raise InputError(f"In wave {label}, the nodes {nodes} have more ties than `max_degree` allows. Raise it.")
