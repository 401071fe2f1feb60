"""Mixed jobs under random kills: none is lost and none is doubled."""

import random
import time

import httpx
import pytest

from app.cli.example import csv_files
from app.store.models import Attempt, Job, StoredResult, User
from blockfit.example import example_network
from tests.harness import eventually
from tests.harness.lab import Lab


def kill_something(lab, chance):
    victims = ["process", "process", "worker", "api", *(["postgres", "redis"] if lab.postgres else [])]
    victim = chance.choice(victims)
    if victim == "process":
        for attempt in lab.rows(Attempt)[:1]:
            for process in lab.processes():
                if process.pid == attempt.pid:
                    process.kill()
    elif victim == "worker":
        lab.kill_worker(chance.choice(lab.workers))
    elif victim == "api":
        lab.api.kill()
        lab.api.wait()
    else:
        getattr(lab, victim).crash()


def comparable(result):
    return {name: value for name, value in result.items() if name not in ("provenance", "resumed_at", "computed_by")}


def soak(lab, n_jobs, n_kills, workers):
    chance = random.Random(1)
    users = [lab.client.new_user() for _ in range(3)]
    network = lab.client.upload(csv_files(example_network()))["id"]
    lab.client.patch(f"/v1/networks/{network}", json={"shared": True})
    mix = [
        {"kind": "statistics", "network_id": network, "formula": "edges + triangle"},
        {"kind": "cluster", "network_id": network, "n_blocks": 12, "restarts": 3},
        {"kind": "hergm", "network_id": network, "formula": "edges + triangle", "n_blocks": 12, "method": "mple"},
        {"kind": "drill", "seconds": 0.3},
        {"kind": "drill", "seconds": 1, "pieces": 12},
    ]
    expected = [comparable(lab.client.run(**spec)[1]) for spec in mix]

    def submit(user, key, spec):
        try:
            answer = user.post("/v1/jobs", json=spec, headers={"Idempotency-Key": key})
        except httpx.TransportError:
            return None
        return answer.is_success and answer.json()["id"]

    jobs = []
    for number in range(n_jobs):
        user, which = chance.choice(users), chance.randrange(len(mix))
        jobs.append((user, which, eventually(lambda: submit(user, str(number), mix[which]))))  # noqa: B023
        if (number + 1) % (n_jobs // n_kills) == 0:
            eventually(lambda: lab.rows(Attempt) or not lab.rows(Job, status="queued"))
            time.sleep(chance.random())
            kill_something(lab, chance)
            lab.revive(workers)
            assert eventually(lambda: submit(user, str(number), mix[which])) == jobs[-1][2]  # noqa: B023

    for user, which, job in jobs:
        assert comparable(user.result(job, seconds=600)) == expected[which]
        assert lab.times_saved(job) <= 1
    for owner in (lab.rows(User, name=user.name)[0] for user in users):
        owned = lab.rows(Job, owner_id=owner.id)
        assert sorted(job.id for job in owned) == [job for user, _, job in jobs if user.name == owner.name]
        assert all(len(lab.rows(StoredResult, job_id=job.id)) == 1 for job in owned)
        assert owner.stored_bytes == sum(job.size_bytes for job in owned)
    print(f"{n_jobs} jobs, {n_kills} kills, {len(lab.logged('attempt lost'))} attempts lost")


@pytest.mark.suite_on("postgresql")
def test_a_short_soak(lab):
    soak(lab, n_jobs=15, n_kills=2, workers=1)


@pytest.mark.validation
def test_a_soak_of_500_jobs(deployment):
    with Lab(**deployment, max_attempts=20) as lab:
        lab.revive(workers=2)
        soak(lab, n_jobs=500, n_kills=25, workers=2)
