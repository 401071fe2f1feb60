"""Uploading, listing, sharing and deleting networks."""

import re
import shutil
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Form, Query, Response, UploadFile

from app.api.context import Context, Services, Who
from app.api.conventions import Deletion, Name, Page, Paging, v1_router
from app.api.downloads import file_name
from app.api.problems import documented
from app.errors import ConflictError, InvalidError
from app.store.accounts import Caller
from app.store.listing import Listing
from app.store.models import DataT, StoredData, StoredNetwork
from app.store.networks import add_network
from app.store.owned import delete_owned, find, find_own
from app.store.staging import Description, stage_files, stage_version
from blockfit.network.reading import ReadLimits, ReadOptions, TableOptions
from blockfit.schema import Common, Schema

router = v1_router("networks")


class Upload(ReadOptions):
    edges: list[UploadFile]
    """The ties, in any supported format."""
    nodes: UploadFile | None = None
    """A table of the nodes and their attributes."""
    pairs: UploadFile | None = None
    """A table of covariates of pairs of nodes."""
    unobserved: UploadFile | None = None
    """A table of the pairs whose state is unknown."""
    name: Name | None = None
    """The default is the name of the first file."""


class Addition(TableOptions):
    nodes: UploadFile | None = None
    """A table of the nodes and their attributes, or a .clu file, which becomes the attribute `module`."""
    pairs: UploadFile | None = None
    """A table of covariates of pairs of nodes."""
    pairs_network_id: str | None = None
    """In place of `pairs`: another network on these nodes, whose ties become a covariate."""
    pairs_name: Name | None = None
    """That covariate's name, as in `edgecov(business)`. The default is the other network's, up to any dot."""
    name: Name | None = None
    """The default is the network's name."""
    shared: Common[bool | None] = None
    """Whether the lab may read the new version. By default it may if the network is your own, and all is shared."""


class NetworkChange(Schema):
    name: Name | None = None
    shared: bool | None = None
    """Whether everyone in the lab may read it and run jobs on it."""


class Stored(Schema):
    id: str
    name: str
    owner: str
    shared: bool
    content_hash: str
    size_bytes: int
    created_at: datetime


class NetworkView(Stored, Description):
    pass


def network_view(row: StoredNetwork) -> NetworkView:
    return NetworkView(**stored_fields(row))


def stored_fields(row: StoredData) -> dict[str, Any]:
    return {name: getattr(row, name) for name in Stored.model_fields} | {"owner": row.owner.name} | row.description


def change_own(table: type[DataT], id_: str, change: NetworkChange, services: Services, caller: Caller) -> DataT:
    with services.store.write() as session:
        row = find_own(session, caller, table, id_)
        for field, value in change.model_dump(exclude_none=True).items():
            setattr(row, field, value)
    return row


@router.post("/networks", status_code=201)
async def upload_network(
    upload: Annotated[Upload, Form(media_type="multipart/form-data")],
    response: Response,
    services: Context,
    caller: Who,
) -> NetworkView:
    """Read a network from files and keep it."""
    network = await to_thread.run_sync(_read_and_keep, upload, services, caller, limiter=services.sandboxed)
    response.headers["Location"] = f"/v1/networks/{network.id}"
    return network_view(network)


@router.post("/networks/{network_id}/versions", status_code=201)
async def add_version(
    network_id: str,
    addition: Annotated[Addition, Form(media_type="multipart/form-data")],
    response: Response,
    services: Context,
    caller: Who,
) -> NetworkView:
    """Add attributes or covariates of pairs. That makes a new network, of your own, so earlier fits stay true."""
    network = await to_thread.run_sync(
        _add_and_keep, network_id, addition, services, caller, limiter=services.sandboxed
    )
    response.headers["Location"] = f"/v1/networks/{network.id}"
    return network_view(network)


@router.get("/networks")
def list_networks(paging: Annotated[Paging, Query()], services: Context, caller: Who) -> Page[NetworkView]:
    """Your networks and the lab's, newest first."""
    with services.store.read() as session:
        rows, cursor = Listing(session, caller, paging.limit, paging.cursor).data(StoredNetwork)
    return Page(items=[network_view(row) for row in rows], next_cursor=cursor)


@router.get("/networks/{network_id}")
def get_network(network_id: str, services: Context, caller: Who) -> NetworkView:
    with services.store.read() as session:
        return network_view(find(session, caller, StoredNetwork, network_id))


@router.patch("/networks/{network_id}")
def change_network(network_id: str, change: NetworkChange, services: Context, caller: Who) -> NetworkView:
    """Rename a network, or share it with the lab."""
    return network_view(change_own(StoredNetwork, network_id, change, services, caller))


@router.delete("/networks/{network_id}", status_code=204, responses=documented(ConflictError))
def delete_network(network_id: str, how: Annotated[Deletion, Query()], services: Context, caller: Who) -> None:
    """Delete a network and its files. One that has jobs is refused unless `cascade` is set."""
    delete_owned(services.store, caller, StoredNetwork, network_id, cascade=how.cascade, others=how.others)


def _read_and_keep(upload: Upload, services: Services, caller: Caller) -> StoredNetwork:
    options = ReadOptions(**upload.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True))
    with services.store.files.scratch() as scratch:
        edges = [saved(file, scratch / f"edges{place}") for place, file in enumerate(upload.edges)]
        staged = services.sandbox.call(
            stage_files, edges, *_tables(upload, scratch, "unobserved"), options, read_limits(services), scratch
        )
        return add_network(services.store, caller, staged, upload.name or edges[0].name)


def _add_and_keep(network_id: str, addition: Addition, services: Services, caller: Caller) -> StoredNetwork:
    with services.store.read() as session:
        earlier = find(session, caller, StoredNetwork, network_id)
        other = find(session, caller, StoredNetwork, addition.pairs_network_id) if addition.pairs_network_id else None
    if other and addition.pairs:
        raise InvalidError("Give `pairs` or `pairs_network_id`, and the other in a further version.")
    others = (
        {addition.pairs_name or other.name.partition(".")[0]: services.store.files.networks / other.id} if other else {}
    )
    folder, before = services.store.files.networks / earlier.id, Description(**earlier.description)
    options = TableOptions(**addition.model_dump(include=set(TableOptions.model_fields)))
    with services.store.files.scratch() as scratch:
        tables = _tables(addition, scratch)
        staged = services.sandbox.call(
            stage_version, folder, before, *tables, others, options, read_limits(services), scratch
        )
        is_public = earlier.shared and earlier.owner_id == caller.id and (other is None or other.shared)
        shared = is_public if addition.shared is None else addition.shared
        return add_network(services.store, caller, staged, addition.name or earlier.name, shared=shared)


def read_limits(services: Services) -> ReadLimits:
    settings = services.store.settings
    return ReadLimits(max_bytes=settings.max_unpacked_bytes, max_nodes=settings.max_nodes, max_ties=settings.max_ties)


def _tables(form: Upload | Addition, scratch: Path, *more: str) -> list[Path | None]:
    files = {name: getattr(form, name) for name in ("nodes", "pairs", *more)}
    return [saved(file, scratch / name) if file else None for name, file in files.items()]


def saved(upload: UploadFile, folder: Path) -> Path:
    """The file keeps its name, which shows its format and appears in messages, as far as that is safe."""
    name = file_name(re.split(r"[/\\]", upload.filename or "")[-1])
    folder.mkdir()
    with (path := folder / (name or "upload")).open("wb") as file:
        shutil.copyfileobj(upload.file, file, 1 << 20)
    upload.file.close()
    return path
