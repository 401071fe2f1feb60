"""Unobserved and structural pairs: from each way of giving them, through every download."""

import itertools
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import blockfit
from blockfit import InputError, read_network, write_network
from blockfit.network.gaps import structural_pairs, unobserved_pairs
from blockfit.network.pair_sets import PairSet
from blockfit.network.times import snapshot


def named(network, pairs_of=unobserved_pairs):
    pairs = pairs_of(network)
    return set() if pairs is None else {"".join(network.ids.gather(pair)) for pair in pairs.pairs()}


def saved(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
    return {name: folder / f"{name}.csv" for name in texts}


def dense_matrix(pairs, n_nodes):
    matrix = np.zeros((n_nodes, n_nodes), bool)
    matrix[tuple(pairs.pairs().T)] = True
    return matrix


@pytest.mark.parametrize(("directed", "seed"), list(itertools.product([False, True], range(4))))
def test_sets_of_pairs_equal_matrices(directed, seed):
    random = np.random.default_rng(seed)
    possible = ~np.eye(9, dtype=bool) if directed else np.triu(np.ones((9, 9), bool), 1)

    def drawn():
        kinds, table, listed = random.integers(0, 3, 9), random.random((3, 3)) < 0.4, random.integers(0, 9, (6, 2))
        table = table if directed else table | table.T
        matrix = table[np.ix_(kinds, kinds)]
        matrix[tuple((listed if directed else np.sort(listed)).T)] = True
        return PairSet.of_kinds(kinds, table, directed).having(listed, True), matrix

    (first, a), (second, b), groups = drawn(), drawn(), random.integers(0, 3, 9)
    for pairs, matrix in ((first & second, a & b), (first | second, a | b), (first - second, a & ~b)):
        assert (dense_matrix(pairs, 9) == matrix & possible).all()
        assert pairs.count() == (matrix & possible).sum()
        assert pairs.count(groups) == (matrix & possible & (groups[:, None] == groups)).sum()
        assert (dense_matrix(pairs.inside(np.arange(2, 8)), 6) == (matrix & possible)[2:8, 2:8]).all()


def test_na_in_a_matrix_is_unobserved_and_a_silent_row_is_stored_once(tmp_path):
    files = saved(tmp_path, edges=",a,b,c,d\na,0,1,NA,0\nb,1,0,1,0\nc,NA,NA,NA,NA\nd,0,0,1,0\n")
    network = read_network(**files)
    assert (network.n_edges, named(network), len(network.unobserved)) == (4, {"ac", "ca", "cb", "cd"}, 2)
    assert network.records is None
    assert named(read_network(**files, directed=False)) == {"ac"}


def test_nan_in_an_array_is_unobserved():
    assert named(read_network(np.array([[0, 1, np.nan, 0], [1, 0, 0, 0], [np.nan, 0, 0, 1], [0, 0, 1, 0]]))) == {"02"}


@pytest.mark.parametrize(
    "source", ["missing_tie.rds", "missing_cell.rds", "ucinet", np.ma.masked_equal([[0, 5], [1, 0]], 5)]
)
def test_each_formats_own_mark_is_unobserved(tmp_path, source):
    (tmp_path / "ucinet").write_text("dl n=2 data:\n0 1\n1e38 0\n")
    if isinstance(source, str):
        source = (Path(__file__).with_name("r_files") if "." in source else tmp_path) / source
    assert len(named(read_network(source, directed=None if isinstance(source, Path) and source.suffix else True))) == 1


@pytest.mark.parametrize(("directed", "expected"), [(True, {"ca", "cb", "cd", "da", "db", "dc"}), (False, {"cd"})])
def test_respondents(tmp_path, directed, expected):
    files = saved(tmp_path, edges="source,target\na,b\nb,c\n", nodes="id,said\na,yes\nb,yes\nc,no\nd,no\n")
    assert named(read_network(**files, directed=directed, respondents="said")) == expected


def test_a_tie_among_unobserved_pairs_is_refused(tmp_path):
    files = saved(tmp_path, edges="source,target\na,b\nc,a\n", nodes="id,said\na,1\nb,1\nc,0\n")
    with pytest.raises(InputError, match="from 'c' to 'a'"):
        read_network(**files, directed=True, respondents="said")


def test_a_file_of_unobserved_pairs(tmp_path):
    files = saved(tmp_path, edges="source,target\na,b\nb,c\nb,d\n", unobserved="source,target\nc,a\nd,\n")
    assert named(read_network(**files, directed=True)) == {"ca", "da", "db", "dc"}
    files |= saved(tmp_path, unobserved="source,target\nc,zed\n")
    with pytest.raises(InputError, match="'zed' is not in the network"):
        read_network(**files, directed=True)


def test_someone_named_without_a_row_did_not_answer(tmp_path, caplog):
    files = saved(tmp_path, edges="ego,friend1,friend2\na,b,c\nb,a,\nd,,\n")
    with caplog.at_level("INFO"):
        assert named(read_network(**files, directed=True)) == {"ca", "cb", "cd"}
    assert "did not answer" in caplog.text
    assert read_network(**files, directed=True, respondents="all").unobserved is None


def waves_with_codes(tmp_path, **options):
    first, second = ",a,b,c\na,0,1,9\nb,0,0,1\nc,10,11,0\n", ",a,b,c\na,0,1,1\nb,9,0,9\nc,10,0,0\n"
    return read_network(list(saved(tmp_path, wave1=first, wave2=second).values()), **options)


def test_siena_codes_are_read_once_confirmed(tmp_path):
    with pytest.raises(InputError, match="tie_codes"):
        waves_with_codes(tmp_path)
    network = waves_with_codes(tmp_path, tie_codes=True)
    first, second = (snapshot(network, wave, None) for wave in (1, 2))
    assert (first.n_edges, named(first), named(first, structural_pairs)) == (3, {"ac"}, {"ca", "cb"})
    assert (second.n_edges, named(second), named(second, structural_pairs)) == (2, {"ba", "bc"}, {"ca"})
    assert named(snapshot(network, "union", None)) == {"ba"}
    assert named(second.keep_nodes(np.array([False, True, True]))) == {"bc"}


@pytest.mark.parametrize("name", ["x.csv.zip", "x.parquet.zip", "x.graphml", "x.pajek.zip"])
def test_gaps_survive_every_download(tmp_path, name):
    network = waves_with_codes(tmp_path, tie_codes=True)
    network = snapshot(network, 2, None) if "pajek" in name else network
    write_network(network, tmp_path / name)
    again = read_network(tmp_path / name)
    assert again.gaps.keys() == {"unobserved", "structural"}
    assert all(again.gaps[part].equals(table) for part, table in network.gaps.items())


@pytest.mark.parametrize(
    ("kind", "options"), [("describe", {}), ("statistics", {"formula": "edges"}), ("aggregate", {"groups": "x"})]
)
def test_a_kind_that_cannot_allow_for_them_refuses_by_name(kind, options):
    ties, unknown = pl.DataFrame({"source": [1, 2], "target": [2, 3]}), pl.DataFrame({"source": [1], "target": [3]})
    with pytest.raises(InputError, match=f"1 unobserved pairs, and the kind '{kind}'"):
        blockfit.analyse(kind, network_id=read_network(ties, directed=False, unobserved=unknown), **options)
