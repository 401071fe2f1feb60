"""Downloading a job's tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import polars as pl
from fastapi import Response
from fastapi.responses import FileResponse, StreamingResponse

from app.api.context import Context, Who
from app.api.conventions import v1_router
from app.api.problems import documented
from app.errors import ConflictError, NotFoundError
from app.store.inputs import StoredTables
from app.store.models import Job
from app.store.owned import find
from blockfit.errors import suggestion

router = v1_router("jobs")

ROWS_AT_A_TIME = 100_000
MEDIA_TYPES = {"csv": "text/csv", "json": "application/json", "parquet": "application/vnd.apache.parquet"}


@router.get(
    "/jobs/{job_id}/tables/{name}",
    response_class=Response,
    responses={200: {"content": {media: {} for media in MEDIA_TYPES.values()}}, **documented(ConflictError)},
)
def get_table(
    job_id: str, name: str, services: Context, caller: Who, format: Literal["csv", "parquet", "json"] = "csv"
) -> Response:
    """One of the tables that the result names. As JSON it is a list with an object for each row."""
    with services.store.read() as session:
        tables = StoredTables(services.store, find(session, caller, Job, job_id))
    if name not in tables:
        raise NotFoundError(f"The job has no table '{name}'. {suggestion(name, tables)}")
    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    if format == "parquet":
        return FileResponse(tables.files[name], headers=headers, media_type=MEDIA_TYPES[format])
    chunks = _csv(tables.files[name]) if format == "csv" else _json(tables.files[name])
    return StreamingResponse(chunks, headers=headers, media_type=MEDIA_TYPES[format])


def _batches(file: Path) -> Iterator[pl.DataFrame]:
    """At least one, so that an empty table keeps its header."""
    table = pl.scan_parquet(file, glob=False)
    for start in range(0, table.select(pl.len()).collect().item() or 1, ROWS_AT_A_TIME):
        yield table.slice(start, ROWS_AT_A_TIME).collect()


def _csv(file: Path) -> Iterator[str]:
    for number, batch in enumerate(_batches(file)):
        yield batch.write_csv(include_header=number == 0)


def _json(file: Path) -> Iterator[str]:
    for number, batch in enumerate(_batches(file)):
        yield ("," if number else "[") + batch.write_json()[1:-1]
    yield "]"
