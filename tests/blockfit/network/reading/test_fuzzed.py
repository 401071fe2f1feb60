"""Damaged files are read or refused, and never crash a reader."""

import io
import random
import re

import numpy as np
import pytest
import scipy.sparse

from blockfit import InputError
from tests.blockfit.network.reading.helpers import XLS, ods, read, ties, workbook, zipped

EDGES = "from,to\na,b\nb,c\n"
SAMPLES = {
    "edge list": 'Title\n\nfrom;to;weight;date\na;b;1,5;31/01/2024\nb;"c d";2;1/2/2024 10:00\nTotal;;3,5;\n',
    "no header": "# made\n1 2 3\n2  3 1\n3 1 2\n4 1 1\n",
    "matrix": ",a,b,c\na,0,1,0\nb,0,0,2\nc,1,0,NA\n",
    "nominations": "ego,wave,alter1,alter2\na,1,b,c\nb,2,a,NA\n",
    "nodes": "id,age,new,team\na,1.5,TRUE,x\nb,NA,FALSE,NA\nc,3,,y\n",
    "pairs": "from,to,km\na,b,-1\nb,c,2\n",
    "clu": "# run\n# node_id module flow\n1 1 0.5\n2 2 0.5\n",
    "pajek": '*Vertices 3\n1 "a" 0.1 0.2\n2 b\n*Arcs :1 "x"\n1 2 2\n*Edgeslist\n2 3 1\n*Matrix\n0 1 0\n0 0 1\n1 0 0\n'
    "*Vector v\n*Vertices 3\n1\n2\n3\n",
    "ucinet matrix": "dl n=2 nm=1 format=fullmatrix diagonal present labels embedded\ndata:\na b\na 0 1\nb 2 0\n",
    "ucinet list": "dl n=3 format=edgelist1\nlabels:\na,b,c\nlabels embedded\ndata:\na b 2\nc a\n!\n",
    "graphml": '<graphml><key id="k" for="node" attr.name="x" attr.type="int"><default>1</default></key>'
    '<graph edgedefault="directed"><node id="a"><data key="k">2</data></node><node id="b"/>'
    '<edge source="a" target="b" directed="false"><data key="weight">2</data></edge></graph></graphml>',
    "gexf": '<gexf><graph><attributes class="node"><attribute id="0" title="x" type="integer"/></attributes><nodes>'
    '<node id="a" label="A"><attvalues><attvalue for="0" value="2"/></attvalues></node><node id="b"/></nodes>'
    '<edges><edge source="a" target="b" type="directed" weight="2"/></edges></graph></gexf>',
    "gml": 'graph [ directed 1 node [ id 1 label "a" x 1.5 ] node [ id 2 ] edge [ source 1 target 2 value 2 ] ]',
    "json": '{"nodes": [{"id": "a", "x": 1}, {"id": 2}], "links": [{"source": "a", "target": 2, "weight": 1}]}',
    "json table": '[{"from": "a", "to": 2, "weight": 1, "time": 3, "wave": 1}, {"from": 1, "to": "b", "weight": 2, '
    '"time": 4, "wave": 2}]',
}
PIECES = [
    *' \n\t,;"#*-.:[]{}<>!é',
    "",
    "0",
    "-1",
    "9" * 20,
    "1e999",
    "NA",
    "null",
    "true",
    "[]",
    '""',
    "&#0;",
    "^a$",
    "*",
]


def damaged(text, generator):
    words = re.findall(r"\w+|\W", text)
    for _ in range(generator.randint(1, 4)):
        start = generator.randrange(len(words) + 1)
        end = start + generator.choice([0, 1, 1, 1, 2, 8, 99])
        words[start:end] = [generator.choice(generator.choice([PIECES, words or PIECES]))]
    return "".join(words)


@pytest.mark.parametrize("n_files", [30, pytest.param(2000, marks=pytest.mark.validation)])
@pytest.mark.parametrize("kind", SAMPLES)
def test_a_damaged_file_gives_a_sound_network_or_a_refusal(kind, n_files):
    generator = random.Random(n_files)
    for text in [SAMPLES[kind], *(damaged(SAMPLES[kind], generator) for _ in range(n_files))]:
        role = {"nodes": "nodes", "clu": "nodes", "pairs": "pairs"}.get(kind, "edges")
        try:
            network, _ = read(**{"edges": EDGES, role: text}, directed=True)
        except InputError:
            assert text != SAMPLES[kind]
            continue
        except Exception as error:
            error.add_note(repr(text))
            raise
        ends = np.concatenate([network.sources, network.targets])
        assert network.ids.drop_nulls().n_unique() == network.n_nodes, text
        assert ((ends >= 0) & (ends < network.n_nodes)).all(), text
        assert all(len(column) == network.n_nodes for column in network.attributes.values()), text


def test_a_graphml_key_named_like_a_pattern_is_refused():
    with pytest.raises(InputError, match="cannot be named"):
        read(SAMPLES["graphml"].replace('"weight"', '"^a$"'))


def npz():
    scipy.sparse.save_npz(data := io.BytesIO(), scipy.sparse.csr_array([[0, 2, 0], [0, 0, 1], [0, 0, 0]]))
    return data.getvalue()


ROWS = [["from", "to"], ["a", "b"], ["b", "c"]]
ARCHIVES = {
    "xlsx": lambda: workbook(Sheet1=ROWS),
    "ods": lambda: ods(Sheet1=ROWS),
    "npz": npz,
    "zip": lambda: zipped({"wave1.csv": EDGES, "wave2.csv": EDGES}),
}


@pytest.mark.parametrize("n_files", [20, pytest.param(1000, marks=pytest.mark.validation)])
@pytest.mark.parametrize("kind", ARCHIVES)
def test_a_corrupt_or_truncated_archive_gives_the_same_network_or_says_that_it_is_unreadable(kind, n_files):
    generator, whole = random.Random(n_files), ARCHIVES[kind]()
    expected = ties(read(whole, directed=True)[0])
    for _ in range(n_files):
        at = generator.randrange(4, len(whole))
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]):
            try:
                outcome = ties(read(data, directed=True)[0])
            except InputError as error:
                outcome = str(error)
            assert outcome == expected or re.search("cannot be read as|unusual compression|past the limit", outcome), at


def test_a_truncated_xls_file_is_refused():
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read(XLS.read_bytes()[:2000], directed=True)
