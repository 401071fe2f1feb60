"""Connections to SQLite or PostgreSQL, with one rule for both: writers take turns, and readers never wait."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError, TimeoutError
from sqlalchemy.orm import Session

from app.errors import InvalidError
from app.settings import Settings

OUTAGES = (OperationalError, InterfaceError, TimeoutError)
_WRITERS_TURN = text("SELECT pg_advisory_xact_lock(7090183352)")
_IDLE_TOO_LONG, _READ_ONLY, _UNTRANSLATABLE = "25P03", "25006", "22P05"

log = logging.getLogger(__name__)


class Database:
    def __init__(self, settings: Settings) -> None:
        default = URL.create("sqlite", database=str(settings.data_dir / "blockfit.db"))
        url = make_url(settings.database_url.get_secret_value()) if settings.database_url else default
        self.embedded = url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(url) if self.embedded else _postgresql_engine(url)

    def exists(self) -> bool:
        """False if connecting would make a new file."""
        return not self.embedded or Path(str(self.engine.url.database)).exists()

    def read(self) -> Session:
        """Each statement sees all that was committed before it."""
        return Session(self.engine, autoflush=False)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction beside which no other writes, so what it reads stays true until it commits. Keep it short."""
        if self.embedded:
            with self._sqlite_turn(), self._transaction("BEGIN IMMEDIATE") as session:
                yield session
        else:
            with self._transaction("BEGIN") as session:
                session.execute(_WRITERS_TURN)
                yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Reads of one moment, which hold up no writer."""
        with self._transaction("BEGIN" if self.embedded else "BEGIN ISOLATION LEVEL REPEATABLE READ") as session:
            self.allow_pauses(session)
            yield session

    def allow_pauses(self, session: Session) -> None:
        """Let this transaction wait on files for as long as it needs."""
        if not self.embedded:
            session.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Session]:
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            session.connection().exec_driver_sql(begin)
            yield session

    @contextmanager
    def _sqlite_turn(self) -> Iterator[None]:
        # Before 3.51.3, SQLite can lose data if a WAL checkpoint overlaps another connection's commit. Checkpoints run
        # inside commits, so this lock rules that out. It also hands over at once, where SQLite's own would sleep.
        with Path(f"{self.engine.url.database}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def log_outage(error: Exception) -> None:
    log.warning("the database is out of reach", extra={"error": str(error).partition("\n")[0]})


def is_full(error: BaseException) -> bool:
    """Whether the database has run out of disk."""
    cause = error.orig if isinstance(error, DBAPIError) else None
    return getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL" or getattr(cause, "sqlstate", None) == "53100"


def _sqlite_engine(url: URL) -> Engine:
    engine = _engine(url, connect_args={"timeout": 30}, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")

    return engine


def _postgresql_engine(url: URL) -> Engine:
    # A machine that vanishes in the middle of a write must not keep the writers' turn. The URL's own values prevail.
    defaults = {"connect_timeout": "5", "tcp_user_timeout": "30000"}
    given = url.normalized_query.get("options") or [os.environ.get("PGOPTIONS", "")]
    options = " ".join(["-c idle_in_transaction_session_timeout=15s", *given])
    query = {**defaults, **url.query, "options": options, "client_encoding": "utf8"}
    engine = _engine(url.set(drivername="postgresql+psycopg", query=query), max_overflow=20, pool_pre_ping=True)
    event.listen(engine, "handle_error", _name_the_cause, retval=True)
    return engine


def _name_the_cause(context: Any) -> Exception | None:
    """PostgreSQL files two outages under faults of the program."""
    error = context.original_exception
    state = getattr(error, "sqlstate", None)
    if state in (_IDLE_TOO_LONG, _READ_ONLY) and not context.is_pre_ping:
        context.is_disconnect = True  # the next connection may reach the new primary
        return OperationalError(context.statement, None, error, connection_invalidated=True)
    if state == _UNTRANSLATABLE:
        return InvalidError("The database's encoding lacks one of these characters. Ask an admin for a UTF8 database.")
    return None


def _engine(url: URL, **options: Any) -> Engine:
    return create_engine(
        url, isolation_level="AUTOCOMMIT", pool_size=10, pool_use_lifo=True, hide_parameters=True, **options
    )
