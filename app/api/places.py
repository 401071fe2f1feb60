"""Places in the queue, worked out a few times a second at most however many clients ask."""

import time

from sqlalchemy.orm import Session

from app.store import queue
from app.store.models import Job, Status

FRESH_SECONDS = 0.25


class Places:
    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._time = 0.0

    def of(self, session: Session, job: Job) -> int | None:
        if job.status != Status.QUEUED:
            return None
        if job.id not in self._places or time.monotonic() - self._time > FRESH_SECONDS:
            self._places, self._time = queue.places(session), time.monotonic()
        return self._places.get(job.id, 1)  # it has been claimed since it was read
