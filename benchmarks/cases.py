"""A job of every kind, as it would be run on any shape of network."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.shapes import GWESP

SIMPLE = {"loops": False, "multi_edges": False, "labels": "vertex"}
SAOM = 'density + recip + transTrip + sameX("truth")'
FEW = 10  # communities, for the models whose cost grows with nodes times communities


@dataclass(frozen=True)
class Setting:
    """What a spec needs to know of a network. `fit(case)` runs another case, once, and gives its id."""

    network_id: object
    terms: str
    blocks: str
    n_blocks: int
    directed: bool
    fit: Callable[[str], object]

    @property
    def formula(self):
        return f"edges + {self.terms} + {GWESP}"


@dataclass(frozen=True)
class Case:
    """`shrink` divides the size of the network for a job that simulates it thousands of times."""

    kind: str
    spec: Callable[[Setting], dict]
    shrink: int = 1
    n_waves: int = 1
    directed: bool = False  # whatever the shape


def on_network(kind, spec=lambda _: {}, **more):
    return Case(kind, lambda s: {"network_id": s.network_id, **spec(s)}, **more)


CASES = {
    "describe": on_network("describe"),
    "statistics": on_network("statistics", lambda s: {"formula": s.formula}),
    "cluster": on_network("cluster", lambda s: {"n_blocks": "auto"}),
    "hergm": on_network("hergm", lambda s: {"formula": s.formula, "n_blocks": s.n_blocks, "method": "mple"}),
    "hergm, known": on_network("hergm", lambda s: {"formula": s.formula, "blocks": s.blocks, "method": "mple"}),
    "hergm, default": on_network("hergm", lambda s: {"formula": s.formula, "n_blocks": s.n_blocks}, shrink=10),
    "hergm, MLE": on_network(
        "hergm", lambda s: {"formula": s.formula, "blocks": s.blocks, "method": "mle"}, shrink=100
    ),
    "ergm, edges": on_network("ergm", lambda s: {"formula": "edges"}),
    "ergm, independent": on_network("ergm", lambda s: {"formula": f"edges + {s.terms.removeprefix('mutual + ')}"}),
    "ergm, MPLE": on_network("ergm", lambda s: {"formula": s.formula, "method": "mple"}),
    "ergm, MLE": on_network("ergm", lambda s: {"formula": s.formula}, shrink=100),
    "er": on_network("er"),
    "sbm": on_network("sbm", lambda s: {"blocks": s.blocks}),
    "mmsb": on_network("mmsb", lambda s: {"n_communities": FEW}),
    "aggregate": on_network("aggregate", lambda s: {"groups": s.blocks}),
    "ard_mmsb": on_network("ard_mmsb", lambda s: {"groups": s.blocks, "n_communities": min(FEW, s.n_blocks)}),
    "scale_up": on_network("scale_up", lambda s: {"groups": s.blocks}),
    "simulate": Case("simulate", lambda s: {"fit_id": s.fit("hergm, known")}, shrink=5),
    "sample": on_network("sample", lambda s: {"design": "snowball", "size": 0.01, "n_waves": 2}),
    "gof": Case("gof", lambda s: {"fit_id": s.fit("hergm, known"), "n_simulations": 20}, shrink=5),
    "predict": Case("predict", lambda s: {"fit_id": s.fit("hergm, known"), "nodes": list(map(str, range(1, 101)))}),
    "compare": Case("compare", lambda s: {"fit_ids": [s.fit("ergm, edges"), s.fit("ergm, independent")]}),
    "contrast": Case("contrast", lambda s: {"fit_id": s.fit("hergm, known")}),
    "null_sample": on_network("null_sample", lambda s: {"space": SIMPLE}),
    "null_test": on_network("null_test", lambda s: {"space": SIMPLE, "n_samples": 99}),
    "modularity": on_network("modularity", lambda s: {"space": SIMPLE, "n_samples": 20}),
    "waves": on_network("waves", n_waves=3),
    "tergm": on_network(
        "tergm",
        lambda s: {"formula": f"Form(~{s.formula}) + Persist(~edges)", "blocks": s.blocks, "method": "mple"},
        n_waves=3,
    ),
    "saom": on_network("saom", lambda s: {"formula": SAOM}, shrink=100, n_waves=2, directed=True),
    "dynamic_mmsb": on_network("dynamic_mmsb", lambda s: {"n_communities": FEW}, shrink=5, n_waves=3),
}
