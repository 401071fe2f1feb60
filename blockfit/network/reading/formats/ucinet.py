"""UCINET's DL files. igraph reads a matrix that is cut short as if it were whole, and fails on several forms."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from blockfit.errors import InputError
from blockfit.network.reading.files import File
from blockfit.network.reading.formats.words import exploded, lines_of, node_indices, word_at
from blockfit.network.reading.matrices import Matrix, graph_of, numbered, of_both_modes
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import GraphFile, Table, selected, shown, tidied
from blockfit.network.reading.values import required_numbers

WORD = r'"[^"]*"|[^\s,]+'
LABELS = r"(?i)\b(?:(row|col|column|matrix|level)\s+)?labels\s*:"
EMBEDDED = r"(?i)\b(?:(row|col)(?:umn)?\s+)?labels\s*(?:=\s*)?embedded\s*:?"
FORMS = {"fm": "fullmatrix", "uh": "upperhalf", "lh": "lowerhalf", "el1": "edgelist1", "nl1": "nodelist1"}
FORMS |= {"el2": "edgelist2", "nl2": "nodelist2"}


@dataclass(frozen=True)
class Header:
    n_nodes: int
    form: str
    embedded: set[str]
    """Which labels stand among the data: `row`, `col`, both or neither."""
    has_diagonal: bool
    labels: list[str]
    matrices: list[str]
    n_first: int
    """The rows, if the columns are a second mode. Their nodes and labels then follow those of the rows."""


def read_ucinet(file: File, reading: Reading) -> GraphFile:
    start = re.search(rb"(?i)\bdata\s*:", file.data)
    if start is None:
        raise InputError(f"{file.name}: the DL file has no `data:` line. Add it above the ties.")
    header = _header(file.name, file.data[: start.start()].decode(), reading)
    words = lines_of(file.data[start.end() :]).str.extract_all(WORD).list.eval(pl.element().str.strip_chars('"'))
    rows = Table.of(file.name, words.to_frame("words"), file.data.count(b"\n", 0, start.end()) + 1)
    rows = rows.filter(words.list.len() > 0)
    which = selected(file.name, {name: index for index, name in enumerate(header.matrices)}, "matrices", reading)
    reading.note(file.name, f"read as UCINET DL, in the form {header.form}.")
    read = _from_list if "list" in header.form else _from_two_modes if header.n_first else _from_cells
    return graph_of(read(rows, header, which, reading), reading)


def _header(origin: str, text: str, reading: Reading) -> Header:
    settings, *rest = re.split(LABELS, re.sub(EMBEDDED, " ", text))
    lists = {
        (kind or "row").lower()[:3]: [word.strip('"') for word in re.findall(WORD, listed)]
        for kind, listed in zip(rest[::2], rest[1::2], strict=True)
    }
    said = dict(re.findall(r"\b(n|nr|nc|nm|format|diagonal)\b[\s=,]*(\w+)", settings.lower()))
    sizes = [said.get("nr", said.get("n", "")), said.get("nc", said.get("n", "")), said.get("nm", "1")]
    if not all(re.fullmatch(r"[0-9]{1,18}", size) for size in sizes) or not 0 < int(sizes[2]) <= 1000:
        raise InputError(f"{origin}, row 1: the numbers of nodes and matrices are unclear. Start as in `dl n=20 nm=1`.")
    n_nodes, n_columns, n_matrices = map(int, sizes)
    reading.check_size(origin, nodes=n_nodes)
    form = said.get("format", "fm")
    if (form := FORMS.get(form, form)) not in FORMS.values():
        raise InputError(f"{origin}: the DL form {shown(form)} is not read. Save it as fullmatrix or edgelist1.")
    labels = lists.get("row", lists.get("col", []))
    is_two_mode = n_nodes != n_columns or form.endswith("2") or lists.get("col", labels) != labels
    if n_first := n_nodes * bool(is_two_mode or reading.options.two_mode):
        n_nodes, labels = n_nodes + n_columns, of_both_modes(lists.get("row", []), lists.get("col", []))
        reading.check_size(origin, nodes=n_nodes)
    matrices = lists.get("mat", lists.get("lev", [str(number + 1) for number in range(n_matrices)]))
    if len(labels) not in (0, n_nodes) or len(set(matrices)) != n_matrices:
        raise InputError(f"{origin}: there are too few or too many labels. Put quotes around labels with spaces.")
    embedded = {one for side in re.findall(EMBEDDED, text) for one in ([side.lower()] if side else ["row", "col"])}
    return Header(n_nodes, form, embedded, said.get("diagonal") != "absent", labels, matrices, n_first)


def _labels(origin: str, names: list[str], n_nodes: int, reading: Reading) -> Table:
    """Nodes that the file counts and never names keep their numbers."""
    nodes = numbered(origin, n_nodes, reading)
    if 0 < len(names) < n_nodes:
        reading.note(
            origin, f"the last nodes ({n_nodes - len(names):,}) have no labels, and are named 'node' and a number."
        )
    ids = pl.concat([pl.Series("id", names, pl.String), ("node " if names else "") + nodes["id"][len(names) :]])
    return tidied(nodes.holding(ids.to_frame("id")), reading)


def _from_cells(rows: Table, header: Header, which: int, reading: Reading) -> Matrix:
    cells, n_nodes, gap = exploded(rows), header.n_nodes, int(not header.has_diagonal)
    full = header.form == "fullmatrix"
    size = (n_nodes**2 if full else n_nodes * (n_nodes + 1) // 2) - gap * n_nodes + n_nodes * len(header.embedded)
    if len(cells) != size * len(header.matrices):
        raise rows.error(
            f"there are {len(cells):,} cells, and the header means {size * len(header.matrices):,}. Correct either."
        )
    cells, names = cells.slice(which * size, size), header.labels
    given = np.tri(n_nodes, dtype=bool) | full
    given = given.T.copy() if header.form == "upperhalf" else given
    np.fill_diagonal(given, header.has_diagonal)
    if "col" in header.embedded:
        names, cells = cells["word"][:n_nodes].to_list(), cells.slice(n_nodes)
    if "row" in header.embedded:
        lengths = given.sum(axis=1) + 1
        is_label = pl.Series(np.isin(np.arange(len(cells)), np.cumsum(lengths) - lengths))
        side = cells.filter(is_label)
        names = names or side["word"].to_list()
        side.refuse(
            side["word"] != pl.Series(names, dtype=pl.String),
            side["word"],
            "the row {} faces another column. Give rows and columns one order.",
        )
        cells = cells.filter(~is_label)
    values = np.zeros(given.shape)
    values[given] = _values(cells, cells["word"], reading)
    values = values if full else np.where(given, values, values.T)
    sources, targets = np.nonzero(values)
    return Matrix(_labels(rows.origin, names, n_nodes, reading), sources, targets, values[sources, targets])


def _from_two_modes(rows: Table, header: Header, which: int, reading: Reading) -> Matrix:
    cells, height, width = exploded(rows), header.n_first, header.n_nodes - header.n_first
    has_top, has_side = (side in header.embedded for side in ("col", "row"))
    size = has_top * width + height * (has_side + width)
    if header.form != "fullmatrix" or len(cells) != size * len(header.matrices):
        raise rows.error(f"there are {len(cells):,} cells, and a full matrix has {size:,}. Correct them or the header.")
    top, body = (
        cells.slice(which * size, has_top * width),
        cells.slice(which * size + has_top * width, size - has_top * width),
    )
    is_label = pl.Series(np.arange(len(body)) % (has_side + width) < has_side)
    names = header.labels or of_both_modes(body["word"].filter(is_label).to_list(), top["word"].to_list())
    if 0 < len(names) < header.n_nodes:
        raise rows.error("only one mode has labels. Label both, or neither.")
    body = body.filter(~is_label)
    values = _values(body, body["word"], reading).reshape(height, width)
    sources, targets = np.nonzero(values)
    labels = _labels(rows.origin, names, header.n_nodes, reading)
    return Matrix(labels, sources, targets + height, values[sources, targets], height)


def _from_list(rows: Table, header: Header, which: int, reading: Reading) -> Matrix:
    ends_matrix = word_at(rows, 0) == "!"
    matrix_of_row = ends_matrix.cum_sum()
    rows.refuse(
        ~ends_matrix & (matrix_of_row >= len(header.matrices)),
        word_at(rows, 0),
        "the row of {} is past the last matrix. Correct `nm`.",
    )
    names = header.labels
    if header.embedded and header.n_first:
        raise rows.error("a two-mode list with its labels embedded is an edge list. Remove the lines above the ties.")
    if header.embedded:
        ids = rows["words"].filter(~ends_matrix).list.head(2 if header.form == "edgelist1" else 2**31)
        names = list(dict.fromkeys([*names, *ids.explode().drop_nulls()]))
        if len(names) > header.n_nodes:
            raise rows.error(
                f"there are {len(names):,} labels for {header.n_nodes:,} nodes. Correct their spelling, or `n`."
            )
    rows = rows.filter(~ends_matrix & (matrix_of_row == which))
    if header.form.startswith("edge"):
        rows.refuse(
            ~rows["words"].list.len().is_between(2, 3),
            word_at(rows, 0),
            "the row of {} needs two nodes, and at most a weight. Correct it.",
        )
        ends, values = [word_at(rows, 0), word_at(rows, 1)], _values(rows, word_at(rows, 2).fill_null("1"), reading)
    else:
        rows = exploded(rows, skip=1)
        ends, values = [rows["first"], rows["word"]], np.ones(len(rows))
    reading.check_size(rows.origin, ties=len(rows))
    if header.embedded:
        ends = [end.replace_strict(names, range(1, len(names) + 1), return_dtype=pl.Int64) for end in ends]
    n_first, labels = header.n_first, _labels(rows.origin, names, header.n_nodes, reading)
    sizes = n_first or header.n_nodes, header.n_nodes - n_first
    sources, targets = (node_indices(rows, end, size).to_numpy() for end, size in zip(ends, sizes, strict=True))
    return Matrix(labels, sources, targets + n_first, values, n_first)


def _values(table: Table, cells: pl.Series, reading: Reading) -> np.ndarray:
    values = required_numbers(table, cells, "value", "Correct it.", reading).cast(pl.Float64)
    return np.where(values >= 1e37, np.nan, values)  # UCINET's code for a missing value
