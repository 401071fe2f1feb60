"""A backup is a tar file: `backup.json`, a file of JSON lines for each table, and the files that the rows name.

It holds no SQL, so a backup of SQLite restores into PostgreSQL and the other way round.
"""

import io
import itertools
import json
import os
import tarfile
import tempfile
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from sqlalchemy import JSON, DateTime, MetaData, Table, inspect, select, text, update
from sqlalchemy.orm import Session

from app.errors import ConflictError, InvalidError
from app.store.models import Installation, Job, Status, StoredData, StoredResult
from app.store.setup import marker, migrate
from app.store.store import Store

FORMAT_VERSION = 1
TRIES = 3
LEFT_OUT = {"alembic_version", "workers", "attempts", "pieces"}


def back_up(store: Store, archive: Path) -> None:
    if archive.exists():
        raise ConflictError(f"{archive} exists already. Choose a new name.")
    for tries_left in reversed(range(TRIES)):
        with tempfile.NamedTemporaryFile(dir=archive.parent, prefix=f".{archive.name}.") as file:
            try:
                with tarfile.open(fileobj=file, mode="w") as tar:
                    _write(store, tar)
            except FileNotFoundError:  # someone has deleted a network or job since the snapshot was taken
                if tries_left:
                    continue
                raise
            file.flush()
            os.fsync(file.fileno())
            os.link(file.name, archive)
            return


def restore(store: Store, archive: Path) -> None:
    files = store.files
    files.make_folders()
    with store.write() as session, files.scratch() as scratch:
        store.database.allow_pauses(session)
        has_files = any(files.networks.iterdir()) or any(files.jobs.iterdir())
        if has_files or inspect(session.connection()).get_table_names():
            raise ConflictError("A backup is restored only into an empty database and a new data folder.")
        migrate(session, _unpack(archive, scratch)["revision"])
        for table in _tables(session):
            with (scratch / f"{table.name}.jsonl").open() as lines:
                while batch := [_row(table, line) for line in itertools.islice(lines, 1000)]:
                    session.execute(table.insert(), batch)
        migrate(session)
        session.execute(update(Job).filter_by(status=Status.RUNNING).values(status=Status.QUEUED, attempts=0))
        marker(store).write_text(session.scalars(select(Installation.id)).one())
        for folder in [*scratch.glob("networks/*"), *scratch.glob("jobs/*/*")]:
            files.keep(folder, files.root / folder.relative_to(scratch))


def _write(store: Store, tar: tarfile.TarFile) -> None:
    with store.database.snapshot() as session:
        about = {"format_version": FORMAT_VERSION, "revision": session.scalar(text("SELECT * FROM alembic_version"))}
        _add(tar, "backup.json", io.BytesIO(json.dumps(about).encode()))
        for table in _tables(session):
            with tempfile.TemporaryFile(dir=store.files.tmp) as lines:
                for row in session.execute(select(table)).mappings():
                    lines.write(json.dumps(dict(row), default=datetime.isoformat).encode() + b"\n")
                _add(tar, f"{table.name}.jsonl", lines)
        folders = [store.files.networks / id_ for id_ in session.scalars(select(StoredData.id))]
        for job_id, attempt_id, body in session.execute(
            select(Job.id, Job.attempt_id, StoredResult.body).join(StoredResult)
        ):
            if json.loads(body)["tables"]:
                folders.append(store.files.tables(job_id, attempt_id))
    for folder in folders:
        tar.add(folder, str(folder.relative_to(store.files.root)))
        folder.stat()  # it must not have been deleted while it was being read


def _add(tar: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    member = tarfile.TarInfo(name)
    member.size = content.seek(0, os.SEEK_END)
    content.seek(0)
    tar.addfile(member, content)


def _unpack(archive: Path, folder: Path) -> dict[str, Any]:
    try:
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
        about = json.loads((folder / "backup.json").read_text())
    except (tarfile.TarError, FileNotFoundError) as error:
        raise InvalidError(f"{archive} is not a whole Blockfit backup: {error}") from None
    if about["format_version"] != FORMAT_VERSION:
        raise InvalidError(f"{archive} is in format {about['format_version']}. Upgrade Blockfit to restore it.")
    return about


def _tables(session: Session) -> list[Table]:
    """As the database has them, which for an older backup is not as the models do."""
    metadata = MetaData()
    metadata.reflect(session.connection())
    tables = [table for table in metadata.sorted_tables if table.name not in LEFT_OUT]
    for column in (column for table in tables for column in table.columns if isinstance(column.type, JSON)):
        column.type = JSON(none_as_null=True)
    return tables


def _row(table: Table, line: str) -> dict[str, Any]:
    return {
        name: datetime.fromisoformat(value) if value and isinstance(table.c[name].type, DateTime) else value
        for name, value in json.loads(line).items()
    }
