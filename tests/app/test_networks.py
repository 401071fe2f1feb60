"""Uploading networks, and how they are stored."""

import json
from dataclasses import replace
from urllib.parse import quote

import numpy as np
import polars as pl
import pytest

from app.store.network_files import content_hash, read_network, write_network
from app.store.staging import Description
from blockfit.errors import BlockfitError
from blockfit.example import example_network
from blockfit.network.network import Network

EDGES = "from,to,weight\n007,a,1\na,007,2\na,a,1\na,b,1\n"
NODES = "id,age,team\n007,30,x\na,,x\nb,31,y\nc,30,y\n"


def test_an_upload_is_described_and_reported_on(user):
    files = {"edges": ("ties.csv", EDGES), "nodes": ("people.csv", NODES)}
    answer = user.post("/v1/networks", files=files, data={"directed": "true", "attribute_types": "age:number"})
    network = answer.json()
    assert (answer.status_code, network["name"], network["n_nodes"], network["n_edges"]) == (201, "ties.csv", 4, 3)
    assert network["attributes"] == [
        {"name": "age", "type": "number", "n_levels": 2, "n_missing": 1, "range": [30, 31], "levels": None},
        {"name": "team", "type": "text", "n_levels": 2, "n_missing": 0, "range": None, "levels": ["x", "y"]},
    ]
    assert (network["import_report"]["rows_read"], network["import_report"]["self_loops"]) == (4, 1)
    assert network["tie_columns"] == ["weight"]
    assert user.json(answer.headers["Location"]) == network
    assert user.patch(answer.headers["Location"], json={"name": "agents"}).json() == {**network, "name": "agents"}


