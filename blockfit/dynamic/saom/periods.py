"""Runs of the process through one cohort's period, and their statistics."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.dynamic.saom.actors import Actors
from blockfit.dynamic.saom.compiler import Compiled, Outputs, compile_programs
from blockfit.dynamic.saom.formulas import Column
from blockfit.dynamic.saom.kernels.neighbourhood import STRANGER, Neighbourhood, Pairs
from blockfit.dynamic.saom.kernels.process import advance, plant_trees, survey_profiles
from blockfit.dynamic.saom.kernels.programs import rate_programs
from blockfit.dynamic.saom.kernels.run import DEPENDENT, Run
from blockfit.dynamic.saom.kernels.state import N_DEGREES, State, build_state
from blockfit.dynamic.saom.kernels.statistics import Gaps, measure
from blockfit.dynamic.saom.observations import Passage, Standing
from blockfit.dynamic.saom.profiles import find_profiles
from blockfit.dynamic.saom.quantities import (
    OPTION,
    TIED,
    ZERO,
    Quantity,
    alter,
    change,
    ego,
    is_positive,
    of_pair,
    weighted,
)
from blockfit.errors import DegeneracyError
from blockfit.lanes import aligned_copy, aligned_zeros
from blockfit.network.graph import OUT, build_graph, ties_of
from blockfit.progress import Progress
from blockfit.rng import stream

_BARRED = -1e4  # a utility whose exponential is 0
_MOST_WHOLE = 4096
_WHOLE_UP_TO, _ALTERS_A_LINK = 64, 2  # weighing so many alters on bits costs as much as strangers, and as one link
_RUNAWAY_RATE = 1e4
_PAIRS_A_CALL = 1 << 24


@dataclass(frozen=True)
class Rules:
    """What all periods share. One more column than these holds what is barred."""

    actors: Actors
    columns: list[Column]
    max_degree: int | None = None
    needs_confirmation: bool = False

    def compiled(self, fixed: Quantity) -> Compiled:
        """With no change to the pairs for which `fixed` is positive."""
        barred = fixed * (1 - 2 * TIED)
        if self.max_degree is not None:
            ends = [ego(OUT)] if self.actors.directed else [ego(OUT), alter(OUT)]
            barred += (1 - TIED) * sum((is_positive(degree + 1 - self.max_degree) for degree in ends), ZERO)
        programs = [self._outputs(0, "at_end"), self._outputs(0, "at_start"), self._outputs(0, is_rate=True), ()]
        for variable, behavior in enumerate(self.actors.behaviors, 1):
            against = is_positive(-behavior.drift * change(OPTION))
            programs += [self._outputs(variable, is_rate=True), self._outputs(variable, barred=against)]
        return compile_programs(self._outputs(0, barred=barred), tuple(programs), self.actors.panel.n_nodes)

    def _outputs(self, variable: int, field: str = "value", is_rate: bool = False, barred: Quantity = ZERO) -> Outputs:
        own = [
            (place, getattr(column, field))
            for place, column in enumerate(self.columns)
            if (column.variable, column.is_rate) == (variable, is_rate)
        ]
        return tuple(output for output in [*own, (len(self.columns), barred)] if output[1] != ZERO)


class Period:
    """A passage in the form that kernels read. Threads may share it."""

    def __init__(self, rules: Rules, passage: Passage) -> None:
        self.rules, self.passage, actors, (wave, _, nodes) = rules, passage, rules.actors, passage.cohort
        self.n_actors, self.width = len(nodes), len(rules.columns)
        values, measured = (
            np.array([*(row[wave, nodes] for row in rows), passage.fixed.kinds])
            for rows in (actors.simulated, actors.measured)
        )
        self._set_levels(values, passage.start.levels)
        if wave == len(actors.panel) - 1:
            measured = values
        self.pairs, fixed = self._pairs_and_fixed()
        self.compiled = rules.compiled(fixed)
        self.strangers, self._values, strides = find_profiles(self.compiled, actors.behaviors, values, self._is_small())
        self._is_whole = not self.strangers.n_profiles and self.n_actors <= _MOST_WHOLE
        self.dependents = np.zeros(1 + len(actors.behaviors), DEPENDENT)
        for variable, (each, stride) in enumerate(zip(actors.behaviors, strides, strict=True), 1):
            self.dependents[variable] = each.row, each.followed, np.ptp(each.seen), stride, each.centre
        self.start = self._state(passage.start.ties, self._values)
        self.known_start = self._state(passage.known_start, np.hstack([measured, self._values[:, self.n_actors :]]))
        left_out = passage.left_out
        exceptions = build_graph(self.n_actors, left_out.exceptions, actors.directed)
        self.gaps = Gaps(left_out.count() > 0, left_out.kinds, left_out.table, exceptions, passage.forced)

    def measure(self, end: Standing) -> Floats:
        """The statistics of the period, were it to end so."""
        values, totals = self._values.copy(), np.zeros(self.width + 1)
        self._set_levels(values, end.levels)
        state = self._state(end.ties, values, len(self.passage.forced))
        measure(state, self.known_start.copy(), self.gaps, self.compiled.programs, self.dependents, self.near(), totals)
        return totals[:-1]

    def near(self) -> Neighbourhood:
        """An empty one. Each alter may be listed twice, the second time as a stranger."""
        n_slots = self.n_actors if self._is_whole else 2 * self.n_actors
        alters, slots = aligned_zeros(2, n_slots, np.int32)
        slots[:] = STRANGER
        if self._is_whole:
            alters[: self.n_actors] = slots[: self.n_actors] = np.arange(self.n_actors)
        return Neighbourhood(aligned_zeros(self.compiled.n_rows, n_slots), alters, slots, self.pairs)

    def standing(self, state: State) -> Standing:
        ties, behaviors = ties_of(state.graph), self.dependents[1:]
        levels = (state.values[behaviors["row"], : self.n_actors] + behaviors["centre"][:, None]).round()
        return Standing(ties if self.rules.actors.directed else ties[ties[:, 0] < ties[:, 1]], levels)

    def _set_levels(self, values: Floats, levels: Floats) -> None:
        for behavior, own in zip(self.rules.actors.behaviors, levels, strict=True):
            values[behavior.row, : self.n_actors] = own - behavior.centre

    def _state(self, ties: Ints, values: Floats, n_more: int = 0) -> State:
        return build_state(self.n_actors, ties, self.rules.actors.directed, values, self._is_whole, n_more)

    def _is_small(self) -> bool:
        """Whether weighing all alters on bits is quicker than walking out to the neighbourhood."""
        degrees = np.bincount(self.passage.start.ties.ravel()) / (2 if self.rules.actors.directed else 1)
        walked = self.compiled.n_walks * float(degrees @ degrees) / self.n_actors
        return self.n_actors <= min(_WHOLE_UP_TO + _ALTERS_A_LINK * walked, _MOST_WHOLE)

    def _pairs_and_fixed(self) -> tuple[Pairs, Quantity]:
        """The values of pairs, of which the last row and the actors' last tell the fixed pairs."""
        actors, fixed = self.rules.actors, self.passage.fixed
        listed, values = actors.pair_values(self.passage.cohort, actors.pair_columns)
        odd = fixed.exceptions if actors.directed else np.vstack([fixed.exceptions, fixed.exceptions[:, ::-1]])
        table = np.zeros((len(values) + 1, len(listed) + len(odd)))
        table[:-1, : len(listed)], table[-1, len(listed) :] = values, 1 - 2 * fixed.by_kinds(odd)
        sources, alters = np.vstack([listed, odd]).T
        order = np.argsort(sources, kind="stable")
        starts = np.searchsorted(sources[order], np.arange(self.n_actors + 1))
        is_fixed, kinds = of_pair(len(values)) * (len(odd) > 0), len(actors.simulated)
        if fixed.table.any():
            cells = np.append(fixed.table, False).astype(float)
            cell = len(fixed.table) * ego(kinds) + alter(kinds)
            is_fixed += weighted(lambda place: cells[place.astype(int).clip(0, len(cells) - 1)], cell)
        return Pairs(starts, alters[order], np.ascontiguousarray(table[:, order])), is_fixed


