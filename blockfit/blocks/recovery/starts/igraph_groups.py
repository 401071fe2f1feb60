"""Infomap and walktrap. A thread cannot interrupt igraph, so they run in a process that can be killed."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from blockfit.arrays import Ints
from blockfit.blocks.recovery.starts.graph import CoarseGraph
from blockfit.errors import BlockfitError
from blockfit.progress import Progress

SCRIPT = Path(__file__).with_name("igraph_script.py")


def igraph_groups(method: str, graph: CoarseGraph, n_blocks: int | None, seed: int, progress: Progress) -> Ints:
    owners = graph.owners()
    once = owners < graph.neighbours
    command = [sys.executable, "-P", *map(str, (SCRIPT, method, graph.n_vertices, n_blocks or 0, seed))]
    with TemporaryFile() as links, TemporaryFile() as labels, TemporaryFile("w+") as errors:
        np.savez(links, links=np.column_stack([owners, graph.neighbours])[once], weights=graph.weights[once])
        links.seek(0)
        with subprocess.Popen(command, stdin=links, stdout=labels, stderr=errors) as child:
            try:
                _wait(child, progress)
            finally:
                child.kill()
        if child.returncode:
            errors.seek(0)
            cause = errors.read().strip().splitlines() or ["it was killed, perhaps for its memory"]
            raise BlockfitError(f"The {method} start failed: {cause[-1]}. Use the default start, 'multilevel'.")
        labels.seek(0)
        return np.load(labels)


def _wait(child: subprocess.Popen[bytes], progress: Progress) -> None:
    while child.returncode is None:
        try:
            child.wait(0.1)
        except subprocess.TimeoutExpired:
            progress.check()
