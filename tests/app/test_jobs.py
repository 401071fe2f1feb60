"""Jobs, results, tables and fits, through HTTP and with the real kinds."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from app.kinds import KINDS
from blockfit.example import example_network


def refusal(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()["detail"]


def count_edges(user, network, **spec):
    return user.run("statistics", network_id=network, formula="edges", **spec)


def test_a_job_goes_from_submission_to_a_result_with_its_provenance(user, pupils):
    spec = {"kind": "statistics", "network_id": pupils, "formula": "edges", "seed": 7, "label": "<b>née</b>"}
    accepted = user.post("/v1/jobs", json=spec, headers={"Prefer": "wait=60"})
    job = accepted.json()
    assert (accepted.status_code, accepted.headers["Location"]) == (202, job["links"]["self"])
    assert (job["status"], job["error"], job["progress"]["fraction"]) == ("succeeded", None, 1)
    assert spec.items() <= job["spec"].items()
    assert job["created_at"] < job["started_at"] < job["finished_at"]
    assert job["created_at"].endswith("Z")
    result = user.json(job["links"]["result"])
    assert result["statistics"] == {"edges": example_network().n_edges}
    assert result["provenance"]["seed"] == 7
    assert result["provenance"]["network_hash"] == user.json(f"/v1/networks/{pupils}")["content_hash"]
    assert "counting" in result["provenance"]["seconds"]
    assert result["format_version"] == 1


def test_every_example_runs_and_its_spec_can_be_submitted_again(user, pupils):
    ids = {"example": pupils}
    for stand_in, example in {"example-panel": "waves", "example-clubs": "clubs"}.items():
        ids[stand_in] = user.post("/v1/examples", json={"name": example}).json()["id"]
    for name, kind in KINDS.items():
        for example in kind.examples:
            text = json.dumps({"kind": name, **example})
            for placeholder, id_ in ids.items():
                text = text.replace(f'"{placeholder}"', f'"{id_}"')
            job, result = user.run(**json.loads(text))
            ids.setdefault(f"example-{name}", job)
            assert result["finding"].endswith("."), name
            assert user.get(f"/v1/fits/{job}").is_success == (kind.role == "fit")
            assert all(user.get(f"/v1/jobs/{job}/tables/{table}").is_success for table in result["tables"])
            stored = user.job(job)["spec"]
            assert kind.spec.model_validate(stored).model_dump(mode="json") == stored


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"kind": "statistic"}, "Did you mean 'statistics'?"),
        ({"kind": None}, "'kind' is required"),
        ({"formula": None, "formual": "edges"}, "Did you mean 'formula'?"),
        ({"formula": "edges + triangel"}, "triangle"),
        ({"formula": 'nodematch("gendre")'}, "Did you mean 'gender'?"),
        ({"formula": "mutual"}, "directed"),
        ({"seed": -1}, "'seed'"),
    ],
)
def test_what_can_be_known_at_submission_is_refused_then(user, pupils, change, words):
    spec = {"kind": "statistics", "network_id": pupils, "formula": "edges", **change}
    answer = user.post("/v1/jobs", json={name: value for name, value in spec.items() if value is not None})
    assert words in refusal(answer, 422)
    assert user.json("/v1/jobs")["items"] == []


@pytest.mark.parametrize(
    "body", ["", "{", "[" * 100_000, '{"kind": "\\ud800"}', '{"seed": NaN}', "[]", "\udcff"], ids=len
)
def test_a_body_that_is_not_a_json_object_is_refused(user, body):
    content = body.encode(errors="surrogateescape")
    assert "body" in refusal(user.post("/v1/jobs", content=content, headers={"Content-Type": "application/json"}), 422)


def test_unknown_routes_and_ids_are_problem_documents(user):
    assert "/docs" in refusal(user.get("/v1/job"), 404)
    assert "Not Allowed" in refusal(user.put("/v1/jobs"), 405)
    assert "no job" in refusal(user.get("/v1/jobs/%00"), 404)
    assert "Did you mean 'status'?" in refusal(user.get("/v1/jobs?state=queued"), 422)


def test_an_idempotency_key_makes_one_job_for_each_user(user, other, pupils):
    def submit(client, network, formula="edges"):
        spec = {"kind": "statistics", "network_id": network, "formula": formula}
        return client.post("/v1/jobs", json=spec, headers={"Idempotency-Key": "one"})

    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: submit(user, pupils).json()["id"], range(8)))
    assert ids == {job["id"] for job in user.json("/v1/jobs")["items"]}
    assert len(ids) == 1
    assert "different job" in refusal(submit(user, pupils, "triangle"), 422)
    assert submit(other, other.upload()["id"]).json()["id"] not in ids


def test_an_etag_holds_until_the_job_changes(user, pupils):
    job, _ = count_edges(user, pupils)
    held = {
        path: {"If-None-Match": user.get(path).headers["ETag"]}
        for path in (f"/v1/jobs/{job}", f"/v1/jobs/{job}/result")
    }
    assert [user.get(path, headers=etag).status_code for path, etag in held.items()] == [304, 304]
    user.patch(f"/v1/jobs/{job}", json={"shared": True})
    assert [user.get(path, headers=etag).status_code for path, etag in held.items()] == [200, 304]
    user.delete(f"/v1/jobs/{job}")


def test_canceling_a_finished_job_keeps_its_result(user, pupils):
    job, result = count_edges(user, pupils)
    assert user.post(f"/v1/jobs/{job}/cancel").json()["status"] == "succeeded"
    assert user.result(job) == result


def test_a_table_is_the_same_in_every_format(user, pupils):
    job, result = user.run("cluster", network_id=pupils, n_blocks=12)
    assert "blocks" in result["tables"]
    path = f"/v1/jobs/{job}/tables/blocks"
    rows = user.table(job, "blocks")
    assert [row["node"] for row in rows] == example_network().ids.to_list()
    assert pl.read_parquet(user.get(path, params={"format": "parquet"}).content).to_dicts() == rows
    from_csv = list(csv.DictReader(io.StringIO(user.get(path).content.decode("utf-8-sig"))))
    assert [(row["node"], int(row["block"])) for row in from_csv] == [(row["node"], row["block"]) for row in rows]
    assert "Did you mean 'blocks'?" in refusal(user.get(path.removesuffix("s")), 404)


def test_a_fit_is_stored_with_its_diagnostics_and_draws_become_networks(user, pupils):
    fit, result = user.run(
        "hergm", network_id=pupils, formula='edges + nodematch("gender")', blocks="classroom", method="mple"
    )
    gof, judged = user.run("gof", fit_id=fit, n_simulations=5)
    draws, _ = user.run("simulate", fit_id=fit, n_simulations=2)
    stored = user.json(f"/v1/fits/{fit}")
    assert stored["result"] == result
    assert [(each["id"], each["result"]) for each in stored["diagnostics"]] == [(gof, judged)]
    assert user.json("/v1/fits", network_id=pupils)["items"] == [stored]
    assert "no fit" in refusal(user.get(f"/v1/fits/{gof}"), 404)

    drawn = user.post(f"/v1/jobs/{draws}/networks", json={"simulation": 2, "name": "second"}).json()
    n_edges = sum(row["simulation"] == 2 for row in user.table(draws, "edges"))
    assert (drawn["name"], drawn["n_nodes"], drawn["n_edges"]) == ("second", 240, n_edges)
    assert count_edges(user, drawn["id"])[1]["statistics"] == {"edges": n_edges}
    refusal(user.post(f"/v1/jobs/{draws}/networks", json={"simulation": 3}), 422)
    assert "draws no networks" in refusal(user.post(f"/v1/jobs/{fit}/networks", json={"simulation": 1}), 422)


def test_deleting_is_refused_while_jobs_build_on_it_and_then_leaves_nothing(service, user, pupils):
    first, _ = user.run("cluster", network_id=pupils, n_blocks=12)
    second, _ = user.run("cluster", network_id=pupils, continue_from=first)
    assert "2 jobs" in refusal(user.delete(f"/v1/networks/{pupils}"), 409)
    assert "cascade" in refusal(user.delete(f"/v1/jobs/{first}"), 409)
    assert user.json("/v1/me")["stored_bytes"] > 0
    assert user.delete(f"/v1/networks/{pupils}?cascade=true").status_code == 204
    assert user.json("/v1/jobs", ids=[first, second])["items"] == []
    assert not [path for path in service.data_dir.rglob("*") if path.name in (pupils, first, second)]
    assert user.json("/v1/me")["stored_bytes"] == 0


def test_the_terms_are_listed(user):
    assert {"edges", "triangle", "gwesp"} <= {term["name"] for term in user.json("/v1/terms")}
