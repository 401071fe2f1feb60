"""The kind `simulate`: draws from a fit, or from a model given by its coefficients."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.analyses.base import (
    Analysis,
    Cost,
    FinishedJob,
    Inputs,
    OptionalJobId,
    OptionalNetworkId,
    Outcome,
    Plots,
    ReferenceSpec,
    Result,
)
from blockfit.analyses.findings import of_values
from blockfit.analyses.fitting import in_order
from blockfit.analyses.sources import DrawingSpec
from blockfit.arrays import Floats, Ints, NamedArrays
from blockfit.blocks.between import between_model
from blockfit.blocks.hierarchy import Hierarchy, check_dependence
from blockfit.ergms.constraints import ConstraintOptions, constrained
from blockfit.ergms.local import localize
from blockfit.ergms.model import Missing, build_model, with_reference
from blockfit.ergms.summary import tidy
from blockfit.errors import InputError, listing
from blockfit.network.levels import levels_of
from blockfit.network.network import GAPS, Network, simple_ties
from blockfit.network.pairs import keys_of
from blockfit.plots.estimates import traces
from blockfit.progress import Progress
from blockfit.schema import Common, OptionalAttribute
from blockfit.simulation.block_models import given_block_model
from blockfit.simulation.ergms import LocalErgm, Part
from blockfit.simulation.goodness import Mixing, describe_mixing
from blockfit.simulation.models import BEHAVIORS, NetworkModel

Coefficients = list[float] | dict[str, float]
Column = list[bool | None] | list[int | None] | list[float | None] | list[str | None]
_OF_FORMULA = (
    "formula",
    "coefficients",
    "between_coefficients",
    "response",
    "reference",
    "network_id",
    "n_nodes",
    "attributes",
    "blocks",
    "constraints",
)
_OF_MATRIX = ("block_sizes", "block_matrix", "loops")


class SimulateSpec(ConstraintOptions, DrawingSpec, ReferenceSpec):
    kind: Literal["simulate"]
    allows = GAPS
    n_simulations: Common[int] = Field(default=1, ge=1, le=1_000_000)
    output: Literal["networks", "statistics"] = "networks"
    """`statistics` leaves out the table `edges`."""
    fit_id: Common[OptionalJobId] = None
    """The fit to draw from. Or else give `formula`, `coefficients`, and `network_id` or `n_nodes`; or
    `block_sizes` and `block_matrix`."""
    impute: bool = False
    """Keep the observed pairs as they are, and draw only the unobserved ones."""
    steps: int = Field(default=1, ge=1, le=1000)
    """For a model of change: how many waves after the last to go."""
    formula: str | None = None
    coefficients: Coefficients | None = None
    """In the order of the formula's statistics, offsets too, or by name. With blocks, those within them."""
    between_coefficients: Coefficients | None = None
    """With blocks: those of the formula's dyad-independent terms between them."""
    network_id: OptionalNetworkId = None
    """The network that gives the nodes, their attributes and the ties to start from."""
    n_nodes: int | None = Field(default=None, ge=2, le=10_000_000)
    directed: bool = False
    """With `n_nodes` or `block_sizes`."""
    attributes: dict[str, Column] = Field(default_factory=dict)
    """With `n_nodes`: a value for each node, by attribute."""
    blocks: OptionalAttribute = None
    """The attribute that holds the blocks."""
    missing: Missing = "refuse"
    """What to do with nodes that lack an attribute of the model."""
    block_sizes: list[Annotated[int, Field(ge=1)]] | None = Field(default=None, min_length=1)
    """For a stochastic block model: the nodes in each block. Nodes count from 1, block by block."""
    block_matrix: list[list[Annotated[float, Field(ge=0, le=1)]]] | None = None
    """The probability of a tie from each block (a row) to each block."""
    loops: bool = False
    """With `block_matrix`: a node is tied to itself with its block's probability."""

    def source_model(self, inputs: Inputs) -> NetworkModel:
        return self._model(inputs).imputing() if self.impute else self._model(inputs)

    def _model(self, inputs: Inputs) -> NetworkModel:
        if self.fit_id is not None:
            if given := [name for name in (*_OF_FORMULA, *_OF_MATRIX, "wave", "window") if getattr(self, name)]:
                raise InputError(f"A fit brings its own model. Leave out `fit_id`, or else {listing(given)}.")
            return self.fitted_model(self.fit_id, inputs, self.steps)
        if self.steps > 1:
            raise InputError("`steps` is for the fit of a model of change. Give its `fit_id`.")
        if any(getattr(self, name) for name in _OF_MATRIX):
            if given := [name for name in _OF_FORMULA if getattr(self, name)]:
                raise InputError(
                    f"Give a block matrix or a formula: leave out {listing(_OF_MATRIX)}, or {listing(given)}."
                )
            return given_block_model(self.block_sizes, self.block_matrix, self.directed, self.loops, self.scope)
        if self.formula is None or self.model != "fit":
            raise InputError(
                "Give `fit_id`; or a `formula` with its `coefficients`, and `network_id` or `n_nodes`; or "
                "`block_sizes` and `block_matrix`."
            )
        model = constrained(
            build_model(self._network(inputs), self.formula, self.missing, self.blocks),
            self.constraints,
            self.start == "empty",
        )
        model = with_reference(model, self.reference)
        local = localize(model, None if self.blocks is None else levels_of(model.network.attribute(self.blocks)))
        within = _ordered("coefficients", self.coefficients, local.names)
        if (within[local.parameters.decays] < 0).any():
            raise InputError("A decay cannot be negative. In `coefficients` it follows its term's coefficient.")
        between = None
        if self.blocks is not None and (self.scope == "full" or model.space.bounds):
            apart = localize(between_model(model, local.membership, "none"))
            between = Part(apart, _ordered("between_coefficients", self.between_coefficients, apart.names))
            if model.space.bounds:
                check_dependence(model, "none", "within")
                whole = Part(Hierarchy(model, local.membership).inside, np.append(within, between.coefficients))
                return LocalErgm(model.network, local.membership.codes, self.scope, [whole], fitted=False)
        elif self.blocks is None and self.between_coefficients is not None:
            raise InputError("`between_coefficients` needs blocks. Name their attribute in `blocks`.")
        return LocalErgm(
            model.network, local.membership.codes, self.scope, [Part(local, within)], between, fitted=False
        )

    def _network(self, inputs: Inputs) -> Network:
        if self.network_id is not None and self.n_nodes is None and not self.attributes:
            return self.network(inputs)
        if self.network_id is not None or self.n_nodes is None:
            raise InputError("Give either `network_id`, or `n_nodes` with any `attributes`.")
        columns = {}
        for name, values in self.attributes.items():
            if len(values) != self.n_nodes:
                raise InputError(f"The attribute '{name}' has {len(values):,} values for {self.n_nodes:,} nodes.")
            if any(isinstance(value, int) and abs(value) > 2**53 for value in values):
                raise InputError(f"The attribute '{name}' holds a whole number beyond 2^53. Give it as text.")
            columns[name] = pl.Series(name, values, strict=False)
        network = replace(Network.from_ties(self.n_nodes, [], [], directed=self.directed), attributes=columns)
        return network.counted() if self.response else network


