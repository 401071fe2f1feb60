"""The effects of an actor's evaluation function, under RSiena's names and definitions."""

# ruff: noqa: N815

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from blockfit.arrays import Flags, Floats, Ints
from blockfit.compiled import inlined
from blockfit.dynamic.panel import Panel
from blockfit.dynamic.saom.neighbourhood import (
    CYCLES,
    PATHS,
    RETURNED,
    SHARED,
    SOLE_PATHS,
    TIED,
    Neighbourhood,
    link_count,
)
from blockfit.errors import InputError, listing, suggestion
from blockfit.formula import Call, Expression, Name, Operation, parse, spelled
from blockfit.network.graph import IN, Graph, degree, row_of
from blockfit.network.levels import levels_of

_GWESP_DECAY = 0.69
_GWESP = np.exp(_GWESP_DECAY) * (1 - (1 - np.exp(-_GWESP_DECAY)) ** np.arange(64))  # the last equals its limit


class Effect(IntEnum):
    """Named as in a formula. Those from egoX on take a node attribute."""

    density = 0
    recip = 1
    transTrip = 2
    cycle3 = 3
    transTies = 4
    gwespFF = 5
    inPop = 6
    outAct = 7
    outPop = 8
    egoX = 9
    altX = 10
    egoXaltX = 11
    sameX = 12
    simX = 13


N_STRUCTURAL = int(Effect.egoX)


class Effects(NamedTuple):
    """Kernels compute all structural effects and then the formula's attribute effects, of which it has `columns`.

    Attribute effect k is of kind `kinds[k]` and reads `values[:, k]`, which are centred, or scaled to a range of 1.
    simX is less `centres[k]`.
    """

    columns: Ints
    kinds: Ints
    values: Floats
    centres: Floats

    def among(self, nodes: Flags) -> "Effects":
        return self._replace(values=self.values[nodes])

    def has(self, *kinds: Effect) -> bool:
        """Whether the formula has any of these structural effects."""
        return not set(kinds).isdisjoint(self.columns.tolist())

    def neighbourhood(self, room: int) -> Neighbourhood:
        """An empty one, which looks for the links that these effects read."""
        return Neighbourhood(
            np.zeros(room, np.int64),
            np.zeros(room, np.int32),
            senders=self.has(Effect.recip, Effect.cycle3),
            paths=self.has(Effect.transTrip, Effect.transTies, Effect.gwespFF),
            cycles=self.has(Effect.cycle3),
            shared=self.has(Effect.transTrip, Effect.transTies),
        )


def read_effects(formula: str, panel: Panel) -> tuple[list[str], list[Effects]]:
    """The effects' names, and their arrays at each wave."""
    if not panel.directed:
        raise InputError("An actor-oriented model needs a directed network. For an undirected one, use tergm.")
    tree = parse(formula)
    terms = tree.operands if isinstance(tree, Operation) and set(tree.operators) == {"+"} else [tree]
    effects = [_effect(term) for term in terms]
    names = [kind.name + (f".{attribute}" if attribute else "") for kind, attribute in effects]
    if len(set(names)) < len(names) or "density" not in names:
        raise InputError(f"The formula needs the effect density, and no effect twice; it has {listing(names, 12)}.")
    of_attributes = [effect for effect in effects if effect[1]]
    values, centres = np.zeros((len(panel), panel.n_nodes, len(of_attributes))), np.zeros(len(of_attributes))
    for k, effect in enumerate(of_attributes):
        values[..., k], centres[k] = _values(*effect, panel)
    columns = np.array([N_STRUCTURAL + of_attributes.index(each) if each[1] else each[0] for each in effects], np.int64)
    kinds = np.array([kind for kind, _ in of_attributes], np.int64)
    return names, [Effects(columns, kinds, of_wave, centres) for of_wave in values]


def _effect(term: Expression) -> tuple[Effect, str]:
    match term:
        case Name(name) | Call(name) if name not in Effect.__members__:
            raise InputError(f"There is no effect '{name}'. {suggestion(name, Effect.__members__)}")
        case Name(name) | Call(name, (), ()) if Effect[name] < Effect.egoX:
            return Effect[name], ""
        case Call(name, (str(attribute),), ()) if Effect[name] >= Effect.egoX:
            return Effect[name], attribute
    raise InputError(f"'{spelled(term)[:80]}' is no effect. Write, say: density + recip + simX(\"age\").")


