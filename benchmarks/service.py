"""The service under load: `python -m benchmarks.service [--postgresql] [polling] [lists]`.

Each figure is a ratio within one run.
"""

import argparse
import asyncio
import json
import multiprocessing
import statistics
import time
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import numpy as np
import polars as pl
import uvloop
from sqlalchemy import insert, select

from app.store.models import Job, JobInput, StoredResult
from tests.harness import Client, eventually, servers
from tests.harness.lab import Lab

CLIENTS = 200
POLLING_SECONDS = 20
STORED_JOBS = 100_000
LARGE_NODES, LARGE_TIES = 1_000_000, 6_600_000


def polling(lab):
    users = [lab.client.new_user() for _ in range(10)]
    watched = [
        (user.token, user.run("statistics", network_id=user.upload()["id"], formula="edges")[0]) for user in users
    ]
    idle, idle_errors = poll(lab, watched)

    large = random_ties(LARGE_NODES, LARGE_TIES)
    network = lab.client.upload({"edges": ("edges.csv", random_ties(100_000, 1_000_000))})["id"]
    endless = {"network_id": network, "n_blocks": 50, "restarts": 1000, "tolerance": 0}
    jobs = [lab.client.submit("cluster", **endless) for _ in range(3)]
    eventually(lambda: lab.client.job(jobs[0])["status"] == "running")
    with uploading(lab, large):
        busy, busy_errors = poll(lab, watched + [(lab.token, job) for job in jobs])
    assert lab.client.job(jobs[0])["status"] == "running"
    for job in jobs:
        lab.client.post(f"/v1/jobs/{job}/cancel")

    print(f"{CLIENTS} clients, each polling once a second for {POLLING_SECONDS} s (ms)    median     99%  errors")
    for name, times, errors in (
        ("idle", idle, idle_errors),
        (f"worker busy, uploads of {len(large) / 1e6:.0f} MB", busy, busy_errors),
    ):
        print(f"  {name:<54}{np.median(times):8.1f}{np.percentile(times, 99):8.1f}{errors:8}")
    ratio = np.percentile(busy, 99) / np.percentile(idle, 99)
    print(f"  99th percentile, busy over idle: {ratio:.1f} (at most 5)")
    return ratio <= 5 and idle_errors + busy_errors == 0


def lists(lab):
    user = lab.client.new_user()
    network, rare_network = (user.upload({"edges": ("edges.csv", random_ties(20, 60))})["id"] for _ in range(2))
    fit, _ = user.run("ergm", network_id=network, formula="edges")
    rare, _ = user.run("statistics", network_id=rare_network, formula="edges")
    queries = {
        "jobs": ("/v1/jobs", {}),
        "jobs, an old page": ("/v1/jobs", {"cursor": f"j{100:022}"}),
        "jobs, unfinished": ("/v1/jobs", {"status": ["queued", "running"]}),
        "jobs, succeeded or failed": ("/v1/jobs", {"status": ["succeeded", "failed"]}),
        "jobs of a rare kind": ("/v1/jobs", {"kind": "statistics"}),
        "jobs of a busy network": ("/v1/jobs", {"network_id": network}),
        "jobs of a rare network": ("/v1/jobs", {"network_id": rare_network}),
        "jobs by id": ("/v1/jobs", {"ids": [fit, rare]}),
        "jobs changed since": ("/v1/jobs", {"changed_since": user.job(fit)["created_at"]}),
        "fits": ("/v1/fits", {}),
        "fits of a busy network": ("/v1/fits", {"network_id": network}),
    }
    timings = []
    for numbers in (range(200), range(200, STORED_JOBS)):
        store_copies(lab, fit, network, numbers)
        timings.append([median_ms(lambda: user.json(path, **query)) for path, query in queries.values()])  # noqa: B023
    print(f"A page of a list (ms)          200 jobs  {STORED_JOBS:,} jobs   ratio")
    for name, few, many in zip(queries, *timings, strict=True):
        print(f"  {name:<28}{few:9.1f}{many:14.1f}{many / few:8.1f}")
    return all(many < 2 * few for few, many in zip(*timings, strict=True))


def median_ms(action):
    times = []
    for _ in range(41):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def random_ties(n_nodes, n_ties):
    source, target = np.random.default_rng(1).integers(n_nodes, size=(2, n_ties))
    return pl.DataFrame({"source": source, "target": target}).write_csv().encode()


def poll(lab, watched):
    """Each answer's delay in ms, from when its request was due, and the number of errors."""
    times, errors = [], 0

    async def client(number, start):
        nonlocal errors
        token, job = watched[number % len(watched)]
        request = f"GET /v1/jobs/{job} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {token}\r\n\r\n".encode()
        reader, writer = await asyncio.open_connection("127.0.0.1", lab.settings["port"])
        for second in range(POLLING_SECONDS):
            due = start + second + number / CLIENTS
            await asyncio.sleep(due - time.perf_counter())
            due = min(due, time.perf_counter())
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
            times.append(1000 * (time.perf_counter() - due))
            errors += json.loads(body).get("id") != job
        writer.close()

    async def everyone():
        start = time.perf_counter() + 1
        await asyncio.wait_for(asyncio.gather(*(client(number, start) for number in range(CLIENTS))), 300)

    uvloop.run(everyone())
    return times, errors


@contextmanager
def uploading(lab, content):
    """One upload after another, from a process of its own so that it does not delay the polling clients."""
    context = multiprocessing.get_context("spawn")
    started, stop = context.Event(), context.Event()
    uploader = context.Process(target=keep_uploading, args=(lab.url, lab.token, content, started, stop))
    uploader.start()
    started.wait(60)
    try:
        yield
    finally:
        stop.set()
        uploader.join()
    assert uploader.exitcode == 0


def keep_uploading(url, token, content, started, stop):
    client = Client(url, token)
    started.set()
    for _ in range(POLLING_SECONDS):
        client.delete(f"/v1/networks/{client.upload({'edges': ('edges.csv', content)})['id']}")
        if stop.is_set():
            return


def store_copies(lab, job_id, network_id, numbers):
    """Older copies of a finished job, written straight to the database."""
    with lab.store.read() as session:
        job = dict(session.execute(select(Job.__table__).filter_by(id=job_id)).mappings().one())
        job["updated_at"] -= timedelta(days=1)
        body = session.get_one(StoredResult, job_id).body
    for start in range(0, len(numbers), 2000):
        ids = [f"j{number:022}" for number in numbers[start : start + 2000]]
        with lab.store.write() as session:
            session.execute(insert(Job), [{**job, "id": id_} for id_ in ids])
            session.execute(insert(JobInput), [{"job_id": id_, "input_id": network_id} for id_ in ids])
            session.execute(insert(StoredResult), [{"job_id": id_, "body": body} for id_ in ids])


def main():
    parts = {part.__name__: part for part in (polling, lists)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--postgresql", action="store_true", help="on PostgreSQL and Redis, not the embedded default")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        running = [stack.enter_context(kind()) for kind in (servers.Postgres, servers.Redis) if arguments.postgresql]
        lab = stack.enter_context(Lab(*running, drills=False))
        lab.serve()
        met = [parts[name](lab) for name in arguments.parts]
    raise SystemExit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
