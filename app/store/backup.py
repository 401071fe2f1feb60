"""A backup is an archive of `backup.json`, a file of JSON lines for each table, and the files that the rows name.

It holds no SQL, so a backup of SQLite restores into PostgreSQL and the other way round.
"""

import io
import json
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple

from sqlalchemy import JSON, MetaData, Table, func, select, text
from sqlalchemy.orm import Session

from app.store.archive import packing
from app.store.files import Files
from app.store.models import Job, StoredData, StoredResult, User
from app.store.setup import require_installation
from app.store.store import Store

FORMAT_VERSION = 2
ABOUT = "backup.json"
LEFT_OUT = {"alembic_version", "workers", "attempts", "pieces"}
_IN_BATCHES = {"yield_per": 20}  # a row may hold megabytes


class Contents(NamedTuple):
    counts: str
    lost: list[str]
    """The networks and jobs whose files were missing from the data folder."""


def back_up(store: Store, output: IO[bytes]) -> Contents:
    """It changes nothing, and applies no migration, so it can come before an upgrade."""
    require_installation(store)
    files, lost = store.files, []
    with files.deletions_put_off(), packing(output) as add:
        with store.database.snapshot() as session:
            revision, counts = session.scalar(text("SELECT * FROM alembic_version")), count_contents(session)
            about = {"format_version": FORMAT_VERSION, "revision": revision, "counts": counts}
            add(ABOUT, io.BytesIO(json.dumps(about).encode()))
            for table in tables_of(session):
                with tempfile.TemporaryFile(dir=files.tmp) as lines:
                    for row in session.execute(select(table), execution_options=_IN_BATCHES).mappings():
                        lines.write(json.dumps(dict(row), default=datetime.isoformat).encode() + b"\n")
                    add(f"{table.name}.jsonl", lines)
            folders = {id_: files.networks / id_ for id_ in session.scalars(select(StoredData.id))}
            folders |= {job_id: folder for job_id, folder, _ in table_folders(session, files)}
        for id_, folder in folders.items():
            if not (kept := sorted(folder.glob("*"))):
                lost.append(id_)
            for file in kept:
                with file.open("rb") as content:
                    add(str(file.relative_to(files.root)), content)
    return Contents(counts, lost)


def count_contents(session: Session) -> str:
    tables = {"users": User, "networks and surveys": StoredData, "jobs": Job}
    counts = {name: session.scalar(select(func.count()).select_from(table)) for name, table in tables.items()}
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())


def table_folders(session: Session, files: Files) -> Iterator[tuple[str, Path, list[str]]]:
    """Each job that has tables, with their folder and their names."""
    results = select(Job.id, Job.attempt_id, StoredResult.body).join(StoredResult)
    for job_id, attempt_id, body in session.execute(results, execution_options=_IN_BATCHES):
        if names := json.loads(body)["tables"]:
            yield job_id, files.tables(job_id, attempt_id), names


def tables_of(session: Session) -> list[Table]:
    """As the database has them, which before a migration is not as the models do."""
    metadata = MetaData()
    metadata.reflect(session.connection())
    tables = [table for table in metadata.sorted_tables if table.name not in LEFT_OUT]
    for column in (column for table in tables for column in table.columns if isinstance(column.type, JSON)):
        column.type = JSON(none_as_null=True)
    return tables
