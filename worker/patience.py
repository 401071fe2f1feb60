"""Work that has been done is not thrown away because the database is restarting or out of room."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.orm import Session

from app.store.database import OUTAGES
from app.store.store import Store

Answer = TypeVar("Answer")

log = logging.getLogger(__name__)


def patiently(action: Callable[[], Answer]) -> Answer:
    """Repeat the action until the database answers. It must be harmless to do twice."""
    pause = 0.1
    while True:
        try:
            return action()
        except OUTAGES as error:
            log.warning("waiting for the database", extra={"error": str(error).partition("\n")[0]})
            time.sleep(pause)
            pause = min(2 * pause, 5)


def write_patiently(store: Store, action: Callable[[Session], Answer]) -> Answer:
    def once() -> Answer:
        with store.write() as session:
            return action(session)

    return patiently(once)
