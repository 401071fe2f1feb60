"""Reading files that are given as their content."""

import io
import tempfile
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from blockfit import InputError, edge_table
from blockfit.network.reading import ReadLimits, ReadOptions, read_files
from blockfit.network.reading.questions import AmbiguityError

R_FILES = Path(__file__).parent / "r_files"
XLS = Path(__file__).parent / "pupils.xls"


def saved(folder, name, content):
    if not isinstance(content, str | bytes):
        return content
    path = Path(folder, name)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(edges, nodes=None, *, pairs=None, limits=None, **options):
    """The network and its report, which must account for every row."""
    with tempfile.TemporaryDirectory() as folder:
        waves = edges if isinstance(edges, list) else [edges]
        paths = [saved(folder, f"ties{number or ''}.txt", content) for number, content in enumerate(waves)]
        tables = saved(folder, "people.txt", nodes), saved(folder, "distance.txt", pairs)
        network, report = read_files(paths, *tables, ReadOptions(**options), ReadLimits(**limits or {}))
    given = report.rows_read + report.reverse_edges_added
    assert given == network.n_edges + report.duplicate_edges + report.self_loops + report.zero_weights
    return network, report


def refusal(*arguments, **options):
    with pytest.raises(InputError) as raised:
        read(*arguments, **options)
    assert tempfile.gettempdir() not in str(raised.value)
    return str(raised.value)


def question(*arguments, **options):
    with pytest.raises(AmbiguityError) as raised:
        read(*arguments, **options)
    return raised.value.question


def answered(words, *arguments, **options):
    """The network, once the choice with these words is taken."""
    (choice,) = (choice for choice in question(*arguments, **options).choices if words in choice.label)
    return read(*arguments, **options | choice.fields)[0]


def csv(rows, separator=","):
    def cell(value):
        return f'"{value}"' if separator in str(value) else "" if value is None else str(value)

    width = max(map(len, rows))
    return "".join(separator.join(map(cell, [*row, *[None] * (width - len(row))])) + "\n" for row in rows)


def ties(network):
    return sorted(edge_table(network).rows())


def values(network):
    return {name: column.to_list() for name, column in network.attributes.items()}


def noted(report, words):
    return any(words in note for note in report.notes)


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(index, 0, row)
    return data.getvalue()


def ods(repeats=1, **sheets):
    """As LibreOffice writes it, with empty rows to the end of each sheet."""

    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        filled = f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"
        return "<table:table-cell/>" if value is None else filled

    def row(cells, repeats=repeats):
        xml = "".join(map(cell, cells)) + '<table:table-cell table:number-columns-repeated="1000"/>'
        return f'<table:table-row table:number-rows-repeated="{repeats}">{xml}</table:table-row>'

    tables = "".join(
        f'<table:table table:name="{name}">{"".join(map(row, rows))}{row([], 10**6)}</table:table>'
        for name, rows in sheets.items()
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content>{tables}</office:document-content>",
        }
    )
