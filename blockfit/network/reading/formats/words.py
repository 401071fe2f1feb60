"""Lines of words, as in Pajek's and UCINET's files: a table whose column `words` has a list for each line."""

from dataclasses import replace

import polars as pl

from blockfit.network.reading.table import Table

WORD = r'"(?:[^"]|"")*"|\{[^{}]*\}|\S+'


def lines_of(data: bytes) -> pl.Series:
    return pl.read_lines(data).to_series() if data else pl.Series(dtype=pl.String)


def words(lines: pl.Series) -> pl.Series:
    """Each line's list of words, where quotes hold a word together."""
    unquoted = pl.element().str.replace(r'^"(.*)"$', "$1").str.replace_all('""', '"', literal=True)
    return lines.str.extract_all(WORD).list.eval(unquoted)


def word_rows(origin: str, lines: pl.Series, first_row: int = 1) -> Table:
    """The lines that are neither empty nor comments."""
    return Table.of(origin, words(lines).to_frame("words"), first_row).filter(lines.str.contains(r"^\s*[^\s%#]"))


def node_indices(table: Table, numbers: pl.Series, n_nodes: int) -> pl.Series:
    """Nodes' numbers from 1, as indices."""
    indices = numbers.cast(pl.Int64, strict=False)
    valid = indices.is_between(1, n_nodes).fill_null(False)
    table.refuse(
        ~valid, numbers, f"{{}} is no node's number from 1 to {n_nodes:,}. Correct it, or the number of nodes."
    )
    return indices - 1


def word_at(table: Table, index: int) -> pl.Series:
    return table["words"].list.get(index, null_on_oob=True)


def exploded(table: Table, skip: int = 0) -> Table:
    """A row for each word past the first `skip`, with its row's first word."""
    cells = pl.DataFrame({"first": word_at(table, 0), "word": table["words"].list.slice(skip), "row": table.rows})
    cells = cells.filter(pl.col("word").list.len() > 0).explode("word")
    return replace(table, cells=cells, rows=cells["row"])
