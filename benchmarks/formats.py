"""A network written in each format that can be uploaded."""

import gzip
import json
import subprocess
import zipfile

import igraph
import numpy as np
import polars as pl
import scipy.io
import scipy.sparse

from blockfit import edge_table, write_network
from blockfit.export.spreadsheets import write_xlsx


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
