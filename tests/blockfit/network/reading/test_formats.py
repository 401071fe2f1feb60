import datetime
import io
import json
import struct
import subprocess
import sys

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter

from blockfit import InputError, read_network, write_network
from tests.blockfit.network.reading.helpers import (
    R_FILES,
    XLS,
    noted,
    ods,
    read,
    refusal,
    ties,
    values,
    workbook,
    zipped,
)

EDGES = [["source", "target", "weight"], ["a", "b", 2.5], ["b", "c", 1]]
NODES = [["id", "age", "team"], ["a", 11, "x"], ["b", 12, "y"], ["c", 13, None], ["d", 14, "x"]]
TIES = [("a", "b", 2.5), ("b", "c", 1)]
VALUES = {"age": [11, 12, 13, 14], "team": ["x", "y", None, "x"]}
GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}</graphml>'


def frame(rows):
    return pl.DataFrame(rows[1:], rows[0], orient="row")


def written(write):
    write(data := io.BytesIO())
    return data.getvalue()


def networkx_graph():
    graph = nx.DiGraph()
    graph.add_nodes_from((name, {"age": age} | ({"team": team} if team else {})) for name, age, team in NODES[1:])
    graph.add_weighted_edges_from(EDGES[1:])
    return graph


def igraph_graph():
    return igraph.Graph(4, [(0, 1), (1, 2)], True, {}, {"name": list("abcd"), **VALUES}, {"weight": [2.5, 1]})


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: workbook(Sheet1=[["Survey"], [], *([None, *row] for row in rows)]),
        lambda rows: written(frame(rows).write_parquet),
        lambda rows: frame(rows).write_json(),
        lambda rows: frame(rows).write_ndjson(),
        json.dumps,
        lambda rows: json.dumps(frame(rows).to_dict(as_series=False)),
        lambda rows: pd.DataFrame(rows[1:], columns=rows[0]).to_json(),
        lambda rows: pd.DataFrame(rows[1:], columns=rows[0]).to_json(orient="split"),
        frame,
        lambda rows: frame(rows).lazy().with_columns(pl.selectors.string().cast(pl.Categorical)),
        lambda rows: pd.DataFrame(rows[1:], columns=rows[0]),
        lambda rows: pd.DataFrame(rows[1:], columns=rows[0]).convert_dtypes().set_index(rows[0][0]),
    ],
)
def test_tables_in_every_format(save):
    network, _ = read(save(EDGES), save(NODES), directed=True)
    assert (ties(network), values(network)) == (TIES, VALUES)


@pytest.mark.parametrize(
    "make",
    [
        lambda: workbook(Notes=[["From the survey", "of 2024"]], Nodes=NODES, Edges=EDGES),
        lambda: workbook(Sheet1=NODES, Sheet2=EDGES, Sheet3=[]),
        lambda: workbook(Friends=EDGES, Pupils=[["pupil", "age", "team"], *NODES[1:]]),
        lambda: zipped({"a.csv": frame(NODES).write_csv(), "b.csv": frame(EDGES).write_csv()}),
        networkx_graph,
        igraph_graph,
        lambda: "\n".join(nx.generate_gml(networkx_graph())),
        lambda: written(lambda file: nx.write_graphml(networkx_graph(), file)),
        lambda: written(lambda file: nx.write_gexf(networkx_graph(), file)),
        lambda: ods(Nodes=NODES, Edges=EDGES),
        lambda: XLS,
        lambda: json.dumps(nx.node_link_data(networkx_graph())),
        lambda: json.dumps(
            {
                "elements": {
                    "nodes": [{"data": node} for node in frame(NODES).to_dicts()],
                    "edges": [{"data": tie} for tie in frame(EDGES).to_dicts()],
                }
            }
        ),
    ],
)
def test_ties_and_nodes_in_one_source(make):
    network, _ = read(make(), directed=True)
    assert (ties(network), values(network)) == (TIES, VALUES)


@pytest.mark.parametrize("format", ["graphml", "gml"])
def test_files_that_igraph_writes(tmp_path, format):
    graph = igraph_graph()
    graph.vs[2]["team"] = ""
    graph.write(str(tmp_path / "graph"), format)
    network, _ = read(tmp_path / "graph")
    assert (ties(network), values(network)) == (TIES, VALUES)


