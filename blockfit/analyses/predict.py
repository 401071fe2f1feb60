"""The kind `predict`: tie probabilities under a fit of any family."""

from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, JobId, Outcome, Plots, Result, Spec
from blockfit.analyses.findings import counted, figure
from blockfit.analyses.sources import Wanted, Which, stored_model
from blockfit.analyses.temporal import TemporalResult
from blockfit.arrays import Floats, Ints
from blockfit.errors import InputError, listing
from blockfit.network.network import Network
from blockfit.plots.predictions import predictions
from blockfit.progress import Meter, Progress
from blockfit.schema import Common, Schema
from blockfit.simulation.ergms import WhichEffects
from blockfit.simulation.models import NetworkModel, Predictor
from blockfit.threads import parallel_map

NodeId = str | Annotated[int, Field(strict=True)]
MOST_SCORED = 2_000_000_000
MOST_UNOBSERVED = 20_000_000
_PAIRS_A_CALL = 100_000


class PredictSpec(Spec):
    kind: Literal["predict"]
    fit_id: JobId
    pairs: Common[list[tuple[NodeId, NodeId]] | None] = Field(default=None, min_length=1, max_length=1_000_000)
    """Source and target ids, whose tie probabilities are wanted. Give this or `nodes`."""
    nodes: Common[list[NodeId] | None] = Field(default=None, min_length=1, max_length=1_000_000)
    """Ids of nodes, whose likeliest absent ties are wanted."""
    unobserved: Common[bool] = False
    """In place of either: every pair that was not observed."""
    top: int = Field(default=10, ge=1, le=10_000)
    """With `nodes`: how many ties for each."""
    direction: Literal["out", "in"] = "out"
    """With `nodes`, in a directed network: ties from them, or to them."""
    model: Which = "fit"
    """`block_model` predicts by the stochastic block model behind a fit's blocks, not by its ERGM."""
    effects: WhichEffects = "fitted"
    """Of a fit with node effects: these nodes' mean effects; or the mean probability over `new` ones."""

    def numbers(self, model: NetworkModel) -> Ints:
        """The nodes' numbers, a row for each pair or node."""
        if bool(self.pairs) + bool(self.nodes) + self.unobserved != 1:
            raise InputError(
                "Give either `pairs`, for their tie probabilities, or `nodes`, for their likeliest ties; or set "
                "`unobserved`."
            )
        if self.unobserved:
            count = model.unobserved.count() if model.unobserved else 0
            if not model.unobserved or count > MOST_UNOBSERVED:
                raise InputError(
                    f"The fit has {count:,} unobserved pairs, and a job lists from 1 to {MOST_UNOBSERVED:,}. Give "
                    "`pairs` or `nodes`."
                )
            pairs = model.unobserved.pairs()
            return pairs[model.blocks[pairs[:, 0]] == model.blocks[pairs[:, 1]]] if model.networks else pairs
        network = model.network
        ids = pl.Series([str(id_) for id_ in self.nodes or [end for pair in self.pairs or [] for end in pair]])
        numbers = ids.replace_strict(network.ids, pl.int_range(network.n_nodes, eager=True), default=None)
        if numbers.has_nulls():
            unknown = ids.filter(numbers.is_null()).unique(maintain_order=True)
            raise InputError(f"The fit has no node {listing(unknown)}. Use the ids of its network.")
        rows = numbers.to_numpy().astype(np.int32).reshape(-1, 2 if self.pairs else 1)
        if self.pairs and (same := rows[:, 0] == rows[:, 1]).any():
            raise InputError(f"A pair needs two nodes, but has {listing(network.ids.gather(rows[same, 0]))} twice.")
        return rows


class Prediction(Schema):
    source: str
    target: str
    probability: float


class PredictResult(Result):
    n_predictions: int
    """The rows of the table `predictions`."""
    likeliest: Prediction | None = None
    after_wave: str | None = None
    """Of a model of change: the probabilities are for the wave that follows this one."""
    held_out: bool | None = None
    """Whether that wave is in the data, and was kept from the fit."""

    def _finding(self) -> str:
        wave = "" if self.after_wave is None else f" in the wave after '{self.after_wave}'"
        pairs, best = counted(self.n_predictions, "pair"), self.likeliest
        if best is None:
            return f"{pairs} have a probability{wave}."
        return (
            f"Of {pairs}, the likeliest tie{wave} is {best.source} to {best.target}, at {figure(best.probability)}."
            + " That wave is in the data, and was held out: to forecast beyond it, fit without `holdout`."
            * bool(self.held_out)
        )


