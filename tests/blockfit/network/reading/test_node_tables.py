import polars as pl
import pytest

from blockfit import InputError
from blockfit.network.reading import ReadLimits, TableOptions, add_files
from tests.blockfit.network.reading.helpers import noted, read, refusal, saved, ties, values

EDGES = "from,to\nann,bo\nbo,cy\n"


def attribute(cells, **options):
    rows = "".join(f"{node};{cell}\n" for node, cell in zip(["ann", "bo", "cy"], cells, strict=True))
    network, report = read(EDGES, "id;x\n" + rows, directed=False, **options)
    return network.attributes["x"], report


@pytest.mark.parametrize(
    "text",
    [
        "id,age\ndi,4\nann,1\nbo,2\ncy,3\n",
        "Pupils\n\nage;Name\n4;di\n1;ann\n2;bo\n3;cy\n10;Total\n",
        "pupil,age\ndi,4\nann,1\nbo,2\ncy,3\nann,1\n",
        "age,pupil\n4,di\n1,ann\n2,bo\n3,cy\n",
        '"","age"\n"di",4\n"ann",1\n"bo",2\n"cy",3\n',
        '"age"\n"di" 4\n"ann" 1\n"bo" 2\n"cy" 3\n',
        '"","id","age"\n"1","di",4\n"2","ann",1\n"3","bo",2\n"4","cy",3\n',
    ],
)
def test_the_node_table_gives_the_order_and_the_isolates(text):
    network, _ = read(EDGES, text, directed=False)
    assert (network.ids.to_list(), values(network)) == (["di", "ann", "bo", "cy"], {"age": [4, 1, 2, 3]})


@pytest.mark.parametrize("text", ["name\nA Lee\nB Ray\nC Fox\n", "A Lee\nB Ray\nC Fox\n"])
def test_a_node_table_of_ids_alone(text):
    network, _ = read("from,to\nA Lee,B Ray\n", text, directed=False)
    assert (network.ids.to_list(), network.attributes) == (["A Lee", "B Ray", "C Fox"], {})


def test_a_rank_is_not_taken_for_ids_that_are_slightly_wrong():
    assert "'3' is not in people.txt" in refusal("1 2\n2 3\n", "id,rank\n1,3\n2,1\n4,2\n", directed=False)


@pytest.mark.parametrize(
    ("cells", "dtype", "expected"),
    [
        (["1", "NA", ""], pl.Int64, [1, None, None]),
        (["1.5", "2e3", "#N/A"], pl.Float64, [1.5, 2000, None]),
        (["1,5", "-2", "1.000,25"], pl.Float64, [1.5, -2, 1000.25]),
        (["TRUE", "false", "NA"], pl.Boolean, [True, False, None]),
        (["F", "T", "F"], pl.String, ["F", "T", "F"]),
        (["007", "7", "8"], pl.String, ["007", "7", "8"]),
        (["1" * 20, "1" * 19 + "2", "3"], pl.String, ["1" * 20, "1" * 19 + "2", "3"]),
        (["red", "NA", "None"], pl.String, ["red", None, "None"]),
        (["EU", "NA", ""], pl.String, ["EU", "NA", None]),
        (["1", "2", "many"], pl.String, ["1", "2", "many"]),
        (["", "", ""], pl.String, [None, None, None]),
    ],
)
def test_types_are_inferred(cells, dtype, expected):
    column, _ = attribute(cells)
    assert (column.dtype, column.to_list()) == (dtype, expected)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1", "2", "NA"], {"attribute_types": "x:text"}, ["1", "2", None]),
        (["007", "7.0", ""], {"attribute_types": '{"x": "integer"}'}, [7, 7, None]),
        (["yes", "0", "T"], {"attribute_types": {"x": "boolean"}}, [True, False, True]),
        (["1", "-99", "refused"], {"missing_values": "-99, refused"}, [1, None, None]),
        (["red", "NA", "red"], {"na_is_missing": False}, ["red", "NA", "red"]),
        (["EU", "NA", "EU"], {"na_is_missing": True}, ["EU", None, "EU"]),
    ],
)
def test_options_override_the_inference(cells, options, expected):
    assert attribute(cells, **options)[0].to_list() == expected


def test_r_quotes_a_level_and_not_a_missing_value():
    table = '"id","state"\n"ann","AL"\n"bo",{}\n"cy","CA"\n'
    assert values(read(EDGES, table.format("NA"), directed=False)[0]) == {"state": ["AL", None, "CA"]}
    assert values(read(EDGES, table.format('"NA"'), directed=False)[0]) == {"state": ["AL", "NA", "CA"]}


def test_the_report_points_out_what_deserves_a_look():
    assert noted(attribute(["1", "NA", ""])[1], "'x' has 2 missing values, given as 'NA', ''")
    assert noted(
        attribute(["New York", "newyork", "Oslo"])[1], "case, spaces or the like, such as 'New York', 'newyork'"
    )
    assert noted(attribute(["1", "2", "many"])[1], "'x' is text because of 'many' in row 4")


