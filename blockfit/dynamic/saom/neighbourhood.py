"""The alters within two steps of an actor, and how each is linked to it. All others are strangers."""

from typing import NamedTuple

from blockfit.arrays import Ints
from blockfit.compiled import inlined
from blockfit.network.graph import IN, Graph, degree, neighbour, row_of

# What links actor i to alter j is packed in one word: three flags, and four counts of third actors h.
MOST_LINKS = (1 << 15) - 1
PATHS = 0  # i -> h -> j
CYCLES = 15  # j -> h -> i
SHARED = 30  # i -> h <- j
SOLE_PATHS = 45  # the same, where no path from i to h goes through another than j
TIED, RETURNED, ITSELF = 60, 61, 62


class Neighbourhood(NamedTuple):
    """`links` has each actor's word, which is 0 for a stranger, and `alters` lists those whose word is not.

    The flags say which links the effects read; the others are not looked for.
    """

    links: Ints
    alters: Ints
    senders: bool
    paths: bool
    cycles: bool
    shared: bool


@inlined
def links_to(near: Neighbourhood, alter: int) -> int:
    return near.links[alter & MOST_LINKS]


@inlined
def link_count(links: int, kind: int) -> int:
    return links >> kind & (MOST_LINKS if kind < TIED else 1)


@inlined
def gather(graph: Graph, near: Neighbourhood, actor: int, with_shared: bool) -> int:
    """Fill in an empty neighbourhood, and return its size. The actor comes first, and then those it is tied to."""
    senders, near.alters[0], near.links[actor] = row_of(graph, IN, actor), actor, 1 << ITSELF
    size = _link_all(graph, near, actor, 1 << TIED, 1)
    for place in range(degree(graph, actor) * near.paths):
        size = _link_all(graph, near, neighbour(graph, actor, place), 1 << PATHS, size)
    for place in range(degree(graph, actor) * (near.shared & with_shared)):
        third = neighbour(graph, actor, place)
        row, paths = row_of(graph, IN, third), link_count(links_to(near, third), PATHS)
        for back in range(degree(graph, row)):
            alter = neighbour(graph, row, back)
            sole = paths == link_count(links_to(near, alter), TIED)
            size = _link(near, alter, 1 << SHARED | sole << SOLE_PATHS, size)
    for place in range(degree(graph, senders) * near.senders):
        third = neighbour(graph, senders, place)
        size = _link(near, third, 1 << RETURNED, size)
        if near.cycles:
            size = _link_all(graph, near, row_of(graph, IN, third), 1 << CYCLES, size)
    return size


@inlined
def gather_strangers(graph: Graph, near: Neighbourhood, size: int) -> int:
    """List all the other actors too."""
    for alter in range(graph.n_nodes):
        size = _link(near, alter, 0, size)
    return size


@inlined
def empty(near: Neighbourhood, size: int) -> None:
    for place in range(size):
        near.links[near.alters[place] & MOST_LINKS] = 0


@inlined
def _link_all(graph: Graph, near: Neighbourhood, row: int, link: int, size: int) -> int:
    for place in range(degree(graph, row)):
        size = _link(near, neighbour(graph, row, place), link, size)
    return size


@inlined
def _link(near: Neighbourhood, alter: int, link: int, size: int) -> int:
    before = links_to(near, alter)  # the masks tell the compiler that no index is negative
    near.alters[size & MOST_LINKS], near.links[alter & MOST_LINKS] = alter, before + link
    return size + (before == 0)
