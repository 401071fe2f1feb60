"""A temporal ERGM as ordinary ones: given a wave, each part is an ERGM with some pairs held fixed.

`Form` is an ERGM on the union of two waves, in which the earlier ties are held. `Persist` is one on their intersection,
in which only those ties can be. `Change` is one on the pairs that differ. An unseparated model is one on the later
wave, and sees the earlier through its terms.
Transitions are independent given their start, so they stand side by side in one network, as blocks do.

A pair that is unobserved in the later wave is summed over. One that is unobserved in the earlier wave is held, and so
left out, in the state of the nearest wave that shows it.
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from blockfit.arrays import Ints
from blockfit.dynamic.operators import CHANGE, CROSS, FORM, PERSIST, UNSEPARATED, build_parts, is_separable, split
from blockfit.dynamic.panel import Panel, words_in
from blockfit.ergms.constraints import constrained
from blockfit.ergms.model import Missing, Model
from blockfit.ergms.space import SampleSpace
from blockfit.ergms.terms.covariates import KEPT_TWICE, NEXT_WAVE, RETURNED
from blockfit.errors import InputError
from blockfit.formula import parse
from blockfit.network.gaps import structural_pairs, unobserved_pairs
from blockfit.network.levels import Levels
from blockfit.network.network import Network, simple_ties
from blockfit.network.pair_sets import PairSet
from blockfit.network.pairs import among

_MEMORIES = {"stability", "delrecip", "memory"}  # the terms that see the earlier wave


@dataclass(frozen=True)
class Side:
    """Some transitions side by side. `places` gives each one's nodes their numbers here."""

    nodes: Ints
    places: dict[int, Ints]
    layers: Levels

    def joined(self, ties: dict[int, Ints]) -> Ints:
        return np.concatenate([self.places[wave][pairs] for wave, pairs in ties.items()])


def differing(ties: Ints, others: Ints) -> Ints:
    return np.concatenate([ties[~among(ties, others)], others[~among(others, ties)]])


def _union(sets: Iterable[PairSet | None]) -> PairSet | None:
    given = [each for each in sets if each]
    return functools.reduce(PairSet.__or__, given) if given else None


def _filled_in(panel: Panel) -> Panel:
    """With each unobserved pair as in the last wave before that shows it, or else the first after."""
    hidden, waves = list(map(unobserved_pairs, panel.waves)), list(panel.waves)
    for wave, pairs in enumerate(hidden):
        ties = [waves[wave].ties]
        for other in (*range(wave - 1, -1, -1), *range(wave + 1, len(panel))):
            if pairs:
                ties.append(panel.waves[other].ties[pairs.has(panel.waves[other].ties)])
                pairs = (its_own := hidden[other]) and pairs & its_own
        if hidden[wave]:
            waves[wave] = replace(waves[wave].with_ties(np.concatenate(ties)), unobserved=waves[wave].unobserved)
    return replace(panel, waves=waves)


