"""kombu's SQLAlchemy transport, made to wake its consumer at once and to forget what it has delivered.

Being asynchronous also gives the worker the same pool as on Redis, with a pipe for each child. The blocking pool's
children share a lock, and stop for good if one is killed while it holds it.
"""

import os
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import sqlalchemy
from sqlalchemy import delete
from sqlalchemy.engine import make_url

from app.bell import Bell

POLL_SECONDS = 1
PRUNE_SECONDS = 10


def _bell(transport: Any) -> Bell:
    return Bell(Path(str(make_url(transport.client.hostname).database)).with_suffix(".bell"))


class Channel(sqlalchemy.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        _bell(self.connection).ring()

    def prune(self) -> None:
        self.session.execute(delete(self.message_cls).filter_by(visible=False))
        self.session.commit()


class Transport(sqlalchemy.Transport):
    Channel = Channel
    implements = sqlalchemy.Transport.implements.extend(asynchronous=True)

    channels: Any
    cycle: Any
    _listener: int | None = None
    _looking_again = False

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        self._loop, self._listener = loop, _bell(self).listen()
        if self._listener is not None:
            loop.add_reader(self._listener, self._answer_bell, self._listener)
        loop.call_repeatedly(POLL_SECONDS, self._look)
        loop.call_repeatedly(PRUNE_SECONDS, lambda: self.channels[0].prune())

    def close_connection(self, connection: Any) -> None:
        if self._listener is not None:
            self._loop.remove(self._listener)
            os.close(self._listener)
            self._listener = None
        super().close_connection(connection)

    def _answer_bell(self, listener: int) -> None:
        Bell.silence(listener)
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
