"""Samples of a network, egocentric surveys, and networks that come as a file each."""

import numpy as np
import polars as pl
import pytest

import blockfit as bf
from blockfit import InputError
from blockfit.network.gaps import unobserved_pairs
from tests.blockfit.ergms.dense import column

PUPILS = bf.example_network()
FORMULA = 'edges + nodematch("classroom") + nodefactor("gender") + degree(2) + gwesp(0.25, fixed=TRUE)'


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("design", ["nodes", "snowball", "induced", "ties"])
def test_a_sample_shows_just_the_ties_of_its_observed_pairs(design, directed):
    network = bf.example_network(directed=directed)
    job = bf.sample(network, 12, design=design, n_simulations=2)
    seen, row = job.drawn_network(2), job.tables["samples"].row(1, named=True)
    hidden = unobserved_pairs(seen)
    assert np.array_equal(seen.ties, network.ties[~hidden.has(network.ties)])
    assert (row["ties"], row["respondents"]) == (seen.n_edges, seen.attribute("responded").sum())
    assert row["observed_share"] == pytest.approx(1 - hidden.count() / network.n_pairs)
    assert bf.sample(network, 12, design=design, mark_unobserved=False).drawn_network().unobserved is None


def test_a_snowball_reaches_the_nodes_within_so_many_steps():
    table = bf.sample(PUPILS, 2, design="snowball", n_waves=2).tables["respondents"]
    reached = PUPILS.ids.is_in(table.filter(wave=0)["node"].implode()).to_numpy()
    for _ in range(2):
        reached = reached | (PUPILS.adjacency() @ reached > 0)
    assert set(table["node"]) == set(PUPILS.ids.filter(reached))
    traced = bf.sample(PUPILS, 2, design="snowball", n_waves=3, most_followed=1).tables["respondents"]
    assert traced["wave"].value_counts()["count"].max() == 2


def test_a_census_of_egos_gives_the_fit_to_the_whole_network():
    survey = bf.sample(PUPILS, PUPILS.n_nodes, design="egocentric").drawn_network()
    fit, whole = bf.ego_ergm(survey, FORMULA, population_size=PUPILS.n_nodes), bf.ergm(PUPILS, FORMULA)
    assert fit.tables["targets"]["target"].to_list() == pytest.approx(list(bf.statistics(PUPILS, FORMULA).values()))
    errors = column(whole.coefficients, "std_error")
    assert (abs(column(fit.coefficients) - column(whole.coefficients)) < 0.3 * errors).all()
    assert column(fit.coefficients, "std_error") == pytest.approx(errors, rel=0.2)
    degrees = bf.gof(fit, n_simulations=10).statistics["degree"]
    assert {row.value: row.observed for row in degrees}[3] == pytest.approx(
        (np.bincount(PUPILS.ties.ravel()) == 3).sum()
    )
    with pytest.raises(InputError, match="egocentric survey"):
        bf.ergm(survey, "edges")
    with pytest.raises(InputError, match="cannot report its share of 'gwdsp"):
        bf.ego_ergm(survey, "edges + gwdsp(0.5, fixed=TRUE)")


@pytest.fixture
def files(tmp_path):
    texts = {
        "egos": "id,sex,weight\n1,f,1\n2,m,3\n3,f,2\n4,m,2\n",
        "alters": "ego,alter,sex\n1,1,f\n1,2,m\n2,1,m\n4,1,f\n4,2,f\n4,3,m\n",
        "among": "ego,a,b\n4,1,3\n",
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.csv").write_text(text)
    return [tmp_path / f"{name}.csv" for name in ("alters", "egos", "among")]


def test_the_mean_degree_of_a_weighted_survey_has_the_textbook_error(files, tmp_path):
    survey = bf.read_network(*files[:2], pairs=files[2], egocentric=True)
    assert (survey.n_nodes, survey.n_edges) == (10, 7)
    bf.write_network(survey, tmp_path / "survey.graphml")
    degrees, shares = np.array([2, 1, 0, 3]), np.array([1, 3, 2, 2]) / 8
    mean = shares @ degrees
    error = np.sqrt(4 / 3 * (shares**2 @ (degrees - mean) ** 2))
    for each in (survey, bf.read_network(tmp_path / "survey.graphml")):
        (row,) = bf.ego_ergm(each, "edges", weights="weight").coefficients
        assert (row.estimate, row.std_error) == pytest.approx((np.log(mean), error / mean), abs=2e-3)


def test_an_alter_of_an_unknown_ego_is_refused(files):
    files[0].write_text("ego,sex\n1,f\n9,m\n")
    with pytest.raises(InputError, match="row 3: the ego '9' is not in egos"):
        bf.read_network(*files[:2], egocentric=True)


def test_a_file_each_gives_what_one_stacked_file_does(tmp_path):
    rows = pl.DataFrame({"class": ["a", "a", "b", "b"], "source": [1, 2, 1, 3], "target": [2, 3, 2, 1]})
    nodes = pl.DataFrame({"class": list("aaabbbb"), "id": [1, 2, 3, 1, 2, 3, 4], "age": range(7)})
    for name in "ab":
        rows.filter(pl.col("class") == name).drop("class").write_csv(tmp_path / f"{name}.csv")
    options = {"directed": True, "group_column": "class"}
    stacked = bf.read_network(rows, nodes, **options)
    each = bf.read_network([tmp_path / "a.csv", tmp_path / "b.csv"], nodes, separate_networks=True, **options)
    assert each.ids.to_list() == stacked.ids.to_list()
    assert np.array_equal(each.ties, stacked.ties)
    assert each.attribute("network").to_list() == list("aaabbbb")


def test_matrices_of_separate_networks_keep_their_isolates_and_gaps(tmp_path):
    (tmp_path / "a.csv").write_text(",x,y,z\nx,0,1,0\ny,NA,0,NA\nz,0,0,0\n")
    (tmp_path / "b.csv").write_text(",x,y\nx,0,1\ny,1,0\n")
    network = bf.read_network([tmp_path / "a.csv", tmp_path / "b.csv"], directed=True, separate_networks=True)
    assert network.ids.to_list() == ["a/x", "a/y", "a/z", "b/x", "b/y"]
    fit = bf.ergm(network, "edges", networks="network")
    assert (fit.n_pairs, fit.n_ties) == (6, 3)