class Process:
    """A period with a coefficient for each column; that of a basic rate is its logarithm. Threads may share it."""

    def __init__(self, period: Period, coefficients: Floats, progress: Progress) -> None:
        self._period, self._progress, compiled = period, progress, period.compiled
        rates, n_variables = rate_programs(len(period.dependents)), len(period.dependents)
        changing = {*range(N_DEGREES), *period.dependents["row"][1:].tolist()}
        self._fresh = Run(
            period.start,
            compiled.programs,
            np.append(coefficients, _BARRED),
            period.dependents,
            period.near(),
            period.strangers.copy(),
            np.zeros((2 * period.n_actors * n_variables, 1 + compiled.programs.spans["n_outputs"][rates].max())),
            any(changing & compiled.reads[program] for program in rates),
            period.rules.needs_confirmation,
            aligned_zeros(compiled.n_rows, period.strangers.stride),
            stream(0),
        )
        plant_trees(self._fresh)
        n_surveyed = period.strangers.n_profiles * (not period.strangers.changes)
        for first in range(0, n_surveyed + 1, at_once := _PAIRS_A_CALL // max(n_surveyed, 1)):
            progress.check()
            survey_profiles(self._fresh, first, min(first + at_once, n_surveyed))

    def simulate(self, count: int, seed: int) -> tuple[Floats, Floats]:
        """Each run's statistics and score."""
        statistics, scores = np.zeros((2, count, self._period.width + 1))
        self._finish(self._private(seed), self._period.known_start.copy(), statistics, scores)
        return statistics[:, :-1], scores[:, :-1]

    def ends(self, count: int, seed: int) -> Iterator[Standing]:
        run, score = self._private(seed), np.zeros((1, self._period.width + 1))
        for _ in range(count):
            run = self._finish(run, self._period.known_start, score[:0], score)
            yield self._period.standing(run.state)

    def _private(self, seed: int) -> Run:
        """With a copy of all that a run writes to."""
        fresh = self._fresh
        return fresh._replace(
            state=fresh.state.copy(),
            near=self._period.near(),
            strangers=fresh.strangers.copy() if fresh.strangers.changes else fresh.strangers,
            rates=fresh.rates.copy() if fresh.rates_change else fresh.rates,
            scratch=aligned_copy(fresh.scratch),
            random=stream(seed),
        )

    def _finish(self, run: Run, start: State, statistics: Floats, scores: Floats) -> Run:
        number, time, gaps = 0, 0.0, self._period.gaps
        while number < len(scores):
            self._progress.check()
            number, time, is_cramped = advance(run, self._fresh, start, gaps, number, time, statistics, scores)
            if run.rates[1 :: 2 * self._period.n_actors, 0].max() > _RUNAWAY_RATE * self._period.n_actors:
                raise DegeneracyError(
                    "In simulation the rates of change grow without bound. Replace outRate or inRate by outRateLog, or "
                    "remove the effects on rates."
                )
            if is_cramped:
                run = run._replace(state=run.state.enlarged())
        return run