class SimulateResult(Result):
    n_simulations: int
    mean_statistics: dict[str, float]
    """Each draw's are in the table `statistics`. Those between blocks begin with "between."."""
    mixing: Mixing

    def _finding(self) -> str:
        draws = "The draw has" if self.n_simulations == 1 else f"On average, the {self.n_simulations:,} draws have"
        within = " Statistics that do not begin with 'between.' count within blocks."
        has_blocks = any(name.startswith("between.") for name in self.mean_statistics)
        return f"{draws} {of_values(self.mean_statistics)}.{within * has_blocks}"


def _ordered(field: str, given: Coefficients | None, names: list[str]) -> Floats:
    if np.abs(values := in_order(field, given, names)).max(initial=0) > 1e6:
        raise InputError(f"`{field}` needs a value, within 1e6 of 0, for each of {listing(names, most=12)}.")
    return values


def check(spec: SimulateSpec, inputs: Inputs) -> Cost:
    model = spec.source_model(inputs)
    kept = 70 if spec.output == "networks" else 0
    return spec.drawing_cost(model, model.likely_ties, spec.n_simulations, kept)


def run(spec: SimulateSpec, inputs: Inputs, progress: Progress) -> Outcome[SimulateResult]:
    model = spec.source_model(inputs)
    network = model.network

    def keep(ties: Ints, statistics: Floats) -> NamedArrays:
        kept = {"statistics": np.array([tidy(value) for value in statistics.tolist()])}
        if spec.output == "networks" and network.counts is not None:
            kept["sources"], kept["targets"], kept["weight"] = ties[np.argsort(keys_of(ties))].T.copy()
        elif spec.output == "networks":
            loops = ties[ties[:, 0] == ties[:, 1]].T
            kept["sources"], kept["targets"] = np.hstack([simple_ties(ties[:, 0], ties[:, 1], network.directed), loops])
        return kept

    draws = model.draw(spec.n_simulations, keep, spec, spec.seed, progress)
    statistics, numbers = np.array([draw["statistics"] for draw in draws.results]), np.arange(spec.n_simulations) + 1
    columns = {"simulation": numbers} | dict(zip(model.names, statistics.T, strict=True))
    tables = {"statistics": pl.DataFrame(columns)}
    if spec.output == "networks":
        sources, targets = (np.concatenate([draw[end] for draw in draws.results]) for end in ("sources", "targets"))
        simulation = np.repeat(numbers.astype(np.int32), [len(draw["sources"]) for draw in draws.results])
        ends = {"source": network.ids.gather(sources), "target": network.ids.gather(targets)}
        tables["edges"] = pl.DataFrame({"simulation": simulation, **ends})
        if network.counts is not None:
            weights = np.concatenate([draw["weight"] for draw in draws.results]).astype(np.int64)
            tables["edges"] = tables["edges"].with_columns(weight=weights)
    if spec.output == "networks" and model.behaviors:
        tables[BEHAVIORS] = _behaviors(model, np.array([draw[BEHAVIORS] for draw in draws.results]))
    mixing, warnings = describe_mixing(model.names, statistics, draws)
    means = dict(zip(model.names, statistics.mean(axis=0).tolist(), strict=True))
    result = SimulateResult(
        n_simulations=spec.n_simulations, mean_statistics=means, mixing=mixing, warnings=model.warnings + warnings
    )
    return Outcome(result, tables)


