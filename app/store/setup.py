"""Bringing a database and a data folder up to date, and making sure that they belong together."""

from importlib.resources import files
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import ConflictError
from app.store.models import Installation, new_id
from app.store.store import Store


def prepare(store: Store) -> None:
    """Apply the migrations. Any number of processes may do so at once."""
    store.files.make_folders()
    with store.write() as session:
        migrate(session)
        _pair(session, store)


def migrate(session: Session, revision: str = "head") -> None:
    config = Config(attributes={"connection": session.connection()})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    command.upgrade(config, revision)


def marker(store: Store) -> Path:
    return store.files.root / "installation"


def _pair(session: Session, store: Store) -> None:
    """The sweeper removes files that no row names, which with the wrong database would be all of them."""
    known = session.scalar(select(Installation.id))
    if known is None and not any(store.files.networks.iterdir()) and not any(store.files.jobs.iterdir()):
        known = new_id("i")
        with store.files.scratch() as folder:
            (folder / "id").write_text(known)
            store.files.keep(folder / "id", marker(store))
        session.add(Installation(id=known))
    if not marker(store).exists() or marker(store).read_text() != known:
        raise ConflictError(
            f"The data folder {store.files.root} does not belong to this database. The API and every worker need the "
            "same folder and the same database. To move to another database, use `blockfit backup` and "
            "`blockfit restore`."
        )
