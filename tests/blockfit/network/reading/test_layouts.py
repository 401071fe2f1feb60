import numpy as np
import pytest

from tests.blockfit.network.reading.helpers import noted, read, refusal, ties

CYCLE = [("a", "b"), ("b", "c"), ("c", "a")]


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c,d\na,0,1,0,0\nb,0,0,1,0\nc,1,0,0,0\nd,0,0,0,0\n",
        "Friends\n\nid;a;b;c;d\na;-;1;;\nb;;-;x;\nc;1;;-;\nd;;;;NA\n",
        "Who,Whom\n,a,b,c,d,Total\na,0,1,0,0,1\nb,0,0,1,0,1\nc,1,0,0,0,1\nd,0,0,0,0,0\nTotal,1,1,1,0,3\n",
        ",A,B,C,D\na,0,1,0,0\nb,0,0,1,0\nc,1,0,0,0\nd,0,0,0,0\n",
        ",d,c,b,a\na,0,0,1,0\nb,0,1,0,0\nc,0,0,0,1\nd,0,0,0,0\n",
        '"a" "b" "c" "d"\n"a" 0 1 0 0\n"b" 0 0 1 0\n"c" 1 0 0 0\n"d" 0 0 0 0\n',
        "a,b,c,d\n0,1,0,0\n0,0,1,0\n1,0,0,0\n0,0,0,0\n",
        "a,0,1,0,0\nb,0,0,1,0\nc,1,0,0,0\nd,0,0,0,0\n",
        ",V1,V2,V3,V4\na,FALSE,TRUE,FALSE,FALSE\nb,FALSE,FALSE,TRUE,FALSE\nc,TRUE,0,0,0\nd,0,0,0,0\n",
    ],
)
def test_a_labelled_matrix_says_its_own_direction(text):
    network, _ = read(text)
    assert (ties(network), network.n_nodes, network.directed) == (CYCLE, 4, True)


@pytest.mark.parametrize(
    "text",
    [
        "0 2 0\n2 0 1\n0 1 0\n",
        "0.0e+00 2.0e+00 0.0e+00\n2.0e+00 0.0e+00 1.0e+00\n0.0e+00 1.0e+00 0.0e+00\n",
        ",X1,X2,X3\n1,0,2,0\n2,2,0,1\n3,0,1,0\n",
        "1,2,3\n0,2,0\n2,0,1\n0,1,0\n",
    ],
)
def test_a_symmetric_matrix_is_undirected(text):
    network, report = read(text)
    assert (ties(network), network.directed, report.duplicate_edges) == ([("1", "2", 2), ("2", "3", 1)], False, 0)
    assert read(text, directed=True)[0].n_edges == 4


@pytest.mark.parametrize(
    "text", ["1 2 1\n2 3 1\n3 1 1\n", "0 1 1\n1 2 1\n2 0 1\n", "1,2,1\n2,1,2\n1,3,1\n", "1 2 5\n2 3 1\n3 4 2\n"]
)
def test_a_short_edge_list_is_no_matrix(text):
    network, report = read(text, directed=True)
    assert network.n_edges == 3
    assert noted(report, "read as an edge list")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (",a,b,c\na,0,1,0\nb,.,0,1\nc,1,0,0\n", "row 3: '.' could be no tie, or an unobserved one"),
        ("0 1 0\n0 0 9\n1 0 0\n", "row 2: '9' stands apart"),
        ("0 1 0\n0 0 -1\n1 0 0\n", "row 2: the weight '-1' is negative"),
        (",a,b\na,0,yes\nb,1,0\n", "row 2: the matrix's cell 'yes'"),
        (",e1,e2,e3\nann,0,1,1\nbo,1,0,1\n", "two-mode"),
        (",e1,e2,e3\nann,0,1,1\nbo,1,0,1\ncy,1,0,0\n", "two-mode"),
        (",e1,e2,e3\n" + "".join(f"p{number},0,1,1\n" for number in range(20)), "two-mode"),
        ("0 1 1 0\n1 0 0 1\n" * 10, "two-mode"),
        ("0 1 1\n0 0 1\n0 0 0\n", "only one triangle"),
        (",a,a,b\na,0,1,0\na,0,0,1\nb,1,0,0\n", "the label 'a' is used twice"),
        (",a,b,c,note\na,0,1,0,new\nb,0,0,1,\nc,1,0,0,\n", "'note' must be both a row and a column"),
        (",a,b,c\n,n,n,n\na,0,1,0\nb,0,0,1\nc,1,0,0\n", "must be both a row and a column"),
    ],
)
def test_what_no_model_handles_in_a_matrix_is_refused_by_name(text, words):
    assert words in refusal(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("ego,alter1,alter2\ns1,s2,s3\ns2,s1,\ns4,,\n", {}),
        ("ID,age,friend_1,friend_2\ns1,12,s2,s3\ns2,13,NA,s1\ns4,12,NA,NA\n", {}),
        ("ego,alter1,alter1_age,alter2,alter2_age\ns1,s2,9,s3,9\ns2,s1,9,,\ns4,,,,\n", {}),
        ("alter2,alter1,ego\ns3,s2,s1\n,s1,s2\n,,s4\n", {}),
        ("ego,alter,remark\ns1,s2,x\ns1,s3,y\ns2,s1,z\ns4,,\n", {"layout": "nominations"}),
        ("s1 s2 s3\ns2 s1\ns4\n", {"layout": "nominations"}),
        ("s4\ns2,s1\ns1,s2,s3\n", {"layout": "nominations"}),
        ("id,best,second\ns1,s2,s3\ns2,s1,99\ns4,99,99\n", {"layout": "nominations", "missing_values": "99"}),
        ('ego,alters\ns1,"s2, s3"\ns2,s1\ns4,\n', {"layout": "nominations"}),
        ("who,pal1,pal2,foe1\ns1,s2,s3,s4\ns2,s1,,\ns4,,,s1\n", {"layout": "nominations", "target_column": "pal"}),
    ],
)
def test_nominations_keep_egos_who_name_nobody(text, options):
    network, _ = read(text, directed=True, **options)
    assert (ties(network), network.n_nodes) == ([("s1", "s2"), ("s1", "s3"), ("s2", "s1")], 4)


