"""How fast files are read and written: `python -m benchmarks.files [upload] [growth] [downloads]`."""

import argparse
import gzip
import json
import shutil
import statistics
import subprocess
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import igraph
import numpy as np
import polars as pl
import scipy.io
import scipy.sparse

from app.store.staging import stage_files
from blockfit import Network, edge_table, node_table, read_network, write_network
from blockfit.export.spreadsheets import escaped, write_xlsx
from blockfit.network.reading import ReadLimits, ReadOptions
from tests.harness import Service

N_NODES, N_TIES = 1_000_000, 6_600_000
SMALL_TIES = 30_000


def upload(folder):
    """The large CSV file, with its rows in random order."""
    ends = np.random.default_rng(1).integers(1, N_NODES + 1, (N_TIES, 2))
    numbers = pl.DataFrame(ends, ["source", "target"])
    print(
        "| ids | Polars, as text | read and stored | through HTTP | the service's peak memory |\n|---|---|---|---|---|"
    )
    for ids, table in (("numbers", numbers), ("text", numbers.select(("u" + pl.all().cast(pl.String)).name.keep()))):
        table.write_csv(path := folder / "edges.csv")
        with Service() as service:
            service.start_api()
            print(f"| {ids} | {' | '.join(_upload_figures(service, path))} |", flush=True)


def _upload_figures(service, path):
    def stored():
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            stage_files([path], None, None, ReadOptions(directed=False), ReadLimits(), Path(scratch))

    def posted():
        with path.open("rb") as file:
            service.client.upload({"edges": file})

    polars, direct, http = (
        seconds(work, 5) for work in (lambda: pl.read_csv(path, infer_schema=False), stored, posted)
    )
    ratios = [f"{taken:.2f} s, {taken / polars:.1f}x" for taken in (direct, http)]
    return [f"{polars:.2f} s", *ratios, f"{peak_memory(service, posted) / 1e9:.2f} GB"]


def peak_memory(service, work):
    peak = 0
    with ThreadPoolExecutor() as pool:
        running = pool.submit(work)
        while not running.done():
            peak = max(peak, service.memory())
            time.sleep(0.005)
        running.result()
    return peak


def seconds(work, repeats, pause=1.0):
    """The median. In the pause, the memory of the run before is given back."""
    times = []
    for _ in range(repeats):
        time.sleep(pause)
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def growth(folder):
    """Ten times the ties should take no more than ten times as long."""
    print(f"| format | {SMALL_TIES:,} ties | {10 * SMALL_TIES:,} ties | growth |\n|---|---|---|---|")
    for name, write in WRITERS.items():
        if name == "statnet" and not shutil.which("Rscript"):
            continue
        times = []
        for n_ties in (SMALL_TIES, 10 * SMALL_TIES):
            # A matrix has a cell for each pair, so its nodes grow as the root of its size.
            n_nodes = int(3 * n_ties**0.5) if name == "matrix" else n_ties // 6
            network = Network.from_ties(
                n_nodes, *np.random.default_rng(1).integers(0, n_nodes, (2, n_ties)), directed=True
            )
            write(network, path := folder / "network")
            times.append(
                seconds(lambda path=path: read_network(path, directed=True), 1 if name == "statnet" else 3, pause=0)
            )
        print(f"| {name} | {times[0]:.3f} s | {times[1]:.3f} s | {times[1] / times[0]:.1f}x |", flush=True)


def downloads(folder):
    """A job's table of a million rows, and the large network."""
    generator = np.random.default_rng(1)
    blocks = generator.integers(0, 5000, N_NODES)
    network = Network.from_ties(N_NODES, *generator.integers(0, N_NODES, (2, N_TIES)), directed=False, block=blocks)
    table = node_table(network).with_columns(probability=generator.random(N_NODES))
    writers = {
        "table, csv": lambda: escaped(table).write_csv(folder / "table.csv"),
        "table, json": lambda: table.write_json(folder / "table.json"),
        "table, xlsx": lambda: write_xlsx(table, folder / "table.xlsx"),
    }
    for name in ("csv.zip", "parquet.zip", "pajek.zip", "graphml"):
        writers[f"network, {name}"] = partial(write_network, network, folder / f"network.{name}")
    print("| download | written in |\n|---|---|")
    for name, write in writers.items():
        print(f"| {name} | {seconds(write, 3, pause=0):.2f} s |", flush=True)


def binary(write):
    """Some writers would add a suffix to a path."""

    def to_path(network, path):
        with path.open("wb") as file:
            write(network, file)

    return to_path


def nominations(network, path):
    lists = edge_table(network).group_by(ego="source").agg(pl.col("target").head(8))
    alters = {f"alter{slot + 1}": pl.col("target").list.get(slot, null_on_oob=True) for slot in range(8)}
    lists.select("ego", **alters).write_csv(path)


def node_link(network, path):
    path.write_text(json.dumps({"nodes": network.ids.to_frame().to_dicts(), "links": edge_table(network).to_dicts()}))


def pajek(network, path):
    write_network(network, archive := path.with_suffix(".zip"), "pajek")
    path.write_bytes(zipfile.ZipFile(archive).read("network.net"))


def gml(network, path):
    igraph.Graph(network.n_nodes, np.c_[network.sources, network.targets], directed=True).write_gml(str(path))


def ucinet(network, path):
    rows = edge_table(network).write_csv(include_header=False, separator=" ")
    path.write_text(f"dl n={network.n_nodes} format=edgelist1 data:\n{rows}")


def statnet(network, path):
    edge_table(network).write_csv(path)
    script = "f <- commandArgs(TRUE); saveRDS(network::network(as.matrix(read.csv(f)), matrix.type='edgelist'), f)"
    subprocess.run(["Rscript", "-e", script, path], check=True)


WRITERS = {
    "CSV": lambda network, path: edge_table(network).write_csv(path),
    "gzipped CSV": lambda network, path: path.write_bytes(gzip.compress(edge_table(network).write_csv().encode(), 1)),
    "aligned text": lambda network, path: path.write_text(edge_table(network).write_csv().replace(",", "   ")),
    "matrix": lambda network, path: np.savetxt(path, network.adjacency().toarray(), "%d", ","),
    "nominations": nominations,
    "xlsx": lambda network, path: write_xlsx(edge_table(network), path),
    "Parquet": lambda network, path: edge_table(network).write_parquet(path),
    "node-link JSON": node_link,
    "GraphML": lambda network, path: write_network(network, path, "graphml"),
    "GML": gml,
    "Pajek": pajek,
    "UCINET DL": ucinet,
    "Matrix Market": binary(lambda network, file: scipy.io.mmwrite(file, network.adjacency())),
    "npz": binary(lambda network, file: scipy.sparse.save_npz(file, network.adjacency())),
    "statnet": statnet,
}

if __name__ == "__main__":
    parts = {"upload": upload, "growth": growth, "downloads": downloads}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.files", description=__doc__)
    parser.add_argument("parts", nargs="*", help="upload, growth or downloads; by default all")
    chosen = parser.parse_args().parts or list(parts)
    if not parts.keys() >= set(chosen):
        parser.error("the parts are upload, growth and downloads")
    with tempfile.TemporaryDirectory() as scratch:
        for part in chosen:
            parts[part](Path(scratch))
            print()
