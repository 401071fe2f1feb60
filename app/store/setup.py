"""Bringing a database and a data folder up to date, and making sure that they belong together."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, select
from sqlalchemy.orm import Session

from app.errors import ConflictError, NotFoundError
from app.store.models import Installation, new_id
from app.store.store import Store


def prepare(store: Store) -> None:
    """Apply the migrations. Any number of processes may do so at once."""
    store.files.make_folders()
    with store.write() as session:
        store.database.allow_pauses(session)
        _require_on_search_path(session, store)
        migrate(session)
        if session.scalar(select(Installation.id)) is None and store.files.are_empty():
            write_marker(store, id_ := new_id("i"))
            session.add(Installation(id=id_))
        _require_pair(session, store)


def require_installation(store: Store) -> None:
    """For a command that must not make one where there is none."""
    if not (store.files.marker.exists() and store.database.exists()):
        raise NotFoundError(
            f"There is no installation with the data folder {store.files.root} and this database. Set "
            "BLOCKFIT_DATA_DIR and BLOCKFIT_DATABASE_URL as the service has them."
        )
    with store.read() as session:
        _require_on_search_path(session, store)
        _require_pair(session, store)


def migrate(session: Session, revision: str = "head") -> None:
    config = _config()
    config.attributes["connection"] = session.connection()
    command.upgrade(config, revision)


def is_known(revision: str) -> bool:
    return any(script.revision == revision for script in ScriptDirectory.from_config(_config()).walk_revisions())


def write_marker(store: Store, installation_id: str) -> None:
    with store.files.scratch() as folder:
        (folder / "id").write_text(installation_id)
        store.files.keep(folder / "id", store.files.marker)


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


def _require_pair(session: Session, store: Store) -> None:
    """The sweeper removes files that no row names, which with the wrong database would be all of them."""
    known = _has_tables(session) and session.scalar(select(Installation.id))
    if not store.files.marker.exists() or store.files.marker.read_text() != known:
        raise ConflictError(
            f"The data folder {store.files.root} does not belong to this database. The API and every worker need the "
            "same folder and the same database. To move to another database, use `blockfit backup` and "
            "`blockfit restore`."
        )


def _require_on_search_path(session: Session, store: Store) -> None:
    """Or a second, empty set of tables would be made beside the first."""
    if store.database.embedded or _has_tables(session) or not store.files.marker.exists():
        return
    in_public = {"schema_translate_map": {None: "public"}}
    known = _has_tables(session, "public") and session.scalar(select(Installation.id), execution_options=in_public)
    if known == store.files.marker.read_text():
        raise ConflictError(
            "This data folder's tables are in the schema 'public', which the search path leaves out. Take search_path "
            "out of BLOCKFIT_DATABASE_URL or PGOPTIONS, or add 'public' to it."
        )


def _has_tables(session: Session, schema: str | None = None) -> bool:
    return inspect(session.connection()).has_table(Installation.__tablename__, schema)
