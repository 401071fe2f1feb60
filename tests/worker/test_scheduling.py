"""Which job runs when, and how one is stopped."""

import json

import pytest

from app.store.models import Attempt
from tests.harness import eventually

pytestmark = pytest.mark.suite_on("embedded")


def test_a_quick_job_does_not_wait_behind_long_ones(lab, gate):
    running, waiting = (lab.client.submit("drill", until=str(gate)) for _ in range(2))
    assert lab.client.ended(lab.client.submit("drill", forecast=0))["status"] == "succeeded"
    assert [lab.client.job(job)["status"] for job in (running, waiting)] == ["running", "queued"]


def test_a_job_that_only_seemed_quick_gives_the_quick_slot_back(lab, gate):
    lab.process_on(lab.client.submit("drill", until=str(gate)))
    slow = lab.client.submit("drill", until=str(gate), forecast=0)
    assert lab.client.ended(lab.client.submit("drill", forecast=0))["status"] == "succeeded"
    assert lab.client.job(slow)["status"] == "queued"
    gate.touch()
    assert lab.client.ended(slow)["attempts"] == 1


def test_users_take_turns_and_are_told_their_places(lab, gate):
    busy, modest = lab.client.new_user(), lab.client.new_user()
    lab.process_on(busy.submit("drill", until=str(gate)))
    many = [busy.submit("drill") for _ in range(20)]
    one = modest.submit("drill")
    assert modest.job(one)["queue_position"] == 1
    assert [job["queue_position"] for job in busy.json("/v1/jobs", status="queued")["items"]] == [*range(21, 1, -1)]
    gate.touch()
    starts = [modest.ended(one)["started_at"], *(busy.ended(job)["started_at"] for job in many)]
    assert starts == sorted(starts)


def test_a_canceled_job_stops_and_leaves_no_file(lab, gate):
    job, waiting = (lab.client.submit("drill", until=str(gate)) for _ in range(2))
    eventually(lambda: lab.store.files.partial(job).exists())
    for each in (waiting, job, job):
        assert lab.client.post(f"/v1/jobs/{each}/cancel").json()["status"] == "canceled"
    eventually(lambda: not lab.rows(Attempt) and not (lab.store.files.jobs / job).exists())
    assert lab.client.job(waiting)["started_at"] is None
    assert "canceled" in lab.client.get(f"/v1/jobs/{job}/result").json()["detail"]


def test_canceling_ends_a_job_that_never_checks(lab):
    job = lab.client.submit("drill", fault="hang")
    process = lab.process_on(job)
    eventually(lambda: lab.client.job(job)["status"] == "running")
    lab.client.post(f"/v1/jobs/{job}/cancel")
    eventually(lambda: not process.is_running())
    assert lab.client.ended(lab.client.submit("drill"))["status"] == "succeeded"
    assert lab.client.job(job)["status"] == "canceled"


def test_a_job_past_its_time_limit_fails(lab, gate):
    job = lab.client.post("/v1/jobs?time_limit=0.3", json={"kind": "drill", "until": str(gate)}).json()
    error = lab.client.ended(job["id"])["error"]
    assert (error["cause"], "0.3 seconds" in error["detail"]) == ("time_limit", True)
    eventually(lambda: not lab.rows(Attempt))


def test_deleting_a_network_stops_its_running_job(lab, gate):
    network = lab.client.upload()["id"]
    job = lab.client.submit("drill", network_id=network, until=str(gate))
    eventually(lambda: lab.store.files.partial(job).exists())
    assert lab.client.delete(f"/v1/networks/{network}?cascade=true").status_code == 204
    eventually(lambda: not lab.rows(Attempt) and not (lab.store.files.jobs / job).exists())
    assert not (lab.store.files.networks / network).exists()


def test_events_show_progress_and_end_with_the_job(lab, gate):
    job = lab.client.submit("drill", until=str(gate))
    seen = []
    with lab.client.stream("GET", f"/v1/jobs/{job}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        for line in stream.iter_lines():
            if line.startswith("data: "):
                seen.append(json.loads(line.removeprefix("data: ")))
                if sum("step" in each["progress"]["live"] for each in seen) == 2:
                    gate.touch()
    first, second, *_ = [each["progress"] for each in seen if "step" in each["progress"]["live"]]
    assert (first["stage"], first["live"]["undefined"]) == ("drilling", None)
    assert 0 < first["fraction"] < second["fraction"] < 1
    assert (seen[-1]["status"], seen[-1]["progress"]["fraction"]) == ("succeeded", 1)


def test_revoking_a_token_ends_its_event_stream(lab, gate):
    job = lab.client.submit("drill", until=str(gate))
    token = lab.client.post("/v1/users/admin/tokens", json={"read_only": True}).json()
    with lab.client.stream(
        "GET", f"/v1/jobs/{job}/events", headers={"Authorization": f"Bearer {token['token']}"}
    ) as stream:
        lab.client.delete(f"/v1/tokens/{token['id']}")
        assert b"event: job" in stream.read()
    assert lab.client.job(job)["finished_at"] is None


def test_a_wait_that_runs_out_answers_with_the_unfinished_job(lab, gate):
    answer = lab.client.post("/v1/jobs", json={"kind": "drill", "until": str(gate)}, headers={"Prefer": "wait=0.2"})
    assert (answer.status_code, answer.json()["finished_at"]) == (202, None)
    assert lab.client.get(answer.headers["Location"] + "/result").status_code == 409
    assert "still" in lab.client.get(answer.headers["Location"] + "/tables/noise").json()["detail"]
