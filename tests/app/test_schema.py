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
from tests.harness.lab import Lab

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def test_the_document_types_every_kind_and_shows_its_examples(user):
    paths = user.json("/openapi.json")["paths"]
    request = paths["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]
    result = paths["/v1/jobs/{job_id}/result"]["get"]["responses"]["200"]["content"]["application/json"]
    assert set(request["schema"]["discriminator"]["mapping"]) == set(KINDS)
    assert set(result["schema"]["discriminator"]["mapping"]) == set(KINDS)
    assert {example["value"]["kind"] for example in request["examples"].values()} == set(KINDS)


def test_a_few_generated_requests(service):
    fuzz_every_route(service, examples=6)


@pytest.mark.validation
def test_many_generated_requests(deployment):
    with Lab(**deployment, drills=False) as lab:
        lab.serve()
        fuzz_every_route(lab, examples=150)


def fuzz_every_route(service, examples):
    admin = service.client.new_user(admin=True)
    schema = schemathesis.openapi.from_dict(admin.json("/openapi.json"))
    operations = [result.ok() for result in schema.get_all_operations()]
    fit = None
    for operation in sorted(operations, key=lambda operation: operation.method == "delete"):
        if fit is None or admin.get(f"/v1/fits/{fit}").is_error:
            network = admin.upload(csv_files(example_network()))["id"]
            fit, _ = admin.run("hergm", network_id=network, formula="edges + triangle", n_blocks=12, method="mple")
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
