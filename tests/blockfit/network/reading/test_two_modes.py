from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy import sparse

import blockfit
from blockfit import InputError
from blockfit.network.gaps import unobserved_pairs

INCIDENCE = np.array([[1, 1, 0, 0], [0, 1, 1, 1], [0, 0, 0, 1]])
LIST = "person,club\nann,a\nann,b\nbo,b\nbo,c\nbo,d\ncy,d\n"
GRAPH = nx.bipartite.from_biadjacency_matrix(sparse.csr_array(INCIDENCE))


def read(source, tmp_path, nodes=None, **options):
    if isinstance(source, str):
        (source, text) = tmp_path / "ties.txt", source
        source.write_text(text)
        options |= {"header": True} if text.startswith("person") else {}
    return blockfit.read_network(source, nodes, **options)


def incidence(network):
    return network.adjacency().toarray()[: network.n_first, network.n_first :]


@pytest.mark.parametrize(
    ("source", "two_mode"),
    [
        (LIST, True),
        ("1 1\n1 2\n2 2\n2 3\n2 4\n3 4\n", True),
        ("% bip unweighted\n1 1\n1 2\n2 2\n2 3\n2 4\n3 4\n", None),
        (",a,b,c,d\nann,1,1,0,0\nbo,0,1,1,1\ncy,0,0,0,1\n", True),
        ("id,a,b,c,d,Total\n7,1,1,0,0,2\n8,0,1,1,1,3\n9,0,0,0,1,1\nTotal,1,2,1,2,6\n", True),
        ("1 1 0 0\n0 1 1 1\n0 0 0 1\n", True),
        ("*Vertices 7 3\n*Edges\n1 4\n5 1\n2 5\n2 6\n2 7\n3 7\n", None),
        ("*Vertices 7 3\n*Matrix\n1 1 0 0\n0 1 1 1\n0 0 0 1\n", None),
        ("dl nr=3 nc=4 data:\n1 1 0 0\n0 1 1 1\n0 0 0 1\n", None),
        ("dl nr=3 nc=4 labels embedded data:\na b c d\nx 1 1 0 0\ny 0 1 1 1\nz 0 0 0 1\n", None),
        ("dl nr=3 nc=4 format=nodelist2 data:\n1 1 2\n2 2 3 4\n3 4\n", None),
        ("%%MatrixMarket matrix coordinate pattern general\n3 4 6\n1 1\n1 2\n2 2\n2 3\n2 4\n3 4\n", None),
        ("\n".join(nx.generate_graphml(GRAPH)), None),
        (INCIDENCE, None),
        (pl.DataFrame({"who": ["x", "y", "z"]} | dict(zip("abcd", INCIDENCE.T, strict=True))), True),
        (GRAPH, None),
        (igraph.Graph.Biadjacency(INCIDENCE.tolist()), None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_every_form_gives_the_same_two_modes(source, two_mode, tmp_path):
    network = read(source, tmp_path, two_mode=two_mode)
    assert not network.directed
    assert incidence(network).tolist() == INCIDENCE.tolist()
    assert network.attributes["mode"].to_list() == [1, 1, 1, 2, 2, 2, 2]


def test_a_statnet_object_says_how_many_nodes_are_of_its_first_mode():
    network = blockfit.read_network(Path(__file__).parent / "r_files" / "two_mode.rds")
    assert 0 < network.n_first < network.n_nodes
    assert incidence(network).sum() == network.n_edges


def test_a_long_matrix_is_read_to_its_end_and_its_unknown_cells_are_unobserved(tmp_path):
    rows = "".join(f"p{number},{number % 2},1,{'NA' if number == 70 else 0}\n" for number in range(200))
    network = read(",a,b,c\n" + rows, tmp_path, two_mode=True)
    assert (network.n_first, network.n_nodes, network.n_edges) == (200, 203, 300)
    assert unobserved_pairs(network).pairs().tolist() == [[70, 202]]


def test_the_column_mode_places_nodes_without_ties_and_tells_equal_ids_apart(tmp_path):
    nodes = pl.DataFrame({"id": [1, 2, 1, 2, 3], "mode": [2, 2, 1, 1, 1], "size": [5, 6, 7, 8, 9]})
    network = read("source,target\n1,2\n2,2\n", tmp_path, nodes, two_mode=True)
    assert network.ids.to_list() == ["1/1", "1/2", "1/3", "2/1", "2/2"]
    assert network.attributes["size"].to_list() == [7, 8, 9, 5, 6]
    assert incidence(network).tolist() == [[0, 1], [0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (LIST, {"directed": False}, "two_mode"),
        (LIST, {"two_mode": True, "directed": True}, "no direction"),
        ("a,b\n1,3\n2,3\n", {"two_mode": True, "nodes": pl.DataFrame({"id": [1, 2, 3, 4]})}, "'4' have no ties"),
        ("a,b\n1,3\n1,2\n", {"two_mode": True, "nodes": pl.DataFrame({"id": [1, 2, 3], "mode": [1, 1, 2]})}, "within"),
        ("*Vertices 4 2\n*Edges\n1 2\n", {}, "within one of the two modes"),
    ],
)
def test_what_is_unclear_or_contradictory_is_refused(source, options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read(source, tmp_path, **options)


@pytest.mark.parametrize("name", ["clubs.graphml", "clubs.csv.zip", "clubs.parquet.zip", "clubs.pajek.zip"])
def test_downloads_keep_the_modes(name, tmp_path):
    blockfit.write_network(network := read(LIST, tmp_path, two_mode=True), tmp_path / name)
    again = blockfit.read_network(tmp_path / name)
    assert again.ids.equals(network.ids)
    assert incidence(again).tolist() == INCIDENCE.tolist()


def test_a_matrix_or_another_network_is_a_covariate_under_the_name_given(tmp_path):
    other = read("person,club,weight\nann,a,2\nbo,c,3\ncy,a,4\n", tmp_path, two_mode=True)
    distances = pl.DataFrame({"km": ["ann", "bo", "cy"]} | dict(zip("abcd", 2.5 * INCIDENCE.T, strict=True)))
    network = read(LIST, tmp_path, two_mode=True, pairs={"before": other})
    found = blockfit.statistics(network, 'edgecov(before) + edgecov(before, "weight") + hamming(before)')
    assert found == {"edgecov.before": 2, "edgecov.weight": 5, "hamming.before": 5}
    network = read(LIST, tmp_path, two_mode=True, pairs=distances)
    assert blockfit.statistics(network, "edgecov(km)") == {"edgecov.km": 15}
