"""Each accepted job ends with exactly one result, or a failure that names its cause."""

import os
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import psycopg
import pytest

from app.broker import Broker
from app.settings import Settings
from app.store.models import Attempt, StoredResult
from blockfit.client import Client as ApiClient
from blockfit.client import ServiceError
from tests.harness import eventually
from tests.harness.lab import Lab


def assert_one_result(lab, job_id, attempts):
    job = lab.client.ended(job_id)
    assert (job["status"], job["attempts"]) == ("succeeded", attempts)
    assert len(lab.rows(StoredResult, job_id=job_id)) == 1
    assert eventually(lambda: lab.times_saved(job_id)) == 1
    assert len(lab.client.table(job_id, "noise")) == 1
    eventually(lambda: len(list((lab.data_dir / "jobs" / job_id).iterdir())) == 1)


def wait_for_checkpoint(lab, job_id):
    eventually(lambda: list(lab.store.files.partial(job_id).glob("*")))


def test_a_job_whose_process_is_killed_resumes_from_its_checkpoint(lab, gate):
    job = lab.client.submit("drill", until=str(gate))
    wait_for_checkpoint(lab, job)
    lab.process_on(job).kill()
    gate.touch()
    assert_one_result(lab, job, attempts=2)
    assert lab.client.result(job)["resumed_at"] > 0


def test_jobs_run_after_every_idle_process_is_killed(lab):
    lab.wait_for_workers(1)
    for child in lab.workers[0].children():
        child.kill()
    assert_one_result(lab, lab.client.submit("drill"), attempts=1)


def test_a_job_outlives_its_whole_worker(lab, gate):
    job, waiting = lab.client.submit("drill", until=str(gate)), lab.client.submit("drill")
    wait_for_checkpoint(lab, job)
    child = lab.process_on(job)
    lab.workers[0].kill()
    lab.workers[0].wait()
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    gate.touch()
    lab.revive()
    assert_one_result(lab, job, attempts=2)
    assert_one_result(lab, waiting, attempts=1)


def test_a_job_outlives_the_api_and_is_not_made_twice(lab, gate):
    def submit():
        spec = {"kind": "drill", "until": str(gate)}
        return lab.client.post("/v1/jobs", json=spec, headers={"Idempotency-Key": str(gate)}).json()["id"]

    job = submit()
    lab.api.kill()
    lab.api.wait()
    gate.touch()
    eventually(lambda: lab.times_saved(job))
    lab.revive()
    assert submit() == job
    assert_one_result(lab, job, attempts=1)


def test_a_job_whose_message_is_lost_still_runs(lab):
    lab.wait_for_workers(1)
    if lab.redis:
        lab.redis.crash()
        job = lab.client.submit("drill")
        assert "broker" in lab.client.get("/readyz").json()["detail"]
        lab.redis.start()
    else:
        with closing(sqlite3.connect(lab.data_dir / "broker.db", isolation_level=None, timeout=60)) as broker:
            broker.execute("CREATE TRIGGER lose AFTER INSERT ON messages BEGIN DELETE FROM messages; END")
            job = lab.client.submit("drill")
            assert lab.client.job(job)["status"] == "queued"
            broker.execute("DROP TRIGGER lose")
    assert_one_result(lab, job, attempts=1)


def test_a_job_that_ends_while_postgresql_is_down_keeps_its_result(lab, gate):
    if not lab.postgres:
        pytest.skip("SQLite has no server")
    job = lab.client.submit("drill", until=str(gate))
    wait_for_checkpoint(lab, job)
    waits = len(lab.logged("waiting for the database"))
    lab.postgres.crash()
    refusal = lab.client.get(f"/v1/jobs/{job}")
    assert (refusal.status_code, lab.client.get("/readyz").status_code) == (503, 503)
    assert "database" in refusal.json()["detail"]
    gate.touch()
    eventually(lambda: len(lab.logged("waiting for the database")) > waits)
    time.sleep(lab.settings["lease_seconds"])
    lab.postgres.start()
    assert_one_result(lab, job, attempts=1)


def test_a_job_runs_once_past_its_lease_and_the_visibility_timeout_and_however_many_messages_come(lab):
    job = lab.client.submit("drill", seconds=lab.settings["lease_seconds"] + 0.5)
    broker = Broker(Settings(data_dir=lab.data_dir, broker_url=lab.settings.get("broker_url")))
    while lab.client.job(job)["status"] != "succeeded":
        broker.announce()
        time.sleep(0.1)
    assert_one_result(lab, job, attempts=1)


def test_a_worker_that_comes_back_after_its_lease_adds_no_second_result(lab, gate):
    job = lab.client.submit("drill", until=str(gate))
    with lab.frozen(lab.worker_on(job)):
        lab.revive(workers=2)
        gate.touch()
        result = lab.client.result(job)
    eventually(lambda: lab.logged("attempt ended", job=job, status="not wanted"))
    assert_one_result(lab, job, attempts=2)
    assert lab.client.result(job) == result


