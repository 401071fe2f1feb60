"""Dyad-independent terms: what a tie adds depends on its two nodes alone."""

from typing import Annotated

import numpy as np
from pydantic import Field

from blockfit.arrays import Ints
from blockfit.ergms.factors import Distance, Factor, Level, Match, PairValue, SourceLevel, Sum, TargetLevel
from blockfit.ergms.statistics import Feature, Statistics, check_size, single
from blockfit.ergms.terms.definition import term
from blockfit.ergms.terms.nodes import Attributes, Choice, Nodes, choose, chosen_places
from blockfit.errors import InputError, suggestion
from blockfit.network.levels import Levels, r_text

KEPT_TWICE, RETURNED = "(kept, twice)", "(returned)"  # columns that a temporal model adds to the table of pairs
BOTH_ENDS = (SourceLevel, TargetLevel)


@term()
def edges(nodes: Nodes) -> Statistics:
    """The number of ties."""
    return single("edges")


@term(aliases=("match",))
def nodematch(nodes: Nodes, attr: Attributes, diff: bool = False, *, levels: Choice = True) -> Statistics:
    """Ties between nodes that share a value (of each attribute, if several); one count a level with `diff=TRUE`."""
    name = ".".join(attr)
    chosen = choose(nodes.levels(attr, for_matching=True), levels)
    match = single(f"nodematch.{name}", Match(chosen.codes, name=name))
    if not diff:
        return match
    by_level = _by_level(f"nodematch.{name}.", chosen, SourceLevel)
    return Statistics(by_level.names, match.times(by_level).features)


@term()
def nodefactor(nodes: Nodes, attr: Attributes, *, levels: Choice = -1) -> Statistics:
    """For each level but the first, the ends of ties at nodes of that level."""
    return _factor("nodefactor", nodes, attr, levels, *BOTH_ENDS)


@term("directed", instead="nodefactor")
def nodeifactor(nodes: Nodes, attr: Attributes, *, levels: Choice = -1) -> Statistics:
    """For each level but the first, the ties that nodes of that level receive."""
    return _factor("nodeifactor", nodes, attr, levels, TargetLevel)


@term("directed", instead="nodefactor")
def nodeofactor(nodes: Nodes, attr: Attributes, *, levels: Choice = -1) -> Statistics:
    """For each level but the first, the ties that nodes of that level send."""
    return _factor("nodeofactor", nodes, attr, levels, SourceLevel)


@term()
def nodemix(nodes: Nodes, attr: Attributes, *, levels: Choice = True, levels2: Choice = -1) -> Statistics:
    """For each pair of levels but the first, the ties between them. `levels2` chooses among the pairs."""
    chosen = choose(nodes.levels(attr), levels)
    every = mixing(".".join(attr), chosen, nodes.directed)
    places = chosen_places([name.removeprefix(f"mix.{'.'.join(attr)}.") for name in every.names], levels2)
    renumbered = np.full(len(every), -1)
    renumbered[places] = np.arange(len(places))
    return Statistics([every.names[place] for place in places], [every.features[0].moved(renumbered)])


@term(aliases=("nodemain",))
def nodecov(nodes: Nodes, attr: str) -> Statistics:
    """The sum over ties of both nodes' values."""
    return single(f"nodecov.{attr}", Sum(nodes.numbers(attr), 1, 1))


@term("directed", instead="nodecov")
def nodeicov(nodes: Nodes, attr: str) -> Statistics:
    """The sum over ties of the receiver's value."""
    return single(f"nodeicov.{attr}", Sum(nodes.numbers(attr), 0, 1))


@term("directed", instead="nodecov")
def nodeocov(nodes: Nodes, attr: str) -> Statistics:
    """The sum over ties of the sender's value."""
    return single(f"nodeocov.{attr}", Sum(nodes.numbers(attr), 1, 0))


@term()
def absdiff(nodes: Nodes, attr: str, pow: Annotated[float, Field(gt=0, le=3)] = 1) -> Statistics:
    """The sum over ties of the distance between the two nodes' values, to the power `pow`."""
    name = f"absdiff{'' if pow == 1 else r_text(pow)}.{attr}"
    return single(name, Distance(nodes.numbers(attr), pow))


