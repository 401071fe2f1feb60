"""The rows of `make bench` for a large upload and large downloads."""

import statistics
import time
from functools import partial

import numpy as np
import polars as pl

from benchmarks.interfaces import Http
from benchmarks.running import Data, Row, brief, serving_nothing, timed, watched

N_NODES, N_TIES = 1_000_000, 6_600_000


def upload(scratch):
    """A CSV file with its rows in random order."""
    numbers = pl.DataFrame(np.random.default_rng(1).integers(1, N_NODES + 1, (N_TIES, 2)), ["source", "target"])
    for ids, table in (("numbers", numbers), ("text", numbers.select(("u" + pl.all().cast(pl.String)).name.keep()))):
        table.write_csv(path := scratch / "edges.csv")
        with serving_nothing() as service:
            post = partial(Http(service).upload, path, None, False)
            polars, ours = (_rested(work) for work in (partial(pl.read_csv, path, infer_schema=False), post))
            peak = watched(service, post).memory
        yield ids, brief(polars), brief(ours), f"{ours / polars:.1f}x", f"{peak / 1e9:.2f}"


def _rested(work):
    """The median of five. In the pause, the memory of the run before is given back."""
    return statistics.median(time.sleep(1) or timed(work).seconds for _ in range(5))


def downloads(scratch):
    data = Data.planted(N_NODES, scratch)
    with serving_nothing() as service:
        http = Http(service)
        network = http.upload(data.folder / "edges.csv", data.folder / "nodes.csv", False)
        job = http.run("hergm", network_id=network, formula="edges", blocks="truth", method="mple")
        for name in ("blocks.csv", "blocks.json", "blocks.parquet", "blocks.xlsx", "network.png", "adjacency.png"):
            yield f"`{name}`", brief(timed(partial(http.save, job, [scratch / name])).seconds)
        for format in ("csv", "parquet", "pajek", "graphml"):
            save = partial(http.client.save, f"/v1/networks/{network}/download", scratch / "network", format=format)
            yield f"the network as {format}", brief(timed(save).seconds)


ROWS = {
    "upload-large": Row(("ids", "Polars, as text", "uploaded and stored", "ratio", "peak GB"), upload),
    "downloads-large": Row(("download", "seconds"), downloads),
}
