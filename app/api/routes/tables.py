"""Downloading a job's tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import polars as pl
from anyio import to_thread
from fastapi import Response
from fastapi.responses import FileResponse, StreamingResponse

from app.api.context import Context, Services, Who
from app.api.conventions import v1_router
from app.api.downloads import attachment, download
from app.api.problems import documented
from app.errors import ConflictError, NotFoundError
from app.store.accounts import Caller
from app.store.exports import export_xlsx
from app.store.inputs import StoredTables
from app.store.models import Job
from app.store.owned import find
from blockfit.errors import suggestion
from blockfit.export.spreadsheets import escaped

router = v1_router("jobs")

ROWS_AT_A_TIME = 100_000
MEDIA_TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@router.get(
    "/jobs/{job_id}/tables/{name}",
    response_class=Response,
    responses={200: {"content": {media: {} for media in MEDIA_TYPES.values()}}, **documented(ConflictError)},
)
async def get_table(
    job_id: str, name: str, services: Context, caller: Who, format: Literal["csv", "parquet", "json", "xlsx"] = "csv"
) -> Response:
    """One of the tables that the result names. As JSON it is a list with an object for each row.

    In CSV, text that a spreadsheet would run as a formula has an apostrophe before it.
    """
    file = await to_thread.run_sync(_table_file, job_id, name, services, caller)
    if format == "xlsx":
        return await download(services, f"{name}.xlsx", MEDIA_TYPES[format], export_xlsx, file)
    headers = attachment(f"{name}.{format}")
    if format == "parquet":
        return FileResponse(file, headers=headers, media_type=MEDIA_TYPES[format])
    chunks = _csv(file) if format == "csv" else _json(file)
    return StreamingResponse(chunks, headers=headers, media_type=MEDIA_TYPES[format])


def _table_file(job_id: str, name: str, services: Services, caller: Caller) -> Path:
    with services.store.read() as session:
        tables = StoredTables(services.store, find(session, caller, Job, job_id))
    if name not in tables:
        raise NotFoundError(f"The job has no table '{name}'. {suggestion(name, tables)}")
    return tables.files[name]


def _batches(file: Path) -> Iterator[pl.DataFrame]:
    """At least one, so that an empty table keeps its header."""
    table = pl.scan_parquet(file, glob=False)
    for start in range(0, table.select(pl.len()).collect().item() or 1, ROWS_AT_A_TIME):
        yield table.slice(start, ROWS_AT_A_TIME).collect()


def _csv(file: Path) -> Iterator[str]:
    for number, batch in enumerate(_batches(file)):
        yield escaped(batch).write_csv(include_header=number == 0)


def _json(file: Path) -> Iterator[str]:
    for number, batch in enumerate(_batches(file)):
        yield ("," if number else "[") + batch.write_json()[1:-1]
    yield "]"
