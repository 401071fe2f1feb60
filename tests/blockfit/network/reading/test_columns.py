"""Columns and cells that could mean several things."""

import pytest

from tests.blockfit.network.reading.helpers import answered, csv, question, read, refusal, ties, values

PEOPLE = ["ana", "ben", "cleo", "dov", "eli", "fay", "gil", "hana"]
PICKS = [[ego, PEOPLE[at - 1], PEOPLE[at - 3]] for at, ego in enumerate(PEOPLE)]
NAMED = sorted((ego, alter) for ego, *alters in PICKS for alter in alters)
CLASSES = [[room, one, (one + step) % 5 + 1] for step, room in enumerate(["7a", "7b"]) for one in range(1, 6)]


@pytest.mark.parametrize("header", [["Kid", "Pick A", "Pick B"], ["from", "pal", "second"], ["id", "x1", "x2"]])
def test_a_third_column_of_nodes_is_a_question(header):
    text = csv([header, *PICKS])
    assert ties(answered("lists a node", text, directed=True)) == NAMED
    assert answered(f"from '{header[1]}' to", text, directed=True).n_edges == 8


@pytest.mark.parametrize(
    "rows",
    [
        [["Kid", "Friend A", "Friend B"], *PICKS],
        [["id", "Kid", "Choice 1", "Choice 2"], *([f"R_{at}", *row] for at, row in enumerate(PICKS))],
    ],
)
def test_usual_names_settle_nominations(rows):
    assert ties(read(csv(rows), directed=True)[0]) == NAMED


def test_an_egos_own_attributes_are_no_alters():
    rows = [[ego, 11 + at % 2, "FM"[at % 2], *alters] for at, (ego, *alters) in enumerate(PICKS)]
    text = csv([["Kid", "Age", "Sex", "Sits with", "Walks with"], *rows])
    assert ties(read(text, directed=True, layout="nominations")[0]) == NAMED


@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("TRUE", "FALSE"), ("yes", "no"), ("x", None), (4, 0)])
def test_a_row_for_every_pair_is_no_complete_graph(yes, no):
    rows = [[one, other, yes if (one, other) in NAMED else no] for one in PEOPLE for other in PEOPLE if one != other]
    text = csv([["from", "to", "lends"], *rows])
    assert [tie[:2] for tie in ties(answered("which rows are ties", text, directed=True))] == NAMED
    assert answered("All rows", text, directed=True).n_edges == 56


@pytest.mark.parametrize("header", [["room", "from", "to"], ["class", "pupil", "friend"]])
def test_ids_that_start_again_in_each_group(header):
    text = csv([header, *CLASSES])
    network = answered("start again", text, directed=True)
    assert (network.n_nodes, ties(network)[0]) == (10, ("7a/1", "7a/2"))
    assert values(network) == {header[0]: ["7a"] * 5 + ["7b"] * 5}
    assert answered("a wave", text, directed=True).records["wave"].n_unique() == 2
    assert answered("All rows", text, directed=True).n_nodes == 5


def test_groups_reach_nominations_nodes_and_pairs():
    edges = csv([["class", "id", "friend1", "friend2"], *([*row, None] for row in CLASSES)])
    nodes = csv([["class", "id", "age"], *([room, one, at] for at, (room, one, _) in enumerate(CLASSES))])
    network = answered("start again", edges, nodes, pairs="class,from,to,km\n7b,1,2,3\n", directed=True)
    assert (network.ids[5], values(network)["age"], network.pairs.rows()) == ("7b/1", [*range(10)], [(5, 6, 3)])


def test_an_attribute_of_ties_or_of_senders_is_left_out_unasked():
    rows = [[one, other, ["kin", "work", "club"][at % 3], one < "d"] for at, (one, other) in enumerate(NAMED)]
    assert (
        read(csv([["from", "to", "met", "class"], *([*row[:3], "AB"[row[3]]] for row in rows)]), directed=True)[
            0
        ].n_edges
        == 16
    )


def test_an_end_that_names_nobody():
    network, _ = read('"from","to","n"\n"ana","ben",2\n"cleo",NA,NA\n', directed=True)
    assert (network.ids.to_list(), ties(network)) == (["ana", "ben", "cleo"], [("ana", "ben", 2)])
    for code in ("NA", "-", ""):
        assert answered("nobody", f"from,to\nana,ben\ncleo,{code}\n", directed=True).ids.to_list() == PEOPLE[:3]
    assert answered("an id", "from,to\nana,ben\ncleo,NA\n", directed=True).n_edges == 2
    assert read("from,to\nNA,ZA\nZA,BW\n", directed=True)[0].n_nodes == 3
    assert read("from,to\n1,2\n3,-9\n", directed=True, missing_values="-9")[0].ids.to_list() == ["1", "2", "3"]


@pytest.mark.parametrize(
    "text",
    [
        "*Vertices 3\n*Arcs\n1 2\n2 3 10\n",
        "1 2 1\n2 3 11\n3 1 1\n1 3 1\n",
        "0 3 1\n2 0 9\n1 5 0\n",
        "dl n=2 data:\n0 2\n99 0\n",
    ],
)
def test_codes_for_missing_and_structural_ties_are_no_weights_unasked(text):
    assert "missing or structural" in question(text, directed=True).text
    assert answered("a weight", text, directed=True).records["weight"].max() > 8


def test_a_scale_that_reaches_ten_is_weights():
    text = csv([["from", "to", "rating"], *([*tie, at % 10 + 1] for at, tie in enumerate(NAMED))])
    assert read(text, directed=True)[0].records["weight"].max() == 10


def test_rows_are_named_plainly_or_refused():
    assert (
        read("from,to\na,b\nb,c\nc,d\nd,e\n", directed=True, skip_rows="2, ties.txt:4-5; other.csv:3")[0].n_edges == 1
    )
    with pytest.raises(ValueError, match="write it as in"):
        refusal("from,to\na,b\n", skip_rows="the last")
