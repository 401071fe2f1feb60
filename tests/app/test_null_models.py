"""The kinds with fixed degrees, through HTTP."""

from collections import Counter
from dataclasses import replace

import pytest

from app.cli.example import csv_files
from blockfit.example import example_network

SIMPLE = {"loops": False, "multi_edges": False, "labels": "vertex"}
ANY = {"loops": True, "multi_edges": True, "labels": "vertex"}


def refusal(user, **spec):
    response = user.post("/v1/jobs", json=spec)
    assert response.status_code == 422
    return response.json()["detail"]


def test_leaving_out_the_space_asks_its_three_questions(user, pupils):
    questions = [
        field["description"]
        for field in user.json("/openapi.json")["components"]["schemas"]["Space"]["properties"].values()
    ]
    assert len(questions) == 3
    for kind in ("null_sample", "null_test", "modularity"):
        detail = refusal(user, kind=kind, network_id=pupils)
        assert all(question in detail for question in questions)


def test_what_lies_outside_the_space_is_refused_at_submission(user):
    network = user.upload({"edges": ("edges.csv", "source,target,count\na,b,3\nb,c,1\n")})["id"]
    assert "between 'a' and 'b'" in refusal(user, kind="null_test", network_id=network, space=SIMPLE)
    heavy = user.upload({"edges": ("edges.csv", "source,target,count\na,b,400000000\nb,c,1\n")})["id"]
    assert "memory" in refusal(user, kind="null_sample", network_id=heavy, space=ANY, n_samples=1000)
    assert "No simple graph" in refusal(user, kind="null_sample", degrees=[3, 3, 1, 1], space=SIMPLE)


def test_a_sample_keeps_the_counts_of_a_mirrored_list_and_can_be_saved(user):
    rows = "source,target,count\na,b,3\nb,a,3\nb,c,1\nc,b,1\nc,c,1\n"
    network = user.upload({"edges": ("edges.csv", rows)})["id"]
    job, result = user.run("null_sample", network_id=network, space=ANY, n_samples=20)
    edges = [edge for edge in user.table(job, "edges") if edge["sample"] == 7]
    assert Counter(edge[end] for edge in edges for end in ("source", "target")) == {"a": 3, "b": 4, "c": 3}
    saved = user.post(f"/v1/jobs/{job}/networks", json={"simulation": 7}).json()
    assert user.run("null_sample", network_id=saved["id"], space=ANY)[1]["n_ties"] == result["n_ties"] == 5


def test_each_kind_has_its_plots(user, pupils):
    for kind, more, plots in (
        ("null_sample", {}, ["trace"]),
        ("null_test", {"other_spaces": [ANY], "modularity_of": ["classroom"]}, ["null"]),
        ("modularity", {}, ["expected_ties", "overlap"]),
    ):
        job, result = user.run(kind, network_id=pupils, space=SIMPLE, n_samples=20, **more)
        assert result["plots"] == plots
        for name in plots:
            assert "<svg" in user.get(f"/v1/jobs/{job}/plots/{name}").text


@pytest.mark.parametrize(("unit", "formula"), [(5e48, 'absdiff("age", pow=3)'), (1e-170, 'absdiff("age")')])
def test_the_unit_of_an_attribute_changes_no_verdict(user, unit, formula):
    def verdicts(unit):
        network = example_network()
        ages = network.attributes["age"].cast(float) * unit
        uploaded = user.upload(csv_files(replace(network, attributes={"age": ages})))["id"]
        asked = {"formula": f'{formula} + nodecov("age")', "numeric_assortativity_by": ["age"], "n_samples": 39}
        job, result = user.run("null_test", network_id=uploaded, space=SIMPLE, **asked)
        assert "<svg" in user.get(f"/v1/jobs/{job}/plots/null").text
        statistics = result["tests"][0]["statistics"]
        return [each[name] for each in statistics for name in ("z", "p_value", "effective_sample_size")]

    assert verdicts(unit) == pytest.approx(verdicts(1))
