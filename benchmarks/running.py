"""One job, run by a real service and by the peer."""

import io
import json
import statistics
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from tests.harness.service import ROOT, Service

SHARED = ROOT.parent / "shared"
PLANTED_BLOCKS = {5_000: 50, 20_000: 100, 50_000: 250, 1_000_000: 5_000}


@dataclass(frozen=True)
class Data:
    folder: Path
    directed: bool = False

    @classmethod
    def planted(cls, n_nodes, scratch):
        folder = scratch / f"planted-{n_nodes}"
        if not folder.exists():
            script = SHARED / "acceptance" / "planted.py"
            subprocess.run([sys.executable, script, folder, str(n_nodes), str(PLANTED_BLOCKS[n_nodes])], check=True)
        return cls(folder)

    def attribute(self, name):
        return pl.read_csv(self.folder / "nodes.csv", infer_schema_length=None)[name].to_numpy()


@dataclass(frozen=True)
class Run:
    seconds: float
    outcome: object
    memory: float = 0.0


def ergmx(task, data, formula, **options):
    request = {"task": task, "folder": str(data.folder), "directed": data.directed, "formula": formula, **options}
    command = [sys.executable, "-m", "benchmarks.ergmx_peer", json.dumps(request)]
    answer = json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    return Run(answer["seconds"], np.array(answer["outcome"]), answer["memory"])


class Blockfit:
    """A warm service that holds one network. Times run from posting a job to having its result."""

    def __init__(self, service, data):
        self.service, self.client = service, service.client
        self.network_id = self.client.upload(data.folder, directed=data.directed)["id"]

    def run(self, kind, repeats=1, **spec):
        """The median time, and the last job's id and result."""
        times = []
        for _ in range(repeats):
            began = time.perf_counter()
            outcome = self.client.run(kind, **spec)
            times.append(time.perf_counter() - began)
        return Run(statistics.median(times), outcome)

    def watched(self, kind, **spec):
        """Also the peak memory of all the service's processes together, counting shared pages once."""
        peak, done, processes = 0, threading.Event(), self.service.processes()

        def watch():
            nonlocal peak
            while not done.is_set():
                began = time.perf_counter()
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, sum(process.memory_full_info().pss for process in processes))
                done.wait(5 * (time.perf_counter() - began))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            run = self.run(kind, **spec)
        finally:
            done.set()
            watcher.join()
        return Run(run.seconds, run.outcome, peak)

    def table(self, job_id, name):
        return pl.read_parquet(io.BytesIO(self.client.get(f"/v1/jobs/{job_id}/tables/{name}?format=parquet").content))


@contextmanager
def serving(data, **settings):
    with Service(**settings) as service:
        service.serve()
        yield Blockfit(service, data)
