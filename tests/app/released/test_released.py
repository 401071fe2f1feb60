"""What a release stored opens whole today. `write.py` makes the archives, by running that release."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from app.kinds import KINDS
from blockfit.analyses.sources import ModelSource
from tests.app.released.write import TOKEN
from tests.harness import Client, Service, servers

RELEASE = Path(__file__).with_name("0.1.0.tar.xz")
N_KINDS = 22
FORMS = ["data folder", "backup"]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    shutil.unpack_archive(RELEASE, folder := tmp_path_factory.mktemp("released"))
    return folder


@contextmanager
def upgraded(released, form, postgres=None, redis=None):
    """Today's service on what was stored, and what the release answered. A backup goes into the other database."""
    stored = released / ("postgresql" if bool(postgres) == (form == "data folder") else "embedded")
    settings = {"database_url": postgres.new_database(), "broker_url": redis.url} if postgres else {}
    with Service(token=TOKEN, **settings) as service:
        if form == "backup":
            restored = service.command("restore", stored / "backup.tar")
            assert restored.returncode == 0, restored.stderr
        else:
            shutil.copytree(stored / "data", service.data_dir)
        if form == "data folder" and postgres:
            dump = re.sub(rb"(?m)^\\(un)?restrict .*", b"", (stored / "database.sql").read_bytes())  # for older psql
            load = [servers.postgres_programs() / "psql", "-qv", "ON_ERROR_STOP=1", settings["database_url"]]
            subprocess.run(load, input=dump, check=True, stdout=subprocess.DEVNULL)
        yield service, json.loads((stored / "answers.json").read_text())


def as_far_as(now, then):
    """Today's answer without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_far_as(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_far_as, now, then))
    return now


@pytest.mark.parametrize("form", FORMS)
def test_everything_reads_as_it_did(released, form, deployment):
    with upgraded(released, form, **deployment) as (service, then), Client(service.url, then["token"]) as user:
        service.start_api()
        assert len({job["kind"] for job in then["jobs"] if job["id"] in then["results"]}) == N_KINDS
        for name in ("networks", "surveys"):
            assert as_far_as(user.json(f"/v1/{name}")["items"], then[name]) == then[name]
        for job in then["jobs"]:
            now = user.job(job["id"]) | {"spec": user.json(f"/v1/jobs/{job['id']}/spec")}
            assert as_far_as(now, job) == job
        for job_id, result in then["results"].items():
            assert as_far_as(user.result(job_id), result) == result
            assert {name: user.table(job_id, name) for name in result["tables"]} == then["tables"][job_id]
            assert "Reproduce it" in user.get(f"/fragments/jobs/{job_id}").text
        assert len(user.json("/v1/fits")["items"]) == sum("fit" in job["links"] for job in then["jobs"])
        assert len(user.get("/v1/jobs").content) < 50_000

        for item in then["jobs"] + then["networks"] + then["surveys"]:
            collection = next(name for name in ("jobs", "networks", "surveys") if item in then[name])
            assert user.delete(f"/v1/{collection}/{item['id']}").status_code == 204
        assert user.json("/v1/me")["stored_bytes"] == 0


@pytest.mark.suite_on("embedded")
@pytest.mark.parametrize("form", [FORMS[0], pytest.param(FORMS[1], marks=pytest.mark.validation)])
def test_every_job_is_reported_and_every_fit_simulated(released, form, deployment):
    with upgraded(released, form, **deployment) as (service, then), Client(service.url, then["token"]) as user:
        service.serve()
        (waiting,) = (job for job in then["jobs"] if job["status"] == "queued")
        assert user.result(waiting["id"])["within"]["coefficients"][1]["term"] == "triangle"
        again = user.post("/v1/jobs", json=waiting["spec"], headers={"Idempotency-Key": "waiting"})
        assert again.json()["id"] == waiting["id"]

        for job in (job for job in then["jobs"] if job["status"] == "succeeded"):
            report = user.get(f"/v1/jobs/{job['id']}/report")
            assert report.is_success, (job["spec"], service.log())
            assert report.text.count("<img") >= len(then["results"][job["id"]]["plots"])
            if issubclass(KINDS[job["kind"]].spec, ModelSource):
                assert user.table(user.run("simulate", fit_id=job["id"])[0], "edges"), job["spec"]
        for network in then["networks"]:
            _, counted = user.run("statistics", network_id=network["id"], formula="edges", **pooled(network))
            assert counted["statistics"] == {"edges": network["n_edges"]}


def pooled(network):
    return {"wave": "union"} if network["tie_columns"] else {}
