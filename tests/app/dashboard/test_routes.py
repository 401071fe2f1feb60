"""The routes of the API that the dashboard brought: checks, kinds, examples and reports."""

import pytest

from app.kinds import KINDS


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"formula": "edges + mutual"}, None),
        ({"network_id": "unknown"}, None),
        ({"kind": "ergmm"}, None),
        ({"seed": -1}, "seed"),
        ({"metod": "mle"}, "metod"),
    ],
)
def test_a_check_finds_what_submitting_would_and_queues_nothing(user, pupils, change, field):
    spec = {"kind": "ergm", "network_id": pupils, "formula": "edges"}
    sound = user.post("/v1/jobs/check", json=spec).json()
    assert (sound["faults"], sound["seconds"] > 0) == ([], True)
    refusal = user.post("/v1/jobs", json=spec | change).json()["detail"]
    assert user.post("/v1/jobs/check", json=spec | change).json()["faults"] == [{"field": field, "detail": refusal}]
    assert user.json("/v1/jobs")["items"] == []


def test_a_check_tells_nothing_of_another_users_network(other, pupils):
    def answer(network_id):
        spec = {"kind": "ergm", "network_id": network_id, "formula": 'nodematch("gendr")'}
        return other.post("/v1/jobs/check", json=spec).text.replace(network_id, "")

    assert answer(pupils) == answer("unknown")


def test_schemas_mark_ids_attributes_and_common_options(user):
    schemas = {kind["kind"]: kind["spec_schema"] for kind in user.json("/v1/kinds")}
    assert list(schemas) == list(KINDS)
    fields = schemas["hergm"]["properties"]
    assert (fields["network_id"]["x-refers"], fields["continue_from"]["x-refers"]) == ("network", "job")
    assert (fields["blocks"]["x-names"], fields["blocks"]["x-shown"]) == ("attribute", "first")
    assert (fields["n_blocks"]["title"], "x-shown" in fields["tolerance"]) == ("Number of blocks", False)


def test_each_example_is_as_it_is_described(user):
    made = {each["name"]: user.post("/v1/examples", json={"name": each["name"]}) for each in user.json("/v1/examples")}
    found = {name: (answer.json()["n_nodes"], answer.json()["directed"]) for name, answer in made.items()}
    assert found == {
        "pupils": (240, False),
        "nominations": (240, True),
        "waves": (24, True),
        "university": (10_000, False),
        "clubs": (144, False),
    }


def test_a_shared_fits_report_leaves_out_what_is_private(user, other, pupils):
    user.patch(f"/v1/networks/{pupils}", json={"name": "private name"})
    fit, _ = user.run("er", network_id=pupils)
    user.run("gof", fit_id=fit, n_simulations=2, statistics=[], label="private check")
    user.patch(f"/v1/jobs/{fit}", json={"shared": True})
    own, theirs = (client.get(f"/v1/jobs/{fit}/report").text for client in (user, other))
    for private in ("private name", "private check", "data:image/svg"):
        assert (private in own, private in theirs) == (True, False)
    assert "shows data that is private" in theirs