class Transitions:
    """`parts` holds each part's model on all waves' nodes, without ties. A wave brings the nodes that stay after it."""

    def __init__(self, panel: Panel, formula: str, missing: Missing, constraints: str | None = None) -> None:
        self.panel, self._constraints = _filled_in(panel), constraints
        self._members = [np.flatnonzero(panel.staying(wave)) for wave in range(len(panel))]
        self._starts = np.cumsum([0, *map(len, self._members)])
        self._terms = split(panel.checked(parse(formula)))
        every = list(range(len(panel)))
        nodes = self._network(self.side(every), np.empty((0, 2), np.int32), np.empty((0, 2), np.int32))
        self.parts = build_parts(self._terms, replace(nodes, attributes=self._attributes), missing)
        self.has_unobserved = any(wave.unobserved is not None for wave in panel.waves)

    @property
    def warnings(self) -> list[str]:
        warnings = [text for model in self.parts.values() for text in model.warnings]
        if all(
            operator in (CROSS, UNSEPARATED) and _MEMORIES.isdisjoint(words_in(own)) for operator, own in self._terms
        ):
            warnings.append(
                "No term sees the earlier wave, so this models each later wave as if it were drawn afresh, and says "
                "nothing of change. Add stability, or write Form(~terms) + Persist(~terms)."
            )
        if self.has_unobserved:
            warnings.append(
                "The fit sums over the unobserved pairs of each later wave. It leaves out those of the earlier wave, "
                "which count for their neighbours as in the nearest wave that shows them."
            )
        return warnings

    def side(self, waves: list[int]) -> Side:
        places, cuts = {}, [0]
        for wave in waves:
            places[wave] = np.full(self.panel.n_nodes, -1, np.int32)
            places[wave][self._members[wave]] = cuts[-1] + np.arange(len(self._members[wave]))
            cuts.append(cuts[-1] + len(self._members[wave]))
        labels = [f"after wave {self.panel.labels[wave]}" for wave in waves]
        layers = Levels(np.repeat(np.arange(len(waves), dtype=np.int32), np.diff(cuts)), labels)
        return Side(np.concatenate([self._members[wave] for wave in waves]), places, layers)

    def bind(self, part: str, side: Side, before: Ints, after: Ints) -> Model:
        """A part's model of going from one set of ties to the next, both numbered as in `side`."""
        model, space, ties = self.parts[part], SampleSpace(layers=side.layers), after
        earlier = PairSet.of_pairs(len(side.nodes), before, self.panel.directed)
        if part == FORM:
            space, ties = space.restricted(~earlier, before), np.concatenate([before, after])
        elif part == PERSIST:
            space, ties = space.restricted(earlier, before), after[among(after, before)]
        elif part == CHANGE:
            ties = differing(before, after)
        rows = np.concatenate([np.arange(self._starts[wave], self._starts[wave + 1]) for wave in side.places])
        network, statistics = self._network(side, ties, before), model.statistics.among(rows)
        if structural := self._gaps(side, structural_pairs, (0, 1)):
            space = space.restricted(~structural, network.ties)
        model = replace(model, network=network, statistics=statistics, space=space)
        if self._constraints:
            attributes = {name: values.gather(rows) for name, values in self._attributes.items()}
            model = constrained(replace(model, network=replace(network, attributes=attributes)), self._constraints)
        if model.space.keeps_ties or (model.space.bounds and part != UNSEPARATED):
            raise InputError(
                "Of the constraints on degrees, a temporal model takes only `bd`, and only if it is unseparated, as "
                "in edges + mutual + stability: a bound would tie Form to Persist."
            )
        return model

    def observed(self, part: str) -> Model:
        """A part's model of all the transitions, as they were observed."""
        side = self.side(list(range(len(self.panel) - 1)))
        ends = (side.joined({wave: self.panel.transition(wave)[end] for wave in side.places}) for end in (0, 1))
        model = self.bind(part, side, *ends)
        space = replace(model.space, unobserved=self._gaps(side, unobserved_pairs, (1,)))
        if unknown := self._gaps(side, unobserved_pairs, (0,)):
            space = space.restricted(~unknown, model.network.ties)
        return replace(model, space=space)

    def left_out(self, wave: int) -> PairSet | None:
        """The pairs whose change after this wave was not observed."""
        return _union(map(unobserved_pairs, self.panel.waves[wave : wave + 2])) if wave + 1 < len(self.panel) else None

    def _gaps(self, side: Side, pairs_of: Callable[[Network], PairSet | None], ends: tuple[int, ...]) -> PairSet | None:
        """Those at the start (0) or the end (1) of each transition, numbered as in `side`."""
        found = []
        for wave, places in side.places.items():
            members = self._members[wave]
            if pairs := _union(pairs_of(self.panel.waves[wave + end]) for end in ends if wave + end < len(self.panel)):
                own, kinds = pairs.inside(members), np.full(len(side.nodes), len(pairs.table), np.int32)
                kinds[places[members]] = own.kinds
                exceptions = places[members][own.exceptions]
                found.append(PairSet(kinds, np.pad(own.table, (0, 1)), exceptions, own.directed))
        return _union(found)

    def membership(self, side: Side, blocks: Levels | None) -> Levels:
        """Each block in each transition is a block of its own."""
        codes, labels = blocks or Levels(np.zeros(self.panel.n_nodes, np.int32), [""])
        names = [f"{label} {layer}".strip() for layer in side.layers.labels for label in labels]
        return Levels(side.layers.codes * len(labels) + codes[side.nodes], names)

    @cached_property
    def _attributes(self) -> dict[str, pl.Series]:
        waves = self.panel.waves
        stacked = {NEXT_WAVE: pl.Series(np.repeat(np.arange(len(waves)) + 2, np.diff(self._starts)))}
        offered = (name for name in waves[0].attributes if name not in self.panel.later)
        for name in (name for name in offered if all(name in wave.attributes for wave in waves)):
            pieces = [
                wave.attributes[name].gather(nodes).alias(name)
                for wave, nodes in zip(waves, self._members, strict=True)
            ]
            stacked[name] = pl.concat([piece.to_frame() for piece in pieces], how="vertical_relaxed").to_series()
        return stacked

    def _network(self, side: Side, ties: Ints, before: Ints) -> Network:
        first, tables = self.panel.waves[0], []
        if first.pairs is not None:
            ends = first.pairs.select("source", "target").to_numpy()
            for wave, places in side.places.items():
                pairs = self.panel.waves[wave].pairs
                assert pairs is not None
                here = pairs.with_columns(source=places[ends[:, 0]], target=places[ends[:, 1]])
                tables.append(here.filter((places[ends] >= 0).all(axis=1)))
        if not is_separable(self._terms):
            earlier = pl.DataFrame({"source": before[:, 0], "target": before[:, 1]})
            tables.append(earlier.with_columns(pl.lit(2.0).alias(KEPT_TWICE)))
            if first.directed:
                tables.append(earlier.select(pl.lit(1.0).alias(RETURNED), source="target", target="source"))
        pairs = pl.concat(tables, how="diagonal").group_by("source", "target").sum() if tables else None
        sources, targets = simple_ties(ties[:, 0], ties[:, 1], first.directed)
        return Network(first.ids.gather(side.nodes), sources, targets, first.directed, pairs=pairs)