def test_a_workbooks_numbers_are_ids_and_its_dates_are_times():
    day = datetime.datetime(2024, 2, 1)
    network, _ = read(workbook(Sheet1=[["from", "to", "date"], [7, "007", day], ["7", 1e14, day]]), directed=True)
    assert ties(network) == [("7", "007", day), ("7", "100000000000000", day)]
    assert "rounded number" in refusal(workbook(Sheet1=[["from", "to"], [2**53, 2**53 + 2]]), directed=True)
    assert "sheet Sheet1, row 4" in refusal(workbook(Sheet1=[[], ["from", "to"], [1, 2], [3]]), directed=True)


def test_an_error_in_a_workbooks_matrix_is_no_zero():
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([[None, *"abc"], ["a", 0, 1, 0], ["b", 0, 0, 1], ["c", 1, 0, 0]]):
            sheet.write_row(index, 0, row)
        sheet.write_formula(1, 3, "=NA()", value="#N/A")
    assert "row 2: the matrix's cell '#N/A' is not a number" in refusal(data.getvalue())


def test_sheets_are_waves_only_if_their_names_say_so():
    assert read(workbook(wave1=EDGES, wave2=EDGES), directed=True)[0].records["wave"].to_list() == [1, 1, 2, 2]
    book = workbook(Sheet1=EDGES, Sheet2=EDGES[:2], Nodes=NODES)
    assert "set `select` to Sheet2" in refusal(book, directed=True)
    network, _ = read(book, directed=True, select="Sheet2")
    assert (network.n_nodes, network.n_edges) == (4, 1)


def test_typed_ids_stay_exact():
    big = 2**53 + 1
    assert ties(read(json.dumps([{"from": big, "to": big - 1}]), directed=True)[0]) == [(str(big), str(big - 1))]
    assert ties(read(pl.DataFrame({"from": [1.0], "to": [2]}), directed=True)[0]) == [("1", "2")]
    assert "rounded" in refusal(pl.DataFrame({"from": [float(big)], "to": [2]}), directed=True)


