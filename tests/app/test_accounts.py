"""Tokens, privacy and sharing."""

import json
import re

import pytest

from app.kinds import KINDS
from blockfit.analyses.base import Refers
from tests.harness import Client

PUBLIC = {"/healthz", "/readyz"}
BODIES = {
    "change_network": {},
    "change_survey": {},
    "change_job": {"shared": True},
    "keep_draw": {"simulation": 1},
    "add_token": {},
}


def operations(client):
    for path, methods in client.json("/openapi.json")["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


@pytest.fixture
def ids(user, pupils):
    """One of everything that the user owns, by the name of its parameter."""
    job, _ = user.run("cluster", network_id=pupils, n_blocks=12)
    token = user.json(f"/v1/users/{user.name}/tokens")["items"][0]["id"]
    survey = user.upload_survey()["id"]
    return {
        "network_id": pupils,
        "survey_id": survey,
        "job_id": job,
        "fit_id": job,
        "token_id": token,
        "user": user.name,
        "name": "blocks",
    }


@pytest.mark.parametrize("token", ["", "bf_wrong"])
def test_every_route_needs_a_token(service, ids, token):
    stranger = Client(service.url, token)
    for method, path, operation in operations(stranger):
        answer = stranger.request(method, path.format(**ids))
        assert answer.status_code == (200 if path in PUBLIC else 401), (method, path)
        assert ("security" in operation) == (path not in PUBLIC), (method, path)


def test_every_route_treats_another_users_id_as_one_that_does_not_exist(service, user, other, ids):
    unknown = {name: f"unknown-{name}" for name in ids}
    for method, path, operation in operations(other):
        body = BODIES.get(operation["operationId"])
        for stranger in (other,) if "{token_id}" in path or "{user}" in path else (other, service.client):
            answer = stranger.request(method, path.format(**ids), json=body)
            if names := re.findall(r"{(\w+)}", path):
                absent = stranger.request(method, path.format(**unknown), json=body)
                assert answer.text.replace(ids[names[0]], unknown[names[0]]) == absent.text, (method, path)
                lacks_body = body is None and "requestBody" in operation
                assert answer.status_code in ((404, 422) if lacks_body else (404,)), (method, path)
            else:
                assert not any(ids[name] in answer.text for name in ("network_id", "survey_id", "job_id")), (
                    method,
                    path,
                )
    assert user.json(f"/v1/fits/{ids['fit_id']}")["shared"] is False


def test_another_users_id_is_a_404_in_every_field_of_every_spec(user, other, ids):
    own_network = other.upload()["id"]
    tried = set()
    for name, kind in KINDS.items():
        for example in kind.examples:
            text = re.sub(
                r'"example-\w+"',
                f'"{ids["job_id"]}"',
                json.dumps({"kind": name, **example}).replace("example-panel", "example"),
            )
            for network in (ids["network_id"], own_network):
                spec = json.loads(text.replace('"example"', f'"{network}"'))
                parsed = kind.spec.model_validate(spec)
                if foreign := {*parsed.references(Refers.JOB), *parsed.references(Refers.NETWORK)} - {own_network}:
                    answer = other.post("/v1/jobs", json=spec)
                    assert (answer.status_code, any(id_ in answer.text for id_ in foreign)) == (404, True), spec
                    tried.add(name)
        for field, about in kind.spec.model_fields.items():
            if re.search(r"_ids?$|^continue_from$", field):
                assert any(isinstance(mark, Refers) for mark in about.metadata), f"{name}.{field} is not guarded"
    assert tried == set(KINDS)
    continued = {"kind": "cluster", "network_id": own_network, "continue_from": ids["job_id"]}
    assert other.post("/v1/jobs", json=continued).status_code == 404


def test_a_read_only_token_reads_and_changes_nothing(service, user, ids):
    wall = Client(service.url, user.post(f"/v1/users/{user.name}/tokens", json={"read_only": True}).json()["token"])
    for method, path, _ in operations(wall):
        if method != "GET":
            assert "read-only" in wall.request(method, path.format(**ids)).json()["detail"]
    assert wall.result(ids["job_id"]) == user.result(ids["job_id"])


def test_what_is_shared_can_be_read_and_built_on_but_not_changed(user, other, ids):
    network, job = f"/v1/networks/{ids['network_id']}", f"/v1/jobs/{ids['job_id']}"
    user.patch(job, json={"shared": True})
    assert other.result(ids["job_id"]) == user.result(ids["job_id"])
    on_private = {"kind": "cluster", "network_id": other.upload()["id"], "continue_from": ids["job_id"]}
    assert "network that is private" in other.post("/v1/jobs", json=on_private).json()["detail"]

    user.patch(network, json={"shared": True})
    theirs, _ = other.run("cluster", network_id=ids["network_id"], continue_from=ids["job_id"])
    assert user.get(f"/v1/jobs/{theirs}").status_code == 404
    changes = [other.delete(network), other.delete(job), other.post(f"{job}/cancel"), other.patch(network, json={})]
    assert [answer.status_code for answer in changes] == [403] * 4

    assert "other users" in user.delete(f"{network}?cascade=true").json()["detail"]
    assert user.delete(f"{network}?cascade=true&others=true").status_code == 204
    assert other.get(f"/v1/jobs/{theirs}").status_code == 404


def test_only_an_admin_makes_users_and_a_revoked_token_stops_at_once(service, user):
    assert user.post("/v1/users", json={"name": "mallory", "admin": True}).status_code == 403
    assert user.get("/v1/users").status_code == 403
    assert user.post("/v1/users/admin/tokens", json={}).status_code == 404
    assert service.client.post("/v1/users", json={"name": user.name}).status_code == 409
    assert user.name in [each["name"] for each in service.client.json("/v1/users", limit=500)["items"]]
    (token,) = service.client.json(f"/v1/users/{user.name}/tokens")["items"]
    assert "token" not in token
    assert service.client.delete(f"/v1/tokens/{token['id']}").status_code == 204
    assert user.get("/v1/me").status_code == 401


def test_users_and_tokens_are_managed_from_the_command_line(service):
    ada = Client(service.url, service.command("user", "add", "ada", "--admin").stdout.strip())
    wall = Client(service.url, service.command("token", "add", "ada", "--name", "wall", "--read-only").stdout.strip())
    assert (ada.json("/v1/me")["admin"], wall.json("/v1/me")["read_only"]) == (True, True)
    assert "ada\tadmin" in service.command("user", "list").stdout
    listed = next(line for line in service.command("token", "list").stdout.splitlines() if "\twall\t" in line)
    service.command("token", "revoke", listed.split("\t")[0])
    assert (ada.get("/v1/me").status_code, wall.get("/v1/me").status_code) == (200, 401)
    again = service.command("user", "add", "ada")
    assert (again.returncode, again.stderr) == (1, "There is a user named 'ada' already. Choose another name.\n")


def test_no_token_is_stored_or_logged(service, user):
    user.get(f"/v1/{user.token}", params={"token": user.token})
    user.get("/v1/me")
    for file in [service.log_file, *service.data_dir.glob("*.db*")]:
        assert not any(token.encode() in file.read_bytes() for token in (user.token, service.token)), file


def test_cors_is_off_by_default(user):
    assert "access-control-allow-origin" not in user.get("/v1/me", headers={"Origin": "https://lab.example"}).headers