def check(spec: PredictSpec, inputs: Inputs) -> Cost:
    model = stored_model(Wanted(spec.fit_id, model=spec.model, effects=spec.effects), inputs)
    network = model.network
    count = len(spec.numbers(model))
    scored, kept = (
        (count, count) if not spec.nodes else (count * network.n_nodes, count * min(spec.top, network.n_nodes))
    )
    if scored > MOST_SCORED:
        raise InputError(
            f"Each node is scored against all {network.n_nodes:,}, so a job takes at most "
            f"{MOST_SCORED // network.n_nodes:,} nodes. Split `nodes` over several jobs."
        )
    size = network.n_edges + network.n_nodes
    return Cost(model.memory_bytes + 100 * (size + kept), 2e-7 * (size + scored))


def run(spec: PredictSpec, inputs: Inputs, progress: Progress) -> Outcome[PredictResult]:
    model = stored_model(Wanted(spec.fit_id, model=spec.model, effects=spec.effects), inputs)
    network, predictor, numbers = model.network, model.predictor(progress), spec.numbers(model)
    meter = Meter(progress, "predicting", len(numbers) * (network.n_nodes if spec.nodes else 1))

    def predict(sources: Ints, targets: Ints) -> Floats:
        chances = np.empty(len(sources))
        for first in range(0, len(sources), _PAIRS_A_CALL):
            part = slice(first, first + _PAIRS_A_CALL)
            meter.advance(len(chances[part]))
            chances[part] = predictor(sources[part], targets[part])
        return chances

    columns: Mapping[str, np.ndarray | pl.Series]
    if not spec.nodes:
        sources, targets = numbers.T
        unknown = np.flatnonzero(model.unobserved.has(numbers) if model.unobserved else [])
        observed = pl.Series(network.holds(sources, targets)).scatter(unknown, None)
        columns = {"probability": predict(sources, targets), "observed": observed}
    else:
        inward = network.directed and spec.direction == "in"
        sources, targets, columns = _likeliest(network, predict, numbers[:, 0], spec.top, inward)
    table = pl.DataFrame({"source": network.ids.gather(sources), "target": network.ids.gather(targets), **columns})
    result = PredictResult(n_predictions=len(table), warnings=model.warnings)
    if len(table):
        best = table.row(table["probability"].arg_max() or 0, named=True)
        result.likeliest = Prediction(**{name: best[name] for name in Prediction.model_fields})
    if isinstance(fitted := inputs.job(spec.fit_id).result, TemporalResult):
        result.after_wave, result.held_out = fitted.waves[-1], fitted.holdout is not None
        table = table.rename({"observed": "in_wave_before"}, strict=False)
    return Outcome(result, {"predictions": table})


def _likeliest(
    network: Network, predict: Predictor, nodes: Ints, top: int, inward: bool
) -> tuple[Ints, Ints, dict[str, np.ndarray]]:
    """Equally likely ties come in the order of the network's nodes."""
    partners = network.adjacency().T.tocsr() if inward else network.adjacency()

    def of(node: int) -> tuple[Ints, Ints, Floats, Ints]:
        absent = np.ones(network.n_nodes, bool)
        absent[node] = absent[partners.indices[partners.indptr[node] : partners.indptr[node + 1]]] = False
        others = np.flatnonzero(absent).astype(np.int32)
        own = np.full_like(others, node)
        sources, targets = (others, own) if inward else (own, others)
        chances = predict(sources, targets)
        best = np.flatnonzero(chances >= (np.partition(chances, -top)[-top] if top < len(chances) else 0))
        best = best[np.argsort(-chances[best], kind="stable")[:top]]
        return sources[best], targets[best], chances[best], np.arange(len(best)) + 1

    sources, targets, chances, ranks = map(np.concatenate, zip(*parallel_map(of, nodes.tolist()), strict=True))
    return sources, targets, {"probability": chances, "rank": ranks}


def plots(job: FinishedJob) -> Plots:
    return {"predictions": lambda _: predictions(job.tables["predictions"])}


PREDICT = Analysis(
    kind="predict",
    title="Prediction of ties",
    summary="Tie probabilities of given pairs, or the likeliest absent ties of given nodes, under any fit.",
    spec=PredictSpec,
    result=PredictResult,
    check=check,
    run=run,
    examples=[
        {"kind": "predict", "fit_id": "example-hergm", "nodes": ["1"], "top": 5},
        {"kind": "predict", "fit_id": "example-sbm", "pairs": [["1", "2"], ["1", "240"]]},
    ],
    plots=plots,
)
