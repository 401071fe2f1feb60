"""A kombu transport on a SQLite file, for a service that runs on one machine.

kombu's own SQLAlchemy transport is not asynchronous, so with it Celery uses its blocking pool, whose children share a
lock. If the idle child that holds it is killed, the worker never runs a job again. This transport gets the same pool as
Redis does, with a pipe for each child. It also rings a bell rather than polls, and deletes what it delivers.
"""

import json
import os
import sqlite3
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual

from app.bell import Bell

POLL_SECONDS = 1


class Channel(virtual.Channel):
    def __init__(self, connection: Any, **options: Any) -> None:
        super().__init__(connection, **options)
        self._bell = connection.bell
        try:
            self._database = _open(connection.file)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise
            connection.file.unlink(missing_ok=True)
            self._database = _open(connection.file)

    def close(self) -> None:
        super().close()
        self._database.close()

    def _put(self, queue: str, message: Any, **_: Any) -> None:
        self._database.execute("INSERT INTO messages (queue, body) VALUES (?, ?)", (queue, json.dumps(message)))
        self._bell.ring()

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        oldest = "SELECT id, body FROM messages WHERE queue = ? ORDER BY id LIMIT 1"
        for id_, body in self._database.execute(oldest, (queue,)).fetchall():
            if self._database.execute("DELETE FROM messages WHERE id = ?", (id_,)).rowcount:
                return json.loads(body)
        raise Empty

    def _purge(self, queue: str) -> int:
        return self._database.execute("DELETE FROM messages WHERE queue = ?", (queue,)).rowcount


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "sqlite"
    implements = virtual.Transport.implements.extend(asynchronous=True)
    connection_errors = (sqlite3.DatabaseError,)

    channels: Any
    cycle: Any

    def __init__(self, client: Any, **options: Any) -> None:
        super().__init__(client, **options)
        self.file = Path(client.transport_options["file"])
        self.bell = Bell(self.file.with_suffix(".bell"))
        self._listener: int | None = None
        self._looking_again = False

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        self._loop, self._listener = loop, self.bell.listen()
        if self._listener is not None:
            loop.add_reader(self._listener, self._answer_bell, self._listener)
        loop.call_repeatedly(POLL_SECONDS, self._look)

    def close_connection(self, connection: Any) -> None:
        if self._listener is not None:
            self._loop.remove(self._listener)
            os.close(self._listener)
            self._listener = None
        super().close_connection(connection)

    def _answer_bell(self, listener: int) -> None:
        self.bell.silence(listener)
        self._look()

    def _look(self) -> None:
        """Deliver one message, and let the loop hand it to the pool before looking for another."""
        if all(channel.qos.can_consume() for channel in self.channels):
            try:
                self.cycle.get(self._deliver)
            except Empty:
                return
        if not self._looking_again:
            self._looking_again = True
            self._loop.call_later(0.02, self._look_again)

    def _look_again(self) -> None:
        self._looking_again = False
        self._look()


def _open(file: Path) -> sqlite3.Connection:
    """Messages need not outlast a power cut, so they are not synced, and a file that one has damaged is replaced."""
    database = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
    database.executescript(
        "PRAGMA synchronous = OFF; PRAGMA journal_mode = PERSIST;"
        "CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT, body TEXT)"
    )
    database.execute("SELECT max(body) FROM messages").fetchall()
    return database
