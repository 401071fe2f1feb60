"""Every kind's examples, on the bundled network. Running them compiles the kernels, or loads them from the cache."""

from app.kinds import KINDS, spec_of
from blockfit.analyses.base import FinishedJob, Refers
from blockfit.example import example_clubs, example_network, example_waves
from blockfit.mixed.survey import Survey, aggregate
from blockfit.network.network import Network
from blockfit.progress import Progress


class ExampleInputs:
    def __init__(self) -> None:
        self._networks = {
            "example": example_network(),
            "example-panel": example_waves(),
            "example-clubs": example_clubs(),
        }
        self._jobs: dict[str, FinishedJob] = {}

    def network(self, network_id: str) -> Network:
        return self._networks[network_id]

    def survey(self, survey_id: str) -> Survey:
        return aggregate(self._networks["example"], "classroom", share=1, seed=1)

    def job(self, job_id: str) -> FinishedJob:
        if job_id not in self._jobs:
            self.run(job_id.removeprefix("example-"))
        return self._jobs[job_id]

    def run(self, kind: str) -> None:
        analysis = KINDS[kind]
        for spec in map(spec_of, analysis.examples):
            outcome = analysis.run(spec, self, Progress())
            self._jobs.setdefault(f"example-{kind}", FinishedJob(spec, outcome.result, outcome.tables))
        analysis.warm_up()


def check_examples() -> None:
    """Warms what a submission needs, such as the formula parser."""
    inputs = ExampleInputs()
    for analysis in KINDS.values():
        for spec in map(spec_of, analysis.examples):
            if not spec.references(Refers.JOB):
                analysis.check(spec, inputs)
