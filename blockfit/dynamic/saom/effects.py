"""The effects of an actor's evaluation function, under RSiena's names and definitions."""

# ruff: noqa: N815

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.compiled import inlined
from blockfit.dynamic.panel import Panel
from blockfit.ergm.formula import Call, Chain, Expression, Name, parse, spelled
from blockfit.ergm.graph import Graph, degree, holds, neighbour, row_of
from blockfit.ergm.statistics import IN
from blockfit.errors import InputError, listing, suggestion
from blockfit.network.levels import levels_of

GWESP_DECAY = 0.69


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


class Effects(NamedTuple):
    """Effect k is of kind `kinds[k]` and reads `values[k]`: an attribute, centred or scaled to a range of 1; or, for
    gwespFF, the weight of each number of two-paths. simX is less `centres[k]`."""

    kinds: Ints
    values: Floats
    centres: Floats

    def among(self, nodes: Ints) -> "Effects":
        values = np.where((self.kinds == Effect.gwespFF)[:, None], self.values[:, : len(nodes)], self.values[:, nodes])
        return self._replace(values=np.ascontiguousarray(values))


def read_effects(formula: str, panel: Panel) -> tuple[list[str], list[Effects]]:
    """The effects' names, and their arrays at each wave."""
    if not panel.directed:
        raise InputError("An actor-oriented model needs a directed network. For an undirected one, use tergm.")
    tree = parse(formula)
    terms = tree.operands if isinstance(tree, Chain) and set(tree.operators) == {"+"} else [tree]
    effects = [_effect(term) for term in terms]
    names = [kind.name + (f".{attribute}" if attribute else "") for kind, attribute in effects]
    if len(set(names)) < len(names) or "density" not in names:
        raise InputError(f"The formula needs the effect density, and no effect twice; it has {listing(names, 12)}.")
    values, centres = zip(*(_values(kind, attribute, panel) for kind, attribute in effects), strict=True)
    kinds = np.array([kind for kind, _ in effects], np.int64)
    return names, [Effects(kinds, of_wave, np.array(centres)) for of_wave in np.stack(values, axis=1)]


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
    if not attribute:
        return np.broadcast_to(np.exp(GWESP_DECAY) * (1 - (1 - np.exp(-GWESP_DECAY)) ** np.arange(shape[1])), shape), 0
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
def write_contributions(graph: Graph, effects: Effects, i: int, marginal: bool, paths: Ints, rows: Floats) -> None:
    """`rows[k, j]`: what a tie i -> j adds to actor i's effect k, if `marginal`; else its share of the statistic."""
    n = graph.n_nodes
    for j in range(n):
        paths[j] = 0
    for place in range(degree(graph, i)):
        h = neighbour(graph, i, place)
        for onward in range(degree(graph, h)):
            paths[neighbour(graph, h, onward)] += 1
    for k in range(len(effects.kinds)):
        kind, values, row = effects.kinds[k], effects.values[k], rows[k]
        if kind >= Effect.egoX:
            _write_attribute(kind, values, effects.centres[k], i, row)
        elif kind in (Effect.transTrip, Effect.transTies, Effect.gwespFF):
            _write_closure(graph, kind, values, i, marginal, paths, row)
        else:
            _write_structure(graph, kind, i, marginal, row)


@inlined
def _write_attribute(kind: int, values: Floats, centre: float, i: int, row: Floats) -> None:
    own = values[i]
    if kind == Effect.simX:
        for j in range(len(values)):
            row[j] = 1 - abs(own - values[j]) - centre
    elif kind == Effect.sameX:
        for j in range(len(values)):
            row[j] = own == values[j]
    else:
        constant, slope = (own, 0.0) if kind == Effect.egoX else (0.0, 1.0 if kind == Effect.altX else own)
        for j in range(len(values)):
            row[j] = constant + slope * values[j]


@inlined
def _write_closure(graph: Graph, kind: int, weights: Floats, i: int, marginal: bool, paths: Ints, row: Floats) -> None:
    for j in range(graph.n_nodes):
        row[j] = (
            weights[np.uint32(paths[j])]
            if kind == Effect.gwespFF
            else paths[j]
            if kind == Effect.transTrip
            else paths[j] > 0
        )
    if not marginal or kind == Effect.gwespFF:  # in RSiena that is an elementary effect, which looks no further
        return
    # The tie i -> j also opens a path to each h that both send to.
    for place in range(degree(graph, i)):
        h = neighbour(graph, i, place)
        for back in range(degree(graph, row_of(graph, IN, h))):
            j = neighbour(graph, row_of(graph, IN, h), back)
            row[j] += kind == Effect.transTrip or paths[h] == holds(graph, i, j)


@inlined
def _write_structure(graph: Graph, kind: int, i: int, marginal: bool, row: Floats) -> None:
    own_degree, senders = degree(graph, i), row_of(graph, IN, i)
    base = 1.0 if kind == Effect.density else 0.0
    if kind == Effect.outAct:
        base = 2.0 * own_degree + 1 if marginal else 1.0 * own_degree
    for j in range(graph.n_nodes):
        row[j] = base
    if kind in (Effect.inPop, Effect.outPop):
        for j in range(graph.n_nodes):
            row[j] = degree(graph, row_of(graph, IN, j)) + 1 if kind == Effect.inPop else degree(graph, j)
    if kind == Effect.inPop or (kind == Effect.outAct and marginal):
        for place in range(own_degree):
            row[neighbour(graph, i, place)] -= 1 if kind == Effect.inPop else 2
    if kind in (Effect.recip, Effect.cycle3):
        for place in range(degree(graph, senders)):
            h = neighbour(graph, senders, place)
            row[h] += kind == Effect.recip
            for back in range(degree(graph, row_of(graph, IN, h)) * (kind == Effect.cycle3)):
                row[neighbour(graph, row_of(graph, IN, h), back)] += 1.0 if marginal else 1 / 3
