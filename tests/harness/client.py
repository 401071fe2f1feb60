"""An HTTP client that knows the routes."""

import secrets
import time
from pathlib import Path

import httpx

PATIENCE = 120  # seconds; only a failing test waits this long


def eventually(condition, seconds=PATIENCE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s: {condition.__qualname__}")
        time.sleep(0.05)
    return value


def answer(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json()


class Client(httpx.Client):
    def __init__(self, url, token, name="admin"):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, timeout=600, trust_env=False, verify=False)
        self.token, self.name = token, name

    def json(self, path, **query):
        return answer(self.get(path, params=query))

    def upload(self, files=None, *, directed=False, **form):
        """The new network. `files` is a folder with edges.csv and nodes.csv, or httpx's files, or else one tie."""
        if isinstance(files, Path):
            files = {file.stem: (file.name, file.read_bytes()) for file in files.glob("*.csv")}
        files = files or {"edges": ("edges.csv", "source,target\n1,2\n")}
        return answer(self.post("/v1/networks", files=files, data={"directed": directed, **form}))

    def upload_survey(self, counts="id,a,b\n1,2,0\n2,1,\n", groups="group,size\na,50\nb,\n", **form):
        files = {"counts": ("counts.csv", counts), "groups": ("groups.csv", groups)}
        return answer(self.post("/v1/surveys", files=files, data=form))

    def submit(self, kind, **spec):
        """The new job's id."""
        return answer(self.post("/v1/jobs", json={"kind": kind, **spec}))["id"]

    def job(self, job_id):
        return self.json(f"/v1/jobs/{job_id}")

    def ended(self, job_id, seconds=PATIENCE):
        def has_ended():
            job = answer(self.get(f"/v1/jobs/{job_id}", headers={"Prefer": "wait=10"}))
            return job["finished_at"] and job

        return eventually(has_ended, seconds)

    def result(self, job_id, seconds=PATIENCE):
        self.ended(job_id, seconds)
        return self.json(f"/v1/jobs/{job_id}/result")

    def run(self, kind, **spec):
        """A job's id and result, in the fewest requests."""
        job = answer(self.post("/v1/jobs", json={"kind": kind, **spec}, headers={"Prefer": "wait=60"}))
        if not job["finished_at"]:
            self.ended(job["id"], seconds=3600)
        return job["id"], self.json(f"/v1/jobs/{job['id']}/result")

    def table(self, job_id, name):
        return self.json(f"/v1/jobs/{job_id}/tables/{name}", format="json")

    def new_user(self, *, admin=False):
        """As an admin: a client of a new user."""
        name = answer(self.post("/v1/users", json={"name": f"user-{secrets.token_hex(4)}", "admin": admin}))["name"]
        return Client(self.base_url, answer(self.post(f"/v1/users/{name}/tokens", json={}))["token"], name)
