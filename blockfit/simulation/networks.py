"""Which of many networks a model fits worst."""

import re

import numpy as np
import polars as pl

from blockfit.arrays import Floats, Ints
from blockfit.ergms.local import LocalModel
from blockfit.progress import Progress


def by_network(local: LocalModel, ties: Ints, progress: Progress) -> Floats:
    """The formula's statistics in each, end to end."""
    return np.ravel(
        [local.measure(block, its, progress) for block, its in zip(local.blocks, local.cut(ties), strict=True)]
    )


def ranked_networks(local: LocalModel, counts: Floats) -> pl.DataFrame:
    """From `by_network` of the data and then of each draw. A network's distance is the root mean square of its
    statistics' gaps from the draws, in standard deviations."""
    names = [re.sub(r"^N\(.*?\)~", "", name) for name in local.model.statistics.names]
    distinct = np.sort(np.unique(names, return_index=True)[1])
    counts = counts.reshape(len(counts), len(local.blocks), -1)[..., distinct]
    varies = np.ptp(counts, axis=0) > 1e-9 * np.abs(counts).max(axis=0)
    # The data count among the draws, so that a statistic which never varies in those still has a spread.
    gaps = np.divide(counts - counts.mean(axis=0), counts.std(axis=0), where=varies, out=np.zeros(counts.shape))
    distances = np.sqrt((gaps**2).sum(axis=2) / varies.sum(axis=1).clip(1))
    worst = np.arange(len(local.blocks)), np.abs(gaps[0]).argmax(axis=1)
    columns = {
        "network": list(map(local.label, local.blocks)),
        "nodes": [len(block.nodes) for block in local.blocks],
        "distance": distances[0],
        "p_value": (distances >= distances[0] - 1e-9).mean(axis=0),
        "worst_statistic": np.array(names)[distinct][worst[1]],
        "observed": counts[0][worst],
        "mean": counts[1:].mean(axis=0)[worst],
    }
    return pl.DataFrame(columns).sort("distance", descending=True, maintain_order=True)
