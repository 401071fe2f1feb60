"""Non-response, samples, constraints and many networks, through HTTP."""

import math

import pytest

TIES = "source,target\na,b\nb,a\na,c\nb,d\nc,a\n"
NODES = "id,answered,room\na,true,1\nb,true,1\nc,true,2\nd,false,2\n"


def estimates(result):
    return [row["estimate"] for row in result["coefficients"]]


@pytest.mark.parametrize("download", ["graphml", "zip"])
def test_silence_is_fitted_predicted_imputed_and_downloaded(user, download):
    files = {
        "edges": ("ties.csv", TIES),
        "nodes": ("nodes.csv", NODES),
        "unobserved": ("u.csv", "source,target\nc,b\n"),
    }
    first = user.upload(files, directed=True, respondents="answered")
    saved = user.get(f"/v1/networks/{first['id']}/download", params={"format": download.replace("zip", "csv")})
    network = user.upload({"edges": (f"again.{download}", saved.content)}, directed=True)
    assert first["n_unobserved"] == network["n_unobserved"] == 4

    fit, result = user.run("ergm", network_id=network["id"], formula="edges")
    assert estimates(result) == pytest.approx([math.log(5 / 3)])
    rows = user.table(user.run("predict", fit_id=fit, unobserved=True)[0], "predictions")
    assert [(row["probability"], row["observed"]) for row in rows] == [(pytest.approx(5 / 8), None)] * 4
    job, _ = user.run("simulate", fit_id=fit, impute=True)
    whole = user.post(f"/v1/jobs/{job}/networks", json={"simulation": 1}).json()
    assert (whole["n_unobserved"], 5 <= whole["n_edges"] <= 9) == (0, True)
    refused = user.post("/v1/jobs", json={"kind": "describe", "network_id": network["id"]})
    assert (refused.status_code, "4 unobserved pairs" in refused.text) == (422, True)


def test_an_offset_of_minus_infinity_passes_through_json(user, pupils):
    files = {"edges": ("ties.csv", "source,target\na,b\nb,a\nc,d\n"), "nodes": ("nodes.csv", NODES)}
    spec = {"network_id": user.upload(files, directed=True)["id"], "formula": 'edges + offset(absdiff("room"))'}
    fit, result = user.run("ergm", **spec, offset_coefficients=["-Inf"])
    assert estimates(result) == [pytest.approx(math.log(3)), None]
    assert user.job(fit)["spec"]["offset_coefficients"] == ["-Inf"]
    assert user.run("simulate", fit_id=fit, n_simulations=20)[1]["mean_statistics"]["offset(absdiff.room)"] == 0


def test_a_kept_sample_is_fitted_by_its_design(user, pupils):
    whole = estimates(user.run("ergm", network_id=pupils, formula="edges")[1])
    for design, kind, more in (("snowball", "ergm", {}), ("egocentric", "ego_ergm", {"population_size": 240})):
        job, _ = user.run("sample", network_id=pupils, design=design, size=30)
        kept = user.post(f"/v1/jobs/{job}/networks", json={"simulation": 1}).json()["id"]
        fit, result = user.run(kind, network_id=kept, formula="edges", **more)
        assert estimates(result) == pytest.approx(whole, abs=0.25)
        assert user.run("gof", fit_id=fit, n_simulations=5)[1]["statistics"]["degree"]


def test_egos_and_alters_are_uploaded_as_two_tables(user):
    files = {"edges": ("alters.csv", "ego,sex\n1,f\n1,m\n2,m\n"), "nodes": ("egos.csv", "id,sex\n1,f\n2,m\n3,f\n")}
    survey = user.upload(files, egocentric=True)["id"]
    assert estimates(user.run("ego_ergm", network_id=survey, formula="edges")[1]) == pytest.approx([0], abs=0.01)


def test_a_file_for_each_network(user):
    files = [("edges", (f"class{k}.csv", f"source,target\n1,2\n2,3\n{'3,1' if k else '3,4'}\n")) for k in range(3)]
    network = user.upload(files, separate_networks=True)["id"]
    fit, result = user.run("ergm", network_id=network, formula="edges", networks="network")
    assert estimates(result) == pytest.approx([math.log(9 / 3)])
    assert user.run("gof", fit_id=fit, n_simulations=20)[1]["worst_networks"][0] == "class0"
