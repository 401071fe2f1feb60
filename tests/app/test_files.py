"""Networks, tables and coefficients, in and out through a real server."""

import io
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from blockfit import read_network
from tests.blockfit.network.reading.helpers import R_FILES, values, workbook
from tests.harness import Service
from tests.harness.client import answer, eventually

IDS = ["=1+1", "@name", "-1", "007", "b", "c"]
TRIANGLES = [(IDS[one], IDS[other]) for one, other in [(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5), (2, 3)]]
FILES = {
    "edges": ("edges.csv", "from,to\n" + "".join(f"{one},{other}\n" for one, other in TRIANGLES)),
    "nodes": ("nodes.csv", "id,age\n" + "".join(f"{node},{age}\n" for age, node in enumerate(IDS))),
    "pairs": ("pairs.csv", "from,to,km\n=1+1,c,-2.5\n"),
}


@pytest.fixture(scope="module")
def clustered(service):
    """A user, their network, and a job that has recovered its blocks."""
    with service.client.new_user() as owner:
        network = owner.upload(FILES)
        yield owner, network, owner.run("cluster", network_id=network["id"], n_blocks=2)[0]


def test_a_workbook_an_r_object_and_a_file_for_each_wave(user):
    book = workbook(Edges=[["from", "to"], ["a", "b"]], Nodes=[["id", "zip"], ["a", 1], ["b", 2], ["c", 3]])
    network = user.upload({"edges": ("book.xlsx", book)}, attribute_types="zip:text")
    assert (network["n_nodes"], network["attributes"][0]["type"]) == (3, "text")
    assert user.upload({"edges": ("a.rds", (R_FILES / "pupils.rds").read_bytes())}, directed=True)["n_edges"] == 3
    assert user.upload([("edges", ("a.csv", "1,2")), ("edges", ("a.csv", "2,3"))])["tie_columns"] == ["wave"]


@pytest.mark.parametrize("format", ["csv", "parquet", "graphml", "pajek"])
def test_a_download_uploads_as_the_same_network_and_can_carry_blocks(clustered, format, tmp_path):
    owner, network, job_id = clustered
    url = f"/v1/networks/{network['id']}/download"
    again = answer(
        owner.post("/v1/networks", files={"edges": ("file", owner.get(url, params={"format": format}).content)})
    )
    assert again["content_hash"] == network["content_hash"]
    (tmp_path / "file").write_bytes(owner.get(url, params={"format": format, "blocks": job_id}).content)
    blocks = {row["node"]: row["block"] for row in owner.table(job_id, "blocks")}
    assert values(read_network(tmp_path / "file"))["block"] == [blocks[node] for node in IDS]


def test_blocks_come_only_from_a_job_on_the_same_network(clustered):
    owner, network, job_id = clustered
    refused = owner.get(f"/v1/networks/{owner.upload(FILES)['id']}/download", params={"blocks": job_id})
    assert (refused.status_code, "another network" in refused.json()["detail"]) == (422, True)
    counts, _ = owner.run("statistics", network_id=network["id"], formula="~ edges")
    assert "no table of blocks" in owner.get(f"/v1/networks/{network['id']}/download?blocks={counts}").json()["detail"]


def test_nothing_private_is_given_to_another_user(clustered, user):
    _, network, job_id = clustered
    responses = [
        user.get(f"/v1/networks/{network['id']}/download"),
        user.get(f"/v1/networks/{user.upload()['id']}/download?blocks={job_id}"),
        user.post(f"/v1/networks/{network['id']}/versions", files={"nodes": FILES["nodes"]}),
        user.get(f"/v1/jobs/{job_id}/tables/blocks?format=xlsx"),
        user.get(f"/v1/coefficients?fit_id={job_id}"),
    ]
    assert [response.status_code for response in responses] == [404] * 5


def test_text_stays_text_in_a_spreadsheet(clustered):
    owner, _, job_id = clustered
    url = f"/v1/jobs/{job_id}/tables/blocks"
    assert pl.read_csv(owner.get(url).content, infer_schema=False)["node"].to_list() == ["'=1+1", *IDS[1:]]
    book = CalamineWorkbook.from_filelike(io.BytesIO(owner.get(url, params={"format": "xlsx"}).content))
    assert [row[0] for row in book.get_sheet_by_index(0, load_merged_cells=False).to_python()] == ["node", *IDS]


def test_a_new_version_leaves_the_network_and_its_jobs_as_they_were(clustered):
    owner, network, job_id = clustered
    url = f"/v1/networks/{network['id']}"
    clu = "# node_id module flow\n" + "".join(f"{node} {1 + (node > 3)} 0.1\n" for node in range(1, 7))
    second = answer(owner.post(f"{url}/versions", files={"nodes": ("run.clu", clu)}))
    more = {"nodes": ("more.csv", "id;zip\nb;1\n"), "pairs": ("kin.csv", "from,to,kin\nb,c,1\n")}
    third = answer(
        owner.post(f"/v1/networks/{second['id']}/versions", files=more, data={"attribute_types": "zip:text"})
    )
    assert owner.json(url) == network
    assert third["earlier_versions"] == [network["id"], second["id"]]
    assert [attribute["name"] for attribute in third["attributes"]] == ["age", "module", "zip"]
    assert (third["pair_covariates"], third["import_report"]["rows_read"]) == (["km", "kin"], 7)
    assert owner.get(f"/v1/networks/{third['id']}/download?blocks={job_id}").is_success
    _, result = owner.run("statistics", network_id=third["id"], formula="~ nodematch('module')")
    assert result["statistics"] == {"nodematch.module": 6}
    assert "nothing to add" in owner.post(f"{url}/versions", data={"name": "empty"}).json()["detail"]


def test_coefficients_of_several_fits_for_a_paper(user, pupils):
    formulas = {"Plain": "~ edges", None: "~ edges + nodematch('gender')"}
    fits = [
        user.run("hergm", network_id=pupils, blocks="classroom", formula=f, label=label, method="mple")
        for label, f in formulas.items()
    ]
    query = {"fit_id": [fit_id for fit_id, _ in fits], "digits": 2}
    lines = user.get("/v1/coefficients", params=query).text.splitlines()
    assert lines[0] == "| Term | Plain | Model 2 |"
    assert lines[4].startswith(f"| nodematch.gender |  | {fits[1][1]['within']['coefficients'][1]['estimate']:.2f}")
    assert user.get("/v1/coefficients", params={**query, "format": "latex"}).text.startswith(r"\begin{tabular}{lcc}")


def test_a_parser_that_crashes_or_hangs_leaves_the_api_serving():
    with Service(max_upload_seconds=3) as service, ThreadPoolExecutor() as pool:
        api = service.start_api()
        checkers = set(api.children(recursive=True)) - set(api.children())

        def upload():
            return service.client.post("/v1/networks", files=FILES, data={"directed": False})

        for crashes, words in ((True, "crashed"), (False, "took longer than")):
            eventually(lambda: upload().is_success)
            (parser,) = set(api.children(recursive=True)) - set(api.children()) - checkers
            parser.suspend()
            stuck = pool.submit(upload)
            eventually(lambda: list(service.data_dir.glob("tmp/*/pairs/*")))
            time.sleep(0.3)
            assert service.client.get("/v1/networks").is_success
            if crashes:
                parser.kill()
            assert (stuck.result().status_code, words in stuck.result().json()["detail"]) == (422, True)
        for template in api.children():
            template.kill()
        assert eventually(lambda: upload().is_success)
        assert not list(service.data_dir.glob("tmp/*"))
