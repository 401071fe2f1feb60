"""One job, run by a real service and by the peer."""

import io
import json
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from tests.harness.service import ROOT, Service

SHARED = ROOT.parent / "shared"
PLANTED_BLOCKS = {5_000: 50, 20_000: 100, 50_000: 250, 1_000_000: 5_000}


@dataclass(frozen=True)
class Data:
    folder: Path
    directed: bool = False
    two_mode: bool = False

    @classmethod
    def planted(cls, n_nodes, scratch, n_blocks=None):
        folder = scratch / (f"planted-{n_nodes}" + f"-{n_blocks}" * bool(n_blocks))
        if not folder.exists():
            script = SHARED / "acceptance" / "planted.py"
            subprocess.run(
                [sys.executable, script, folder, str(n_nodes), str(n_blocks or PLANTED_BLOCKS[n_nodes])], check=True
            )
        return cls(folder)

    def attribute(self, name):
        return pl.read_csv(self.folder / "nodes.csv", infer_schema_length=None)[name].to_numpy()


@dataclass(frozen=True)
class Run:
    seconds: float
    outcome: object
    memory: float = 0.0


@dataclass(frozen=True)
class Row:
    """What `make bench` knows by one name: `lines(scratch)` yields the cells of each line of a table."""

    header: tuple[str, ...]
    lines: Callable[[Path], Iterator[tuple[str, ...]]]


def brief(seconds):
    return f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}"


def timed(work, repeats=1, summary=statistics.median):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - began)
    return Run(summary(times), outcome)


def watched(service, work):
    """Also the peak memory of all the service's processes together, counting shared pages once."""
    peak, done = 0, threading.Event()

    def watch():
        nonlocal peak
        while not done.is_set() or not peak:
            began = time.perf_counter()
            peak = max(peak, service.memory())
            done.wait(10 * (time.perf_counter() - began))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        run = timed(work)
    finally:
        done.set()
        watcher.join()
    return Run(run.seconds, run.outcome, peak)


def ergmx(task, data, formula, **options):
    request = {"task": task, "folder": str(data.folder), "directed": data.directed, "formula": formula, **options}
    request |= {"bipartite": True} if data.two_mode else {}
    command = [sys.executable, "-m", "benchmarks.ergmx_peer", json.dumps(request)]
    answer = json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    return Run(answer["seconds"], np.array(answer["outcome"]), answer["memory"])


class Blockfit:
    """A warm service that holds one network. Times run from posting a job to having its result."""

    def __init__(self, service, data):
        self.service, self.client = service, service.client
        self.network_id = self.client.upload(data.folder, directed=data.directed, two_mode=data.two_mode)["id"]

    def run(self, kind, repeats=1, **spec):
        """The outcome is the last job's id and result."""
        return timed(partial(self.client.run, kind, **spec), repeats)

    def watched(self, kind, **spec):
        return watched(self.service, partial(self.client.run, kind, **spec))

    def table(self, job_id, name):
        return pl.read_parquet(io.BytesIO(self.client.get(f"/v1/jobs/{job_id}/tables/{name}?format=parquet").content))


@contextmanager
def serving_nothing(**settings):
    with Service(**settings) as service:
        service.serve()
        yield service


@contextmanager
def serving(data, **settings):
    with serving_nothing(**settings) as service:
        yield Blockfit(service, data)
