"""Uploading networks, and how they are stored."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from app.store.network_files import content_hash, read_network, write_network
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
        {"name": "age", "type": "number", "n_levels": 2, "n_missing": 1},
        {"name": "team", "type": "text", "n_levels": 2, "n_missing": 0},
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
    (tmp_path / "network.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(BlockfitError, match="Upgrade"):
        read_network(tmp_path)
