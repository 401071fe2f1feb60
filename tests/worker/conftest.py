import pytest

from app.cli.example import csv_files
from app.store.models import Attempt
from blockfit.example import example_network
from tests.harness import eventually
from tests.harness.lab import Lab


@pytest.fixture(scope="session")
def standing_lab(deployment):
    with Lab(**deployment, quick_seconds=0.5) as lab:
        yield lab


@pytest.fixture
def lab(standing_lab):
    """An API and one worker, with one slot for long jobs and one for quick ones, and no job left from before."""
    lab = standing_lab
    lab.revive()
    log_start = len(lab.log())
    yield lab
    print(lab.log()[log_start:][-20_000:])
    lab.revive()
    for job in lab.client.json("/v1/jobs", status=["queued", "running"], limit=500)["items"]:
        lab.client.post(job["links"]["cancel"])
    eventually(lambda: not lab.rows(Attempt))


@pytest.fixture
def lab_pupils(lab):
    return lab.client.upload(csv_files(example_network()))["id"]


@pytest.fixture
def gate(tmp_path):
    """A drill given `until=str(gate)` runs until `gate.touch()`."""
    return tmp_path / "gate"
