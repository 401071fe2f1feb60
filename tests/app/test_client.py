"""The client gives the library's objects."""

import pytest

import blockfit
from blockfit.client import Client

FORMULA = 'edges + nodematch("gender") + gwesp(0.5, fixed=TRUE)'


def test_a_result_from_the_service_is_as_one_from_the_library(service, user, tmp_path):
    network, options = blockfit.example_network(), {"blocks": "classroom", "method": "mple"}
    with Client(service.url, user.token) as client:
        theirs = client.run("hergm", network_id=client.upload(network)["id"], formula=FORMULA, **options)
        contrast = client.run("contrast", fit_id=theirs, terms=["edges"])
    ours = blockfit.hergm(network, FORMULA, **options)
    assert (type(theirs), theirs.result, repr(theirs)) == (type(ours), ours.result, repr(ours))
    assert theirs.finding == user.json(f"/v1/jobs/{theirs.id}/result")["finding"]
    assert theirs.tables["blocks"].equals(ours.tables["blocks"])
    assert theirs.plot("adjacency").axes
    assert blockfit.simulate(theirs).mean_statistics == blockfit.simulate(ours).mean_statistics
    contrast.save(tmp_path / "contrast.zip")
    assert blockfit.load(tmp_path / "contrast.zip").result == contrast.result


def test_a_job_can_be_renamed(user, other, pupils):
    spec, key = {"kind": "describe", "network_id": pupils}, {"Idempotency-Key": "once"}
    job = user.post("/v1/jobs", json=spec, headers=key).json()["id"]
    user.patch(f"/v1/jobs/{job}", json={"shared": True})
    assert other.patch(f"/v1/jobs/{job}", json={"label": "Mine"}).status_code == 403
    renamed = user.patch(f"/v1/jobs/{job}", json={"label": "First look"}).json()
    assert (renamed["spec"]["label"], renamed["shared"]) == ("First look", True)
    assert user.post("/v1/jobs", json=spec, headers=key).json()["id"] == job
    assert user.patch(f"/v1/jobs/{job}", json={"label": " "}).json()["spec"]["label"] is None


@pytest.mark.parametrize(
    ("fields", "detail"),
    [
        ({"n_blocks": "many"}, "'n_blocks': Input should be a whole number, or 'auto'."),
        ({"block_intercepts": "each"}, "'block_intercepts': Input should be a valid boolean, or 'covariates'."),
    ],
)
def test_a_value_that_fits_no_alternative_is_one_fault(user, pupils, fields, detail):
    spec = {"kind": "hergm", "network_id": pupils, "formula": "edges"} | fields
    assert user.post("/v1/jobs/check", json=spec).json()["faults"] == [{"field": next(iter(fields)), "detail": detail}]


def test_blocks_that_change_are_downloaded_wave_by_wave(service, user, tmp_path):
    panel = user.post("/v1/examples", json={"name": "waves"})
    job, result = user.run("dynamic_mmsb", network_id=panel.json()["id"], n_communities=2, max_iterations=5)
    file = tmp_path / "network.csv.zip"
    file.write_bytes(user.get(f"/v1/networks/{panel.json()['id']}/download", params={"blocks": job}).content)
    network, wave = blockfit.read_network(file), result["waves"][-1]
    last = {row["node"]: row["block"] for row in user.table(job, "blocks") if row["wave"] == wave}
    assert dict(zip(network.ids, network.attribute(f"block_{wave}"), strict=True)).items() >= last.items()
