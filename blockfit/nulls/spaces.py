"""The eight graph spaces, and a network as a member of one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from blockfit.arrays import Ints
from blockfit.errors import InputError
from blockfit.network.network import Network
from blockfit.schema import Schema

MOST_TIES = 500_000_000
Weights = Literal["counts", "ignore"]

_QUESTIONS = {
    "loops": "Could a loop, a tie from a node to itself, make sense in this network?",
    "multi_edges": "Could a multi-edge, several ties between the same two nodes, make sense?",
    "labels": (
        "Are a node's stubs, the ends of its ties, distinguishable, so that two parallel ties with their ends crossed "
        "would be a different network? If so 'stub', as for calls that each have a time of their own. Else 'vertex', "
        "as for a count of the papers that two authors share. Without loops and multi-edges the two are alike."
    ),
}
SPACE_NEEDED = "State the graph space, since the answer can depend on it. `space` answers three questions. " + " ".join(
    f"`{name}`: {question}" for name, question in _QUESTIONS.items()
)


class Space(Schema):
    """The graphs with the given degrees that count as possible, each as likely as any other."""

    loops: bool = Field(description=_QUESTIONS["loops"])
    multi_edges: bool = Field(description=_QUESTIONS["multi_edges"])
    labels: Literal["stub", "vertex"] = Field(
        description=_QUESTIONS["labels"], json_schema_extra={"x-matters-with": ["loops", "multi_edges"]}
    )

    @model_validator(mode="before")
    @classmethod
    def _answers_every_question(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.keys() < _QUESTIONS.keys():
            raise ValueError(SPACE_NEEDED)
        return given

    @property
    def simple(self) -> bool:
        return not (self.loops or self.multi_edges)

    @property
    def by_stub_matching(self) -> bool:
        return self.loops and self.multi_edges and self.labels == "stub"

    def __str__(self) -> str:
        return f"{self.labels}-labelled {self.graphs}s"

    @property
    def graphs(self) -> str:
        if self.multi_edges:
            return "loopy multigraph" if self.loops else "multigraph"
        return "loopy graph" if self.loops else "simple graph"


@dataclass(frozen=True, eq=False)
class Multigraph:
    """Each row of `pairs` (int32), a source and a target, stands for one tie or for `counts` of them."""

    n_nodes: int
    pairs: Ints
    directed: bool
    counts: Ints | None = None

    @cached_property
    def n_ties(self) -> int:
        return len(self.pairs) if self.counts is None else int(self.counts.sum())

    @cached_property
    def ties(self) -> Ints:
        """A row for each loop and each parallel tie. A job is checked without it, since counts may be huge."""
        return self.pairs if self.counts is None else self.pairs.repeat(self.counts, axis=0)

    @cached_property
    def degrees(self) -> tuple[Ints, Ints]:
        """Out and in. If undirected, both are the degree, to which a loop adds 2."""
        out, into = (np.bincount(ends, self.counts, self.n_nodes).astype(np.int64) for ends in self.pairs.T)
        return (out, into) if self.directed else (out + into, out + into)

    def rewired(self, ties: Ints) -> "Multigraph":
        """Another graph with these degrees, which need not be counted again."""
        graph = Multigraph(self.n_nodes, ties, self.directed)
        vars(graph)["degrees"] = self.degrees
        return graph


def graph_in_space(network: Network, space: Space, weights: Weights, simplify: bool) -> tuple[Multigraph, list[str]]:
    """The network with its loops and multi-edges, and what the user should know of how it was read.

    With two modes, ties go from the first to the second, and swaps keep them so.
    """
    sources, targets, counts, notes = _counted_ties(network, space, weights, simplify)
    loops = sources == targets
    if loops.any() and not space.loops:
        where = f"{counts[loops].sum():,} loops (one at '{network.ids[int(sources[loops][0])]}')"
        notes.append(_outside(space, where, "loops", simplify))
        sources, targets, counts = sources[~loops], targets[~loops], counts[~loops]
    if (counts > 1).any() and not space.multi_edges:
        first, second = (network.ids[int(ends[counts.argmax()])] for ends in (sources, targets))
        where = f"{(counts - 1).sum():,} ties that repeat a pair (one between '{first}' and '{second}')"
        notes.append(_outside(space, where, "multi_edges", simplify))
        counts = np.ones_like(counts)
    check_tie_count(float(counts.sum()))
    pairs = np.column_stack([sources, targets]).astype(np.int32, copy=False)
    return Multigraph(network.n_nodes, pairs, network.is_oriented, counts if (counts > 1).any() else None), notes


def check_tie_count(n_ties: float) -> None:
    if not n_ties:
        raise InputError("There are no ties to rearrange. Give a network, or degrees, with at least one.")
    if n_ties > MOST_TIES:
        raise InputError(f"There are {n_ties:,.0f} ties, each parallel one counted; the limit is {MOST_TIES:,}.")


def _counted_ties(
    network: Network, space: Space, weights: Weights, simplify: bool
) -> tuple[Ints, Ints, Ints, list[str]]:
    """Each tied pair once, with its number of ties."""
    records = network.records
    if records is None:
        return network.sources, network.targets, np.ones(network.n_edges, np.int8), []
    network.simplification_warnings()  # refuses several waves
    keys = records["source"].to_numpy().astype(np.int64) << 32 | records["target"].to_numpy()
    each, notes = None, []
    if "weight" in records and (weights == "ignore" or (simplify and not space.multi_edges)):
        notes = [f"In the space of {space} the ties' weights are left out."]
    elif "weight" in records:
        each, notes = records["weight"].to_numpy().astype(float), ["Each weight is read as a number of parallel ties."]
        remedy = "Set `weights` to 'ignore' to count each row once."
        if len(odd := each[each != each.round()]):
            raise InputError(f"A weight is read as a number of ties, and {odd[0]:g} is not a whole number. {remedy}")
        if each.sum() > MOST_TIES:
            raise InputError(f"The weights make {each.sum():.3g} ties, and the limit is {MOST_TIES:,}. {remedy}")
    pairs, pair_of_row = np.unique(keys, return_inverse=True)
    return pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(pair_of_row, each).astype(np.int64), notes


def _outside(space: Space, what: str, field: str, simplify: bool) -> str:
    if simplify:
        return f"The space of {space} leaves out {what}."
    raise InputError(
        f"The network lies outside the space of {space}: it has {what}. Choose a space with `{field}`, or set "
        "`simplify` to leave them out."
    )
