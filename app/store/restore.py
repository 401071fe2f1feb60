"""Checking a backup, and restoring it. Nothing is kept until all of it has been read and found whole."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from sqlalchemy import DateTime, MetaData, Table, inspect, select, update
from sqlalchemy.exc import DataError, IntegrityError
from sqlalchemy.orm import Session

from app.errors import ConflictError, InvalidError
from app.sandbox import Sandbox
from app.settings import Settings
from app.store.archive import DamagedError, unpack
from app.store.backup import ABOUT, FORMAT_VERSION, count_contents, tables_of
from app.store.files import Files
from app.store.inspection import inspect_files
from app.store.models import Installation, Job, Row, Status, User
from app.store.setup import is_known, migrate, write_marker
from app.store.store import Store

WITHOUT_CHECKSUMS = 1  # the format
BATCH_BYTES = 1 << 22


def verify(settings: Settings, archive: IO[bytes]) -> str:
    """What the backup holds. One without checksums is tried out, in a temporary folder."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def is_needed(_: str) -> bool:
            return not (folder / ABOUT).exists() or _about(folder)["format_version"] == WITHOUT_CHECKSUMS

        about = _require_whole(folder, unpack(archive, folder, is_needed))
        if about["format_version"] != WITHOUT_CHECKSUMS:
            return about["counts"]
        trial = Store(settings.model_copy(update={"data_dir": folder, "database_url": None}))
        with closing(Sandbox(settings)) as sandbox, trial.write() as session:
            _load(session, folder, about["revision"])
            inspect_files(session, trial.files, sandbox)
            return f"{count_contents(session)}. It has no checksums, so a changed value in a job may go unnoticed"


def restore(store: Store, archive: IO[bytes]) -> str:
    """Returns what the backup held."""
    files = store.files
    files.make_folders()
    with closing(Sandbox(store.settings)) as sandbox, store.write() as session, files.scratch() as scratch:
        store.database.allow_pauses(session)
        _start_empty(session, store)
        about = _require_whole(scratch, unpack(archive, scratch))
        _load(session, scratch, about["revision"])
        if about["format_version"] == WITHOUT_CHECKSUMS:
            inspect_files(session, Files(store.settings.model_copy(update={"data_dir": scratch})), sandbox)
        session.execute(update(Job).filter_by(status=Status.RUNNING).values(status=Status.QUEUED, attempts=0))
        write_marker(store, session.scalars(select(Installation.id)).one())
        for folder in [*scratch.glob("networks/*"), *scratch.glob("jobs/*/*")]:
            files.keep(folder, files.root / folder.relative_to(scratch))
        return count_contents(session)


def _start_empty(session: Session, store: Store) -> None:
    """A database that has only been migrated counts as empty. Its tables make way for those of the backup's time."""
    names = set(inspect(session.connection()).get_table_names())
    is_ours = {"alembic_version", User.__tablename__} <= names <= {"alembic_version", *Row.metadata.tables}
    if (names and (not is_ours or session.scalar(select(User.id)))) or not store.files.are_empty():
        raise ConflictError(
            "A backup is restored only into an empty database and a new data folder. Restore it before the API's "
            "first start, which makes a user."
        )
    (metadata := MetaData()).reflect(session.connection())
    metadata.drop_all(session.connection())


def _about(folder: Path) -> dict[str, Any]:
    with _reading(ABOUT):
        about = json.loads((folder / ABOUT).read_text())
        return about | {"format_version": int(about["format_version"]), "revision": str(about["revision"])}


def _require_whole(folder: Path, has_checksums: bool) -> dict[str, Any]:
    about = _about(folder)
    if not has_checksums and about["format_version"] != WITHOUT_CHECKSUMS:
        raise DamagedError("it is cut short, or damaged before its checksums")
    if about["format_version"] > FORMAT_VERSION or not is_known(about["revision"]):
        raise InvalidError("This backup was made by a later version. Upgrade Blockfit to restore it.")
    return about


def _load(session: Session, folder: Path, revision: str) -> None:
    migrate(session, revision)
    for table in tables_of(session):
        with _reading(name := f"{table.name}.jsonl"), (folder / name).open() as lines:
            while batch := lines.readlines(BATCH_BYTES):
                session.execute(table.insert(), [_row(table, line) for line in batch])
    migrate(session)


def _row(table: Table, line: str) -> dict[str, Any]:
    return {
        name: datetime.fromisoformat(value) if value and isinstance(table.c[name].type, DateTime) else value
        for name, value in json.loads(line).items()
    }


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise DamagedError(f"it lacks {name}") from None
    except (ValueError, KeyError, TypeError, IntegrityError, DataError):
        raise DamagedError(f"{name} is damaged") from None
