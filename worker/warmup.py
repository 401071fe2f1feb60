"""Runs every kind's examples, which compiles the kernels or loads them from the cache."""

import time
from collections.abc import Iterator

from app.kinds import KINDS
from app.processes import end_with_parent
from blockfit.analyses.base import FinishedJob
from blockfit.example import example_network
from blockfit.network.network import Network
from blockfit.progress import Progress


class ExampleInputs:
    def __init__(self) -> None:
        self._network = example_network()
        self.jobs: dict[str, FinishedJob] = {}

    def network(self, network_id: str) -> Network:
        return self._network

    def job(self, job_id: str) -> FinishedJob:
        return self.jobs[job_id]


def run_examples() -> Iterator[str]:
    """Yields the name of each kind when its examples have run."""
    inputs = ExampleInputs()
    for name, analysis in KINDS.items():
        for example in analysis.examples:
            spec = analysis.spec.model_validate({"kind": name, **example})
            outcome = analysis.run(spec, inputs, Progress())
            inputs.jobs.setdefault(f"example-{name}", FinishedJob(spec, outcome.result, outcome.tables))
        analysis.warm_up()
        yield name


if __name__ == "__main__":
    end_with_parent()
    print("Compiling the kernels. This happens once, and takes a minute or two.", flush=True)
    started = time.monotonic()
    for done, kind in enumerate(run_examples(), 1):
        print(f"  {done}/{len(KINDS)} {kind} ({time.monotonic() - started:.0f} s)", flush=True)
