"""Matrices of numbers: Matrix Market, SciPy's npz, and arrays in memory."""

import io
from typing import Any

import numpy as np

from blockfit.errors import InputError
from blockfit.network.reading.files import File, parsing
from blockfit.network.reading.matrices import Matrix, graph_of, numbered
from blockfit.network.reading.options import Reading
from blockfit.network.reading.table import GraphFile


def read_matrix_market(file: File, reading: Reading) -> GraphFile:
    import scipy.io

    data = file.data.strip() + b"\n"
    with parsing(file.name, "Matrix Market"):
        n_rows, n_columns, n_entries, *_ = scipy.io.mminfo(io.BytesIO(data))
        reading.check_size(file.name, nodes=max(n_rows, n_columns), ties=n_entries)
        if n_entries > 2 * len(data):
            raise InputError(
                f"{file.name}: the header claims {n_entries:,} entries, and most are missing. Copy it again."
            )
        matrix = scipy.io.mmread(io.BytesIO(data), spmatrix=False)
    return from_matrix(file.name, matrix, reading, first_id=1)


def read_npz(file: File, reading: Reading) -> GraphFile:
    import scipy.sparse

    with parsing(file.name, "a SciPy sparse matrix"):
        matrix = scipy.sparse.load_npz(io.BytesIO(file.data))
        # SciPy trusts the indices that it loads, and crashes on bad ones.
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    return from_matrix(file.name, matrix, reading)


def from_matrix(origin: str, matrix: Any, reading: Reading, first_id: int = 0) -> GraphFile:
    """A dense or sparse adjacency matrix, whose nodes' ids are their indices. Columns of a second mode count on."""
    import scipy.sparse

    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{origin}: an adjacency matrix has two dimensions, and real numbers. Convert it.")
    n_rows, n_columns = matrix.shape
    n_first = n_rows if n_rows != n_columns or reading.options.two_mode else 0
    labels = numbered(origin, n_first + n_columns, reading, first_id)
    if isinstance(matrix, np.ma.MaskedArray):
        matrix = np.ma.filled(matrix.astype(np.float64), np.nan)
    cells = scipy.sparse.coo_array(matrix, dtype=np.float64)
    reading.check_size(origin, ties=cells.nnz)
    return graph_of(Matrix(labels, cells.row, cells.col + n_first, cells.data, n_first), reading)