@pytest.mark.parametrize(
    ("files", "form", "words"),
    [
        ({"edges": ("ties.csv", EDGES)}, {}, "directed"),
        ({"nodes": ("people.csv", NODES)}, {"directed": "true"}, "'edges' is required"),
        ({"edges": ("ties.csv", EDGES)}, {"direted": "true"}, "Did you mean 'directed'?"),
        ({"edges": ("ties.csv", EDGES), "nodes": ("n.csv", "id\na\n")}, {"directed": "true"}, "007"),
        ({"edges": ("../../empty.csv", "")}, {"directed": "true"}, "empty.csv"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause_and_leaves_nothing(service, user, files, form, words):
    answer = user.post("/v1/networks", files=files, data=form)
    assert (answer.status_code, words in answer.json()["detail"]) == (422, True), answer.text
    assert (user.json("/v1/me")["stored_bytes"], list((service.data_dir / "tmp").iterdir())) == (0, [])


def test_files_of_the_same_name_stay_apart_and_inside_the_data_folder(user):
    files = [("edges", ("../wave.csv", f"source,target\n1,{target}\n")) for target in (2, 3)]
    network = user.upload(files)
    assert (network["name"], network["n_edges"], network["tie_columns"]) == ("wave.csv", 2, ["wave"])


def varied_network():
    attributes = {
        "id": pl.Series("id", ["é", None, ""]),
        "0": pl.Series("0", [1.5, None, -0.0]),
        "flag": pl.Series("flag", [True, False, None]),
        "count": pl.Series("count", [None, 2**60, 1]),
    }
    ends = {"source": pl.Series([0, 1], dtype=pl.Int32), "target": pl.Series([1, 2], dtype=pl.Int32)}
    records, pairs = pl.DataFrame({**ends, "wave": ["a", "b"]}), pl.DataFrame({**ends, "distance": [0.5, 2.0]})
    return replace(
        Network.from_ties(3, [0, 1], [1, 2], directed=True), attributes=attributes, records=records, pairs=pairs
    )


@pytest.mark.parametrize("network", [varied_network(), example_network(), Network.from_ties(2, [], [], directed=False)])
def test_a_stored_network_is_the_same_network(network, tmp_path):
    write_network(network, tmp_path)
    loaded = read_network(tmp_path)
    assert content_hash(loaded) == content_hash(network)
    assert (loaded.directed, loaded.ids.to_list()) == (network.directed, network.ids.to_list())
    assert all(loaded.attributes[name].equals(values, check_names=True) for name, values in network.attributes.items())
    for ours, theirs in ((loaded.records, network.records), (loaded.pairs, network.pairs)):
        assert ours is theirs is None or ours.equals(theirs)
    for ends, original in ((loaded.sources, network.sources), (loaded.targets, network.targets)):
        assert (type(ends), ends.dtype, ends.flags.writeable, ends.flags.c_contiguous) == (np.ndarray, "int32", 1, 1)
        assert ends.tolist() == original.tolist()
        ends[:] = -1
    assert content_hash(read_network(tmp_path)) == content_hash(network)


def test_the_content_hash_sees_every_part():
    network = varied_network()
    changes = [
        {},
        {"directed": False},
        {"ids": pl.Series(["12", "", "3"])},
        {"targets": np.array([2, 2], np.int32)},
        {"attributes": {**network.attributes, "id": pl.Series(["é", "", None])}},
        {"records": None},
        {"pairs": network.pairs.with_columns(distance=1.0)},
    ]
    assert len({content_hash(replace(network, **change)) for change in changes}) == len(changes)


def test_a_later_format_is_refused(tmp_path):
    write_network(example_network(), tmp_path)
    (tmp_path / "network.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(BlockfitError, match="Upgrade"):
        read_network(tmp_path)


def test_the_answer_shows_what_was_read(user):
    rows = "".join(f"n{9 - step},n{step},{'Q4 2021' if step < 3 else 'Q1 2022'}\n" for step in range(8))
    nodes = "id,size\n" + "".join(f"n{node},{node / 2}\n" for node in range(10))
    network = user.upload({"edges": ("ties.csv", "from,to,wave\n" + rows), "nodes": ("n.csv", nodes)}, directed=True)
    ties = network["import_report"]["ties"]
    assert (ties["numbers"], ties["rows"][0]) == ([2, 3, 4, 7, 8, 9], ["n9", "n0", "Q4 2021"])
    assert (network["nodes"]["rows"][-1], network["attributes"][0]["range"]) == (["n9", "4.5"], [0, 4.5])
    assert [(wave["label"], wave["n_edges"]) for wave in network["waves"]] == [("Q4 2021", 3), ("Q1 2022", 5)]


def test_a_question_has_its_rows_and_the_fields_that_answer_it(user):
    files = {"edges": ("ties.csv", "from;to;weight\na;b;950\nb;c;1.200\n")}
    problem = user.post("/v1/networks", files=files, data={"directed": True}).json()
    assert (problem["status"], problem["question"]["rows"]["rows"]) == (422, [["b", "c", "1.200"]])
    fields = {choice["label"]: choice["fields"] for choice in problem["question"]["choices"]}
    assert user.upload(files, **fields["It is 1200"])["import_report"]["ties"]["rows"][1] == ["b", "c", "1200"]


def test_waves_keep_their_order_and_their_members_in_storage(user):
    text = "from,to,wave\na,b,late\nb,c,late\na,b,early\n"
    assert not user.upload({"edges": ("ties.csv", text)})["waves_are_ordered"]
    network = user.upload({"edges": ("ties.csv", text)}, wave_order="early,late")
    assert [wave["wave"] for wave in user.run("waves", network_id=network["id"])[1]["waves"]] == ["early", "late"]
    assert network["content_hash"] != user.upload({"edges": ("t.csv", text)}, wave_order="late,early")["content_hash"]

    def pajek(labels):
        ties = "".join(
            f"{one} {other}\n" for one, other in [(1, 2), (2, 3), (1, 3), (4, 5), (5, 6), (4, 6)][len(labels) - 6 :]
        )
        return (
            f"*Vertices {len(labels)}\n"
            + "".join(f"{at} {name}\n" for at, name in enumerate(labels, 1))
            + "*Edges\n"
            + ties
        )

    network = user.upload([("edges", ("t1.net", pajek("abcdef"))), ("edges", ("t2.net", pajek("abcdefg")))])
    assert [(wave["file"], wave["n_nodes"]) for wave in network["waves"]] == [("t1.net", 6), ("t2.net", 7)]
    assert user.run("er", network_id=network["id"], wave=1)[1]["probability"] == pytest.approx(6 / 15)
    job, _ = user.run("tergm", network_id=network["id"], formula="edges", n_blocks=2, wave=1, method="mple")
    assert len(user.table(job, "blocks")) == 7


def test_a_network_described_before_waves_were_shown_still_opens():
    report = {"rows_read": 1, "duplicate_edges": 0, "notes": []}
    attribute = {"name": "age", "type": "integer", "n_levels": 1, "n_missing": 0}
    stored = {"directed": True, "n_nodes": 2, "n_edges": 1, "tie_columns": ["wave"], "pair_covariates": []}
    description = Description(**stored, attributes=[attribute], import_report=report)
    assert (description.waves, description.attributes[0].range, description.import_report.ties) == ([], None, None)


def test_names_are_visible_and_reach_downloads_whole(user):
    network = user.upload({"edges": ("मित्र e\u0301.csv", EDGES)})
    path = f"/v1/networks/{network['id']}"
    assert network["name"] == "मित्र é.csv"
    assert user.get(f"{path}/download").headers["Content-Disposition"].endswith(quote("मित्र é.csv.zip"))
    assert "needs a letter" in user.patch(path, json={"name": " \u200b "}).json()["detail"]
    user.patch(path, json={"name": 'a"; b/../c'})
    assert user.get(f"{path}/download").headers["Content-Disposition"] == 'attachment; filename="a__ b_.._c.csv.zip"'


def test_a_version_is_shared_like_the_owners_network_and_counts_its_nodes_once(user, other):
    path = f"/v1/networks/{user.upload({'edges': ('t.csv', EDGES), 'nodes': ('n.csv', NODES)})['id']}"
    user.patch(path, json={"shared": True})
    versions = [
        client.post(f"{path}/versions", files={"nodes": ("more.csv", NODES)}, data=form).json()
        for client, form in ((user, {}), (user, {"shared": False}), (other, {}))
    ]
    assert [version["shared"] for version in versions] == [True, False, False]
    assert versions[0]["import_report"]["node_rows_read"] == 4