def test_a_job_that_keeps_killing_its_process_fails_and_harms_no_other(lab, gate):
    bystander = lab.client.submit("drill", until=str(gate))
    lab.process_on(bystander)
    poison = lab.client.ended(lab.client.submit("drill", fault="kill process", forecast=0))
    assert (poison["status"], poison["attempts"], poison["error"]["cause"]) == ("failed", 3, "worker_lost")
    gate.touch()
    assert_one_result(lab, bystander, attempts=1)


@pytest.mark.validation
def test_a_job_that_keeps_killing_its_whole_worker_fails_and_the_others_succeed(lab):
    bystander = lab.client.submit("drill", seconds=3)
    lab.process_on(bystander)
    poison = lab.client.submit("drill", fault="kill worker", forecast=0)
    eventually(lambda: lab.revive() or lab.client.job(poison)["finished_at"])
    assert lab.client.job(poison)["error"]["cause"] == "worker_lost"
    assert_one_result(lab, bystander, attempts=2)


@pytest.mark.parametrize(
    ("fault", "cause", "words"),
    [("refuse", "input", "The drill refuses."), ("memory", "memory", "out of memory"), ("bug", "bug", "KeyError")],
)
def test_a_failure_names_its_cause(lab, fault, cause, words):
    job = lab.client.ended(lab.client.submit("drill", fault=fault))
    assert (job["status"], job["attempts"], job["error"]["cause"]) == ("failed", 1, cause)
    assert words in job["error"]["detail"]
    assert "for the log alone" not in job["error"]["detail"]
    refusal = lab.client.get(f"/v1/jobs/{job['id']}/result")
    assert (refusal.status_code, words in refusal.text) == (409, True)


def test_a_worker_that_is_stopped_hands_its_job_back_without_using_an_attempt(lab, gate):
    job = lab.client.submit("drill", until=str(gate))
    wait_for_checkpoint(lab, job)
    worker = lab.workers[0]
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(timeout=60) == 0
    assert (lab.client.job(job)["status"], lab.rows(Attempt)) == ("queued", [])
    eventually(lambda: all(os.getsid(process.pid) != worker.pid for process in lab.processes()))
    gate.touch()
    lab.revive()
    assert_one_result(lab, job, attempts=1)
    assert lab.client.result(job)["resumed_at"] > 0


def test_a_result_is_stored_after_a_pause_that_postgresql_would_not_wait_for(postgres, redis, gate):
    with Lab(postgres, redis) as lab:
        url = lab.settings["database_url"]
        lab.start_api()
        lab.start_worker(database_url=f"{url}?options=-cidle_in_transaction_session_timeout%3D1s")
        job = lab.client.submit("drill", until=str(gate))
        process = lab.process_on(job)
        with psycopg.connect(url, autocommit=True) as watcher, psycopg.connect(url) as blocker:

            def backends(condition):
                return watcher.execute(f"SELECT pid FROM pg_stat_activity WHERE {condition}").fetchall()

            blocker.execute("LOCK TABLE results")
            gate.touch()
            ((storing,),) = eventually(
                lambda: backends("query LIKE 'INSERT INTO results%' AND wait_event = 'relation'")
            )
            process.suspend()
            blocker.commit()
            eventually(lambda: not backends(f"pid = {storing}"))
            process.resume()
        assert_one_result(lab, job, attempts=1)
        assert lab.logged("waiting for the database", pid=process.pid)


@pytest.mark.parametrize("outage", ["read-only", "restart"])
def test_a_job_and_the_client_wait_through_an_outage(lab, gate, outage):
    if not lab.postgres:
        pytest.skip("SQLite has no server")
    job, seen = lab.client.submit("drill", until=str(gate)), []
    with ApiClient(lab.url, lab.token) as client, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(client.wait_for_json, job, seen.append)
        eventually(lambda: seen and seen[-1]["status"] == "running")
        if outage == "read-only":
            with lab.postgres.as_standby():
                gate.touch()
                assert lab.client.post("/v1/jobs", json={"kind": "drill"}).status_code == 503
                eventually(lambda: any("read-only" in each["error"] for each in lab.logged("waiting for the database")))
        else:
            refusals = len(lab.logged("request", status=503))
            lab.postgres.crash()
            eventually(lambda: len(lab.logged("request", status=503)) > refusals)
            with pytest.raises(ServiceError, match="out of reach"):
                client.wait(job, outage_seconds=0)
            lab.api.kill()
            lab.api.wait()
            gate.touch()
            lab.revive()
        assert waiting.result()["tables"] == ["noise"]
    assert_one_result(lab, job, attempts=1)


def test_a_job_whose_result_the_database_refuses_does_not_stay_running(lab):
    if not lab.postgres:
        pytest.skip("one database will do")
    with psycopg.connect(lab.settings["database_url"], autocommit=True) as database:
        database.execute("ALTER TABLE results ADD CONSTRAINT never CHECK (false) NOT VALID")
        try:
            assert lab.client.ended(lab.client.submit("drill"))["error"]["cause"] == "bug"
        finally:
            database.execute("ALTER TABLE results DROP CONSTRAINT never")
