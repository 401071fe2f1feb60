"""What is known of each period, with RSiena's treatment of unobserved and structural pairs.

A run starts from ties that are imputed: an unobserved pair is as it was last seen, or else untied. It cannot change a
pair that is structural at the start. Statistics, observed and simulated alike, leave out the pairs that are unobserved
at either end, and have those that are structural at the end alone as they are there.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.dynamic.saom.actors import Actors, Cohort
from blockfit.network.gaps import pairs_in
from blockfit.network.network import Network
from blockfit.network.pair_sets import NO_PAIRS, PairSet


class Standing(NamedTuple):
    """The ties at one moment, and a row of levels for each behavior."""

    ties: Ints
    levels: Floats


@dataclass(frozen=True)
class Passage:
    """A cohort's way through a period, in its own numbers. Statistics have the `forced` ties, and no other that is
    `left_out`."""

    cohort: Cohort
    start: Standing
    fixed: PairSet
    unobserved: PairSet
    left_out: PairSet
    forced: Ints

    @property
    def known_start(self) -> Ints:
        return self.start.ties[~self.unobserved.has(self.start.ties)]

    def seen(self, ties: Ints) -> Ints:
        return np.vstack([ties[~self.left_out.has(ties)], self.forced])


class Observations:
    """`imputed` has each wave's standing among all the panel's nodes."""

    def __init__(self, actors: Actors) -> None:
        self._actors, panel = actors, actors.panel
        self._unobserved = [_pairs(wave, "unobserved") for wave in panel.waves]
        self.structural = [_pairs(wave, "structural") for wave in panel.waves]
        self.imputed: list[Standing] = []
        for wave, unobserved in enumerate(self._unobserved):
            earlier = self.imputed[-1].ties if wave else NO_PAIRS
            ties, levels = panel.ties(wave), np.array([behavior.levels[wave] for behavior in actors.behaviors])
            ties = np.vstack([ties[~unobserved.has(ties)], earlier[unobserved.has(earlier)]])
            self.imputed.append(Standing(ties, levels.reshape(-1, panel.n_nodes)))

    @property
    def warnings(self) -> list[str]:
        count = sum(pairs.count() for pairs in self._unobserved)
        text = f"{count:,} pairs in all waves are unobserved. Runs start as they were last seen; statistics omit them."
        return [text] * (count > 0)

    def end(self, wave: int) -> Standing:
        """The wave that follows, as the statistics have it: a pair that was fixed has not changed."""
        fixed, before, after = self.structural[wave], self.imputed[wave].ties, self.imputed[wave + 1]
        return after._replace(ties=np.vstack([after.ties[~fixed.has(after.ties)], before[fixed.has(before)]]))

    def passage(self, cohort: Cohort, start: Standing | None = None) -> Passage:
        """From the cohort's wave, or from another standing at that time."""
        wave, inside = cohort.wave, self.inside(cohort, start or self.imputed[cohort.wave])
        fixed = self.structural[wave].inside(cohort.nodes)
        if wave == len(self.imputed) - 1:
            nothing = PairSet.of_pairs(len(cohort.nodes), NO_PAIRS, self._actors.directed)
            return Passage(cohort, inside, fixed, nothing, nothing, NO_PAIRS)
        unobserved = self._unobserved[wave].inside(cohort.nodes) | self._unobserved[wave + 1].inside(cohort.nodes)
        newly_fixed = self.structural[wave + 1].inside(cohort.nodes) - fixed - unobserved
        later = self.inside(cohort, self.imputed[wave + 1]).ties
        return Passage(cohort, inside, fixed, unobserved, unobserved | newly_fixed, later[newly_fixed.has(later)])

    def inside(self, cohort: Cohort, standing: Standing) -> Standing:
        ties = self._actors.numbers_in(cohort)[standing.ties]
        return Standing(ties[(ties[:, 0] >= 0) & (ties[:, 1] >= 0)], standing.levels[:, cohort.nodes])


def _pairs(wave: Network, name: str) -> PairSet:
    return pairs_in(wave.gaps.get(name), wave) or PairSet.of_pairs(wave.n_nodes, NO_PAIRS, wave.directed)
