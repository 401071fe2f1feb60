"""Infomap and walktrap. A thread cannot interrupt igraph, so they run in a process that can be killed."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from blockfit.arrays import Ints
from blockfit.blocks.recovery.graph import Graph
from blockfit.errors import BlockfitError
from blockfit.progress import Progress

SCRIPT = Path(__file__).with_name("igraph_script.py")


def igraph_groups(method: str, graph: Graph, n_blocks: int | None, seed: int, progress: Progress) -> Ints:
    owners = graph.owners()
    once = owners < graph.neighbours
    with tempfile.TemporaryDirectory(prefix="blockfit-") as name:
        folder = Path(name)
        np.savez(folder / "graph", links=np.column_stack([owners, graph.neighbours])[once], weights=graph.weights[once])
        command = [sys.executable, "-P", *map(str, (SCRIPT, folder, method, graph.n_vertices, n_blocks or 0, seed))]
        with (folder / "errors").open("w") as errors, subprocess.Popen(command, stderr=errors) as child:
            try:
                _wait(child, progress)
            finally:
                child.kill()
        if child.returncode:
            cause = (folder / "errors").read_text().strip().splitlines() or ["it was killed, perhaps for its memory"]
            raise BlockfitError(f"The {method} start failed: {cause[-1]}. Use the default start, 'multilevel'.")
        return np.load(folder / "labels.npy")


def _wait(child: subprocess.Popen[bytes], progress: Progress) -> None:
    while child.returncode is None:
        try:
            child.wait(0.1)
        except subprocess.TimeoutExpired:
            progress.check()
