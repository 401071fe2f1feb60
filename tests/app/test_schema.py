"""Generated requests, valid and not, get no 5xx and no answer outside the OpenAPI document."""

import hypothesis
import pytest
import schemathesis
from hypothesis import strategies
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from app.cli.example import csv_files
from app.kinds import KINDS
from blockfit.example import example_network
from tests.harness import Client

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@pytest.fixture
def admin(service):
    name = service.client.post("/v1/users", json={"name": f"fuzz-{id(object())}", "admin": True}).json()["name"]
    client = Client(service.url, service.client.post(f"/v1/users/{name}/tokens", json={}).json()["token"], name)
    yield client
    for network in client.json("/v1/networks", limit=500)["items"]:
        client.delete(f"/v1/networks/{network['id']}?cascade=true")


def test_the_document_types_every_kind_and_shows_its_examples(user):
    paths = user.json("/openapi.json")["paths"]
    request = paths["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]
    result = paths["/v1/jobs/{job_id}/result"]["get"]["responses"]["200"]["content"]["application/json"]
    assert set(request["schema"]["discriminator"]["mapping"]) == set(KINDS)
    assert set(result["schema"]["discriminator"]["mapping"]) == set(KINDS)
    assert {example["value"]["kind"] for example in request["examples"].values()} == set(KINDS)


@pytest.mark.parametrize("examples", [6, pytest.param(200, marks=pytest.mark.validation)])
def test_generated_requests(service, admin, examples):
    schema = schemathesis.openapi.from_dict(admin.json("/openapi.json"))
    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda operation: operation.method == "delete"):
        if not admin.json("/v1/fits")["items"]:
            network = admin.upload(csv_files(example_network()))["id"]
            fit, _ = admin.run("hergm", network_id=network, formula="edges + triangle", n_blocks=12)
        real = {"network_id": network, "job_id": fit, "fit_id": fit, "user": admin.name, "name": "blocks"}
        fuzz(service, admin, operation, real, examples * (5 if operation.label == "POST /v1/jobs" else 1))


def fuzz(service, admin, operation, real, examples):
    modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    @hypothesis.settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
        phases=[hypothesis.Phase.generate],
    )
    @hypothesis.given(strategies.one_of(modes), strategies.booleans())
    def check(case, with_random_ids):
        if not with_random_ids:
            case.path_parameters.update({name: real[name] for name in real.keys() & case.path_parameters.keys()})
            if isinstance(case.body, dict):
                case.body.update({name: real[name] for name in ("network_id", "fit_id") if name in case.body})
        response = case.call(base_url=service.url, headers={"Authorization": f"Bearer {admin.token}"}, timeout=120)
        case.validate_response(response, checks=CHECKS)
        if response.status_code == 202:
            admin.post(f"/v1/jobs/{response.json()['id']}/cancel")
        if case.method == "PATCH" and response.status_code == 200:
            admin.patch(case.formatted_path, json={"shared": False})

    check()
