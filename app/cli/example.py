"""The bundled example, fitted through HTTP as any client would."""

import tempfile
from pathlib import Path

import polars as pl

from app.cli.analysis import fit
from blockfit.example import EXAMPLE_FORMULA, example_network
from blockfit.network.network import Network


def fit_example() -> None:
    with tempfile.TemporaryDirectory() as folder:
        edges, nodes = save_example(Path(folder))
        print(f"Fitting {EXAMPLE_FORMULA} to the friendships of pupils, in 12 blocks.")
        fit([edges], EXAMPLE_FORMULA, nodes, directed=False, blocks="12", label="example", reading=["name=example"])


def save_example(folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files = {folder / name: text for name, text in csv_files(example_network()).values()}
    for file, text in files.items():
        with file.open("x") as output:
            output.write(text)
    return list(files)


def csv_files(network: Network) -> dict[str, tuple[str, str]]:
    """A network as the files of an upload."""
    edges = pl.DataFrame({"source": network.ids.gather(network.sources), "target": network.ids.gather(network.targets)})
    nodes = pl.DataFrame({"id": network.ids, **network.attributes})
    return {"edges": ("edges.csv", edges.write_csv()), "nodes": ("nodes.csv", nodes.write_csv())}
