"""Each limit refuses at once, with the reason, in an API that has no memory to spare."""

import gzip
import socket
import sys
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest

from app.api.gate import RateLimit
from app.cli.example import csv_files
from app.errors import TooManyError
from blockfit.example import example_network
from tests.harness import Service

LIMITS = {
    "max_upload_bytes": "3MB",
    "max_unpacked_bytes": "5MB",
    "max_json_bytes": "100kB",
    "max_nodes": 3000,
    "max_ties": 4000,
    "max_formula_length": 300,
    "max_formula_depth": 4,
    "max_draws": 900_000,
    "max_job_memory_bytes": "1GB",
    "max_job_seconds": 100,
    "max_queued_jobs": 3,
    "max_storage_bytes": "100kB",
    "max_requests_per_minute": 60,
}
HEADROOM = 500 * 10**6


@pytest.fixture(scope="module")
def service():
    """It has no worker, so jobs stay queued."""
    with Service(**LIMITS, cors_origins='["https://lab.example"]') as service:
        api = service.start_api()
        service.client.submit("statistics", network_id=service.client.upload()["id"], formula="edges")
        if sys.platform == "linux":
            for process in [api, *api.children(recursive=True)]:
                process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + HEADROOM,) * 2)
        yield service
        assert api.poll() is None


def assert_refused(answer, status, words):
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text


def upload(user, content, name="edges.csv"):
    return user.post("/v1/networks", files={"edges": (name, content)}, data={"directed": "true"})


def ties(pairs):
    return "source,target\n" + "".join(f"{source},{target}\n" for source, target in pairs)


@pytest.mark.parametrize(("authorised", "status"), [(True, b"413"), (False, b"401")])
def test_a_huge_upload_is_refused_before_it_is_sent(service, user, authorised, status):
    head = (
        f"POST /v1/networks HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {user.token if authorised else 'no'}\r\n"
        f"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: {10**12}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=60) as connection:
        connection.sendall(head.encode())
        assert connection.recv(100).split()[1] == status


def test_a_client_that_sends_everything_before_it_listens_still_hears_why(service, user):
    connection = HTTPConnection("127.0.0.1", service.settings["port"], timeout=60)
    headers = {"Authorization": f"Bearer {user.token}", "Connection": "close", "Content-Type": "multipart/form-data"}
    with closing(connection):
        connection.request("POST", "/v1/networks", bytes(30 * 10**6), headers)
        assert b"3 MB" in connection.getresponse().read()


def test_a_body_that_states_no_length_is_cut_off(user):
    def chunks():
        yield b'--x\r\nContent-Disposition: form-data; name="edges"; filename="e.csv"\r\n\r\n'
        yield from [b"1,2\n" * 250_000] * 4

    answer = user.post("/v1/networks", content=chunks(), headers={"Content-Type": "multipart/form-data; boundary=x"})
    assert_refused(answer, 413, "3 MB")
    assert_refused(user.post("/v1/jobs", json={"label": "x" * 200_000}), 413, "100 kB")


def test_a_file_that_unpacks_to_gigabytes_is_refused(user):
    assert_refused(upload(user, gzip.compress(b"1,2\n" * 2_500_000) * 200, "edges.csv.gz"), 422, "5,000,000 bytes")


def test_too_many_nodes_or_ties_are_refused(user):
    assert_refused(upload(user, ties((node, -node) for node in range(1, 2000))), 422, "3,000 nodes")
    assert_refused(upload(user, ties(divmod(tie, 100) for tie in range(5000))), 422, "4,000 ties")


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"kind": "statistics", "formula": "edges" + " + edges" * 50}, "limit is 300"),
        ({"kind": "statistics", "formula": "(" * 5 + "edges" + ")" * 5}, "4"),
        (
            {"kind": "simulate", "formula": "edges", "coefficients": {"edges": -3}, "n_simulations": 900_000},
            "of memory",
        ),
    ],
)
def test_a_job_past_a_limit_is_refused(user, pupils, spec, words):
    assert_refused(user.post("/v1/jobs", json={**spec, "network_id": pupils}), 422, words)


def test_draws_and_time_are_limited(user, pupils):
    spec = {"kind": "simulate", "network_id": pupils, "formula": "edges", "coefficients": {"edges": -3}}
    assert_refused(user.post("/v1/jobs", json={**spec, "n_simulations": 900_001}), 422, "limit is 900,000")
    assert_refused(user.post("/v1/jobs?time_limit=101", json=spec), 422, "100 seconds")


def test_one_users_queue_is_limited(user, other, pupils):
    spec = {"kind": "statistics", "network_id": pupils, "formula": "edges"}
    jobs = [user.submit(**spec) for _ in range(3)]
    assert_refused(user.post("/v1/jobs", json=spec), 429, "3 unfinished jobs")
    assert other.submit(**{**spec, "network_id": other.upload()["id"]})
    user.post(f"/v1/jobs/{jobs[0]}/cancel")
    assert user.submit(**spec)


def test_one_users_storage_is_limited(service, user, other):
    def upload_example():
        return user.post("/v1/networks", files=csv_files(example_network()), data={"directed": "false"})

    answers = [upload_example() for _ in range(6)]
    kept = [answer.json()["id"] for answer in answers if answer.is_success]
    assert_refused(answers[-1], 413, "100 kB")
    assert len(list((service.data_dir / "networks").glob("*"))) >= len(kept) > 0
    assert other.upload()
    user.delete(f"/v1/networks/{kept[0]}")
    assert upload_example().is_success


def test_one_users_rate_is_limited(user, other):
    answers = [user.get("/v1/me") for _ in range(120)]
    assert all(answer.is_success for answer in answers[:60])
    refused = next(answer for answer in answers if answer.is_error)
    assert_refused(refused, 429, "60 requests a minute")
    assert refused.headers["Retry-After"] == "1"
    assert other.get("/v1/me").is_success


def test_the_rate_limit_refills(monkeypatch):
    now = 1000.0
    monkeypatch.setattr("app.api.gate.time.monotonic", lambda: now)
    limit = RateLimit(2)
    limit.spend("ada")
    limit.spend("ada")
    with pytest.raises(TooManyError):
        limit.spend("ada")
    now += 30
    limit.spend("ada")


def test_cors_lets_in_the_configured_origin_alone(user):
    def allowed(origin):
        asking = {"Origin": origin, "Access-Control-Request-Method": "GET", "Authorization": ""}
        return user.options("/v1/jobs", headers=asking).headers.get("access-control-allow-origin")

    assert (allowed("https://lab.example"), allowed("https://other.example")) == ("https://lab.example", None)


def test_without_a_worker_the_service_is_alive_but_not_ready(user):
    assert user.get("/healthz").is_success
    assert_refused(user.get("/readyz"), 503, "No worker")
