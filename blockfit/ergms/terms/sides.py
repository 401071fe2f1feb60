"""Families of terms that differ only in whose ends of ties they count: as degree, idegree, odegree and b1degree do."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from blockfit.ergms.factors import Level, SourceLevel, TargetLevel
from blockfit.ergms.histograms import Degrees
from blockfit.ergms.statistics import WHOLE, View
from blockfit.ergms.terms.definition import Builder, Networks, Term, register
from blockfit.ergms.terms.nodes import Nodes
from blockfit.network.graph import EITHER, IN, OUT

BOTH_ENDS = (SourceLevel, TargetLevel)
_PREFIXES = "", "i", "o", "b1", "b2"


class Side(NamedTuple):
    """Every node's ties; those that it receives ("i") or sends ("o"); or those of the nodes of one mode."""

    term: str
    prefix: str

    @property
    def mode(self) -> int:
        return {"b1": 1, "b2": 2}.get(self.prefix, 0)

    @property
    def ends(self) -> tuple[type[Level], ...]:
        return {"i": (TargetLevel,), "o": (SourceLevel,)}.get(self.prefix, BOTH_ENDS)

    def direction(self, nodes: Nodes) -> int:
        return {"i": IN, "o": OUT}.get(self.prefix, EITHER if nodes.directed else OUT)

    def degrees(self, nodes: Nodes) -> Degrees:
        return Degrees((self.direction(nodes),) * 2)

    def holders(self, nodes: Nodes) -> Nodes:
        """The nodes whose ties count."""
        return nodes.of_mode(self.mode) if self.mode else nodes

    def partners(self, nodes: Nodes) -> Nodes:
        """Those at the other ends."""
        return nodes.of_mode(3 - self.mode) if self.mode else nodes

    def view(self, nodes: Nodes) -> View:
        return nodes.view_of_mode(self.mode) if self.mode else WHOLE


def sided(
    names: str, networks: Networks = "undirected", aliases: tuple[str, ...] = (), **traits: Any
) -> Callable[[Builder], Builder]:
    """Register a term for each side that has a name other than "-". Its builder takes the `Side` first.

    `networks` are those of the first. `aliases` go with the names in order.
    """
    family = dict(zip(_PREFIXES, names.split(), strict=False))

    def registered(build: Builder) -> Builder:
        for place, (prefix, name) in enumerate(family.items()):
            if name == "-":
                continue
            its_build = functools.partial(build, Side(name, prefix))
            its_build.__doc__ = build.__doc__
            kind: Networks = networks if not prefix else "two-mode" if prefix[0] == "b" else "directed"
            others = [family.get(other, "-") for other in ([""] if prefix else ["i", "o"])]
            instead = " or ".join(other for other in others if other != "-")
            register(Term(name, its_build, kind, instead, aliases[place : place + 1], **traits))
        return build

    return registered