def _behaviors(model: NetworkModel, values: Floats) -> pl.DataFrame:
    draws, behaviors, nodes = np.indices(values.shape).reshape(3, -1)
    labels = {"behavior": pl.Series(model.behaviors).gather(behaviors), "node": model.network.ids.gather(nodes)}
    return pl.DataFrame({"simulation": draws + 1, **labels, "value": values.ravel().astype(np.int64)})


def drawn_network(job: FinishedJob, simulation: int, inputs: Inputs) -> Network:
    """With the model's nodes and attributes, and its blocks as `block` if there are several and that name is free."""
    spec = job.spec
    assert isinstance(spec, SimulateSpec)
    if spec.output != "networks" or not 1 <= simulation <= spec.n_simulations:
        raise InputError(f"Choose a draw from 1 to {spec.n_simulations}, of a job whose `output` is 'networks'.")
    model = spec.source_model(inputs)
    network, edges = model.network, job.tables["edges"].filter(simulation=simulation)
    blocks = {"block": pl.Series("block", model.blocks + 1, pl.Int64)} if model.blocks.any() else {}
    attributes = blocks | network.attributes
    for name in model.behaviors:
        attributes[name] = job.tables[BEHAVIORS].filter(simulation=simulation, behavior=name)["value"].alias(name)
    return replace(network.with_edges(edges), attributes=attributes)


def plots(job: FinishedJob) -> Plots:
    assert isinstance(job.result, SimulateResult)
    if job.result.n_simulations < 2:
        return {}
    return {"trace": lambda _: traces(job.tables["statistics"], "simulation", "Statistic")}


SIMULATE = Analysis(
    kind="simulate",
    title="Simulation",
    summary="Draw networks from a fit, from a formula and its coefficients, or from a block matrix.",
    spec=SimulateSpec,
    result=SimulateResult,
    check=check,
    run=run,
    examples=[
        {"kind": "simulate", "fit_id": "example-hergm", "n_simulations": 2},
        {"kind": "simulate", "fit_id": "example-hergm", "model": "block_model"},
        {"kind": "simulate", "n_nodes": 30, "directed": True, "formula": "edges + mutual", "coefficients": [-2, 1.5]},
        {"kind": "simulate", "block_sizes": [10, 20], "block_matrix": [[0.5, 0.05], [0.05, 0.3]]},
    ],
    plots=plots,
    drawn_network=drawn_network,
)
