"""Whether the files that the rows name are whole, for a backup that has no checksums to say so."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.sandbox import Sandbox
from app.store.archive import DamagedError
from app.store.backup import table_folders
from app.store.files import Files
from app.store.models import StoredData
from app.store.network_files import content_hash, read_network

_SURVEY_FILES = ["survey.json", "ids.json", "sizes", "own_groups", "weights"]
_SURVEY_FILES += [f"{matrix}.{part}" for matrix in ("counts", "missing") for part in ("data", "indices", "indptr")]


def inspect_files(session: Session, files: Files, sandbox: Sandbox) -> None:
    """In the sandbox, since a damaged file can crash its reader."""

    def require(is_whole: Callable[[Path, Any], bool], folder: Path, expected: object) -> None:
        fault = DamagedError(f"the files in {folder.relative_to(files.root)} are missing or damaged")
        try:
            whole = sandbox.call(is_whole, folder, expected)
        except Exception as error:
            raise fault from error
        if not whole:
            raise fault

    for id_, kind, stated_hash in session.execute(select(StoredData.id, StoredData.kind, StoredData.content_hash)):
        require(_is_survey if kind == "survey" else _is_network, files.networks / id_, stated_hash)
    try:
        tables = list(table_folders(session, files))
    except (ValueError, KeyError):
        raise DamagedError("a job's result is damaged") from None
    for _, folder, names in tables:
        require(_has_tables, folder, names)


def _is_network(folder: Path, stated_hash: str) -> bool:
    return content_hash(read_network(folder)) == stated_hash


def _is_survey(folder: Path, stated_hash: str) -> bool:
    digests = b"".join(hashlib.sha256((folder / name).read_bytes()).digest() for name in _SURVEY_FILES)
    return f"sha256:{hashlib.sha256(digests).hexdigest()}" == stated_hash


def _has_tables(folder: Path, names: list[str]) -> bool:
    return all(pl.read_parquet(folder / f"{name}.parquet", glob=False).width for name in names)
