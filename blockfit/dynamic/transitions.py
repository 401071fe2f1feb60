"""A temporal ERGM as ordinary ones: given a wave, each part is an ERGM with some pairs held fixed.

`Form` is an ERGM on the union of two waves, in which the earlier ties are held. `Persist` is one on their intersection,
in which only those ties can be. An unseparated model is one on the later wave, and sees the earlier through its terms.
Transitions are independent given their start, so they stand side by side in one network, as blocks do.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from blockfit.arrays import Ints
from blockfit.dynamic.panel import Panel
from blockfit.ergms.model import Missing, Model, build_model
from blockfit.ergms.space import SampleSpace
from blockfit.ergms.terms.covariates import KEPT_TWICE, NEXT_WAVE, RETURNED
from blockfit.errors import InputError
from blockfit.formula import Call, Expression, Name, Operation, parse
from blockfit.network.levels import Levels
from blockfit.network.network import Network, simple_ties
from blockfit.network.pair_sets import PairSet
from blockfit.network.pairs import among

FORM, PERSIST, UNSEPARATED = "Form", "Persist", ""


@dataclass(frozen=True)
class Side:
    """Some transitions side by side. `places` gives each one's nodes their numbers here."""

    nodes: Ints
    places: dict[int, Ints]
    layers: Levels

    def joined(self, ties: dict[int, Ints]) -> Ints:
        return np.concatenate([self.places[wave][pairs] for wave, pairs in ties.items()])


class Transitions:
    """`parts` holds each part's model on all waves' nodes, without ties. A wave brings the nodes that stay after it."""

    def __init__(self, panel: Panel, formula: str, missing: Missing) -> None:
        self.panel = panel
        self._members = [np.flatnonzero(panel.staying(wave)) for wave in range(len(panel))]
        self._starts = np.cumsum([0, *map(len, self._members)])
        parts = _split(parse(formula))
        self._sees_last_wave = UNSEPARATED in parts
        every = list(range(len(panel)))
        nodes = self._network(self.side(every), np.empty((0, 2), np.int32), np.empty((0, 2), np.int32))
        nodes = replace(nodes, attributes=self._attributes)
        self.parts: dict[str, Model] = {}
        for part, terms in parts.items():
            model = build_model(nodes, terms, missing)
            self.parts[part] = replace(model, statistics=model.statistics.renamed(f"{part}~".__add__ if part else str))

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
        for name in [name for name in waves[0].attributes if all(name in wave.attributes for wave in waves)]:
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
            for places in side.places.values():
                here = first.pairs.with_columns(source=places[ends[:, 0]], target=places[ends[:, 1]])
                tables.append(here.filter((places[ends] >= 0).all(axis=1)))
        if self._sees_last_wave:
            earlier = pl.DataFrame({"source": before[:, 0], "target": before[:, 1]})
            tables.append(earlier.with_columns(pl.lit(2.0).alias(KEPT_TWICE)))
            if first.directed:
                tables.append(earlier.select(pl.lit(1.0).alias(RETURNED), source="target", target="source"))
        pairs = pl.concat(tables, how="diagonal").group_by("source", "target").sum() if tables else None
        sources, targets = simple_ties(ties[:, 0], ties[:, 1], first.directed)
        return Network(first.ids.gather(side.nodes), sources, targets, first.directed, pairs=pairs)


def _split(formula: Expression) -> dict[str, Call | Operation | Name]:
    """The terms of each part."""
    is_sum = isinstance(formula, Operation) and set(formula.operators) == {"+"}
    parts: dict[str, list[Expression]] = {}
    for term in formula.operands if is_sum and isinstance(formula, Operation) else [formula]:
        match term:
            case Call("Form" | "Persist" as part, (Call("~", (terms,)),), ()):
                parts.setdefault(part, []).append(terms)
            case Call("Form" | "Persist" | "Diss" | "Cross" | "Change"):
                raise InputError("Write Form(~terms) + Persist(~terms). R's Diss is Persist with the signs reversed.")
            case _:
                parts.setdefault(UNSEPARATED, []).append(term)
    if parts.keys() not in ({FORM, PERSIST}, {UNSEPARATED}):
        raise InputError(
            "A temporal formula has both parts and nothing else, as in Form(~edges + mutual) + Persist(~edges); or "
            "neither, as in edges + mutual + stability + delrecip."
        )
    ordered = [part for part in (FORM, PERSIST, UNSEPARATED) if part in parts]
    return {part: Operation(tuple(parts[part]), ("+",) * max(len(parts[part]) - 1, 0)) for part in ordered}