@pytest.mark.parametrize(
    ("nodes", "options", "words"),
    [
        ("id\nann\nbo\n", {}, "ties.txt, row 3: the node 'cy' is not in people.txt"),
        ("id,x\nann,1\nbo,2\ncy,3\nann,4\n", {}, "people.txt, row 5: the node 'ann' has a different row"),
        ("id,x\nann,1\nbo,2\ncy,3\n,4\n", {"keep_rows": "5"}, "row 5: the node has no id"),
        ("id,x\nann,1\nbo,2,5\ncy,3\n", {}, "row 3: the cell '5' has no column name"),
        ("id,x\nann,1\nbo,2.5\ncy,3\n", {"attribute_types": "x:integer"}, "row 3: '2.5' in 'x' is no integer"),
        ("id,age\nann,1\nbo,2\ncy,3\n", {"attribute_types": "agee:text"}, "Did you mean 'age'"),
    ],
)
def test_a_faulty_node_table_is_refused(nodes, options, words):
    assert words in refusal(EDGES, nodes, directed=False, **options)


def test_covariates_of_pairs_from_columns_or_a_matrix():
    expected = [(0, 1, -1.5), (0, 2, 2.0)]
    network, _ = read(EDGES, pairs="one,other,km\nbo,ann,-1.5\nann,cy,2\nann,bo,-1.5\ncy,cy,9\n", directed=False)
    assert (network.pairs.columns[2], network.pairs.rows()) == ("km", expected)
    network, _ = read(EDGES, pairs=",cy,ann,bo\ncy,0,2,0\nann,2,0,-1.5\nbo,0,-1.5,0\n", directed=False)
    assert (network.pairs.columns[2], network.pairs.rows()) == ("distance", expected)
    assert read(EDGES, pairs="from,to,km\nbo,ann,1\nann,bo,2\n", directed=True)[0].pairs.rows() == [
        (0, 1, 2),
        (1, 0, 1),
    ]


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        ("from,to,km\nbo,ann,1\nann,bo,2\n", "distance.txt, row 3: the pair 'ann' and 'bo' has other values"),
        (",ann,bo,cy\nann,0,1,0\nbo,0,0,2\ncy,0,2,0\n", "the pair 'bo' and 'ann' has other values"),
        ("from,to,km\nbo,zed,1\n", "'zed' is not in the network"),
        ("from,to,km\nbo,ann,NA\n", "row 2: the value of 'km' 'NA' is not a number"),
        ("ann,bo,1.5\nbo,cy,2\n", "need a header"),
        ("0 1 2\n1 0 3\n2 3 0\n", "needs the nodes' ids"),
    ],
)
def test_faulty_pairs_are_refused(pairs, words):
    assert words in refusal(EDGES, pairs=pairs, directed=False)


@pytest.fixture
def add(tmp_path):
    def add(network, nodes=None, pairs=None, name="more.csv"):
        files = saved(tmp_path, name, nodes), saved(tmp_path, "pairs.csv", pairs)
        return add_files(network, *files, TableOptions(), ReadLimits())

    return add


def test_a_node_table_added_later_leaves_the_first_network_as_it_was(add):
    first, _ = read(EDGES, "id,x,y\nann,1,1\nbo,2,2\ncy,3,3\n", directed=False)
    second, report = add(first, "id,y,z\ndi,7,d\ncy,6,c\nbo,5,b\nann,4,a\n")
    assert values(second) == {"x": [1, 2, 3, None], "y": [4, 5, 6, 7], "z": list("abcd")}
    assert (ties(second), values(first)["y"]) == (ties(first), [1, 2, 3])
    assert noted(report, "replaced the earlier 'y'")
    assert values(add(first, "id,z\ncy,1\n")[0])["z"] == [None, None, 1]
    with pytest.raises(InputError, match="row 2: the node 'Ann' is not in the network, whose node 'ann' has no row"):
        add(first, "id,z\nAnn,1\nbo,2\ncy,3\n")


def test_pairs_added_later_join_the_earlier_ones(add):
    network, _ = read(EDGES, pairs="from,to,km\nann,bo,1\n", directed=False)
    assert add(network, pairs="from,to,kin\ncy,ann,2\n")[0].pairs.rows() == [(0, 1, 1, 0), (0, 2, 0, 2)]


@pytest.mark.parametrize(
    ("nodes", "clu", "modules"),
    [
        ("3 1 2", "# node_id module flow\n1 2 0.5\n3 2 0.5\n", [2, 2, 3]),
        ("3 1 2", "# node_id module flow\n1 1 0.5\n2 1 0.5\n3 2 0\n", [1, 1, 2]),
        ("c a b", "# node_id module flow\n2 1 0.3\n1 1 0.3\n3 2 0.4\n", [1, 1, 2]),
        ("c a b", "*Vertices 3\r\n2\r\n2\r\n1\r\n", [2, 2, 1]),
    ],
)
def test_a_clu_file_names_nodes_by_id_or_by_position(add, nodes, clu, modules):
    network, _ = read("from,to\n{},{}".format(*nodes.split()), "\n".join(["id", *nodes.split()]), directed=False)
    assert values(add(network, clu, name="run.clu")[0]) == {"module": modules}


def test_a_few_corrected_rows_leave_the_other_values(add):
    first, _ = read(EDGES, "id,age,size,zip\nann,1,1,007\nbo,2,2,x\ncy,3,3,y\n", directed=False)
    second, report = add(first, "id,age,size,zip\nbo,5,2.5,12\n")
    assert values(second) == {"age": [1, 5, 3], "size": [1, 2.5, 3], "zip": ["007", "12", "y"]}
    assert (second.attributes["age"].dtype, report.attributes_read) == (pl.Int64, ["age", "size", "zip"])
