"""The order of waves, and who is in each."""

import networkx as nx
import pytest

import blockfit
from blockfit.network.reading import ReadLimits, ReadOptions, read_files
from blockfit.network.reading.questions import AmbiguityError
from blockfit.network.times import in_order_of_time, ordered_waves
from tests.blockfit.network.reading.helpers import answered, csv, noted, read, refusal, saved, values, workbook

PATH = [["from", "to"], ["a", "b"], ["b", "c"], ["c", "d"]]


def sizes(network):
    return [(wave.n_nodes, wave.n_edges) for wave in blockfit.analyse("waves", network_id=network).waves]


def growing(labels):
    """The first label has one tie, the second two, and the third three. The rows come last first."""
    rows = [[*tie, label] for count, label in enumerate(labels, 1) for tie in PATH[1 : count + 1]]
    return csv([["from", "to", "wave"], *rows[::-1]])


@pytest.mark.parametrize(
    "labels",
    [
        ["Q3 2021", "Q4 2021", "Q1 2022"],
        ["2021-Q4", "2022-Q1", "2022-Q2"],
        ["Nov 2021", "December 2021", "Jan 2022"],
        ["11/2021", "12/2021", "1/2022"],
        ["11.2021", "12.2021", "01.2022"],
        ["2021.1", "2021.9", "2021.10"],
        ["autumn 2020", "spring 2021", "autumn 2022"],
        ["2019/20", "2020/21", "2021/22"],
        ["Wave 2", "wave 9", "Wave10"],
        ["-1", "0.5", "2"],
    ],
)
def test_labels_that_say_their_order(labels):
    assert sizes(read(growing(labels), directed=True)[0]) == [(4, 1), (4, 2), (4, 3)]


@pytest.mark.parametrize(
    "labels",
    [
        ["Q4", "Q1"],
        ["Dec", "Jan"],
        ["T-1", "T0"],
        ["Q4 19", "Q1 20"],
        ["6 months", "1 year"],
        ["spring 2020", "fall 2020"],
    ],
)
def test_labels_that_do_not(labels):
    assert in_order_of_time(labels) is None


@pytest.mark.parametrize("name", ["a.csv.zip", "a.parquet.zip", "a.graphml"])
def test_an_order_that_is_given_stays_with_the_network(tmp_path, name):
    seasons = ["autumn", "winter", "spring, late"]
    assert not ordered_waves(read(growing(seasons), directed=True)[0])[1]
    network, _ = read(growing(seasons), directed=True, wave_order='["autumn", "winter", "spring, late"]')
    blockfit.write_network(network, tmp_path / name)
    for one in (network, blockfit.read_network(tmp_path / name)):
        assert (ordered_waves(one), sizes(one)) == ((seasons, True), [(4, 1), (4, 2), (4, 3)])
    assert blockfit.statistics(network, "edges", wave="winter") == {"edges": 2}
    assert "each of the waves once" in refusal(growing(seasons), directed=True, wave_order="autumn,winter")


def test_sheets_are_ordered_by_their_names_or_as_asked():
    network, report = read(workbook(T10=PATH, T2=PATH[:3], T1=PATH[:2]), directed=True)
    assert (sizes(network), [wave.file for wave in report.waves]) == ([(4, 1), (4, 2), (4, 3)], ["T1", "T2", "T10"])
    assert "set `select`" in refusal(workbook(**{"likes 2020": PATH, "loans 2021": PATH}), directed=True)
    book = workbook(before=PATH[:2], after=PATH)
    assert sizes(answered("are waves", book, directed=True)) == [(4, 1), (4, 3)]
    assert sizes(read(book, directed=True, wave_order="after,before")[0]) == [(4, 3), (4, 1)]


def test_files_whose_names_contradict_their_order_are_a_question(tmp_path):
    files = [saved(tmp_path, name, csv(rows)) for name, rows in (("wave10.csv", PATH), ("wave2.csv", PATH[:2]))]
    with pytest.raises(AmbiguityError) as raised:
        blockfit.read_network(files, directed=True)
    orders = [blockfit.read_network(files, directed=True, **one.fields) for one in raised.value.question.choices]
    assert [sizes(network) for network in orders] == [[(4, 1), (4, 3)], [(4, 3), (4, 1)]]


def graph(nodes, ties):
    made = nx.Graph(ties)
    made.add_nodes_from((node, {"rank": ord(node)}) for node in nodes)
    return made


def book(nodes, ties):
    return workbook(Nodes=[["id", "rank"], *([node, ord(node)] for node in nodes)], Edges=[["from", "to"], *ties])


@pytest.mark.parametrize("make", [graph, book])
def test_a_node_that_a_waves_own_list_lacks_is_absent(make):
    waves = [make("abcd", [("a", "b"), ("c", "d")]), make("abce", [("a", "b"), ("c", "e")]), make("abd", [("a", "d")])]
    network, _ = read(waves, directed=False)
    assert sizes(network) == [(4, 2), (4, 2), (3, 1)]
    assert values(network)["rank"] == [ord(node) for node in network.ids]
    assert blockfit.analyse("waves", network_id=network).waves[1].dissolved == 0
    assert blockfit.statistics(network, "isolates", wave=3) == {"isolates": 1}
    assert sizes(read(waves, directed=False, always_present=True)[0]) == [(5, 2), (5, 2), (5, 1)]


def test_a_file_is_named_only_for_its_own_repeats(tmp_path):
    files = [saved(tmp_path, name, csv(rows)) for name, rows in (("one.csv", PATH), ("two.csv", PATH + PATH[-1:]))]
    _, report = read_files(files, None, None, ReadOptions(directed=True), ReadLimits())
    assert (report.duplicate_edges, report.recurring_edges) == (4, 3)
    assert noted(report, "two.csv: rows that repeat a pair of nodes within a wave: 1")
    assert not noted(report, "one.csv: rows that repeat")
