"""Surveys, and the mixed-membership kinds, through a real service."""

import numpy as np
import polars as pl
import pytest

from tests.blockfit.mixed.test_surveys import GROUPS, LONG, WIDE


def test_a_survey_is_kept_apart_from_networks_shared_and_deleted(user, other, pupils):
    survey = user.upload_survey(WIDE, GROUPS, population_size=10_000)
    assert (survey["n_respondents"], survey["n_missing"], survey["hidden_groups"]) == (3, 1, ["hidden"])
    assert [(group["name"], group["size"]) for group in survey["groups"]][1:] == [
        ("café staff", 2000),
        ("hidden", None),
    ]
    assert user.upload_survey(LONG, GROUPS, population_size="10,000")["content_hash"] == survey["content_hash"]
    path, spec = f"/v1/surveys/{survey['id']}", {"kind": "scale_up", "survey_id": survey["id"]}
    assert survey["id"] not in [each["id"] for each in user.json("/v1/networks")["items"]]
    assert survey in user.json("/v1/surveys")["items"]
    assert user.get(f"/v1/networks/{survey['id']}").status_code == user.get(f"/v1/surveys/{pupils}").status_code == 404
    assert user.post("/v1/jobs", json={"kind": "er", "network_id": survey["id"]}).status_code == 404
    assert other.post("/v1/jobs", json=spec).status_code == 404

    job, result = user.run(**spec)
    assert result["provenance"]["network_hash"] == survey["content_hash"]
    assert [row["degree"] for row in user.table(job, "degrees")] == [8, 15, 0]
    user.patch(path, json={"shared": True})
    assert other.run(**spec)[1]["hidden_groups"] == result["hidden_groups"]
    assert user.delete(path).status_code == 409
    assert user.delete(path, params={"cascade": True, "others": True}).status_code == 204
    assert user.get(f"/v1/jobs/{job}").status_code == 404


def test_a_faulty_survey_is_refused_with_its_cause(user):
    files = {"counts": ("counts.csv", WIDE.replace(",3,", ",-1,")), "groups": ("groups.csv", GROUPS)}
    answer = user.post("/v1/surveys", files=files)
    assert (answer.status_code, "counts.csv, row 3" in answer.json()["detail"]) == (422, True)
    assert user.json("/v1/surveys")["items"] == []


def test_from_a_network_through_a_survey_to_communities_and_their_check(user, pupils):
    aggregated, _ = user.run("aggregate", network_id=pupils, groups="classroom")
    tables = (user.get(f"/v1/jobs/{aggregated}/tables/{name}?format=csv").content for name in ("counts", "groups"))
    fit, result = user.run("ard_mmsb", survey_id=user.upload_survey(*tables)["id"], n_communities=12)
    assert result["identified_by"] == "members"
    blocks = [row["block"] for row in user.table(fit, "blocks")]
    assert sum(block == blocks[node // 20 * 20] for node, block in enumerate(blocks)) > 220
    assert "zeros" in user.run("gof", fit_id=fit, n_simulations=5)[1]["statistics"]
    assert user.run("simulate", fit_id=fit)[1]["mean_statistics"]["edges"] > 0
    assert user.get(f"/v1/jobs/{fit}/plots/group_memberships?format=svg").is_success


def test_mixed_membership_from_ties(user, pupils):
    fit, result = user.run("mmsb", network_id=pupils, n_communities=12)
    assert result["held_out"]["auc"] > 0.8
    assert user.run("predict", fit_id=fit, nodes=["1", "2"])[1]["n_predictions"] == 20


@pytest.mark.parametrize("spec", [{"kind": "mmsb"}, {"kind": "ard_mmsb", "groups": "block"}], ids=["ties", "counts"])
def test_the_number_of_communities_can_be_left_to_the_data(user, spec):
    planted = user.run("simulate", block_sizes=[60] * 3, block_matrix=(0.3 * np.eye(3) + 0.01).tolist())[0]
    network = user.post(f"/v1/jobs/{planted}/networks", json={"simulation": 1}).json()["id"]
    fit, result = user.run(**spec, network_id=network, n_communities="auto", max_iterations=60)
    assert result["n_communities"] == 3
    assert {1, 2, 3} <= {tried["n_communities"] for tried in result["counts_tried"]}
    assert user.get(f"/v1/jobs/{fit}/plots/counts_tried?format=svg").is_success


def test_survey_weights_give_the_population_s_rates(user):
    """Those who know three times as many people were four times as likely to be asked."""
    random, keen = np.random.default_rng(0), np.arange(1000) < 800
    counts = pl.DataFrame(random.poisson(np.where(keen, 6, 2)[:, None], (1000, 3)), ["a", "b", "c"])
    totals = []
    for table in (counts, counts.with_columns(weight=np.where(keen, 1, 4))):
        survey = user.upload_survey(table.write_csv(), "group,size\na,100\nb,100\nc,100\n")["id"]
        totals.append(100 * user.run("ard_mmsb", survey_id=survey, n_communities=1)[1]["block_matrix"][0][0])
    assert totals == pytest.approx([5.2, 4], rel=0.06)