def _values(kind: Effect, attribute: str, panel: Panel) -> tuple[Floats, float]:
    """By wave and node, and the centre. Means and ranges are over the nodes and waves that periods start from."""
    shape = len(panel), panel.n_nodes
    waves = [wave.attribute(attribute).alias("value").to_frame() for wave in panel.waves]
    series = pl.concat(waves, how="vertical_relaxed").to_series()
    staying = np.array([panel.staying(wave) for wave in range(len(panel))])
    if (lacking := (series.is_null().to_numpy().reshape(shape) & staying).any(axis=0)).any():
        nodes = listing(panel.waves[0].ids.filter(lacking))
        raise InputError(f"The attribute '{attribute}' is missing for the nodes {nodes}. Fill it in.")
    if kind == Effect.sameX:
        return levels_of(series).codes.reshape(shape).astype(float), 0
    if series.dtype == pl.String:
        raise InputError(f"The attribute '{attribute}' holds text, and {kind.name} needs numbers. Try sameX.")
    values = series.cast(pl.Float64).fill_null(0).to_numpy().reshape(shape)
    used = values[:-1][staying[:-1]]
    if not len(used) or not 0 < np.ptp(used) < 1e50:
        raise InputError(f"The attribute '{attribute}' is the same for all nodes, or not finite. Remove {kind.name}.")
    if kind != Effect.simX:
        return values - used.mean(), 0
    values = values / np.ptp(used)
    ordered = [np.sort(of_wave[here]) for of_wave, here in zip(values[:-1], staying, strict=False)]
    distances = sum(2 * each @ (2 * np.arange(len(each)) - len(each) + 1) for each in ordered)
    return values, 1 - distances / sum(len(each) * (len(each) - 1) for each in ordered)


@inlined
def structural_gains(graph: Graph, actor: int, alter: int, links: int) -> tuple[float, ...]:
    """What a tie to the alter adds to each of the actor's structural effects.

    In RSiena gwespFF is an elementary effect, which leaves out the paths that the tie opens to others.
    """
    paths, tied = link_count(links, PATHS), link_count(links, TIED)
    return (
        1.0,
        float(link_count(links, RETURNED)),
        float(paths + link_count(links, SHARED)),
        float(link_count(links, CYCLES)),
        float((paths > 0) + link_count(links, SOLE_PATHS)),
        _GWESP[min(paths, len(_GWESP) - 1)],
        float(degree(graph, row_of(graph, IN, alter)) + 1 - tied),
        float(2 * (degree(graph, actor) - tied) + 1),
        float(degree(graph, alter)),
    )


@inlined
def structural_shares(graph: Graph, actor: int, alter: int, links: int) -> tuple[float, ...]:
    """A tie's share of each structural statistic. `links` must lack the shared targets, which have their own ties."""
    density, recip, triplets, cycles, ties, gwesp, in_pop, _, out_pop = structural_gains(graph, actor, alter, links)
    return density, recip, triplets, cycles / 3, ties, gwesp, in_pop, float(degree(graph, actor)), out_pop


@inlined
def attribute_gain(effects: Effects, k: int, actor: int, alter: int) -> float:
    """What a tie to the alter adds to the actor's attribute effect k, and so to its statistic."""
    kind, own, other = effects.kinds[k], effects.values[np.uint64(actor), k], effects.values[np.uint64(alter), k]
    if kind == Effect.simX:
        return 1 - abs(own - other) - effects.centres[k]
    if kind == Effect.sameX:
        return 1.0 * (own == other)
    return (1.0 if kind == Effect.altX else own) * (1.0 if kind == Effect.egoX else other)


@inlined
def attribute_utility(effects: Effects, coefficients: Floats, actor: int, alter: int) -> float:
    utility = 0.0
    for k in range(len(effects.kinds)):
        utility += coefficients[N_STRUCTURAL + k] * attribute_gain(effects, k, actor, alter)
    return utility
