"""No spec costs the API more than a small, fixed amount, whether it is checked, queued or listed."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.harness.lab import Lab

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def lab():
    with Lab(max_check_bytes="200MB", max_check_seconds=0.7, max_job_memory_bytes="2GB") as lab:
        lab.revive()
        lab.client.run("drill")
        before = peak_bytes(lab.api)
        yield lab
        assert peak_bytes(lab.api) - before < 100e6


def peak_bytes(process):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def verdict(lab, **spec):
    return lab.client.post("/v1/jobs/check", json=spec).json()


@pytest.mark.parametrize("checking", ["hog", "spin", "crash"])
def test_a_check_past_its_budget_is_given_up(lab, checking):
    assert verdict(lab, kind="drill", checking=checking) == {
        "faults": [],
        "complete": False,
        "seconds": None,
        "memory_bytes": None,
    }
    assert verdict(lab, kind="drill")["complete"]


def test_the_worker_makes_the_check_that_was_given_up(lab):
    def outcome(**spec):
        job = lab.client.ended(lab.client.submit("drill", **spec))
        return job["error"] and job["error"]["cause"], job["attempts"]

    assert outcome(checking="hog") == (None, 1)
    assert outcome(checking="hog", label="unsound") == ("input", 1)
    assert outcome(checking="glutton") == ("memory", 1)


def test_what_is_private_is_refused_however_large_the_check(lab):
    network = lab.client.new_user().upload()["id"]
    assert (
        lab.client.post("/v1/jobs", json={"kind": "drill", "checking": "hog", "network_id": network}).status_code == 404
    )


def test_a_term_for_each_of_ten_million_nodes_is_not_built_in_the_api(lab):
    spec = {"kind": "simulate", "n_nodes": 10_000_000, "formula": "edges+sociality", "coefficients": [-16]}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: verdict(lab, **spec), range(4)))
    assert all(answer["faults"] or not answer["complete"] for answer in answers)


def test_millions_of_faults_are_refused(lab):
    body = json.dumps({"kind": "predict", "fit_id": "j", "pairs": [[None, None]] * 900_000})
    refused = lab.client.post("/v1/jobs", content=body, headers=JSON)
    assert (refused.status_code, "Reading the spec" in refused.json()["detail"]) == (422, True)
    assert lab.client.post("/v1/users", content=body, headers=JSON).status_code == 413


@pytest.mark.validation
def test_the_page_of_a_long_spec_is_not_written_in_the_api():
    with Lab() as lab:
        lab.revive()
        fit, _ = lab.client.run("er", network_id=lab.client.upload({"edges": ("e.csv", "from,to\n1,2\n2,3\n")})["id"])
        before = peak_bytes(lab.api)
        job, _ = lab.client.run("predict", fit_id=fit, pairs=[["1", "3"]] * 400_000)
        assert "Reproduce it" in lab.client.get(f"/fragments/jobs/{job}").text
        assert peak_bytes(lab.api) - before < 100e6


def test_500_cumulative_windows_are_forecast_without_being_cut(service):
    ends = np.random.default_rng(1).integers(0, 20_000, (2, 200_000))
    ties = pl.DataFrame({"source": ends[0], "target": ends[1], "time": np.arange(200_000)})
    with service.client.new_user() as user:
        network = user.upload({"edges": ("edges.csv", ties.write_csv())})["id"]
        spec = {"kind": "waves", "network_id": network, "windows": {"count": 500, "cumulative": True}}
        assert 4e8 < user.post("/v1/jobs/check", json=spec).json()["memory_bytes"] < 1e9


def test_a_long_spec_is_kept_whole_counted_as_storage_and_left_out_of_lists(user, pupils):
    fit, _ = user.run("er", network_id=pupils)
    before = user.json("/v1/me")["stored_bytes"]
    spec = {"kind": "predict", "fit_id": fit, "pairs": [["1", "2"], ["3", "240"]] * 10_000}

    def submit(spec):
        return user.post("/v1/jobs", json=spec, headers={"Idempotency-Key": "long"})

    job = submit(spec).json()
    assert user.json("/v1/me")["stored_bytes"] - before > len(json.dumps(spec))
    assert user.result(job["id"])["n_predictions"] == 20_000
    assert (job["spec_omits"], job["spec"]["fit_id"]) == (["pairs"], fit)
    assert len(user.get("/v1/jobs").content) < 5000
    assert spec.items() <= user.json(job["links"]["spec"]).items()
    assert submit(spec).json()["id"] == job["id"]
    assert submit(spec | {"pairs": spec["pairs"][::-1]}).status_code == 422
    user.delete(job["links"]["self"])
    assert user.json("/v1/me")["stored_bytes"] == before
