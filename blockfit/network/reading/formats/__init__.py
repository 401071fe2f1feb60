"""Formats, told apart by their content. Each gives graphs or tables, and imports its library only when it is used."""

import re

from blockfit.errors import InputError
from blockfit.network.reading.files import ZIP, File, utf8
from blockfit.network.reading.formats.delimited import read_delimited
from blockfit.network.reading.formats.gml import read_gml
from blockfit.network.reading.formats.json_files import read_json
from blockfit.network.reading.formats.pajek import read_pajek
from blockfit.network.reading.formats.sparse import read_matrix_market, read_npz
from blockfit.network.reading.formats.statnet import read_r_data
from blockfit.network.reading.formats.tables import read_parquet, typed_table
from blockfit.network.reading.formats.ucinet import read_ucinet
from blockfit.network.reading.formats.workbooks import read_workbook
from blockfit.network.reading.formats.xml_graphs import read_xml
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import Part, without_empty_rows

UNREAD = {
    rb"\x80[\x02-\x05]": "a Python pickle, which could run code",
    rb"(?s).{257}ustar[\0 ]": "a tar archive",
    rb"%PDF-": "a PDF document",
    rb"\$FL[23]|<stata_dta>": "an SPSS or Stata file",
}
XLS = b"\xd0\xcf\x11\xe0"
PARQUET = rb"PAR1\x15"
R_DATA = rb"RD[AX][23]\n|X\n\0\0\0[\x02\x03]|A\n[23]\n\d{6}\n\d{6}\n"
TEXT_FORMATS = {
    rb"\s*<(\?xml|!|graphml|gexf|html)": read_xml,
    rb"(?i)\s*%%?MatrixMarket": read_matrix_market,
    rb"(?i)((?>\s*+[%#].*+))*+\s*\*(network|vertices)\b": read_pajek,
    rb"(?i)\s*dl[\s,]+(n[rcm]?|format)\b": read_ucinet,
    rb'((?>\s*+(#.*+|[A-Za-z]\w*+\s++("[^"]*+"|[\d.]++))))*+\s*graph\s*\[': read_gml,
}
JSON = rb'((?>\s*+(//|```).*+))*+\s*(\{\s*("|\})|\[\s*[\[{\]])'


def parts_of(file: File, reading: Reading) -> list[Part]:
    for magic, what in UNREAD.items():
        if re.match(magic, file.data):
            raise InputError(f"{file.name}: this is {what}, and is not read. Save the network as CSV, xlsx or GraphML.")
    if file.data.startswith(ZIP) and b"format.npy" in file.data[-4096:]:
        return [Part(file.name, read_npz(file, reading))]
    if file.data.startswith((ZIP, XLS)):
        return read_workbook(file, reading)
    if re.match(PARQUET, file.data):
        return [
            Part(file.name, without_empty_rows(typed_table(file.name, read_parquet(file, reading), reading), reading))
        ]
    if re.match(R_DATA, file.data):
        return read_r_data(file, reading)
    file = File(file.name, utf8(file, reading))
    if re.match(JSON, file.data):
        return read_json(file, reading)
    read = next((read for start, read in TEXT_FORMATS.items() if re.match(start, file.data)), read_delimited)
    return [Part(file.name, read(file, reading))]