def test_d3s_links_count_their_nodes():
    graph = {"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 1, "target": 0, "value": 3}]}
    assert ties(read(json.dumps(graph), directed=True)[0]) == [("b", "a", 3)]


def test_graphml_with_mixed_directions_defaults_and_long_integers():
    network, _ = read(
        GRAPHML.format(
            '<key id="k" for="node" attr.name="code" attr.type="long"><default>1</default></key>'
            '<key id="b" for="node" attr.name="new" attr.type="boolean"/><graph edgedefault="undirected">'
            '<edge source="a" target="b" directed="true"/><edge source="b" target="c"/><node id="b"/><node id="c"/>'
            f'<node id="a"><data key="k">{2**53 + 1}</data><data key="b">False</data></node></graph>'
        )
    )
    assert ties(network) == [("a", "b"), ("b", "c"), ("c", "b")]
    assert values(network) == {"code": [1, 1, 2**53 + 1], "new": [None, None, False]}


def test_no_xml_entity_is_resolved(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    for value in ('"text"', f'SYSTEM "{(tmp_path / "private.txt").as_uri()}"'):
        text = f"<!DOCTYPE graphml [<!ENTITY e {value}>]>" + GRAPHML.format("<graph><desc>&e;</desc></graph>")
        assert "entities are never resolved" in refusal(text)


def test_pajek_with_arcs_edges_drawing_and_partitions():
    network, _ = read(
        '% made by hand\n*Network school\n*Vertices 4\n 1 "Ann Lee" 0.1 0.2 0.5 ic Light Green bc Black\n'
        ' 2 b ellipse x_fact 2\n 3 "Zo&#235;"\n*Arcs\n1 2 2.5 c Blue\n2 1 c Red\n*Edges\n2 3\n*Arcslist\n4 1 2\n'
        "*Partition class\n*Vertices 4\n1\n1\n2\n2\n"
    )
    arcs = [("4", "Ann Lee", 1), ("4", "b", 1), ("Ann Lee", "b", 2.5), ("Zoë", "b", 1), ("b", "Ann Lee", 1)]
    assert (ties(network), values(network)) == ([*arcs, ("b", "Zoë", 1)], {"class": [1, 1, 2, 2]})


def test_pajeks_other_forms():
    assert not read("*Vertices 2\n*Arcs\n*Edges\n1 2\n")[0].directed
    assert ties(read("*vertices 2\n*matrix\n0 3\n1 0\n")[0]) == [("1", "2", 3), ("2", "1", 1)]
    assert ties(read('*Vertices 2\n*Arcs :1 "likes"\n1 2\n*Arcs :2 "hates"\n2 1\n', select="hates")[0]) == [("2", "1")]
    network, report = read("*Vertices 2\n1 ann\n2 ann\n*Edges\n1 2\n")
    assert (ties(network), values(network)) == ([("1", "2")], {"label": ["ann", "ann"]})
    assert noted(report, "does not tell all nodes apart")


@pytest.mark.parametrize(
    "text",
    [
        "dl n=3 format=fullmatrix\nlabels:\na,b,c\ndata:\n0 2 0\n2 0 1\n0 1 0\n",
        'DL\nN=3\nFORMAT = FULLMATRIX DIAGONAL ABSENT\nROW LABELS:\n"a"\nb\nc\nCOLUMN LABELS:\na b c\n'
        "DATA:\n2 0 2\n1 0 1",
        "dl n=3 labels embedded\ndata:\na b c\na 0 2 0\nb 2 0 1\nc 0 1 0\n",
        "dl n=3 format=lowerhalf labels: a b c data:\n0\n2 0\n0 1 0\n",
        "dl n=3 format=upperhalf diagonal=absent labels: a b c data:\n2 0\n1\n",
        "dl n=3 format=edgelist1\nlabels embedded:\ndata:\na b 2\nb a 2\nb c\nc b\n",
        "dl n=3 nm=2\nlabels:\na b c\nmatrix labels:\nfoe,pal\ndata:\n0 1 1 1 0 1 1 1 0\n0 2 0 2 0 1 0 1 0\n",
        "dl n=3 nm=2 format=el1 labels: a b c matrix labels: foe pal data:\n1 3\n!\n1 2 2\n2 1 2\n2 3\n3 2\n",
    ],
)
def test_ucinets_forms(text):
    network, _ = read(text, select="pal")
    assert (ties(network), network.directed) == ([("a", "b", 2), ("b", "c", 1)], False)


def test_ucinets_lists_of_alters():
    network, _ = read("dl n=4 format=nodelist1 data:\n1 2 3\n3 1\n")
    assert (ties(network), network.n_nodes) == ([("1", "2"), ("1", "3"), ("3", "1")], 4)


def test_matrices_of_numbers():
    dense = np.array([[0, 2, 0], [0, 0, 0], [1, 0, 0]])
    sparse = scipy.sparse.csr_array(dense)
    for source in (
        dense,
        sparse,
        sparse.todia(),
        written(lambda file: scipy.sparse.save_npz(file, sparse)),
        pd.DataFrame(dense),
    ):
        assert ties(read(source)[0]) == [("0", "1", 2), ("2", "0", 1)]
    for matrix in (dense + dense.T, sparse + sparse.T):
        network, _ = read(written(lambda file, matrix=matrix: scipy.io.mmwrite(file, matrix)))
        assert (ties(network), network.directed) == ([("1", "2", 2), ("1", "3", 1)], False)
    assert ties(read(pd.DataFrame(dense, list("abc"), list("abc")))[0]) == [("a", "b", 2), ("c", "a", 1)]
    assert ties(read(np.array([[5, 6], [6, 7], [7, 5]]), directed=True)[0])[0] == ("5", "6")


@pytest.mark.parametrize("name", ["pupils.rds", "pupils_ascii.rds"])
def test_a_statnet_network_with_its_attributes(name):
    network, report = read(R_FILES / name)
    assert network.ids.to_list() == ["ann", "Zoë", "007", "NA", "李"]
    assert ties(network) == [("007", "ann", 3), ("NA", "NA", 5), ("NA", "ann", 4), ("ann", "Zoë", 1)]
    assert values(network) == {
        "age": [11, 12, None, 14, 15],
        "height": [1.5, None, 2, 3, 4],
        "team": ["a", None, "b", "NA", "a"],
        "new": [True, False, None, True, True],
    }
    assert noted(report, "left out 'hobbies'")


def test_other_r_objects():
    assert ties(read(R_FILES / "workspace.RData", select="star")[0]) == [("1", "2"), ("1", "3"), ("1", "4")]
    assert read(R_FILES / "waves.rds")[0].records["wave"].to_list() == [1, 1, 1, 2, 2, 2]
    assert ties(read(R_FILES / "matrix.rds")[0]) == [tie[:2] for tie in ties(read(R_FILES / "pupils.rds")[0])]
    network, _ = read(R_FILES / "frames.rda", directed=True)
    assert (ties(network)[0], values(network)) == (("a", "b", datetime.datetime(2024, 2, 1)), {"rank": [1, 2, 3, 4]})


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (R_FILES / "workspace.RData", "several networks: 'path', 'star'"),
        (R_FILES / "absent.rds", "absent.rds: cannot be opened"),
        ("*Vertices 2\n*Edges\n1 2\n\n1 3\n", "row 5: '3' is no node's number"),
        ("*Vertices 2\n*Arcs\n1 2 -1\n", "row 3: the weight '-1' is negative"),
        ("*Vertices 2\n*Arcs\n1 2 1 [3-5]\n", "row 3: time intervals"),
        ('*Vertices 2\n*Arcs :1 "likes"\n1 2\n*Arcs :2 "hates"\n2 1\n', "several relations"),
        ("dl n=2 data:\n0 1\n1\n", "3 cells, and the header means 4"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n1 9\n", "Line 4"),
        (GRAPHML.format('<graph><node id="a"/><edge source="a" target="z"/></graph>'), "'z' is not in"),
        (GRAPHML.format("<graph><hyperedge/></graph>"), "hyperedges"),
        (GRAPHML.format("<graph>"), "line 1"),
        ('<?xml version="1.0"?><html/>', "not GraphML"),
        ('<gexf><graph><nodes><node id="a" start="1"/></nodes></graph></gexf>', "time intervals"),
        ("graph [\nnode [ id 1 ]\nedge [ source 1 target 2 ] ]", "edge 1: no node has the id '2'"),
        ('{"a": ["b"], "b": ["a"]}', "no table and no graph"),
        ("graph [ node [ id 1 graph [ node [ id 2 ] ] ] ]", "nested graphs"),
        ('{"nodes": [}', "line 1"),
        (nx.Graph([(1, "1")]), "the same as text"),
        (written(lambda file: np.savez(file, format=np.array([{}], object))), "cannot be read as a SciPy"),
        (
            written(
                lambda file: np.savez(file, format="csr", shape=[2, 2], data=[1], indices=[0], indptr=[0, 9**9, 1])
            ),
            "cannot be read as a SciPy",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_refusals(source, words):
    assert words in refusal(source, directed=True)


def test_the_library_reads_paths_and_names_a_wrong_option(tmp_path):
    frame(EDGES).write_csv(path := tmp_path / "edges.csv")
    assert values(read_network(str(path), frame(NODES), directed=False)) == VALUES
    with pytest.raises(InputError, match="`layuot`"):
        read_network(path, layuot="matrix")
    with pytest.raises(InputError, match="Cannot read a dict"):
        read_network({})


def test_no_formats_library_is_imported_until_it_is_needed():
    heavy = {"bs4", "igraph", "networkx", "pandas", "python_calamine", "rdata", "scipy.io", "xlsxwriter"}
    code = f"import blockfit, sys; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_gml_as_gephi_writes_it_with_long_integers():
    nodes = "".join(
        f"  node\n  [\n    id {name}\n    code {2**53 + at}\n  ]\n" for at, name in enumerate(["a", "Bo Li"])
    )
    edges = "  edge [\n source a\n target Bo Li\n directed 0\n graphics [ width 2 ] ]\n"
    edges += "  edge [\n source a\n target a\n ]\n"
    network, _ = read(f'graph\n[\n  Creator "Gephi"\n  directed 1\n{nodes}{edges}]')
    assert (ties(network), values(network)) == (
        [("Bo Li", "a"), ("a", "Bo Li"), ("a", "a")],
        {"code": [2**53, 2**53 + 1]},
    )
    text = f'graph [ node [ id {2**60} label "R&amp;D [x]" ] node [ id {2**60 + 1} label "b" ] edge [ source {2**60} '
    assert ties(read(text + f"target {2**60 + 1} ] ]")[0]) == [("R&D [x]", "b")]


@pytest.mark.parametrize("name", ["a.csv.zip", "a.parquet.zip", "a.pajek.zip", "a.graphml"])
def test_declared_nodes_that_differ_by_a_space_stay_two(tmp_path, name):
    graph = '<graph edgedefault="directed"><node id="a"/><node id=" a"/><edge source=" a" target="a"/></graph>'
    write_network(read(GRAPHML.format(graph))[0], tmp_path / name)
    assert ties(read(tmp_path / name)[0]) == [(" a", "a")]


def test_graphml_with_a_blank_twin_key_and_a_declared_encoding():
    keys = "".join(f'<key id="{kind}" for="node" attr.name="рост" attr.type="{kind}"/>' for kind in ("int", "string"))
    nodes = '<node id="Юля"><data key="int">3</data></node><node id="b"><data key="string"/></node>'
    text = '<?xml version="1.0" encoding="KOI8-R"?>' + GRAPHML.format(f"{keys}<graph>{nodes}</graph>")
    network, _ = read(text.encode("koi8-r"), directed=True)
    assert (network.ids.to_list(), values(network)) == (["Юля", "b"], {"рост": [3, None]})


def test_gexfs_types_of_numbers():
    kinds = {"byte": 1, "short": 2, "biginteger": 2**60, "bigdecimal": 0.5}
    declared = "".join(f'<attribute id="{kind}" title="{kind}" type="{kind}"/>' for kind in kinds)
    given = "".join(f'<attvalue for="{kind}" value="{value}"/>' for kind, value in kinds.items())
    node = f'<nodes><node id="a"><attvalues>{given}</attvalues></node></nodes>'
    network, _ = read(
        f'<gexf version="1.3"><graph><attributes class="node">{declared}</attributes>{node}</graph></gexf>'
    )
    assert values(network) == {kind: [value] for kind, value in kinds.items()}


def test_konects_first_line_gives_the_direction():
    assert [read(f"% {word} positive\n% 2 3 3\n1 2 1\n2 3 4\n")[0].directed for word in ("sym", "asym")] == [
        False,
        True,
    ]


@pytest.mark.parametrize(("side", "data"), [("row", "a 0 1\nb 0 0"), ("column", "a b\n0 1\n0 0")])
def test_ucinets_labels_on_one_side(side, data):
    assert ties(read(f"dl n=2 {side} labels embedded\ndata:\n{data}\n", directed=True)[0]) == [("a", "b")]


def rds_frame(encoding, names, amounts):
    """A data frame as R on Windows saves it: text in the native encoding, and data.table's integer64."""

    def text(*items):
        chars = (struct.pack(">ii", 9, len(raw := item.encode(encoding))) + raw for item in items)
        return struct.pack(">ii", 16, len(items)) + b"".join(chars)

    def attributes(**named):
        pairs = (struct.pack(">ii", 1026, 1) + text(name)[8:] + value for name, value in named.items())
        return b"".join(pairs) + struct.pack(">i", 254)

    longs = struct.pack(f">ii{len(amounts)}q", 782, len(amounts), *amounts) + attributes(**{"class": text("integer64")})
    header = b"X\n" + struct.pack(">iiii", 3, 0x30603, 0x30500, len(encoding)) + encoding.encode()
    frame = attributes(**{"names": text("id", "amount"), "class": text("data.frame")})
    return header + struct.pack(">ii", 787, 2) + text(*names) + longs + frame


@pytest.mark.parametrize(("encoding", "name"), [("CP1252", "Šárka"), ("CP1251", "Юля")])
def test_rs_native_text_and_long_integers(encoding, name):
    nodes = rds_frame(encoding, [name, "b", "c"], [2**60 + 1, -7, -(2**63)])
    assert values(read(f"from,to\n{name},b\n", nodes, directed=True)[0]) == {"amount": [2**60 + 1, -7, None]}


def test_durations_are_seconds():
    nodes = pl.DataFrame({"id": ["a", "b"], "stay": [datetime.timedelta(days=1), datetime.timedelta(seconds=1.5)]})
    assert values(read("from,to\na,b\n", written(nodes.write_parquet), directed=True)[0]) == {"stay": [86_400, 1.5]}
