"""Networks in the formats of other programs, and coefficients as tables for a paper."""

import re
from pathlib import Path
from typing import Annotated

from anyio import to_thread
from fastapi import Query, Response
from pydantic import Field

from app.api.context import Context, Services, Who
from app.api.conventions import v1_router
from app.api.downloads import download, file_name
from app.api.problems import documented
from app.errors import ConflictError, InvalidError
from app.store.accounts import Caller
from app.store.exports import export_network
from app.store.inputs import StoredTables, require_success, stored_result
from app.store.models import Job, JobInput, StoredNetwork
from app.store.owned import find
from blockfit.export.paper_tables import PaperFormat, paper_table
from blockfit.network.writing import NetworkFormat
from blockfit.schema import Schema

router = v1_router("exports")

GRAPHML, ZIP = "application/graphml+xml", "application/zip"
PAPER_MEDIA_TYPES = {"markdown": "text/markdown", "latex": "text/x-tex"}


class NetworkDownload(Schema):
    format: NetworkFormat = "csv"
    """GraphML is one file, and the others are zip archives."""
    blocks: str | None = None
    """The id of a job on this network, or on an earlier version, whose blocks become the attribute `block`.
    Blocks that change are an attribute for each wave: `block_1`, `block_2`."""


class CoefficientTable(Schema):
    fit_id: list[str] = Field(min_length=1, max_length=20)
    """Repeat it for a column for each fit. A column is headed by its job's label, or else by its number."""
    format: PaperFormat = "markdown"
    digits: int = Field(default=3, ge=1, le=10)


@router.get(
    "/networks/{network_id}/download",
    response_class=Response,
    responses={200: {"content": {ZIP: {}, GRAPHML: {}}}, **documented(ConflictError)},
)
async def download_network(
    network_id: str, wanted: Annotated[NetworkDownload, Query()], services: Context, caller: Who
) -> Response:
    """The network with its attributes and covariates of pairs. Uploading the file gives the same network."""
    name, folder, blocks = await to_thread.run_sync(_network_files, network_id, wanted.blocks, services, caller)
    suffix, media_type = ("", GRAPHML) if wanted.format == "graphml" else (".zip", ZIP)
    stem = file_name(re.sub(r"(\.[a-zA-Z]\w{1,6})+$", "", name)[:50]) or folder.name
    name = f"{stem}.{wanted.format}{suffix}"
    return await download(services, name, media_type, export_network, folder, wanted.format, blocks)


@router.get(
    "/coefficients",
    response_class=Response,
    responses={200: {"content": {media: {} for media in PAPER_MEDIA_TYPES.values()}}, **documented(ConflictError)},
)
def get_coefficient_table(wanted: Annotated[CoefficientTable, Query()], services: Context, caller: Who) -> Response:
    """The coefficients of one or several fits, side by side."""
    fits = {}
    with services.store.database.snapshot() as session:
        for number, fit_id in enumerate(wanted.fit_id, 1):
            require_success(job := find(session, caller, Job, fit_id))
            name = job.spec.get("label") or f"Model {number}"
            while name in fits:
                name += f" ({number})"
            fits[name] = stored_result(session, job.id)
    return Response(paper_table(fits, wanted.format, wanted.digits), media_type=PAPER_MEDIA_TYPES[wanted.format])


def _network_files(
    network_id: str, job_id: str | None, services: Services, caller: Caller
) -> tuple[str, Path, Path | None]:
    with services.store.read() as session:
        network = find(session, caller, StoredNetwork, network_id)
        folder = services.store.files.networks / network.id
        if job_id is None:
            return network.name, folder, None
        job = find(session, caller, Job, job_id)
        versions = [network.id, *network.description["earlier_versions"]]
        if not any(session.get(JobInput, (version, job.id)) for version in versions):
            raise InvalidError(f"Job '{job.id}' is of another network. Choose a job on this one as `blocks`.")
        tables = StoredTables(services.store, job)
    if "blocks" not in tables:
        raise InvalidError(f"Job '{job.id}' has no table of blocks. Choose a job of kind cluster or hergm.")
    return network.name, folder, tables.files["blocks"]