def test_the_points_that_pandas_adds_to_ids_make_no_new_nodes():
    assert ties(read("ego,alter1,alter2\n1,2,3.0\n3,1,\n", directed=True)[0]) == [("1", "2"), ("1", "3"), ("3", "1")]


def test_nominations_of_several_waves():
    network, _ = read("id,wave,alter1,alter2\na,1,b,c\na,2,c,\n", directed=True)
    assert ties(network) == [("a", "b", 1), ("a", "c", 1), ("a", "c", 2)]


def test_unclear_nominations_are_refused():
    assert "row 3: the alter '999' is no ego" in refusal("ego,alter1,alter2\n1,2,\n2,1,999\n", directed=True)
    assert "several series" in refusal("id,pal1,foe1\na,b,c\n", directed=True, layout="nominations")
    assert read("ego,alter1,alter2\n1,99,\n", directed=True, literal_codes=True)[0].n_edges == 1
    assert read("ego,alter1,alter2\n1,99,120\n", directed=True)[0].n_edges == 2


def lines(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("n_egos", [5, 15, 300])
@pytest.mark.parametrize("prefix", ["", "s"])
def test_nominations_without_a_header_are_not_taken_for_weights(n_egos, prefix):
    generator = np.random.default_rng(n_egos)
    rows = [[ego, *(ego + generator.choice(range(1, n_egos), 2, replace=False)) % n_egos] for ego in range(n_egos)]
    text = lines([f"{prefix}{node + 101}" for node in row] for row in rows)
    assert "set `layout` to nominations" in refusal(text, directed=True)
    assert read(text, directed=True, layout="nominations")[0].n_edges == 2 * n_egos


@pytest.mark.parametrize("n_ties", [12, 20, 300])
def test_small_weights_are_not_taken_for_alters(n_ties):
    generator = np.random.default_rng(n_ties)
    path = np.c_[np.arange(n_ties) + 1, np.arange(n_ties) + 2]
    for ends in (path, generator.integers(1, n_ties // 2, (n_ties, 2))):
        network, _ = read(lines(np.c_[ends, generator.integers(1, 6, n_ties)]), directed=True)
        assert (len(network.records), network.records.columns[2]) == (n_ties, "weight")


@pytest.mark.parametrize(
    "text",
    [
        "p1 e1\np2 e1\np1 e2\n",
        "1 101 5\n2 101 3\n1 102 4\n3 102 1\n",
        lines((person, person % 7 + 1) for person in range(1, 30)) + "1 1\n",
    ],
)
def test_a_two_mode_list_without_a_header_is_refused_until_it_is_called_an_edge_list(text):
    assert "two-mode" in refusal(text, directed=True)
    assert read(text, directed=True, layout="edge_list")[1].rows_read == text.count("\n")


def test_a_star_and_separate_pairs_are_of_one_mode():
    for text in ("1 2\n1 3\n1 4\n1 5\n", "1 2\n3 4\n5 6\n7 8\n"):
        assert read(text, directed=True)[0].n_edges == 4