@term("directed", instead="sociality", models_degrees=True)
def sender(members: Nodes, *, nodes: Choice = -1) -> Statistics:
    """For each node but the first, the ties that it sends. Named by the node's id."""
    return _by_node("sender", members, nodes, SourceLevel)


@term("directed", instead="sociality", models_degrees=True)
def receiver(members: Nodes, *, nodes: Choice = -1) -> Statistics:
    """For each node but the first, the ties that it receives. Named by the node's id."""
    return _by_node("receiver", members, nodes, TargetLevel)


@term("undirected", instead="sender and receiver", models_degrees=True)
def sociality(members: Nodes, *, nodes: Choice = -1) -> Statistics:
    """For each node but the first, its degree. Named by the node's id."""
    return _by_node("sociality", members, nodes, *BOTH_ENDS)


@term()
def edgecov(nodes: Nodes, x: str) -> Statistics:
    """The sum over ties of the column `x` of the network's table of pairs. A pair that the table lacks counts 0."""
    if nodes.network.pairs is None:
        raise InputError("edgecov needs a table of pairs, and this network has none. Upload one as the file `pairs`.")
    columns = nodes.network.pairs.drop("source", "target").columns
    if x not in columns:
        raise InputError(f"The table of pairs has no column '{x}'. {suggestion(x, columns)}")
    return single(f"edgecov.{x}", PairValue(np.arange(nodes.network.n_nodes), columns.index(x)))


@term()
def stability(nodes: Nodes) -> Statistics:
    """In an unseparated `tergm`: ties kept less ties formed; up to a constant, the pairs that stay as they were."""
    kept = single("stability", _of_last_wave(nodes, KEPT_TWICE))
    every = single("stability", Sum(np.ones(nodes.network.n_nodes), -1, 0))
    return Statistics(kept.names, kept.features + every.features)


@term("directed")
def delrecip(nodes: Nodes) -> Statistics:
    """In an unseparated `tergm`: ties i -> j that return a tie j -> i of the wave before."""
    return single("delrecip", _of_last_wave(nodes, RETURNED))


def _of_last_wave(nodes: Nodes, column: str) -> Factor:
    if nodes.network.pairs is None or column not in nodes.network.pairs:
        raise InputError("stability and delrecip need the wave before: use them in a tergm, outside Form and Persist.")
    return edgecov(nodes, column).features[0].factors[0]


def mixing(name: str, levels: Levels, directed: bool) -> Statistics:
    """The ties between each pair of levels, in R's order: column by column of the mixing matrix."""
    codes, labels = levels
    check_size(len(labels) ** 2 if directed else len(labels) * (len(labels) + 1) // 2)
    cells = [(a, b) for b in range(len(labels)) for a in range(len(labels) if directed else b + 1)]
    columns: Ints = np.empty((len(labels), len(labels)), np.int64)
    for place, (a, b) in enumerate(cells):
        columns[a, b] = place
        if not directed:
            columns[b, a] = place
    feature = Feature(tuple(end(codes) for end in BOTH_ENDS), columns)
    return Statistics([f"mix.{name}.{labels[a]}.{labels[b]}" for a, b in cells], [feature])


def _factor(name: str, nodes: Nodes, attr: list[str], levels: Choice, *ends: type[Level]) -> Statistics:
    return _by_level(f"{name}.{'.'.join(attr)}.", choose(nodes.levels(attr), levels), *ends)


def _by_node(name: str, nodes: Nodes, choice: Choice, *ends: type[Level]) -> Statistics:
    ids = nodes.network.ids
    if choice in (-1, True, None):  # before a label is made for each of millions
        check_size(ids.n_unique() - 1)
    labels = ids.unique(maintain_order=True)  # a temporal model has each node once a wave
    codes = ids.replace_strict(labels, np.arange(len(labels))).to_numpy()
    return _by_level(name, choose(Levels(codes, labels.to_list()), choice), *ends)


def _by_level(prefix: str, levels: Levels, *ends: type[Level]) -> Statistics:
    check_size(len(levels.labels))
    features = [Feature((end(levels.codes),), np.arange(len(levels.labels))) for end in ends]
    return Statistics([prefix + label for label in levels.labels], features)
