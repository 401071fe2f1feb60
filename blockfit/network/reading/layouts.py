"""Ties from a table: an edge list, a matrix or nominations."""

from blockfit.network.reading.edge_lists import edge_list
from blockfit.network.reading.ends import names_ends
from blockfit.network.reading.headers import with_header
from blockfit.network.reading.matrices import graph_of, matrix_in
from blockfit.network.reading.nominations import names_alters, nominations
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import GraphFile, Row, Table, key


def graph_in(table: Table, reading: Reading) -> GraphFile:
    options = reading.options
    layout = options.layout
    top = table.top_rows()
    if layout is None and not options.target_column and any(map(names_alters, top)):
        layout = "nominations"
    if layout == "nominations":
        return nominations(table, reading)
    if layout == "matrix" or not (
        layout or options.source_column or table.directed is not None or table.two_mode or any(map(names_ends, top))
    ):
        matrix = matrix_in(table, reading, sure=layout == "matrix")
        if matrix:
            return graph_of(matrix, reading)
    chosen = {key(name) for name in (options.source_column, options.target_column) if name and not name.isdigit()}

    def is_header(row: Row) -> bool:
        return names_ends(row) or bool(chosen and chosen <= set(map(key, row)))

    return edge_list(with_header(table, is_header, options.header, "header", 2, reading), reading)
