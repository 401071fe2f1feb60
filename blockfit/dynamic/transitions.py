"""A temporal ERGM as ordinary ones: given a wave, each part is an ERGM with some pairs held fixed.

`Form` is an ERGM on the union of two waves, in which the earlier ties are held. `Persist` is one on their intersection,
in which only those ties can be. `Change` is one on the pairs that differ. An unseparated model is one on the later
wave, and sees the earlier through its terms.
Transitions are independent given their start, so they stand side by side in one network, as blocks do.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from blockfit.arrays import Ints
from blockfit.dynamic.operators import CHANGE, CROSS, FORM, PERSIST, UNSEPARATED, build_parts, is_separable, split
from blockfit.dynamic.panel import Panel, words_in
from blockfit.ergms.model import Missing, Model
from blockfit.ergms.space import SampleSpace
from blockfit.ergms.terms.covariates import KEPT_TWICE, NEXT_WAVE, RETURNED
from blockfit.formula import parse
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


class Transitions:
    """`parts` holds each part's model on all waves' nodes, without ties. A wave brings the nodes that stay after it."""

    def __init__(self, panel: Panel, formula: str, missing: Missing) -> None:
        self.panel = panel
        self._members = [np.flatnonzero(panel.staying(wave)) for wave in range(len(panel))]
        self._starts = np.cumsum([0, *map(len, self._members)])
        self._terms = split(panel.checked(parse(formula)))
        every = list(range(len(panel)))
        nodes = self._network(self.side(every), np.empty((0, 2), np.int32), np.empty((0, 2), np.int32))
        self.parts = build_parts(self._terms, replace(nodes, attributes=self._attributes), missing)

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
        return replace(model, network=network, statistics=statistics, space=space)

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
