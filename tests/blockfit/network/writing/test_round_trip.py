import tempfile
import unicodedata
import zipfile
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import igraph
import networkx as nx
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from blockfit import InputError, Network, read_network, write_network
from blockfit.example import example_network
from tests.blockfit.network.reading.helpers import ties, values

NAMES = {"csv": "a.csv.zip", "parquet": "a.parquet.zip", "pajek": "a.pajek.zip", "graphml": "a.graphml"}
AWKWARD = [
    "007",
    "7",
    "NA",
    "=1+1",
    "'=1",
    "-1",
    "@a",
    "# b",
    'a"b',
    "a,b",
    "a\nb",
    "&#34;",
    "<a>",
    "\\",
    "*Arcs",
    "^a$",
]
AWKWARD += ["id", "source", "target", "Total", "true", "1,5", "*", "a\rb", "{}", "#N/A"]
TEXT = st.sampled_from(AWKWARD) | st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=4).map(
    lambda text: unicodedata.normalize("NFC", text)
)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
KINDS = {pl.String: TEXT, pl.Int64: st.integers(-(2**63), 2**63 - 1), pl.Float64: NUMBERS, pl.Boolean: st.booleans()}
MEASURES = {
    "weight": [st.floats(1e-300, 1e300).filter(lambda weight: weight != 1)],
    "wave": [st.integers(0, 3), st.sampled_from(["spring", "=fall"])],
    "time": [st.integers(0, 2**62), NUMBERS, st.datetimes(datetime(1000, 1, 1))],
}


@st.composite
def networks(draw, measures):
    def column(values, length):
        return draw(st.lists(values, min_size=length, max_size=length))

    ids, directed = draw(st.lists(TEXT, min_size=1, max_size=6, unique=True)), draw(st.booleans())
    ends = draw(st.lists(st.tuples(*[st.integers(0, len(ids) - 1)] * 2), max_size=8))
    ends = ends if directed else [tuple(sorted(tie)) for tie in ends]
    records = pl.DataFrame(ends, {"source": pl.Int32, "target": pl.Int32}, orient="row")
    simple = Network.from_ties(len(ids), records["source"], records["target"], directed=directed)
    for name in measures if ends else []:
        if draw(st.booleans()):
            records = records.with_columns(pl.Series(name, column(draw(st.sampled_from(MEASURES[name])), len(ends))))
    types = draw(
        st.dictionaries(
            TEXT.filter(lambda name: name[0] not in "*^" and name not in ("type", "bipartite")),
            st.sampled_from(list(KINDS)),
            max_size=3,
        )
    )
    attributes = {
        name: pl.Series(name, column(st.none() | KINDS[kind], len(ids)), kind) for name, kind in types.items()
    }
    pairs = pl.DataFrame({"source": simple.sources, "target": simple.targets})
    pairs = (
        pairs.with_columns(km=pl.Series(column(NUMBERS, len(pairs)))) if len(pairs) and draw(st.booleans()) else None
    )
    return replace(simple, ids=pl.Series("id", ids), attributes=attributes, records=records, pairs=pairs)


def content(network):
    types = [column.dtype for column in network.attributes.values()]
    pairs = network.pairs is not None and network.pairs.to_dicts()
    return network.ids.to_list(), network.directed, ties(network), values(network), types, pairs


@pytest.mark.parametrize("format", NAMES)
@settings(max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_a_network_reads_back_equal(format, data):
    network = data.draw(networks(["weight"] if format == "pajek" else list(MEASURES)))
    with tempfile.TemporaryDirectory() as folder:
        write_network(network, path := Path(folder, NAMES[format]))
        assert content(read_network(path)) == content(network)


@pytest.mark.parametrize("format", NAMES)
def test_blocks_go_with_the_network_and_replace_nothing(tmp_path, format):
    network = Network.from_ties(3, [0], [1], directed=False, block=[7, 7, 7])
    write_network(network, tmp_path / NAMES[format], blocks=[2, 1, 2])
    assert values(read_network(tmp_path / NAMES[format])) == {"block": [7, 7, 7], "block_2": [2, 1, 2]}


def test_other_programs_read_the_files(tmp_path):
    network = example_network(directed=True)
    for name in NAMES.values():
        write_network(network, tmp_path / name, blocks=network.attribute("gender"))
    for name in ("a.pajek.zip", "a.csv.zip"):
        zipfile.ZipFile(tmp_path / name).extractall(tmp_path)
    expected = list(zip(network.sources.tolist(), network.targets.tolist(), strict=True))
    assert igraph.Graph.Read_Pajek(str(tmp_path / "network.net")).get_edgelist() == expected
    graph = nx.read_graphml(tmp_path / "a.graphml")
    assert (sorted(graph.edges), [age for _, age in graph.nodes("age")]) == (ties(network), values(network)["age"])
    assert ties(read_network(tmp_path / "edges.csv", tmp_path / "nodes.csv", directed=True)) == ties(network)
    modules = values(read_network(tmp_path / "network.net", tmp_path / "blocks.clu"))["module"]
    assert modules == [1 + (gender == "M") for gender in values(network)["gender"]]


def test_what_a_format_cannot_hold_is_refused_and_an_earlier_file_is_kept(tmp_path):
    network = read_network(pl.DataFrame({"from": ["a\x01b"], "to": ["c"], "wave": [1]}), directed=True)
    for name, words in [
        ("a.pajek.zip", "waves or times"),
        ("a.graphml", "control character"),
        ("a.csv", "end in .zip"),
    ]:
        (tmp_path / name).write_text("earlier")
        with pytest.raises(InputError, match=words):
            write_network(network, tmp_path / name)
        assert (tmp_path / name).read_text() == "earlier"
